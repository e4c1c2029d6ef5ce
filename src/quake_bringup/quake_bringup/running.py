"""Playing a plan, headless or through ROS 2, and leaving its run folder."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from quake_bringup.arguments import _say_who_can_reach_the_rig, confirm, require_ros
from quake_control.plan import Plan, Request
from quake_control.run_info import RunInfo
from quake_control.supervisor import require_stable
from quake_control.warm_up import warm_up
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.log import Log
from quake_description.options import RunOptions
from quake_runs import _run_folder
from quake_runs._bags.from_log import write_log
from quake_runs._bags.log import read_run
from quake_runs._output import new_folder, printable
from quake_runs._report.page import percent
from quake_runs.headless import Simulation
from quake_runs.metrics import Metrics

_INTERRUPTED_STATUS = 130
_BAR = "{desc} {percentage:3.0f}% |{bar}| {n:.1f} of {total:.1f} s"


@dataclass(frozen=True)
class Runner:
    """How runs are carried out. With no `namespace`, ROS uses the root if it is free."""

    headless: bool = False
    namespace: str | None = None

    def require_possible(self, options: RunOptions) -> None:
        """Raises `InputError` or `LimitError` before anything is started or written."""
        if self.headless and options.hardware != "twin":
            raise InputError(f"--headless runs the twin, not --hardware {options.hardware}")
        if not self.headless:
            require_ros("Add --headless, or source ROS 2 Jazzy")
        options.twin_rig  # noqa: B018
        require_stable(options.believed_rig, options)
        if options.hardware != "twin":
            from quake_drivers.servos import servo_driver

            servo_driver(options.stated_rig, None, options.drive_mode, options.tick_s)  # type: ignore[arg-type]

    def run(
        self,
        plan: Plan,
        request: Request,
        options: RunOptions,
        folder: Path,
        *,
        record: bool = True,
    ) -> tuple[Log, RunInfo]:
        """Play into `folder`. Without `record`, a headless run leaves no bag.

        Ctrl-C ramps to rest, and the run ends as stopped.
        """
        bag = new_folder(folder).absolute() / "bag"
        _run_folder.write_info(folder, plan.info)
        if not self.headless:
            _say_who_can_reach_the_rig()
        with _progress(plan) as progress:
            if self.headless:
                log, info = Simulation(options).play(plan, progress)
                _run_folder.write_info(folder, info)
                if record:
                    write_log(bag, log, info, options.stated_rig, plan.states)
                return log, info
            from quake_bringup.nodes import session

            # What is not yet compiled is compiled here once, not in every node at the same time.
            warm_up(options.believed_rig, options)
            Simulation(options)
            try:
                cause, fault = session.play(request, options, bag, self.namespace, progress)
            except (FaultError, InputError, LimitError) as error:
                _run_folder.write_info(folder, plan.info.ended(str(error), fault=True))
                raise
        ended = plan.info.ended(cause, fault=fault)
        try:
            _run_folder.write_info(folder, ended)
            log, info = read_run(bag, options)
        except (InputError, OSError) as error:
            raise FaultError(cause or str(error)) from None
        return log, ended.model_copy(update={"stream": info.stream, "source": info.source})


def confirm_arming(options: RunOptions, what: str) -> None:
    """On real hardware, someone at the keyboard must agree. Raises `LimitError` otherwise."""
    confirm(
        options.hardware,
        f"The REAL rig '{options.stated_rig.name}' will home and then {what}, with a "
        f"{options.occupant} occupant of {options.believed_rig.payload.mass_kg:.0f} kg.",
    )


def conclude(folder: Path, log: Log, info: RunInfo) -> int:
    """Write the results, say how the run went, and return the exit status."""
    try:
        metrics = _run_folder.write_results(folder, log, info)
    except OSError as error:
        if info.outcome != "fault":
            raise
        raise FaultError(f"{info.message}; no report was written: {error.strerror}") from None
    print(printable(summary(info, metrics)))
    print(f"Report: {folder / 'report.html'}")
    return {"done": 0, "fault": FaultError.exit_status}.get(info.outcome, _INTERRUPTED_STATUS)


def summary(info: RunInfo, metrics: Metrics) -> str:
    cause = f": {info.message}" if info.message else ""
    return (
        f"Outcome: {info.outcome}{cause}\n"
        f"Fidelity error{' (simulated)' * metrics.simulated}: {percent(metrics.fidelity.error)}, "
        f"unfiltered {percent(metrics.fidelity.unfiltered_error)}; "
        f"peak position error {1000 * metrics.peak_position_error_m:.1f} mm"
    )


@contextlib.contextmanager
def _progress(plan: Plan) -> Iterator[Callable[[float], bool]]:
    """A function that moves the bar, and says whether a stop was asked for."""
    asked: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = [signal.signal(number, lambda n, _: asked.append(n)) for number in numbers]
    total_s, name = plan.target.duration_s, printable(plan.target.name)[:40]
    interval_s = 0.1 if sys.stderr.isatty() else 5.0
    try:
        with tqdm(total=total_s, desc=name, bar_format=_BAR, mininterval=interval_s) as bar:

            def advance(elapsed_s: float) -> bool:
                bar.update(max(min(elapsed_s, total_s) - bar.n, 0))
                return bool(asked)

            yield advance
            advance(total_s if bar.n > total_s - 1.5 and not asked else 0)
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
