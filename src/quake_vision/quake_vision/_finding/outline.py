"""A cable's two edges among others: its stripes, its shadow, and what lies behind it. Compiled."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from quake_description.arrays import Array
from quake_vision._finding.compiling import compiled
from quake_vision._finding.evidence import sample

_SHARP_STEPS = 3  # within which an edge's slope falls away, as a shadow's does not
_FAINT_SHARE = 0.08  # of a row's steepest slope
_RISE_ROWS, _RISE_FLOOR, _LEAST_RISE = 3, 4.0, 0.25  # a spread; in levels; a logarithm
_SHIFT_COST, _WIDENING_COST = 0.15, 1.0  # for each step


@compiled
def profiles(
    image: np.ndarray, pixels: Array, normals: Array, across_px: Array, along_px: float
) -> tuple[Array, Array]:
    """The colours across a path, each the mean of three places `along_px` apart, and their grain.

    That is how much they change along it, which is little within a cable.
    """
    colours = np.empty((image.shape[2], len(pixels), len(across_px)))
    grain = np.zeros(colours.shape[1:])
    for i in range(len(pixels)):
        nx, ny = normals[i, 0], normals[i, 1]
        for k in range(len(across_px)):
            x, y = pixels[i, 0] + across_px[k] * nx, pixels[i, 1] + across_px[k] * ny
            for c in range(image.shape[2]):
                behind = sample(image, x + along_px * ny, y - along_px * nx, c)
                ahead = sample(image, x - along_px * ny, y + along_px * nx, c)
                colours[c, i, k] = (behind + sample(image, x, y, c) + ahead) / 3
                grain[i, k] += abs(ahead - behind) / image.shape[2]
    return colours, grain


def slopes(colours: Array) -> Array:
    return np.sqrt(np.sum(np.gradient(colours, axis=2) ** 2, axis=0))


def sharpness(rows: Array) -> Array:
    """Of rows of slopes: near 1 on any clear edge, strong or weak."""
    beside = np.pad(rows, ((0, 0), (_SHARP_STEPS, _SHARP_STEPS)), mode="edge")
    before, after = beside[:, : -2 * _SHARP_STEPS], beside[:, 2 * _SHARP_STEPS :]
    peak = np.maximum(rows - 0.4 * np.minimum(before, after) - 0.3 * (before + after), 0)
    usual = np.median(rows, axis=1) + _FAINT_SHARE * rows.max(axis=1) + 0.3
    return peak / (peak + usual[:, None])


def outward_rise(levels: Array, across_px: Array) -> Array:
    """Near 1 where `levels`, averaged along the path, multiply with the distance from it."""
    logs = np.log(gaussian_filter1d(levels, _RISE_ROWS, axis=0) + _RISE_FLOOR)
    rise = np.zeros_like(logs)
    rise[:, 2:-2] = logs[:, 4:] - logs[:, :-4]
    rise = np.maximum(rise * np.sign(across_px) - _LEAST_RISE, 0)
    return rise / (rise + 2 * _LEAST_RISE)


@compiled
def steadiest(edges: Array, narrowest: int, widest: int) -> np.ndarray:
    """Each row's two columns, that are sharp and keep their distance. By Viterbi's method."""
    count, size = edges.shape
    totals = np.full((count + 1, size + 2, size + 2), -1e9, np.float32)
    totals[0] = 0.0
    for i in range(count):
        for low in range(size):
            for high in range(low + narrowest, min(low + widest + 1, size)):
                best = _best_before(totals[i], low + 1, high + 1)[0]
                best += edges[i, low] + edges[i, high]
                totals[i + 1, low + 1, high + 1] = best
    found = np.empty((count, 2), np.int64)
    low, high = divmod(totals[count].argmax(), size + 2)
    for i in range(count - 1, -1, -1):
        found[i, 0], found[i, 1] = low - 1, high - 1
        _, low, high = _best_before(totals[i], low, high)
    return found


@compiled
def _best_before(totals: np.ndarray, low: int, high: int) -> tuple[float, int, int]:
    best, best_low, best_high = -2e9, low, high
    for one in range(-1, 2):
        for other in range(-1, 2):
            cost = _SHIFT_COST * abs(one + other) / 2 + _WIDENING_COST * abs(one - other)
            if totals[low + one, high + other] - cost > best:
                best = totals[low + one, high + other] - cost
                best_low, best_high = low + one, high + other
    return best, best_low, best_high


@compiled
def peaks(rows: Array, across_px: Array, spread_px: float) -> Array:
    """The middle of the top of each row's steepest slope near 0, or NaN."""
    found = np.full(len(rows), np.nan)
    nearness = np.exp(-0.5 * (across_px / spread_px) ** 2)
    for i in range(len(rows)):
        row, top, best = rows[i], 0, 0.0
        for k in range(2, len(row) - 2):
            if row[k - 1] <= row[k] > row[k + 1] and row[k] * nearness[k] > best:
                top, best = k, row[k] * nearness[k]
        if best > 0:
            weights = moment = 0.0
            for k in range(max(top - 3, 0), min(top + 4, len(row))):
                weight = max(min(row[k], row[top]) - 0.5 * row[top], 0.0)
                weights, moment = weights + weight, moment + weight * across_px[k]
            found[i] = moment / weights
    return found
