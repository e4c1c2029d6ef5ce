"""A run folder's `run.json`. It is true at every moment, since its writer can be killed at any."""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from quake_control._outcome import Ending, Outcome
from quake_control.model import read_json
from quake_control.run_info import RunInfo
from quake_description.errors import InputError
from quake_description.schema import validate
from quake_runs._output import replace_file

KILLED = "the quake command was killed"
_NOT_ENDED = "the run is under way, or its command was killed"


def write_info(folder: Path, info: RunInfo) -> None:
    replace_file(folder / "run.json", (info.model_dump_json(indent=1) + "\n").encode())


@contextlib.contextmanager
def under_way(folder: Path, info: RunInfo) -> Iterator[None]:
    """Write `run.json` with no outcome, and lock the folder for as long as this process lives."""
    with _opened(folder) as descriptor:
        with contextlib.suppress(OSError):  # a file system with no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        write_info(folder, info.model_copy(update={"outcome": "unknown", "message": _NOT_ENDED}))
        yield


def with_notes(info: RunInfo, notes: Iterable[str]) -> RunInfo:
    """Each is given once."""
    noted = list(dict.fromkeys([*info.source.notes, *notes]))
    return info.model_copy(update={"source": info.source.model_copy(update={"notes": noted})})


def concluded_info(folder: Path) -> RunInfo | None:
    """None if the run is under way, or the folder has no sound `run.json`.

    A run that has no outcome, and no command left to give it one, is a fault.
    """
    is_deserted = _is_unlocked(folder)  # asked first, as the run may end meanwhile
    try:
        info = validate(RunInfo, read_json(folder / "run.json"), folder)
    except InputError:
        return None
    if info.outcome != "running" and info.message != _NOT_ENDED:
        return info
    return Outcome(Ending.FAULT, KILLED).written_into(info) if is_deserted else None


def _is_unlocked(folder: Path) -> bool:
    try:
        with _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
