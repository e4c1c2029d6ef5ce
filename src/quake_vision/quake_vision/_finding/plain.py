"""The quick way for one cable on a plain or smooth background: a threshold."""

import math

import cv2
import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_vision._finding import linking
from quake_vision.cameras import Image
from quake_vision.strands import WIDENED, find_strands

_BACKGROUND_CELLS, _BACKGROUND_MEDIAN = 80, 21
_CONTRAST_SHARE, _NOISE_MULTIPLE = 0.12, 4.0
_CLOSING_WIDTHS = 0.4
_SEED_STRIDE_PX, _MARGIN_PX = 10, 40
_MOST_STRANDS, _MOST_FOREGROUND = 60, 0.3
_LEAST_EXPLAINED = 0.85  # of what stands out


def only_cable(image: Image, noise: float) -> Array | None:
    """As `linking.joined` gives it, or None unless it is all that stands out."""
    mask = _foreground(image, noise)
    if not 0 < cv2.countNonZero(mask) < _MOST_FOREGROUND * mask.size:
        return None
    x, y, w, h = cv2.boundingRect(mask)
    corner = max(x - _MARGIN_PX, 0), max(y - _MARGIN_PX, 0), 0
    mask = mask[corner[1] : y + h + _MARGIN_PX, corner[0] : x + w + _MARGIN_PX].copy()
    strands = _strands(mask)
    if strands:
        # A stripe or a highlight as bright as the background splits the cable along its length.
        widths = np.concatenate([points[:, 2] for points in strands])
        size = int(_CLOSING_WIDTHS * np.quantile(widths, 0.8)) | 1  # odd
        if size > 3:
            strands = _strands(
                cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((size, size), np.uint8))
            )
    if not 0 < len(strands) <= _MOST_STRANDS:
        return None
    strands = [points + corner for points in strands]
    chains = linking.chains(strands, linking.link_costs(strands, math.hypot(*image.shape))[0])
    rows = linking.joined(max(chains, key=lambda chain: sum(map(linking.length_px, chain))))
    length_px, width_px = linking.length_px(rows), np.median(rows[:, 2])
    if length_px < max(3.5 * width_px, 0.04 * min(image.shape)):
        return None
    return rows if _explained_share(mask, rows[:, :3] - corner) > _LEAST_EXPLAINED else None


def _explained_share(mask: np.ndarray, rows: Array) -> float:
    rest = mask.copy()
    thickness_px = int(1.3 * np.quantile(rows[:, 2], 0.8)) + 3
    cv2.polylines(
        rest, [rows[:: len(rows) // 100 + 1, :2].astype(np.int32)], False, 0, thickness_px
    )
    return 1 - cv2.countNonZero(rest) / cv2.countNonZero(mask)


def _foreground(image: Image, noise: float) -> np.ndarray:
    """Whatever differs from the median of its wide surroundings."""
    cell = max(max(image.shape) // _BACKGROUND_CELLS, 2)
    sparse = np.ascontiguousarray(image[cell // 2 :: cell, cell // 2 :: cell])
    background = cv2.medianBlur(cv2.medianBlur(sparse, _BACKGROUND_MEDIAN), 3)
    # A range, so that the background's own edges and slopes are not taken for a cable.
    low, high = (bound(background, np.ones((3, 3))) for bound in (cv2.erode, cv2.dilate))
    if noise > 4:
        image, noise = cv2.blur(image, (3, 3)), noise / 2.5  # type: ignore[assignment]
    floor = _NOISE_MULTIPLE * noise
    sample = _contrast(np.ascontiguousarray(image[::3, ::3]), low, high)
    standing_out = sample[sample > floor + 3]
    typical = float(np.quantile(standing_out, 0.6)) if standing_out.size else 255.0
    contrast = _contrast(np.ascontiguousarray(image), low, high)
    cv2.threshold(contrast, max(floor, _CONTRAST_SHARE * typical), 1, cv2.THRESH_BINARY, contrast)
    return contrast


@njit(cache=True)
def _contrast(image: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far each pixel is outside the range of its cell."""
    height, width = image.shape
    contrast = np.empty_like(image)
    cells = np.arange(width) * low.shape[1] // width
    least, most, cached = low[0][cells], high[0][cells], 0
    for i in range(height):
        row = i * len(low) // height
        if row != cached:
            least, most, cached = low[row][cells], high[row][cells], row
        levels, out = image[i], contrast[i]
        for j in range(width):
            out[j] = max(levels[j], most[j]) - most[j] + least[j] - min(levels[j], least[j])
    return contrast


def _strands(mask: np.ndarray) -> list[Array]:
    strands = []
    for points, first, last in find_strands(mask, _SEED_STRIDE_PX):
        # A short piece that widens at both ends is the middle of a shallow crossing.
        least_widths = 2.5 if first == last == WIDENED else 1.0
        if linking.length_px(points) > least_widths * np.median(points[:, 2]) + 8:
            strands.append(points)
    return strands
