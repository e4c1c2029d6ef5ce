"""New Zealand GeoNet's V1A and V2A files."""

import math

from quake_seismic.formats.file import File, Trace
from quake_seismic.units import Unit

NAME = "GeoNet"
_MM_S2 = Unit(0.001, 2)
_HEADER_LINES = 26
_VALUES_A_LINE = 10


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
    dt_s = file.number(r"#\s*sec intervals", header, "the interval")
    name = file.find(r"^Component\s+(\S+)", header, "the component")[1][1]
    # Velocity and displacement follow the acceleration with nothing to mark them off.
    values = file.values(block[_HEADER_LINES:][: math.ceil(count / _VALUES_A_LINE)], 8)
    return Trace(name, file.counted(values, count, name), _MM_S2, dt_s)
