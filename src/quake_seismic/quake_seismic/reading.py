"""One `read` for every format."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from quake_description import _problems
from quake_description.errors import InputError
from quake_description.schema import _named_path
from quake_seismic import _last_look
from quake_seismic._channels import Channel, opened
from quake_seismic._choosing import chosen
from quake_seismic._gathering import MAX_BYTES as MAX_BYTES
from quake_seismic._gathering import MAX_FILES as MAX_FILES
from quake_seismic._gravity import carries_gravity, without_gravity
from quake_seismic.axes import _Placement
from quake_seismic.formats.file import File
from quake_seismic.record import AXES, Component, Record
from quake_seismic.sampling import STEP_RANGE_S, even_acceleration, settle_unit
from quake_seismic.units import EXAMPLES, Unit, parse_unit


def read(
    paths: str | Path | Sequence[str | Path],
    *,
    units: str | None = None,
    dt_s: float | None = None,
    axes: str | None = None,
) -> Record:
    """Read files, folders or archives into one record. The content decides the format.

    `units` and `dt_s` are for files that do not state them. `axes`, such as `x=2,y=1,z=-3`, takes
    the channels as they are, whatever their directions. Raises `InputError`.
    """
    named, unit = _checked(paths, units, dt_s)
    files, channels = opened(named, dt_s)
    channels, placements = chosen(channels, axes)
    used = [channels[placement.index] for placement in placements]
    with np.errstate(all="ignore"):
        components = _components(used, placements, unit)
    notes = [note for file in files for note in file.notes]
    notes += _alignment_notes(components)
    name = named[0].absolute().name + (f" and {len(named) - 1} more" if len(named) > 1 else "")
    history = tuple(map(_step, used, placements, components))
    record = Record(name, tuple(components), history, tuple(notes), _checksums(files))
    if any(placement.toward and placement.toward[2] for placement in placements):
        record = record._along_the_axes()
    if carries_gravity(record):
        record = without_gravity(record, may_turn=axes is None)
    else:
        for channel, component in zip(used, components, strict=True):
            _last_look.require_shaking(channel, component)
    doubts = [*_last_look.of_mixed_stations(used), *_last_look.doubts(record)]
    return replace(
        record,
        notes=tuple(dict.fromkeys([*record.notes, *doubts])),
        _is_doubted=bool(doubts) or any(channel.file._is_doubted for channel in used),
    )


def _checked(
    paths: str | Path | Sequence[str | Path], units: str | None, dt_s: float | None
) -> tuple[list[Path], Unit | None]:
    names = [paths] if isinstance(paths, str | Path) else paths
    named = [_named_path(name, "a source") for name in names]
    if not named:
        raise InputError("no source was given. Name a record's files, or see `quake list`")
    unit = None if units is None else parse_unit(units)
    if units is not None and unit is None:
        raise _problems.error("unit_unknown", unit=units, examples=EXAMPLES)
    if dt_s is not None and not STEP_RANGE_S[0] <= dt_s <= STEP_RANGE_S[1]:
        raise _problems.error(
            "step_out_of_range", given_s=dt_s, least_s=STEP_RANGE_S[0], most_s=STEP_RANGE_S[1]
        )
    return named, unit


def _checksums(files: list[File]) -> tuple[tuple[str, str], ...]:
    return tuple((file.path.name, hashlib.sha256(file.content).hexdigest()) for file in files)


def _components(
    channels: list[Channel], placements: list[_Placement], given: Unit | None
) -> list[Component]:
    starts_s = [channel.trace.start_s for channel in channels]
    known_s = [start_s for start_s in starts_s if start_s is not None]
    offsets_s = np.subtract(known_s, min(known_s)) if len(known_s) == len(starts_s) else None

    components = []
    for number, channel in enumerate(channels):
        file, trace = channel.file, channel.trace
        _, axis, sign, toward, _ = placements[number]
        unit = settle_unit(file, trace, given)
        if unit.angular != (AXES.index(axis) >= 3):
            raise file.error(f"the unit of '{trace.name}' does not suit the axis {axis}")
        values, dt_s = even_acceleration(file, trace, unit)
        _last_look.look_at_channel(channel, unit)
        start_s = 0.0 if offsets_s is None else float(offsets_s[number])
        components.append(Component(trace.name, axis, dt_s, sign * values, start_s, toward))
    if max(c.start_s for c in components) > min(c.end_s for c in components):
        raise channels[0].file.error("the channels do not overlap in time: not one earthquake")
    return components


def _step(channel: Channel, placement: _Placement, component: Component) -> str:
    where = f"at a bearing of {component._label}" if placement.toward else f"as {placement.axis}"
    return (
        f"Read '{component.name}' of {channel.file.path.name} ({channel.file._format_name}) {where}"
        f"{', negated' * (placement.sign < 0)}{', by order' * placement.by_order}"
    )


def _alignment_notes(components: list[Component]) -> list[str]:
    spans = {(component.start_s, round(component.end_s, 9)) for component in components}
    notes = []
    if len(spans) > 1:
        notes.append("The components differ in start or length, so they are aligned and padded")
    if len({round(component.dt_s, 9) for component in components}) > 1:
        notes.append("The components differ in time step, so they are resampled to the shortest")
    return notes
