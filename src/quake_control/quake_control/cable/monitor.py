"""The faults that only a cable table can have."""

from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control.cable.kinematics import inverse
from quake_control.cable.model import draw_wire_lines_m
from quake_control.interfaces import Fault
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.signals import ControllerState, PlatformState, Readings

_BROKEN_S = 0.04  # slack for this long, though its winch pulls: the cable is gone
_FROZEN_S, _FROZEN_SPAN_N = 0.3, 120.0
_LEAST_WIRE_LAG_S = 0.1
_WIRE_POLL_S = 0.03  # a sample can be this much older than its stamp
_READY_SHARE = 0.8  # of the least tension, or of the pretension if that is more

_CAUSES = (
    "",
    "cable {number} has broken or come loose: {value:.0f} N",
    "cable {number} is slack: {value:.0f} N, and the least is {limit:g} N",
    "cable {number} is overloaded: {value:.0f} N, and the most is {limit:g} N",
    "load cell {number} is frozen at {value:.1f} N",
    "the screws are {value:.4f} m out of level (lost steps?), and the most is {limit:g} m",
    "{axis} is at {value:.3f} m, past its travel of {limit:g} m",
    "the encoders and the {axis} draw wire disagree by {value:.3f} m, "
    "and the most is {limit:.3f} m",
    "the cables' lengths disagree by {value:.3f} m, and the most is {limit:g} m",
)
_BROKEN, _SLACK, _OVERLOAD, _FROZEN, _SKEW, _TRAVEL, _WIRE, _RESIDUAL = range(1, 9)
_TAUT_AT, _CELL, _CHANGED_AT, _LEAST_FORCE, _MOST_FORCE = range(5)


class Thresholds(NamedTuple):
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


class CableMonitor:
    def __init__(self, rig: CableRig) -> None:
        trips = rig.trips
        self._thresholds = Thresholds(
            trips.slack_n,
            trips.overload_n,
            trips.disagreement_m,
            trips.skew_m / rig.screws.metres_per_rad,
            trips.overtravel_m,
            np.array(rig.travel_m),
            draw_wire_lines_m(rig),
            rig.sensors.draw_wire_z_home_m,
            rig.winch.metres_per_rad,
            rig.screws.metres_per_rad,
        )
        self._least_n = _READY_SHARE * rig.rope.min_tension_n
        self._mean_n = _READY_SHARE * rig.rope.pretension_n
        self._memory = np.full((5, len(rig.cables)), np.nan)

    def is_ready(self, readings: Readings) -> bool:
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
        kind, index, value, limit = _check(
            self._thresholds,
            self._memory,
            homed,
            readings.time_s,
            readings.tensions_n,
            readings.servo_effort,
            readings.stepper_position_rad,
            readings.rope_lengths_m,
            state.pose,
            target.velocity,
            target.acceleration,
            wire_age_s,
            state.residual_m,
        )
        if not kind:
            return None
        axis = "xyz"[index % 3]
        cause = _CAUSES[kind].format(number=index + 1, axis=axis, value=value, limit=limit)
        return Fault(cause, release=kind == _BROKEN)


@njit(cache=True)
def _check(
    p: Thresholds,
    memory: Array,
    homed: bool,
    time_s: float,
    tensions_n: Array,
    torques_n_m: Array,
    stepper_rad: Array,
    ropes_m: Array,
    pose: Array,
    velocity: Array,
    acceleration: Array,
    wire_age_s: float,
    residual_m: float,
) -> tuple[int, int, float, float]:
    """The first fault that applies, with its cable or axis, its value and its limit."""
    for i, tension_n in enumerate(tensions_n):
        if tension_n >= p.slack_n or not homed or np.isnan(memory[_TAUT_AT, i]):
            memory[_TAUT_AT, i] = time_s
        force_n = torques_n_m[i] / p.winch_m_per_rad
        if tension_n != memory[_CELL, i]:
            memory[_CELL:, i] = tension_n, time_s, force_n, force_n
        memory[_LEAST_FORCE, i] = min(memory[_LEAST_FORCE, i], force_n)
        memory[_MOST_FORCE, i] = max(memory[_MOST_FORCE, i], force_n)
    slackest = int(np.argmin(memory[_TAUT_AT]))
    if memory[_TAUT_AT, slackest] < time_s:
        kind = _BROKEN if time_s - memory[_TAUT_AT, slackest] > _BROKEN_S else _SLACK
        return kind, slackest, tensions_n[slackest], p.slack_n
    for i, tension_n in enumerate(tensions_n):
        if tension_n > p.overload_n:
            return _OVERLOAD, i, tension_n, p.overload_n
        pulled = memory[_MOST_FORCE, i] - memory[_LEAST_FORCE, i] > _FROZEN_SPAN_N
        if pulled and time_s - memory[_CHANGED_AT, i] > _FROZEN_S:
            return _FROZEN, i, tension_n, 0.0
    skew_rad = stepper_rad.max() - stepper_rad.min()
    if skew_rad > p.skew_rad:
        return _SKEW, 0, skew_rad * p.lift_m_per_rad, p.skew_rad * p.lift_m_per_rad

    wires_m, _ = inverse(p.wires_m, pose[0], pose[1], pose[5])
    lag_s = max(_LEAST_WIRE_LAG_S, wire_age_s + _WIRE_POLL_S)
    for axis in range(3):
        if homed and abs(pose[axis]) > p.travel_m[axis] + p.overtravel_m:
            return _TRAVEL, axis, pose[axis], p.travel_m[axis]
        expected_m = wires_m[axis] if axis < 2 else p.wire_z_home_m + pose[2]
        speed_m_s = abs(velocity[axis]) + abs(acceleration[axis]) * wire_age_s / 2
        allowed_m = p.disagreement_m + lag_s * speed_m_s
        if abs(ropes_m[axis] - expected_m) > allowed_m:
            return _WIRE, axis, abs(ropes_m[axis] - expected_m), allowed_m
    if homed and residual_m > p.disagreement_m:
        return _RESIDUAL, 0, residual_m, p.disagreement_m
    return 0, 0, 0.0, 0.0
