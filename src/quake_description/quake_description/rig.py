"""What every kind of rig has in common."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, Strict, model_validator

from quake_description import _fingerprint
from quake_description._accelerometers import Accelerometers
from quake_description._bodies import Sway
from quake_description._choices import DriveMode as DriveMode
from quake_description._choices import Occupant
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.schema import NonNegative, Number, Point3, Positive, Section, validate

GRAVITY_M_S2 = 9.81
_SETTLING_S = 1.0

_GearLoss = Annotated[Number, Field(ge=0, le=0.3)]
Rate = Annotated[Number, Field(ge=10, le=20_000)]
_Kind = TypeVar("_Kind", bound="Rig")


class Payload(Section):
    """The rider or specimen. A kind of rig may add where it sits."""

    mass_kg: NonNegative

    @property
    def _sways(self) -> list[Sway]:
        """The parts of a specimen that are known to sit on springs."""
        return []


class Limits(Section):
    """Limits that do not depend on the mechanism. Accelerations are vector magnitudes.

    A rider's heights are those of the centre of mass and of the head, above the deck.
    """

    standing_m_s2: Positive
    seated_m_s2: Positive
    stop_m_s2: Positive
    fit_fraction: Annotated[Number, Field(gt=0, le=1)]
    jog_m_s: Annotated[Number, Field(gt=0, le=0.25)]
    expected_error_m_s2: NonNegative = 0.05
    end_stop_m_s: NonNegative = 0.5
    standing_heights_m: tuple[Positive, Positive] = (1.0, 1.7)
    seated_heights_m: tuple[Positive, Positive] = (0.7, 1.3)

    def occupant_m_s2(self, occupant: Occupant) -> float:
        """A specimen has no limit of its own, only the machine's."""
        limits = {"standing": self.standing_m_s2, "seated": self.seated_m_s2}
        return float("inf") if occupant == "specimen" else limits[occupant]

    def stopping_m_s2(self, occupant: Occupant) -> float:
        """The acceleration that a ramp to rest may use."""
        return min(self.stop_m_s2, self.occupant_m_s2(occupant))


class Trips(Section):
    """Where the supervisor stops the rig: further out than the limits on a request."""

    following_error_m: Positive
    overtravel_m: Positive
    acceleration_ratio: Annotated[Number, Field(gt=1, le=3)] = 1.6
    stale_s: Annotated[Number, Field(gt=0, le=1)]
    drift_m: Positive = 0.01


class Loop(Section):
    """The control loop. A rig with no `speed_rate_hz` has no speed mode."""

    torque_rate_hz: Rate
    speed_rate_hz: Rate | None = None
    delay_ticks: Annotated[int, Strict(), Field(ge=0, le=3)]


class Imu(Section):
    """Standard deviations, for each sample and for the constant bias."""

    noise_m_s2: NonNegative
    bias_m_s2: NonNegative
    noise_rad_s: NonNegative
    bias_rad_s: NonNegative


class Camera(Section):
    """Where a camera is in the rig's frame, what it looks at, and how wide it sees there."""

    position_m: Point3
    looks_at_m: Point3
    field_m: Positive = 0.6

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if self.position_m == self.looks_at_m:
            raise ValueError("looks_at_m must differ from position_m")
        return self


class Rig(Section):
    """A validated rig file. `CableRig` and `HexapodRig` add the mechanism.

    Code that serves every kind asks what the rig has, and never which kind it is.
    """

    format_version: Literal[1]
    kind: str
    name: Annotated[str, Field(min_length=1, max_length=80)]
    band_hz: tuple[Positive, Positive]
    payload: Payload
    limits: Limits
    trips: Trips
    loop: Loop
    imu: Imu | None = None
    accelerometers: Accelerometers = ()

    @model_validator(mode="after")
    def _band_is_playable(self) -> Self:
        slowest_hz = min(self.loop.torque_rate_hz, self.loop.speed_rate_hz or float("inf"))
        if not self.band_hz[0] < self.band_hz[1] <= slowest_hz / 4:
            raise ValueError(
                f"'band_hz' must rise, and end at or below a quarter of the slowest loop rate "
                f"({slowest_hz / 4:g} Hz)"
            )
        return self

    @property
    def has_cables(self) -> bool:
        """Whether its servos wind cables, which have load cells."""
        return False

    @property
    def has_lift(self) -> bool:
        """Whether steppers raise its deck."""
        return bool(self.stepper_names)

    @property
    def has_rotations(self) -> bool:
        """Whether it can be asked to roll, pitch and yaw."""
        return False

    @property
    def has_drivers(self) -> bool:
        """Whether it can run on real or emulated devices, and not only on the twin."""
        return False

    @property
    def _axes(self) -> tuple[str, ...]:
        """Those along which it can be asked to move."""
        return "x", "y", "z", "roll", "pitch", "yaw"

    @property
    def _wire_axes(self) -> tuple[int, ...]:
        """Which of x, y and z (0, 1 and 2) have a draw wire, in the order of their readings."""
        return ()

    @property
    def _driver_names(self) -> list[str]:
        """The nodes that its devices need."""
        return []

    @property
    def _imu_errors(self) -> Imu:
        """Zero on a rig with no IMU."""
        return self.imu or Imu(noise_m_s2=0, bias_m_s2=0, noise_rad_s=0, bias_rad_s=0)

    @property
    def servo_names(self) -> tuple[str, ...]:
        """The joints of `servo/state` and `servo/command`."""
        raise NotImplementedError

    @property
    def stepper_names(self) -> tuple[str, ...]:
        """The joints of `stepper/state` and `stepper/command`; none on most kinds of rig."""
        return ()

    @property
    def adjustable_keys(self) -> dict[str, str]:
        """The keys of `--twin`, each with the dotted key of the rig file that it replaces."""
        return {"payload_kg": "payload.mass_kg", "delay_ticks": "loop.delay_ticks"}

    @property
    def fingerprint(self) -> str:
        """Tells rigs apart by their mechanics and loop, whatever their load, limits and gains."""
        return _fingerprint.fingerprint(self)

    @property
    def _actuator_ends_m(self) -> tuple[Array, Array]:
        """Each cable's or leg's fixed end in the rig's frame, and its other in the platform's."""
        raise NotImplementedError

    @property
    def _deck_top_m(self) -> Point3:
        """The middle of the deck's surface at home, in the rig's frame."""
        raise NotImplementedError

    @property
    def _tension_stops_n(self) -> tuple[float, float, float]:
        """The least, the usual and the most that a cable may carry, on a rig that has cables."""
        raise NotImplementedError

    @property
    def _gear_loss(self) -> float:
        """The friction of a servo's gear, as a share of the force that it carries."""
        raise NotImplementedError

    @property
    def _weight_m_s2(self) -> float:
        return GRAVITY_M_S2

    @property
    def _seat_m(self) -> Point3:
        """The point of the deck's surface under a rider, from the point that a pose locates."""
        raise NotImplementedError

    @property
    def _longest_path_m(self) -> float:
        """No two poses that the limits allow are further apart."""
        raise NotImplementedError

    def _rider_points_m(self, occupant: Occupant) -> Array:
        """A rider's centre of mass and head, from the point that a pose locates."""
        limits = self.limits
        heights_m = limits.seated_heights_m if occupant == "seated" else limits.standing_heights_m
        return self._seat_m + np.outer(heights_m, (0, 0, 1))

    def _longest_stop_s(self, occupant: Occupant) -> float:
        """By then any stop must be over.

        A ramp fits in the travel s, and averages over half the deceleration a that it may use. So
        it lasts under 2·√(s/a).
        """
        ramp_s = 2 * math.sqrt(self._longest_path_m / self.limits.stopping_m_s2(occupant))
        return ramp_s + _SETTLING_S

    def _deck_corners_m(self, pose: Array) -> tuple[Array, Array] | None:
        """Those of a square deck, and those of the platform under them. None on other rigs."""
        return None

    def _platform_pose(self, pose: Array) -> Array:
        """Where the body that the actuators hold is in the rig's frame, at a pose of the deck."""
        raise NotImplementedError

    def _drum_angles_rad(self, servo_position: Array) -> dict[str, float]:
        return {}

    def _carrying(self, payload_kg: float) -> Self:
        payload = self.payload.model_copy(update={"mass_kg": payload_kg})
        return self.model_copy(update={"payload": payload})

    def _as(self, kind: type[_Kind], purpose: str) -> _Kind:
        """For what only one kind of rig can do. Raises `InputError`."""
        if not isinstance(self, kind):
            raise InputError(f"{purpose} is not for a {self.kind} rig, which '{self.name}' is")
        return self

    def changed(self, values: Mapping[str, object], origin: str = "rig") -> Self:
        """A validated copy with the given dotted keys replaced. Raises `InputError`."""
        data = self.model_dump()
        for key, value in values.items():
            *sections, last = key.split(".")
            place = data
            for section in sections:
                place = place.setdefault(section, {})
            place[last] = value
        return validate(type(self), data, origin)
