"""What a twin has that the rig file does not tell: a load that sways, and a machine's flaws."""

import math
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from quake_description._bodies import SEATED, STANDING, VERTICAL, Sway
from quake_description.schema import NonNegative, Number, Section

_Frequency = Annotated[Number, Field(ge=0.05, le=30)]
_Damping = Annotated[Number, Field(ge=0, le=2)]
_Gain = Annotated[Number, Field(ge=0.5, le=1.5)]


class _Springs(NamedTuple):
    """The parts of a payload that sway along x and y, and those that bounce along z."""

    horizontal: list[Sway]
    vertical: list[Sway]


class Reality(Section):
    """The defaults are those of the matched twin: a rigid load, and no flaw.

    A standing rider's one horizontal mode is `rider_low_hz`. A rider's values that are None are
    the nominal person's. `load_cell_gain` is repeated over the cells.
    """

    rider: Literal["seated", "standing", "rigid"] = "rigid"
    rider_low_hz: _Frequency | None = None
    rider_high_hz: _Frequency | None = None
    rider_damping: _Damping | None = None
    rider_vertical_hz: _Frequency | None = None
    rider_vertical_damping: _Damping | None = None
    specimen_kg: NonNegative = 0.0
    specimen_hz: _Frequency = 2.0
    specimen_damping: _Damping = 0.02
    gear_loss: Annotated[Number, Field(ge=0, le=0.5)] = 0.0
    stiction_ratio: Annotated[Number, Field(ge=1, le=3)] = 1.0
    cogging_n: Annotated[Number, Field(ge=0, le=200)] = 0.0
    floor_slope: Annotated[Number, Field(ge=0, le=0.05)] = 0.0
    floor_slope_bearing_deg: Number = 0.0
    imu_delay_s: Annotated[Number, Field(ge=0, le=0.1)] = 0.0
    load_cell_gain: Annotated[tuple[_Gain, ...], Field(min_length=1)] = (1.0,)
    rope_stiffening: Annotated[Number, Field(ge=0, le=500)] = 0.0

    @model_validator(mode="after")
    def _modes_are_the_riders(self) -> Self:
        lacks = {"rigid": "rider_", "standing": "rider_high_hz"}.get(self.rider)
        for key, value in self:
            if lacks and key.startswith(lacks) and value is not None:
                raise ValueError(f"a {self.rider} rider has no '{key}'. Add rider=seated")
        return self

    @property
    def _downhill(self) -> tuple[float, float]:
        """The share of gravity that acts along the floor, in x and y."""
        bearing_rad = math.radians(self.floor_slope_bearing_deg)
        return self.floor_slope * math.cos(bearing_rad), self.floor_slope * math.sin(bearing_rad)

    def _springs(self, payload_kg: float) -> _Springs:
        """The rider is what the specimen leaves of the payload."""
        springs, rider_kg = _Springs([], []), payload_kg - self.specimen_kg
        if self.specimen_kg:
            springs.horizontal.append(
                Sway(self.specimen_kg, self.specimen_hz, self.specimen_damping)
            )
        if self.rider != "rigid" and rider_kg > 0:
            modes = SEATED if self.rider == "seated" else STANDING
            for mode, hz in zip(modes, (self.rider_low_hz, self.rider_high_hz), strict=False):
                springs.horizontal.append(mode.of(rider_kg, hz, self.rider_damping))
            springs.vertical.append(
                VERTICAL.of(rider_kg, self.rider_vertical_hz, self.rider_vertical_damping)
            )
        return springs
