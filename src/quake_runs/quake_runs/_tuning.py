"""The sequences of runs that identify a rig and learn a drive."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from quake_control import identification, learning
from quake_control._estimates import Estimate, determined
from quake_control.drive import Drive, DriveHeader
from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_control.model import Model, payload_range_kg
from quake_control.plan import Plan, Request, make_plan
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.log import Log
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_runs._output import new_folder
from quake_runs._report.page import percent
from quake_runs._report.tuning_pages import model_page
from quake_seismic.motion import Motion

MAX_RUNS = 50


class Runner(Protocol):
    def require_possible(self, options: RunOptions) -> None: ...

    def run(
        self, plan: Plan, request: Request, options: RunOptions, folder: Path, *, record: bool
    ) -> tuple[Log, RunInfo]: ...


def require_nobody_aboard(options: RunOptions) -> None:
    if options.hardware != "twin" and options.occupant != "specimen":
        raise LimitError(
            "identifying and learning play untried motions, so nobody may be aboard. "
            "Load ballast of the rider's mass, and give --occupant specimen"
        )


def identify(runner: Runner, options: RunOptions, folder: Path) -> Path:
    """Measure the parameters, then the response of the loop that uses them. Returns the model."""
    rig, stated = options.believed_rig, options.stated_rig
    motion = identification.excitation(options.tick_s)
    motion = replace(motion, states=identification._along(motion.states, rig))
    motion = identification._fitted(motion, Limits._of(options).fitting_scale)
    header = DriveHeader(
        tick_s=options.tick_s,
        payload_range_kg=None,
        learning_errors=[],
        source=MotionInfo.of(motion),
    )
    model = Model(
        rig_name=stated.name,
        rig_fingerprint=stated.fingerprint,
        law=options.law,
        drive_mode=options.drive_mode,
        parameters=options._model.parameters if options._model else {},
    )
    log, _ = _play(runner, options, Drive.of(header, model, motion, motion), folder / "parameters")
    model = _with_what_was_measured(model, rig, log)

    log, info = _play(runner, options, Drive.of(header, model, motion, motion), folder / "response")
    frequencies_hz, responses = identification.frequency_response(log)
    model = model.model_copy(update={"frequencies_hz": frequencies_hz, "responses": responses})
    model.save(folder / "model.json")
    page = model_page(model, stated, simulated=info.simulated)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "model.json"


def _with_what_was_measured(model: Model, rig: Rig, log: Log) -> Model:
    """Raises `LimitError` if not even the payload could be told."""
    delay = identification._command_delay_s(rig, log, model.drive_mode)
    estimates = mechanism(rig)._estimates(log)
    ticks = min(round(delay.value / log.tick_s), 3)
    estimates["loop.delay_ticks"] = Estimate(ticks, *np.divide(delay[1:], log.tick_s).tolist())
    if not (payload := estimates["payload.mass_kg"]).is_determined:
        reach_m = np.abs(log.target.pose[:, :2]).max()
        raise LimitError(
            f"this test cannot determine the payload: it is uncertain by {payload.sigma:.3g} kg, "
            f"and the most is {payload.most_sigma:.3g} kg. The limits let it move the platform by "
            f"{1000 * reach_m:.3g} mm. Allow more, or weigh the load and state --payload-kg"
        )
    imu_delay = identification._imu_delay_s(log) if rig.imu else Estimate(0.0, 0.0)
    measured = {
        "parameters": determined(estimates),
        "uncertainties": {key: each.sigma for key, each in estimates.items()},
        "delay_s": delay.value,
        "delay_uncertainty_s": delay.sigma,
        "imu_delay_s": imu_delay.value,
        "imu_delay_uncertainty_s": imu_delay.sigma,
    }
    return model.model_copy(update=measured)


def learn(
    runner: Runner, request: Request, options: RunOptions, corrections: int, folder: Path
) -> tuple[Log, RunInfo]:
    """Play, correct and play again. Leaves the best drive, and returns the run in `final`."""
    if options.model is None:
        measured = identify(runner, options, folder / "identify")
        options = options._changed(model=str(measured.absolute()))
    model, rig = options._model, options.believed_rig
    assert model is not None
    if (model.law, model.drive_mode) != (options.law, options.drive_mode):
        raise InputError(
            f"{options.model}: measured with --law {model.law} --drive-mode {model.drive_mode}"
        )
    plan, limits = make_plan(request, options), Limits._of(options)
    errors: list[float] = []

    def bound(motion: Motion) -> Drive:
        header = DriveHeader(
            tick_s=options.tick_s,
            payload_range_kg=payload_range_kg(rig.payload.mass_kg),
            learning_errors=errors,
            source=plan.info.source,
        )
        return Drive.of(header, model, plan.target, motion)

    # The runs are made with the load that was just measured, whatever was stated.
    twin = options.twin
    if options.hardware != "real":
        twin = (f"payload_kg={options.twin_rig.payload.mass_kg}", *twin)
    aboard = options._changed(payload_kg=rig.payload.mass_kg, twin=twin)
    best = motion = plan.drive
    try:
        for run in range(corrections + 1):
            last = run == corrections
            log, info = _play(runner, aboard, bound(motion), folder / f"run-{run}", record=last)
            errors.append(learning.measured_error(log))
            print(f"After {run} correction(s): measured error {percent(errors[-1])}", flush=True)
            if errors[-1] > min(errors):
                print("The error grew, so the drive before it is kept")
                break
            best = motion
            if last:
                (folder / f"run-{run}").rename(folder / "final")
                return log, info.model_copy(update={"learning_errors": errors})
            try:
                motion = learning.corrected(motion, log, model, limits)
            except LimitError as refusal:
                print(f"Learning ends here: {refusal}")
                break
    finally:
        if errors:
            bound(best).save(folder / "drive.npz")
    return _play(runner, aboard, bound(best), folder / "final", record=True)


def _play(
    runner: Runner, options: RunOptions, drive: Drive, folder: Path, *, record: bool = False
) -> tuple[Log, RunInfo]:
    """The drive's file is the player's goal and the controller's model."""
    path = (new_folder(folder).parent / f"{folder.name}.npz").absolute()
    drive.save(path)
    try:
        options, request = options._changed(model=str(path)), Request(drive_file=str(path))
        runner.require_possible(options)
        log, info = runner.run(make_plan(request, options), request, options, folder, record=record)
    finally:
        path.unlink()
    if info.outcome == "stopped":
        raise KeyboardInterrupt
    if info.outcome != "done":
        raise FaultError(f"{folder}: {info.message}")
    return log, info
