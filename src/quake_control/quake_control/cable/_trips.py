"""The rules that stop a cable table. `CableMonitor` lists them in order of priority.

Cables count from 0 here, and from 1 in a cause. Axes 0, 1 and 2 are x, y and z.
"""

import math
from dataclasses import dataclass

from quake_control.interfaces import Fault


@dataclass(slots=True)
class CableSignals:
    """One tick as the rules see it, in lists: at this size they outrun arrays."""

    time_s: float
    homed: bool
    tensions_n: list[float]
    winch_torques_n_m: list[float]
    screws_rad: list[float]
    pose: list[float]
    target_velocity: list[float]
    target_acceleration: list[float]
    wires_m: list[float]
    expected_wires_m: list[float]  # what the draw wires would read at `pose`
    wire_age_s: float
    residual_m: float


class SlackOrBrokenCable:
    """A slack cable steers nothing. One that stays slack, though its winch pulls, is gone.

    The tension is then released, or the opposite cable would fling the platform.
    """

    BROKEN_AFTER_S = 0.04

    def __init__(self, cables: int, least_n: float) -> None:
        self._least_n = least_n
        self._last_taut_s = [math.nan] * cables

    def check(self, signals: CableSignals) -> Fault | None:
        last_taut_s = self._last_taut_s
        for cable, tension_n in enumerate(signals.tensions_n):
            # Until homing has pretensioned them, cables may be slack.
            if tension_n >= self._least_n or not signals.homed or math.isnan(last_taut_s[cable]):
                last_taut_s[cable] = signals.time_s
        earliest_s = min(last_taut_s)
        slack_for_s = signals.time_s - earliest_s
        if not slack_for_s > 0:
            return None
        cable = last_taut_s.index(earliest_s)
        tension_n = signals.tensions_n[cable]
        if slack_for_s > self.BROKEN_AFTER_S:
            cause = f"cable {cable + 1} has broken or come loose: {tension_n:.0f} N"
            return Fault(cause, release=True)
        return Fault(
            f"cable {cable + 1} is slack: {tension_n:.0f} N, and the least is {self._least_n:g} N"
        )


@dataclass
class OverloadedCable:
    """Too much tension can break the cable or its mounting."""

    cable: int
    most_n: float

    def check(self, signals: CableSignals) -> Fault | None:
        tension_n = signals.tensions_n[self.cable]
        if tension_n > self.most_n:
            return Fault(
                f"cable {self.cable + 1} is overloaded: {tension_n:.0f} N, "
                f"and the most is {self.most_n:g} N"
            )
        return None


class FrozenLoadCell:
    """A load cell that repeats itself while its winch's pull varies hides slack and overload."""

    LONGEST_S = 0.3
    WIDEST_SPAN_N = 120.0

    def __init__(self, cable: int, winch_m_per_rad: float) -> None:
        self._cable = cable
        self._winch_m_per_rad = winch_m_per_rad
        self._reading_n = math.nan
        self._changed_s = math.nan
        # Of the winch's pull, since the reading last changed.
        self._least_n = math.nan
        self._most_n = math.nan

    def check(self, signals: CableSignals) -> Fault | None:
        tension_n = signals.tensions_n[self._cable]
        pull_n = signals.winch_torques_n_m[self._cable] / self._winch_m_per_rad
        if tension_n != self._reading_n:
            self._reading_n = tension_n
            self._changed_s = signals.time_s
            self._least_n = self._most_n = pull_n
            return None
        self._least_n = min(self._least_n, pull_n)
        self._most_n = max(self._most_n, pull_n)
        pull_has_varied = self._most_n - self._least_n > self.WIDEST_SPAN_N
        if pull_has_varied and signals.time_s - self._changed_s > self.LONGEST_S:
            return Fault(f"load cell {self._cable + 1} is frozen at {tension_n:.1f} N")
        return None


@dataclass
class SkewedScrews:
    """Screws at different heights tilt the deck and jam it."""

    most_rad: float
    lift_m_per_rad: float

    def check(self, signals: CableSignals) -> Fault | None:
        skew_rad = max(signals.screws_rad) - min(signals.screws_rad)
        # With a NaN the skew is unknown. It spoils the pose too, which `not_finite` reports.
        if skew_rad > self.most_rad and not any(map(math.isnan, signals.screws_rad)):
            return Fault(
                f"the screws are {skew_rad * self.lift_m_per_rad:.4f} m out of level "
                f"(lost steps?), and the most is {self.most_rad * self.lift_m_per_rad:g} m"
            )
        return None


@dataclass
class Overtravel:
    """Past its travel the platform meets the end stops. Homing may start from out there."""

    axis: int
    travel_m: float
    margin_m: float

    def check(self, signals: CableSignals) -> Fault | None:
        position_m = signals.pose[self.axis]
        if signals.homed and abs(position_m) > self.travel_m + self.margin_m:
            return Fault(
                f"{'xyz'[self.axis]} is at {position_m:.3f} m, "
                f"past its travel of {self.travel_m:g} m"
            )
        return None


@dataclass
class DrawWireDisagreement:
    """If a draw wire and the encoders differ, one has failed, and the position is in doubt.

    A wire's reading lags, so the distance that the target covers meanwhile is allowed as well.
    """

    LEAST_LAG_S = 0.1
    POLL_S = 0.03  # a sample can be this much older than its stamp

    axis: int
    most_at_rest_m: float

    def check(self, signals: CableSignals) -> Fault | None:
        axis = self.axis
        lag_s = max(self.LEAST_LAG_S, signals.wire_age_s + self.POLL_S)
        speed_m_s = abs(signals.target_velocity[axis])
        speed_m_s += abs(signals.target_acceleration[axis]) * signals.wire_age_s / 2
        most_m = self.most_at_rest_m + lag_s * speed_m_s
        apart_m = abs(signals.wires_m[axis] - signals.expected_wires_m[axis])
        if apart_m > most_m:
            return Fault(
                f"the encoders and the {'xyz'[axis]} draw wire disagree by {apart_m:.3f} m, "
                f"and the most is {most_m:.3f} m"
            )
        return None


@dataclass
class CableLengthDisagreement:
    """If no pose has all the cables' lengths, a cable has slipped or an encoder has failed."""

    most_m: float

    def check(self, signals: CableSignals) -> Fault | None:
        if signals.homed and signals.residual_m > self.most_m:
            return Fault(
                f"the cables' lengths disagree by {signals.residual_m:.3f} m, "
                f"and the most is {self.most_m:g} m"
            )
        return None
