"""The rules that stop a rig of any kind. `CommonTrips.check` has them in order of priority.

Each kind of rig adds its own: see `cable/monitor.py` and `hexapod/_monitor.py`.
"""

import math
from dataclasses import dataclass

from quake_control._rider_trips import Jolt, OverTheLimit
from quake_control.interfaces import Fault, Monitor
from quake_description.rig import Occupant, Rig
from quake_description.signals import ControllerState, PlatformState, Readings


class MotionSignals:
    """One tick as the rules see it, in lists: at this size they outrun arrays.

    Only the rig's first `freedoms` count. An angle counts as the distance that it moves a point a
    metre away.
    """

    def __init__(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        dt_s: float,
        freedoms: int,
    ) -> None:
        self.readings, self.state, self.target = readings, state, target
        self.time_s, self.dt_s = readings.time_s, dt_s
        pose, velocity = state.pose.tolist(), state.velocity.tolist()
        self.pose: list[float] = pose[:freedoms]
        self.imu_m_s2: list[float] = readings.specific_force_m_s2.tolist()
        self.acceleration_m_s2: list[float] = state.acceleration.tolist()[:3]
        self.target_acceleration_m_s2: list[float] = target.acceleration.tolist()[:3]
        self.speed_m_s = math.hypot(*velocity[:freedoms])
        self.error_m = math.dist(self.pose, target.pose.tolist()[:freedoms])
        # A sum is finite only if every term is.
        terms = pose + velocity + self.acceleration_m_s2 + self.imu_m_s2
        self.are_finite = math.isfinite(sum(terms, self.error_m + state.residual_m))


class CommonTrips:
    """To be shown every tick, powered or not."""

    def __init__(self, rig: Rig, occupant: Occupant, tick_s: float) -> None:
        self._following = FollowingError(most_m=rig.trips.following_error_m)
        self._jolt = Jolt(rig, occupant)
        self._limit = None if occupant == "specimen" else OverTheLimit(rig, occupant, tick_s)
        self._imu = FrozenImu() if rig.imu else None

    def check(self, signals: MotionSignals) -> Fault | None:
        """`signals` must be finite. Every rule runs, since some keep a history."""
        following = self._following.check(signals)
        jolt = self._jolt.check(signals.acceleration_m_s2, signals.dt_s)
        frozen = self._imu.check(signals) if self._imu else None
        felt = self._limit.check(signals.state, signals.time_s) if self._limit else None
        return following or jolt or frozen or felt


class Drift:
    """The platform has left the place where it was to stay. `monitor` may know why."""

    def __init__(self, most_m: float, monitor: Monitor) -> None:
        self._most_m, self._monitor = most_m, monitor
        self._first: MotionSignals | None = None

    def check(self, signals: MotionSignals, state: str) -> Fault | None:
        first = self._first = self._first or signals
        if math.dist(first.pose, signals.pose) <= self._most_m:
            return None
        moved = f"the platform moved over {self._most_m:g} m while {state}"
        why = self._monitor._explain(
            (first.readings, first.state), (signals.readings, signals.state)
        )
        return Fault(f"{why.cause}: {moved}" if why else moved)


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
