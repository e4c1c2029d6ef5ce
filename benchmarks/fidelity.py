"""Fidelity on the twin's true motion: hard cases, learning, and the paper's law by its gains.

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
from quake_control.plan import Plan, Request, make_motion, make_plan
from quake_control.run_info import MotionInfo, RunInfo
from quake_control.supervisor import require_stable
from quake_description.errors import LimitError
from quake_description.options import RunOptions
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run
from quake_seismic.motion import Motion, eased

RECORDS = ("san-fernando-1971", "el-centro-1940")
KPS_1_S2, KDS_1_S = (25, 50, 100, 200), (35, 45, 50, 55)
SPECIMEN = "--occupant=specimen", "--twin=specimen_kg=26.7", "--twin=specimen_hz=2"
WEAK_M_S2 = 0.3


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
    options = RunOptions(rig_file, law="paper", twin=("matched=1",))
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


def hard_cases(folder):
    source = RECORDS[1]
    scale = WEAK_M_S2 / make_motion(Request((source,)), RunOptions()).peak_acceleration_m_s2
    soft, tuned = folder / "soft.yaml", folder / "tuned.yaml"
    soft.write_text("extends: reference\nrope: {ea_n: 50e3}")
    with contextlib.redirect_stdout(io.StringIO()):
        assert cli.main(["tune", "--rig", str(soft), "--out", str(tuned)]) == 0
    head("El Centro", "Torque mode", "Speed mode")
    for name, (command, *words) in {
        "the nominal twin": ["play"],
        f"scaled to {WEAK_M_S2} m/s²": ["play", f"--scale={scale}"],
        "a specimen on a spring": ["play", *SPECIMEN],
        "the same after three corrections": ["learn", *SPECIMEN],
        "EA 50 kN, tuned": ["play", f"--rig={tuned}"],
    }.items():
        runs = [metrics(command, source, *words, f"--drive-mode={m}") for m in ("torque", "speed")]
        row(name, *(percent(run["fidelity_error"]) for run in runs))


def weighing_first(sources):
    """Whether it would pay to sway the rider for 5 s, at under 0.3 m/s², before each motion."""
    turning = 2j * np.pi * 0.4
    circle = np.outer(np.exp(turning * np.arange(1001) * 0.005), turning ** np.arange(-2, 1))
    states = np.zeros((1001, 3, 6))
    states[:, :, 0], states[:, :, 1] = circle.real, circle.imag
    sway = Motion("sway", 0.005, eased(states, 0.005, 1.5))
    sway = sway.scaled(0.28 / sway.peak_acceleration_m_s2)
    plans = [make_plan(Request(tuple(each), fit_by="scale"), RunOptions()) for each in sources]
    head("Weighed", "Median error", "Worst error", "Worst error of the weight")
    for name, first in (("during the run", []), ("by a sway before it, too", [sway])):
        errors, off_kg = [], []
        for draw in range(6):
            options = RunOptions(twin=(f"draw={draw}",))
            simulation = Simulation(options)
            for motion in first:
                simulation.play(Plan(motion, motion, RunInfo.of(MotionInfo.of(motion), options)))
            run = measure_run(*simulation.play(plans[draw % len(plans)]))
            errors.append(run.fidelity_error)
            off_kg.append(abs(run.weighed_payload_kg - options.twin_rig.payload.mass_kg))
        row(name, percent(np.median(errors)), percent(max(errors)), f"{max(off_kg):.0f} kg")


def learning(sources):
    head("Draw 0 as ballast", "Mode", "First run", "Learned", "Spectrum", "JMA")
    for name, source in sources.items():
        for mode in ("torque", "speed"):
            words = *source, f"--drive-mode={mode}", "--twin=draw=0", "--twin=rider=rigid"
            first, run = metrics("play", *words), metrics("learn", *words, "--runs=3")
            jma = [run[which]["intensities"]["jma_intensity"] for which in ("target", "achieved")]
            row(
                *(name, mode, percent(first["fidelity_error"]), percent(run["fidelity_error"])),
                "{:.2f} to {:.2f}".format(*run["spectrum_ratio"]),
                f"{abs(jma[1] - jma[0]):.3f}",
            )


def main(records, folder):
    sources = {name: [name] for name in RECORDS}
    sources |= {Path(record.split(",")[0]).stem: record.split(",") for record in records}
    hard_cases(folder)
    weighing_first(list(sources.values()))
    learning(sources)
    paper_law_gains(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
