"""Which channel of a record drives which axis of the table."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from quake_description import _problems
from quake_description.errors import InputError
from quake_seismic._directions import UP, Pointing, Vector, pointings_of
from quake_seismic.record import AXES

_LEAST_SINE = 0.5  # between channels. Any nearer to parallel, they are not one instrument's
_MOST_LISTED = 24


class Assignment(NamedTuple):
    """Channel number `index`, times `sign`, drives `axis`."""

    index: int  # type: ignore[assignment]
    axis: str
    sign: int


class _Placement(NamedTuple):
    """An assignment, and how sure it is. A channel that lies between the axes is `toward` there."""

    index: int  # type: ignore[assignment]
    axis: str
    sign: int = 1
    toward: Vector | None = None
    by_order: bool = False


def direction(name: str) -> str | None:
    """The axis that a channel's name states, or 'down'. East is x and north is y."""
    pointing = pointings_of([name])[0]
    if pointing == UP.reversed():
        return "down"
    return None if pointing.is_oblique or pointing.sign < 0 else pointing.axis


def assign(names: Sequence[str]) -> list[Assignment]:
    """Map channels by their names, and otherwise in order. Raises `InputError` if unclear."""
    return [Assignment(*placement[:3]) for placement in _placed(pointings_of(names), names)]


def _placed(pointings: Sequence[Pointing], names: Sequence[str]) -> list[_Placement]:
    """Raises `InputError` unless each channel has an axis of its own."""
    ambiguous = _problems.error("axes_ambiguous", channels=_listed(names))
    level = [index for index, one in enumerate(pointings) if one.axis in (None, "x", "y")]
    placed = {i: _Placement(i, one.axis, one.sign) for i, one in enumerate(pointings) if one.axis}
    if any(one.dip_deg for one in pointings):
        spatial = [i for i, one in enumerate(pointings) if one.axis in ("x", "y", "z")]
        placed |= _together(pointings, spatial, "xyz", ambiguous)
    elif len(level) == 1 and (bearing_deg := pointings[level[0]].bearing_deg) is not None:
        # A lone horizontal is played along x, which every rig has.
        placed[level[0]] = _Placement(level[0], "x", -1 if bearing_deg == 270 else 1)
    elif oblique := [index for index in level if pointings[index].is_oblique]:
        if all(pointings[index].axis for index in level):
            placed |= _together(pointings, level, "xy", ambiguous)
        else:
            placed |= {i: placed[i]._replace(sign=1, by_order=True) for i in oblique}
    taken = [placement.axis for placement in placed.values()]
    free = [axis for axis in ("xy" if {"x", "y"} & {*taken} else "xyz") if axis not in taken]
    unknown = [index for index in level if index not in placed]
    if len(unknown) > len(free) or len(set(taken)) < len(taken):
        raise ambiguous
    placed |= {
        i: _Placement(i, axis, by_order=True) for i, axis in zip(unknown, free, strict=False)
    }
    return [placed[index] for index in sorted(placed)]


def _together(
    pointings: Sequence[Pointing], indices: list[int], axes: str, ambiguous: Exception
) -> dict[int, _Placement]:
    """Channels that span `axes` between them, each on the axis that is nearest."""
    vectors = np.array([pointings[index].vector[: len(axes)] for index in indices])
    if len(indices) != len(axes) or abs(np.linalg.det(vectors)) < _LEAST_SINE:
        raise ambiguous
    rows = range(len(axes))
    nearest = max(permutations(rows), key=lambda columns: np.abs(vectors[rows, columns]).sum())
    return {
        index: _Placement(index, axes[column], toward=pointings[index].vector)
        for index, column in zip(indices, nearest, strict=True)
    }


def parse_assignments(text: str, names: Sequence[str]) -> list[Assignment]:
    """Read a choice such as `x=254,y=164,z=-DWN`: names, or numbers from 1."""
    folded = [name.casefold() for name in names]
    chosen: list[Assignment] = []
    for part in text.split(","):
        axis, _, channel = (word.strip().casefold() for word in part.partition("="))
        sign = -1 if channel.startswith("-") else 1
        channel = channel.removeprefix("-")
        if axis not in AXES or axis in [assignment.axis for assignment in chosen]:
            raise InputError(f"--axes {part}: name each of {', '.join(AXES)} at most once")
        if folded.count(channel) == 1:
            chosen.append(Assignment(folded.index(channel), axis, sign))
        elif channel in map(str, range(1, len(names) + 1)):
            chosen.append(Assignment(int(channel) - 1, axis, sign))
        else:
            raise InputError(f"--axes {part}: no such channel. There are {_listed(names)}")
    return chosen


def _listed(names: Sequence[str]) -> str:
    return _first_of([f"{number} '{name[:40]}'" for number, name in enumerate(names, 1)])


def _first_of(entries: list[str]) -> str:
    more = len(entries) - _MOST_LISTED
    return ", ".join(entries[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
