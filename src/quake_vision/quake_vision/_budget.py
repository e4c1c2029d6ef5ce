"""Each point's uncertainty: the fit's own, the calibration's, and that of a knock or a skew."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from quake_description.arrays import Array
from quake_vision import _geometry, spline
from quake_vision._agreement import Doubt
from quake_vision._pair import Pair

_CALIBRATION_SAMPLES = 12  # its error changes slowly along the cable
# On a thin cable, shading and stripes lie within an edge's own blur.
_THIN_PX, _THIN_EDGE_PX, _THIN_STRIPE_PX, _WIDE_EDGE_PX = 14.0, 0.04, 0.28, 0.015
_THREAD_PX, _THREAD_CENTRE_PX = 7.0, 0.1  # a thread's centre is that of its brightness
_STRIPE_LEAN = 8.0  # at which an edge is plainly not a clean step
_OF_SHIFTS_NEAR, _OF_SHIFTS_ALL, _NEAR_SAMPLES = 0.4, 0.15, 20
_LEAST_UNSHARED = 0.3
_CLUTTER_BIAS_PX = 0.25  # by which what lies behind an edge can draw it


def edge_doubts_px(pair: Pair, used: list[np.ndarray], shifts_px: list[Array]) -> Array:
    """The bias that each used point of both views may have, after `limbs` has shifted it.

    Where the cable runs along the epipolar lines both cameras see the same edges, so most of a
    bias is shared, and does not change the depth.
    """
    doubts_px, overall_px = [], np.sqrt(2 * np.mean(np.vstack(shifts_px) ** 2))
    width_px = np.median(pair.traces[0].widths_px)
    thinness = min(_THIN_PX / width_px, 1) ** 2
    least_px = _WIDE_EDGE_PX + _THREAD_CENTRE_PX * (width_px < _THREAD_PX)
    for view, trace, indices, shift_px in zip(
        pair.views, pair.traces, used, shifts_px, strict=True
    ):
        striped = np.minimum(np.abs(trace.leans[indices]) / _STRIPE_LEAN, 1)
        striped = (gaussian_filter1d(striped, _NEAR_SAMPLES) + striped.mean()) / 2
        edge_px = least_px + thinness * (_THIN_EDGE_PX + _THIN_STRIPE_PX * striped)
        steps = np.gradient(view, axis=0)[indices]
        crossing = np.abs(steps[:, 0]) / np.maximum(np.hypot(*steps.T), 1e-9)
        near_px = np.sqrt(gaussian_filter1d(np.sum(shift_px**2, axis=1), _NEAR_SAMPLES))
        doubt_px = edge_px + _OF_SHIFTS_NEAR * near_px + _OF_SHIFTS_ALL * overall_px
        unshared_px = doubt_px * np.maximum(crossing, _LEAST_UNSHARED)
        doubts_px.append(unshared_px + _CLUTTER_BIAS_PX * trace._is_in_clutter)
    return np.concatenate(doubts_px)


def sigma_m(pair: Pair, doubt: Doubt, fit: spline.Fit, used: np.ndarray, places: Array) -> Array:
    """The RMS distance to the true centerline. `used` are the right view's points in the fit."""
    stereo, points_m, tangents = pair.stereo, fit.spline.at(places), fit.spline.at(places, 1)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    variance = fit.sigma_m(places) ** 2

    apart_px = 0.0
    if stereo._covariance is not None:
        some = np.linspace(0, len(places) - 1, _CALIBRATION_SAMPLES).astype(int)
        sampled, aparts_px = _geometry.spread(stereo, points_m[some])
        sampled, apart_px = sampled.reshape(-1, 9), float(aparts_px.mean())
        spread = np.array([np.interp(places, places[some], c) for c in sampled.T]).reshape(3, 3, -1)
        variance += np.trace(spread) - np.einsum("pi,ijp,pj->p", tangents, spread, tangents)

    if apart_px or doubt.turned_rad or doubt.moved_px.any():
        order, rays = np.argsort(fit.places[1]), pair.rays(1)
        # A lean is a tangent, so a turn changes it more in a camera that looks along the baseline.
        lean = max(abs(view[:, 1].mean()) for view in pair.views) / stereo.left.focal_px
        standing_px = np.array([apart_px, doubt.turned_rad * stereo.left.focal_px * (1 + lean**2)])
        doubts_px = np.hypot(doubt.moved_px[used][order], standing_px)
        for way, doubt_px in zip(np.eye(2), doubts_px.T, strict=True):
            shifts_px = (pair.rays(1, way) - rays)[used] * stereo.right.focal_px
            moves_m = fit._response_m(places, 1, shifts_px)
            across_m2 = np.sum(np.cross(moves_m, tangents) ** 2, axis=1)
            variance += across_m2 * np.interp(places, fit.places[1][order], doubt_px) ** 2
        # If it is the left camera that turned, the frame of the points has turned with it.
        variance += doubt.turned_rad**2 * np.sum(points_m**2, axis=1)
    return np.sqrt(variance)
