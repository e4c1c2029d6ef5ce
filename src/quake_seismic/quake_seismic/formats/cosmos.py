"""COSMOS strong-motion files, version 1.20: raw counts (V0) to corrected data (V2)."""

import re

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats.file import File, NotARecordError, Trace, clock_s
from quake_seismic.units import STANDARD_GRAVITY_M_S2, Unit

NAME = "COSMOS"
_FIRST_LINE = r".{0,40}\(FORMAT V\d+\.\d+ WITH\s+\d+ TEXT LINES\)"
_FORMAT = r"FORMAT\s*=\s*\(\d*[A-Z](\d+)"
_START = r"start time:\s*(\d{4})/\s*(\d+)/\s*(\d+),?\s+(\d+):\s*(\d+):\s*([\d.]+)"
# Places in the header of real numbers, from 0.
_MICROVOLTS_PER_COUNT = 21
_DT_S = 33
_VOLTS_PER_G = 41
_GAIN = 46
_DT_MS = 61


def detects(file: File) -> bool:
    return bool(re.match(_FIRST_LINE, file.head))


def read(file: File) -> list[Trace]:
    if "SPECTR" in file.head[:30]:
        raise NotARecordError(f"{file.path}: this is a response spectrum, not a time history")
    return [_channel(file, block) for block in file.blocks(_FIRST_LINE)]


def _channel(file: File, block: range) -> Trace:
    _, channel = file.find(r"^(Sta\s+Chan[^:]*:[^(]*)", block[:20], "the channel")
    name = " ".join(channel[1].split())
    pattern = rf"Real-header values follow on\s+(\d+) lines.*{_FORMAT}"
    at, layout = file.find(pattern, block[:60], "its real numbers")
    stated = file.values(range(at + 1, at + 1 + int(layout[1])), int(layout[2]))
    reals = np.zeros(100)
    reals[: stated.size] = stated[:100]

    pattern = rf"^\s*(\d+) .*pts.*units\s*=\s*([^(]+)\(.*{_FORMAT}"
    at, data = file.find(pattern, range(at, block.stop), "the number of points")
    end = file.search(r"^End-of-data", range(at, block.stop))
    values = file.values(range(at + 1, end[0] if end else block.stop), int(data[3]))
    values = file.counted(values, float(data[1]), name)
    if data[2].strip().lower().startswith("count") and values.size:
        values = values - values.mean()
        unit = _unit_of_a_count(file, reals, at)
    else:
        unit = file.unit(data[2], at)
    dt_s = reals[_DT_MS] / 1000 if reals[_DT_MS] > 0 else reals[_DT_S]
    start = file.search(_START, block[:20])
    return Trace(name, values, unit, dt_s, start_s=clock_s(*start[1].groups()) if start else None)


def _unit_of_a_count(file: File, reals: Array, at: int) -> Unit:
    if min(reals[_MICROVOLTS_PER_COUNT], reals[_VOLTS_PER_G]) <= 0:
        raise file.error("the data are raw counts, with no gains in the header. Use a V2 file", at)
    gain = reals[_GAIN] if reals[_GAIN] > 0 else 1.0
    g_per_count = reals[_MICROVOLTS_PER_COUNT] * 1e-6 / (reals[_VOLTS_PER_G] * gain)
    file.note(f"raw counts, converted with the header's gains ({g_per_count:.4g} g a count)")
    return Unit(g_per_count * STANDARD_GRAVITY_M_S2, 2)
