"""The US Geological Survey's corrected files from before SMC."""

from quake_seismic.formats.file import File, Trace
from quake_seismic.units import GAL

NAME = "USGS, before SMC"
_SIZE = r"\s*NO OF POINTS\s*="
_HEADER_LINES = 7


def detects(file: File) -> bool:
    return "DATA TYPE=AC" in file.head[:800] and "UNITS=CM/SEC**2" in file.head[:800]


def read(file: File) -> list[Trace]:
    """Velocity and displacement follow the acceleration, each under a header of its own."""
    header = range(file.first_line, file.first_line + _HEADER_LINES)
    rate_hz = float(file.find(r"SAMPLES/SEC=\s*([1-9]\d{0,5})", header, "the rate")[1][1])
    count = file.number(rf"{_SIZE}\s*#", header, "the number of points")
    name = file.find(r"COMPONENT=\s*(\S+)", header, "the component")[1][1]
    values = file._series(range(header.stop, len(file.lines)), 8, count)
    return [Trace(name, values, GAL, 1 / rate_hz)]
