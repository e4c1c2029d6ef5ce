"""The servo, kinematics and controller nodes in one process.

A sample becomes a command in the servo node's own thread, by direct calls. The topics between the
three are published afterwards, for everyone else.
"""

import sys
import threading
import time
import traceback
from types import TracebackType
from typing import Any

from quake_control.nodes.controller import ControllerNode
from quake_control.nodes.kinematics import KinematicsNode
from quake_description.errors import FaultError
from quake_description.signals import NOTHING, Commands, ControllerState, Readings
from quake_drivers.driver import ServoSample
from quake_drivers.nodes.servos import ServosNode
from quake_graph import messages, topics
from quake_graph.nodes._ports import Newest
from quake_graph.nodes._running import run_together

_SWITCH_S = 0.00005  # the longest that another thread keeps Python from a cycle


class _Turn:
    """Held by whichever thread is in the controller. An exception there ends only the controller,
    so that the servo node can still ramp to rest."""

    def __init__(self) -> None:
        self.failure = ""
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        self._lock.release()
        if isinstance(error, Exception) and not self.failure:
            self.failure = f"the controller failed: {error!r}"
            traceback.print_exception(error)
        return isinstance(error, Exception)


class _LoopHost(ServosNode):
    _hosts_the_loop = True
    _own_parameters = ()

    def _prepare(self) -> None:
        self._turn = _Turn()
        self._kinematics = KinematicsNode(_composed=True)
        self._controller = ControllerNode(_turn=self._turn)
        self._delivered = threading.Event()
        self._controller._await_a_gap = self._await_a_gap
        self._kinematics._subscribe_unattended(topics.SERVO_STATE)
        others = [topic for topic in topics.sensors(self.rig) if topic is not topics.SERVO_STATE]
        self._sensors = {topic: Newest(self._kinematics, topic) for topic in others}
        self._unheard = set(others)
        # Every reading but the time and the servos' three. Those that the rig lacks stay empty.
        self._sensed: dict[str, Any] = dict.fromkeys(messages.field_names(Readings)[4:], NOTHING)
        self._is_heeding = False
        self._drives._while_waiting = self._read_sensors

    def work(self) -> float:
        self.finished = bool(self._turn.failure)
        return super().work()

    def close(self) -> None:
        super().close()
        if self._turn.failure:
            raise FaultError(self._turn.failure)

    def _read_sensors(self) -> None:
        for topic, newest in self._sensors.items():
            if message := newest.fetch():
                self._sensed |= messages.values(message, topic)
                self._unheard.discard(topic)
        self._is_heeding = not (self._is_contested() or self._kinematics._is_contested())

    def _fetch(self) -> None:
        """Commands are handed over, so none on the topic is heeded."""
        if self._turn.failure and not self._fallback:
            self._take_over(self._turn.failure)

    def _deliver(self, sample: ServoSample, due_s: float) -> None:
        stamp_ns, state, answer = self.stamp_ns(due_s), None, None
        if self._is_heeding and not (self._unheard or self._turn.failure):
            readings = Readings(stamp_ns / messages.NS_PER_S, *sample, **self._sensed)
            with self._turn:
                if state := self._kinematics._estimate(readings):
                    answer = self._controller._controller.step(readings, state)
        if answer and state:
            self._obey(*answer, stamp_ns)
            self._latencies_s.append(time.monotonic() - due_s)
            with self._turn:
                self._controller._publish(*answer, stamp_ns)
                self._kinematics._publish(readings, state, stamp_ns)
        super()._deliver(sample, due_s)
        self._delivered.set()

    def _await_a_gap(self) -> None:
        """Before a long job. Beside a cycle, it would hold up the kernel's serial worker."""
        self._delivered.clear()
        self._delivered.wait(self.driver.period_s)

    def _obey(self, commands: Commands, target: ControllerState, stamp_ns: int) -> None:
        self._commands = None if commands.problem(self.rig) else commands, stamp_ns
        self._command_s = time.monotonic()
        self._target = target, self._command_s
        if self._is_proved:
            self._drives._send_ahead(*self._wanted())


def _make_nodes() -> list[ServosNode | KinematicsNode | ControllerNode]:
    sys.setswitchinterval(_SWITCH_S)
    host = _LoopHost()
    return [host, host._kinematics, host._controller]


def main() -> None:
    run_together(_make_nodes, watched=True)


if __name__ == "__main__":
    main()
