"""The rig file of a Stewart-Gough platform: six legs between a base and a moving platform."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from quake_description.arrays import Array
from quake_description.rig import GRAVITY_M_S2, Imu, Rig, _GearLoss
from quake_description.schema import NonNegative, Number, Point3, Positive, Section

_DECK_HALF_THICKNESS_M = 0.04  # as it is drawn
_STROKES_IN_THE_LONGEST_PATH = 8  # generous: slanted legs move the platform further than they grow

Joints = Annotated[tuple[Point3, ...], Field(min_length=6, max_length=6)]


class Geometry(Section):
    """Leg i joins `base_joints_m[i]`, in the rig's frame, to `platform_joints_m[i]`, in its own."""

    base_joints_m: Joints
    platform_joints_m: Joints


class Body(Section):
    """The platform's centre of mass is its origin. The payload is a point mass there."""

    mass_kg: Positive
    inertia_kg_m2: tuple[Positive, Positive, Positive]


class LegPart(Section):
    """`centre_m` is from the part's own joint. The inertia is across the leg; it has none along."""

    mass_kg: Positive
    centre_m: NonNegative
    inertia_kg_m2: Positive


class Legs(Section):
    """`stroke_m` is either way from home. `max_condition` keeps the platform from a singularity."""

    cylinder: LegPart
    piston: LegPart
    stroke_m: Positive
    max_speed_m_s: Positive
    max_force_n: Positive
    max_condition: Annotated[Number, Field(gt=1)]
    force_lag_s: NonNegative
    dry_friction_n: NonNegative
    encoder_step_m: Positive
    gear_loss: _GearLoss = 0.06


class HexapodGains(Section):
    """The paper's gains are each a pair, for translation and for rotation."""

    paper_kp: tuple[NonNegative, NonNegative]
    paper_kd: tuple[NonNegative, NonNegative]
    kp_1_s2: NonNegative
    kd_1_s: NonNegative
    ki_1_s3: NonNegative
    observer_hz: NonNegative = 0.0


class HexapodRig(Rig, Geometry):
    """Any 6-6 or 6-3 layout. The platform is level at `home_m`."""

    kind: Literal["hexapod"]
    imu: Imu
    home_m: Point3
    gravity_m_s2: NonNegative = GRAVITY_M_S2
    platform: Body
    legs: Legs
    gains: HexapodGains

    @property
    def has_rotations(self) -> bool:
        return True

    @property
    def _actuator_ends_m(self) -> tuple[Array, Array]:
        return np.array(self.base_joints_m), np.array(self.platform_joints_m)

    @property
    def _deck_top_m(self) -> Point3:
        x_m, y_m, z_m = self.home_m
        return x_m, y_m, z_m + _DECK_HALF_THICKNESS_M

    @property
    def _weight_m_s2(self) -> float:
        return self.gravity_m_s2

    @property
    def _gear_loss(self) -> float:
        return self.legs.gear_loss

    @property
    def _seat_m(self) -> Point3:
        return 0.0, 0.0, _DECK_HALF_THICKNESS_M

    @property
    def _longest_path_m(self) -> float:
        return _STROKES_IN_THE_LONGEST_PATH * self.legs.stroke_m

    def _platform_pose(self, pose: Array) -> Array:
        return np.concatenate([pose[:3] + self.home_m, pose[3:]])

    @property
    def servo_names(self) -> tuple[str, ...]:
        return tuple(f"leg_{number}" for number in range(1, 7))

    @property
    def adjustable_keys(self) -> dict[str, str]:
        return super().adjustable_keys | {"leg_friction_n": "legs.dry_friction_n"}

    @property
    def platform_radius_m(self) -> float:
        return float(np.linalg.norm(self.platform_joints_m, axis=1).max())
