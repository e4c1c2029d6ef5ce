"""A cable's centre to a fraction of a pixel, from its two edges. Compiled."""

import math

import numpy as np
from numba import njit

from quake_description.arrays import Array

_STEP_PX = 0.5
_THIN_PX = 7.0  # below this the edges blur together, and the centroid is the better measure
_EDGE_SHARE = 0.1
_HALF_WINDOW = 5


@njit(cache=True, inline="always")
def _level(image: np.ndarray, x: float, y: float) -> float:
    i, j = int(y), int(x)
    top = image[i, j] + (x - j) * (float(image[i, j + 1]) - image[i, j])
    bottom = image[i + 1, j] + (x - j) * (float(image[i + 1, j + 1]) - image[i + 1, j])
    return top + (y - i) * (bottom - top)


@njit(cache=True)
def _profile(image: np.ndarray, x: float, y: float, nx: float, ny: float, out: Array) -> bool:
    """Brightness along a line from (x, y), averaged over 6 px across it. False if off the image."""
    for end in (0.0, _STEP_PX * len(out)):
        if not (4 <= x + end * nx < image.shape[1] - 5 and 4 <= y + end * ny < image.shape[0] - 5):
            return False
    for k in range(len(out)):
        px, py = x + k * _STEP_PX * nx, y + k * _STEP_PX * ny
        out[k] = 0.0
        for shift in range(-2, 3):
            out[k] += _level(image, px - 1.3 * shift * ny, py + 1.3 * shift * nx) / 5
    return True


@njit(cache=True)
def _edge(profile: Array, noise: float) -> tuple[float, float]:
    """The first strong slope from outside: where it is, and how far it is from one clean step."""
    slopes = profile[2:] - profile[:-2]
    strong = min(max(_EDGE_SHARE * np.abs(slopes).max(), 2.2 * noise), 0.7 * np.abs(slopes).max())
    k = 1
    while k < len(slopes) - 2 and not (
        abs(slopes[k]) > strong and abs(slopes[k]) >= abs(slopes[k + 1])
    ):
        k += 1
    weights = moment = 0.0
    for j in range(max(k - _HALF_WINDOW, 0), min(k + _HALF_WINDOW + 1, len(slopes))):
        weight = max(slopes[j] / (slopes[k] + 1e-9) - 0.35, 0.0)
        weights, moment = weights + weight, moment + weight * j
    if weights == 0 or strong < 0.5:
        return math.nan, 0.0
    # A stripe at the limb leaves a faint step outside the edge that was found. One just inside the
    # limb leaves a sliver, and more steps behind it.
    near, steepest = max(k - 3, 1), abs(slopes[k])
    before = abs(np.mean(profile[max(near - 2, 0) : near + 1]) - np.mean(profile[:3]))
    inside = profile[min(k + 3, len(profile) - 1) :]
    falling = np.max(inside[0] - inside if slopes[k] > 0 else inside - inside[0])
    behind = max(np.ptp(inside) - 1.5 * steepest, falling - 0.4 * steepest) - noise
    doubt = max(before - 0.04 * steepest, 0.0) + max(behind, 0.0)
    return _STEP_PX * (moment / weights + 1), doubt


@njit(cache=True)
def centres(
    image: np.ndarray, points: Array, normals: Array, widths: Array, noise: float
) -> tuple[Array, Array, Array]:
    """Each point's offset along its normal to the centre, the width, and the lean.

    The first two are NaN where not measured. A stripe at the cable's edge can hide that edge: the
    lean is positive if that seems so on the normal's side, and negative on the other.
    """
    offsets, found = np.full(len(points), np.nan), np.full(len(points), np.nan)
    leans = np.zeros(len(points))
    for i in range(len(points)):
        x, y, nx, ny = points[i, 0], points[i, 1], normals[i, 0], normals[i, 1]
        outside = widths[i] / 2 + (4 if widths[i] < _THIN_PX else 5 + 0.1 * widths[i])
        if widths[i] < _THIN_PX:
            profile = np.empty(int(2 * outside / _STEP_PX) + 1)
            if _profile(image, x - outside * nx, y - outside * ny, nx, ny, profile):
                first, last = (profile[0] + profile[1]) / 2, (profile[-1] + profile[-2]) / 2
                places = np.arange(len(profile)) * _STEP_PX
                contrast = np.abs(profile - first - (last - first) * places / places[-1])
                weights = np.maximum(contrast - 0.15 * contrast.max(), 0.0)
                offsets[i] = np.sum(weights * places) / (np.sum(weights) + 1e-9) - outside
                found[i] = _STEP_PX * np.sum(contrast) / (contrast.max() + 1e-9)
            continue
        profile = np.empty(int(min(outside, 10 + 0.17 * widths[i]) / _STEP_PX) + 1)
        if _profile(image, x - outside * nx, y - outside * ny, nx, ny, profile):
            one, hidden_one = _edge(profile, noise)
            if _profile(image, x + outside * nx, y + outside * ny, -nx, -ny, profile):
                other, hidden_other = _edge(profile, noise)
                offsets[i], found[i] = (one - other) / 2, 2 * outside - one - other
                leans[i] = hidden_other - hidden_one
    return offsets, found, leans
