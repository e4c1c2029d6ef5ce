"""The closed-form dynamics of a hexapod with the masses of its legs: M·ẍ + N(x, ẋ) = Jᵀ·f.

Velocity and acceleration are those of the platform's origin, then angular, in the fixed frame.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control.hexapod import algebra
from quake_control.hexapod.algebra import add, cross, dot, scale, turn, turn_back, vector
from quake_control.hexapod.kinematics import inverse
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig


class HexapodModel(NamedTuple):
    joints_m: Array
    home_m: Array
    mass_kg: float
    inertia_kg_m2: Array
    gravity_m_s2: float
    cylinder_kg: float
    cylinder_m: float
    piston_kg: float
    piston_m: float
    leg_inertia_kg_m2: float
    friction_n: float


def hexapod_model(rig: HexapodRig) -> HexapodModel:
    cylinder, piston = rig.legs.cylinder, rig.legs.piston
    return HexapodModel(
        np.array([rig.base_joints_m, rig.platform_joints_m]),
        np.array(rig.home_m),
        rig.platform.mass_kg + rig.payload.mass_kg,
        np.array(rig.platform.inertia_kg_m2),
        rig.gravity_m_s2,
        *(cylinder.mass_kg, cylinder.centre_m, piston.mass_kg, piston.centre_m),
        cylinder.inertia_kg_m2 + piston.inertia_kg_m2,
        rig.legs.dry_friction_n,
    )


@njit(cache=True)
def wrench(
    p: HexapodModel, position_m: Array, rotation: Array, velocity: Array, acceleration: Array
) -> Array:
    """The force and moment Jᵀ·f that a motion takes, by d'Alembert's principle."""
    up, spin, spin_rate = (0.0, 0.0, p.gravity_m_s2), vector(velocity, 3), vector(acceleration, 3)
    force = scale(add(vector(acceleration), up), p.mass_kg)
    moment = add(_inertial(p, rotation, spin_rate), cross(spin, _inertial(p, rotation, spin)))
    for i in range(6):
        arm = turn(rotation, vector(p.joints_m[1, i]))
        span = add(add(vector(position_m), arm), vector(p.joints_m[0, i]), -1.0)
        length_m = math.sqrt(dot(span, span)) + 1e-300
        along = scale(span, 1 / length_m)
        end_velocity = add(vector(velocity), cross(spin, arm))
        end = add(add(vector(acceleration), cross(spin_rate, arm)), cross(spin, cross(spin, arm)))
        # The first and second derivatives of the leg's direction.
        extending = dot(along, end_velocity)
        swing = scale(add(end_velocity, along, -extending), 1 / length_m)
        hastening = dot(along, end) + length_m * dot(swing, swing)
        swing_rate = scale(add(add(end, along, -hastening), swing, -2 * extending), 1 / length_m)

        cylinder = scale(add(up, swing_rate, p.cylinder_m), p.cylinder_kg)
        piston = scale(add(add(end, up), swing_rate, -p.piston_m), p.piston_kg)
        lever = add(scale(cylinder, p.cylinder_m), piston, -p.piston_m)
        lever = add(lever, swing_rate, p.leg_inertia_kg_m2)
        at_joint = add(piston, add(lever, along, -dot(lever, along)), 1 / length_m)
        force, moment = add(force, at_joint), add(moment, cross(arm, at_joint))
    return np.array(force + moment)


@njit(cache=True)
def _inertial(p: HexapodModel, rotation: Array, spin: algebra.Vector) -> algebra.Vector:
    own, inertia = turn_back(rotation, spin), p.inertia_kg_m2
    return turn(rotation, (inertia[0] * own[0], inertia[1] * own[1], inertia[2] * own[2]))


@njit(cache=True)
def leg_forces(jacobian: Array, needed: Array) -> Array:
    """The f with Jᵀ·f = `needed`. Infinite at a singularity."""
    forces = needed.copy()
    return forces if algebra.solve(jacobian.T.copy(), forces) != 0 else np.full(6, np.inf)


def mass_matrix(p: HexapodModel, position_m: Array, rotation: Array) -> Array:
    weightless, still = p._replace(gravity_m_s2=0.0), np.zeros(6)
    return np.array([wrench(weightless, position_m, rotation, still, unit) for unit in np.eye(6)])


def forward_dynamics(
    p: HexapodModel, position_m: Array, rotation: Array, velocity: Array, forces_n: Array
) -> Array:
    """The acceleration under these leg forces. J is not inverted, so it may be singular."""
    pushing = inverse(p.joints_m, position_m, rotation)[1].T @ forces_n
    coasting = wrench(p, position_m, rotation, velocity, np.zeros(6))
    return np.linalg.solve(mass_matrix(p, position_m, rotation), pushing - coasting)


@njit(cache=True)
def spatial(p: HexapodModel, state: Array) -> tuple[Array, Array, Array, Array]:
    """Position, rotation, velocity and acceleration, from rows of x, y, z, roll, pitch and yaw."""
    spin, spin_rate = algebra.angular_motion(state)
    return (
        np.array(add(vector(p.home_m), vector(state[0]))),
        algebra.from_rpy(state[0, 3], state[0, 4], state[0, 5]),
        np.array(vector(state[1]) + spin),
        np.array(vector(state[2]) + spin_rate),
    )


@njit(cache=True)
def leg_speeds(jacobian: Array, velocity: Array) -> Array:
    speeds = np.zeros(6)
    for i in range(6):
        for j in range(6):
            speeds[i] += jacobian[i, j] * velocity[j]
    return speeds


@njit(cache=True)
def leg_loads(p: HexapodModel, states: Array) -> tuple[Array, Array]:
    """For each tick, rows of the legs' length, speed and force without friction; and J."""
    loads, jacobians = np.empty((len(states), 3, 6)), np.empty((len(states), 6, 6))
    for tick in range(len(states)):
        position_m, rotation, velocity, acceleration = spatial(p, states[tick])
        lengths_m, jacobian = inverse(p.joints_m, position_m, rotation)
        speeds = leg_speeds(jacobian, velocity)
        forces = leg_forces(jacobian, wrench(p, position_m, rotation, velocity, acceleration))
        for i in range(6):
            loads[tick, 0, i], loads[tick, 1, i] = lengths_m[i], speeds[i]
            loads[tick, 2, i] = forces[i]
            for j in range(6):
                jacobians[tick, i, j] = jacobian[i, j]
    return loads, jacobians


def _leg_lengths_m(model: HexapodModel, poses: Array) -> Array:
    states = np.zeros((len(poses), 3, 6))
    states[:, 0] = poses
    loads, _ = leg_loads(model, states)
    return loads[:, 0]
