"""The rules that stop a hexapod. `HexapodMonitor.check` lists them in order of priority."""

import numpy as np

from quake_control._rules import Bound
from quake_control.interfaces import Fault
from quake_description.hexapod import HexapodRig
from quake_description.signals import ControllerState, PlatformState, Readings


class HexapodMonitor:
    def __init__(self, rig: HexapodRig) -> None:
        self._rig = rig
        self._restart()

    def _restart(self) -> None:
        self._stroke = Bound(self._rig.legs.stroke_m, self._rig.trips.overtravel_m)

    def _explain(
        self, then: tuple[Readings, PlatformState], now: tuple[Readings, PlatformState]
    ) -> None:
        return None

    def is_ready(self, readings: Readings) -> bool:
        """Legs need no pretension."""
        return True

    def check(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        homed: bool,
        wire_age_s: float,
    ) -> Fault | None:
        return lost_pose(state) or leg_overtravel(self._stroke, readings, homed)


def leg_overtravel(stroke: Bound, readings: Readings, homed: bool) -> Fault | None:
    """Past its stroke a leg meets its end stop. The furthest leg is named."""
    leg = int(np.abs(readings.servo_position).argmax())
    extension_m = readings.servo_position[leg]
    if stroke.is_passed(extension_m, homed):
        return Fault(
            f"leg {leg + 1} is at {extension_m:.3f} m, past its stroke of {stroke.travel_m:g} m"
        )
    return None


def lost_pose(state: PlatformState) -> Fault | None:
    """Once the estimator has lost the pose no ramp can be steered, so the power is cut."""
    if state.residual_m > 0:
        return Fault("no nearby pose has the legs' lengths: a singularity?", cut_power=True)
    return None
