"""A cable's whole width, from a path that may follow one stripe, or the cable and its shadow."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_vision._finding import linking, outline
from quake_vision._finding.evidence import View
from quake_vision._finding.paths import Trace, resampled, smoothed

_WIDTHS_TRIED, _NEAR_WIDTHS = 1.3 ** np.arange(-1, 7), (0.8, 1.25)  # of the path's; of that tried
_THINNEST_PX, _SHORTEST_WIDTHS = 2.5, 10
_SURE_SHARPNESS, _SHARE_OF_SHARPEST = 0.72, 0.9
_STEPS_A_WIDTH, _LEAST_STEP_PX = 20, 0.7


class _Outline(NamedTuple):
    rows: Array
    width_px: float
    sharpness: float  # of its worse edge


def silhouette(view: View, rows: Array, width_px: float | None) -> Array:
    """The widest outline with two sharp edges, or the best of about `width_px`.

    Rows are as `linking.joined` gives them.
    """
    rows, own_px = _unseen_where_doubled(rows), float(np.median(rows[:, 2]))
    if width_px:
        return _outlined(view, rows, width_px).rows
    widest_px = linking.length_px(rows) / _SHORTEST_WIDTHS
    widths_px = [w for w in own_px * _WIDTHS_TRIED if _THINNEST_PX < w < widest_px or w == own_px]
    tried = [_outlined(view, rows, width_px) for width_px in widths_px]
    best = max(one.sharpness for one in tried)
    enough = min(best, max(_SURE_SHARPNESS, _SHARE_OF_SHARPEST * best))
    widest_px = max(one.width_px for one in tried if one.sharpness >= enough)
    alike = [one for one in tried if widest_px / _NEAR_WIDTHS[1] < one.width_px <= widest_px]
    return max(alike, key=lambda one: one.sharpness).rows


def _unseen_where_doubled(rows: Array) -> Array:
    """Where the cable touches itself, an edge may be the other stretch's."""
    width_px = np.median(rows[:, 2])
    along_px = linking.along_px(rows)
    pairs = cKDTree(rows[:, :2]).query_pairs(1.15 * width_px, output_type="ndarray")
    rows = rows.copy()
    rows[pairs[np.ptp(along_px[pairs], axis=1) > 4 * width_px], 3] = 0
    return rows


def _outlined(view: View, rows: Array, width_px: float) -> _Outline:
    path = resampled(rows, max(width_px / 2, 4), trim_widths=0)
    step_px = max(width_px / _STEPS_A_WIDTH, _LEAST_STEP_PX)
    narrowest, widest = (round(share * width_px / step_px) for share in _NEAR_WIDTHS)
    across_px = step_px * np.arange(-widest - 4, widest + 5)
    sharpness = _sharpness(view, path, across_px, max(width_px / 6, 1.3)) * path.seen[:, None]
    columns = outline.steadiest(sharpness, max(narrowest, 3), max(widest, 4))
    sides_px = across_px[columns]
    middles = smoothed(path.pixels + path.normals * sides_px.mean(axis=1)[:, None])
    widths_px = gaussian_filter1d(sides_px[:, 1] - sides_px[:, 0], 2, mode="nearest")
    worse = np.take_along_axis(sharpness, columns, axis=1).sum(axis=0).min() / (path.seen.sum() + 1)
    rows = np.column_stack([middles, widths_px, path.seen])
    return _Outline(rows, float(np.median(widths_px)), float(worse))


def _sharpness(view: View, path: Trace, across_px: Array, along_px: float) -> Array:
    """An edge is where the colour changes, the grain begins, or the background shows."""
    places = path.pixels, path.normals, across_px, along_px
    colours, grain = outline.profiles(np.atleast_3d(view.image), *places)
    edges = outline.sharpness(outline.slopes(gaussian_filter1d(colours, 1, axis=1)))
    edges += (1 - edges) * outline.outward_rise(grain, across_px)
    if view.background is None:
        return edges
    empty, _ = outline.profiles(np.atleast_3d(view.background), *places)
    change = np.abs(colours - empty).max(axis=0)
    return (edges + outline.outward_rise(change, -across_px)) / 2
