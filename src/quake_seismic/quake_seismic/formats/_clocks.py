"""Which column of a table is its time, and in what unit."""

import re

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats import _titles
from quake_seismic.formats.file import File
from quake_seismic.units import _folded

_TIME = re.compile(
    r"(t|times?|time ?stamp|secs?|seconds?|ms|millis(econds)?|micros|elapsed|epoch|unix"
    r"|zeit|temps|tiempo|tempo|время)(?![a-z])"
)
_COUNTER = re.compile(r".*(counter|packet|frame|sample|index|seq).*|#|i|n|no\.?|nr\.?|idx|row|№")
_UNITS_S = {
    r"ms|msecs?|millis|milliseconds?|мс": 1e-3,
    r"us|usecs?|micros|microseconds?|мкс": 1e-6,
    r"ns|nanos|nanoseconds?": 1e-9,
    r"min|minutes?": 60.0,
    r"s|secs?|seconds?|с|сек": 1.0,
}
_FRACTIONS_S = {"ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
_EPOCH_RANGE_S = (3e8, 5e9)  # 1979 to 2128
_FEWEST_COUNTED = 20  # so few whole numbers, under a title of time, may be seconds


def time_column(
    file: File, table: Array, titles: list[str], dt_s: float | None
) -> tuple[Array | None, list[int]]:
    """The times, if a column holds them, and the other columns. `dt_s` is a step that is known."""
    columns = list(range(table.shape[1]))
    if len(columns) == 1:
        return None, columns
    names = [_folded(title) for title in titles]
    titled = [column for column in columns if _TIME.match(names[column])]
    # Beyond the first column, a bare T is the transverse component unless it rises.
    titled = [c for c in titled if c == 0 or names[c][1:2].isalpha() or _rises(table[:, c])]
    counter = None
    if _counts_rows(table[:, 0], names[0], is_titled_time=0 in titled):
        counter = table[:, columns.pop(0)]
        titled = [column for column in titled if column]
    if titled:
        others = [column for column in columns if column not in titled]
        return _of_titled(file, table, names, titled, dt_s), others
    times = table[:, columns[0]]
    # A digitiser lists its points as they were clicked.
    clicked = len(columns) == 2 and dt_s is None and times.min() > -0.05 * times.max()
    if (
        len(columns) > 1
        and not _titles.unit(file, titles[columns[0]])
        and (_rises(times) or clicked)
    ):
        unit_s = _unit_s(file, times, names[columns[0]], dt_s)
        if unit_s is None:
            file.note(f"column {columns[0] + 1} was read as time in seconds")
        return times * (unit_s or 1.0), columns[1:]
    if counter is None:
        return None, columns
    file.note("column 1 counts the rows, so it is neither time nor motion")
    has_gaps = _rises(counter) and (np.diff(counter) > 1).any()
    return (counter * dt_s if dt_s and has_gaps else None), columns


def _counts_rows(values: Array, name: str, *, is_titled_time: bool) -> bool:
    """Whole numbers that mostly rise by one. A counter may wrap, or skip what was lost."""
    if len(values) < 2 or (values % 1).any() or _titled_unit_s(name):
        return False
    by_one = np.diff(values) == 1
    if len(values) > _FEWEST_COUNTED:
        return bool(by_one.mean() > 0.5)
    return bool(by_one.all() and not is_titled_time and (values[0] < 2 or _COUNTER.fullmatch(name)))


def _of_titled(
    file: File, table: Array, names: list[str], titled: list[int], dt_s: float | None
) -> Array:
    """Of a logger's several clocks, the finest that has a known unit."""
    units_s = {column: _unit_s(file, table[:, column], names[column], dt_s) for column in titled}
    side_by_side = titled[-1] - titled[0] == len(titled) - 1
    if not side_by_side and np.ptp(table[:, titled], axis=1).any():
        raise file.error("there are several time columns. Save each curve in a file of its own")
    best = max(titled, key=lambda c: (np.unique(table[:, c]).size, units_s[c] is not None))
    return table[:, best] * (units_s[best] or 1.0)


def _unit_s(file: File, times: Array, name: str, dt_s: float | None) -> float | None:
    """As the title has it, or else as the date or a known step requires."""
    if unit_s := _titled_unit_s(name):
        return unit_s
    step = np.ptp(times) / max(len(times) - 1, 1)
    for symbol, unit_s in _FRACTIONS_S.items():
        if _EPOCH_RANGE_S[0] < times.min() * unit_s <= times.max() * unit_s < _EPOCH_RANGE_S[1]:
            file.note(f"the times were read as {symbol} since 1970")
            return unit_s
        if dt_s and abs(step * unit_s - dt_s) < 0.01 * dt_s:
            file.note(f"the times were read as {symbol}, which fits the step")
            return unit_s
    return None


def _titled_unit_s(name: str) -> float | None:
    words = re.split(r"[\W_]+", name.replace("μ", "u"))
    for pattern, unit_s in _UNITS_S.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return unit_s
    return None


def _rises(values: Array) -> bool:
    return len(values) > 2 and bool((np.diff(values) >= 0).all() and values[-1] > values[0])
