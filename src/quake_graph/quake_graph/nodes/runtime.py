"""The base of every node: options, topics, diagnostics, and a shutdown that waits for rest."""

import array
import contextlib
import dataclasses
import functools
import gc
import importlib
import inspect
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import Executor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions

from quake_description import _problems
from quake_description.arrays import Array
from quake_description.errors import InputError, QuakeError
from quake_description.options import CHOICES
from quake_description.signals import Mode, Status
from quake_graph import _distribution, messages, topics
from quake_graph.claim import _ERROR_FILE_VARIABLE, PARENT_VARIABLE
from quake_graph.nodes import _parameters, transport
from quake_graph.topics import Topic

DEEP_QUEUE = 1000
IN_THE_LOOP = -10
_REAL_TIME = os.sched_param(10)
# Launch sends SIGTERM five seconds after SIGINT, which nodes bear, and SIGKILL five seconds later.
_USUAL_SHUTDOWN_S = 4.0
_SHORTEST_SHUTDOWN_S = 0.1
_HEALTH_S = 1.0
_QUEUES_EMPTY_S = 0.5  # after a publisher has gone
# A rig has one publisher of each, and so has a bag of a run while it is played.
_FROM_ONE_SOURCE = (topics.RIG_STATUS, topics.SERVO_STATE, topics.CONTROLLER_STATE)


@dataclasses.dataclass
class Health:
    """What a node says of itself on `/diagnostics`. With a `problem`, the level is ERROR."""

    problem: str = ""
    values: dict[str, object] = dataclasses.field(default_factory=dict)
    hardware_id: str = ""


@functools.cache
def message_class(topic: Topic) -> Any:
    package, kind, name = topic.type_name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), name)


def quality(topic: Topic, depth: int) -> QoSProfile:
    if topic.latched:
        return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=depth)


def doubles(values: Array) -> array.array:
    """rclpy takes this type as it is, and checks any other element by element."""
    return array.array("d", values.tobytes())


def status_of(message: Any) -> Status:
    fields = messages.values(message, topics.RIG_STATUS)
    fields["mode"] = Mode(message.mode)
    return Status(**fields)


class RigNode(Node):
    """A node whose parameters include the fields of `RunOptions`, and that follows `rig/status`.

    A class that lists its further parameters in `_own_parameters` refuses any other.
    """

    linger_s = 0.0  # after the platform is at rest, at shutdown
    finished = False  # set by a node whose job is over
    niceness = 0  # on the wall clock; a negative one is taken only where the user may
    watched = False  # whether the rig stops if this node pauses
    _sends_images = False
    _own_parameters: Sequence[_parameters.Parameter] = ()

    def __init__(self, name: str, **arguments: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **arguments)
        table = {each.name: each for each in (*_parameters.SHARED, *self._own_parameters)}
        # A user's subclass lists none, and may read parameters of its own with `setting`.
        self._given = _parameters.given(self, table, complete="_own_parameters" in vars(type(self)))
        self.options = _parameters.run_options(self._given)
        self.rig = self.options.stated_rig
        self.in_lockstep = self.options.hardware == "twin"
        if self.setting(_parameters.SIMULATED_TIME, False) and not self.in_lockstep:
            raise InputError("use_sim_time is for the twin: here it would halt every watchdog")
        _parameters.declare(self, table, {"payload_kg": self.rig.payload.mass_kg} | self._given)
        self.status = Status()
        self.status_at_s = -float("inf")
        self._contested_s = -float("inf")
        self._single_sourced: list[Any] = []
        self.listen(topics.RIG_STATUS, self._on_status_message, depth=10)
        self._faults = self.publisher(topics.RIG_FAULT, depth=10)
        self._diagnostics = self.publisher(topics.DIAGNOSTICS, depth=10)
        self._health_at_s = time.monotonic()
        self.create_timer(_HEALTH_S, self.publish_health)

    def setting(self, name: str, default: Any) -> Any:
        return self.get_parameter(name).value if self.has_parameter(name) else default

    def _value(self, name: str) -> Any:
        return self.get_parameter(name).value

    @property
    def occupant(self) -> Any:
        """The supervisor's, which can change while the rig is not armed."""
        known = self.status.occupant in CHOICES["occupant"]
        return self.status.occupant if known else self.options.occupant

    def publisher(self, topic: Topic, depth: int = DEEP_QUEUE) -> Any:
        return self.create_publisher(
            message_class(topic), topic.name, quality(topic, 1 if topic.latched else depth)
        )

    def listen(
        self, topic: Topic, callback: Callable[[Any], None], depth: int = 1, *, raw: bool = False
    ) -> Any:
        def heed(message: Any) -> None:
            if not self._is_contested():
                callback(message)

        kind = message_class(topic)
        heard = self.create_subscription(kind, topic.name, heed, quality(topic, depth), raw=raw)
        if topic in _FROM_ONE_SOURCE:
            self._single_sourced.append(heard)
        return heard

    def _is_contested(self) -> bool:
        """Whether another program publishes the rig's own topics, as `ros2 bag play` does.

        Its messages cannot be told from the rig's own, and would power and move the drives. So
        none is heeded: a rig at rest stays so, and the watchdogs stop one that moves.
        """
        now_s = time.monotonic()
        if any(heard.get_publisher_count() > 1 for heard in self._single_sourced):
            self._contested_s = now_s
        return now_s - self._contested_s < _QUEUES_EMPTY_S

    def report_fault(self, cause: str, *, cut_power: bool = False) -> None:
        """Ask the supervisor to stop the rig."""
        self._faults.publish(message_class(topics.RIG_FAULT)(cause=cause, cut_power=cut_power))

    def publish_health(self) -> None:
        health, self._health_at_s = self.health(), time.monotonic()
        self._diagnose(DiagnosticStatus.ERROR if health.problem else DiagnosticStatus.OK, health)

    def _diagnose(self, level: bytes, health: Health) -> None:
        entry = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name(),
            message=health.problem or "OK",
            hardware_id=health.hardware_id or self.rig.name,
            values=[KeyValue(key=key, value=str(value)) for key, value in health.values.items()],
        )
        report = DiagnosticArray(status=[entry])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def health(self) -> Health:
        return Health()

    def work(self) -> float:
        """Called between messages. Returns how long it can wait for the next call."""
        return 0.1

    def on_status(self) -> None:
        """Called when `status` has changed."""

    def begin_shutdown(self) -> None:
        """Called at a signal. The node keeps running until the platform is at rest."""

    def close(self) -> None:
        """Called last of all."""

    def _awaits_rest(self) -> bool:
        return self.status.moving

    def _on_status_message(self, message: Any) -> None:
        self.status_at_s = time.monotonic()
        if (status := status_of(message)) != self.status:
            self.status = status
            self.on_status()


class Outlet:
    """Publishes a signal on the topics that carry it."""

    def __init__(self, node: RigNode, carried_on: Sequence[Topic]) -> None:
        self._channels = [(t, message_class(t)(), node.publisher(t)) for t in carried_on]
        for topic, message, _ in self._channels:
            messages.label(message, topic, node.rig)

    def send(self, signal: object, stamp_ns: int) -> None:
        for topic, message, publisher in self._channels:
            messages.set_stamp(message, stamp_ns)
            messages.fill(message, topic, signal, doubles)
            publisher.publish(message)

    def repeat(self) -> None:
        for _, message, publisher in self._channels:
            publisher.publish(message)


class Inlet:
    """Gathers messages into ticks.

    A tick is complete when each topic of `paced_by` has a message with its stamp; the rest give
    their latest. In lockstep, every topic paces.
    """

    def __init__(
        self,
        node: RigNode,
        sources: Sequence[Topic],
        paced_by: Sequence[Topic],
        on_tick: Callable[[int, dict[Topic, Any]], None],
        depth: int = 2,
    ) -> None:
        self.received_at_s: dict[Topic, float] = {}
        self.sources = tuple(sources)
        self._pacing = set(sources if node.in_lockstep else paced_by)
        self._on_tick = on_tick
        self._latest: dict[Topic, Any] = {}
        self._pending: dict[int, dict[Topic, Any]] = {}
        for topic in sources:
            if topic in self._pacing:
                node.listen(topic, self._receiver(topic), depth)
            else:
                # With a queue, a node that is behind would pair old readings with new ticks.
                node.listen(topic, self._receiver(topic), depth=1, raw=True)

    def _receiver(self, topic: Topic) -> Callable[[Any], None]:
        return lambda message: self._receive(topic, message)

    def _receive(self, topic: Topic, message: Any) -> None:
        self._latest[topic] = message
        self.received_at_s[topic] = time.monotonic()
        if topic not in self._pacing:
            return
        stamp_ns = messages.stamp_ns(message)
        tick = self._pending.setdefault(stamp_ns, {})
        tick[topic] = message
        if len(tick) == len(self._pacing) and len(self._latest) == len(self.sources):
            self._pending = {key: later for key, later in self._pending.items() if key > stamp_ns}
            for source, latest in self._latest.items():
                if isinstance(latest, bytes):
                    self._latest[source] = deserialize_message(latest, message_class(source))
            self._on_tick(stamp_ns, self._latest | tick)
        elif len(self._pending) > 2 * DEEP_QUEUE:
            del self._pending[min(self._pending)]


@contextlib.contextmanager
def ros_context(arguments: list[str] | None = None) -> Iterator[Executor]:
    """Start ROS, leaving signals to the caller. Discovery stays local unless the user widens it."""
    _distribution.require_suitable()
    transport.keep_discovery_local()
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield EventsExecutor()
    finally:
        rclpy.try_shutdown()


def run(make_node: Callable[[], RigNode]) -> None:
    """Run a node until a signal, or until the `quake` command that started it is gone."""
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signalled.append(received))
    parent = int(os.environ.get(PARENT_VARIABLE, 0))
    try:
        if getattr(make_node, "watched", False):
            transport.avoid_shared_memory()
        if getattr(make_node, "_sends_images", False):
            transport._make_room_for_images()
        with ros_context() as executor:
            node = make_node()
            executor.add_node(node)
            # The first log line would otherwise index every module, for 0.1 s, as a fault begins.
            inspect.getmodule(inspect.currentframe())
            node.publish_health()
            if not node.in_lockstep:
                _set_priority(node.niceness)
            gc.freeze()  # so that no collection walks the libraries' objects within a tick
            try:
                with contextlib.nullcontext() if node.watched else _saying_when_busy(node):
                    while not (signalled or node.finished) and parent in (0, os.getppid()):
                        executor.spin_once(node.work())
                node.begin_shutdown()
                _spin_to_rest(executor, node)
            finally:
                node.close()
                executor.shutdown()
                node.destroy_node()
    except QuakeError as error:
        print(f"quake: {error}", file=sys.stderr)
        if error_file := os.environ.get(_ERROR_FILE_VARIABLE):
            Path(error_file).write_text(_problems.to_json(error), encoding="ascii")
        sys.exit(error.exit_status)


@contextlib.contextmanager
def _saying_when_busy(node: RigNode) -> Iterator[None]:
    """A thread speaks for a node that is in a long callback, so only a frozen one is silent."""
    ended = threading.Event()

    def speak() -> None:
        while not ended.wait(_HEALTH_S):
            if time.monotonic() - node._health_at_s > 2 * _HEALTH_S:
                node._diagnose(DiagnosticStatus.WARN, Health("busy"))

    thread = threading.Thread(target=speak, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _set_priority(niceness: int) -> None:
    """Linux keeps one for each thread. The loop's nodes run in real time, where the user may."""
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, int(thread.name), niceness)
        if niceness == IN_THE_LOOP:
            with contextlib.suppress(OSError):
                os.sched_setscheduler(int(thread.name), os.SCHED_RR, _REAL_TIME)


def _spin_to_rest(executor: Executor, node: RigNode) -> None:
    began_s = moved_s = time.monotonic()
    longest_s = max(_USUAL_SHUTDOWN_S, node.rig._longest_stop_s(node.occupant))
    while (now_s := time.monotonic()) < began_s + longest_s:
        moved_s = now_s if node._awaits_rest() else moved_s
        if now_s > moved_s + _SHORTEST_SHUTDOWN_S + node.linger_s:
            break
        executor.spin_once(0.02)
