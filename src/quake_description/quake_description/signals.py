"""What passes between the rig, the estimator and the controller at each tick.

A pose is x, y, z, roll, pitch and yaw of the deck's centre, from home (m, rad). A winch's values
are those of its motor shaft, positive winding in (rad, N m); a leg's are along it, positive
extending (m, N). An array is empty on a rig that lacks the device.

These are not frozen only because that would triple the cost of making one at every tick.
"""

import math
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from quake_description.arrays import Array
from quake_description.rig import Rig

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

    @staticmethod
    def sizes(rig: Rig) -> tuple[int, ...]:
        """How many values each array holds on this rig."""
        servos, steppers = len(rig.servo_names), len(rig.stepper_names)
        load_cells, imu = servos if rig.has_cables else 0, 3 if rig.imu else 0
        return servos, servos, servos, steppers, load_cells, len(rig._wire_axes), imu, imu

    def problem(self, rig: Rig) -> str:
        """What makes these readings unusable, if anything does."""
        for field, size in zip(fields(self)[1:], self.sizes(rig), strict=True):
            values = getattr(self, field.name)
            if values.size != size or not math.isfinite(sum(values.tolist())):
                return f"the reading {field.name} is not {size} finite values"
        return ""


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

    def problem(self, rig: Rig) -> str:
        """What makes these commands unusable, if anything does."""
        servos, steppers = len(rig.servo_names), len(rig.stepper_names)
        arrays = [getattr(self, field.name) for field in fields(self)[1:]]
        sizes = [values.size for values in arrays]
        if sorted(sizes[:2]) != [0, servos] or sizes[2:] != [steppers, steppers]:
            return "a command does not have one value for each joint"
        finite = math.isfinite(sum(sum(values.tolist()) for values in arrays))
        return "" if finite else "a command is not finite"


@dataclass(slots=True)
class PlatformState:
    """The measured motion. `acceleration` excludes gravity."""

    time_s: float
    pose: Array
    velocity: Array
    acceleration: Array
    residual_m: float


class Phase(IntEnum):
    """What the controller is doing. The values are those of the `ControllerState` message."""

    IDLE = 0
    HOLDING = 1
    FOLLOWING = 2
    STOPPING = 3
    MOVING = 4
    JOGGING = 5


@dataclass(slots=True)
class ControllerState:
    """The target at this tick: sample `index` of `stream`, or -1 once that stream is over."""

    time_s: float
    phase: int
    stream: int
    index: int
    pose: Array
    velocity: Array
    acceleration: Array
    stop_cause: str = ""


class Mode(IntEnum):
    """The supervisor's state. The values are those of the `RigStatus` message."""

    DISARMED = 0
    HOMING = 1
    HOMED = 2
    ARMED = 3
    PLAYING = 4
    JOGGING = 5
    STOPPING = 6
    FAULTED = 7
    BOARDING = 8
    LOWERING = 9


@dataclass(frozen=True)
class Status:
    """What the supervisor allows.

    `powered` is false when the drives are to be off and the deck's brake on. `release` asks for the
    cables' tension to be let go. `moving` is true until the platform is at rest.
    """

    mode: Mode = Mode.DISARMED
    cause: str = ""
    occupant: str = ""
    powered: bool = False
    release: bool = False
    moving: bool = False


@dataclass(slots=True)
class Truth:
    """A twin's exact state, which no controller may see."""

    time_s: float
    pose: Array
    velocity: Array
    acceleration: Array
    tensions_n: Array
