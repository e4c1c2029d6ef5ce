"""Twist from stripes along the sheath.

The surface is unwrapped in a frame that does not turn about the centerline, so a stripe's angle in
it is the twist. A line counts only if both cameras put it at one angle, which a highlight is not.
"""

import math

import cv2
import numpy as np
from numba import njit
from scipy.interpolate import make_interp_spline

from quake_description.arrays import Array
from quake_vision.cameras import Camera, Image, Stereo

_STEP_RAD = math.radians(2)
_ANGLES = np.arange(-48, 49) * _STEP_RAD
# Projecting is slow, and the picture of a ring is smooth. So only a few of its angles are
# projected, and this matrix fills in the rest to a thousandth of a pixel.
_PROJECTED = slice(None, None, 8)
_FILLING_IN = make_interp_spline(_ANGLES[_PROJECTED], np.eye(_ANGLES[_PROJECTED].size), 9)(_ANGLES)
_WIDEST_STRIPE = np.ones((1, 29), np.uint8)
_LEAST_FACING = math.cos(math.radians(76))
_OUTER_RAD = math.radians(48)
_LEAST_CONTRAST = 0.13  # of the logarithm of brightness
_OVER_NOISE = 4.0
_LEAST_RADIUS_PX = 4.0
_LEAST_COVERAGE, _LEAST_KEPT = 0.15, 0.7
_LINKING_RAD, _LEAST_LINE = 0.2, 5
_SNAP_RAD = {1: 0.7, 2: 0.7, 3: 0.1, 4: 0.1}  # by the number of stripes


def measure_twist(
    stereo: Stereo,
    images: tuple[Image, Image],
    points_m: Array,
    tangents: Array,
    radius_m: float,
    clear: np.ndarray,
) -> Array:
    """Right-handed about the tangent, from the first point measured. NaN with no stripe."""
    twist = np.full(len(points_m), np.nan)
    radius_px = radius_m * stereo.left.focal_px / float(np.median(points_m[:, 2]))
    if radius_px < _LEAST_RADIUS_PX:
        return twist
    first = _untwisted(tangents)
    second = np.cross(tangents, first)
    towards = stereo.right.centre_m / 2 - points_m
    facing = np.unwrap(
        np.arctan2(np.sum(towards * second, axis=1), np.sum(towards * first, axis=1))
    )
    angles = (facing[:, None] + _ANGLES).astype(np.float32)
    frames = [values.astype(np.float32)[:, None] for values in (points_m, first, second)]
    normals = np.cos(angles)[..., None] * frames[1] + np.sin(angles)[..., None] * frames[2]
    views = [
        _unwrap(camera, image, frames[0], normals, radius_m)
        for camera, image in zip((stereo.left, stereo.right), images, strict=True)
    ]
    agreement = max(math.radians(3), 0.5 / radius_px) / _STEP_RAD
    visible = [sees & clear[:, None] for _, sees in views]
    both, candidates = visible[0] & visible[1], []
    # Beyond the limb is the background, which must not make a stripe of the shading beside it.
    for kind, beyond in ((cv2.MORPH_BLACKHAT, 0), (cv2.MORPH_TOPHAT, 10)):
        left, right = (
            cv2.morphologyEx(np.where(sees, levels, np.float32(beyond)), kind, _WIDEST_STRIPE)
            for levels, sees in views
        )
        least = _LEAST_CONTRAST + _OVER_NOISE * float(np.median(left[::5, 20:-20]))
        candidates.append((_stripes(left, right, both, agreement, least), least, left, right))
    sightings, least, *marked = max(candidates, key=lambda candidate: candidate[0][:, 2].sum())
    if len(sightings) < _LEAST_LINE:
        return twist
    # Near its edge, a stripe shows to one camera only. A highlight seldom lies that far round.
    for levels, sees in zip(marked, visible, strict=True):
        alone = _stripes(levels, levels, sees, agreement, least)
        outer = np.abs(_ANGLES[0] + _STEP_RAD * alone[:, 1]) > _OUTER_RAD
        sightings = np.vstack([sightings, alone[outer & ~np.isin(alone[:, 0], sightings[:, 0])]])
    sightings = sightings[np.argsort(sightings[:, 0], kind="stable")]
    rows = sightings[:, 0].astype(int)
    if np.unique(rows).size < _LEAST_COVERAGE * len(points_m):
        return twist
    round_rad = _ANGLES[0] + _STEP_RAD * sightings[:, 1]
    return _join(rows, facing[rows] + round_rad, np.cos(round_rad), twist)


@njit(cache=True)
def _untwisted(tangents: Array) -> Array:
    normals = np.empty_like(tangents)
    normal = np.eye(3)[np.abs(tangents[0]).argmin()]
    for i in range(len(tangents)):
        normal = normal - np.sum(normal * tangents[i]) * tangents[i]
        normal = normal / math.sqrt(np.sum(normal * normal))
        normals[i] = normal
    return normals


def _unwrap(
    camera: Camera, image: Image, points_m: np.ndarray, normals: np.ndarray, radius_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of the surface's brightness, and where it faces the camera well enough."""
    projected = camera.pixels(points_m + radius_m * normals[:, _PROJECTED])
    pixels = (_FILLING_IN @ projected).astype(np.float32)
    levels = np.log(cv2.remap(image, pixels, None, cv2.INTER_LINEAR).astype(np.float32) + 10)
    towards = camera.centre_m - points_m[:, 0]
    facing = np.einsum("sak,sk->sa", normals, towards.astype(np.float32))
    return cv2.blur(levels, (3, 1)), facing > _LEAST_FACING * facing.max(axis=1, keepdims=True)


@njit(cache=True)
def _stripes(
    left: np.ndarray, right: np.ndarray, visible: np.ndarray, agreement: float, least: float
) -> Array:
    """Rows of section, angle (in steps) and strength, for each whole stripe in both views."""
    found = [(0.0, 0.0, 0.0)]
    for row in range(len(left)):
        level, start = 0.0, -1
        for k in range(left.shape[1]):
            level = max(level, 0.4 * min(left[row, k], right[row, k]) * visible[row, k])
        for k in range(left.shape[1]):
            inside = visible[row, k] and max(left[row, k], right[row, k]) > level
            if inside and start < 0:
                start = k
            elif not inside and start >= 0:
                weights, moments = np.zeros(2), np.zeros(2)
                for j in range(start, k):
                    for view, values in enumerate((left, right)):
                        weight = min(max(values[row, j] - level, 0.0), level)
                        weights[view] += weight
                        moments[view] += weight * j
                whole = start > 0 and visible[row, start - 1] and visible[row, k]
                if (
                    whole
                    and level > 0.4 * least
                    and weights.min() > max(0.4 * weights.max(), level)
                ):
                    one, other = moments[0] / weights[0], moments[1] / weights[1]
                    if abs(one - other) < agreement:
                        found.append((float(row), (one + other) / 2, weights.sum()))
                start = -1
    return np.array(found)[1:]


def _join(rows: np.ndarray, angles: Array, weights: Array, twist: Array) -> Array:
    """One smooth twist through all sightings, each unbroken line of which has its own offset."""
    lines: list[list[int]] = []
    for index, (row, angle) in enumerate(zip(rows.tolist(), angles.tolist(), strict=True)):
        near = (
            line
            for line in lines
            if 0 < row - rows[line[-1]] <= 4 and abs(angle - angles[line[-1]]) < _LINKING_RAD
        )
        if line := next(near, None):
            line.append(index)
        else:
            lines.append([index])
    lines = sorted((line for line in lines if len(line) >= _LEAST_LINE), key=len, reverse=True)
    if np.unique(rows[[i for line in lines for i in line]]).size < _LEAST_COVERAGE * twist.size:
        return twist
    # A short line that fits no even spacing with the rest is a highlight.
    total = sum(map(len, lines))
    trials = [lines, *(lines[:k] + lines[k + 1 :] for k in range(len(lines) - 1, 0, -1))]
    trials += [lines[:k] for k in range(len(lines) - 2, 0, -1)]
    for trial in trials:
        if sum(map(len, trial)) >= _LEAST_KEPT * total:
            found, even = _smooth(trial, rows, angles, weights, twist.copy())
            if even:
                return found
    # Unevenly spaced stripes run side by side. Anything else is glare, and no twist is given.
    beside = [line for line in lines if np.isin(rows[line], rows[lines[0]]).mean() > 0.7]
    if sum(map(len, beside)) < _LEAST_KEPT * total:
        return twist
    return _smooth(beside, rows, angles, weights, twist)[0]


def _smooth(
    lines: list[list[int]], rows: np.ndarray, angles: Array, weights: Array, twist: Array
) -> tuple[Array, bool]:
    """Fills `twist`. Also says whether the lines are evenly spaced round the cable."""
    kept, count = [index for line in lines for index in line], twist.size
    rows, angles, weights = rows[kept], angles[kept], 2 * weights[kept]
    owners = np.repeat(np.eye(len(lines)), [len(line) for line in lines], axis=0)[:, 1:]
    design = weights[:, None] * np.hstack([np.eye(count)[rows], owners])
    bends = np.diff(np.eye(count, design.shape[1]), 2, axis=0)
    normal = design.T @ design + 100 * bends.T @ bends + 1e-9 * np.eye(design.shape[1])
    solution = np.linalg.solve(normal, design.T @ (weights * angles))
    # Stripes are usually spaced evenly. If so, that is more exact than bridging between them.
    for stripes, tolerance_rad in _SNAP_RAD.items():
        offsets = np.rint(solution[count:] * stripes / math.tau) * math.tau / stripes
        if even := np.abs(offsets - solution[count:]).max(initial=0) < tolerance_rad:
            known = design[:, :count].T @ (weights * (angles - owners @ offsets))
            solution = np.linalg.solve(normal[:count, :count], known)
            break
    measured = slice(rows.min(), rows.max() + 1)
    twist[measured] = solution[measured] - solution[rows.min()]
    return twist, bool(even)
