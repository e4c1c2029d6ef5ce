"""What a motion asks of a cable table, beside what the table allows."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from quake_control.cable import dynamics, linear
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import CableModel, cable_model
from quake_control.interfaces import Demand
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2

_RPM = 60 / math.tau
_HEATING_TICKS_SHARE = 0.25  # the RMS torque is that of the hardest quarter of a run
_YAW_STEP_S = 0.0025
_CASTER_RADIUS_RATIO = 0.54  # the casters' mean distance from the centre, over their square's side


def demands(rig: CableRig, states: Array, stops: Array, fraction: float) -> list[Demand]:
    """Each allowance is `fraction` of the rig file's. `stops` are where a stop would end."""
    winch, screws, rope = rig.winch, rig.screws, rig.rope
    high_n = fraction * rope.max_tension_n
    low_n = min(rope.min_tension_n / fraction, high_n)
    loads = dynamics.winch_loads(cable_model(rig), states, low_n, high_n)
    tension_n, speed_m_s, force_n = np.abs(loads).max(axis=2).T
    torque_n_m = force_n * winch.metres_per_rad
    lift_rad_s = np.abs(states[:, 1, 2]) / screws.metres_per_rad
    pull_out_n_m = screws.holding_torque_n_m / np.hypot(1, lift_rad_s / screws.corner_speed_rad_s)
    reach_m = np.maximum(np.abs(states[:, 0, :3]), np.abs(stops[:, :3]))
    rotation_deg = np.degrees(np.abs(states[:, 0, 3:]).max(axis=1))
    sustained_n_m = _sustained(loads[:, 2]) * winch.metres_per_rad
    screw_n_m, tipping_m = dynamics.screw_torque_n_m(rig, states), _weight_line_m(rig, states)
    asked = [
        *(
            Demand(f"travel in {axis} with room to stop", "m", reach_m[:, i], rig.travel_m[i])
            for i, axis in enumerate("xyz")
        ),
        Demand("cable tension", "N", tension_n - 1e-6, rope.max_tension_n, True),
        Demand("winch speed", "rpm", speed_m_s / winch.metres_per_rad * _RPM, winch.max_speed_rpm),
        Demand("winch torque", "N m", torque_n_m, winch.peak_torque_n_m, True),
        Demand("sustained winch torque", "N m", sustained_n_m, winch.rated_torque_n_m),
        Demand("screw speed", "rpm", lift_rad_s * _RPM, screws.max_speed_rpm),
        Demand("screw torque", "N m", screw_n_m, screws.torque_fraction * pull_out_n_m, True),
        Demand("downward acceleration", "m/s²", np.maximum(-states[:, 2, 2], 0), GRAVITY_M_S2),
        Demand("the tipping lever", "m", tipping_m, rig.platform.caster_square_m / 2, True),
    ]
    if rotation_deg.any():
        asked.append(Demand("rotation, which a cable table cannot play,", "°", rotation_deg, 0.0))
    return [replace(demand, allowed=fraction * demand.allowed) for demand in asked]


def _sustained(force_n: Array) -> Array:
    span = max(round(len(force_n) * _HEATING_TICKS_SHARE), 1)
    heat = np.cumsum(force_n**2, axis=0)
    heat[span:] -= heat[:-span].copy()
    return np.sqrt(heat.max(axis=1) / span)


def _weight_line_m(rig: CableRig, states: Array) -> Array:
    """How far from the centre the floor must push up, along the worse axis."""
    model = cable_model(rig)
    weight_n = model.mass_kg * GRAVITY_M_S2 + model.lifted_kg * states[:, 2, 2]
    height_m = rig.centre_of_mass_m[2] + model.lifted_kg / model.mass_kg * states[:, 0, 2]
    moment_n_m = model.mass_kg * (height_m - rig.rope.height_m)[:, None] * states[:, 2, :2]
    lift_m_s2 = GRAVITY_M_S2 + states[:, 2, 2]
    moment_n_m -= rig.payload.mass_kg * np.outer(lift_m_s2, rig.payload.offset_xy_m)
    dragging_m = model.floor_friction * rig.rope.height_m
    return np.abs(moment_n_m).max(axis=1) / np.maximum(weight_n, 1e-6) + dragging_m


def free_yaw_rad(rig: CableRig, states: Array, dt_s: float) -> Array:
    """The yaw to expect at each tick where the cables cannot hold it: only tension centres it."""
    model = cable_model(rig)
    if model.freedoms == 3:
        return np.zeros(len(states))
    lengths_m, _ = inverse(model.lines_m, 0.0, 0.0, 0.0)
    servo_n_m = max(model.winch_kg * rig.gains.winch_kp_1_s2, 1.0)
    held_n_m = 1 / (1 / dynamics.stiffness_n_m(model, lengths_m).mean() + 1 / servo_n_m)
    radius_m = _CASTER_RADIUS_RATIO * rig.platform.caster_square_m
    # An off-centre load that swings shakes the winches, whose feedback damps it.
    omega = math.tau * linear.natural_frequencies_hz(rig)[0]
    winches_kg = model.winch_kg * len(rig.cables) / 2
    feedback_1_s2 = rig.gains.winch_kp_1_s2 + 1j * omega * rig.gains.winch_kd_1_s
    impedance_n_m = winches_kg * feedback_1_s2 - (winches_kg + model.mass_kg) * omega**2
    unbalance_kg_m = model.mass_kg * math.hypot(model.centre_x_m, model.centre_y_m)
    damping_n_m_s = -(unbalance_kg_m**2) * omega**3 * (1 / impedance_n_m).imag
    return _swing(model, np.array(states), dt_s, held_n_m, radius_m, damping_n_m_s)


@njit(cache=True)
def _swing(
    p: CableModel, states: Array, dt_s: float, held_n_m: float, radius_m: float, damping: float
) -> Array:
    yaws = np.zeros(len(states))
    yaw = spin = 0.0
    substeps = math.ceil(dt_s / _YAW_STEP_S)
    step_s = dt_s / substeps
    # The winches hold the centre to its path, so the platform turns about that.
    inertia_kg_m2 = p.inertia_kg_m2 + p.mass_kg * (p.centre_x_m**2 + p.centre_y_m**2)
    for tick in range(len(states)):
        state = states[tick]
        square_m, _ = inverse(p.lines_m, state[0, 0], state[0, 1], 0.0)
        wrench = dynamics.platform_wrench(p, state[2], dynamics.floor_drag(p, state, 0.0))
        for _ in range(substeps):
            lengths_m, structure = inverse(p.lines_m, state[0, 0], state[0, 1], yaw)
            # Turning lengthens every cable, which adds to the pretension.
            taut_n = p.pretension_n + held_n_m * np.mean(lengths_m - square_m)
            tensions, _ = dynamics.tensions_for(structure, wrench, taut_n, p.min_tension_n, np.inf)
            cos, sin = math.cos(yaw), math.sin(yaw)
            moment = np.sum(structure[2] * tensions) - damping * spin
            moment -= (cos * p.centre_x_m - sin * p.centre_y_m) * wrench[1]
            moment += (sin * p.centre_x_m + cos * p.centre_y_m) * wrench[0]
            spin += step_s * moment / inertia_kg_m2
            slip = math.sqrt(state[1, 0] ** 2 + state[1, 1] ** 2 + (radius_m * spin) ** 2) + 1e-9
            braking = p.floor_friction * p.mass_kg * GRAVITY_M_S2 * radius_m**2 / slip
            spin *= max(1 - step_s * braking / inertia_kg_m2, 0.0)
            yaw += step_s * spin
        yaws[tick] = yaw
    return yaws
