"""The recorder node: every topic of the rig goes into the bag named by the parameter `bag`."""

import contextlib
import re
import struct
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message

from quake_description.errors import InputError
from quake_description.signals import Mode
from quake_graph import messages, topics
from quake_graph.nodes import runtime
from quake_graph.nodes._parameters import Parameter
from quake_runs._bags.writing import BagWriter
from quake_runs._run_file import KILLED, concluded_info, write_info

_FLUSH_S = 0.4
_FLUSH_NS = round(_FLUSH_S * messages.NS_PER_S)
_STAMP = struct.Struct("<4xiI")  # a header's stamp follows the four bytes that name the encoding
_NOTED_NODE = re.compile(rb"\0((?:/\w+)*)/(?:twin|reconstruction)\0")
_LATE_ON_THE_TWIN = (topics.HARNESS, topics.CAMERA_INFOS[0])  # which does not wait for its cameras


class RecorderNode(runtime.RigNode):
    """A recorder that is killed loses at most the last second, of wall or of simulated time."""

    linger_s = 0.4
    niceness = 5
    _batch_s = 0.05
    _own_parameters = (
        Parameter("bag", "bag", "a new folder to record in"),
        Parameter("run_folder", "", "the bag ends with its run.json, once that has an outcome"),
    )

    def __init__(self) -> None:
        super().__init__("recorder")
        folder = Path(self._value("bag"))
        if folder.exists():
            raise InputError(f"{folder}: exists already, and a bag is never overwritten")
        self._bag: BagWriter | None = BagWriter(folder)
        run_folder = self._value("run_folder")
        ended = concluded_info(Path(run_folder)) if run_folder else None
        is_under_way = run_folder and (ended is None or ended.message == KILLED)
        self._run_folder = Path(run_folder) if is_under_way else None
        self._failure = ""
        self._heard_s = -float("inf")
        self._last: dict[topics.Topic, bytes] = {}
        self._simulated_ns = self._flushed_ns = messages.SIMULATED_EPOCH_NS
        self._needed = [*topics.sensors(self.rig), topics.PLATFORM_STATE, topics.CONTROLLER_STATE]
        self._stamped = {*self._needed, *topics.commands(self.rig), topics.TWIN_TRUTH}
        others = [topics.SETPOINT, topics.JOINT_STATES, topics.RUN_INFO, topics.RIG_STATUS]
        others += [topics.RIG_FAULT, topics.INTERLOCKS, topics.JOG, topics.RIG_INFO]
        others += [topics.HARNESS, topics.TWIN_HARNESS, topics.GIMBAL_STATE, topics.WEIGHED_PAYLOAD]
        others += [topics._TIMING, topics._SERVOS_PROVED]
        for topic in [*self._stamped, *others, topics.DIAGNOSTICS]:
            self.listen(topic, self._recorder(topic), 5 * runtime.DEEP_QUEUE, raw=True)
        for sensor in self.options._accelerometers:
            self._record_accelerometer(topics._of_accelerometer(sensor))
        if self.options.cameras:  # one comes with each pair, so they count those not measured too
            self._record_from_any_driver(topics.CAMERA_INFOS[0], lossy=not self.in_lockstep)
        self.create_timer(_FLUSH_S, self._flush)

    def health(self) -> runtime.Health:
        missing = [topic.name for topic in self._needed if topic not in self._last]
        return runtime.Health(self._failure or (f"waiting for {missing[0]}" if missing else ""))

    def begin_shutdown(self) -> None:
        """A rig that the killed command had only joined would play on with nobody watching."""
        info = concluded_info(self._run_folder) if self._run_folder else None
        plays_on = self.status.mode == Mode.PLAYING and not self._value("claimed")
        if info and info.message == KILLED and plays_on:
            self.report_fault(KILLED)

    def _awaits_rest(self) -> bool:
        """The status can be ahead of what is recorded, and is out of date if a node has died."""
        state = self._last.get(topics.CONTROLLER_STATE)
        if state and time.monotonic() - self._heard_s < self.linger_s:
            kind = runtime.message_class(topics.CONTROLLER_STATE)
            if deserialize_message(state, kind).index >= 0:
                return True
        return super()._awaits_rest()

    def close(self) -> None:
        if self._run_folder and (info := concluded_info(self._run_folder)):
            if info.message == KILLED:
                with contextlib.suppress(OSError):
                    write_info(self._run_folder, info)
            message = runtime.message_class(topics.RUN_INFO)(data=info.model_dump_json())
            self._record(topics.RUN_INFO, serialize_message(message))
        self._guarded(lambda bag: bag.close())

    def _record_accelerometer(self, topic: topics.Topic) -> None:
        """Another maker's driver may have its own clock, and publish with best effort."""
        self._needed.append(topic)
        if self.options.hardware != "real":
            self._stamped.add(topic)
        self._record_from_any_driver(topic, lossy=self.options.hardware == "real")

    def _record_from_any_driver(self, topic: topics.Topic, *, lossy: bool) -> None:
        quality = QoSProfile(depth=5 * runtime.DEEP_QUEUE)
        if lossy:
            quality.reliability = ReliabilityPolicy.BEST_EFFORT
        kind = runtime.message_class(topic)
        self.create_subscription(kind, topic.name, self._recorder(topic), quality, raw=True)

    def _recorder(self, topic: topics.Topic) -> Callable[[bytes], None]:
        return lambda serialized: self._record(topic, serialized)

    def _record(self, topic: topics.Topic, serialized: bytes) -> None:
        if serialized == self._last.get(topic) and (
            topic in self._stamped or topic is topics.TWIN_HARNESS
        ):
            return  # a repeat, from the lockstep loop
        if topic is topics.DIAGNOSTICS and self._is_of_another_rig(serialized):
            return
        self._last[topic] = serialized
        if topic in self._stamped:
            self._heard_s = time.monotonic()
            time_ns = _stamp_ns(serialized)
            self._simulated_ns = max(self._simulated_ns, time_ns)
        elif topic in _LATE_ON_THE_TWIN and self.in_lockstep and self.options.cameras:
            time_ns = _stamp_ns(serialized)
        else:
            time_ns = self._simulated_ns if self.in_lockstep else self.get_clock().now().nanoseconds
        self._guarded(lambda bag: bag.write(topic, time_ns, serialized))
        if self.in_lockstep and self._simulated_ns - self._flushed_ns > _FLUSH_NS:
            self._flush()

    def _is_of_another_rig(self, diagnostics: bytes) -> bool:
        """Rigs share this topic, and a report takes its notes from these nodes' messages."""
        named = _NOTED_NODE.search(diagnostics)
        return bool(named and named[1].decode() != self.get_namespace().rstrip("/"))

    def _flush(self) -> None:
        self._flushed_ns = self._simulated_ns
        self._guarded(lambda bag: bag.flush())
        if self._failure and self.status.powered:
            self.report_fault(self._failure)

    def _guarded(self, action: Callable[[BagWriter], None]) -> None:
        if self._bag is None:
            return
        try:
            action(self._bag)
        except OSError as error:
            self._bag.abandon()
            self._bag, self._failure = None, f"the recording failed: {error.strerror}"
            self.report_fault(self._failure)


def _stamp_ns(serialized: bytes) -> int:
    seconds, nanoseconds = _STAMP.unpack_from(serialized)
    return int(seconds * messages.NS_PER_S + nanoseconds)


def main() -> None:
    runtime.run(RecorderNode)


if __name__ == "__main__":
    main()
