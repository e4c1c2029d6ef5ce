"""COSMOS strong-motion files, version 1.20: raw counts (V0) to corrected data (V2)."""

import re

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats._clipping import note_clipped_counts
from quake_seismic.formats.file import File, NotARecordError, Trace, _Peak, clock_s
from quake_seismic.units import STANDARD_GRAVITY_M_S2, Unit

NAME = "COSMOS"
_FIRST_LINE = r".{0,40}\(FORMAT V\d+\.\d+ WITH\s+\d+ TEXT LINES\)"
_FORMAT = r"FORMAT\s*=\s*\(\d*[A-Z](\d+)"
_START = r"start time:\s*(\d+)/\s*(\d+)/\s*(\d+),?\s+(\d+):\s*(\d+):\s*([\d.]+)"
_MOST_HEADER_ROWS = 30
# Places in the header of real numbers, from 0.
_MICROVOLTS_PER_COUNT = 21
_DT_S = 33
_VOLTS_PER_G = 41
_GAIN = 46
_DT_MS = 61
_PEAK = 63
_UNDEFINED = -999


def detects(file: File) -> bool:
    return bool(re.match(_FIRST_LINE, file.head))


def read(file: File) -> list[Trace]:
    if "SPECTR" in file.head[:30]:
        raise NotARecordError(f"{file.path}: this is a response spectrum, not a time history")
    return [_channel(file, block) for block in file.blocks(_FIRST_LINE)]


def _channel(file: File, block: range) -> Trace:
    name = _name(file, block)
    pattern = rf"Real-header values follow on\s+(\d+) lines.*{_FORMAT}"
    at, layout = file.find(pattern, block[:60], "its real numbers", _header_rows=_MOST_HEADER_ROWS)
    stated = file.values(range(at + 1, at + 1 + int(layout[1])), int(layout[2]))
    reals = np.zeros(100)
    reals[: stated.size] = stated[:100]

    pattern = rf"^\s*(\d+) .*pts.*units\s*=\s*([^(]+)\(.*{_FORMAT}"
    at, data = file.find(
        pattern, range(at, block.stop), "the number of points", _header_rows=_MOST_HEADER_ROWS
    )
    end = file.search(r"^End-of-data", range(at, block.stop))
    rows = range(at + 1, end[0] if end else block.stop)
    values = file._series(rows, int(data[3]), float(data[1]), name)
    peak = None
    if data[2].strip().lower().startswith("count") and values.size:
        note_clipped_counts(file, name, values)
        values = values - values.mean()
        unit = _unit_of_a_count(file, reals, at)
    else:
        unit = file.unit(data[2], at)
        if reals[_PEAK] != _UNDEFINED:
            peak = _Peak.written(f"{reals[_PEAK]:g}", unit)
    return Trace(
        name,
        values,
        unit,
        reals[_DT_MS] / 1000 if reals[_DT_MS] > 0 else reals[_DT_S],
        start_s=_start_s(file, block),
        _peak=peak,
        _second_best=bool(file.search(r"^\s*(raw|uncor)", block[:1])),
        _station=file._text(r"^Statn No.*Code:\S*-(\S+)", block[:20]),
    )


def _name(file: File, block: range) -> str:
    _, channel = file.find(r"^(Sta\s+Cha(?:n[^:]*|:\s*\d*)?:[^(]*)", block[:20], "the channel")
    name = " ".join(channel[1].partition("Location")[0].split())
    # Some files give the direction only in a comment, as a SEED code.
    code = file._text(r"<SCNL>\w+\.(\w+)", block[:80])
    return f"{name} {code}" if code and name.lower().endswith("other") else name


def _start_s(file: File, block: range) -> float | None:
    if not (found := file.search(_START, block[:20])):
        return None
    first, second, third, *time = found[1].groups()
    date = (first, second, third) if len(first) == 4 else (third, first, second)
    return clock_s(*date, *time)


def _unit_of_a_count(file: File, reals: Array, at: int) -> Unit:
    if min(reals[_MICROVOLTS_PER_COUNT], reals[_VOLTS_PER_G]) <= 0:
        raise file.error("the data are raw counts, with no gains in the header. Use a V2 file", at)
    gain = reals[_GAIN] if reals[_GAIN] > 0 else 1.0
    g_per_count = reals[_MICROVOLTS_PER_COUNT] * 1e-6 / (reals[_VOLTS_PER_G] * gain)
    file.note(f"raw counts, converted with the header's gains ({g_per_count:.4g} g a count)")
    return Unit(g_per_count * STANDARD_GRAVITY_M_S2, 2)
