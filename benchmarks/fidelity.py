"""Fidelity on the twin's true motion, before and after learning.

Each argument is a further record: a file, a folder, or files joined by commas.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import head, row

from quake_bringup import cli

MISMATCHES = {
    "as the rig file": (),
    "heavy, soft, rough": ("payload_kg=112", "cable_ea_n=150e3", "floor_friction=0.028"),
    "light, stiff, smooth": ("payload_kg=48", "cable_ea_n=350e3", "floor_friction=0.012"),
}


def metrics(*words):
    with tempfile.TemporaryDirectory() as folder:
        said = io.StringIO()
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            status = cli.main([*words, "--fit", "--headless", "--out", folder])
        assert status == 0, said.getvalue()
        return json.loads(Path(folder, "final" * (words[0] == "learn"), "metrics.json").read_text())


def percent(fraction):
    return f"{100 * fraction:.1f} %"


def main(records):
    sources = {name: [name] for name in ("san-fernando-1971", "el-centro-1940")}
    sources |= {Path(record.split(",")[0]).stem: record.split(",") for record in records}
    head(
        "First run", "Default law", "Paper's law", "Unfiltered: default", "paper's", "Least tension"
    )
    for name, source in {"sine-beat-xy": ["sine-beat-xy"], **sources}.items():
        both = [metrics("play", *source, "--law", law) for law in ("default", "paper")]
        errors = [
            percent(m["fidelity"][key]) for key in ("error", "unfiltered_error") for m in both
        ]
        row(name, *errors, f"{both[0]['tension_range_n'][0]:.0f} N")

    head("After three corrections", "Mode", *MISMATCHES, "Spectrum", "JMA", "Least tension")
    for name, source in sources.items():
        for mode in ("torque", "speed"):
            words = "learn", *source, "--runs", "3", "--drive-mode", mode
            runs = [metrics(*words, *(f"--twin={c}" for c in twin)) for twin in MISMATCHES.values()]
            ratios = np.array([run["spectrum_ratio"] for run in runs])
            jma = [
                [run[k]["intensities"]["jma_intensity"] for k in ("target", "achieved")]
                for run in runs
            ]
            row(
                *(name, mode, *(percent(run["fidelity_error"]) for run in runs)),
                f"{ratios.min():.2f} to {ratios.max():.2f}",
                f"{np.abs(np.diff(jma)).max():.3f}",
                f"{min(run['tension_range_n'][0] for run in runs):.0f} N",
            )


if __name__ == "__main__":
    main(sys.argv[1:])
