"""How pixels, and points triangulated from them, depend on a pair's calibration."""

from dataclasses import replace

import cv2
import numpy as np

from quake_description.arrays import Array
from quake_vision.cameras import Camera, Stereo

# In `Stereo._values`: each lens's fx, fy, cx, cy and eight terms, then the right camera's pose.
_LENSES, _TURN, _SHIFT = (slice(0, 12), slice(12, 24)), slice(24, 27), slice(27, 30)
_PINHOLE = 4


def with_values(stereo: Stereo, values: Array) -> Stereo:
    def lensed(camera: Camera, lens: Array) -> Camera:
        fx, fy, cx, cy = lens[:_PINHOLE]
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        return replace(camera, matrix=matrix, distortion=lens[_PINHOLE:][: camera.distortion.size])

    right = replace(
        stereo.right, rotation=cv2.Rodrigues(values[_TURN])[0], translation_m=values[_SHIFT]
    )
    return Stereo(lensed(stereo.left, values[_LENSES[0]]), lensed(right, values[_LENSES[1]]))


def free_values(stereo: Stereo, lens_slack: float) -> tuple[np.ndarray, Array]:
    """Which values this pair's lens models have, and how far from zero each may be."""
    free, slack = np.ones(_SHIFT.stop, bool), np.full(_SHIFT.stop, np.inf)
    for camera, lens in zip((stereo.left, stereo.right), _LENSES, strict=True):
        free[lens][_PINHOLE + camera.distortion.size :] = False
        slack[lens][_PINHOLE:] = lens_slack
    return free, slack


def with_scale_doubt(stereo: Stereo, share: float) -> Stereo:
    """A board printed too large by some share makes the baseline too short by that share."""
    change = np.zeros(_SHIFT.stop)
    change[_SHIFT] = share * stereo.right.translation_m
    known = 0.0 if stereo._covariance is None else stereo._covariance
    return replace(stereo, _covariance=known + np.outer(change, change))


def slopes(stereo: Stereo, side: int, points_m: Array) -> tuple[Array, Array, Array]:
    """Each point's pixel in one view, and its derivatives by the point and by the pair's values."""
    camera = (stereo.left, stereo.right)[side]
    rotvec = cv2.Rodrigues(camera.rotation)[0]
    pixels, jacobian = cv2.projectPoints(
        points_m, rotvec, camera.translation_m, camera.matrix, camera._lens_terms
    )
    by_pose, by_lens = np.split(np.reshape(jacobian, (len(points_m), 2, -1)), [6], axis=2)
    by_value = np.zeros((len(points_m), 2, _SHIFT.stop))
    by_value[:, :, _LENSES[side]] = by_lens
    if side:
        by_value[:, :, _TURN.start :] = by_pose
    return np.reshape(pixels, (-1, 2)), by_pose[:, :, 3:] @ camera.rotation, by_value


def spread(stereo: Stereo, points_m: Array) -> tuple[Array, Array]:
    """What the calibration's covariance gives each point: a covariance in space, and the standard
    deviation in pixels of its two views' distance across the epipolar lines."""
    if stereo._covariance is None or not points_m.size:
        return np.zeros((len(points_m), 3, 3)), np.zeros(len(points_m))
    left, right = (slopes(stereo, side, points_m)[1:] for side in (0, 1))
    by_point, by_value = (np.hstack(both) for both in zip(left, right, strict=True))
    upright = by_point.transpose(0, 2, 1)
    moves = np.linalg.solve(upright @ by_point, upright @ by_value)
    unexplained = by_value - by_point @ moves
    apart_px2 = 2 * np.sum(unexplained @ stereo._covariance * unexplained, axis=(1, 2))
    return moves @ stereo._covariance @ moves.transpose(0, 2, 1), np.sqrt(np.abs(apart_px2))
