"""A cable harness, and the set-up in which cameras watch it."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from quake_description.rig import Camera
from quake_description.schema import NonNegative, Number, Point3, Positive, Section

GIMBAL_SETUP = Path(__file__).parent / "setups" / "gimbal.yaml"
_TAUT_SHARE = 0.97  # of its length, that the ends may be apart

Cameras = dict[Literal["left", "right"], Camera]


class HarnessEnd(Section):
    """A clamp, with the platform at home. `heading` is along the harness, from the fixed end."""

    position_m: Point3
    heading: Point3

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if not any(self.heading):
            raise ValueError("'heading' must not be zero")
        return self


class Harness(Section):
    """If `attached`, its force acts on the twin's platform. `twist_rad` is put in at assembly."""

    attached: StrictBool = False
    length_m: Positive
    diameter_m: Positive
    mass_kg_m: Positive
    ei_n_m2: Positive
    gj_n_m2: Positive
    damping_s: NonNegative
    natural_curvature_1_m: Point3 = (0.0, 0.0, 0.0)
    twist_rad: Annotated[Number, Field(ge=-3, le=3)] = 0.0
    fixed_end: HarnessEnd
    moving_end: HarnessEnd

    @property
    def reach_m(self) -> float:
        """How far the moving end can go in any direction before the harness is taut."""
        span_m = math.dist(self.fixed_end.position_m, self.moving_end.position_m)
        return min(_TAUT_SHARE * self.length_m - span_m, span_m / 2)

    @model_validator(mode="after")
    def _reaches(self) -> Self:
        if self.reach_m <= 0:
            raise ValueError(
                f"the ends must be apart, but by under {_TAUT_SHARE:.0%} of 'length_m'"
            )
        return self


class Gimbal(Section):
    """The outer axis is z, and carries the inner one, y. A gauge turns the outer by a lever."""

    centre_m: Point3
    gauge_arm_m: Positive


class Setup(Section):
    """The moving end is on the `gimbal`, or on a platform if there is none."""

    format_version: Literal[1]
    harness: Harness
    cameras: Annotated[Cameras, Field(min_length=2)]
    gimbal: Gimbal | None = None
