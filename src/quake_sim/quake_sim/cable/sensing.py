"""What the cable table's sensors read from its state, compiled."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_description.rig import GRAVITY_M_S2
from quake_sim.cable.physics import ACCELERATION, FORCE, MEAN_SPEED, POSITION, TENSION, VELOCITY

# A drive finds its speed from the counts in this window.
_SPEED_WINDOW_S = 0.001


class Sensors(NamedTuple):
    centre_of_mass_m: Array
    lift_m_per_rad: float
    winch_m_per_rad: float
    winch_count_rad: float
    screw_count_rad: float
    wires_m: Array  # for x and y: anchor and attachment
    wire_z_home_m: float
    wire_step_m: float


@njit(cache=True)
def deck_motion(p: Sensors, body: Array, screw: Array) -> Array:
    """Rows of pose, velocity and acceleration of the deck's centre."""
    motion = np.zeros((3, 6))
    yaw, spin, spin_rate = body[POSITION, 2], body[VELOCITY, 2], body[ACCELERATION, 2]
    arm_x = -math.cos(yaw) * p.centre_of_mass_m[0] + math.sin(yaw) * p.centre_of_mass_m[1]
    arm_y = -math.sin(yaw) * p.centre_of_mass_m[0] - math.cos(yaw) * p.centre_of_mass_m[1]
    motion[POSITION, 0] = body[POSITION, 0] + arm_x
    motion[POSITION, 1] = body[POSITION, 1] + arm_y
    motion[VELOCITY, 0] = body[VELOCITY, 0] - spin * arm_y
    motion[VELOCITY, 1] = body[VELOCITY, 1] + spin * arm_x
    motion[ACCELERATION, 0] = body[ACCELERATION, 0] - spin_rate * arm_y - spin**2 * arm_x
    motion[ACCELERATION, 1] = body[ACCELERATION, 1] + spin_rate * arm_x - spin**2 * arm_y
    for row in range(3):
        motion[row, 5] = body[row, 2]
        for i in range(4):
            motion[row, 2] += 0.25 * p.lift_m_per_rad * screw[row, i]
    return motion


@njit(cache=True, inline="always")
def _quantise(value: float, step: float) -> float:
    return step * np.rint(value / step)


@njit(cache=True)
def sample(p: Sensors, body: Array, winch: Array, screw: Array, noise: Array) -> Array:
    """Every sensor in the order of `Readings`. `noise` is for the IMU, then the load cells."""
    n = winch.shape[1]
    out = np.empty(4 * n + 13)
    for i in range(n):
        out[i] = _quantise(winch[POSITION, i] / p.winch_m_per_rad, p.winch_count_rad)
        speed_rad_s = winch[MEAN_SPEED, i] / p.winch_m_per_rad
        out[n + i] = _quantise(speed_rad_s, p.winch_count_rad / _SPEED_WINDOW_S)
        out[2 * n + i] = winch[FORCE, i] * p.winch_m_per_rad
        out[3 * n + 4 + i] = winch[TENSION, i] + noise[6 + i]
    for i in range(4):
        out[3 * n + i] = _quantise(screw[POSITION, i], p.screw_count_rad)

    motion = deck_motion(p, body, screw)
    cos, sin = math.cos(motion[POSITION, 5]), math.sin(motion[POSITION, 5])
    wires = 4 * n + 4
    for i in range(2):
        anchor_x, anchor_y, clip_x, clip_y = p.wires_m[i]
        span_x = motion[POSITION, 0] + cos * clip_x - sin * clip_y - anchor_x
        span_y = motion[POSITION, 1] + sin * clip_x + cos * clip_y - anchor_y
        out[wires + i] = _quantise(math.hypot(span_x, span_y), p.wire_step_m)
    out[wires + 2] = _quantise(p.wire_z_home_m + motion[POSITION, 2], p.wire_step_m)

    imu = wires + 3
    out[imu] = cos * motion[ACCELERATION, 0] + sin * motion[ACCELERATION, 1]
    out[imu + 1] = -sin * motion[ACCELERATION, 0] + cos * motion[ACCELERATION, 1]
    out[imu + 2] = motion[ACCELERATION, 2] + GRAVITY_M_S2
    for i in range(3):
        out[imu + 3 + i] = motion[VELOCITY, 3 + i]
    for i in range(6):
        out[imu + i] += noise[i]
    return out
