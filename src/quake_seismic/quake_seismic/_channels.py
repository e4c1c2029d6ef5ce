"""The channels in a record's files, and which of those files to leave out."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from quake_description.errors import InputError
from quake_seismic._directions import Pointing, pointings_of
from quake_seismic._gathering import gathered
from quake_seismic.formats import _known, seed
from quake_seismic.formats.file import File, NotARecordError, Trace
from quake_seismic.units import Unit

_SENSOR_LOGGER = re.compile(r"TIME\W+SECONDS_ELAPSED\b")
_SENSOR_LOGGER_ACCELERATIONS = ("accelerometer", "totalacceleration")
_OTHER_SENSOR = re.compile(r"gyro|magnet|gravity|orientation|compass", re.IGNORECASE)
_PHYPHOX_ACCELERATIONS = (
    r"\W*TIME \(S\)\W+LINEAR ACCELERATION X",
    r"\W*TIME \(S\)\W+ACCELERATION X",
)


@dataclass(eq=False)
class Channel:
    file: File
    trace: Trace
    is_of_a_network: bool


def pointings_among(channels: list[Channel]) -> list[Pointing]:
    """By the header, or else by the name."""
    named = pointings_of([channel.trace.name for channel in channels])
    return [c.trace._pointing or pointing for c, pointing in zip(channels, named, strict=True)]


def opened(named: list[Path], dt_s: float | None) -> tuple[list[File], list[Channel]]:
    """Raises `InputError`."""
    files = gathered(named, dt_s)
    channels: list[Channel] = []
    refusals: list[InputError] = []
    for file in _wanted(files, named):
        try:
            channels += _of_a_file(file)
        except NotARecordError as refusal:
            if file.path in named:
                raise
            refusals.append(refusal)
            file.note("not a time history, so it was left out")
    if channels:
        return files, channels
    if len(refusals) == 1:
        raise refusals[0]
    why = f" ({refusals[0]}, and so on)" if refusals else ""
    if not refusals and any(map(seed.is_station_xml, files)):
        why = ", only StationXML"
    place = ", ".join(map(str, named))
    raise InputError(f"{place}: holds no time history{why}. Name a record's data files")


def _wanted(files: list[File], named: list[Path]) -> list[File]:
    """Without the reports, and the logs of other sensors, that come with a download."""
    data = [file for file in files if not seed.is_station_xml(file)]
    found = [file for file in data if file.path not in named]
    best = list(filter(_known.is_of_a_network, found)) or _phone_accelerations(found)
    if not best:
        return data
    kept = {file.path for file in best}.union(named)
    if others := [file.path.name for file in found if file.path not in kept]:
        listed = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if others[3:] else "")
        best[0].notes.append(f"Left out, as no part of the record: {listed}")
    return [file for file in data if file.path in kept]


def _phone_accelerations(files: list[File]) -> list[File]:
    """Of phyphox's or Sensor Logger's files, those without gravity, or else those with it."""
    for stem, titles in zip(_SENSOR_LOGGER_ACCELERATIONS, _PHYPHOX_ACCELERATIONS, strict=True):
        if logs := [f for f in files if _logger_stem(f) == stem or re.match(titles, f.head)]:
            return logs
    return []


def _logger_stem(file: File) -> str | None:
    """Sensor Logger's files differ only in their names."""
    return file.path.stem.lower() if _SENSOR_LOGGER.match(file.head) else None


def _of_a_file(file: File) -> list[Channel]:
    if not file.head:
        raise file.error("the file is empty")
    stem = _logger_stem(file) or ""
    if _OTHER_SENSOR.match(stem):
        raise NotARecordError(f"{file.path}: this logs another sensor. Name Accelerometer.csv")
    reader = _known.reader_of(file)
    file._format_name = reader.NAME
    with np.errstate(all="ignore"):
        traces = reader.read(file)
    for trace in traces:
        trace.name = "".join(c if c.isprintable() else " " for c in trace.name)
    if stem in _SENSOR_LOGGER_ACCELERATIONS:
        traces = [replace(trace, _usual_unit=Unit(1.0, 2)) for trace in traces]
    is_of_a_network = _known.is_of_a_network(file)
    return [Channel(file, trace, is_of_a_network) for trace in traces]
