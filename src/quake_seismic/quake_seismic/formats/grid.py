"""The titles and rows of numbers in a text table or a workbook, however it was saved."""

import csv
import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from quake_seismic.formats.file import NUMBER, File, NotARecordError

_MAX_WORKBOOK_BYTES = 200 << 20
_MAX_LINE_CHARACTERS = 1 << 24
_SAMPLED_LINES = 200
_WORKBOOK_PART = "xl/workbook.xml"
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")
_COMMENT = re.compile(r"\s*(#|%|!|//)")
_INLINE_COMMENT = re.compile(r"(?<=\d)\s+(#|//).*")
_RUN_TOGETHER = re.compile(r"(?<=[\d.])(?=[-+][\d.])")
_TITLE = re.compile(r"[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|[(\[][^)\]]*[)\]]")
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|null|none|#[\w/]+[!?]|-+|\*+", re.IGNORECASE)
_SPOILT_DECIMAL = re.compile(r"[^#%!/=:]{0,20}\d[.,．]\d[^=:]{0,20}")
_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[T ])?(\d?\d):(\d\d):(\d\d(?:[.,]\d+)?)Z?")
_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}

Cells = tuple[int, list[str]]


@dataclass
class Grid:
    """`header` is the text above the numbers, in cells. `lines` says where each row was."""

    header: list[list[str]]
    rows: list[list[float]]
    lines: list[int]


def read_grid(file: File) -> Grid:
    """Raises `NotARecordError` if the file has no rows of numbers."""
    if file.content.startswith(b"PK\3\4"):
        return _grid(file, _workbook_cells(file), ".")
    if file.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise file.error("this is an old Excel workbook. Save it as .xlsx or as CSV")
    if len(_CONTROL.findall(file.head)) > 2 + len(file.head) / 200:
        raise NotARecordError(f"{file.path}: not a record in any known format, nor text")
    lines = [(at, line) for at, line in enumerate(file.lines) if line.strip()]
    if any(len(line) > _MAX_LINE_CHARACTERS for _, line in lines):
        raise file.error(f"a line is over the limit of {_MAX_LINE_CHARACTERS} characters")
    numeric = [line for _, line in lines if re.match(r"""[\s"',;|]*[-+]?[.,]?\d""", line)]
    # Rows may start with a label, such as the station's name.
    numeric = numeric or [line for _, line in lines if re.search(r"[,;|\t] ?[-+]?\d", line)]
    sample = numeric[len(numeric) // 8 :: max(len(numeric) // _SAMPLED_LINES, 1)]
    split = _splitter(file, [_INLINE_COMMENT.sub("", line) for line in sample], lines)
    try:
        cells = [(at, split(_INLINE_COMMENT.sub("", line))) for at, line in lines]
        mark = _decimal_mark(file, [cell for line in sample for cell in split(line)])
    except csv.Error as error:
        raise file.error(f"not a readable table: {error}") from None
    return _grid(file, cells, mark)


def _splitter(
    file: File, sample: list[str], lines: list[tuple[int, str]]
) -> Callable[[str], list[str]]:
    def by(delimiter: str) -> Callable[[str], list[str]]:
        def split(line: str) -> list[str]:
            if '"' in line:
                return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            return line.split(delimiter)

        return split

    def by_spaces(line: str) -> list[str]:
        line = line.replace('"', " ")
        if re.match(r"\s*[-+]?[.,]?\d", line) and not _CLOCK.search(line):
            return _RUN_TOGETHER.sub(" ", line).split()
        return _TITLE.findall(line)

    def whole_titles(line: str) -> list[str]:
        return by_spaces(line) if re.fullmatch(r"[-+.,\deE\s]+", line) else [line.strip('" ')]

    def usual(test: Callable[[str], object]) -> bool:
        return sum(bool(test(line)) for line in sample) * 2 > len(sample)

    for delimiter in ";|\t":
        if usual(lambda line: delimiter in line.strip(" ")):  # noqa: B023
            padded = delimiter == "\t" and usual(lambda line: re.search(r"\d +[-+\d]", line))
            if not padded and delimiter == "\t" and _is_aligned_by_tabs(lines):
                return lambda line: re.split(r"\t+", line)
            return by_spaces if padded else by(delimiter)
    words = [word for line in sample for word in line.split() if "," in word]
    if not words:
        return by_spaces if usual(lambda line: len(by_spaces(line)) > 1) else whole_titles
    if not all(map(_COMMA_NUMBER.fullmatch, words)) or any("." in line for line in sample):
        return by(",")
    if usual(lambda line: len(line.split()) > 1):
        return by_spaces
    if any(re.search(r",0\d|^-0,|,\d+[eE]", word) for word in words):
        return whole_titles
    if any(re.match(r"[^\d,][^,]*,\s*[^\d\s,]", line) for _, line in lines[:20]):
        return by(",")
    raise file.error(
        f"{words[0]!r} could be two whole numbers or one with a decimal comma. "
        "Save the file with decimal points, or give each column a title"
    )


def _is_aligned_by_tabs(lines: list[tuple[int, str]]) -> bool:
    """Whether every row has as many values, but not as many tabs. Empty cells give the reverse."""
    rows = [line for _, line in lines if re.fullmatch(r"[-+.,\deE\t ]+", line)]
    tabs = {line.count("\t") for line in rows}
    return len(tabs) > 1 and len({len(line.split()) for line in rows}) == 1


def _decimal_mark(file: File, cells: list[str]) -> str:
    cells = [cell.strip() for cell in cells if not _CLOCK.search(cell)]
    with_comma = [cell for cell in cells if re.fullmatch(r"[-+\d. ']*,[-+\d.,eE]+", cell)]
    if not with_comma:
        return "."
    if not all(map(_GROUPED["."].fullmatch, with_comma)):
        return ","
    if any("." in cell and not _GROUPED[","].fullmatch(cell) for cell in cells):
        return "."
    raise file.error(
        f"the comma in {with_comma[0]!r} could mark decimals or thousands. "
        "Save the file with decimal points and no thousands separator"
    )


def _workbook_cells(file: File) -> list[Cells]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            if _WORKBOOK_PART not in archive.namelist():
                raise NotARecordError(f"{file.path}: this is an archive. Unpack it first")
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_WORKBOOK_BYTES:
                raise file.error(f"unpacks to over the limit of {_MAX_WORKBOOK_BYTES >> 20} MiB")
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        sheets = [_sheet_cells(sheet) for sheet in book.worksheets]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, EOFError, OSError) as error:
        raise file.error(f"a damaged workbook: {error}") from None
    longest = max(range(len(sheets)), key=lambda index: len(sheets[index]))
    if len(sheets) > 1:
        file.note(f"read the longest sheet, '{book.worksheets[longest].title}'")
    return sheets[longest]


def _sheet_cells(sheet: Any) -> list[Cells]:
    table = []
    for at, row in enumerate(sheet.iter_rows(values_only=True)):
        cells = ["" if value is None else str(value) for value in row]
        table.append((at, cells))
    return table


def _number(cell: str, mark: str) -> float | None:
    text = cell
    if _GROUPED[mark].fullmatch(cell) and (mark in cell or mark == "." or "." not in cell):
        text = re.sub(rf"[^-+\d{mark}]", "", cell)
    elif mark == "," and "." in cell:
        return None
    text = text.replace(mark, ".")
    if re.fullmatch(NUMBER, text):
        return float(text.lower().replace("d", "e"))
    if clock := _CLOCK.fullmatch(cell):
        try:
            day = datetime.fromisoformat((clock[1] or "1970-01-01")[:10]).replace(tzinfo=UTC)
        except ValueError:
            return None
        seconds = float(clock[4].replace(",", "."))
        return day.timestamp() + 3600 * int(clock[2]) + 60 * int(clock[3]) + seconds
    return None


def _grid(file: File, table: list[Cells], mark: str) -> Grid:
    table = [(at, [cell.strip().strip("'") for cell in cells]) for at, cells in table]
    table = [(at, cells) for at, cells in table if any(cells)]
    _blank_columns_of_text(file, table, mark)
    table = [(at, cells) for at, cells in table if any(cells)]
    header: list[list[str]] = []
    rows: list[list[float]] = []
    lines: list[int] = []
    used: list[int] = []
    footer: Cells | None = None
    for position, (at, cells) in enumerate(table):
        filled = [column for column, cell in enumerate(cells) if cell]
        first = cells[filled[0]]
        numbers = [_number(cells[column], mark) for column in filled]
        if None not in numbers:
            if footer:
                raise file.error(f"{' '.join(footer[1]).strip()[:40]!r} is not a number", footer[0])
            if len(rows) == 1 and {*used} < {*filled} and used != filled[: len(used)]:
                column = min({*filled} - {*used}) + 1
                raise file.error(f"the cell in column {column} is empty", lines[0])
            if rows and filled != used[: len(filled)] and len(rows) > 1:
                raise file.error("a cell is empty, or the row has more than the others", at)
            used = filled if len(rows) < 2 else used
            rows.append(numbers)  # type: ignore[arg-type]
            lines.append(at)
        elif _starts_like_data(first, numbers, among_rows=bool(rows)) and (
            rows or _is_like_the_next(filled, numbers, table[position + 1 : position + 2], mark)
        ):
            wrong = cells[filled[numbers.index(None)]]
            raise file.error(f"{wrong[:40]!r} is not a finite number", at)
        elif not rows:
            header.append(cells)
        elif len(rows) == 1 and len(rows[0]) <= 2 and not _COMMENT.match(first):
            # A lone number or two above the titles is a count and a step, or part of the title.
            header += [[f"{value:g}" for value in rows.pop()], cells]
            lines.pop()
        elif _COMMENT.match(first):
            if len(rows) == 1:
                header.insert(0, cells)
        elif cells not in header:
            footer = footer or (at, cells)
    if not rows:
        last = f". The last line is {' '.join(table[-1][1]).strip()[:60]!r}" if table else ""
        raise NotARecordError(
            f"{file.path}: not a record in any known format: no rows of numbers{last}"
        )
    if footer:
        file.note(f"the text from line {footer[0] + 1} on was left out")
    return Grid([_under(cells, used) for cells in header], rows, lines)


def _blank_columns_of_text(file: File, table: list[Cells], mark: str) -> None:
    """Empty each titled column that holds remarks or nothing, in place."""
    usual = table[len(table) // 2][1] if table else []
    texts = [column for column, cell in enumerate(usual) if _number(cell, mark) is None]
    anchor = min(set(range(len(usual))).difference(texts), default=None)
    if not texts or anchor is None:
        return
    rows = [cells for _, cells in table if len(cells) == len(usual)]
    start = next(at for at, cells in enumerate(rows) if _number(cells[anchor], mark) is not None)
    titles = rows[max(start - 2, 0) : start]
    body = rows[start:]
    for column in texts:
        title = next((cells[column] for cells in titles if cells[column]), "")
        # A column with anything like a value in it is damaged motion, and is refused later.
        if title and not any(re.match(r"\W*\d", cells[column]) for cells in body):
            file.note(f"the column {title[:40]!r} holds no numbers, and was left out")
            for cells in (*titles, *body):
                cells[column] = ""


def _starts_like_data(first: str, numbers: list[float | None], *, among_rows: bool) -> bool:
    if numbers[0] is not None or (_MISSING.fullmatch(first) and first[-1] not in "-*"):
        return True
    rest_is_data = len(numbers) > 1 and None not in numbers[1:]
    return rest_is_data and not among_rows and bool(_SPOILT_DECIMAL.fullmatch(first))


def _is_like_the_next(
    filled: list[int], numbers: list[float | None], following: list[Cells], mark: str
) -> bool:
    """Whether a row that is partly text is a damaged first row of data, and not a title."""
    cells = [cell for _, row in following for cell in row if cell]
    whole = len(cells) == len(filled) and all(_number(cell, mark) is not None for cell in cells)
    return whole and (numbers[0] in (None, 0) or numbers.count(None) == 1)


def _under(cells: list[str], used: list[int]) -> list[str]:
    """A header row's cells, without those of columns that hold no data."""
    cells = [*cells]
    if _COMMENT.match(cells[0]) and len(cells[0].strip("#%!/ ")) + len(cells) > len(used):
        cells[0] = cells[0].lstrip("#%!/ ")
        if not cells[0] and len(cells) > len(used):
            del cells[0]
    if not any(cell for column, cell in enumerate(cells) if column not in used):
        return [cells[column] if column < len(cells) else "" for column in used]
    return [cell for cell in cells if cell]
