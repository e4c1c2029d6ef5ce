"""A run's cameras, as its command sees them: needed before the motion, and only noted after."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from quake_description.errors import InputError, QuakeError
from quake_graph._processes import NodeProcesses
from quake_runs._centerlines.figures import UNFINISHED
from quake_runs._run_file import concluded_info, with_notes, write_info
from quake_runs.nodes._client import _START_S, RigClient, _Wait

_CAMERA_NODES = ("twin_cameras", "stereo", "reconstruction")
_FIRST_PAIR_S = 20.0  # once the nodes have started
_STALLED_S = 60.0


def await_a_pair(
    client: RigClient, processes: NodeProcesses, interrupted: Callable[[], bool]
) -> None:
    """Raises a `QuakeError` unless a pair reaches the reconstruction node."""
    names, wait = _cameras(processes), _Wait()

    def until(done: Callable[[], bool], timeout_s: float) -> bool:
        def is_over() -> bool:
            for name in names:
                processes._require(name)
            wait.explain("the cameras' first pair")
            return done() or interrupted()

        return client.wait(is_over, timeout_s)

    until(lambda: set(names) <= client.health.keys(), _START_S)
    # The twin's first picture may have to compile the renderer.
    patience_s = _START_S if "twin_cameras" in names else _FIRST_PAIR_S

    def pairs() -> int | None:
        return _count(client, "reconstruction", "pairs")

    until(lambda: bool(pairs()), patience_s)
    until(lambda: pairs() is not None, _START_S)  # it is busy, if a first pair has it compile
    if not (pairs() or interrupted()):
        report = client.health.get("reconstruction")
        why = report.message if report else "the reconstruction node was not heard from"
        raise InputError(
            f"the cameras gave no pair in {patience_s:g} s ({why}). "
            "Check the rig's 'devices.stereo', or play without --cameras"
        )


def finish(
    client: RigClient, processes: NodeProcesses, folder: Path, interrupted: Callable[[], bool]
) -> None:
    """Lets a twin's cameras catch up, and notes in `run.json` whatever kept any from their job."""
    processes._forget_who_was_frozen()  # nobody has looked since the motion began
    notes = _failures(processes, _cameras(processes))
    if "twin_cameras" in processes.processes and not notes:
        # With no controller simulated time stands, and the twin can still deliver its last shapes.
        kept = [*_cameras(processes), "recorder", "twin"]
        processes._end(name for name in processes.processes if name not in kept)
        notes = _catch_up(client, processes, interrupted)
    if notes and (info := concluded_info(folder)):
        with contextlib.suppress(OSError):
            write_info(folder, with_notes(info, (f"{UNFINISHED}: {note}" for note in notes)))


def _catch_up(
    client: RigClient, processes: NodeProcesses, interrupted: Callable[[], bool]
) -> list[str]:
    client.health.pop("twin", None)  # which may be from before the motion's end
    waiting, changed_s = 0, time.monotonic()
    with tqdm(desc="Measuring the harness", unit=" pairs", disable=None) as bar:
        while waiting or not _have_the_last_shape(client):
            client.spin_once(0.05)
            if failures := _failures(processes, [*_cameras(processes), "twin", "recorder"]):
                return failures
            count = _count(client, "twin_cameras", "waiting")
            if count is not None and count != waiting:
                waiting, changed_s = count, time.monotonic()
                bar.total = max(bar.total or 0, waiting)
                bar.update(bar.total - waiting - bar.n)
            if waiting and interrupted():
                return [f"the command was interrupted, with {waiting} pairs still to picture"]
            if time.monotonic() - changed_s > _STALLED_S:
                return [f"the cameras were given up, after {_STALLED_S:g} s with no pair"]
    return []


def _have_the_last_shape(client: RigClient) -> bool:
    sent_ns, heard_ns = (_count(client, node, "shape_ns") for node in ("twin", "twin_cameras"))
    return sent_ns is not None and heard_ns is not None and heard_ns >= sent_ns


def _cameras(processes: NodeProcesses) -> list[str]:
    return [name for name in _CAMERA_NODES if name in processes.processes]


def _failures(processes: NodeProcesses, names: list[str]) -> list[str]:
    notes = []
    for name in names:
        try:
            processes._require(name)
        except QuakeError as error:
            if name == "stereo" and processes.processes[name].returncode == 0:
                notes.append("the videos ended")
            else:
                notes.append(str(error))
    return notes


def _count(client: RigClient, node: str, key: str) -> int | None:
    """None if the node has not been heard from, or is busy."""
    values = client.health[node].values if node in client.health else ()
    return next((int(each.value) for each in values if each.key == key), None)
