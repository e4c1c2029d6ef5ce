"""The replayer node: it republishes a recording for RViz and the console, and cannot move a rig.

It sends no command, setpoint, jog or drive state, its status always says that the drives are off,
and it does not share a namespace with any node of a rig.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from rclpy.serialization import deserialize_message

from quake_description.errors import InputError
from quake_description.signals import Status
from quake_graph import messages, topics
from quake_graph._rig_info import RigInfo
from quake_graph.claim import claim
from quake_graph.nodes import runtime
from quake_graph.nodes._parameters import UNBOUNDED, Parameter
from quake_runs._bags.reading import Bag
from quake_runs._bags.sightings import in_time_order

_SHOWN = (
    *(topics.PLATFORM_STATE, topics.CONTROLLER_STATE, topics.CABLE_TENSIONS, topics.TWIN_TRUTH),
    *(topics.JOINT_STATES, topics.HARNESS, topics.TWIN_HARNESS, topics.RUN_INFO),
)
_RIG_NODES = {"supervisor", "controller", "kinematics", "servos", "steppers", "twin"}
_DISCOVERY_S = 3.5  # a viewer or a rig may be found only at its next announcement, 3 s on
_PERIOD_S, _LONGEST_READ_S = 0.01, 0.05


class ReplayerNode(runtime.RigNode):
    """Each topic goes out at most 100 times a second, however fast the replay."""

    linger_s = 0.2
    _own_parameters = (
        Parameter("bag", "bag", "a run folder or a bag"),
        Parameter("speed", 1.0, "times real time", (0.001, UNBOUNDED)),
        Parameter("loop", False, "start again at the end"),
        Parameter("replay", True, "unused: lets `markers` share this node's parameters"),
    )

    def __init__(self) -> None:
        super().__init__("replayer")
        self._claim = claim(self.get_namespace())
        self._require_no_rig()
        self._bag = Bag(Path(self._value("bag")))
        self._speed, self._loop = self._value("speed"), self._value("loop")
        self._outputs = {topic: self.publisher(topic, 10) for topic in (*_SHOWN, topics.RIG_INFO)}
        self._status = runtime.Outlet(self, [topics.RIG_STATUS])
        self._rows = self._timed_rows(time.monotonic() + _DISCOVERY_S)
        self._next = next(self._rows, None)
        if self._next is None:
            raise InputError(f"{self._bag.path}: holds none of the rig's topics")
        self._announced = False
        self.create_timer(_PERIOD_S, self._publish_what_is_due)
        self._failure: InputError | None = None

    def work(self) -> float:
        if self._failure:
            raise self._failure
        return 0.1

    def _require_no_rig(self) -> None:
        space = self.get_namespace()
        others = {name for name, where in self.get_node_names_and_namespaces() if where == space}
        if not self._claim or others & _RIG_NODES:
            raise InputError(f"a rig or a replay is running in {space}. Choose another namespace")

    def _timed_rows(self, start_s: float) -> Iterator[tuple[float, topics.Topic, bytes]]:
        first_ns = None
        for topic, time_ns, data in in_time_order(self._bag, _SHOWN):
            first_ns = time_ns if first_ns is None else first_ns
            yield start_s + (time_ns - first_ns) / messages.NS_PER_S / self._speed, topic, data

    def _publish_what_is_due(self) -> None:
        now_s = time.monotonic()
        latest = {}
        try:
            while self._next and time.monotonic() < now_s + _LONGEST_READ_S:
                due_s, topic, data = self._next
                if due_s > now_s:
                    break
                latest[topic] = data
                self._next = next(self._rows, None)
            if self._next is None and self._loop:
                self._rows = self._timed_rows(now_s)
                self._next = next(self._rows, None)
            self._require_no_rig()
        except InputError as error:
            self._failure = error  # an exception would bring the executor down
            return
        if latest:
            self._send(latest)
        self.finished = self._next is None

    def _send(self, latest: dict[topics.Topic, bytes]) -> None:
        now_ns = self.get_clock().now().nanoseconds
        if not self._announced:
            info = runtime.message_class(topics.RIG_INFO)(data=RigInfo(self.rig).to_json())
            self._outputs[topics.RIG_INFO].publish(info)
            self._announced = True
        self._status.send(Status(), now_ns)
        for topic, data in latest.items():
            message = bytes(data)
            if topic is topics.JOINT_STATES:  # TF is kept on the wall clock
                message = deserialize_message(message, runtime.message_class(topic))
                messages.set_stamp(message, now_ns)
            self._outputs[topic].publish(message)


def main() -> None:
    runtime.run(ReplayerNode)


if __name__ == "__main__":
    main()
