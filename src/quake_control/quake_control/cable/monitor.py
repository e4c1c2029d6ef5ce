"""The faults that only a cable table can have, in order of priority. `_trips.py` has each rule."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quake_control._rules import Bound, first_fault
from quake_control.cable import _homing, _trips
from quake_control.cable._pretension import touch_n
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model, draw_wire_lines_m
from quake_control.interfaces import Fault
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.signals import ControllerState, PlatformState, Readings

_READY_SHARE = 0.8  # of the least tension, and of the pretension
_UNKNOWN_SLACK_M = 0.04  # in a cable that has not been seen taut
_MOST_SLACK_M = 0.5
_CLEARLY_SHORT_M = 0.005

_Rule = Callable[[_trips.CableSignals], Fault | None]
_Moment = tuple[Readings, PlatformState]


class Thresholds(NamedTuple):
    """What the rules take from the rig file."""

    slack_n: float
    overload_n: float
    disagreement_m: float
    skew_rad: float
    overtravel_m: float
    travel_m: Array
    wires_m: Array
    wire_z_home_m: float
    winch_m_per_rad: float
    lift_m_per_rad: float


def _rules_by_priority(limits: Thresholds, rig: CableRig) -> list[_Rule]:
    """Of the rules that trip at one tick, the first gives the cause."""
    cables, wire_axes = len(rig.cables), rig._wire_axes
    rules: list[_Rule] = [_trips.SlackOrBrokenCable(cables, least_n=limits.slack_n).check]
    for cable in range(cables):
        rules.append(_trips.OverloadedCable(cable, most_n=limits.overload_n).check)
        rules.append(_trips.FrozenLoadCell(cable, limits.winch_m_per_rad).check)
    if rig.has_lift:
        rules.append(_trips.SkewedScrews(limits.skew_rad, limits.lift_m_per_rad).check)
    for axis, travel_m in enumerate(limits.travel_m.tolist()):
        rules.append(_trips.Overtravel(axis, Bound(travel_m, limits.overtravel_m)).check)
        if axis in wire_axes:
            wire = wire_axes.index(axis)
            rules.append(_trips.DrawWireDisagreement(axis, wire, limits.disagreement_m).check)
    remedy = "" if limits.wires_m.size else f". {_homing.REMEDY}"
    rules.append(_trips.CableLengthDisagreement(_homing.most_misfit_m(rig), remedy).check)
    return rules


class CableMonitor:
    def __init__(self, rig: CableRig) -> None:
        self._rig = rig
        self._thresholds = Thresholds(
            slack_n=rig.trips.slack_n,
            overload_n=rig.trips.overload_n,
            disagreement_m=rig.trips.disagreement_m,
            skew_rad=rig.trips.skew_m / rig.screws.metres_per_rad if rig.screws else 0.0,
            overtravel_m=rig.trips.overtravel_m,
            travel_m=np.array(rig.travel_m),
            wires_m=draw_wire_lines_m(rig),
            wire_z_home_m=rig.sensors.draw_wire_z_home_m or 0.0,
            winch_m_per_rad=rig.winch.metres_per_rad,
            lift_m_per_rad=rig._lift_m_per_rad,
        )
        self._lines_m, self._touch_n = cable_model(rig).lines_m, touch_n(rig)
        self._least_n = _READY_SHARE * rig.rope.min_tension_n
        self._mean_n = _READY_SHARE * rig.rope.pretension_n
        self._last_taut: _Moment | None = None
        self._restart()

    def _restart(self) -> None:
        self._rules: list[_Rule] = []
        self._tightened = False

    def is_ready(self, readings: Readings) -> bool:
        """Whether the cables are pretensioned."""
        tensions_n = readings.tensions_n
        return bool(tensions_n.min() >= self._least_n and tensions_n.mean() >= self._mean_n)

    def check(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        homed: bool,
        wire_age_s: float,
    ) -> Fault | None:
        pose = state.pose.tolist()
        self._tightened = self._tightened or homed or self.is_ready(readings)
        signals = _trips.CableSignals(
            time_s=readings.time_s,
            homed=homed,
            tightened=self._tightened,
            tensions_n=readings.tensions_n.tolist(),
            winches_rad=readings.servo_position.tolist(),
            winch_torques_n_m=readings.servo_effort.tolist(),
            screws_rad=readings.stepper_position_rad.tolist(),
            pose=pose,
            target_velocity=target.velocity.tolist(),
            target_acceleration=target.acceleration.tolist(),
            wires_m=readings.rope_lengths_m.tolist(),
            expected_wires_m=self._draw_wires_at_m(pose),
            wire_age_s=wire_age_s,
            residual_m=state.residual_m,
        )
        if not self._rules:
            self._rules = _rules_by_priority(self._thresholds, self._rig)
            self._rules += [] if self._tightened else self._take_up_rules((readings, state))
        if self._tightened and min(signals.tensions_n) >= self._thresholds.slack_n:
            self._last_taut = readings, state
        return first_fault(self._rules, signals)

    def _explain(self, then: _Moment, now: _Moment) -> Fault | None:
        """A cable that was taut, and is slack though it has to reach further, is not attached."""
        unloaded = (then[0].tensions_n >= self._least_n) & (now[0].tensions_n < self._touch_n)
        short_m = unloaded * (self._wound_and_spanned_m(now) - self._wound_and_spanned_m(then))
        if short_m.max() > _CLEARLY_SHORT_M:
            return Fault(f"cable {short_m.argmax() + 1} has broken or come loose")
        return None

    def _take_up_rules(self, now: _Moment) -> list[_Rule]:
        """A cable is as slack as its winch and its span together have given way since it was taut.

        The largest counts for all, since the yaw of a slack platform is not known well.
        """
        limits, slack_m = self._thresholds, _UNKNOWN_SLACK_M
        if then := self._last_taut:
            given_m = self._wound_and_spanned_m(then) - self._wound_and_spanned_m(now)
            slack_m = float(np.clip(np.nan_to_num(given_m).max(), 0, _MOST_SLACK_M))
        self._last_taut = None
        settings = slack_m, limits.disagreement_m, self._touch_n, limits.winch_m_per_rad
        return [_trips.EndlessSlack(cable, *settings).check for cable in range(len(self._lines_m))]

    def _wound_and_spanned_m(self, moment: _Moment) -> Array:
        readings, state = moment
        spans_m, _ = inverse(self._lines_m, *state.pose[[0, 1, 5]])
        return spans_m + self._thresholds.winch_m_per_rad * readings.servo_position

    def _draw_wires_at_m(self, pose: list[float]) -> list[float]:
        x_m, y_m, z_m, _, _, yaw_rad = pose
        horizontal_m, _ = inverse(self._thresholds.wires_m, x_m, y_m, yaw_rad)
        return [*horizontal_m.tolist(), self._thresholds.wire_z_home_m + z_m]
