"""From what a user names to the motion that they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from quake_description import _problems
from quake_description.errors import InputError
from quake_description.schema import Section, validate
from quake_seismic import builtin, conditioning
from quake_seismic.building import floor_motion
from quake_seismic.motion import Motion
from quake_seismic.reading import read
from quake_seismic.record import Record


class SourceOptions(Section):
    """How to read and prepare a source. The band is the rig's unless a corner is given here."""

    units: str | None = None
    dt_s: float | None = None
    axes: str | None = None
    trim: bool = False
    low_hz: float | None = None
    high_hz: float | None = None
    floor: int | None = None
    storeys: int | None = None
    building_period_s: float | None = None
    building_damping: float = 0.02
    seed: Annotated[int, Field(ge=0)] = 0

    @classmethod
    def from_pairs(cls, pairs: Iterable[str]) -> Self:
        """From KEY=VALUE texts, as an action goal carries them. Raises `InputError`."""
        return validate(cls, dict(pair.partition("=")[::2] for pair in pairs), "source options")

    def to_pairs(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.model_dump(exclude_defaults=True).items()]


@dataclass(frozen=True)
class Source:
    """A record as read, and the options with which to play it."""

    record: Record
    options: SourceOptions
    formula: str | None = None

    def prepared(self) -> Record:
        """The record, trimmed and carried up the building if that was asked for."""
        options = self.options
        record = conditioning.trim(self.record) if options.trim else self.record
        if options.floor is None and options.storeys is None:
            return record
        if options.floor is None or options.storeys is None:
            raise _problems.error("building_incomplete")
        building = options.storeys, options.building_period_s, options.building_damping
        return floor_motion(record, options.floor, *building)

    def band_hz(self, default: tuple[float, float]) -> tuple[float, float]:
        low_hz = default[0] if self.options.low_hz is None else self.options.low_hz
        high_hz = default[1] if self.options.high_hz is None else self.options.high_hz
        return low_hz, high_hz

    def motion(self, dt_s: float, band_hz: tuple[float, float], time_factor: float = 1) -> Motion:
        """The conditioned motion. A formula that nothing is to change is followed exactly."""
        record = self.prepared()
        unfiltered = self.options.low_hz is None and self.options.high_hz is None
        if self.formula and record is self.record and unfiltered and time_factor == 1:
            return replace(builtin.sine_beat(self.formula, dt_s), original=record)
        faster = record if time_factor == 1 else conditioning.compress_time(record, time_factor)
        motion = conditioning.condition(faster, dt_s, self.band_hz(band_hz))
        return replace(motion, original=record)


def load_source(sources: Sequence[str | Path], options: SourceOptions | None = None) -> Source:
    """A motion's name, record files, or a folder of them. Raises `InputError`."""
    options = options or SourceOptions()
    names = [str(source) for source in sources if source in builtin.DESCRIPTIONS]
    if not names:
        record = read(sources, units=options.units, dt_s=options.dt_s, axes=options.axes)
        return Source(record, options)
    if len(sources) > 1:
        raise InputError(f"{names[0]} is a whole motion, so it cannot go with another source")
    record = builtin.named_record(names[0], options.seed, options.axes)
    return Source(record, options, names[0] if names[0] in builtin.SINE_BEATS_M else None)
