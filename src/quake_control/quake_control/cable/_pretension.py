"""Bringing slack cables to their pretension, with the platform where it is."""

import numpy as np

from quake_control.cable.laws import CableLaw
from quake_control.interfaces import NOW, Caution, Window
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import DriveMode
from quake_description.signals import NOTHING, Commands, PlatformState, Readings

_TAKE_UP_M_S = 0.015  # a cable that comes taut jerks the platform in proportion to this
_SPEEDING_UP_S = 0.2
_TIGHTENING_S = 2.0  # four times the default law's own start
_TOUCH_SHARE = 0.5  # of `trips.slack_n`


def touch_n(rig: CableRig) -> float:
    """The tension at which a cable counts as taken up."""
    return _TOUCH_SHARE * rig.trips.slack_n


class Pretensioner:
    """Each winch winds in until its cable just pulls, and waits there for the rest.

    Only then does the default law raise the tension. So a broken cable leaves the platform still.
    """

    def __init__(self, rig: CableRig, tick_s: float, drive_mode: DriveMode) -> None:
        self._rig, self._tick_s = rig, tick_s
        self._speed_mode = drive_mode == "speed"
        self._law = CableLaw(rig, tick_s, drive_mode)
        self._most_n = 2 * rig.winch.dry_friction_n + rig.rope.min_tension_n
        self._winding = np.ones(len(rig.cables), bool)
        self._goal_m: Array | None = None
        self._speed_m_s = self._tightened_s = 0.0

    @property
    def has_tightened(self) -> bool:
        return self._tightened_s > _TIGHTENING_S

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        if not self._winding.any():
            self._tightened_s += self._tick_s
            return self._law.command(window, readings, state, caution)
        # The motor's own pull counts too, in case the load cell has failed.
        pulls_n = readings.servo_effort / self._rig.winch.metres_per_rad
        self._winding &= (readings.tensions_n < touch_n(self._rig)) & (pulls_n < self._most_n)
        gain_m_s = _TAKE_UP_M_S * self._tick_s / _SPEEDING_UP_S
        self._speed_m_s = min(self._speed_m_s + gain_m_s, _TAKE_UP_M_S)
        speeds_m_s = self._winding * self._speed_m_s * (caution == Caution.NONE)
        screws = self._rig.screws
        lift_rad = (
            np.full(4, window.drive[NOW, 0, 2] / screws.metres_per_rad) if screws else NOTHING
        )
        if self._speed_mode:
            servos = NOTHING, speeds_m_s / self._rig.winch.metres_per_rad
        else:
            servos = self._torques_n_m(speeds_m_s, readings), NOTHING
        return Commands(readings.time_s, *servos, lift_rad, np.zeros(lift_rad.size))

    def _torques_n_m(self, speeds_m_s: Array, readings: Readings) -> Array:
        """The default law's feedback at half its gains, which suits a winch with no load."""
        winch, gains = self._rig.winch, self._rig.gains
        wound_m = readings.servo_position * winch.metres_per_rad
        goal_m = wound_m if self._goal_m is None else self._goal_m
        self._goal_m = np.where(speeds_m_s > 0, goal_m + self._tick_s * speeds_m_s, wound_m)
        behind_m_s = speeds_m_s - readings.servo_velocity * winch.metres_per_rad
        feedback_m_s2 = gains.winch_kp_1_s2 * (self._goal_m - wound_m)
        feedback_m_s2 += gains.winch_kd_1_s * behind_m_s
        share = 0.5 / (1 + max(gains.prediction, 0.0))  # which the law takes off its own
        return share * winch.equivalent_mass_kg * feedback_m_s2 * winch.metres_per_rad
