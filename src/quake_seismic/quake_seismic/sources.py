"""From what a user names to the motion that they mean."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from quake_description import _problems
from quake_description.errors import InputError, LimitError
from quake_description.schema import Section, validate
from quake_seismic import _signals, builtin, conditioning
from quake_seismic._excerpt import Excerpt, require_duration
from quake_seismic._signals import Signal
from quake_seismic._towers import on_floor
from quake_seismic.motion import Motion
from quake_seismic.reading import read
from quake_seismic.record import AXES, Record

_NAMES = builtin.DESCRIPTIONS | _signals.DESCRIPTIONS
_MOST_SIMILITUDE = 400
_OF_SIGNALS = {
    "level_m_s2": "--level",
    "frequency_hz": "--frequency",
    "along": "--along",
}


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
    building_damping: float | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    similitude: Annotated[float, Field(ge=1, le=_MOST_SIMILITUDE)] = 1.0
    level_m_s2: float | None = None
    frequency_hz: float | None = None
    duration_s: float | None = None
    along: Literal["x", "y", "z"] | None = None
    frame: Literal["steel", "concrete", "wall"] | None = None
    storey_height_m: float | None = None
    isolated: bool = False
    intensity: str | None = None

    @classmethod
    def from_pairs(cls, pairs: Iterable[str]) -> Self:
        """From KEY=VALUE texts, as an action goal carries them. Raises `InputError`."""
        return validate(cls, dict(pair.partition("=")[::2] for pair in pairs), "source options")

    @property
    def _has_a_building(self) -> bool:
        named = self.floor, self.storeys, self.frame, self.storey_height_m
        return self.isolated or any(value is not None for value in named)

    def to_pairs(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.model_dump(exclude_defaults=True).items()]


@dataclass(frozen=True)
class Source:
    """A record as read, and the options with which to play it."""

    record: Record
    options: SourceOptions
    formula: str | None = None

    def prepared(self) -> Record:
        """The record, trimmed, carried up the building, scaled to a model and cut, as was asked."""
        record, duration_s = self._uncut, self.options.duration_s
        if duration_s is None or self._signal:
            return record
        if excerpt := self._excerpt:
            record = excerpt.of_record(record)
            if excerpt.duration_s == duration_s:
                return record
            note = f"{record.name} has only {excerpt.duration_s:.1f} s after its quiet start"
        else:
            lasts_s = max(component.end_s for component in record.components)
            note = f"{record.name} lasts only {lasts_s:.1f} s, so all is kept"
        return replace(record, notes=(*record.notes, note))

    def band_hz(self, default: tuple[float, float]) -> tuple[float, float]:
        low_hz = default[0] if self.options.low_hz is None else self.options.low_hz
        high_hz = default[1] if self.options.high_hz is None else self.options.high_hz
        return low_hz, high_hz

    def motion(self, dt_s: float, band_hz: tuple[float, float], time_factor: float = 1) -> Motion:
        """The conditioned motion. A formula that nothing is to change is followed exactly."""
        if self._signal:
            return self._signal_motion(self._signal.compressed(time_factor), dt_s, band_hz)
        prepared = self.prepared()
        record = replace(self._uncut, notes=prepared.notes)
        unfiltered = self.options.low_hz is None and self.options.high_hz is None
        if self.formula and self._uncut is self.record and unfiltered and time_factor == 1:
            beat = builtin.sine_beat(self.formula, dt_s)
            kept = np.isin(AXES, [component.axis for component in record.components])
            motion, lead_s = replace(beat, states=beat.states * kept, notes=record.notes), 0.0
        else:
            faster = record if time_factor == 1 else conditioning.compress_time(record, time_factor)
            band_hz = self.band_hz(band_hz)
            if self._excerpt:
                conditioning._require_playable(band_hz, dt_s)
                band_hz = self._excerpt.band_hz(band_hz)
            motion = conditioning.condition(faster, dt_s, band_hz)
            lead_s = conditioning._lead_s(band_hz[0], dt_s)
        if self._excerpt:
            motion = self._excerpt.of_motion(motion, lead_s, time_factor)
        return replace(motion, original=prepared)

    @cached_property
    def _uncut(self) -> Record:
        record = self._of_the_prototype()
        if self.options.similitude == 1:
            return record
        model = conditioning.compress_time(record, 1 / math.sqrt(self.options.similitude))
        return replace(model, history=(*record.history, self._similitude_step))

    @cached_property
    def _excerpt(self) -> Excerpt | None:
        duration_s = self.options.duration_s
        if duration_s is None or self._signal:
            return None
        require_duration(duration_s)
        return Excerpt.strongest(self._uncut, duration_s)

    def _chosen_band_hz(
        self, of_the_rig: tuple[float, float], usual_top_hz: float
    ) -> tuple[float, float] | None:
        """The band that a run is judged in, if not the usual one. It holds a sine's frequency."""
        if not self._signal:
            is_given = self.options.low_hz is not None or self.options.high_hz is not None
            return self.band_hz(of_the_rig) if is_given else None
        low_hz, high_hz = self._signal.band_hz
        if low_hz < high_hz:
            return low_hz, high_hz
        return (of_the_rig[0], high_hz) if high_hz > usual_top_hz else None

    def _within(self, axes: Sequence[str], rig_name: str) -> "Source":
        """Without the x, y or z that a rig lacks. Raises `LimitError` if nothing is left."""
        lacking = [c.axis for c in self.record.components if c.axis in {"x", "y", "z"} - {*axes}]
        if not lacking:
            return self
        if self._signal and self.options.along is None:
            along = self.options.model_copy(update={"along": axes[0]})
            return load_source([self._signal.name], along)
        kept = [c for c in self.record._along_the_axes().components if c.axis not in lacking]
        names = " or ".join(lacking)
        if not kept:
            remedy = f"--along {axes[0]}" if self._signal else f"--axes {axes[0]}=1 with a record"
            raise LimitError(
                f"rig '{rig_name}' does not move in {names}, and {self.record.name} has nothing "
                f"else. Give {remedy}"
            )
        note = f"Rig '{rig_name}' does not move in {names}, so that is left out of the motion"
        record = replace(self.record, components=tuple(kept), notes=(*self.record.notes, note))
        return replace(self, record=record)

    @property
    def _signal(self) -> Signal | None:
        """As the table is to play it."""
        if self.formula not in _signals.DESCRIPTIONS:
            return None
        return _stated_signal(self.formula, self.options).compressed(self.options.similitude**-0.5)

    @property
    def _similitude_step(self) -> str:
        ratio = self.options.similitude
        return f"For a 1:{ratio:g} model, divided time by {ratio**0.5:.4g} at equal acceleration"

    def _of_the_prototype(self) -> Record:
        options = self.options
        record = conditioning.trim(self.record) if options.trim else self.record
        if not options._has_a_building:
            return record
        if options.floor is None or options.storeys is None:
            raise _problems.error("building_incomplete")
        return on_floor(
            record,
            options.floor,
            options.storeys,
            frame=options.frame,
            storey_height_m=options.storey_height_m,
            isolated=options.isolated,
            period_s=options.building_period_s,
            damping=options.building_damping,
        )

    def _signal_motion(self, signal: Signal, dt_s: float, band_hz: tuple[float, float]) -> Motion:
        motion = replace(signal.motion(dt_s), notes=self.record.notes)
        if self.options.similitude != 1:
            motion = replace(motion, history=(self._similitude_step, *motion.history))
        if band_hz[0] <= signal.band_hz[0] and signal.band_hz[1] <= band_hz[1]:
            return motion
        return motion.noted(
            f"The {signal.name} leaves the rig's band of {band_hz[0]:g} to {band_hz[1]:g} Hz, "
            "where the table follows less closely"
        )


def load_source(sources: Sequence[str | Path], options: SourceOptions | None = None) -> Source:
    """A motion's or a test signal's name, record files, or a folder. Raises `InputError`."""
    options = options or SourceOptions()
    name = next((str(source) for source in sources if source in _NAMES), None)
    if name and len(sources) > 1:
        raise InputError(f"{name} is a whole motion, so it cannot go with another source")
    if name in _signals.DESCRIPTIONS:
        record = _stated_signal(name, options).record()
        if Path(name).exists():
            note = f"This is the test signal. For the file or folder of that name, write ./{name}"
            record = replace(record, notes=(note,))
    elif stray := [flag for key, flag in _OF_SIGNALS.items() if getattr(options, key) is not None]:
        raise InputError(f"{stray[0]} is only for a sweep, noise or a sine. Leave it out")
    elif name:
        record = builtin.named_record(name, options.seed, options.axes)
    else:
        record = read(sources, units=options.units, dt_s=options.dt_s, axes=options.axes)
        return Source(record, options)
    for flag, what, value in (("--units", "unit", options.units), ("--dt", "step", options.dt_s)):
        if value is not None:
            note = f"{flag} is ignored, as {name} has its own {what}"
            record = replace(record, notes=(*record.notes, note))
    is_formula = name in builtin.SINE_BEATS_M or name in _signals.DESCRIPTIONS
    return Source(record, options, name if is_formula else None)


def _stated_signal(name: str, options: SourceOptions) -> Signal:
    def stated(value: float | None, default: float) -> float:
        return default if value is None else value

    if options.axes is not None:
        raise InputError(f"--axes chooses among a record's channels. Give the {name} --along")
    if options.trim or options._has_a_building:
        raise InputError(f"--trim, --floor and --storeys are for a record, not for a {name}")
    band_hz = (
        stated(options.low_hz, _signals.BAND_HZ[0]),
        stated(options.high_hz, _signals.BAND_HZ[1]),
    )
    if name != "sine" and options.frequency_hz is not None:
        raise InputError(f"--frequency is only for a sine. Give the {name} --band LOW HIGH")
    if name == "sine":
        if options.frequency_hz is None or (options.low_hz, options.high_hz) != (None, None):
            raise InputError("a sine needs --frequency HZ, and takes no --band")
        band_hz = options.frequency_hz, options.frequency_hz
    level_m_s2 = stated(options.level_m_s2, _signals.LEVEL_M_S2)
    duration_s = stated(options.duration_s, _signals.DURATION_S)
    return Signal(name, level_m_s2, band_hz, duration_s, options.along or "x", options.seed)
