"""Plain tables: spreadsheet exports, plot-digitiser output and lists of values."""

import re
import unicodedata

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats.file import NUMBER, File, NotARecordError, Trace
from quake_seismic.formats.grid import Grid, read_grid
from quake_seismic.units import Unit, parse_unit

NAME = "table"
_MAX_COLUMNS_OF_MOTION = 3
_TIME = re.compile(r"(t|times?|timestamp|secs?|seconds?|zeit|temps|tiempo|tempo|время)(?![a-z])")
_XSENS_CLOCK = re.compile(r"sample[ _]?time[ _]?fine")
_XSENS_ACCELERATION = re.compile(r"(free[ _]?)?acc[ _]?[xyzenu](?![a-z])")
_XSENS_WRAP_S = 2**32 * 1e-6
_ROW_NUMBER = re.compile(r"(|#|i|no\.?|nr\.?|idx|index|row|sample|step|point|unnamed: 0)")
_SPECTRUM = re.compile(r"\b(period|freq(uency)?)(?![a-z])")
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "min": 60.0}
_ORDERS = {"acc": 2, "vel": 1, "disp": 0}
_STEP = (
    rf"(?<![a-z])(?:dt|time[ _]?step|sampl\w+ (?:interval|period))\W*(?:s|sec)?[^\w.]*({NUMBER})"
    r"\s*(ms)?"
)
_RATE = rf"(?:sampl\w+[ _](?:rate|freq\w*)|\bfs)\W*(?:hz)?[^\w.]*({NUMBER})\s*(khz)?"


def detects(file: File) -> bool:
    return True


def read(file: File) -> list[Trace]:
    grid = read_grid(file)
    count, dt_s = _take_count_and_step(grid)
    if len(grid.rows) > 1 and len(grid.rows[0]) == 1 < len(grid.rows[1]):
        file.note(f"the lone number on line {grid.lines.pop(0) + 1} was left out")
        del grid.rows[0]
    width = len(grid.rows[0])
    titles = _titles(grid.header, width)
    text = _plain("\n".join(" ".join(cells) for cells in grid.header))
    if titles[0] and _SPECTRUM.search(_plain(titles[0])):
        raise NotARecordError(f"{file.path}: this is a spectrum, not a time history")
    dt_s = dt_s or _stated_step_s(text)
    if stated := re.search(r"\bnpts\W*(\d{1,9})", text):
        count = int(stated[1])

    ragged = next((i for i, row in enumerate(grid.rows) if len(row) != width), len(grid.rows))
    values = np.array([value for row in grid.rows for value in row])
    if not np.isfinite(values).all():
        raise file.error("a value is too large to be a measurement")
    table = values[: ragged * width].reshape(-1, width)
    pairs = values[: values.size // 2 * 2].reshape(-1, 2)
    untitled = not any(titles[1:])
    listed = count == values.size or (untitled and (count or 0) > len(grid.rows) + 1)
    times_s: Array | None = None
    columns: list[int] = []
    if traces := _xsens_traces(file, table, titles):
        _require_whole_rows(file, grid, ragged)
        return traces
    if not listed:
        times_s, columns = _time_column(file, table, titles, dt_s or file.dt_s)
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
        file.counted(table, count)

    unit = _stated_unit(text)
    order = _order(text)
    return [
        Trace(
            titles[column] or f"column {column + 1}",
            table[:, column],
            _title_unit(file, titles[column]) or unit,
            dt_s if times_s is None else None,
            times_s,
            order=order if len(columns) == 1 else _order(_plain(titles[column])),
        )
        for column in columns
    ]


def _require_whole_rows(file: File, grid: Grid, ragged: int) -> None:
    if ragged < len(grid.rows):
        width, found = len(grid.rows[0]), len(grid.rows[ragged])
        raise file.error(f"expected {width} values, but found {found}", grid.lines[ragged])


def _xsens_traces(file: File, table: Array, titles: list[str]) -> list[Trace]:
    """An Xsens DOT states no units: they are m/s², and microseconds on a 32-bit counter."""
    names = [_plain(title) for title in titles]
    clocks = [column for column, name in enumerate(names) if _XSENS_CLOCK.fullmatch(name)]
    columns = [column for column, name in enumerate(names) if _XSENS_ACCELERATION.match(name)]
    if not clocks or not columns:
        return []
    if len(table) > 2 and not table[0, columns].any():
        file.note("the first sample is the sensor's empty one, and was left out")
        table = table[1:]
    times_s = np.unwrap(table[:, clocks[0]] * 1e-6, period=_XSENS_WRAP_S)
    return [
        Trace(
            titles[column],
            table[:, column],
            _title_unit(file, titles[column]) or Unit(1.0, 2),
            times_s=times_s,
            _wraps_after_s=_XSENS_WRAP_S,
        )
        for column in columns
    ]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().strip()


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


def _titles(header: list[list[str]], width: int) -> list[str]:
    """Each column's title, joined to its unit where that has a row of its own."""
    rows = [cells for cells in header if re.search(r"[^\W\d]", "".join(cells))]
    if not rows or len(rows[-1]) != width or re.search(r"=|: ", "".join(rows[-1][1:])):
        return [""] * width
    last = rows[-1]
    if not all(last[1:]) or last[0].endswith(":"):
        return [""] * width
    units = [_plain(cell).strip("()[] ") for cell in last]
    if len(rows) > 1 and len(rows[-2]) == width and parse_unit(units[-1]):
        return [f"{name} [{unit}]" for name, unit in zip(rows[-2], units, strict=True)]
    return last


def _time_column(
    file: File, table: Array, titles: list[str], dt_s: float | None
) -> tuple[Array | None, list[int]]:
    """The times, if a column holds them, and the columns that hold motion."""
    columns = list(range(table.shape[1]))
    if len(columns) == 1:
        return None, columns
    names = [_plain(title) for title in titles]
    titled = [column for column in columns if _TIME.match(names[column])]
    # Beyond the first column, a bare T is the transverse component unless it rises.
    titled = [c for c in titled if c == 0 or names[c][1:2].isalpha() or _rises(table[:, c])]
    counts_rows = len(table) > 1 and (np.diff(table[:, 0]) == 1).all() and table[0, 0] in (0, 1)
    if counts_rows and 0 not in titled and (names[0] == "n" or _ROW_NUMBER.fullmatch(names[0])):
        del columns[0]
    if len(titled) > 1:
        raise file.error("there are several time columns. Save each curve in a file of its own")
    column = titled[0] if titled else columns[0]
    times = table[:, column]
    if not titled:
        rising = _rises(times)
        # A digitiser lists its points as they were clicked.
        clicked = len(columns) == 2 and dt_s is None and times.min() > -0.05 * times.max()
        if len(columns) == 1 or _title_unit(file, titles[column]) or not (rising or clicked):
            return None, columns
        file.note(f"column {column + 1} was read as time in seconds")
    columns.remove(column)
    words = re.split(r"[\W_]+", names[column].replace("μ", "u"))
    unit_s = next((_SECONDS[word] for word in words if word in _SECONDS), 1.0)
    return times * unit_s, columns


def _rises(values: Array) -> bool:
    return len(values) > 2 and bool((np.diff(values) >= 0).all() and values[-1] > values[0])


def _title_unit(file: File, title: str) -> Unit | None:
    """The unit in a title such as `Accel [g]`, `acc, cm/s2` or `ax_m_s2`."""
    text = _plain(title)[:200]
    if re.search(r"\bcounts?\b", text):
        raise file.error(f"'{title}' is in raw counts. Convert it with the sensor's gain first")
    if re.search(r"(\bx|×|\*)\s*10|10\s*\^|\d\s*e-\d", text):
        raise file.error(f"'{title}' has a scale factor. Multiply it into the values first")
    bracketed = re.findall(r"[(\[]([^)\]]*)", text)
    endings = [text[gap.end() :] for gap in re.finditer(r"^|[\s_,:]+", text)]
    return next(filter(None, map(parse_unit, [*bracketed, *endings])), None)


def _stated_unit(text: str) -> Unit | None:
    """The one unit that the text above the table names."""
    words = re.findall(r"(?:\bunits?\b(?:\s+of|\s+are)?|\bin\b)[\s:=,;]+([^\s,;()]+)", text)
    words += re.findall(r"(?:acc|vel|disp)[a-z.]*\s*[(\[]([^)\]]*)", text)
    units = set(filter(None, map(parse_unit, words)))
    return units.pop() if len(units) == 1 else None


def _stated_step_s(text: str) -> float | None:
    text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    if step := re.search(_STEP.replace("dD", ""), text):
        return float(step[1]) * (1e-3 if step[2] else 1)
    rate = re.search(_RATE.replace("dD", ""), text)
    if not rate or float(rate[1]) <= 0:
        return None
    return (1e-3 if rate[2] else 1) / float(rate[1])


def _order(text: str) -> int | None:
    orders = {order for word, order in _ORDERS.items() if re.search(rf"(?<![a-z]){word}", text)}
    return orders.pop() if len(orders) == 1 else None
