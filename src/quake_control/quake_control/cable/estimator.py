"""The platform's motion from encoders, load cells, draw wires and the IMU."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control import inertial
from quake_control.cable import dynamics
from quake_control.cable.kinematics import forward, inverse
from quake_control.cable.model import CableModel, cable_model, draw_wire_lines_m
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2
from quake_description.signals import PlatformState, Readings

_YAW, _GYRO_BIAS, _DRIFT_X, _DRIFT_Y = range(4)
_YAW_LEAK_RAD_S = 0.15
_DRIFT_S = 5.0
_FASTEST_DRIFT_M_S = 0.001  # so that a failed draw wire shows as disagreement, not as motion
_STILL_M_S = 0.05  # draw wires lag, so they count for less above this speed


class Sensors(NamedTuple):
    wires_m: Array
    lift_m_per_rad: float
    taut_n: float


class CableEstimator:
    """Zeroed by the draw wires at first and while a cable is slack, and never drifts from them.

    Encoders and load cells give each cable's stretched length, and from those the position. Where
    the cables cannot see yaw, it is the gyroscope's integral, leaking to zero.
    """

    def __init__(self, rig: CableRig) -> None:
        self._model = cable_model(rig)
        self._sensors = Sensors(
            draw_wire_lines_m(rig), rig.screws.metres_per_rad, 2 * rig.trips.slack_n
        )
        self._filter = np.zeros((4, 3))
        self._slow = np.zeros(4)
        self._offsets_m = np.zeros(len(rig.cables))
        self._first_s: float | None = None
        self._last_s = 0.0

    def update(self, readings: Readings) -> PlatformState:
        if self._first_s is None:
            self._first_s = self._last_s = readings.time_s
        motion, residual_m = _update(
            self._model,
            self._sensors,
            self._filter,
            self._slow,
            self._offsets_m,
            max(readings.time_s - self._last_s, 1e-4),
            readings.time_s - self._first_s,
            readings.servo_position,
            readings.tensions_n,
            readings.stepper_position_rad,
            readings.rope_lengths_m,
            readings.specific_force_m_s2,
            readings.angular_velocity_rad_s,
        )
        self._last_s = readings.time_s
        return PlatformState(readings.time_s, motion[0], motion[1], motion[2], residual_m)


@njit(cache=True)
def _update(
    p: CableModel,
    sensors: Sensors,
    fused: Array,
    slow: Array,
    offsets_m: Array,
    dt_s: float,
    age_s: float,
    servo_rad: Array,
    tensions_n: Array,
    stepper_rad: Array,
    ropes_m: Array,
    force_m_s2: Array,
    gyro_rad_s: Array,
) -> tuple[Array, float]:
    spin_rad_s = gyro_rad_s[2] - slow[_GYRO_BIAS]
    slow[_YAW] += dt_s * spin_rad_s
    guess = np.array([fused[0, 0], fused[0, 1], slow[_YAW]])
    by_wires, _ = forward(sensors.wires_m, ropes_m[:2], guess, 2)
    lengths_m, _ = inverse(p.lines_m, by_wires[0], by_wires[1], guess[2])
    homing = age_s == 0 or tensions_n.min() < sensors.taut_n
    if homing:
        slow[_DRIFT_X] = slow[_DRIFT_Y] = 0.0
    for i in range(len(lengths_m)):
        wound_m = servo_rad[i] * p.metres_per_rad
        if homing:
            offsets_m[i] = wound_m + dynamics.unstretched_m(p, lengths_m[i], tensions_n[i])
        lengths_m[i] = dynamics.stretched_m(p, offsets_m[i] - wound_m, tensions_n[i])
    position, residual_m = forward(p.lines_m, lengths_m, guess, p.freedoms)

    unexplained_rad = slow[_YAW] - (position[2] if p.freedoms == 3 else 0.0)
    leak = min(_YAW_LEAK_RAD_S * (20 if p.freedoms == 3 else 1), 0.25 / dt_s)
    slow[_YAW] -= dt_s * 2 * leak * unexplained_rad
    slow[_GYRO_BIAS] += dt_s * leak**2 * unexplained_rad
    trust = 1 / (1 + (fused[1, 0] ** 2 + fused[1, 1] ** 2) / _STILL_M_S**2)
    for axis in range(2):
        drifting = trust * (by_wires[axis] - position[axis] - slow[_DRIFT_X + axis]) / _DRIFT_S
        slow[_DRIFT_X + axis] += dt_s * min(max(drifting, -_FASTEST_DRIFT_M_S), _FASTEST_DRIFT_M_S)
        position[axis] += slow[_DRIFT_X + axis]
    position[2] = np.mean(stepper_rad) * sensors.lift_m_per_rad

    cos, sin = math.cos(slow[_YAW]), math.sin(slow[_YAW])
    forward_m_s2, left_m_s2, up_m_s2 = force_m_s2
    sensed = np.array(
        [
            cos * forward_m_s2 - sin * left_m_s2,
            sin * forward_m_s2 + cos * left_m_s2,
            up_m_s2 - GRAVITY_M_S2,
        ]
    )
    inertial.fuse(fused, position, sensed, dt_s, age_s)
    motion = np.zeros((3, 6))
    for order, axis in np.ndindex(3, 3):  # assigning to a slice takes numba seconds to compile
        motion[order, axis] = fused[order, axis]
    motion[0, 5], motion[1, 5] = slow[_YAW], spin_rad_s
    return motion, residual_m
