"""Iran's Building and Housing Research Center: volume 1."""

from quake_seismic._directions import UP, Pointing
from quake_seismic.formats.file import File, Trace

NAME = "BHRC"
_TEXT_LINES = 13
_HEADER_LINES = 27


def detects(file: File) -> bool:
    return file.head.startswith("* VOL1")


def read(file: File) -> list[Trace]:
    return [_channel(file, block) for block in file.blocks(r"\s*\* VOL1")]


def _channel(file: File, block: range) -> Trace:
    text = block[:_TEXT_LINES]
    name = file.find(r"^COMP\s+([a-z]\w*)", text, "the component")[1][1]
    count = file.number(r"NO\. OF POINTS\s*=\s*#", text, "the number of points")
    duration_s = file.number(r"DURATION\s*=\s*#", text, "the duration")
    unit_at, unit = file.find(r"UNITS ARE SECONDS AND ([\w/]+)", text, "the unit")
    end = file.search(r"^/&", block)
    rows = range(block.start + _HEADER_LINES, end[0] if end else block.stop)
    values = file._series(rows, 13, count, name)
    trace = Trace(name, values, file.unit(unit[1], unit_at), duration_s / max(count, 1))
    if name[0].upper() == "V":
        trace._pointing = UP
    elif bearing := file._text(rf"Azimuth.*\b{name[0]}\s*(\d{{1,3}}(?:\.\d+)?)", text):
        trace._pointing = Pointing.level(float(bearing))
    return trace
