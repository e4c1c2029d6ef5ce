"""Plain tables: spreadsheet exports, plot-digitiser output and lists of values."""

import re

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats import _clocks, _titles
from quake_seismic.formats.file import NUMBER, File, Trace
from quake_seismic.formats.grid import Grid, read_grid
from quake_seismic.units import Unit, _folded

NAME = "table"
_MAX_COLUMNS_OF_MOTION = 3
_XSENS_CLOCK = re.compile(r"sample[ _]?time[ _]?fine")
_XSENS_ACCELERATION = re.compile(r"(free[ _]?)?acc[ _]?[xyzenu](?![a-z])")
_XSENS_WRAP_S = 2**32 * 1e-6
_COUNT = r"(?:number|no\.?) of (?:data|points|samples|values)\D{0,30}(\d{1,9})"


def detects(file: File) -> bool:
    return True


def read(file: File) -> list[Trace]:
    return _of_grid(file, read_grid(file))


def _of_grid(file: File, grid: Grid) -> list[Trace]:
    count, dt_s = _take_count_and_step(grid)
    if len(grid.rows) > 1 and len(grid.rows[0]) == 1 < len(grid.rows[1]):
        file.note(f"the lone number on line {grid.lines.pop(0) + 1} was left out")
        del grid.rows[0]
    width = len(grid.rows[0])
    titles = _titles.of_columns(grid.header, width)
    text = _folded("\n".join(" ".join(cells) for cells in grid.header))
    dt_s = dt_s or _titles.stated_step_s(text)
    if stated := re.search(r"\bnpts\W*(\d{1,9})", text):
        count = int(stated[1])

    ragged = next((i for i, row in enumerate(grid.rows) if len(row) != width), len(grid.rows))
    values = np.array([value for row in grid.rows for value in row])
    if not np.isfinite(values).all():
        raise file.error("a value is too large to be a measurement")
    table = values[: ragged * width].reshape(-1, width)
    _titles.require_no_spectrum(file, titles, text, values)
    if (stated := re.search(_COUNT, text)) and int(stated[1]) == values.size > len(grid.rows):
        count = values.size
    pairs = values[: values.size // 2 * 2].reshape(-1, 2)
    untitled = not any(titles[1:])
    listed = count == values.size or (untitled and (count or 0) > len(grid.rows) + 1)
    times_s: Array | None = None
    columns: list[int] = []
    if traces := _xsens_traces(file, table, titles):
        _require_whole_rows(file, grid, ragged)
        return traces
    if not listed:
        times_s, columns = _clocks.time_column(file, table, titles, dt_s or file.dt_s)
    if untitled and width > 3 and width % 2 == 0 and (np.diff(pairs[:, 0]) > 0).all():
        # Each line holds several pairs of time and value.
        table = pairs
        titles = ["", ""]
        times_s = pairs[:, 0]
        columns = [1]
    elif listed or (untitled and len(columns) == width > _MAX_COLUMNS_OF_MOTION):
        # The lines are one series, wrapped.
        table = values[:, None]
        titles = titles if width == 1 else [""]
        columns = [0]
    else:
        _require_whole_rows(file, grid, ragged)
    if count:
        table = file.counted(table, count)
        times_s = None if times_s is None else times_s[: len(table)]

    unit = _titles.stated_unit(text)
    order = _titles.order(text)
    return [
        Trace(
            titles[column] or f"column {column + 1}",
            table[:, column],
            _titles.unit(file, titles[column]) or unit,
            dt_s if times_s is None else None,
            times_s,
            order=order if len(columns) == 1 else _titles.order(_folded(titles[column])),
            _peak=_titles.stated_peak(text) if len(columns) == 1 else None,
        )
        for column in columns
    ]


def _require_whole_rows(file: File, grid: Grid, ragged: int) -> None:
    if ragged < len(grid.rows):
        width, found = len(grid.rows[0]), len(grid.rows[ragged])
        if ragged == 1 < len(grid.rows) - 1 and found == len(grid.rows[2]):
            ragged, width, found = 0, found, width
        raise file.error(f"expected {width} values, but found {found}", grid.lines[ragged])


def _xsens_traces(file: File, table: Array, titles: list[str]) -> list[Trace]:
    """An Xsens DOT states no units: they are m/s², and microseconds on a 32-bit counter."""
    names = [_folded(title) for title in titles]
    clocks = [column for column, name in enumerate(names) if _XSENS_CLOCK.fullmatch(name)]
    columns = [column for column, name in enumerate(names) if _XSENS_ACCELERATION.match(name)]
    if not clocks or not columns:
        return []
    # A sensor that feels gravity cannot read zero.
    if len(table) > 2 and not table[0, columns].any() and np.abs(table[1, columns]).max() > 1:
        file.note("the first sample is the sensor's empty one, and was left out")
        table = table[1:]
    times_s = np.unwrap(table[:, clocks[0]] * 1e-6, period=_XSENS_WRAP_S)
    return [
        Trace(
            titles[column],
            table[:, column],
            _titles.unit(file, titles[column]) or Unit(1.0, 2),
            times_s=times_s,
            _wraps_after_s=_XSENS_WRAP_S,
        )
        for column in columns
    ]


def _take_count_and_step(grid: Grid) -> tuple[int | None, float | None]:
    """Remove a first row such as `3000 0.01`, and return what it says."""
    above = [cells for cells in grid.header if all(re.fullmatch(NUMBER, c) for c in cells if c)]
    first = [float(cell) for cell in above[-1] if cell] if above else grid.rows[0]
    if len(first) != 2 or len(grid.rows) < 2:
        return None, None
    dt_s, count = sorted(first)
    if not (0 < dt_s < 1 and count >= 2 and count.is_integer()):
        return None, None
    if not above:
        rest = grid.rows[1:]
        stands_out = True
        if len(rest[0]) == 2:
            column = first.index(count)
            stands_out = count > 20 * max(abs(row[column]) for row in rest if len(row) > 1)
        if not (stands_out or count in (len(rest), sum(map(len, rest)))):
            return None, None
        del grid.rows[0], grid.lines[0]
    return int(count), dt_s
