"""New Zealand GeoNet's V1A and V2A files."""

import math

from quake_seismic.formats.file import File, Trace
from quake_seismic.units import Unit

NAME = "GeoNet"
_MM_S2 = Unit(0.001, 2)
_HEADER_LINES = 26
_VALUES_A_LINE = 10
_INTERVAL = r"(\d*\.?\d+)\s*sec intervals|intervals of\s*(\d*\.?\d+)\s*s"


def detects(file: File) -> bool:
    title = file.head.partition("\n")[0]
    return "CORRECTED ACCELEROGRAM" in title and (
        "GNS SCIENCE" in title or ("\nCOMPONENT " in file.head and "\nSITE " in file.head)
    )


def read(file: File) -> list[Trace]:
    return [_channel(file, block) for block in file.blocks(r"\s*(Un)?corrected accelerogram")]


def _channel(file: File, block: range) -> Trace:
    header = block[:_HEADER_LINES]
    count = float(file.find(r"Number of points\s*(\d{1,9})", header, "the number of points")[1][1])
    at, interval = file.find(_INTERVAL, header, "the interval")
    name = file.find(r"^Component\s+(\S+)", header, "the component")[1][1]
    # Velocity and displacement follow the acceleration with nothing to mark them off.
    rows = block[_HEADER_LINES:][: math.ceil(count / _VALUES_A_LINE)]
    reading_mm_s2 = float(file._text(r"units of\s*(\d*\.?\d+)\s*mm", range(at, at + 1)) or 1)
    return Trace(
        name,
        file._series(rows, 8, count, name) * reading_mm_s2,
        _MM_S2,
        float(interval[1] or interval[2]),
        _peak=file._stated_peak(r"^Acceleration:\s*peak\s*#\s*mm", header, _MM_S2),
        _second_best=bool(file.search(r"^\s*Uncorrected", header[:1])),
        _station=file._text(r"^Site\s+(\S+)", header),
    )
