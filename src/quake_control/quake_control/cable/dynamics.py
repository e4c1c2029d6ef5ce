"""What a motion asks of the cables, winches and screws.

A `state` has rows of pose, velocity and acceleration, and `p` holds the rig's parameters.
"""

import math

import numpy as np
from numba import njit

from quake_control.cable.kinematics import inverse, winding_rates
from quake_control.cable.model import CableModel
from quake_control.cable.tension import distribute
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2

_CREEP_M_S = 1e-4


@njit(cache=True)
def floor_drag(p: CableModel, state: Array, reversal_s: float) -> tuple[float, float]:
    """The force that overcomes the casters' friction, spread over `reversal_s` as it reverses.

    μ·(m·g + m_lifted·z̈)·v/|v| along x and y, in N.
    """
    blur = (state[2, 0] ** 2 + state[2, 1] ** 2) * reversal_s**2 + _CREEP_M_S**2
    speed = math.sqrt(state[1, 0] ** 2 + state[1, 1] ** 2 + blur)
    drag = p.floor_friction * (p.mass_kg * GRAVITY_M_S2 + p.lifted_kg * state[2, 2]) / speed
    return drag * state[1, 0], drag * state[1, 1]


@njit(cache=True)
def platform_wrench(p: CableModel, acceleration: Array, drag: tuple[float, float]) -> Array:
    """The force, and the moment about the centre if the cables hold yaw, that they must give.

    F = m·a + drag (N), and M = r × F + I·ψ̈ (N m), for the centre of mass r and the yaw ψ.
    """
    wrench = np.empty(p.freedoms)
    wrench[0] = p.mass_kg * acceleration[0] + drag[0]
    if p.freedoms > 1:
        wrench[1] = p.mass_kg * acceleration[1] + drag[1]
    if p.freedoms == 3:
        wrench[2] = p.centre_x_m * wrench[1] - p.centre_y_m * wrench[0]
        wrench[2] += p.inertia_kg_m2 * acceleration[5]
    return wrench


@njit(cache=True)
def tensions_for(
    structure: Array, wrench: Array, preferred_n: float, low_n: float, high_n: float
) -> tuple[Array, bool]:
    """The best tensions within the bounds or, failing that, with no upper bound."""
    count = structure.shape[1]
    preferred = np.full(count, preferred_n)
    low = np.full(count, low_n)
    tensions, solved = distribute(structure, wrench, preferred, low, np.full(count, high_n))
    if solved:
        return tensions, True
    return distribute(structure, wrench, preferred, low, np.full(count, np.inf))


@njit(cache=True)
def unstretched_m(p: CableModel, length_m: float, tension_n: float) -> float:
    """How much cable a winch has paid out when it spans `length_m` at this tension.

    l₀ = (l − T/k_s) / (1 + T/EA), for the mounting's stiffness k_s (N/m) and the rope's EA (N).
    """
    return (length_m - tension_n / p.series_n_m) / (1.0 + tension_n / p.ea_n)


@njit(cache=True)
def stretched_m(p: CableModel, paid_out_m: float, tension_n: float) -> float:
    """l = l₀·(1 + T/EA) + T/k_s, the inverse of `unstretched_m`."""
    return paid_out_m * (1.0 + tension_n / p.ea_n) + tension_n / p.series_n_m


@njit(cache=True)
def winch_loads(p: CableModel, states: Array, low_n: float, high_n: float) -> Array:
    """For each tick, rows of tension, winding speed and motor force (along the cable).

    Tension is infinite where no distribution exists.

    The force is T + m_w·q̈ + b·q̇ + F_dry·sign(q̇), in N, for the winding speed q̇ (m/s).
    """
    loads = np.empty((len(states), 3, len(p.lines_m)))
    for tick in range(len(states)):
        state = states[tick]
        _, structure = inverse(p.lines_m, state[0, 0], state[0, 1], state[0, 5])
        wrench = platform_wrench(p, state[2], floor_drag(p, state, 0.0))
        tensions, solved = tensions_for(structure, wrench, p.pretension_n, low_n, high_n)
        speeds, rates = winding_rates(p.lines_m, state)
        for i in range(len(speeds)):
            friction = p.viscous_n_s_m * speeds[i] + p.dry_n * np.sign(speeds[i])
            loads[tick, 0, i] = tensions[i] if solved else np.inf
            loads[tick, 1, i] = speeds[i]
            loads[tick, 2, i] = tensions[i] + p.winch_kg * rates[i] + friction
    return loads


def screw_torque_n_m(rig: CableRig, states: Array) -> Array:
    """At the most loaded screw: τ = J·z̈/i + m·(z̈ + g)·i/η, with i the lead over 2π."""
    screws = rig._lift
    side_m = rig.platform.side_m
    lift_m_s2 = states[:, 2, 2] + GRAVITY_M_S2
    # A horizontal acceleration of a high load leans on the screws behind it.
    height_m = max(rig.payload.height_m - rig.platform.deck_height_m, 0.0)
    leaning = np.outer(lift_m_s2, rig.payload.offset_xy_m) - height_m * states[:, 2, :2]
    load_n = (rig.platform.deck_mass_kg + rig.payload.mass_kg) * lift_m_s2 / 4
    load_n += rig.payload.mass_kg * np.abs(leaning).sum(axis=1) / (2 * side_m)
    spinning_n_m = screws.inertia_kg_m2 * states[:, 2, 2] / screws.metres_per_rad
    return np.abs(spinning_n_m + load_n * screws.metres_per_rad / screws.efficiency)


def stiffness_n_m(p: CableModel, lengths_m: Array) -> Array:
    """Of each cable, in series with its mounting: 1/k = l/EA + 1/k_s."""
    return 1 / (lengths_m / p.ea_n + 1 / p.series_n_m)


def mass_matrix(p: CableModel) -> Array:
    """Of the platform with its load, in x, y and yaw about its centre (kg, kg m, kg m²)."""
    centre = np.array([[1, 0, -p.centre_y_m], [0, 1, p.centre_x_m]])
    return p.mass_kg * centre.T @ centre + np.diag([0, 0, p.inertia_kg_m2])
