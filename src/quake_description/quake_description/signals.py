"""What passes between the rig, the estimator and the controller at each tick.

A pose is x, y, z, roll, pitch and yaw of the deck's centre, from home (m, rad). A winch's values
are those of its motor shaft, positive winding in (rad, N m); a leg's are along it, positive
extending (m, N). An array is empty on a rig that lacks the device.

These are not frozen only because that would triple the cost of making one at every tick.
"""

from dataclasses import dataclass

import numpy as np

from quake_description.arrays import Array

NOTHING: Array = np.zeros(0)


@dataclass(slots=True)
class Readings:
    """The latest sample of every sensor. The IMU is in the deck's frame, with +g on z at rest."""

    time_s: float
    servo_position: Array
    servo_velocity: Array
    servo_effort: Array
    stepper_position_rad: Array
    tensions_n: Array
    rope_lengths_m: Array
    specific_force_m_s2: Array
    angular_velocity_rad_s: Array


@dataclass(slots=True)
class Commands:
    """One of `servo_effort` (torque mode) and `servo_velocity` (speed mode) is empty.

    The steppers are to reach their position and velocity at the end of the tick in which the
    command acts. Their zero is the deck's home, and positive is up.
    """

    time_s: float
    servo_effort: Array
    servo_velocity: Array
    stepper_position_rad: Array
    stepper_velocity_rad_s: Array


@dataclass(slots=True)
class PlatformState:
    """The measured motion. `acceleration` excludes gravity."""

    time_s: float
    pose: Array
    velocity: Array
    acceleration: Array
    residual_m: float


@dataclass(slots=True)
class Truth:
    """A twin's exact state, which no controller may see."""

    time_s: float
    pose: Array
    velocity: Array
    acceleration: Array
    tensions_n: Array
