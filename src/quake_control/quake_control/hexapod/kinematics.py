"""Leg lengths from a pose, and the nearby pose from leg lengths, for any 6-6 or 6-3 geometry.

`joints_m[0]` are the base's joints and `joints_m[1]` the platform's. A pose is a position and a
rotation matrix.
"""

import math

import numpy as np
from numba import njit

from quake_control.hexapod.algebra import add, cross, dot, rotate, scale, solve, turn, vector
from quake_description.arrays import Array

_CONVERGED = 1e-13  # of a leg's length
_TRACKING_ITERATIONS = 6
_LONGEST_STEP = 0.2  # of a leg's length, or in radians
_SMALLEST_STRIDE = 1e-6


@njit(cache=True)
def inverse(joints_m: Array, position_m: Array, rotation: Array) -> tuple[Array, Array]:
    """The legs' lengths, and the Jacobian J that gives their rates from (velocity, spin).

    l = ‖p + R·b − a‖ (m). A row of J is (u, R·b × u), for the unit vector u along the leg.
    """
    lengths_m = np.empty(6)
    jacobian = np.empty((6, 6))
    for i in range(6):
        arm = turn(rotation, vector(joints_m[1, i]))
        span = add(add(vector(position_m), arm), vector(joints_m[0, i]), -1.0)
        lengths_m[i] = math.sqrt(dot(span, span)) + 1e-300
        along = scale(span, 1 / lengths_m[i])
        jacobian[i, 0], jacobian[i, 1], jacobian[i, 2] = along
        jacobian[i, 3], jacobian[i, 4], jacobian[i, 5] = cross(arm, along)
    return lengths_m, jacobian


@njit(cache=True)
def newton(
    joints_m: Array, legs_m: Array, position_m: Array, rotation: Array, iterations: int, side: float
) -> float:
    """Move the pose in place until it has these legs. Returns det J there, or 0 on failure.

    Unless `side` is 0, it fails on a long step, or where det J has not the sign of `side`.
    """
    size_m = legs_m.max()
    for _ in range(iterations):
        step, jacobian = inverse(joints_m, position_m, rotation)
        worst_m = 0.0
        for i in range(6):
            step[i] = legs_m[i] - step[i]
            worst_m = max(worst_m, abs(step[i]))
        determinant = solve(jacobian, step)
        shift = vector(step)
        twist = vector(step, 3)
        reach = math.sqrt(max(dot(shift, shift) / size_m**2, dot(twist, twist)))
        if worst_m < _CONVERGED * size_m and side * determinant >= 0:
            return determinant
        met_a_singularity = determinant == 0 or side * determinant < 0
        could_change_mode = side != 0 and not reach < _LONGEST_STEP
        if met_a_singularity or could_change_mode:
            return 0.0
        share = 1 / max(reach, 1.0)
        position_m[0], position_m[1], position_m[2] = add(vector(position_m), shift, share)
        rotate(rotation, scale(twist, share))
    return 0.0


@njit(cache=True)
def track(
    joints_m: Array, legs_m: Array, position_m: Array, rotation: Array
) -> tuple[Array, Array, bool]:
    """The pose that the platform reaches from the given one as its legs go straight to `legs_m`.

    If the way crosses a singularity, or no pose has those legs, the flag is false and the pose is
    the given one: it never jumps to another assembly mode.
    """
    start_m, jacobian = inverse(joints_m, position_m, rotation)
    side = solve(jacobian, np.zeros(6))
    reached = position_m
    turned = rotation
    done = 0.0
    stride = 1.0
    part_m = np.empty(6)
    while stride > _SMALLEST_STRIDE and side != 0 and math.isfinite(legs_m.sum()):
        goal = min(done + stride, 1.0)
        for i in range(6):
            part_m[i] = legs_m[i] + (1 - goal) * (start_m[i] - legs_m[i])
        trial = reached.copy()
        trial_turned = turned.copy()
        if newton(joints_m, part_m, trial, trial_turned, _TRACKING_ITERATIONS, side) == 0:
            stride /= 4
        elif goal == 1:
            return trial, trial_turned, True
        else:
            reached = trial
            turned = trial_turned
            done = goal
            stride = 2 * stride
    return position_m, rotation, False


def condition(joints_m: Array, jacobians: Array) -> Array:
    """Of each Jacobian, with rotation measured at the platform's radius. Infinite if singular."""
    radius_m = np.linalg.norm(joints_m[1] - joints_m[1].mean(axis=0), axis=1).max()
    column_scales = np.repeat([1, radius_m or 1], 3)
    values = np.linalg.svd(jacobians / column_scales, compute_uv=False)
    with np.errstate(divide="ignore"):
        return values[..., 0] / values[..., -1]
