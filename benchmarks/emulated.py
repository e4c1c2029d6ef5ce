"""The loop through the real driver nodes and the emulators, on the wall clock."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import head, row

import numpy as np
import psutil

from quake_graph import topics
from quake_runs._bags.reading import Bag

CASES = {"Modbus, speed": "san-fernando-1971", "CANopen, torque": "sine-beat-x"}


def play(source, mode, out):
    """Returns the cores in use during the motion."""
    words = ["play", source, "--fit", "--hardware=emulated", f"--drive-mode={mode}", f"--out={out}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-m", "quake_bringup", *words], **pipes) as process:
        cores = []
        while process.poll() is None:
            time.sleep(1)
            cores.append(psutil.cpu_percent() * psutil.cpu_count() / 100)
        assert process.returncode == 0, process.stdout.read()
    return float(np.median(cores[-15:-5]))


if __name__ == "__main__":
    head("Bus", "Motion", "Rate (Hz)", "Jitter (ms)", "Cores", "Fidelity error", "Least tension")
    for bus, source in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            cores = play(source, bus.split()[1], folder)
            metrics = json.loads(Path(folder, "metrics.json").read_text())
            reports = [
                {pair.key: float(pair.value) for pair in status.values}
                for _, _, message in Bag(Path(folder)).messages([topics.DIAGNOSTICS])
                for status in message.status
                if status.name.endswith("/servos")
            ][-9:-1]
        rate_hz, jitter_ms = (
            np.mean([r[key] for r in reports]) for key in ("rate_hz", "jitter_ms")
        )
        row(
            *(bus, source, f"{rate_hz:.1f}", f"{jitter_ms:.2f}", f"{cores:.1f}"),
            *(f"{100 * metrics['fidelity_error']:.1f} %", f"{metrics['tension_range_n'][0]:.0f} N"),
        )
