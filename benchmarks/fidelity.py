"""Fidelity on the twin's true motion, before and after learning, and by the paper's law's gains.

Each argument is a further record: a file, a folder, or files joined by commas.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

from measuring import head, row

import numpy as np
import yaml

from quake_bringup import cli
from quake_control.plan import Request, make_plan
from quake_control.supervisor import require_stable
from quake_description.errors import LimitError
from quake_description.options import RunOptions
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run

RECORDS = ("san-fernando-1971", "el-centro-1940")
KPS_1_S2, KDS_1_S = (25, 50, 100, 200), (35, 45, 50, 55)
# The rig file's own are lower, so that the law stays stable under a heavy rider.
BEST_KP_1_S2, BEST_KD_1_S = 50, 50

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
        run = Path(folder, "final") if words[0] == "learn" else Path(folder)
        return json.loads((run / "metrics.json").read_text())


def percent(fraction):
    return f"{100 * fraction:.1f} %"


def rig_with(kp_1_s2, kd_1_s, folder):
    """The file of the reference rig with other gains for the paper's law."""
    path = folder / f"{kp_1_s2}-{kd_1_s}.yaml"
    gains = {"paper_kp_1_s2": kp_1_s2, "paper_kd_1_s": kd_1_s}
    path.write_text(yaml.safe_dump({"extends": "reference", "gains": gains}))
    return str(path)


def paper_law_errors(rig_file, plans):
    """The fidelity error on each record, and the worst position error."""
    options = RunOptions(rig_file, law="paper")
    try:
        require_stable(options.believed_rig, options)
    except LimitError:
        return "unstable"
    played = [Simulation(options).play(plan) for plan in plans]
    if any(info.outcome != "done" for _, info in played):
        return "trips"
    runs = [measure_run(log, info) for log, info in played]
    errors = ", ".join(percent(run.fidelity_error) for run in runs)
    return f"{errors}; {1000 * max(run.peak_position_error_m for run in runs):.0f} mm"


def paper_law_gains(folder):
    plans = [make_plan(Request((name,), fit_by="scale"), RunOptions()) for name in RECORDS]
    head("Paper's law", *(f"kd {kd_1_s}" for kd_1_s in KDS_1_S))
    for kp_1_s2 in KPS_1_S2:
        cells = [paper_law_errors(rig_with(kp_1_s2, kd, folder), plans) for kd in KDS_1_S]
        row(f"kp {kp_1_s2}", *cells)


def main(records, folder):
    paper = "--law", "paper", "--rig", rig_with(BEST_KP_1_S2, BEST_KD_1_S, folder)
    sources = {name: [name] for name in RECORDS}
    sources |= {Path(record.split(",")[0]).stem: record.split(",") for record in records}
    head(
        "First run", "Default law", "Paper's law", "Unfiltered: default", "paper's", "Least tension"
    )
    for name, source in {"sine-beat-xy": ["sine-beat-xy"], **sources}.items():
        both = metrics("play", *source), metrics("play", *source, *paper)
        errors = [
            percent(m["fidelity"][key]) for key in ("error", "unfiltered_error") for m in both
        ]
        row(name, *errors, f"{both[0]['tension_range_n'][0]:.0f} N")

    paper_law_gains(folder)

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
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
