"""What every reader works with: a file's text and numbers in, traces out."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic._directions import Pointing
from quake_seismic.units import EXAMPLES, Unit, parse_unit

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?"
_HEAD_BYTES = 1 << 14
_RUN_TOGETHER = re.compile(r"(?<=[\d.])(?=[-+])")
_ROW = re.compile(r"[\s,;]*[-+]?\.?\d[-+.,;\deEdD\s]*")
_TYPOGRAPHY = {"\r\n": "\n", "\r": "\n", "\u2212": "-", "\xa0": " ", "\u202f": " ", "\x1a": ""}


class NotARecordError(InputError):
    """The file is no record at all, so a folder may hold it beside the records."""


class _Peak(NamedTuple):
    """The largest size of the values, as a header states it, in SI units."""

    size: float
    rounding: float

    @classmethod
    def written(cls, number: str, unit: Unit) -> "_Peak | None":
        """None for a zero, which is how headers leave it out."""
        number = number.lower().replace("d", "e")
        if not 1e-30 < abs(float(number)) < 1e30:
            return None
        last_digit = 10.0 ** int(Decimal(number).as_tuple().exponent)
        return cls(abs(float(number)) * unit.to_si, last_digit * unit.to_si)


@dataclass
class Trace:
    """One channel as its file has it: evenly spaced by `dt_s`, or at `times_s`.

    `start_s` is a clock time. Where a file does not state the unit or the step, it is None, and
    `order` is the unit's order if only the quantity is stated. Times from a device's own counter
    have a `_wraps_after_s`.

    `_pointing` is a direction that is stated apart from the name. `_usual_unit` is a convention,
    which yields to the user's unit. A `_second_best` channel, such as an uncorrected one, yields to
    another of its direction.
    """

    name: str
    values: Array
    unit: Unit | None
    dt_s: float | None = None
    times_s: Array | None = None
    start_s: float | None = None
    order: int | None = None
    underground: bool = False
    _wraps_after_s: float | None = None
    _pointing: Pointing | None = None
    _peak: _Peak | None = None
    _usual_unit: Unit | None = None
    _second_best: bool = False
    _station: str | None = None


@dataclass
class File:
    """A file being read. `dt_s` is the step that the user gave; readers add to `notes`."""

    path: Path
    content: bytes
    dt_s: float | None = None
    companions: Sequence["File"] = ()
    notes: list[str] = field(default_factory=list)
    _format_name: str = "this format"
    _is_doubted: bool = False

    @cached_property
    def head(self) -> str:
        """The start of the text, in upper case, for telling formats apart."""
        return _decode(self.content[:_HEAD_BYTES], partial=True).lstrip().upper()

    @cached_property
    def lines(self) -> list[str]:
        return _decode(self.content).split("\n")

    @cached_property
    def first_line(self) -> int:
        """The index of the first line that is not blank."""
        return next((index for index, line in enumerate(self.lines) if line.strip()), 0)

    def error(self, cause: str, index: int | None = None) -> InputError:
        place = "" if index is None else f", line {min(index + 1, len(self.lines))}"
        return InputError(f"{self.path}{place}: {cause}")

    def note(self, text: str) -> None:
        self.notes.append(f"{self.path.name}: {text}")

    def _doubt(self, text: str) -> None:
        """A note that the motion may not be what the ground did."""
        self.note(text)
        self._is_doubted = True

    def starts(self, pattern: str) -> list[int]:
        """The indices of the lines that begin with `pattern`."""
        start = re.compile(pattern, re.IGNORECASE).match
        return [index for index, line in enumerate(self.lines) if start(line)]

    def blocks(self, pattern: str) -> list[range]:
        """The lines of each channel, in a file where each begins with `pattern`."""
        starts = self.starts(pattern)
        return list(map(range, starts, [*starts[1:], len(self.lines)]))

    def search(self, pattern: str, within: range) -> tuple[int, re.Match[str]] | None:
        compiled = re.compile(pattern, re.IGNORECASE)
        for index in range(within.start, min(within.stop, len(self.lines))):
            if match := compiled.search(self.lines[index][:400]):
                return index, match
        return None

    def find(
        self, pattern: str, within: range, what: str, *, _header_rows: int = 0
    ) -> tuple[int, re.Match[str]]:
        """The first line that holds `pattern`, and the match. Raises `InputError` without one.

        A file with no more rows of numbers than its header has was cut short.
        """
        if found := self.search(pattern, within):
            return found
        if self._rows(range(within.start, within.start + 2000)) <= _header_rows:
            raise self.error(f"ends before its data, without {what}. Is the file cut short?")
        raise self.error(
            f"the header does not give {what} as {self._format_name} does, so it is a variant "
            "that is not known, or was edited. Save the values as a table",
            within.start,
        )

    def _rows(self, within: range) -> int:
        """How many of these lines hold numbers and nothing else."""
        lines = self.lines[within.start : within.stop]
        return sum(bool(_ROW.fullmatch(line[:400])) for line in lines)

    def _text(self, pattern: str, within: range) -> str | None:
        """What the first group of `pattern` holds, if the header has it."""
        found = self.search(pattern, within)
        return " ".join(found[1][1].split()) if found else None

    def _stated_peak(self, pattern: str, within: range, unit: Unit | None) -> _Peak | None:
        """The header's number at the place of `#` in `pattern`, if it has one."""
        number = self._text(pattern.replace("#", f"({NUMBER})"), within)
        return _Peak.written(number, unit) if number and unit else None

    def number(self, pattern: str, within: range, what: str) -> float:
        """The header's number at the place of `#` in `pattern`."""
        _, match = self.find(pattern.replace("#", f"({NUMBER})"), within, what)
        return float(match[1].lower().replace("d", "e"))

    def unit(self, text: str, index: int) -> Unit:
        if unit := parse_unit(text):
            return unit
        raise self.error(f"unknown unit {text.strip()[:30]!r}. Known units: {EXAMPLES}", index)

    def values(self, within: range, width: int | None = None, *, _count: float = np.inf) -> Array:
        """Every number on these lines: in fields of `width` characters, or set apart.

        After `_count` of them, a line of anything else is padding, and ends them.
        """
        numbers: list[float] = []
        for index in range(within.start, min(within.stop, len(self.lines))):
            try:
                numbers += self._row(index, width)
            except InputError:
                if len(numbers) < _count:
                    raise
                break
        return np.array(numbers)

    def counted(self, values: Array, stated: float, name: str = "") -> Array:
        """As many of the values as the header states. Raises `InputError` if there are fewer."""
        counts = f"the header states {stated:.0f} values"
        if name:
            counts += f" of {name}"
        counts += f", but there are {len(values)}"
        if len(values) < stated:
            raise self.error(f"{counts}. Is the file cut short?")
        if len(values) == stated:
            return values
        kept = values[: max(int(stated), 0)]
        # A count of the steps is one short of the values, whose last is then no larger.
        if 0 < len(kept) == len(values) - 1 and np.abs(values).max() == np.abs(kept).max():
            self.note(f"{counts}; all were read")
            return values
        self.note(f"{counts}; those past the count were left out")
        return kept

    def _series(self, within: range, width: int | None, count: float, name: str = "") -> Array:
        """The `count` numbers that these lines start with."""
        return self.counted(self.values(within, width, _count=count), count, name)

    def _pairs(self, within: range, width: int, count: float, name: str = "") -> Array:
        """The `count` pairs of time and value that these lines start with."""
        values = self.values(within, width, _count=2 * count)
        return self.counted(values[: values.size // 2 * 2].reshape(-1, 2), count, name)

    def _columns(self, first: int, count: int, width: int | None = None) -> Array:
        """The rows of `count` values from line `first` to the end."""
        rows = []
        for index in range(first, len(self.lines)):
            self.lines[index] = self.lines[index].replace(",", " ")
            row = self._row(index, width)
            if len(row) == count:
                rows.append(row)
            elif row:
                raise self.error(f"expected {count} values, but found {len(row)}", index)
        return np.array(rows).reshape(-1, count)

    def _row(self, index: int, width: int | None) -> list[float]:
        line = self.lines[index].rstrip("\0 \t")
        if width and len(line) % width == 0:
            words = [line[at : at + width] for at in range(0, len(line), width)]
        else:
            words = line.split()
        try:
            row = list(map(float, words))
        except ValueError:
            row = [self._float(word, index) for word in _RUN_TOGETHER.sub(" ", line).split()]
        if not abs(sum(row)) < np.inf or "_" in line:
            raise self.error(f"a value is not a finite number: {line.strip()[:80]!r}", index)
        return row

    def _float(self, word: str, index: int) -> float:
        try:
            return float(word.lower().replace("d", "e"))
        except ValueError:
            raise self.error(f"{word[:30]!r} is not a number", index) from None


def clock_s(*fields: str) -> float | None:
    """Year, month, day, hour, minute and second as one time, or None if they are not a date."""
    try:
        year, month, day, hour, minute = map(int, fields[:5])
        return datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp() + float(fields[5])
    except (ValueError, OverflowError):
        return None


def _decode(content: bytes, *, partial: bool = False) -> str:
    """Numbers and keywords are ASCII in every legacy code page, so one stands for them all."""
    even_zeros = content[0:400:2].count(0)
    odd_zeros = content[1:400:2].count(0)
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        text = content.decode("utf-32", "replace")
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    elif abs(even_zeros - odd_zeros) > len(content[:400]) / 8:
        # UTF-16 with no mark: every other byte of ASCII text is zero.
        text = content.decode("utf-16-be" if even_zeros > odd_zeros else "utf-16-le", "replace")
    else:
        try:
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(content, final=not partial)
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    for written, plain in _TYPOGRAPHY.items():
        text = text.replace(written, plain)
    return text.rstrip("\0")
