"""Which left point is which right one, by the epipolar constraint and by their order."""

from typing import NamedTuple

import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_vision.cameras import Stereo, VisionError

_LEAST_CROSSING = 0.2  # the sine of the angle to the epipolar line, for a point to give depth
_LEAST_POINTS = 8


class Match(NamedTuple):
    """Indices of matched points of each trace, and a first 3D point for each left one."""

    left: np.ndarray
    right: np.ndarray
    points_m: Array


def match(stereo: Stereo, left_rays: Array, right_rays: Array, reliable: list[np.ndarray]) -> Match:
    """Rays are x/z and y/z along each trace. Raises `VisionError`."""
    # Each ray is named by its epipolar plane, and by how far it leans along the baseline.
    along = stereo.right.centre_m / stereo.baseline_m
    forward = np.array([0, 0, 1.0]) + stereo.right.rotation[2]
    up = np.cross(along, forward)
    frame = np.array([along, up, np.cross(up, along)])
    frame /= np.linalg.norm(frame, axis=1, keepdims=True)
    directions, views = [], []
    for camera, rays in ((stereo.left, left_rays), (stereo.right, right_rays)):
        directions.append(np.pad(rays, ((0, 0), (0, 1)), constant_values=1) @ camera.rotation)
        x, y, z = frame @ directions[-1].T
        view = np.column_stack([np.arctan2(y, z), x / np.hypot(y, z)]) * stereo.left.focal_px
        steps = np.gradient(view, axis=0)
        views.append(np.hstack([view, steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None]]))
    left, right = views
    spacing_px = max(float(np.median(np.hypot(*np.diff(view[:, :2], axis=0).T))) for view in views)

    backward = right[::-1] * [1, 1, -1, -1]
    scores, paths = zip(
        *(_align(left, view, 1.5 * spacing_px + 2) for view in (right, backward)), strict=True
    )
    i, j = paths[int(np.argmax(scores))].T
    j = j if scores[0] >= scores[1] else len(right) - 1 - j

    crossing = (np.abs(left[i, 2]) > _LEAST_CROSSING) & (np.abs(right[j, 2]) > _LEAST_CROSSING)
    sure = (
        crossing
        & reliable[0][i]
        & reliable[1][j]
        & (np.abs(left[i, 0] - right[j, 0]) < 0.7 * spacing_px)
    )
    if len(np.unique(i)) < 0.3 * min(len(left), len(right)):
        raise VisionError(
            "the views do not match: is it one cable, one moment, and this calibration?"
        )
    if sure.sum() < _LEAST_POINTS:
        raise VisionError(
            "the cable runs along the epipolar lines, so it has no depth. Turn the cameras"
        )
    a, b = left[i[sure]], right[j[sure]]
    disparity_px = a[:, 1] - b[:, 1] - (a[:, 0] - b[:, 0]) * b[:, 3] / b[:, 2]
    disparity_px = np.interp(i, i[sure], np.maximum(disparity_px, 1e-3))
    across = np.hypot(*(frame[1:] @ directions[0][i].T))
    ranges = stereo.baseline_m * stereo.left.focal_px / disparity_px / across
    return Match(i, j, directions[0][i] * ranges[:, None])


@njit(cache=True, fastmath=True)
def _align(left: Array, right: Array, tolerance_px: float) -> tuple[float, np.ndarray]:
    """The best stretch of monotone pairings (Smith and Waterman), and its score."""
    score = np.zeros((len(left) + 1, len(right) + 1), np.float32)
    came = np.zeros(score.shape, np.int8)
    best, end_i, end_j = 0.0, 0, 0
    for i in range(len(left)):
        for j in range(len(right)):
            gain = -2.0
            apart = abs(left[i, 0] - right[j, 0]) / tolerance_px
            if apart < 3 and left[i, 1] > right[j, 1]:
                agreeing = left[i, 2] * right[j, 2] + left[i, 3] * right[j, 3]
                gain = 0.5 + 0.5 * agreeing - apart
            both, one, other = (
                score[i, j] + 2 * gain,
                score[i, j + 1] + gain - 0.2,
                score[i + 1, j] + gain - 0.2,
            )
            value = max(both, one, other)
            if value > 0:
                score[i + 1, j + 1] = value
                came[i + 1, j + 1] = 1 if value == both else 2 if value == one else 3
                if value > best:
                    best, end_i, end_j = value, i + 1, j + 1
    path, count = np.empty((len(left) + len(right), 2), np.int64), 0
    while came[end_i, end_j]:
        path[count, 0], path[count, 1] = end_i - 1, end_j - 1
        step, count = came[end_i, end_j], count + 1
        end_i, end_j = end_i - (step != 3), end_j - (step != 2)
    return best, path[:count][::-1]
