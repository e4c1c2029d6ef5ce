"""From a rough path to the middle between the cable's two edges, to a fraction of a pixel."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_vision import edges
from quake_vision._finding import linking, outline
from quake_vision.cameras import Image, VisionError

_END_TRIM_WIDTHS = 0.35
_SAMPLES = 360
_LEAST_POINTS = 10
_FAINT_END_SHARE = 0.2
_SHORTEST_STRIPE_WIDTHS = 40
_SHEATH_STRIPES, _SURE_SHEATH = 3.5, 0.52  # its width in stripes, and its sharpness
# Steps across the cable: how many to its width, and the least size.
_FINE_STEPS, _FINEST_STEP_PX = 70, 0.5
_COARSE_STEPS, _COARSEST_STEP_PX = 20, 0.7
_OUTLINE_WIDTHS = 0.6, 2.2  # the least and the most, of the path's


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


def in_clutter(image: Image, rows: Array, may_be_stripe: bool = True) -> Trace:
    """Each edge is the slope of colour that best continues its neighbours."""
    image = np.ascontiguousarray(np.atleast_3d(image))
    rough = _resampled(_silhouette(image, _unseen_where_doubled(rows), may_be_stripe))
    step_px = max(float(np.median(rough.widths_px)) / _FINE_STEPS, _FINEST_STEP_PX)
    across_px = step_px * np.arange(-7, 8)
    sides, steepest = [], []
    for side in (-0.5, 0.5):
        expected = rough.pixels + side * rough.widths_px[:, None] * rough.normals
        colours = outline.profiles(image, expected, rough.normals, across_px, 3 * step_px)
        slopes = outline.slopes(colours)
        sides.append(side * rough.widths_px + outline.peaks(slopes, across_px, 2.5 * step_px))
        steepest.append(slopes.max(axis=1))
    widths, good = _even(sides[1] - sides[0], rough.seen & np.isfinite(sides).all(axis=0))
    pixels = rough.pixels + rough.normals * np.where(good, np.mean(sides, axis=0), 0)[:, None]
    whole = Trace(pixels, widths, good, rough.normals, np.zeros(len(pixels)))
    # An end that has run on into a groove or a shadow is much fainter than the cable.
    strength = median_filter(np.min(steepest, axis=0), 15, mode="mirror")
    strong = np.flatnonzero(strength >= _FAINT_END_SHARE * np.median(strength))
    return whole.part(np.arange(strong[0], strong[-1] + 1))


def _unseen_where_doubled(rows: Array) -> Array:
    """Where the cable touches itself, an edge may be the other stretch's."""
    width_px = np.median(rows[:, 2])
    along_px = np.append(0, np.cumsum(np.hypot(*np.diff(rows[:, :2], axis=0).T)))
    pairs = cKDTree(rows[:, :2]).query_pairs(1.15 * width_px, output_type="ndarray")
    rows = rows.copy()
    rows[pairs[np.ptp(along_px[pairs], axis=1) > 4 * width_px], 3] = 0
    return rows


def _silhouette(image: Image, rows: Array, may_be_stripe: bool) -> Array:
    """The path may have followed the cable, one of its stripes, or the cable and its shadow."""
    width_px = float(np.median(rows[:, 2]))
    if may_be_stripe and linking.length_px(rows) > _SHORTEST_STRIPE_WIDTHS * width_px:
        sheath, sharpness = _outlined(image, rows, _SHEATH_STRIPES * width_px, stripe_px=width_px)
        if sharpness > _SURE_SHEATH:
            return sheath
    return _outlined(image, rows, width_px)[0]


def _outlined(
    image: Image, rows: Array, width_px: float, stripe_px: float = 0.0
) -> tuple[Array, float]:
    """The best outline of about that width, and how sharp its worse edge is, away from a stripe."""
    path = _resampled(rows, max(width_px / 2, 3), trim_widths=0)
    step_px = max(width_px / _COARSE_STEPS, _COARSEST_STEP_PX)
    narrowest, widest = (round(share * width_px / step_px) for share in _OUTLINE_WIDTHS)
    reach = widest - round(width_px / step_px / 2) + 2
    across_px = step_px * np.arange(-reach, reach + 1)
    colours = outline.profiles(image, path.pixels, path.normals, across_px, max(width_px / 6, 1))
    sharpness = outline.sharpness(outline.slopes(gaussian_filter1d(colours, 1, axis=1)))
    sharpness *= np.outer(path.seen, np.abs(across_px) >= stripe_px)
    columns = outline.outermost(sharpness, max(narrowest, 3), widest)
    sides_px = across_px[columns]
    middles = _smoothed(path.pixels + path.normals * sides_px.mean(axis=1)[:, None])
    widths_px = gaussian_filter1d(sides_px[:, 1] - sides_px[:, 0], 2, mode="nearest")
    worse = np.take_along_axis(sharpness, columns, axis=1).mean(axis=0).min()
    return np.column_stack([middles, widths_px, path.seen]), float(worse)


def _smoothed(points: Array) -> Array:
    """Smoothing what smoothing took away, and adding it back, keeps bends from shrinking."""
    ends = np.pad(points, ((8, 8), (0, 0)), mode="reflect", reflect_type="odd")
    smooth = gaussian_filter1d(ends, 1.5, axis=0)
    return (smooth + gaussian_filter1d(ends - smooth, 1.5, axis=0))[8:-8]


def _resampled(
    rows: Array, spacing_px: float = 0.0, trim_widths: float = _END_TRIM_WIDTHS
) -> Trace:
    along = np.append(0, np.cumsum(np.hypot(*np.diff(rows[:, :2], axis=0).T)))
    width_px = float(np.median(rows[:, 2]))
    count = along[-1] / spacing_px if spacing_px else min(along[-1] / 3, _SAMPLES + along[-1] / 20)
    trim_px = trim_widths * width_px
    places = np.linspace(trim_px, along[-1] - trim_px, max(int(count), 20))
    x, y, widths, seen = (np.interp(places, along, column) for column in rows.T)
    pixels = np.column_stack([x, y])
    spread = max(0.25 * width_px, 4) / (places[1] - places[0])
    tangents = gaussian_filter1d(np.gradient(pixels, axis=0), spread, axis=0, mode="nearest")
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    widths = median_filter(widths, 15, mode="nearest")
    return Trace(pixels, widths, seen == 1, normals, np.zeros(len(pixels)))


def _even(widths: Array, measured: np.ndarray) -> tuple[Array, np.ndarray]:
    """The widths with their gaps filled, and which are like their neighbours'."""
    if measured.sum() < _LEAST_POINTS:
        raise VisionError("no cable in view: its edges are not clear")
    places = np.arange(len(widths))
    widths = np.interp(places, places[measured], widths[measured])
    usual = median_filter(widths, 41, mode="mirror")
    slack = 0.6 + 0.03 * usual if np.median(usual) > 7 else 0.3 * usual
    return widths, measured & (np.abs(widths - usual) < slack)
