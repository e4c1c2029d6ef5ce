"""One run through ROS 2: start the nodes, arm, play, and shut down."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from quake_bringup.graph import rig_nodes
from quake_control.plan import Request
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_graph._processes import NodeProcesses
from quake_graph.claim import claim
from quake_runs.nodes._client import RigClient, _result_of, connect

_START_S = 180.0  # the first start on a computer compiles the inner loops
_CONNECT_S = 15.0
_HOMING_S = 90.0
_REST_S = 4.0
_ERRORS = {error.exit_status: error for error in (InputError, LimitError)}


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

        def require_every_node() -> None:
            if ended := processes.first_ended():
                name, status = ended
                said = processes.last_words(name)
                if status in _ERRORS:
                    raise _ERRORS[status](said)
                how = f"was killed by signal {-status}" if status < 0 else f"exited ({status})"
                raise FaultError(
                    f"the {name} node {how}" + (f":\n{said}" if said and status != -9 else "")
                )

        client.while_waiting = require_every_node
        names = [node.name for node in nodes]
        client.wait(lambda: interrupted() or client.health.keys() >= set(names), _START_S)
        if not client.wait(lambda: interrupted() or not client.unready(names), _CONNECT_S):
            waiting = "\n  ".join(client.unready(names))
            raise FaultError(f"the rig did not become ready. See `quake doctor`.\n  {waiting}")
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
    rig = running_rig(options, bag, namespace, for_one_goal=True, interrupted=lambda: progress(0))
    with rig as (client, _):
        try:
            return _arm_and_play(client, request, progress)
        except FaultError as error:
            client.while_waiting = lambda: None
            if client.status and client.status.moving:
                client.trigger("stop")
                client.wait(lambda: client.status and not client.status.moving, _REST_S)
            named = (
                client.status.cause if client.status and client.status.mode == Mode.FAULTED else ""
            )
            return f"{error}" + (f" ({named})" if named else ""), True


def _arm_and_play(
    client: RigClient, request: Request, progress: Callable[[float], bool]
) -> tuple[str, bool]:
    def mode() -> Mode | None:
        return client.status.mode if client.status else None

    client.request("arm")
    client.wait(lambda: mode() in (Mode.ARMED, Mode.FAULTED) or progress(0), _HOMING_S)
    if progress(0):
        return "interrupted", False
    if mode() != Mode.ARMED:
        raise FaultError("the rig could not be armed")
    handle = client.start(request)
    result = handle.get_result_async()
    client.wait(lambda: progress(client.elapsed_s) or result.done(), float("inf"))
    cancelled = not result.done()
    if cancelled:
        handle.cancel_goal_async()
        if not client.wait(result.done, 3 * _REST_S):
            raise FaultError("the player did not end the motion")
    answer = _result_of(result.result())
    if answer.code in _ERRORS:
        raise _ERRORS[answer.code](answer.message)
    if answer.code == answer.DONE:
        return "", False
    stopped = cancelled and mode() != Mode.FAULTED
    return "interrupted" if stopped else answer.message, not stopped
