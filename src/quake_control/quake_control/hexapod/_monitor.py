"""The rules that stop a hexapod. `HexapodMonitor.check` lists them in order of priority."""

import numpy as np

from quake_control.interfaces import Fault
from quake_description.hexapod import HexapodRig
from quake_description.signals import ControllerState, PlatformState, Readings


class HexapodMonitor:
    def __init__(self, rig: HexapodRig) -> None:
        self._rig = rig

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
        return leg_overtravel(self._rig, readings) or lost_pose(state)


def leg_overtravel(rig: HexapodRig, readings: Readings) -> Fault | None:
    """Past its stroke a leg meets its end stop. The furthest leg is named."""
    leg = int(np.abs(readings.servo_position).argmax())
    extension_m = readings.servo_position[leg]
    stroke_m = rig.legs.stroke_m
    if abs(extension_m) > stroke_m + rig.trips.overtravel_m:
        return Fault(f"leg {leg + 1} is at {extension_m:.3f} m, past its stroke of {stroke_m:g} m")
    return None


def lost_pose(state: PlatformState) -> Fault | None:
    """Once the estimator has lost the pose no ramp can be steered, so the power is cut."""
    if state.residual_m > 0:
        return Fault("no nearby pose has the legs' lengths: a singularity?", cut_power=True)
    return None
