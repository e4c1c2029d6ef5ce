"""From a rough path to the middle between the cable's two edges, to a fraction of a pixel."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d, median_filter

from quake_description.arrays import Array
from quake_vision import edges
from quake_vision._finding.evidence import sample
from quake_vision.cameras import Image, VisionError

_END_TRIM_WIDTHS = 0.35
_SAMPLES = 360
_LEAST_POINTS = 10
_STEPS_A_WIDTH, _FINEST_STEP_PX = 40, 0.5  # across the cable
_SMOOTHING = 15  # points


class Trace(NamedTuple):
    """Evenly spaced points. Where `seen` is false, the point only bridges a gap or a crossing."""

    pixels: Array
    widths_px: Array
    seen: np.ndarray
    normals: Array
    leans: Array  # how much less clean the normal's edge is than the other, over the noise

    def part(self, indices: np.ndarray) -> "Trace":
        return Trace(*(values[indices] for values in self))


def on_plain(image: Image, rows: Array, noise: float) -> Trace:
    """Each edge is the first slope from outside. `rows` are as `linking.joined` gives them."""
    rough = _resampled(rows)
    offsets, widths, leans = edges.centres(
        image, rough.pixels, rough.normals, rough.widths_px, noise
    )
    widths, good = _even(widths, rough.seen & np.isfinite(offsets))
    pixels = rough.pixels + rough.normals * np.where(good, offsets, 0)[:, None]
    return Trace(pixels, widths, good, rough.normals, gaussian_filter1d(leans * good, 4) / noise)


def in_clutter(image: Image, rows: Array) -> Trace:
    """Each edge is the slope of colour that best continues its neighbours."""
    rough = _resampled(rows)
    width_px = float(np.median(rough.widths_px))
    step_px = max(width_px / _STEPS_A_WIDTH, _FINEST_STEP_PX)
    reach = round((0.8 * rough.widths_px.max() + 3) / step_px)
    across_px = step_px * np.arange(-reach, reach + 1)
    slopes = _slopes(np.atleast_3d(image), rough.pixels, rough.normals, across_px)
    sides = np.outer([-0.5, 0.5], rough.widths_px)
    for spread_px in (0.15 * width_px + 1, 0.04 * width_px + 0.8):
        found = np.array([_peaks(slopes, across_px, side, spread_px) for side in sides])
        # The width changes slowly, so one edge tells where to look for the other.
        middles = _steady(found.mean(axis=0), _SMOOTHING // 2)
        sides = middles + np.outer([-0.5, 0.5], _steady(found[1] - found[0], 3 * _SMOOTHING))
    widths, good = _even(found[1] - found[0], rough.seen)
    offsets = np.where(good, found.mean(axis=0), middles * rough.seen)
    pixels = rough.pixels + rough.normals * offsets[:, None]
    return Trace(pixels, widths, good, rough.normals, np.zeros(len(pixels)))


def _steady(values: Array, points: int) -> Array:
    return median_filter(values, points | 1, mode="mirror")


def _resampled(rows: Array) -> Trace:
    along = np.append(0, np.cumsum(np.hypot(*np.diff(rows[:, :2], axis=0).T)))
    width_px = float(np.median(rows[:, 2]))
    trim = _END_TRIM_WIDTHS * width_px
    places = np.linspace(
        trim, along[-1] - trim, int(np.clip(along[-1] / 3, 20, _SAMPLES + along[-1] / 20))
    )
    x, y, widths, seen = (np.interp(places, along, column) for column in rows.T)
    pixels = np.column_stack([x, y])
    spread = max(0.25 * width_px, 4) / (places[1] - places[0])
    tangents = gaussian_filter1d(np.gradient(pixels, axis=0), spread, axis=0, mode="nearest")
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    widths = median_filter(widths, _SMOOTHING, mode="nearest")
    return Trace(pixels, widths, seen == 1, normals, np.zeros(len(pixels)))


def _even(widths: Array, measured: np.ndarray) -> tuple[Array, np.ndarray]:
    """The widths with their gaps filled, and which are like their neighbours'."""
    if measured.sum() < _LEAST_POINTS:
        raise VisionError("no cable in view: its edges are not clear")
    places = np.arange(len(widths))
    widths = np.interp(places, places[measured], widths[measured])
    usual = _steady(widths, 41)
    slack = 0.6 + 0.03 * usual if np.median(usual) > 7 else 0.3 * usual
    return widths, measured & (np.abs(widths - usual) < slack)


@njit(cache=True, fastmath=True)
def _slopes(image: np.ndarray, pixels: Array, normals: Array, across_px: Array) -> Array:
    """How fast the colour changes across the path, averaged over a short way along it."""
    slopes = np.zeros((len(pixels), len(across_px)))
    profile = np.empty(len(across_px))
    apart_px = max(1.3, 2 * (across_px[1] - across_px[0]))
    for i in range(len(pixels)):
        nx, ny = normals[i]
        for c in range(image.shape[2]):
            for k, offset in enumerate(across_px):
                x, y, profile[k] = pixels[i, 0] + offset * nx, pixels[i, 1] + offset * ny, 0.0
                for shift in (-apart_px, 0.0, apart_px):
                    profile[k] += sample(image, x - shift * ny, y + shift * nx, c)
            for k in range(1, len(profile) - 1):
                slopes[i, k] += (profile[k + 1] - profile[k - 1]) ** 2
    return np.sqrt(slopes)


@njit(cache=True, fastmath=True)
def _peaks(slopes: Array, across_px: Array, expected_px: Array, spread_px: float) -> Array:
    """The middle of the top of each row's steepest slope near the place expected."""
    found = expected_px.copy()
    for i, row in enumerate(slopes):
        top, best = 0, 0.0
        for k in range(1, len(row) - 1):
            if row[k - 1] <= row[k] > row[k + 1]:
                score = row[k] * np.exp(-0.5 * ((across_px[k] - expected_px[i]) / spread_px) ** 2)
                if score > best:
                    top, best = k, score
        if best > 0 and abs(across_px[top] - expected_px[i]) < 3 * spread_px:
            weights = moment = 0.0
            for k in range(max(top - 3, 0), min(top + 4, len(row))):
                weight = max(min(row[k], row[top]) - 0.5 * row[top], 0.0)
                weights, moment = weights + weight, moment + weight * across_px[k]
            found[i] = moment / weights
    return found
