"""The stretches of a mask that look like one cable: long, and of even width. Compiled."""

import math

import numpy as np
from numba import njit

from quake_description.arrays import Array

_WIDEST_PX = 160.0
_WIDTH_SHARE, _WIDTH_PX = 0.16, 1.6  # by which a section may differ from those before it
_ANGLES = 12
_MOST_POINTS = 40_000
# Why a strand ends.
_ENDED, WIDENED = 0.0, 1.0


@njit(cache=True, inline="always")
def is_set(mask: np.ndarray, x: float, y: float) -> bool:
    return (
        0 <= x <= mask.shape[1] - 1
        and 0 <= y <= mask.shape[0] - 1
        and mask[int(y + 0.5), int(x + 0.5)] > 0
    )


@njit(cache=True)
def _reach(mask: np.ndarray, x: float, y: float, dx: float, dy: float, most: float) -> float:
    """How far the mask goes this way, across holes such as stripes, of up to a tenth of `most`."""
    last, distance = 0.0, 0.5
    while distance < most and distance - last < 1.0 + 0.1 * most:
        if is_set(mask, x + distance * dx, y + distance * dy):
            last = distance
        distance += 0.5
    return last + 0.25


@njit(cache=True)
def _seed(mask: np.ndarray, x: float, y: float) -> tuple[float, float, float, float]:
    """The middle of the narrowest chord through a point, the way across it, and its width."""
    width, angle, shift, longest = _WIDEST_PX, 0.0, 0.0, 0.0
    for k in range(_ANGLES):
        dx, dy = math.cos(k * math.pi / _ANGLES), math.sin(k * math.pi / _ANGLES)
        ahead = behind = 0.5
        while ahead < 2 * _WIDEST_PX and is_set(mask, x + ahead * dx, y + ahead * dy):
            ahead += 0.5 + 0.03 * ahead
        while behind < 2 * _WIDEST_PX and is_set(mask, x - behind * dx, y - behind * dy):
            behind += 0.5 + 0.03 * behind
        longest = max(longest, ahead + behind)
        if ahead + behind - 0.5 < width:
            width, angle, shift = ahead + behind - 0.5, k * math.pi / _ANGLES, (ahead - behind) / 2
    usable = width < _WIDEST_PX and longest > 1.8 * width + 2
    middle_x, middle_y = x + shift * math.cos(angle), y + shift * math.sin(angle)
    return middle_x, middle_y, angle + math.pi / 2, width if usable else 0.0


@njit(cache=True)
def _march(
    mask: np.ndarray, owner: np.ndarray, x: float, y: float, angle: float, width: float, out: Array
) -> tuple[int, float]:
    """Fill `out` with x, y and width, section by section. Returns how many, and why it stopped."""
    step = max(0.3 * width, 2.0)
    start_x, start_y = x, y
    for count in range(len(out)):
        dx, dy = math.cos(angle), math.sin(angle)
        x, y = x + step * dx, y + step * dy
        most = 1.1 * width + 2
        left, right = _reach(mask, x, y, dy, -dx, most), _reach(mask, x, y, -dy, dx, most)
        slack = _WIDTH_SHARE * width * (2 if count < 3 else 1) + _WIDTH_PX
        if not is_set(mask, x, y):
            # A thin cable can be missed by a pixel; take it up on whichever side it is.
            left, right = (left, -0.25) if left > right else (-0.25, right)
            if left + right < 0.5 or (width > 6 and abs(left + right - width) < slack):
                return count, _ENDED
            if width > 6:
                left, right = _reach(mask, x, y, dy, -dx, most), _reach(mask, x, y, -dy, dx, most)
        if abs(left + right - width) > slack or abs(left - right) > 0.6 * width + 3:
            return count, WIDENED if left + right > width else _ENDED
        x, y = x + dy * (left - right) / 2, y - dx * (left - right) / 2
        if is_set(owner, x, y) or (count > 8 and math.hypot(x - start_x, y - start_y) < step):
            return count, WIDENED
        out[count, 0], out[count, 1], out[count, 2] = x, y, left + right
        width += (0.4 if count < 3 else 0.06) * (left + right - width)
        back = 2 if width > 6 else 4
        from_x, from_y = (
            (out[count - back, 0], out[count - back, 1]) if count >= back else (start_x, start_y)
        )
        angle = math.atan2(y - from_y, x - from_x)
    return len(out), _ENDED


@njit(cache=True)
def _claim(owner: np.ndarray, points: Array) -> None:
    """Mark a strand's middle, so that it is not followed twice."""
    for x, y, width in points:
        half = int(max(0.3 * width, 1.5) + 0.5)
        owner[
            max(int(y) - half, 0) : int(y) + half + 2, max(int(x) - half, 0) : int(x) + half + 2
        ] = 1


@njit(cache=True)
def find_strands(mask: np.ndarray, stride: int) -> list[tuple[Array, float, float]]:
    """Each strand's rows of x, y and width, with why it stops at its start and at its end."""
    owner = np.zeros_like(mask)
    ahead, behind = np.empty((_MOST_POINTS // 4, 3)), np.empty((_MOST_POINTS // 4, 3))
    strands = [(ahead[:0].copy(), _ENDED, _ENDED)]
    for by_rows in (True, False):
        lines = mask if by_rows else mask.T
        for line in range(stride // 2, lines.shape[0], stride):
            run = 0
            for place in range(lines.shape[1] + 1):
                if place < lines.shape[1] and lines[line, place]:
                    run += 1
                    continue
                if run == 0:
                    continue
                middle = place - (run + 1) / 2
                run = 0
                x, y = (middle, float(line)) if by_rows else (float(line), middle)
                if is_set(owner, x, y):
                    continue
                x, y, angle, width = _seed(mask, x, y)
                if width == 0 or is_set(owner, x, y):
                    continue
                after, last = _march(mask, owner, x, y, angle, width, ahead)
                if after >= 3:
                    angle = math.atan2(ahead[2, 1] - y, ahead[2, 0] - x)
                    width = ahead[2, 2]
                    _claim(owner, ahead[6:after])
                before, first = _march(mask, owner, x, y, angle + math.pi, width, behind)
                if before + after >= 4:
                    points = np.concatenate((behind[:before][::-1], ahead[:after]))
                    _claim(owner, points)
                    strands.append((points, first, last))
    return strands[1:]
