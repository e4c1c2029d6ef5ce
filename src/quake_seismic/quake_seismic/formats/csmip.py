"""California's CSMIP files, uncorrected (V1, RAW) and corrected (V2), as Chile's also are."""

from quake_seismic.formats.file import NUMBER, File, NotARecordError, Trace
from quake_seismic.units import GAL, STANDARD_GRAVITY_M_S2, Unit

NAME = "CSMIP"
_HEADER_LINES = 60
_OLD_V1_HEADER_LINES = 27
_V2_HEADER_ROWS = 20
_SPACED = rf"(\d+) POINTS OF ACCEL DATA EQUALLY SPACED AT\s*{NUMBER}"
_AT_A_RATE = r"(\d+)\s+ACCELEROGRAM POINTS AT\s+([1-9]\d*) PTS/SEC IN UNITS OF\s+([\w/]+).*F(\d+)\."
_G = Unit(STANDARD_GRAVITY_M_S2, 2)


def detects(file: File) -> bool:
    starts = ("CORRECTED ACCELEROGRAM", "UNCORRECTED ACCELEROGRAM", "RESPONSE AND FOURIER")
    return file.head.startswith(starts) and "GNS SCIENCE" not in file.head[:200]


def read(file: File) -> list[Trace]:
    if file.head.startswith("RESPONSE"):
        raise NotARecordError(
            f"{file.path}: this is a response spectrum (CSMIP volume 3), not a time history. "
            "Use the station's V2 file."
        )
    if file.head.startswith("CORRECTED"):
        return [_corrected(file, block) for block in file.blocks(r"\s*CORRECTED ACCELEROGRAM")]
    return [_uncorrected(file, block) for block in file.blocks(r"\s*UNCORRECTED ACCELEROGRAM")]


def _name(file: File, block: range) -> str:
    _, match = file.find(r"^\s*(CHAN\s*\d+\s*:\s*\S+( DEG)?)", block[:_HEADER_LINES], "the channel")
    return " ".join(match[1].split())


def _data(file: File, block: range, first: int) -> range:
    end = file.search(r"POINTS OF|^/&", range(first, block.stop))
    return range(first, end[0] if end else block.stop)


def _corrected(file: File, block: range) -> Trace:
    header = block[:_HEADER_LINES]
    trace = _spaced(file, block, width=10)
    trace._peak = file._stated_peak(r"PEAK ACCELERATION\s*=\s*#\s*CM", header, GAL)
    trace._station = _station(file, header)
    return trace


def _uncorrected(file: File, block: range) -> Trace:
    """Digital records are evenly spaced. Those from film are pairs of time and value."""
    header = block[:_HEADER_LINES]
    name = _name(file, block)
    if found := file.search(_AT_A_RATE, header):
        at, match = found
        values = file._series(_data(file, block, at + 1), int(match[4]), float(match[1]), name)
        trace = Trace(name, values, file.unit(match[3], at), 1 / int(match[2]))
    elif file.search(_SPACED, header):
        trace = _spaced(file, block, width=9)
    else:
        count = file.number(r"NO\. OF POINTS\s*=\s*#", header, "the number of points")
        unit_at, unit = file.find(r"ARE SEC AND ([\w/]+)", header, "the unit")
        pairs = file._pairs(_data(file, block, block.start + _OLD_V1_HEADER_LINES), 7, count, name)
        trace = Trace(name, pairs[:, 1], file.unit(unit[1], unit_at), times_s=pairs[:, 0])
    trace._peak = file._stated_peak(r"\bMAX\s*=\s*#\s*G(?![\w/])", header, _G)
    trace._station = _station(file, header)
    trace._second_best = True
    return trace


def _spaced(file: File, block: range, width: int) -> Trace:
    """From the line that gives the count, step and unit. `width` is for one with no format."""
    header = block[:_HEADER_LINES]
    at, size = file.find(_SPACED, header, "the number of points", _header_rows=_V2_HEADER_ROWS)
    line = range(at, at + 1)
    _, unit = file.find(r"(?:\bIN |UNITS:)\s*([\w/]+)", line, "the unit")
    width = int(file._text(r"\(\d+F(\d+)\.\d+\)", line) or width)
    name = _name(file, block)
    values = file._series(_data(file, block, at + 1), width, float(size[1]), name)
    return Trace(name, values, file.unit(unit[1], at), file.number(r"AT\s*#", line, "the step"))


def _station(file: File, header: range) -> str | None:
    return file._text(r"^STATION (?:NO|ID)\. ?(\w+)", header)
