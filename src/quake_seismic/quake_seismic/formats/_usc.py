"""The University of Southern California's volumes I (uncorrected) and II (corrected)."""

import re

from quake_seismic.formats.file import NUMBER, File, NotARecordError, Trace
from quake_seismic.units import GAL

NAME = "USC"
_VOLUME_1 = r"\s*FILE\s*\d+ OF UNCORRECTED ACCELEROGRAM DATA OF VOLUME I"
_VOLUME_1_HEADER_LINES = 27
_VOLUME_2_HEADER_LINES = 60
_VOLUME_2_HEADER_ROWS = 20
_PAIR_WIDTH = 7


def detects(file: File) -> bool:
    return bool(re.search(f"^{_VOLUME_1}", file.head[:400], re.MULTILINE))


def read(file: File) -> list[Trace]:
    if file.head.startswith("FILE"):
        return [_uncorrected(file, block) for block in file.blocks(_VOLUME_1)]
    if file.head.startswith("CORRECTED"):
        return [_corrected(file, block) for block in file.blocks(r"\s*CORRECTED ACCELEROGRAM")]
    raise NotARecordError(f"{file.path}: this is a response spectrum, not a time history")


def _uncorrected(file: File, block: range) -> Trace:
    header = block[:_VOLUME_1_HEADER_LINES]
    name = _name(file, header)
    count = file.number(r"NO\. OF POINTS\s*=\s*#", header, "the number of points")
    unit_at, word = file.find(r"UNITS ARE SEC AND ([\w/]+)", header, "the unit")
    rows = block[_VOLUME_1_HEADER_LINES:]
    for index in rows:
        # A blank comes before the fields, which may touch.
        if len(file.lines[index].rstrip()) % _PAIR_WIDTH == 1:
            file.lines[index] = file.lines[index].removeprefix(" ")
    times_s, values = file._pairs(rows, _PAIR_WIDTH, count, name).T
    unit, station = file.unit(word[1], unit_at), _station(file, header)
    return Trace(name, values, unit, times_s=times_s, _second_best=True, _station=station)


def _corrected(file: File, block: range) -> Trace:
    header = block[:_VOLUME_2_HEADER_LINES]
    name = _name(file, header)
    pattern = rf"(\d+) POINTS OF ACC\w* DATA EQUALLY SPACED AT\s*{NUMBER}"
    at, size = file.find(pattern, header, "the count and step", _header_rows=_VOLUME_2_HEADER_ROWS)
    line = range(at, at + 1)
    word = file._text(r"UNITS\W+(?:OF\s+)?([\w/]+)", line)
    end = file.search(r"POINTS OF", range(at + 1, block.stop))
    return Trace(
        name,
        file._series(range(at + 1, end[0] if end else block.stop), 10, float(size[1]), name),
        file.unit(word, at) if word else GAL,
        file.number(r"SPACED AT\s*#", line, "the step"),
        _peak=file._stated_peak(r"PEAK ACCELERATION\s*=\s*#\s*CM", header, GAL),
        _station=_station(file, header),
    )


def _name(file: File, header: range) -> str:
    return file.find(r"^COMP\s+(\S+)", header, "the component")[1][1]


def _station(file: File, header: range) -> str | None:
    return file._text(r"^STATION\s+(\S+\s+\d+)", header)
