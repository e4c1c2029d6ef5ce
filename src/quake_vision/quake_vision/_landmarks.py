"""Points of a cable that both views can name: its ends, and where it turns back across the
epipolar lines. Each must lie in one epipolar plane, so each tests calibration and timing."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from quake_description.arrays import Array
from quake_vision import _geometry
from quake_vision._pair import Pair

_TURN_PX = 0.04  # the best that a turn is found to, in one view
_TURN_SAMPLES, _TURN_RISE_PX = 8, 0.5
_POWERS = np.vander(np.linspace(-1, 1, 2 * _TURN_SAMPLES + 1), 5)
_SUMMIT_POWERS = np.vander(np.linspace(-0.5, 0.5, 33), 5)
_WITH_MISFIT = (
    3.0  # held-out photographs of boards are this many times the covariance's share apart
)
_UNSTATED_PX = 0.15  # for camera files that come with no covariance
_SAME_PLACE = 0.12  # of the trace's length


class Clues(NamedTuple):
    """For each landmark: its index on the right trace, and how far its right view lies from its
    left across the epipolar lines. One that is not `sure` may be two different points."""

    indices: np.ndarray
    apart_px: Array
    sigma_px: Array
    sure: np.ndarray


def clues(pair: Pair) -> Clues:
    views, rows = pair.views, []
    left, right = (_resampled(view) for view in views)
    flipped = np.var(left - right[::-1], axis=0).sum() < np.var(left - right, axis=0).sum()
    for index, one, other in zip(
        (0, len(views[1]) - 1), pair.ends[0][:: -1 if flipped else 1], pair.ends[1], strict=True
    ):
        if one and other:
            sigma_px, sure = np.hypot(one.sigma_px, other.sigma_px), one.round and other.round
            rows.append((index, other.pixel[0] - one.pixel[0], sigma_px, sure, one.pixel[1]))
    for sign in (1, -1):
        ours, theirs = (
            _turns(sign * view[:, 0], trace.seen)
            for view, trace in zip(views, pair.traces, strict=True)
        )
        shares = ours[:, 0] / (len(views[0]) - 1)
        gaps = (1 - shares if flipped else shares)[:, None] - theirs[:, 0] / (len(views[1]) - 1)
        near = np.abs(gaps) < _SAME_PLACE
        near &= (near.sum(axis=0) == 1) & (near.sum(axis=1, keepdims=True) == 1)
        for i, j in np.argwhere(near):
            apart_px, lean_px = sign * (theirs[j, 1] - ours[i, 1]), views[0][int(ours[i, 0]), 1]
            rows.append((theirs[j, 0], apart_px, np.hypot(ours[i, 2], theirs[j, 2]), True, lean_px))
    places, gaps_px, sigmas_px, sures, leans_px = np.reshape(sorted(rows), (-1, 5)).T
    indices = places.astype(int)
    calibration_px = _calibration_px(pair, views[1][indices], leans_px)
    return Clues(indices, gaps_px, np.hypot(sigmas_px, calibration_px), sures > 0)


def _calibration_px(pair: Pair, rights_px: Array, left_leans_px: Array) -> Array:
    """How far apart the calibration's own error may put each landmark."""
    stereo, (planes_px, leans_px) = pair.stereo, rights_px.T
    if stereo._notes:
        return np.full(len(rights_px), _UNSTATED_PX)
    planes_rad = planes_px / stereo.left.focal_px
    ways = np.column_stack(
        [left_leans_px / stereo.left.focal_px, np.sin(planes_rad), np.cos(planes_rad)]
    )
    ranges_m = stereo.baseline_m * stereo.left.focal_px / np.maximum(left_leans_px - leans_px, 1)
    return _WITH_MISFIT * _geometry.spread(stereo, ranges_m[:, None] * ways @ pair.frame)[1]


def _resampled(view: Array) -> Array:
    return view[np.linspace(0, len(view) - 1, 20).astype(int)]


def _turns(planes_px: Array, seen: np.ndarray) -> Array:
    """Rows of index, height and its standard deviation, for each summit that is seen whole."""
    reach, rows = _TURN_SAMPLES, []
    for index in np.flatnonzero(planes_px == maximum_filter1d(planes_px, 4 * reach + 1)):
        if not 2 * reach <= index < len(seen) - 2 * reach:
            continue
        near = np.arange(-reach, reach + 1)
        near = near[seen[index + near]]
        rise_px = planes_px[index] - planes_px[[index - 2 * reach, index + 2 * reach]].max()
        if near.size < 1.8 * reach or rise_px < _TURN_RISE_PX:
            continue
        powers = _POWERS[near + reach]
        terms = np.linalg.solve(powers.T @ powers, powers.T @ planes_px[index + near])
        scatter_px = np.std(planes_px[index + near] - powers @ terms)
        height_px = np.max(_SUMMIT_POWERS @ terms)
        rows.append((index, height_px, _TURN_PX + 2 * scatter_px))
    return np.reshape(rows, (-1, 3))
