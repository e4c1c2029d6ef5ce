"""What every reader works with: a file's text and numbers in, traces out."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic.units import EXAMPLES, Unit, parse_unit

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?"
_HEAD_BYTES = 1 << 14
_RUN_TOGETHER = re.compile(r"(?<=[\d.])(?=[-+])")
_TYPOGRAPHY = {"\r\n": "\n", "\r": "\n", "\u2212": "-", "\xa0": " ", "\u202f": " ", "\x1a": ""}


class NotARecordError(InputError):
    """The file is no record at all, so a folder may hold it beside the records."""


@dataclass
class Trace:
    """One channel as its file has it: evenly spaced by `dt_s`, or at `times_s`.

    `start_s` is a clock time. Where a file does not state the unit or the step, it is None, and
    `order` is the unit's order if only the quantity is stated. Times from a device's own counter
    have a `_wraps_after_s`.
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


@dataclass
class File:
    """A file being read. `dt_s` is the step that the user gave; readers add to `notes`."""

    path: Path
    content: bytes
    dt_s: float | None = None
    companions: Sequence["File"] = ()
    notes: list[str] = field(default_factory=list)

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

    def find(self, pattern: str, within: range, what: str) -> tuple[int, re.Match[str]]:
        """The first line that holds `pattern`, and the match. Raises `InputError` without one."""
        if found := self.search(pattern, within):
            return found
        raise self.error(f"the header does not give {what}; is it cut short?", within.start)

    def number(self, pattern: str, within: range, what: str) -> float:
        """The header's number at the place of `#` in `pattern`."""
        _, match = self.find(pattern.replace("#", f"({NUMBER})"), within, what)
        return float(match[1].lower().replace("d", "e"))

    def unit(self, text: str, index: int) -> Unit:
        if unit := parse_unit(text):
            return unit
        raise self.error(f"unknown unit {text.strip()[:30]!r}. Known units: {EXAMPLES}", index)

    def values(self, within: range, width: int | None = None) -> Array:
        """Every number on these lines: in fields of `width` characters, or set apart."""
        numbers: list[float] = []
        for index in range(within.start, min(within.stop, len(self.lines))):
            line = self.lines[index].rstrip()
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
            numbers += row
        return np.array(numbers)

    def counted(self, values: Array, stated: float, name: str = "") -> Array:
        """The values, checked against the header's count of them."""
        counts = f"the header states {stated:.0f} values"
        if name:
            counts += f" of {name}"
        if len(values) < stated:
            raise self.error(f"{counts}, but there are {len(values)}. Is the file cut short?")
        if len(values) > stated:
            self.note(f"{counts}, but there are {len(values)}; all were read")
        return values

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
    elif min(even_zeros, odd_zeros) < max(even_zeros, odd_zeros) / 9:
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
