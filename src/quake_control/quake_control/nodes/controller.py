"""The controller node: setpoints and measurements in, commands out."""

import functools
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from quake_control.controller import Controller
from quake_control.limits import _jog_refusal
from quake_control.warm_up import warm_up
from quake_description.signals import Commands, ControllerState, Mode, PlatformState, Readings
from quake_graph import messages, topics
from quake_graph.nodes import runtime

_WATCH_S = 0.05
_SUPERVISOR_SILENCE_S = 0.5
_LOCKSTEP_PATIENCE_S = 2.5  # simulated time stands still meanwhile, so nothing is at risk
_STARVED_PATIENCE_S = 5.0
_MOST_UNWATCHED_NS = 250_000_000  # of simulated time, which then waits for the supervisor
_VALUES_A_TICK = 18


class ControllerNode(runtime.RigNode):
    """With `hold_until_goal`, simulated time waits for the first motion, so runs are repeatable."""

    niceness = runtime.IN_THE_LOOP
    watched = True
    _own_parameters = ()

    def __init__(self, *, _turn: AbstractContextManager[object] | None = None) -> None:
        """A host that steps it from another thread gives the `_turn` that it holds meanwhile."""
        super().__init__("controller")
        self._turn = _turn or nullcontext()
        self._await_a_gap: Callable[[], None] = lambda: None  # between a host's cycles
        rig = self.options.believed_rig
        warm_up(rig, self.options)
        self._controller = Controller(rig, self.options)
        self._commands = runtime.Outlet(self, topics.commands(rig))
        self._state = runtime.Outlet(self, [topics.CONTROLLER_STATE])
        self._payload = self.publisher(topics.WEIGHED_PAYLOAD, depth=1)
        self._weighed_kg: float | None = None
        self._holding = self.in_lockstep and self._value("hold_until_goal")
        self._waiting: tuple[int, dict[topics.Topic, Any]] | None = None
        self._withheld: tuple[Any, int] | None = None
        self._last_ns = self._supervised_ns = self._ticks = 0
        self._stepped_s = self._stream_came_s = self._counted_s = time.monotonic()
        self._orphaned = False
        self._sensors = [
            t for t in topics.sensors(rig) if t not in (topics.IMU, topics.ROPE_LENGTHS)
        ]
        pacing = [topics.SERVO_STATE, topics.PLATFORM_STATE]
        sources = [*self._sensors, topics.PLATFORM_STATE]
        if _turn:
            for topic in sources:
                self._subscribe_unattended(topic)
        else:
            runtime.Inlet(self, sources, pacing, self._on_tick, _for_signals=True)
        self.listen(topics.SETPOINT, self._on_setpoint, runtime.DEEP_QUEUE)
        self.listen(topics.JOG, self._in_turn(self._on_jog))
        self.create_timer(_WATCH_S, self._in_turn(self._watch))

    def health(self) -> runtime.Health:
        now_s = time.monotonic()
        rate_hz = self._ticks / max(now_s - self._counted_s, 1e-3)
        self._ticks, self._counted_s = 0, now_s
        problem = "" if self._last_ns else "waiting for measurements"
        problem = "waiting for the supervisor" if self.status_at_s < 0 else problem
        return runtime.Health(problem, {"rate_hz": f"{rate_hz:.1f}"})

    def on_status(self) -> None:
        self._orphaned = False
        self._controller.obey(self.status)

    def begin_shutdown(self) -> None:
        with self._turn:
            self._controller.reference.stop("the controller was shut down")

    def _in_turn(self, callback: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(callback)
        def call(*message: Any) -> None:
            with self._turn:
                callback(*message)

        return call

    def _on_status_message(self, message: Any) -> None:
        with self._turn:
            self._supervised_ns = messages.stamp_ns(message)
            super()._on_status_message(message)
            self._proceed()

    def _on_setpoint(self, message: Any) -> None:
        controller, size, first = self._controller, len(message.target), message.first_index
        reference = controller.reference
        is_whole = size > 0 and size % _VALUES_A_TICK == 0 and size == len(message.drive)
        if is_whole and not message.stop:
            rows = np.array([message.target, message.drive]).reshape(2, -1, 3, 6)
            self._await_a_gap()
            broken = controller._broken_by(first, rows)  # out of turn, so that no tick waits
        with self._turn:
            if message.stop:
                if reference.stream and reference.stream.number == message.stream:
                    reference.stop("cancelled")
            elif not is_whole:
                reference.stop("a setpoint message was malformed")
            else:
                controller._accept(message.stream, first, rows, message.last, broken)
                if first == 0:
                    self._stream_came_s = time.monotonic()
            self._proceed()

    def _on_jog(self, message: Any) -> None:
        velocity_m_s = np.array([message.linear.x, message.linear.y, message.linear.z])
        if refusal := _jog_refusal(self.rig, velocity_m_s):
            self.get_logger().warning(refusal, throttle_duration_sec=1.0)
        self._controller.jog(velocity_m_s)

    def _on_tick(self, stamp_ns: int, tick: dict[topics.Topic, Any]) -> None:
        is_repeat = stamp_ns <= (self._waiting[0] if self._waiting else self._last_ns)
        if not is_repeat:
            self._waiting = stamp_ns, tick
            self._proceed()
        elif self.in_lockstep:  # the twin has not heard the answer, or must know to wait for one
            self._state.repeat()
            if not self._withheld:
                self._commands.repeat()

    def _proceed(self) -> None:
        reference = self._controller.reference
        mode = self.status.mode
        # A stop takes simulated time too, even one that comes before the first motion.
        if self._withheld and (mode == Mode.STOPPING or (mode == Mode.ARMED and reference.stream)):
            self._commands.send(*self._withheld)
            self._withheld, self._holding = None, False
        if self._waiting is None or (self.in_lockstep and self._must_wait()):
            return
        (stamp_ns, tick), self._waiting = self._waiting, None
        time_s = stamp_ns / messages.NS_PER_S
        readings = messages.signal(Readings, {t: tick[t] for t in self._sensors}, time_s)
        measured = {topics.PLATFORM_STATE: tick[topics.PLATFORM_STATE]}
        commands, state = self._controller.step(
            readings, messages.signal(PlatformState, measured, time_s)
        )
        self._publish(commands, state, stamp_ns)

    def _publish(self, commands: Commands, state: ControllerState, stamp_ns: int) -> None:
        if self._holding:
            self._withheld = commands, stamp_ns
        else:
            self._commands.send(commands, stamp_ns)
        if self._weighed_kg != (weighed_kg := self._controller._weighed_kg):
            self._weighed_kg = weighed_kg
            value_kg = math.nan if weighed_kg is None else weighed_kg
            self._payload.publish(runtime.message_class(topics.WEIGHED_PAYLOAD)(data=value_kg))
        self._state.send(state, stamp_ns)
        self._last_ns, self._ticks, self._stepped_s = stamp_ns, self._ticks + 1, time.monotonic()

    def _must_wait(self) -> bool:
        """Simulated time runs ahead of neither the supervisor nor the setpoints."""
        unwatched = self._last_ns - self._supervised_ns > _MOST_UNWATCHED_NS
        if unwatched and self.status.powered and not self._orphaned:
            return True
        patient = time.monotonic() - self._stepped_s < _STARVED_PATIENCE_S
        return patient and self._controller.reference.is_starved()

    def _watch(self) -> None:
        now_s, reference = time.monotonic(), self._controller.reference
        patience_s = _LOCKSTEP_PATIENCE_S if self.in_lockstep else _SUPERVISOR_SILENCE_S
        if self.status.powered and not self._orphaned and now_s - self.status_at_s > patience_s:
            self._orphaned = True
            self._controller._lose_the_supervisor()
        if self._orphaned:
            self.report_fault("the controller lost touch with the supervisor")
        armed = self.status.mode in (Mode.ARMED, Mode.PLAYING)
        if reference.is_waiting and not armed and now_s - self._stream_came_s > patience_s:
            reference.stop("the rig is not armed")
        self._proceed()


def main() -> None:
    runtime.run(ControllerNode)


if __name__ == "__main__":
    main()
