"""How far a platform yaws when its cables cannot hold that freedom."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control.cable import dynamics, linear
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import CableModel, cable_model
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2

_LONGEST_STEP_S = 0.0025
_CASTER_RADIUS_RATIO = 0.54  # the casters' mean distance from the centre, over their square's side


class Restraint(NamedTuple):
    """What resists a turn."""

    cable_stiffness_n_m: float
    damping_n_m_s: float
    caster_radius_m: float


def predict_rad(rig: CableRig, states: Array, dt_s: float) -> Array:
    """The yaw at each tick, from rest."""
    model = cable_model(rig)
    if model.freedoms != 2:  # the cables hold it, or rails do
        return np.zeros(len(states))
    restraint = Restraint(
        cable_stiffness_n_m=_held_stiffness_n_m(rig, model),
        damping_n_m_s=_winch_damping_n_m_s(rig, model),
        caster_radius_m=_CASTER_RADIUS_RATIO * rig.platform.caster_square_m,
    )
    return _swing(model, restraint, np.array(states), dt_s)


def _held_stiffness_n_m(rig: CableRig, model: CableModel) -> float:
    """Of a cable in series with its winch's position loop: 1/k = 1/k_cable + 1/k_loop."""
    lengths_m, _ = inverse(model.lines_m, 0.0, 0.0, 0.0)
    servo_n_m = max(model.winch_kg * rig.gains.winch_kp_1_s2 * _stiffening(rig), 1.0)
    return 1 / (1 / dynamics.stiffness_n_m(model, lengths_m).mean() + 1 / servo_n_m)


def _stiffening(rig: CableRig) -> float:
    """Of the winches' slow feedback, by the gains on the tension and on the last correction."""
    return 1 / max(1 + rig.gains.prediction - rig.gains.tension, 0.1)


def _winch_damping_n_m_s(rig: CableRig, model: CableModel) -> float:
    """An off-centre load that swings shakes the winches, whose feedback damps it.

    c = −u²·ω³·Im(1/Z), for the unbalance u (kg m), the lowest mode's frequency ω (rad/s), and the
    dynamic stiffness Z (N/m) with which the winches hold the platform in translation.
    """
    omega = math.tau * linear.natural_frequencies_hz(rig)[0]
    winches_kg = model.winch_kg * len(rig.cables) / 2
    feedback_1_s2 = rig.gains.winch_kp_1_s2 + 1j * omega * rig.gains.winch_kd_1_s
    moved_kg = model.mass_kg + winches_kg * (1 + rig.gains.prediction) * _stiffening(rig)
    impedance_n_m = winches_kg * feedback_1_s2 * _stiffening(rig) - moved_kg * omega**2
    unbalance_kg_m = model.mass_kg * math.hypot(model.centre_x_m, model.centre_y_m)
    return -(unbalance_kg_m**2) * omega**3 * (1 / impedance_n_m).imag


@njit(cache=True)
def _swing(model: CableModel, restraint: Restraint, states: Array, dt_s: float) -> Array:
    """Integrate I·ψ̈ = M_cables − c·ψ̇ − r × F − M_casters (N m) for the yaw ψ.

    F is the force that the motion takes, and r the offset of the centre of mass.
    """
    yaws_rad = np.zeros(len(states))
    yaw_rad = spin_rad_s = 0.0
    substeps = math.ceil(dt_s / _LONGEST_STEP_S)
    step_s = dt_s / substeps
    # The winches hold the centre to its path, so the platform turns about that.
    offset_m2 = model.centre_x_m**2 + model.centre_y_m**2
    inertia_kg_m2 = model.inertia_kg_m2 + model.mass_kg * offset_m2
    friction_n = model.floor_friction * model.mass_kg * GRAVITY_M_S2
    radius_m = restraint.caster_radius_m
    for tick in range(len(states)):
        state = states[tick]
        unturned_m, _ = inverse(model.lines_m, state[0, 0], state[0, 1], 0.0)
        wrench = dynamics.platform_wrench(model, state[2], dynamics.floor_drag(model, state, 0.0))
        speed_squared = state[1, 0] ** 2 + state[1, 1] ** 2
        for _ in range(substeps):
            lengths_m, structure = inverse(model.lines_m, state[0, 0], state[0, 1], yaw_rad)
            # Turning lengthens every cable, which adds to the pretension.
            stretch_m = np.mean(lengths_m - unturned_m)
            taut_n = model.pretension_n + restraint.cable_stiffness_n_m * stretch_m
            tensions_n, _ = dynamics.tensions_for(
                structure, wrench, taut_n, model.min_tension_n, np.inf
            )
            cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
            moment_n_m = np.sum(structure[2] * tensions_n) - restraint.damping_n_m_s * spin_rad_s
            moment_n_m -= (cos * model.centre_x_m - sin * model.centre_y_m) * wrench[1]
            moment_n_m += (sin * model.centre_x_m + cos * model.centre_y_m) * wrench[0]
            spin_rad_s += step_s * moment_n_m / inertia_kg_m2

            # The casters' friction is shared between sliding and turning, and never reverses it.
            slip_m_s = math.sqrt(speed_squared + (radius_m * spin_rad_s) ** 2) + 1e-9
            braking_n_m_s = friction_n * radius_m**2 / slip_m_s
            spin_rad_s *= max(1 - step_s * braking_n_m_s / inertia_kg_m2, 0.0)
            yaw_rad += step_s * spin_rad_s
        yaws_rad[tick] = yaw_rad
    return yaws_rad
