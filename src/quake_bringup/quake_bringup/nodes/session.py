"""Bringing a rig's nodes up, and down again, without `launch`."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from quake_bringup.graph import rig_nodes
from quake_control._outcome import Ending
from quake_control.plan import Request
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_graph._processes import NodeProcesses
from quake_graph.claim import claim
from quake_runs import _sequence
from quake_runs.nodes import _camera_watch
from quake_runs.nodes._client import RigClient, connect
from quake_runs.nodes._remote import Connection, RemoteTable

_PAUSE_S = 0.05


@contextlib.contextmanager
def running_rig(
    options: RunOptions,
    bag: Path | None,
    namespace: str | None = None,
    *,
    for_one_goal: bool = False,
    interrupted: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[RigClient, NodeProcesses]]:
    """Start every node and wait until all are ready. The rig is left disarmed.

    With no `namespace`, a simulated rig takes one of its own if the root is in use. For one goal,
    the twin waits for it and then runs as fast as it can.
    """
    held = claim(namespace or "")
    if not held and namespace is None and options.hardware != "real":
        namespace = f"quake_{os.getpid()}"
        held = claim(namespace)
    if not held:
        raise InputError(f"a rig is already running in '/{namespace or ''}'. Stop it first")
    settings = {"claimed": True, "hold_until_goal": for_one_goal, "real_time": not for_one_goal}
    nodes = rig_nodes(options, bag, **settings)
    with (
        held,
        connect(namespace or "") as client,
        NodeProcesses(nodes, namespace or "") as processes,
    ):
        client.while_waiting = processes._require_all
        essential = [node.name for node in nodes if node.essential]
        client._await_nodes(essential, interrupted, explains=for_one_goal)
        if options.cameras:
            _camera_watch.await_a_pair(client, processes, interrupted)
        if interrupted():
            raise KeyboardInterrupt
        yield client, processes


def play(
    request: Request,
    options: RunOptions,
    bag: Path,
    namespace: str | None,
    progress: Callable[[float], bool],
) -> tuple[str, bool]:
    """Returns why the motion was stopped, if it was, and whether that was a fault.

    `progress` is told the time played, and stops the motion by returning true.
    """
    planned = RunInfo.of(MotionInfo(name=bag.name), options)
    table = RemoteTable(request, planned, partial(_for_one_run, options, namespace))
    with table.recording(bag, progress):
        outcome = _sequence.play(table, progress)
    return outcome.cause, outcome.ending == Ending.FAULT


@contextlib.contextmanager
def _for_one_run(
    options: RunOptions, namespace: str | None, bag: Path, progress: _sequence.Progress
) -> Iterator[Connection]:
    rig = running_rig(
        options, bag.absolute(), namespace, for_one_goal=True, interrupted=lambda: bool(progress(0))
    )
    with rig as (client, processes):
        yield _connection(client, processes)
        if options.cameras:
            _camera_watch.finish(client, processes, bag.parent, lambda: bool(progress(0)))


def _connection(client: RigClient, processes: NodeProcesses) -> Connection:
    return Connection(
        client,
        ask=lambda call: call(),
        pause=lambda: client.spin_once(_PAUSE_S),
        require_nodes=processes._require_all,
    )
