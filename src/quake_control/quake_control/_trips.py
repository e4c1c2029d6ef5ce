"""The rules that stop a rig of any kind. `CommonTrips` lists them in order of priority.

Each kind of rig adds its own: see `cable/monitor.py` and `hexapod/_monitor.py`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from quake_control.interfaces import Fault
from quake_description.rig import Occupant, Rig
from quake_description.signals import ControllerState, PlatformState, Readings

_Signals = TypeVar("_Signals")


def first_fault(
    rules: Iterable[Callable[[_Signals], Fault | None]], signals: _Signals
) -> Fault | None:
    """The fault of the first rule that trips. The rest still run, since some keep a history."""
    first = None
    for rule in rules:
        fault = rule(signals)
        if first is None:
            first = fault
    return first


class CommonTrips:
    """To be shown every tick, powered or not."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._acceleration = ExcessAcceleration()
        self._rules_by_priority = [
            not_finite,
            FollowingError(most_m=rig.trips.following_error_m).check,
            self._acceleration.check,
            FrozenImu().check,
        ]

    def set_occupant(self, occupant: Occupant) -> None:
        rig = self._rig
        requestable_m_s2 = rig.limits.occupant_m_s2(occupant)
        self._acceleration.most_m_s2 = rig.trips.acceleration_ratio * requestable_m_s2

    def check(self, signals: "MotionSignals") -> Fault | None:
        return first_fault(self._rules_by_priority, signals)


class MotionSignals:
    """One tick as the rules see it. Lists are x, y and z: at that size they outrun arrays."""

    def __init__(
        self, readings: Readings, state: PlatformState, target: ControllerState, dt_s: float
    ) -> None:
        self.time_s = readings.time_s
        self.dt_s = dt_s
        self.imu_m_s2: list[float] = readings.specific_force_m_s2.tolist()
        self.acceleration_m_s2: list[float] = state.acceleration.tolist()[:3]
        self.target_acceleration_m_s2: list[float] = target.acceleration.tolist()[:3]
        self.speed_m_s = _norm(*state.velocity.tolist()[:3])
        x_m, y_m, z_m = state.pose.tolist()[:3]
        target_x_m, target_y_m, target_z_m = target.pose.tolist()[:3]
        self.error_m = _norm(x_m - target_x_m, y_m - target_y_m, z_m - target_z_m)
        # A sum is finite only if every term is.
        self.are_finite = math.isfinite(sum(self.acceleration_m_s2, self.speed_m_s + self.error_m))


def not_finite(signals: MotionSignals) -> Fault | None:
    """NaN exceeds no threshold, so it would pass every other rule."""
    if not signals.are_finite:
        return Fault("a measurement is not finite")
    return None


@dataclass
class FollowingError:
    """A platform far from its target is blocked, or out of control."""

    most_m: float

    def check(self, signals: MotionSignals) -> Fault | None:
        if signals.error_m > self.most_m:
            return Fault(
                f"the platform is {signals.error_m:.3f} m from its target, "
                f"and the most is {self.most_m:g} m"
            )
        return None


class ExcessAcceleration:
    """Too much acceleration throws the rider. It is low-passed, so that noise does not trip."""

    SMOOTHING_S = 0.03

    def __init__(self) -> None:
        self.most_m_s2 = 0.0  # until the occupant is known
        self._smooth_m_s2 = [0.0, 0.0, 0.0]

    def check(self, signals: MotionSignals) -> Fault | None:
        share = min(signals.dt_s / self.SMOOTHING_S, 1.0)
        smooth_m_s2 = self._smooth_m_s2
        for axis, measured_m_s2 in enumerate(signals.acceleration_m_s2):
            if math.isfinite(measured_m_s2):  # one NaN would stay in the filter for good
                smooth_m_s2[axis] += share * (measured_m_s2 - smooth_m_s2[axis])
        felt_m_s2 = _norm(*smooth_m_s2)
        if felt_m_s2 > self.most_m_s2:
            return Fault(
                f"the acceleration is {felt_m_s2:.2f} m/s², "
                f"and the most for this occupant is {self.most_m_s2:.2f} m/s²"
            )
        return None


class FrozenImu:
    """An IMU that repeats itself while the target's acceleration varies hides what is felt."""

    LONGEST_S = 0.2
    WIDEST_SPAN_M_S2 = 0.3

    def __init__(self) -> None:
        self._reading_m_s2 = [0.0, 0.0, 0.0]
        self._changed_s = 0.0
        # Of the target's acceleration along each axis, since the reading last changed.
        self._least_m_s2 = [0.0, 0.0, 0.0]
        self._most_m_s2 = [0.0, 0.0, 0.0]

    def check(self, signals: MotionSignals) -> Fault | None:
        wanted_m_s2 = signals.target_acceleration_m_s2
        if signals.imu_m_s2 != self._reading_m_s2:
            self._reading_m_s2 = signals.imu_m_s2
            self._changed_s = signals.time_s
            self._least_m_s2 = self._most_m_s2 = wanted_m_s2
            return None
        self._least_m_s2 = list(map(min, self._least_m_s2, wanted_m_s2))
        self._most_m_s2 = list(map(max, self._most_m_s2, wanted_m_s2))
        if signals.time_s - self._changed_s > self.LONGEST_S and self._target_has_varied():
            return Fault("the IMU is frozen")
        return None

    def _target_has_varied(self) -> bool:
        ranges_m_s2 = zip(self._least_m_s2, self._most_m_s2, strict=True)
        return any(most - least > self.WIDEST_SPAN_M_S2 for least, most in ranges_m_s2)


def _norm(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)  # x**2 would raise on overflow
