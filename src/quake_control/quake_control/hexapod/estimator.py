"""A hexapod's motion from its leg encoders and IMU."""

import math

import numpy as np
from numba import njit

from quake_control import inertial
from quake_control.hexapod import algebra
from quake_control.hexapod.dynamics import HexapodModel, hexapod_model
from quake_control.hexapod.kinematics import inverse, track
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig
from quake_description.signals import PlatformState, Readings


class HexapodEstimator:
    """Follows the assembly mode of the home pose. If that is lost, the residual is infinite."""

    def __init__(self, rig: HexapodRig) -> None:
        self._model = hexapod_model(rig)
        self._position_m, self._rotation = self._model.home_m, np.eye(3)
        self._home_legs_m = inverse(self._model.joints_m, self._position_m, self._rotation)[0]
        self._filter = np.zeros((4, 3))
        self._first_s: float | None = None
        self._last_s = 0.0

    def update(self, readings: Readings) -> PlatformState:
        if self._first_s is None:
            self._first_s = self._last_s = readings.time_s
        legs_m = self._home_legs_m + readings.servo_position
        self._position_m, self._rotation, found = track(
            self._model.joints_m, legs_m, self._position_m, self._rotation
        )
        motion = _fuse(
            self._model,
            self._filter,
            self._position_m,
            self._rotation,
            readings.specific_force_m_s2,
            readings.angular_velocity_rad_s,
            max(readings.time_s - self._last_s, 1e-5),
            readings.time_s - self._first_s,
        )
        self._last_s = readings.time_s
        return PlatformState(readings.time_s, *motion, 0.0 if found else math.inf)


@njit(cache=True)
def _fuse(
    p: HexapodModel,
    fused: Array,
    position_m: Array,
    rotation: Array,
    force_m_s2: Array,
    gyro_rad_s: Array,
    dt_s: float,
    age_s: float,
) -> tuple[Array, Array, Array]:
    sensed = np.array(algebra.turn(rotation, algebra.vector(force_m_s2)))
    sensed[2] -= p.gravity_m_s2
    inertial.fuse(fused, position_m - p.home_m, sensed, dt_s, age_s)
    roll, pitch, yaw = algebra.to_rpy(rotation)
    about_x, about_y, about_z = algebra.vector(gyro_rad_s)
    yaw_rate = (math.sin(roll) * about_y + math.cos(roll) * about_z) / math.cos(pitch)
    pitch_rate = math.cos(roll) * about_y - math.sin(roll) * about_z
    rates = about_x + math.sin(pitch) * yaw_rate, pitch_rate, yaw_rate
    return (
        np.array(algebra.vector(fused[inertial.POSITION]) + (roll, pitch, yaw)),
        np.array(algebra.vector(fused[inertial.VELOCITY]) + rates),
        np.array(algebra.vector(fused[inertial.ACCELERATION]) + (0.0, 0.0, 0.0)),
    )
