"""The safety module's node: the interlocks in, the heartbeat and the deck's brake out."""

import time

from quake_description.signals import Mode
from quake_drivers.nodes.device import DeviceNode
from quake_drivers.safety_io import SafetyIo
from quake_graph import messages, topics
from quake_graph.nodes import runtime

_STEPPERS_ENABLING_S = 0.4
_DECK_RAMP_S = 0.3


class SafetyIoNode(DeviceNode):
    """The heartbeat stops, and so the relay cuts the drives' power, if the supervisor is gone or
    a fault has switched the drives off."""

    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("safety_io")
        self.driver = self._module = SafetyIo(self.rig, self.ports)
        self._interlocks = self.publisher(topics.INTERLOCKS, depth=10)
        self._off_s = self._sound_s = time.monotonic()
        self.start()

    def poll(self, due_s: float) -> None:
        now_s, status = time.monotonic(), self.status
        self._off_s = self._off_s if self.powered else now_s
        self._sound_s = self._sound_s if status.mode == Mode.FAULTED else now_s
        # A screw that has lost its hold falls, so the brake does not wait for rest.
        held = now_s - self._sound_s > _DECK_RAMP_S
        cut = status.mode == Mode.FAULTED and not status.powered
        self._module.write(
            alive=self._is_supervised and not cut,
            release_brake=now_s - self._off_s > _STEPPERS_ENABLING_S and not held,
        )
        message = runtime.message_class(topics.INTERLOCKS)(**self._module.read()._asdict())
        messages.set_stamp(message, self.stamp_ns(time.monotonic()))
        self._interlocks.publish(message)


def main() -> None:
    runtime.run(SafetyIoNode)


if __name__ == "__main__":
    main()
