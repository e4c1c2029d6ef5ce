"""Fidelity on the twin's true motion, before and after learning, and by the paper's law's gains.

Each argument is a further record: a file, a folder, or files joined by commas.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from measuring import head, row

from quake_bringup import cli
from quake_control.plan import Request, make_plan
from quake_control.supervisor import require_stable
from quake_description.errors import LimitError
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run

RECORDS = ("san-fernando-1971", "el-centro-1940")
KP_FACTORS, KD_FACTORS = (0.5, 1, 2), (0.7, 1, 1.1, 1.3)  # on the rig file's gains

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


def paper_law_errors(rig, plans, kp_1_s2, kd_1_s):
    """The fidelity error on each record, and the worst position error."""
    rig = rig.changed({"gains.paper_kp_1_s2": kp_1_s2, "gains.paper_kd_1_s": kd_1_s})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rig.yaml")
        path.write_text(yaml.safe_dump(rig.model_dump(mode="json")))
        options = RunOptions(rig=str(path), law="paper")
        try:
            require_stable(rig, options)
        except LimitError:
            return "unstable"
        played = [Simulation(options).play(plan) for plan in plans]
    if any(info.outcome != "done" for _, info in played):
        return "trips"
    runs = [measure_run(log, info) for log, info in played]
    errors = ", ".join(percent(run.fidelity_error) for run in runs)
    return f"{errors}; {1000 * max(run.peak_position_error_m for run in runs):.0f} mm"


def paper_law_gains(rig_name):
    """Whether other gains than the rig file's would serve the paper's law better."""
    rig = load_rig(rig_name)
    options = RunOptions(rig=rig_name, law="paper")
    plans = [make_plan(Request((name,), fit_by="scale"), options) for name in RECORDS]
    kds_1_s = [factor * rig.gains.paper_kd_1_s for factor in KD_FACTORS]
    head(f"Paper's law on `{rig_name}`", *(f"kd {kd_1_s:g}" for kd_1_s in kds_1_s))
    for factor in KP_FACTORS:
        kp_1_s2 = factor * rig.gains.paper_kp_1_s2
        cells = [paper_law_errors(rig, plans, kp_1_s2, kd_1_s) for kd_1_s in kds_1_s]
        row(f"kp {kp_1_s2:g}", *cells)


def main(records):
    sources = {name: [name] for name in RECORDS}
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

    for rig_name in ("reference", "crossed"):
        paper_law_gains(rig_name)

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
