"""Bands of dark or light in the rows of a picture, and the lines that they make from row to row."""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from quake_description.arrays import Array

_REACH = 17  # columns from a band's floor to what is beside it
_LINKING, _LONGEST_BREAK = 3.0, 4  # in columns, and in rows


@njit(cache=True)
def find(levels: np.ndarray, limits: np.ndarray, sign: float, least: float) -> Array:
    """Each dark band, or with a negative `sign` each light one, between each row's `limits`.

    The columns are its row, middle and width, the logarithm of its contrast (at least `least`), by
    what share of that its two sides differ, and the share of its width that an edge takes.
    """
    found, count = np.empty((levels.size // 2, 6)), 0
    for row in range(len(levels)):
        line, first, last = levels[row], limits[row, 0], limits[row, 1]
        for k in range(first + 1, last):
            floor = sign * line[k]
            if not (floor < sign * line[k - 1] and floor <= sign * line[k + 1]):
                continue
            low, high, flat = k, k, floor + abs(floor) * least / 2
            while low > first and floor <= sign * line[low - 1] < flat:
                low -= 1
            while high < last and floor <= sign * line[high + 1] < flat:
                high += 1
            before = _rim(line, sign, k, max(low - _REACH, first), -1)
            after = _rim(line, sign, k, min(high + _REACH, last), 1)
            rim = min(before, after)
            if sign * np.log(rim / floor) < least:
                continue
            start = _crossing(line, sign, k, -1, (floor + rim) / 2)
            end = _crossing(line, sign, k, 1, (floor + rim) / 2)
            # Shading makes one side brighter, so each edge is then judged by its own side.
            beside = 0.45 * (end - start)
            before = _rim(line, sign, k, max(int(start - beside), first), -1)
            after = _rim(line, sign, k, min(int(end + beside) + 1, last), 1)
            start = _crossing(line, sign, k, -1, (floor + before) / 2)
            end = _crossing(line, sign, k, 1, (floor + after) / 2)
            found[count, 0], found[count, 1], found[count, 2] = row, (start + end) / 2, end - start
            found[count, 3] = sign * np.log(min(before, after) / floor)
            found[count, 4] = (after - before) / (after + before - 2 * floor + 1e-6)
            found[count, 5] = (
                _crossing(line, sign, k, 1, 0.2 * floor + 0.8 * after)
                - _crossing(line, sign, k, 1, 0.75 * floor + 0.25 * after)
                + _crossing(line, sign, k, -1, 0.75 * floor + 0.25 * before)
                - _crossing(line, sign, k, -1, 0.2 * floor + 0.8 * before)
            ) / (2 * (end - start) + 1e-9)
            count += 1
    return found[:count]


@register_jitable
def _rim(line: np.ndarray, sign: float, k: int, stop: int, way: int) -> float:
    """The highest level on the way to `stop`, before any that is lower than at `k`."""
    top = sign * line[k]
    for j in range(k + way, stop + way, way):
        if sign * line[j] < sign * line[k]:
            break
        top = max(top, sign * line[j])
    return top


@register_jitable
def _crossing(line: np.ndarray, sign: float, k: int, way: int, level: float) -> float:
    while sign * line[k + way] < level:
        k += way
    return k + way * (level - sign * line[k]) / (sign * (line[k + way] - line[k]) + 1e-9)


@njit(cache=True)
def link(bands: Array) -> np.ndarray:
    """For each band, the first of the unbroken line that it belongs to."""
    lines, slopes = np.arange(len(bands)), np.zeros(len(bands))
    ends = np.ones(len(bands), np.bool_)
    for new in range(len(bands)):
        best, least = -1, np.inf
        for old in range(new - 1, -1, -1):
            apart = bands[new, 0] - bands[old, 0]
            if apart > _LONGEST_BREAK:
                break
            miss = abs(bands[new, 1] - bands[old, 1] - slopes[old] * apart)
            # A line's second band has no slope to go by.
            most = _LINKING * (2 if lines[old] == old and apart == 1 else 1)
            if ends[old] and apart > 0 and miss < most and miss + apart < least:
                best, least = old, miss + apart
        if best >= 0:
            slope = (bands[new, 1] - bands[best, 1]) / (bands[new, 0] - bands[best, 0])
            slopes[new] = slopes[best] + (0.6 if lines[best] == best else 0.3) * (
                slope - slopes[best]
            )
            lines[new], ends[best] = lines[best], False
    return lines
