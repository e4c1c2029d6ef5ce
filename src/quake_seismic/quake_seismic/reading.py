"""One `read` for every format."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quake_description import _problems
from quake_description.errors import InputError
from quake_description.schema import _named_path
from quake_seismic import axes as axis_names
from quake_seismic.formats import (
    afad,
    cosmos,
    csmip,
    esm,
    geonet,
    jma,
    knet,
    peer,
    seed,
    smc,
    table,
)
from quake_seismic.formats.file import File, NotARecordError, Trace
from quake_seismic.record import AXES, Component, Record
from quake_seismic.sampling import STEP_RANGE_S, even_acceleration, settle_unit
from quake_seismic.units import EXAMPLES, Unit, parse_unit

MAX_BYTES = 64 << 20
MAX_FILES = 100
_FORMATS: tuple[Any, ...] = (seed, peer, knet, jma, geonet, csmip, cosmos, smc, esm, afad, table)
_NOT_MOTION = re.compile(
    r"(?<![a-z])(gyr|gyro|gyroscope|euler|quat|quaternion|mag|magnetometer|temp|temperature"
    r"|pressure|battery|status|force|packet ?counter)(?![a-z])"
)


@dataclass
class _Channel:
    file: File
    trace: Trace
    format_name: str


def read(
    paths: str | Path | Sequence[str | Path],
    *,
    units: str | None = None,
    dt_s: float | None = None,
    axes: str | None = None,
) -> Record:
    """Read files, or folders of them, into one record. The content decides the format.

    `units` and `dt_s` are for files that do not state them. `axes`, such as `x=2,y=1,z=-3`,
    overrides the mapping of channels to axes. Raises `InputError`.
    """
    named, unit = _checked(paths, units, dt_s)
    files, channels = _opened(named, dt_s)
    with np.errstate(all="ignore"):
        components, history = _components(channels, unit, axes)
    notes = [note for file in files for note in file.notes] + _alignment_notes(components)
    name = named[0].absolute().name + (f" and {len(named) - 1} more" if len(named) > 1 else "")
    return Record(name, tuple(components), history, tuple(dict.fromkeys(notes)), _checksums(files))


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


def _opened(named: list[Path], dt_s: float | None) -> tuple[list[File], list[_Channel]]:
    files = _load(named, dt_s)
    channels = [channel for file in files for channel in _channels(file, file.path in named)]
    if not channels:
        place = ", ".join(map(str, named))
        raise InputError(f"{place}: holds no time history. Name a record's data files")
    return files, channels


def _checksums(files: list[File]) -> tuple[tuple[str, str], ...]:
    return tuple((file.path.name, hashlib.sha256(file.content).hexdigest()) for file in files)


def _load(named: list[Path], dt_s: float | None) -> list[File]:
    paths: list[Path] = []
    try:
        for path in named:
            if path.is_dir():
                paths += sorted(p for p in path.iterdir() if p.is_file() and p.name[0] != ".")
            elif path.is_file():
                paths.append(path)
            else:
                raise InputError(f"{path}: no such file, folder or motion. See `quake list`")
        paths = list(dict.fromkeys(paths))
        size = sum(path.stat().st_size for path in paths)
        if len(paths) > MAX_FILES or size > MAX_BYTES:
            raise InputError(
                f"{named[0]}: {size / 2**20:.0f} MiB in {len(paths)} file(s) is over the limit of "
                f"{MAX_BYTES >> 20} MiB or {MAX_FILES} files. Name one record's files only"
            )
        files = [File(path, path.read_bytes(), dt_s) for path in paths]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    for file in files:
        file.companions = files
    return files


def _channels(file: File, named: bool) -> list[_Channel]:
    if seed.is_station_xml(file):
        return []
    if not file.head:
        raise file.error("the file is empty")
    reader = next(reader for reader in _FORMATS if reader.detects(file))
    try:
        with np.errstate(all="ignore"):
            return [_Channel(file, trace, reader.NAME) for trace in reader.read(file)]
    except NotARecordError:
        if named:
            raise
        file.note("not a time history, so it was left out")
        return []


def _best(channels: list[_Channel]) -> list[_Channel]:
    """Leave out a borehole's channels beside the surface's, and integrals beside acceleration."""

    def identity(trace: Trace) -> str | None:
        return axis_names.direction(trace.name) or (trace.name if trace.order is None else None)

    def rank(trace: Trace) -> tuple[bool, int]:
        return not trace.underground, trace.unit.order if trace.unit else 2

    best: dict[str | None, tuple[bool, int]] = {}
    for channel in channels:
        key = identity(channel.trace)
        best[key] = max(best.get(key, (False, 0)), rank(channel.trace))
    for channel in channels:
        if rank(channel.trace) < best[identity(channel.trace)]:
            channel.file.note(f"'{channel.trace.name}' was left out for a better channel")
    return [channel for channel in channels if rank(channel.trace) == best[identity(channel.trace)]]


def _of_motion(channels: list[_Channel]) -> list[_Channel]:
    """Leave out what else a sensor logs, such as its gyroscope and its temperature."""

    def is_other(trace: Trace) -> bool:
        is_linear = trace.order is not None or (trace.unit and not trace.unit.angular)
        return bool(_NOT_MOTION.search(trace.name.lower())) and not is_linear

    kept = [channel for channel in channels if not is_other(channel.trace)]
    for channel in channels:
        if kept and is_other(channel.trace):
            channel.file.note(f"'{channel.trace.name}' is not the motion, and was left out")
    return kept or channels


def _assigned(
    channels: list[_Channel], axes: str | None
) -> tuple[list[_Channel], list[axis_names.Assignment]]:
    """The channels that the assignments count in, and the assignments."""
    if axes is not None:
        return channels, axis_names.parse_assignments(axes, [c.trace.name for c in channels])
    channels = _best(_of_motion(channels))
    try:
        return channels, axis_names.assign([channel.trace.name for channel in channels])
    except InputError as error:
        raise _problems.at(channels[0].file.path, error) from None


def _components(
    channels: list[_Channel], given: Unit | None, axes: str | None
) -> tuple[list[Component], tuple[str, ...]]:
    channels, assignments = _assigned(channels, axes)
    starts_s = [channels[assignment.index].trace.start_s for assignment in assignments]
    known_s = [start_s for start_s in starts_s if start_s is not None]
    offsets_s = np.subtract(known_s, min(known_s)) if len(known_s) == len(starts_s) else None

    components = []
    history = []
    for number, (index, axis, sign) in enumerate(assignments):
        file = channels[index].file
        trace = channels[index].trace
        unit = settle_unit(file, trace, given)
        if unit.angular != (AXES.index(axis) >= 3):
            raise file.error(f"the unit of '{trace.name}' does not suit the axis {axis}")
        values, dt_s = even_acceleration(file, trace, unit)
        start_s = 0.0 if offsets_s is None else float(offsets_s[number])
        components.append(Component(trace.name, axis, dt_s, sign * values, start_s))
        history.append(
            f"Read '{trace.name}' of {file.path.name} ({channels[index].format_name}) "
            f"as {axis}{', negated' if sign < 0 else ''}"
        )
    if max(c.start_s for c in components) > min(c.end_s for c in components):
        raise channels[0].file.error("the channels do not overlap in time: not one earthquake")
    return components, tuple(history)


def _alignment_notes(components: list[Component]) -> list[str]:
    spans = {(component.start_s, round(component.end_s, 9)) for component in components}
    notes = []
    if len(spans) > 1:
        notes.append("The components differ in start or length, so they are aligned and padded")
    if len({round(component.dt_s, 9) for component in components}) > 1:
        notes.append("The components differ in time step, so they are resampled to the shortest")
    return notes
