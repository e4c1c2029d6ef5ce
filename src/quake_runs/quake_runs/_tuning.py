"""The sequences of runs that identify a rig and learn a drive."""

from pathlib import Path
from typing import Protocol

from quake_control import identification, learning
from quake_control.drive import Drive, DriveHeader
from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_control.model import Model, payload_range_kg
from quake_control.plan import Plan, Request, make_plan
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.log import Log
from quake_description.options import RunOptions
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
    motion = motion.scaled(min(Limits._of(options).fitting_scale(motion), 1.0))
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
    delay_s = identification.command_delay_s(rig, log, options.drive_mode)
    parameters = mechanism(rig).identify(log)
    parameters["loop.delay_ticks"] = min(round(delay_s / options.tick_s), 3)
    model = model.model_copy(update={"parameters": parameters, "delay_s": delay_s})

    log, info = _play(runner, options, Drive.of(header, model, motion, motion), folder / "response")
    frequencies_hz, responses = identification.frequency_response(log)
    model = model.model_copy(update={"frequencies_hz": frequencies_hz, "responses": responses})
    model.save(folder / "model.json")
    page = model_page(model, stated, simulated=info.simulated)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "model.json"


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
