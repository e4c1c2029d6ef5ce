"""The one way to run: record, arm, play, judge, and leave a folder.

It knows a table only by `Table`, which has two sides: `headless`, in this process, and
`nodes._remote`, over ROS 2. The command line uses both, and the console the second.
"""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from quake_control._outcome import BY_THE_OPERATOR, Ending, Outcome
from quake_control.run_info import RunInfo
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.signals import Mode, Status
from quake_runs._bags.views import views_folder
from quake_runs._output import new_folder
from quake_runs._run_file import concluded_info, under_way, write_info

Progress = Callable[[float], bool | None]  # is told the time played, and says whether to stop
_STOPPED = Outcome(Ending.STOPPED, BY_THE_OPERATOR)


class Table(Protocol):
    """A rig with one motion to play. Only `recording` and `advance` take time."""

    @property
    def info(self) -> RunInfo:
        """What is being played, with no outcome yet."""

    @property
    def status(self) -> Status: ...

    @property
    def elapsed_s(self) -> float: ...

    @property
    def was_stopped(self) -> bool:
        """Whether anyone has asked the supervisor to stop since this run began."""

    def recording(self, bag: Path, progress: Progress) -> AbstractContextManager[object]:
        """Record into `bag`, which ends with what the `run.json` beside it then says."""

    def arm(self) -> None: ...

    def begin(self) -> None: ...

    def stop(self) -> None: ...

    def advance(self) -> Outcome | None:
        """Let a moment pass. Raises `InputError` or `LimitError` if a request was refused."""


def run(
    table: Table,
    folder: Path,
    progress: Progress,
    *,
    arm: bool = True,
    when_recording: Callable[[], None] = lambda: None,
) -> RunInfo:
    """Play into a new folder, and leave `run.json` and the bag there.

    Without `arm`, the operator must have armed the rig. A refusal raises `InputError` or
    `LimitError`, and leaves nothing. A rig that does not come up raises `FaultError`.
    `when_recording` may hold the motion back, or refuse it.
    """
    with _unless_refused(folder), under_way(folder, table.info):
        try:
            with table.recording(folder / "bag", progress):
                when_recording()
                return _conclude(table, folder, play(table, progress, arm=arm))
        except KeyboardInterrupt:  # while the rig was coming up
            return _conclude(table, folder, _STOPPED)
        except FaultError as error:
            _conclude(table, folder, Outcome(Ending.FAULT, str(error)))
            raise
        except Exception as error:
            if not isinstance(error, InputError | LimitError) and not concluded_info(folder):
                _conclude(table, folder, Outcome(Ending.FAULT, f"the command failed: {error!r}"))
            raise


def play(table: Table, progress: Progress, *, arm: bool = True) -> Outcome:
    """The part of a run in which the rig moves. Nothing begins once a stop has been asked for."""

    def stop_is_wanted() -> bool:
        return bool(progress(table.elapsed_s)) or table.was_stopped

    if arm and not stop_is_wanted() and (outcome := _arm(table, stop_is_wanted)):
        return outcome
    return _STOPPED if stop_is_wanted() else _follow(table, stop_is_wanted)


def _arm(table: Table, stop_is_wanted: Callable[[], bool]) -> Outcome | None:
    """None once the rig is armed."""
    table.arm()
    while table.status.mode != Mode.ARMED:
        if outcome := table.advance():
            return outcome
        if table.status.mode == Mode.FAULTED:
            return Outcome(Ending.FAULT, table.status.cause)
        if stop_is_wanted():
            table.stop()
            return _STOPPED
    return None


def _follow(table: Table, stop_is_wanted: Callable[[], bool]) -> Outcome:
    was_armed = table.status.mode == Mode.ARMED
    stopping = False
    table.begin()
    try:
        while (outcome := table.advance()) is None:
            if stop_is_wanted() and not stopping:
                stopping = True
                table.stop()
    except LimitError:
        # A fault or a stop can overtake the motion, which is then refused for that reason.
        if was_armed and table.status.mode == Mode.FAULTED:
            return Outcome(Ending.FAULT, table.status.cause)
        if stopping or table.was_stopped:
            return _STOPPED
        raise
    return _STOPPED if stopping and outcome.ending == Ending.STOPPED else outcome


def _conclude(table: Table, folder: Path, outcome: Outcome) -> RunInfo:
    info = outcome.written_into(table.info)
    try:
        write_info(folder, info)
    except OSError:
        if outcome.ending == Ending.FAULT:  # such as this same full disk: the cause matters more
            raise FaultError(outcome.cause) from None
        raise
    return info


@contextlib.contextmanager
def _unless_refused(folder: Path) -> Iterator[None]:
    """A new or empty folder, which is put back as it was if the run is refused."""
    existed = folder.exists()
    new_folder(folder)
    try:
        yield
    except (InputError, LimitError):
        for written in (folder / "bag", views_folder(folder / "bag")):
            shutil.rmtree(written, ignore_errors=True)
        (folder / "run.json").unlink(missing_ok=True)
        if not existed:
            with contextlib.suppress(OSError):  # someone else has put a file there
                folder.rmdir()
        raise
