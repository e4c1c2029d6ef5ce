"""The servo drives' node. Its cycle paces the control loop."""

import numpy as np

from quake_description.arrays import Array
from quake_drivers.nodes.device import DriveNode
from quake_drivers.servos import servo_driver
from quake_graph import topics
from quake_graph.nodes import runtime


class ServosNode(DriveNode):
    niceness = runtime.IN_THE_LOOP
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("servos", topics.SERVO_COMMAND)
        options = self.options
        self.driver = self._drives = servo_driver(
            self.rig, self.ports, options.drive_mode, options.tick_s
        )
        self._outlet = runtime.Outlet(self, [topics.SERVO_STATE])
        self.start()

    def poll(self, due_s: float) -> None:
        self._outlet.send(self._drives.cycle(due_s, *self._wanted()), self.stamp_ns(due_s))

    def _wanted(self) -> tuple[Array | None, Array | None]:
        """Torques or speeds; neither if the drives are to be off."""
        if not self.powered:
            return None, None
        if latest := self.latest_commands():
            effort, velocity = latest[0].servo_effort, latest[0].servo_velocity
            return (effort, None) if effort.size else (None, velocity)
        if fallback := self.fallback():
            return None, fallback[0].winch_speeds_rad_s(fallback[1] + self.driver.period_s)
        return None, np.zeros(len(self.rig.cables))


def main() -> None:
    runtime.run(ServosNode)


if __name__ == "__main__":
    main()
