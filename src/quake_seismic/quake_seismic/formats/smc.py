"""The US Geological Survey's SMC files."""

import re

from quake_seismic.formats.file import File, NotARecordError, Trace
from quake_seismic.units import Unit

NAME = "USGS SMC"
_KINDS = r"\d (UNKNOWN|(UN)?CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT|RESPONSE SPEC|FOURIER AMP)"
_ORDERS = {"1": 2, "2": 2, "3": 1, "4": 0}
_UNDEFINED_REAL = 1e38


def detects(file: File) -> bool:
    return bool(re.match(_KINDS, file.head)) and "COMPONENT" in file.head


def read(file: File) -> list[Trace]:
    if file.head[0] not in _ORDERS:
        kind = file.head.partition("\n")[0][2:].strip().lower()
        raise NotARecordError(f"{file.path}: this holds '{kind}', not a time history")
    unit = Unit(0.01, _ORDERS[file.head[0]])
    top = file.first_line
    text = range(top, top + 11)
    name = file.find(r"component\s*=\s*(\S*)", text, "the component")[1][1]
    integers = file.values(range(top + 11, top + 17), 10)
    reals = file.values(range(top + 17, top + 27), 15)
    if (integers.size, reals.size) != (48, 50) or not 0 <= integers[15] < len(file.lines):
        raise file.error("the header's 48 integers and 50 reals are not whole", top + 11)
    rows = range(top + 27 + int(integers[15]), len(file.lines))
    count = integers[16]
    rate_hz = reals[1]
    if 0 < rate_hz < _UNDEFINED_REAL:
        trace = Trace(name, file._series(rows, 10, count), unit, 1 / rate_hz)
    else:
        # With no rate, the data are pairs of time and value, and the count is of both.
        pairs = file._pairs(rows, 10, count // 2)
        trace = Trace(name, pairs[:, 1], unit, times_s=pairs[:, 0])
    if unit.order == 2:
        trace._peak = file._stated_peak(r"\bpk[ a-z]*=\s*#", text, unit)
    trace._second_best = file.head[0] == "1"
    trace._station = file._text(r"station\s*=(.*)component", text)
    return [trace]
