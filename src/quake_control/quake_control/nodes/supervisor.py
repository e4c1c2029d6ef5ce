"""The supervisor node: services that change the rig's state, and the watch over every topic."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from std_srvs.srv import Trigger

from quake_control import _margins, _missing_sensors, _silence
from quake_control._pace import Pace, Report
from quake_control.interfaces import Fault
from quake_control.supervisor import Supervisor
from quake_control.warm_up import warm_up
from quake_description.errors import InputError, LimitError
from quake_description.signals import ControllerState, Mode, PlatformState, Readings, Status
from quake_graph import _priority, messages, topics
from quake_graph._rig_info import RigInfo
from quake_graph.claim import claim
from quake_graph.nodes import runtime
from quake_graph.nodes._parameters import option

_WATCH_S = 0.02
_HEARTBEAT_S = 0.1
_BACKLOG_S = 0.06  # of ticks that may wait to be checked
_LOCKSTEP_PATIENCE_S = 10.0
_CONTESTED = (
    "another program publishes this rig's topics. End it: `quake replay` shows a bag beside a rig"
)
_COMMANDED_TWICE = "more than one node commands the servos. Give each rig a namespace"


class SupervisorNode(runtime.RigNode):
    linger_s = 0.1
    niceness = _priority.WATCHING
    watched = True
    _batch_s = _WATCH_S
    _own_parameters = (dataclasses.replace(option("occupant"), changeable=True),)

    def __init__(self) -> None:
        super().__init__("supervisor")
        if self.options.hardware == "real" and "occupant" not in self._given:
            raise InputError(
                "real hardware needs the occupant stated: standing, seated or specimen"
            )
        self._claim = self._value("claimed") or claim(self.get_namespace())
        if not self._claim:
            raise InputError(f"a rig is already running in the namespace {self.get_namespace()}")
        rig = self.options.believed_rig
        warm_up(rig, self.options)
        self._supervisor = Supervisor(rig, self.options)
        self._outlet = runtime.Outlet(self, [topics.RIG_STATUS])
        self._published: Status | None = None
        self._published_s = self._watched_s = self._observed_s = time.monotonic()
        self._last_ns = self._published_ns = 0
        self._closing = False
        tick_s = self.options.tick_s
        self._pace = Pace(tick_s, rig.trips.stale_s)
        self._loop_reported_s = math.inf  # by a process that holds the whole loop
        self._unpowered_s, self._faulted_s = -math.inf, math.inf
        self._unwatched = _missing_sensors.notes(rig)
        self._cautions = _margins.warnings(rig, self.options) + self._unwatched
        self._sensors = topics.sensors(rig)
        pacing = [topics.SERVO_STATE, topics.PLATFORM_STATE, topics.CONTROLLER_STATE]
        depth = runtime.DEEP_QUEUE if self.in_lockstep else math.ceil(_BACKLOG_S / tick_s)
        self._inlet = runtime.Inlet(
            self, [*self._sensors, *pacing[1:]], pacing, self._on_tick, depth, _for_signals=True
        )
        self._heard_s = self._inlet.received_at_s
        wired = [] if self.in_lockstep else [topics.INTERLOCKS]
        self._watched = [t for t in _silence.CAUSES if t in (*self._inlet.sources, *wired)]
        self.listen(topics.INTERLOCKS, self._on_interlocks, 10)
        self.listen(topics.RIG_FAULT, self._on_fault, 10)
        self.listen(topics._TIMING, self._on_timing, 100)
        self.listen(topics._SERVOS_PROVED, self._on_proof)
        for name in ("home", "arm", "board", "stop", "disarm", "reset"):
            self.create_service(Trigger, name, self._service(name))
        self.create_timer(_WATCH_S, self._watch)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._command_topic = self.resolve_topic_name(topics.SERVO_COMMAND.name)
        self._info = self.publisher(topics.RIG_INFO)
        about = RigInfo(rig, self.options).to_json()
        self._info.publish(runtime.message_class(topics.RIG_INFO)(data=about))

    def health(self) -> runtime.Health:
        status = self._supervisor.status
        waiting = "" if self._last_ns and not self._silent() else "waiting for the other nodes"
        shortfall = self._pace.shortfall(time.monotonic())
        problem = status.cause if status.mode == Mode.FAULTED else shortfall or waiting
        return runtime.Health(
            problem, {"mode": status.mode.name.lower(), "keeps_up": not shortfall}
        )

    def begin_shutdown(self) -> None:
        self._closing = True
        self._supervisor.stop("the rig was shut down")
        self._publish()

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            if [parameter.name for parameter in parameters] != ["occupant"]:
                raise LimitError("only the occupant can change while the rig runs")
            self._supervisor.set_occupant(parameters[0].value)
        except LimitError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._publish()
        return SetParametersResult(successful=True)

    def _service(self, name: str) -> Callable[[Any, Any], Any]:
        def serve(_: Any, response: Any) -> Any:
            try:
                if name in ("home", "arm", "board"):
                    self._require_a_whole_graph()
                getattr(self._supervisor, name)()
                for caution in self._cautions if name == "arm" else ():
                    self.get_logger().warning(caution)
                response.success = True
                notes = self._unwatched if name == "arm" else []
                response.message = ". ".join([self._supervisor.status.mode.name.lower(), *notes])
            except LimitError as error:
                response.message = str(error)
            self._publish()
            return response

        return serve

    def _require_a_whole_graph(self) -> None:
        if self._closing:
            raise LimitError("shutting down")
        if self._is_contested():
            raise LimitError(_CONTESTED)
        if shortfall := self._pace.shortfall(time.monotonic()):
            raise LimitError(shortfall)
        if silent := self._silent():
            raise LimitError(f"not ready: {silent.cause}")
        if self._has_a_second_commander():
            raise LimitError(_COMMANDED_TWICE)

    def _has_a_second_commander(self) -> bool:
        return self.count_publishers(self._command_topic) > 1

    def _on_tick(self, stamp_ns: int, tick: dict[topics.Topic, Any]) -> None:
        if stamp_ns <= self._last_ns:
            return
        time_s, first = stamp_ns / messages.NS_PER_S, not self._last_ns
        self._last_ns, self._observed_s = stamp_ns, time.monotonic()
        state, target = topics.PLATFORM_STATE, topics.CONTROLLER_STATE
        readings = messages.signal(Readings, {t: tick[t] for t in self._sensors}, time_s)
        if problem := readings.problem(self.rig):
            self._supervisor.trip(Fault(problem))
        else:
            wires = tick.get(topics.ROPE_LENGTHS, tick[state])
            self._supervisor.observe(
                readings,
                messages.signal(PlatformState, {state: tick[state]}, time_s),
                messages.signal(ControllerState, {target: tick[target]}, time_s),
                (stamp_ns - messages.stamp_ns(wires)) / messages.NS_PER_S,
            )
        self._publish()
        if first:
            self.publish_health()

    def _on_interlocks(self, message: Any) -> None:
        self._heard_s[topics.INTERLOCKS] = time.monotonic()
        self._supervisor.read_interlocks(
            emergency_stop=message.emergency_stop, gate_open=message.gate_open
        )
        self._publish()

    def _on_fault(self, message: Any) -> None:
        fault = Fault(message.cause, cut_power=message.cut_power)
        self._supervisor.trip(fault, from_a_device=True)
        self._publish()

    def _on_timing(self, message: Any) -> None:
        now_s = time.monotonic()
        figures = (getattr(message, name) for name in Report._fields[1:])
        self._pace.note(Report(now_s, *figures))
        if message.hosts_the_loop:
            self._loop_reported_s = now_s
        status = self._supervisor.status
        is_sound = status.powered and status.mode != Mode.FAULTED
        if is_sound and (overrun := self._pace.overrun(self._unpowered_s, now_s)):
            self._supervisor.trip(Fault(overrun))
        self._publish()

    def _on_proof(self, message: Any) -> None:
        self._supervisor._drives_are_proved = message.data

    def _ages_s(self) -> dict[topics.Topic, float]:
        now_s = time.monotonic()
        return {topic: now_s - self._heard_s.get(topic, -1e9) for topic in self._watched}

    def _silent(self) -> Fault | None:
        limit_s = _LOCKSTEP_PATIENCE_S if self.in_lockstep else self.rig.trips.stale_s
        return _silence.silence(self._ages_s(), limit_s, time.monotonic() - self._loop_reported_s)

    def _retold(self, causes: list[str]) -> list[str]:
        past = _silence.past_causes(self._ages_s(), self.rig.trips.stale_s)
        return self._pace.retold(causes, self._faulted_s, past)

    def _watch(self) -> None:
        now_s = time.monotonic()
        # After this node has itself been held up, fresh messages may still be in its queues.
        on_time, self._watched_s = now_s - self._watched_s < 3 * _WATCH_S, now_s
        if self._supervisor.status.powered and self._is_contested():
            self._supervisor.trip(Fault(_CONTESTED), from_a_device=True)
        elif on_time and self._supervisor.status.powered and (silent := self._silent()):
            self._supervisor.trip(silent, from_a_device=True)
        elif self._supervisor.status.powered and self._has_a_second_commander():
            self._supervisor.trip(Fault(_COMMANDED_TWICE), from_a_device=True)
        if self._supervisor.status.mode != Mode.FAULTED:
            self._observed_s = now_s  # a stop begins at the fault, however long the silence was
        self._supervisor.go_without_measurements(now_s - self._observed_s)
        if not self._supervisor.status.powered:
            self._unpowered_s = now_s
        self._publish()

    def _publish(self) -> None:
        if self._supervisor.status.mode != Mode.FAULTED:
            self._faulted_s = math.inf
        elif not self.in_lockstep:
            self._faulted_s = min(self._faulted_s, time.monotonic())
            self._supervisor._retell(self._retold)
        status, now_s = self._supervisor.status, time.monotonic()
        simulated_s = (self._last_ns - self._published_ns) / messages.NS_PER_S * self.in_lockstep
        if status != self._published or max(now_s - self._published_s, simulated_s) >= _HEARTBEAT_S:
            news = status.cause and status.cause != (self._published or Status()).cause
            self._published, self._published_s, self._published_ns = status, now_s, self._last_ns
            wall_ns = self.get_clock().now().nanoseconds
            self._outlet.send(status, self._last_ns if self.in_lockstep else wall_ns)
            if news:
                self.get_logger().warning(f"{status.mode.name.lower()}: {status.cause}")


def main() -> None:
    runtime.run(SupervisorNode)


if __name__ == "__main__":
    main()
