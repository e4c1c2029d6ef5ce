"""A hexapod's motion from its leg encoders and IMU."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control import inertial
from quake_control.hexapod import algebra
from quake_control.hexapod.dynamics import HexapodModel, hexapod_model
from quake_control.hexapod.kinematics import inverse, track
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig
from quake_description.signals import PlatformState, Readings


class _Measured(NamedTuple):
    """The pose that the legs give at one tick, and the IMU's reading."""

    dt_s: float
    age_s: float  # since the first
    position_m: Array
    rotation: Array
    force_m_s2: Array
    gyro_rad_s: Array


class HexapodEstimator:
    """Follows the assembly mode of the home pose. If that is lost, the residual is infinite."""

    def __init__(self, rig: HexapodRig) -> None:
        self._model = hexapod_model(rig)
        self._position_m = self._model.home_m
        self._rotation = np.eye(3)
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
        measured = _Measured(
            dt_s=max(readings.time_s - self._last_s, 1e-5),
            age_s=readings.time_s - self._first_s,
            position_m=self._position_m,
            rotation=self._rotation,
            force_m_s2=readings.specific_force_m_s2,
            gyro_rad_s=readings.angular_velocity_rad_s,
        )
        motion = _fuse(self._model, self._filter, measured)
        self._last_s = readings.time_s
        return PlatformState(readings.time_s, *motion, 0.0 if found else math.inf)


@njit(cache=True)
def _fuse(model: HexapodModel, fused: Array, measured: _Measured) -> tuple[Array, Array, Array]:
    """Pose, velocity and acceleration. The gyroscope gives the rates of roll, pitch and yaw."""
    sensed_m_s2 = np.array(algebra.turn(measured.rotation, algebra.vector(measured.force_m_s2)))
    sensed_m_s2[2] -= model.gravity_m_s2
    from_home_m = measured.position_m - model.home_m
    inertial.fuse(fused, from_home_m, sensed_m_s2, measured.dt_s, measured.age_s)
    roll, pitch, yaw = algebra.to_rpy(measured.rotation)
    about_x, about_y, about_z = algebra.vector(measured.gyro_rad_s)
    yaw_rate = (math.sin(roll) * about_y + math.cos(roll) * about_z) / math.cos(pitch)
    pitch_rate = math.cos(roll) * about_y - math.sin(roll) * about_z
    roll_rate = about_x + math.sin(pitch) * yaw_rate
    return (
        np.array(algebra.vector(fused[inertial.POSITION]) + (roll, pitch, yaw)),
        np.array(algebra.vector(fused[inertial.VELOCITY]) + (roll_rate, pitch_rate, yaw_rate)),
        np.array(algebra.vector(fused[inertial.ACCELERATION]) + (0.0, 0.0, 0.0)),
    )
