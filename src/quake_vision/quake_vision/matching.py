"""Which left point is which right one, by the epipolar constraint and by their order."""

from typing import NamedTuple

import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_vision.cameras import Camera, Stereo, VisionError

_LEAST_CROSSING = 0.2  # the sine of the angle to the epipolar line, for a point to give depth
_LEAST_POINTS = 8
_LEAST_MATCHED_SHARE = 0.3
# Columns of a view: a ray's epipolar plane and its lean along the baseline, both in pixels, then
# the trace's direction in those two.
_PLANE, _LEAN, _PLANE_STEP, _LEAN_STEP = range(4)
# Which traces moved on to reach a pairing. Zero starts a stretch.
_BOTH, _LEFT_ONLY, _RIGHT_ONLY = 1, 2, 3
_MISMATCH_GAIN, _STALLING_COST = -2.0, 0.2


class Match(NamedTuple):
    """Indices of matched points of each trace, and a first 3D point for each left one."""

    left: np.ndarray
    right: np.ndarray
    points_m: Array


def match(stereo: Stereo, left_rays: Array, right_rays: Array, reliable: list[np.ndarray]) -> Match:
    """Rays are x/z and y/z along each trace. Raises `VisionError`.

    A point is b f / d from the baseline b (m), for a focal length f and a disparity d (px).
    """
    frame, views = _baseline_frame(stereo), []
    for camera, rays in ((stereo.left, left_rays), (stereo.right, right_rays)):
        view = _epipolar(frame, camera, rays) * stereo.left.focal_px
        steps = np.gradient(view, axis=0)
        views.append(np.hstack([view, steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None]]))
    left, right = views
    spacing_px = max(float(np.median(np.hypot(*np.diff(view[:, :2], axis=0).T))) for view in views)

    backward = right[::-1] * [1, 1, -1, -1]
    tolerance_px = 1.5 * spacing_px + 2
    score, path = _align(left, right, tolerance_px)
    backward_score, backward_path = _align(left, backward, tolerance_px)
    if score >= backward_score:
        i, j = path.T
    else:
        i, j = backward_path[:, 0], len(right) - 1 - backward_path[:, 1]

    crossing = np.minimum(np.abs(left[i, _PLANE_STEP]), np.abs(right[j, _PLANE_STEP]))
    in_one_plane = np.abs(left[i, _PLANE] - right[j, _PLANE]) < 0.7 * spacing_px
    sure = (crossing > _LEAST_CROSSING) & in_one_plane & reliable[0][i] & reliable[1][j]
    if len(np.unique(i)) < _LEAST_MATCHED_SHARE * min(len(left), len(right)):
        raise VisionError(
            "the views do not match: is it one cable, one moment, and this calibration?"
        )
    if sure.sum() < _LEAST_POINTS:
        raise VisionError(
            "the cable runs along the epipolar lines, so it has no depth. Turn the cameras"
        )
    # Each right point slides along its trace into the left point's plane.
    apart_px, partners = left[i[sure]] - right[j[sure]], right[j[sure]]
    slide_px = apart_px[:, _PLANE] * partners[:, _LEAN_STEP] / partners[:, _PLANE_STEP]
    disparity_px = apart_px[:, _LEAN] - slide_px
    disparity_px = np.interp(i, i[sure], np.maximum(disparity_px, 1e-3))
    directions = _directions(stereo.left, left_rays[i])
    across = np.hypot(*(frame[1:] @ directions.T))
    ranges = stereo.baseline_m * stereo.left.focal_px / disparity_px / across
    return Match(i, j, directions * ranges[:, None])


def _baseline_frame(stereo: Stereo) -> Array:
    """Rows along the baseline, across the epipolar planes, and towards the scene."""
    along = stereo.right.centre_m
    up = np.cross(along, stereo.left.rotation[2] + stereo.right.rotation[2])
    frame = np.array([along, up, np.cross(up, along)])
    return frame / np.linalg.norm(frame, axis=1, keepdims=True)


def _directions(camera: Camera, rays: Array) -> Array:
    return rays @ camera.rotation[:2] + camera.rotation[2]


def _epipolar(frame: Array, camera: Camera, rays: Array) -> Array:
    """Each ray by the angle of its epipolar plane, and by how far it leans along the baseline."""
    x, y, z = frame @ _directions(camera, rays).T
    return np.column_stack([np.arctan2(y, z), x / np.hypot(y, z)])


def _rays(frame: Array, camera: Camera, view: Array) -> Array:
    """The inverse of `_epipolar`."""
    planes_rad, leans = view.T
    seen = np.column_stack([leans, np.sin(planes_rad), np.cos(planes_rad)]) @ frame
    seen = seen @ camera.rotation.T
    return seen[:, :2] / seen[:, 2:]


@njit(cache=True, fastmath=True)
def _align(left: Array, right: Array, tolerance_px: float) -> tuple[float, np.ndarray]:
    """The best stretch of monotone pairings (Smith and Waterman), and its score."""
    score = np.zeros((len(left) + 1, len(right) + 1), np.float32)
    came = np.zeros(score.shape, np.int8)
    best, end_i, end_j = 0.0, 0, 0
    for i in range(len(left)):
        for j in range(len(right)):
            gain = _MISMATCH_GAIN
            apart = abs(left[i, _PLANE] - right[j, _PLANE]) / tolerance_px
            if apart < 3 and left[i, _LEAN] > right[j, _LEAN]:
                agreeing = left[i, _PLANE_STEP] * right[j, _PLANE_STEP]
                agreeing += left[i, _LEAN_STEP] * right[j, _LEAN_STEP]
                gain = 0.5 + 0.5 * agreeing - apart
            both = score[i, j] + 2 * gain
            left_only = score[i, j + 1] + gain - _STALLING_COST
            right_only = score[i + 1, j] + gain - _STALLING_COST
            value = max(both, left_only, right_only)
            if value > 0:
                score[i + 1, j + 1] = value
                if value == both:
                    came[i + 1, j + 1] = _BOTH
                else:
                    came[i + 1, j + 1] = _LEFT_ONLY if value == left_only else _RIGHT_ONLY
                if value > best:
                    best, end_i, end_j = value, i + 1, j + 1
    path = np.empty((len(left) + len(right), 2), np.int64)
    count = 0
    while came[end_i, end_j]:
        path[count, 0], path[count, 1] = end_i - 1, end_j - 1
        count += 1
        step = came[end_i, end_j]
        if step != _RIGHT_ONLY:
            end_i -= 1
        if step != _LEFT_ONLY:
            end_j -= 1
    return best, path[:count][::-1]
