"""A required response spectrum, its file, and the tolerance within which it is to be met."""

import hashlib
import math
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.schema import Section
from quake_seismic.columns import _as_name
from quake_seismic.formats.file import File, NotARecordError
from quake_seismic.formats.grid import Grid, read_grid
from quake_seismic.units import STANDARD_GRAVITY_M_S2, parse_unit

TOLERANCE = (0.9, 1.3)
DAMPING = 0.05
_STEPS_AN_OCTAVE = 12
_MAX_BYTES = 1 << 20
_MAX_ROWS = 10_000
_PERIODS_S = (1e-4, 1e3)
_ACCELERATIONS_G = (1e-9, 100.0)
_FORM = "A spectrum has the titles period_s,sa_g, then a row for each period"
_PERIOD = re.compile(r"(natural_)?(periods?|tn?)(_t)?(_in)?(_s|_secs?|_seconds?)?")
_FREQUENCY = re.compile(r"(natural_)?(frequency|freq|fn?)(_f)?(_in)?(_hz)?")
_ACCELERATION = re.compile(
    r"(?:p?sa|se|rrs|(?:pseudo_)?(?:spectral_)?acc(?:el|eleration)?)(?:_t|_sa)?(?:_in)?(?:_(.+))?$"
)


class RequiredSpectrum(Section):
    """Pseudo-spectral acceleration at 5 % damping. `checksum` is its file's SHA-256."""

    name: str
    checksum: str
    periods_s: tuple[float, ...]
    sa_g: tuple[float, ...]

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if not 2 <= len(self.periods_s) == len(self.sa_g):
            raise ValueError("needs two periods or more, and an acceleration for each")
        if self.periods_s[0] < 0 or np.diff(self.periods_s).min() <= 0 or min(self.sa_g) <= 0:
            raise ValueError("periods must rise from 0 or more, and accelerations be above 0")
        return self

    @property
    def range_hz(self) -> tuple[float, float]:
        """With a row at period 0 it has no upper end."""
        shortest_s, longest_s = self.periods_s[0], self.periods_s[-1]
        return 1 / longest_s, 1 / shortest_s if shortest_s else math.inf

    def frequencies_hz(self, band_hz: tuple[float, float]) -> Array:
        """Every twelfth of an octave over what it covers of the band, and both ends of that.

        Raises `InputError`.
        """
        if not 0 < band_hz[0] < band_hz[1] < math.inf:
            raise InputError(
                f"the band is {band_hz[0]:g} to {band_hz[1]:g} Hz, but must rise from above 0"
            )
        lowest_hz, highest_hz = self.range_hz
        low_hz, high_hz = max(band_hz[0], lowest_hz), min(band_hz[1], highest_hz)
        if low_hz >= high_hz:
            top = f"to {highest_hz:.3g} Hz" if highest_hz < math.inf else "Hz and above"
            raise InputError(
                f"{self.name} covers {lowest_hz:.3g} {top}, which is outside the band of "
                f"{band_hz[0]:g} to {band_hz[1]:g} Hz. Change --band, or extend the spectrum"
            )
        steps = max(math.ceil(_STEPS_AN_OCTAVE * math.log2(high_hz / low_hz) - 1e-6), 1)
        return np.append(low_hz * 2 ** (np.arange(steps) / _STEPS_AN_OCTAVE), high_hz)

    def m_s2(self, frequencies_hz: ArrayLike) -> Array:
        """Straight between rows on logarithmic axes, and level beyond the first and the last.

        From a row at period 0 to the next it is straight on linear axes, as in building codes.
        """
        wanted_s = 1 / np.asarray(frequencies_hz, dtype=float)
        periods_s, sa_g = np.array(self.periods_s), np.array(self.sa_g)
        timed = periods_s > 0
        curved = np.exp(np.interp(np.log(wanted_s), np.log(periods_s[timed]), np.log(sa_g[timed])))
        straight = np.interp(wanted_s, periods_s, sa_g)
        return STANDARD_GRAVITY_M_S2 * np.where(wanted_s < periods_s[timed][0], straight, curved)


def checked_tolerance(pair: Sequence[float] | None) -> tuple[float, float]:
    """The least and the most ratio to the spectrum, `TOLERANCE` by default. Raises `InputError`."""
    low, high = TOLERANCE if pair is None else pair
    if not (0 < low < high < math.inf and low <= 1 <= high):
        raise InputError(
            f"the tolerance is {low:g} to {high:g}, but must be two rising ratios to the spectrum, "
            f"above 0 and with 1 among them, such as --tolerance {TOLERANCE[0]} {TOLERANCE[1]}"
        )
    return float(low), float(high)


def read_spectrum(path: str | Path) -> RequiredSpectrum:
    """From a table of periods or frequencies, and accelerations. Raises `InputError`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file. {_FORM}")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: over the limit of {_MAX_BYTES >> 20} MiB for a spectrum")
    file = File(path, path.read_bytes())
    try:
        grid = read_grid(file)
    except NotARecordError:
        raise file.error(f"holds no rows of numbers. {_FORM}") from None
    if len(grid.rows) > _MAX_ROWS:
        raise file.error(f"has {len(grid.rows)} rows, and the limit for a spectrum is {_MAX_ROWS}")
    points = sorted(_points(file, grid))
    for (period_s, sa_g, line), (next_s, next_g, next_line) in pairwise(points):
        if period_s == next_s and sa_g != next_g:
            cause = f"the period {period_s:g} s has another acceleration on line {line + 1}"
            raise file.error(f"{cause}. Keep one of them", next_line)
    curve = {period_s: sa_g for period_s, sa_g, _ in points}
    if len(curve) < 2:
        raise file.error("has one period, and a spectrum needs two or more")
    return RequiredSpectrum(
        name=path.name,
        checksum=hashlib.sha256(file.content).hexdigest(),
        periods_s=tuple(curve),
        sa_g=tuple(curve.values()),
    )


def _points(file: File, grid: Grid) -> list[tuple[float, float, int]]:
    """Each row's period in s, acceleration in g, and line."""
    titles = _titles(file, grid)
    periods = _columns(_PERIOD, titles)
    along = (periods or _columns(_FREQUENCY, titles))[0]
    column, to_g = _acceleration_column(file, titles)
    points = []
    for line, row in zip(grid.lines, grid.rows, strict=True):
        if len(row) != len(titles):
            raise file.error(f"has {len(row)} values under {len(titles)} titles", line)
        if not (_PERIODS_S[0] <= row[along] <= _PERIODS_S[1] or (periods and row[along] == 0)):
            limits = f"{_PERIODS_S[0]:g} to {_PERIODS_S[1]:g}{', or 0' if periods else ''}"
            raise file.error(f"{titles[along]} is {row[along]:g}, but must be {limits}", line)
        sa_g = row[column] * to_g
        if not _ACCELERATIONS_G[0] <= sa_g <= _ACCELERATIONS_G[1]:
            raise file.error(
                f"the acceleration is {sa_g:g} g, but must be above 0 and at most "
                f"{_ACCELERATIONS_G[1]:g} g. Check the value, and the unit in its title",
                line,
            )
        points.append((row[along] if periods else 1 / row[along], sa_g, line))
    return points


def _titles(file: File, grid: Grid) -> list[str]:
    """The last row above the numbers that has both titles, with any row of units under it."""
    for row, below in reversed(list(pairwise([*grid.header, []]))):
        titles = list(map(_as_name, row))
        if len(below) == len(row):
            with_units = [_as_name(" ".join(cells)) for cells in zip(row, below, strict=True)]
            titles = with_units if _are_titles(with_units) else titles
        if _are_titles(titles):
            return titles
    found = f"the titles {','.join(grid.header[-1])[:60]!r}" if grid.header else "no titles"
    raise file.error(f"has {found}. {_FORM}. frequency_hz and sa_m_s2 are also read")


def _are_titles(titles: list[str]) -> bool:
    along = _columns(_PERIOD, titles) or _columns(_FREQUENCY, titles)
    return len(along) == 1 and bool(_columns(_ACCELERATION, titles))


def _columns(pattern: re.Pattern[str], titles: list[str]) -> list[int]:
    return [column for column, title in enumerate(titles) if pattern.fullmatch(title)]


def _acceleration_column(file: File, titles: list[str]) -> tuple[int, float]:
    """Its index, and the factor that gives g. Of several, it is the one titled sa_g."""
    columns = [column for column, title in enumerate(titles) if title == "sa_g"]
    columns = columns or _columns(_ACCELERATION, titles)
    if len(columns) > 1:
        names = ", ".join(titles[column] for column in columns)[:80]
        raise file.error(f"has several spectra ({names}). Keep the one at 5 % damping, as sa_g")
    title = titles[columns[0]]
    unit = parse_unit(_ACCELERATION.sub(r"\1", title))
    if unit is None or unit.order != 2 or unit.angular:
        raise file.error(
            f"the title {title[:40]!r} gives no unit of acceleration. Write sa_g or sa_m_s2"
        )
    return columns[0], unit.to_si / STANDARD_GRAVITY_M_S2
