"""What a motion asks of a cable table, beside what the table allows.

`states` has rows of pose, velocity and acceleration for each tick.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quake_control.cable import _yaw, dynamics
from quake_control.cable.model import cable_model
from quake_control.interfaces import Demand, _MotorPower
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2

_RPM_PER_RAD_S = 60 / math.tau
_HEATING_TICKS_SHARE = 0.25  # the RMS torque is that of the hardest quarter of a run
_ROUNDING_N = 1e-6  # a tension that is held at its bound does not break it


class _WinchLoads(NamedTuple):
    """Along the cables: a row for each tick, and a column for each winch."""

    tensions_n: Array
    speeds_m_s: Array
    motor_forces_n: Array


def demands(rig: CableRig, states: Array, stops: Array, fraction: float) -> list[Demand]:
    """Each allowance is `fraction` of the rig file's. `stops` are where a stop would end."""
    winches = _winch_loads(rig, states, fraction)
    asked = [
        *_travel(rig, states, stops),
        _cable_tension(rig, winches),
        _winch_speed(rig, winches),
        _winch_torque(rig, winches),
        _sustained_winch_torque(rig, winches),
        *_of_the_lift(rig, states),
        _tipping(rig, states),
        *_lacking_axes(rig, states, stops),
        *_rotation(states),
    ]
    return [replace(demand, allowed=fraction * demand.allowed) for demand in asked]


def free_yaw_rad(rig: CableRig, states: Array, dt_s: float) -> Array:
    """The yaw to expect at each tick where the cables cannot hold it: only tension centres it."""
    return _yaw.predict_rad(rig, states, dt_s)


def _motor_powers(rig: CableRig, states: Array) -> list[_MotorPower]:
    """τ·ω. A servo is rated at its rated torque and top speed, and a stepper at its top speed."""
    winch, loads = rig.winch, _winch_loads(rig, states, 1.0)
    powers_w = np.where(np.isfinite(loads.tensions_n), loads.motor_forces_n, np.nan)
    rated_w = winch.rated_torque_n_m * winch.max_speed_rad_s
    powers = [_MotorPower("winch", powers_w * loads.speeds_m_s, rated_w)]
    if screws := rig.screws:
        top_rad_s = screws.max_speed_rad_s
        pull_out_n_m = screws.holding_torque_n_m / math.hypot(
            1, top_rad_s / screws.corner_speed_rad_s
        )
        powers_w = dynamics.screw_torque_n_m(rig, states) * _screw_speed_rad_s(rig, states)
        powers.append(_MotorPower("screw", powers_w[:, None], pull_out_n_m * top_rad_s))
    return powers


def _winch_loads(rig: CableRig, states: Array, fraction: float) -> _WinchLoads:
    """With both bounds on tension drawn in by `fraction`."""
    high_n = fraction * rig.rope.max_tension_n
    low_n = min(rig.rope.min_tension_n / fraction, high_n)
    loads = dynamics.winch_loads(cable_model(rig), states, low_n, high_n)
    tensions_n, speeds_m_s, forces_n = loads.transpose(1, 0, 2)
    geared_n = rig.winch.gear_loss * np.nan_to_num(tensions_n, posinf=0) * np.sign(speeds_m_s)
    return _WinchLoads(tensions_n, speeds_m_s, forces_n + geared_n)


def _travel(rig: CableRig, states: Array, stops: Array) -> list[Demand]:
    """A stop may begin at any tick, and must also end within the travel."""
    reach_m = np.maximum(np.abs(states[:, 0, :3]), np.abs(stops[:, :3]))
    return [
        Demand(f"travel in {name} with room to stop", "m", reach_m[:, axis], rig.travel_m[axis])
        for axis, name in enumerate("xyz")
        if rig.travel_m[axis]
    ]


def _lacking_axes(rig: CableRig, states: Array, stops: Array) -> list[Demand]:
    """A motion that keeps still along an axis with no travel makes no such demand."""
    return [
        Demand(f"motion in {name}, where this rig has no travel,", "m", reach_m, 0.0)
        for axis, name in enumerate("xyz")
        if not rig.travel_m[axis]
        and (reach_m := np.maximum(np.abs(states[:, 0, axis]), np.abs(stops[:, axis]))).any()
    ]


def _cable_tension(rig: CableRig, winches: _WinchLoads) -> Demand:
    """No cable may be overloaded to keep the others taut."""
    tension_n = _largest(winches.tensions_n) - _ROUNDING_N
    return Demand("cable tension", "N", tension_n, rig.rope.max_tension_n, of_force=True)


def _winch_speed(rig: CableRig, winches: _WinchLoads) -> Demand:
    """A winch that is asked for more than its top speed falls behind."""
    speed_rpm = _largest(winches.speeds_m_s) / rig.winch.metres_per_rad * _RPM_PER_RAD_S
    return Demand("winch speed", "rpm", speed_rpm, rig.winch.max_speed_rpm)


def _winch_torque(rig: CableRig, winches: _WinchLoads) -> Demand:
    """A servo drive clips at its peak torque."""
    torque_n_m = _largest(winches.motor_forces_n) * rig.winch.metres_per_rad
    return Demand("winch torque", "N m", torque_n_m, rig.winch.peak_torque_n_m, of_force=True)


def _sustained_winch_torque(rig: CableRig, winches: _WinchLoads) -> Demand:
    """A motor overheats if its RMS torque, √(Σ τ²/n) over the last n ticks, passes its rating."""
    ticks = max(round(len(winches.motor_forces_n) * _HEATING_TICKS_SHARE), 1)
    squares_n2 = np.cumsum(winches.motor_forces_n**2, axis=0)
    squares_n2[ticks:] -= squares_n2[:-ticks].copy()
    torque_n_m = np.sqrt(squares_n2.max(axis=1) / ticks) * rig.winch.metres_per_rad
    rated_n_m = rig.winch.rated_torque_n_m
    return Demand("sustained winch torque", "N m", torque_n_m, rated_n_m, _cumulative=True)


def _of_the_lift(rig: CableRig, states: Array) -> list[Demand]:
    if not rig.has_lift:
        return []
    return [_screw_speed(rig, states), _screw_torque(rig, states), _downward_acceleration(states)]


def _screw_speed(rig: CableRig, states: Array) -> Demand:
    """A stepper that is asked for more than its top speed loses steps."""
    speed_rpm = _screw_speed_rad_s(rig, states) * _RPM_PER_RAD_S
    return Demand("screw speed", "rpm", speed_rpm, rig._lift.max_speed_rpm)


def _screw_torque(rig: CableRig, states: Array) -> Demand:
    """A stepper loses steps at its pull-out torque, τ_holding / √(1 + (ω/ω_corner)²) in N m."""
    screws = rig._lift
    speed_ratio = _screw_speed_rad_s(rig, states) / screws.corner_speed_rad_s
    pull_out_n_m = screws.holding_torque_n_m / np.hypot(1, speed_ratio)
    allowed_n_m = screws.torque_fraction * pull_out_n_m
    torque_n_m = dynamics.screw_torque_n_m(rig, states)
    return Demand("screw torque", "N m", torque_n_m, allowed_n_m, of_force=True)


def _downward_acceleration(states: Array) -> Demand:
    """A deck that drops faster than gravity leaves its load behind."""
    downward_m_s2 = np.maximum(-states[:, 2, 2], 0)
    return Demand("downward acceleration", "m/s²", downward_m_s2, GRAVITY_M_S2)


def _tipping(rig: CableRig, states: Array) -> Demand:
    """The platform tips if the floor would have to push up from outside the casters.

    Along the worse axis, that is |m·(h − h_c)·a − m_p·(g + z̈)·r| / N + μ·h_c from the centre (m).
    The centre of mass is at height h and the cables at h_c, the payload m_p is off centre by r,
    and N is the force on the floor.
    """
    model = cable_model(rig)
    horizontal_m_s2 = states[:, 2, :2]
    vertical_m_s2 = states[:, 2, 2]
    floor_n = model.mass_kg * GRAVITY_M_S2 + model.lifted_kg * vertical_m_s2
    height_m = rig.centre_of_mass_m[2] + model.lifted_kg / model.mass_kg * states[:, 0, 2]
    moment_n_m = model.mass_kg * (height_m - rig.rope.height_m)[:, None] * horizontal_m_s2
    lift_m_s2 = GRAVITY_M_S2 + vertical_m_s2
    moment_n_m -= rig.payload.mass_kg * np.outer(lift_m_s2, rig.payload.offset_xy_m)
    dragging_m = model.floor_friction * rig.rope.height_m
    lever_m = _largest(moment_n_m) / np.maximum(floor_n, 1e-6) + dragging_m
    allowed_m = rig.platform.caster_square_m / 2
    return Demand("the tipping lever", "m", lever_m, allowed_m, of_force=True)


def _rotation(states: Array) -> list[Demand]:
    """A cable table only translates. A motion that does not turn makes no such demand."""
    rotation_deg = np.degrees(_largest(states[:, 0, 3:]))
    if not rotation_deg.any():
        return []
    return [Demand("rotation, which a cable table cannot play,", "°", rotation_deg, 0.0)]


def _screw_speed_rad_s(rig: CableRig, states: Array) -> Array:
    return np.abs(states[:, 1, 2]) / rig._lift_m_per_rad


def _largest(values: Array) -> Array:
    """The greatest magnitude at each tick."""
    return np.abs(values).max(axis=1)
