"""A cable harness, and the set-up in which cameras watch it."""

import bisect
import math
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from quake_description.rig import Camera
from quake_description.schema import NonNegative, Number, Point3, Positive, Section

GIMBAL_SETUP = Path(__file__).parent / "setups" / "gimbal.yaml"
_TAUT_SHARE = 0.97  # of its length, that the ends may be apart
_LEAST_DIAMETERS = 10  # between the ends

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
    floor_friction: Annotated[Number, Field(ge=0, le=2)] = 0.5
    fixed_end: HarnessEnd
    moving_end: HarnessEnd

    @property
    def reach_m(self) -> float:
        """How far the moving end can go in any direction, before it is taut or the ends meet."""
        return min(self._spare_m(0.0, 0.0))

    def _spare_m(self, x_m: float, y_m: float) -> tuple[float, float]:
        """What is left before it is taut, and before its ends meet, at the worst of this travel."""
        apart_m = np.abs(np.subtract(self.moving_end.position_m, self.fixed_end.position_m))
        travel_m = np.array([x_m, y_m, 0.0])
        least_m = min(_LEAST_DIAMETERS * self.diameter_m, math.hypot(*apart_m) / 2)
        return (
            _TAUT_SHARE * self.length_m - math.hypot(*(apart_m + travel_m)),
            math.hypot(*np.maximum(apart_m - travel_m, 0)) - least_m,
        )

    def _require_travel(self, x_m: float, y_m: float, overtravel_m: float) -> None:
        """Raises `ValueError` unless it can follow the platform to every corner."""
        slack_m, gap_m = self._spare_m(x_m + overtravel_m, y_m + overtravel_m)
        if min(slack_m, gap_m) >= 0:
            return
        tried_m = np.linspace(0, max(x_m, y_m) + overtravel_m, 2001)
        beyond = bisect.bisect(tried_m, False, key=lambda m: min(self._spare_m(m, m)) < 0)
        most_m = max(math.floor(1000 * (tried_m[beyond - 1] - overtravel_m)), 0) / 1000
        needed_m = math.ceil(100 * (self.length_m - slack_m / _TAUT_SHARE)) / 100
        remedy = (
            f"lengthen 'harness.length_m' to {needed_m:g} m"
            if gap_m >= 0
            else "move 'harness.fixed_end' out of the moving end's way"
        )
        raise ValueError(
            f"'travel_m': the attached harness allows only {most_m:.3f} m in x and y. "
            f"Reduce the travel, or {remedy}"
        )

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
