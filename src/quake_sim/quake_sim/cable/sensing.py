"""What the cable table's sensors read from its state, compiled."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_description.rig import GRAVITY_M_S2
from quake_sim._delay import delayed
from quake_sim.cable.physics import ACCELERATION, FORCE, MEAN_SPEED, POSITION, TENSION, VELOCITY

# A drive finds its speed from the counts in this window.
_SPEED_WINDOW_S = 0.001
# Columns of the deck's motion. The body's state has only x, y and yaw.
_X, _Y, _Z, _ROLL, _PITCH, _YAW = range(6)
_BODY_YAW = 2
_SCREWS, _IMU_CHANNELS = 4, 6


class Sensors(NamedTuple):
    centre_of_mass_m: Array
    lift_m_per_rad: float
    winch_m_per_rad: float
    winch_count_rad: float
    screw_count_rad: float
    wires_m: Array  # for each level wire: anchor and attachment
    wire_z_home_m: float  # 0 with no such wire
    wire_step_m: float
    load_cell_gains: tuple[float, ...] = (1.0,)  # repeated over the cells
    downhill: tuple[float, float] = (0.0, 0.0)  # the share of gravity along x and y


@njit(cache=True)
def deck_motion(p: Sensors, body: Array, screw: Array) -> Array:
    """Rows of pose, velocity and acceleration of the deck's centre, in m, rad and s.

    At an arm r from the centre of mass, v = v_c + ω × r and a = a_c + α × r − ω² r. The height is
    the mean of the screws'.
    """
    yaw_rad = body[POSITION, _BODY_YAW]
    spin_rad_s = body[VELOCITY, _BODY_YAW]
    spin_rad_s2 = body[ACCELERATION, _BODY_YAW]
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    arm_x_m = -cos * p.centre_of_mass_m[_X] + sin * p.centre_of_mass_m[_Y]
    arm_y_m = -sin * p.centre_of_mass_m[_X] - cos * p.centre_of_mass_m[_Y]

    deck = np.zeros((3, 6))
    deck[POSITION, _X] = body[POSITION, _X] + arm_x_m
    deck[POSITION, _Y] = body[POSITION, _Y] + arm_y_m
    deck[VELOCITY, _X] = body[VELOCITY, _X] - spin_rad_s * arm_y_m
    deck[VELOCITY, _Y] = body[VELOCITY, _Y] + spin_rad_s * arm_x_m
    inward_1_s2 = spin_rad_s**2
    deck[ACCELERATION, _X] = body[ACCELERATION, _X] - spin_rad_s2 * arm_y_m - inward_1_s2 * arm_x_m
    deck[ACCELERATION, _Y] = body[ACCELERATION, _Y] + spin_rad_s2 * arm_x_m - inward_1_s2 * arm_y_m
    for row in (POSITION, VELOCITY, ACCELERATION):
        deck[row, _YAW] = body[row, _BODY_YAW]
        for i in range(screw.shape[1]):
            deck[row, _Z] += p.lift_m_per_rad / _SCREWS * screw[row, i]
    return deck


@njit(cache=True, inline="always")
def _quantise(value: float, step: float) -> float:
    return step * np.rint(value / step)


@njit(cache=True)
def sample(p: Sensors, body: Array, winch: Array, screw: Array, noise: Array) -> Array:
    """Every sensor in the order of `Readings`. `noise` is for the IMU, then the load cells."""
    cables = winch.shape[1]
    # Where each kind of sensor starts. The winches' angles come first.
    speeds = cables
    torques = speeds + cables
    steppers = torques + cables
    load_cells = steppers + screw.shape[1]
    wires = load_cells + cables
    imu = wires + len(p.wires_m) + (1 if p.wire_z_home_m else 0)
    out = np.empty(imu + _IMU_CHANNELS)

    for i in range(cables):
        out[i] = _quantise(winch[POSITION, i] / p.winch_m_per_rad, p.winch_count_rad)
        speed_rad_s = winch[MEAN_SPEED, i] / p.winch_m_per_rad
        out[speeds + i] = _quantise(speed_rad_s, p.winch_count_rad / _SPEED_WINDOW_S)
        out[torques + i] = winch[FORCE, i] * p.winch_m_per_rad
        gain = p.load_cell_gains[i % len(p.load_cell_gains)]
        out[load_cells + i] = gain * winch[TENSION, i] + noise[_IMU_CHANNELS + i]
    for i in range(screw.shape[1]):
        out[steppers + i] = _quantise(screw[POSITION, i], p.screw_count_rad)

    deck = deck_motion(p, body, screw)
    cos, sin = math.cos(deck[POSITION, _YAW]), math.sin(deck[POSITION, _YAW])
    for i in range(len(p.wires_m)):
        anchor_x_m, anchor_y_m, clip_x_m, clip_y_m = p.wires_m[i]
        span_x_m = deck[POSITION, _X] + cos * clip_x_m - sin * clip_y_m - anchor_x_m
        span_y_m = deck[POSITION, _Y] + sin * clip_x_m + cos * clip_y_m - anchor_y_m
        out[wires + i] = _quantise(math.hypot(span_x_m, span_y_m), p.wire_step_m)
    if p.wire_z_home_m:
        out[imu - 1] = _quantise(p.wire_z_home_m + deck[POSITION, _Z], p.wire_step_m)

    for i, value in enumerate(_inertial(p, deck)):
        out[imu + i] = value + noise[i]
    return out


@njit(cache=True)
def _inertial(p: Sensors, deck: Array) -> Array:
    """What an exact IMU reads: specific force and rates of turn, in the deck's own axes."""
    cos, sin = math.cos(deck[POSITION, _YAW]), math.sin(deck[POSITION, _YAW])
    x_m_s2 = deck[ACCELERATION, _X] - GRAVITY_M_S2 * p.downhill[_X]
    y_m_s2 = deck[ACCELERATION, _Y] - GRAVITY_M_S2 * p.downhill[_Y]
    out = deck[VELOCITY].copy()
    out[_X] = cos * x_m_s2 + sin * y_m_s2
    out[_Y] = -sin * x_m_s2 + cos * y_m_s2
    out[_Z] = deck[ACCELERATION, _Z] + GRAVITY_M_S2
    return out


@njit(cache=True)
def _sample_late(
    p: Sensors,
    body: Array,
    winch: Array,
    screw: Array,
    line: Array,
    delay_s: float,
    noise: Array,
    time_s: float,
) -> Array:
    """`sample`, with the IMU's exact values passed through a delay line."""
    out = sample(p, body, winch, screw, noise)
    if delay_s:
        imu = out[-_IMU_CHANNELS:]
        late = delayed(line, imu - noise[:_IMU_CHANNELS], time_s, delay_s)
        for i in range(_IMU_CHANNELS):
            imu[i] = late[i] + noise[i]
    return out
