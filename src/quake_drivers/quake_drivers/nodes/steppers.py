"""The vertical steppers' node. While they are off, it takes their zero from the z draw wire.

With no such wire, their zero is where it first finds them.
"""

import time
from types import SimpleNamespace
from typing import Any

import numpy as np

from quake_description.arrays import Array
from quake_drivers.leadshine import Steppers
from quake_drivers.nodes.device import DriveNode
from quake_graph import messages, topics
from quake_graph.nodes import runtime

_BRAKE_CLOSING_S = 0.3


class SteppersNode(DriveNode):
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("steppers", topics.STEPPER_COMMAND)
        self.driver = self._steppers = Steppers(self.rig, self.ports)
        self._outlet = runtime.Outlet(self, [topics.STEPPER_STATE])
        self._wire_height_m: float | None = None
        self._held_m: float | None = None
        self._zeroed, self._on_s = False, 0.0
        self._earlier = 0, 0.0, 0.0  # the stamp, speed and acceleration of the command before
        if self.rig.sensors.draw_wire_z_home_m:
            self.listen(topics.ROPE_LENGTHS, self._on_wires)
        self.start()

    def poll(self, due_s: float) -> None:
        steppers, lift = self._steppers, self._lift() if self._zeroed else None
        steppers.cycle(lift)
        self._held_m = None if lift is None else self._held_m
        at_rest = lift is None and not self.status.moving and not self.status.cause
        if not (self._zeroed or self.rig.sensors.draw_wire_z_home_m):
            steppers.zero(0.0)
            self._zeroed = True
        if at_rest and (height_m := self._wire_height_m) is not None:
            # Zeroing at every cycle would put the wire's steps into the position.
            off_m = np.abs(steppers.position_rad * self.rig._lift_m_per_rad - height_m).max()
            if not self._zeroed or (
                off_m > self.rig.trips.skew_m / 3 and np.ptp(steppers.position_rad) < 0.5
            ):
                steppers.zero(height_m)
                self._zeroed = True
        if self._zeroed:
            signal = SimpleNamespace(stepper_position_rad=steppers.position_rad)
            self._outlet.send(signal, self.stamp_ns(time.monotonic()))

    def _on_wires(self, message: Any) -> None:
        self._wire_height_m = message.lengths_m[-1] - self.rig.sensors.draw_wire_z_home_m

    def _hold(self) -> Array:
        """The height is read once: a goal that followed a sinking deck would never hold it."""
        if self._held_m is None:
            self._held_m = self._steppers.position_rad.mean() * self.rig._lift_m_per_rad
        return np.array([self._held_m, 0, 0])

    def _lift(self) -> Array | None:
        """The deck's height, speed and acceleration for this moment, or None to switch off."""
        now_s, ratio_m = time.monotonic(), self.rig._lift_m_per_rad
        if not self.powered:
            return self._hold() if now_s - self._on_s < _BRAKE_CLOSING_S else None
        self._on_s = now_s
        if (latest := self.latest_commands()) is None:
            fallback = self.fallback()
            return fallback[0].state(fallback[1])[:, 2] if fallback else self._hold()
        self._held_m = None
        commands, stamp_ns = latest
        height_m = ratio_m * commands.stepper_position_rad.mean()
        speed_m_s = ratio_m * commands.stepper_velocity_rad_s.sum() / 4
        earlier_ns, earlier_m_s, rate_m_s2 = self._earlier
        if stamp_ns > earlier_ns:
            rate_m_s2 = (speed_m_s - earlier_m_s) / (stamp_ns - earlier_ns) * messages.NS_PER_S
            self._earlier = stamp_ns, speed_m_s, rate_m_s2
        # A command is for the end of the tick in which it acts.
        due_s = (self.rig.loop.delay_ticks + 1) * self.options.tick_s
        late_s = (self.stamp_ns(now_s) - stamp_ns) / messages.NS_PER_S - due_s
        if late_s > 2 * self.driver.period_s:
            rate_m_s2 = 0.0
        height_m += late_s * (speed_m_s + late_s * rate_m_s2 / 2)
        return np.array([height_m, speed_m_s + late_s * rate_m_s2, rate_m_s2])


def main() -> None:
    runtime.run(SteppersNode)


if __name__ == "__main__":
    main()
