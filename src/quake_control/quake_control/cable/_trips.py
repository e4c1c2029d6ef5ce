"""The rules that stop a cable table. `CableMonitor` lists them in order of priority.

Cables count from 0 here, and from 1 in a cause. Axes 0, 1 and 2 are x, y and z.
"""

import math
from dataclasses import dataclass

from quake_control._rules import Bound
from quake_control.interfaces import Fault


@dataclass(slots=True)
class CableSignals:
    """One tick as the rules see it, in lists: at this size they outrun arrays."""

    time_s: float
    homed: bool
    tightened: bool  # whether the cables have been pretensioned since the drives came on
    tensions_n: list[float]
    winches_rad: list[float]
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
    """A slack cable steers nothing.

    Slack from a heavy load leaves the other cables carrying more. If instead their sum falls with
    every motor running, and the first to go slack stays so, that one is gone. The tension is then
    released, or the opposite cable would fling the platform.
    """

    BROKEN_AFTER_S = 0.04
    BROKEN_BELOW = 0.8  # of the usual sum of the tensions
    USUAL_OVER_S = 0.5
    IDLE_N_M = 1e-3

    def __init__(self, cables: int, least_n: float) -> None:
        self._least_n = least_n
        self._last_taut_s = [math.nan] * cables
        self._usual_n = self._carried_s = self._all_taut_s = math.nan

    def check(self, signals: CableSignals) -> Fault | None:
        last_taut_s, now_s = self._last_taut_s, signals.time_s
        for cable, tension_n in enumerate(signals.tensions_n):
            if (
                tension_n >= self._least_n
                or not signals.tightened
                or math.isnan(last_taut_s[cable])
            ):
                last_taut_s[cable] = now_s
        earliest_s, total_n = min(last_taut_s), sum(signals.tensions_n)
        if not earliest_s < now_s:
            share = (now_s - self._carried_s) / self.USUAL_OVER_S
            settled = signals.tightened and share < 1
            self._usual_n = (
                self._usual_n + share * (total_n - self._usual_n) if settled else total_n
            )
            self._carried_s = self._all_taut_s = now_s
            return None
        a_motor_is_off = min(map(abs, signals.winch_torques_n_m)) < self.IDLE_N_M
        if a_motor_is_off or total_n >= self.BROKEN_BELOW * self._usual_n:
            self._carried_s = now_s
        slack = [cable for cable, taut_s in enumerate(last_taut_s) if taut_s == earliest_s]
        cable = min(slack, key=signals.tensions_n.__getitem__)
        tension_n = signals.tensions_n[cable]
        if earliest_s == self._all_taut_s and now_s - self._carried_s > self.BROKEN_AFTER_S:
            cause = f"cable {cable + 1} has broken or come loose: {tension_n:.0f} N"
            return Fault(cause, release=True)
        return Fault(
            f"cable {cable + 1} is slack: {tension_n:.0f} N, and the least is {self._least_n:g} N"
        )


@dataclass
class EndlessSlack:
    """A cable that homing cannot tighten is not attached.

    Its winch may take up the `slack_m` that there can be, and `spare_m` more after it has pulled.
    """

    cable: int
    slack_m: float
    spare_m: float
    touch_n: float
    winch_m_per_rad: float
    _first_m: float = math.nan

    def check(self, signals: CableSignals) -> Fault | None:
        if signals.tightened:
            return None
        wound_m = signals.winches_rad[self.cable] * self.winch_m_per_rad
        if signals.tensions_n[self.cable] >= self.touch_n:
            self._first_m, self.slack_m = wound_m, 0.0
        elif math.isnan(self._first_m):
            self._first_m = wound_m
        if wound_m - self._first_m > self.slack_m + self.spare_m:
            return Fault(
                f"cable {self.cable + 1} has broken or come loose: its winch took up "
                f"{self.slack_m + self.spare_m:.3f} m in vain. If it only hangs slack, home again",
                release=True,
            )
        return None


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
    """Past its travel the platform meets the end stops."""

    axis: int
    bound: Bound

    def check(self, signals: CableSignals) -> Fault | None:
        position_m = signals.pose[self.axis]
        if self.bound.is_passed(position_m, signals.homed):
            return Fault(
                f"{'xyz'[self.axis]} is at {position_m:.3f} m, "
                f"past its travel of {self.bound.travel_m:g} m"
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
    wire: int  # its place among the readings
    most_at_rest_m: float

    def check(self, signals: CableSignals) -> Fault | None:
        axis = self.axis
        lag_s = max(self.LEAST_LAG_S, signals.wire_age_s + self.POLL_S)
        speed_m_s = abs(signals.target_velocity[axis])
        speed_m_s += abs(signals.target_acceleration[axis]) * signals.wire_age_s / 2
        most_m = self.most_at_rest_m + lag_s * speed_m_s
        apart_m = abs(signals.wires_m[self.wire] - signals.expected_wires_m[self.wire])
        if not apart_m <= most_m:
            return Fault(
                f"the encoders and the {'xyz'[axis]} draw wire disagree by {apart_m:.3f} m, "
                f"and the most is {most_m:.3f} m"
            )
        return None


@dataclass
class CableLengthDisagreement:
    """If no pose has all the cables' lengths, a cable has slipped or an encoder has failed.

    With no draw wires, the platform may also have started away from home.
    """

    most_m: float
    remedy: str = ""

    def check(self, signals: CableSignals) -> Fault | None:
        if signals.tightened and signals.residual_m > self.most_m:
            return Fault(
                f"the cables' lengths disagree by {signals.residual_m:.3f} m, "
                f"and the most is {self.most_m:g} m{self.remedy}"
            )
        return None
