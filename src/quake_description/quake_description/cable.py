"""The rig file of a cable table: winches pull a platform across the floor, and screws may lift it.

The rig's frame has its origin on the floor under the platform's home centre, with z up.
"""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from quake_description._bodies import Sway
from quake_description.arrays import Array
from quake_description.devices import Devices
from quake_description.harness import Cameras, Harness
from quake_description.rig import Payload, Rig, Trips, _GearLoss
from quake_description.schema import Count, NonNegative, Number, Point2, Point3, Positive, Section

_RAD_S_PER_RPM = math.tau / 60
_SHORTEST_CABLE_M = 0.05
_MOST_CABLES = 8
_LEAST_SINE = 0.5  # of the angle between two directions that draw wires must tell apart
_LEAST_HOLD = 0.25  # four cables give this across an axis if each is splayed by 7°


class SeatedPayload(Payload):
    """A load whose centre of mass is `offset_m` from the deck's centre, and `height_m` high."""

    offset_m: NonNegative
    offset_bearing_deg: Number
    height_m: Positive
    gyration_radius_m: NonNegative
    sprung_kg: NonNegative = 0.0
    mode_hz: Annotated[Number, Field(ge=0.05, le=30)] = 2.0
    mode_damping: Annotated[Number, Field(ge=0, le=2)] = 0.02

    @property
    def _sways(self) -> list[Sway]:
        sprung_kg = min(self.sprung_kg, self.mass_kg)
        return [Sway(sprung_kg, self.mode_hz, self.mode_damping)] if sprung_kg else []

    @property
    def offset_xy_m(self) -> Array:
        bearing_rad = math.radians(self.offset_bearing_deg)
        return self.offset_m * np.array([math.cos(bearing_rad), math.sin(bearing_rad)])


class Platform(Section):
    """The empty platform. Its mass includes the deck's, which counts only if that is lifted."""

    mass_kg: Positive
    deck_mass_kg: NonNegative = 0.0
    yaw_inertia_kg_m2: Positive
    centre_height_m: Positive
    side_m: Positive
    deck_height_m: Positive
    caster_square_m: Positive
    floor_friction: Annotated[Number, Field(ge=0, le=1)]


class Cable(Section):
    """One cable, from the winch's exit point (rig frame) to the platform (its own frame)."""

    anchor_m: Point2
    attachment_m: Point2


class Rope(Section):
    """What the cables are made of, and the tensions that they may carry."""

    height_m: Positive
    ea_n: Annotated[Number, Field(ge=1e3, le=1e8)]
    series_stiffness_n_m: Annotated[Number, Field(ge=1e3, le=1e8)]
    damping_s: Annotated[Number, Field(ge=0, le=0.01)]
    min_tension_n: Positive
    max_tension_n: Positive
    pretension_n: NonNegative

    @model_validator(mode="after")
    def _tensions_are_ordered(self) -> Self:
        if self.min_tension_n >= self.max_tension_n or self.pretension_n > self.max_tension_n:
            raise ValueError("max_tension_n must exceed min_tension_n and be at least pretension_n")
        return self


class Winch(Section):
    """A servo motor, gearbox and drum. Torques are at the motor, friction at the cable."""

    drum_radius_m: Positive
    gear_ratio: Positive
    rotor_inertia_kg_m2: Positive
    rated_torque_n_m: Positive
    peak_torque_n_m: Positive
    max_speed_rpm: Positive
    viscous_friction_n_s_m: NonNegative
    dry_friction_n: NonNegative
    torque_lag_s: NonNegative
    counts_per_turn: Count
    speed_loop_hz: Annotated[Number, Field(gt=0, le=100)]
    speed_integral_s: Positive
    speed_filter_s: NonNegative
    gear_loss: _GearLoss = 0.06
    cogs_per_turn: Count = 24

    @property
    def metres_per_rad(self) -> float:
        """Cable wound in for each radian of the motor."""
        return self.drum_radius_m / self.gear_ratio

    @property
    def equivalent_mass_kg(self) -> float:
        """The rotor's inertia as the cable feels it."""
        return self.rotor_inertia_kg_m2 / self.metres_per_rad**2

    @property
    def max_speed_rad_s(self) -> float:
        return self.max_speed_rpm * _RAD_S_PER_RPM


class Screws(Section):
    """The four stepper-driven ball screws at the deck's corners.

    A stepper's torque falls as 1 / sqrt(1 + (speed / corner speed)²).
    """

    lead_m: Positive
    efficiency: Annotated[Number, Field(gt=0, le=1)]
    inertia_kg_m2: Positive
    holding_torque_n_m: Positive
    corner_speed_rpm: Positive
    max_speed_rpm: Positive
    torque_fraction: Annotated[Number, Field(gt=0, le=1)]
    steps_per_turn: Count
    counts_per_turn: Count

    @property
    def metres_per_rad(self) -> float:
        return self.lead_m / math.tau

    @property
    def corner_speed_rad_s(self) -> float:
        return self.corner_speed_rpm * _RAD_S_PER_RPM

    @property
    def max_speed_rad_s(self) -> float:
        return self.max_speed_rpm * _RAD_S_PER_RPM


class Sensors(Section):
    """Load cells and draw-wire sensors. The z wire runs straight from the platform to the deck."""

    load_cell_noise_n: NonNegative
    draw_wire_step_m: Positive | None = None
    draw_wire_x: Cable | None = None
    draw_wire_y: Cable | None = None
    draw_wire_z_home_m: Positive | None = None

    @property
    def home_lengths_m(self) -> Array:
        """Of the draw wires that the rig has, in the order x, y, z."""
        level = [math.dist(line[:2], line[2:]) for line in self._level_wires_m]
        return np.array([*level, *filter(None, [self.draw_wire_z_home_m])])

    @property
    def _level_wires_m(self) -> Array:
        """A row for each of the x and y wires that the rig has: its anchor, then its attachment."""
        wires = filter(None, (self.draw_wire_x, self.draw_wire_y))
        return np.array([(*wire.anchor_m, *wire.attachment_m) for wire in wires]).reshape(-1, 4)


class CableTrips(Trips):
    slack_n: Positive
    overload_n: Positive
    disagreement_m: Positive = 0.015
    skew_m: Positive = 0.003
    speed_error_m_s: Positive = 0.2


class Gains(Section):
    """Feedback gains; docs/method.md says where each acts."""

    paper_kp_1_s2: NonNegative
    paper_kd_1_s: NonNegative
    winch_kp_1_s2: NonNegative
    winch_kd_1_s: NonNegative
    tension: Number
    prediction: Number
    speed_kp_1_s: NonNegative
    tension_rate_s: Number = 0.0
    observer_hz: NonNegative = 0.0


class CableRig(Rig):
    """A cable table with three to eight cables in any layout. An axis with no travel is held."""

    kind: Literal["cable"]
    payload: SeatedPayload
    trips: CableTrips
    travel_m: tuple[NonNegative, NonNegative, NonNegative]
    platform: Platform
    cables: Annotated[tuple[Cable, ...], Field(min_length=3, max_length=_MOST_CABLES)]
    rope: Rope
    winch: Winch
    screws: Screws | None = None
    sensors: Sensors
    gains: Gains
    devices: Devices | None = None
    harness: Harness | None = None
    cameras: Cameras = Field(default_factory=dict)

    @model_validator(mode="after")
    def _parts_go_together(self) -> Self:
        sensors = self.sensors
        if not any(self.travel_m[:2]):
            raise ValueError("'travel_m' must be above 0 in x or in y")
        if self.screws:
            if not self.platform.deck_mass_kg:
                raise ValueError("'screws' lift the deck, so give its 'platform.deck_mass_kg'")
        elif self.travel_m[2]:
            raise ValueError(
                f"'travel_m' is {self.travel_m[2]:g} m in z, but there are no 'screws' to lift the "
                "deck. Describe them, or make it 0"
            )
        elif sensors.draw_wire_z_home_m:
            raise ValueError(
                "'sensors.draw_wire_z_home_m' measures a lift, but there are no 'screws'. "
                "Take it out"
            )
        if self._wire_axes and not sensors.draw_wire_step_m:
            raise ValueError("'sensors.draw_wire_step_m' is missing, and draw wires need it")
        for axis, name in enumerate("xy" if sensors._level_wires_m.size else ""):
            if self.travel_m[axis] and axis not in self._wire_axes:
                raise ValueError(
                    f"'sensors.draw_wire_{name}' is missing. Give a draw wire for each horizontal "
                    "axis that has travel, or for neither"
                )
        if self.devices:
            self.devices.require_one_for_each(len(self.cables))
            self.devices._require_parts(
                lift=self.has_lift, imu=self.imu is not None, wires=len(self._wire_axes)
            )
        return self

    @model_validator(mode="after")
    def _geometry_is_usable(self) -> Self:
        level = {"x": self.sensors.draw_wire_x, "y": self.sensors.draw_wire_y}
        wires = {f"sensors.draw_wire_{name}": wire for name, wire in level.items() if wire}
        for key, line in {
            **{f"cables[{i}]": c for i, c in enumerate(self.cables)},
            **wires,
        }.items():
            beyond_m = np.abs(np.subtract(line.anchor_m, line.attachment_m)) - self.travel_m[:2]
            if beyond_m.max() < _SHORTEST_CABLE_M:
                raise ValueError(
                    f"'{key}': the platform would reach its anchor. Move it, or reduce 'travel_m'"
                )
        if not (self.travel_m[0] or self._cables_hold(0)):
            raise ValueError(
                "'cables' all run along y, so they cannot hold x. Splay them, or turn the rig's "
                "frame so that they run along x"
            )
        spans_m = [np.subtract(wire.anchor_m, wire.attachment_m) for wire in wires.values()]
        along = [span_m / np.linalg.norm(span_m) for span_m in spans_m]
        if len(along) == 2 and abs(np.linalg.det(along)) < _LEAST_SINE:
            raise ValueError("'sensors': the x and y draw wires must be at least 30° apart")
        if len(along) == 1 and abs(along[0][self._wire_axes[0]]) < _LEAST_SINE:
            raise ValueError(f"'{next(iter(wires))}' must run within 60° of its axis")
        if self.harness and self.harness.attached:
            self.harness._require_travel(*self.travel_m[:2], self.trips.overtravel_m)
        rope, trips = self.rope, self.trips
        if not (trips.slack_n < rope.min_tension_n and rope.max_tension_n < trips.overload_n):
            raise ValueError("'trips.slack_n' and 'trips.overload_n' must enclose the rope's range")
        if self.platform.deck_mass_kg >= self.platform.mass_kg:
            raise ValueError("'platform.deck_mass_kg' must be less than 'platform.mass_kg'")
        if self.payload.offset_m > self.platform.side_m / 2:
            raise ValueError("'payload.offset_m' must be at most half of 'platform.side_m'")
        return self

    @property
    def has_cables(self) -> bool:
        return True

    @property
    def has_drivers(self) -> bool:
        return self.devices is not None

    @property
    def _axes(self) -> tuple[str, ...]:
        return tuple(name for name, travel_m in zip("xyz", self.travel_m, strict=True) if travel_m)

    @property
    def _wire_axes(self) -> tuple[int, ...]:
        sensors = self.sensors
        wires = sensors.draw_wire_x, sensors.draw_wire_y, sensors.draw_wire_z_home_m
        return tuple([axis for axis, wire in enumerate(wires) if wire])

    @property
    def _driver_names(self) -> list[str]:
        return self.devices._names if self.devices else []

    def _cables_hold(self, axis: int) -> bool:
        """Whether they pull enough along x (0) or y (1) to steer the platform there, at home."""
        spans_m = self.anchors_m - self.attachments_m
        return bool(np.linalg.norm(spans_m[:, axis] / np.hypot(*spans_m.T)) > _LEAST_HOLD)

    @property
    def _lift(self) -> Screws:
        """For code that runs only on a rig with a lift."""
        assert self.screws is not None
        return self.screws

    @property
    def _lift_m_per_rad(self) -> float:
        return self.screws.metres_per_rad if self.screws else 0.0

    @property
    def _actuator_ends_m(self) -> tuple[Array, Array]:
        heights_m = np.full((len(self.cables), 1), self.rope.height_m)
        return np.hstack([self.anchors_m, heights_m]), np.hstack([self.attachments_m, heights_m])

    @property
    def _deck_top_m(self) -> Point3:
        return 0.0, 0.0, self.platform.deck_height_m

    @property
    def _gear_loss(self) -> float:
        return self.winch.gear_loss

    @property
    def _seat_m(self) -> Point3:
        x_m, y_m = self.payload.offset_xy_m
        return float(x_m), float(y_m), 0.0

    @property
    def _longest_path_m(self) -> float:
        return 2 * math.hypot(*self.travel_m)

    @property
    def _tension_stops_n(self) -> tuple[float, float, float]:
        least_n = self.rope.min_tension_n
        return least_n, max(self.rope.pretension_n, least_n + 1), self.rope.max_tension_n

    def _deck_corners_m(self, pose: Array) -> tuple[Array, Array]:
        angles_rad = pose[5] + np.radians([45, 135, 225, 315])
        radius_m = self.platform.side_m / math.sqrt(2)
        corners_m = radius_m * np.column_stack([np.cos(angles_rad), np.sin(angles_rad), [0] * 4])
        deck_m = pose[:3] + self._deck_top_m
        return corners_m + deck_m, corners_m + (pose[0], pose[1], self.rope.height_m)

    def _platform_pose(self, pose: Array) -> Array:
        """The platform stays flat on the floor, and only its deck rises."""
        x_m, y_m, _, _, _, yaw_rad = pose
        return np.array([x_m, y_m, 0.0, 0.0, 0.0, yaw_rad])

    def _drum_angles_rad(self, servo_position: Array) -> dict[str, float]:
        angles_rad = (servo_position / self.winch.gear_ratio).tolist()
        return dict(zip(self.servo_names, angles_rad, strict=False))

    @property
    def servo_names(self) -> tuple[str, ...]:
        return tuple(f"winch_{number}" for number in range(1, len(self.cables) + 1))

    @property
    def stepper_names(self) -> tuple[str, ...]:
        """Anticlockwise from the corner at +x, +y."""
        return ("screw_1", "screw_2", "screw_3", "screw_4") if self.screws else ()

    @property
    def adjustable_keys(self) -> dict[str, str]:
        return super().adjustable_keys | {
            "payload_offset_m": "payload.offset_m",
            "cable_ea_n": "rope.ea_n",
            "floor_friction": "platform.floor_friction",
            "winch_dry_friction_n": "winch.dry_friction_n",
            "winch_viscous_friction_n_s_m": "winch.viscous_friction_n_s_m",
        }

    @property
    def anchors_m(self) -> Array:
        return np.array([cable.anchor_m for cable in self.cables])

    @property
    def attachments_m(self) -> Array:
        return np.array([cable.attachment_m for cable in self.cables])

    @property
    def moving_mass_kg(self) -> float:
        return self.platform.mass_kg + self.payload.mass_kg

    @property
    def centre_of_mass_m(self) -> Point3:
        """Of platform and payload together, in the platform's frame, with the deck at home."""
        share = self.payload.mass_kg / self.moving_mass_kg
        x_m, y_m = share * self.payload.offset_xy_m
        z_m = share * self.payload.height_m + (1 - share) * self.platform.centre_height_m
        return float(x_m), float(y_m), z_m

    @property
    def yaw_inertia_kg_m2(self) -> float:
        """Of platform and payload together, about their centre of mass."""
        load = self.payload
        reduced_mass_kg = self.platform.mass_kg * load.mass_kg / self.moving_mass_kg
        own_kg_m2 = self.platform.yaw_inertia_kg_m2 + load.mass_kg * load.gyration_radius_m**2
        return own_kg_m2 + reduced_mass_kg * load.offset_m**2
