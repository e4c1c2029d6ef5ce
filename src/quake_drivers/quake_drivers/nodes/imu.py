"""The IMU's node: `imu/data_raw`, and `imu/data` with the unit's own orientation."""

import time

from quake_drivers.fdilink import Attitude, Imu, Inertial
from quake_drivers.nodes.device import DeviceNode
from quake_graph import messages, topics
from quake_graph.nodes import runtime


class ImuNode(DeviceNode):
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("imu")
        self.driver = self._imu = Imu(self.rig, self.ports)
        self._outlet = runtime.Outlet(self, [topics.IMU])
        self._oriented = self.publisher(topics.IMU_WITH_ORIENTATION)
        self._inertial: Inertial | None = None
        self.start()

    def poll(self, due_s: float) -> None:
        latest = {type(packet): packet for packet in self._imu.read()}
        stamp_ns = self.stamp_ns(time.monotonic())
        if isinstance(inertial := latest.get(Inertial), Inertial):
            self._inertial = inertial
            self._outlet.send(inertial, stamp_ns)
        attitude = latest.get(Attitude)
        if (
            isinstance(attitude, Attitude)
            and self._inertial
            and self._oriented.get_subscription_count()
        ):
            message = runtime.message_class(topics.IMU)()
            messages.label(message, topics.IMU, self.rig)
            messages.fill(message, topics.IMU, self._inertial)
            messages.set_stamp(message, stamp_ns)
            turn = message.orientation
            turn.w, turn.x, turn.y, turn.z = attitude.quaternion_wxyz.tolist()
            message.orientation_covariance[0] = 0.0  # reported, but of unknown accuracy
            self._oriented.publish(message)


def main() -> None:
    runtime.run(ImuNode)


if __name__ == "__main__":
    main()
