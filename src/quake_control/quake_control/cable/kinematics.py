"""Lengths of straight lines from fixed anchors to a platform in the plane, and back.

`lines_m` has a row for each line: its anchor's x and y, then its attachment's on the platform.
"""

import math

import numpy as np
from numba import njit

from quake_description.arrays import Array

_MAX_ITERATIONS = 30
_CONVERGED_M = 1e-9


@njit(cache=True)
def inverse(lines_m: Array, x_m: float, y_m: float, yaw_rad: float) -> tuple[Array, Array]:
    """The lengths l = ‖a − p − R·b‖ (m), and the 3×n structure matrix S = −(∂l/∂pose)ᵀ.

    S·T is the force of tensions T and their moment about the platform's centre.
    """
    count = len(lines_m)
    lengths_m = np.empty(count)
    structure = np.empty((3, count))
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    for i in range(count):
        arm_x = cos * lines_m[i, 2] - sin * lines_m[i, 3]
        arm_y = sin * lines_m[i, 2] + cos * lines_m[i, 3]
        span_x = lines_m[i, 0] - x_m - arm_x
        span_y = lines_m[i, 1] - y_m - arm_y
        lengths_m[i] = max(math.sqrt(span_x * span_x + span_y * span_y), 1e-9)
        structure[0, i] = span_x / lengths_m[i]
        structure[1, i] = span_y / lengths_m[i]
        structure[2, i] = arm_x * structure[1, i] - arm_y * structure[0, i]
    return lengths_m, structure


@njit(cache=True)
def pose_change(structure: Array, shortening: Array, freedoms: int) -> Array:
    """The least-squares change of x, y and (with 3 freedoms) yaw that shortens the lines so.

    It solves S·Sᵀ·Δ = S·shortening by Gauss-Jordan elimination. Δ is in m and rad.
    """
    normal = np.zeros((freedoms, freedoms + 1))
    for row in range(freedoms):
        normal[row, row] = 1e-12
        for i in range(structure.shape[1]):
            normal[row, freedoms] += structure[row, i] * shortening[i]
            for column in range(freedoms):
                normal[row, column] += structure[row, i] * structure[column, i]
    for pivot in range(freedoms):
        for row in range(freedoms):
            factor = 0.0 if row == pivot else normal[row, pivot] / normal[pivot, pivot]
            for column in range(freedoms + 1):
                normal[row, column] -= factor * normal[pivot, column]
    change = np.zeros(3)
    for row in range(freedoms):
        change[row] = normal[row, freedoms] / normal[row, row]
    return change


@njit(cache=True)
def forward(lines_m: Array, lengths_m: Array, guess: Array, freedoms: int) -> tuple[Array, float]:
    """The x, y and yaw that best explain the lengths, and the RMS of what is left unexplained.

    Gauss-Newton from `guess`. With 2 freedoms, yaw keeps the guess's value.
    """
    pose = guess.copy()
    squares = 0.0
    for _ in range(_MAX_ITERATIONS):
        excess_m, structure = inverse(lines_m, pose[0], pose[1], pose[2])
        excess_m -= lengths_m
        squares = float(np.mean(excess_m**2))
        change = pose_change(structure, excess_m, freedoms)
        pose += change
        if abs(change[0]) + abs(change[1]) + abs(change[2]) < _CONVERGED_M:
            break
    return pose, math.sqrt(squares)


@njit(cache=True)
def winding_rates(lines_m: Array, state: Array) -> tuple[Array, Array]:
    """How fast each line shortens, and that speed's rate, as the platform translates.

    `state` has rows of pose, velocity and acceleration.

    q̇ = u·v (m/s) and q̈ = u·a − (|v|² − q̇²)/l (m/s²), for the unit vector u towards the anchor.
    """
    lengths_m, structure = inverse(lines_m, state[0, 0], state[0, 1], state[0, 5])
    speeds = np.empty(len(lines_m))
    rates = np.empty(len(lines_m))
    for i in range(len(lines_m)):
        speeds[i] = structure[0, i] * state[1, 0] + structure[1, i] * state[1, 1]
        swinging = (state[1, 0] ** 2 + state[1, 1] ** 2 - speeds[i] ** 2) / lengths_m[i]
        rates[i] = structure[0, i] * state[2, 0] + structure[1, i] * state[2, 1] - swinging
    return speeds, rates
