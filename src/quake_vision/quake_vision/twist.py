"""Twist from stripes along the sheath.

The surface is unwrapped in a frame that does not turn about the centerline, so a stripe's angle in
it is the twist.
"""

import math

import cv2
import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_vision import _stripes
from quake_vision._winding import winding
from quake_vision.cameras import Camera, Image, Stereo

# Projecting is slow, and the picture of a ring is nearly an ellipse. So only five of its angles are
# projected, and this matrix fills in the rest by Fourier's series.
_PROJECTED_RAD = np.arange(5) * math.tau / 5
_APART_RAD = _stripes.ANGLES_RAD[:, None] - _PROJECTED_RAD
_FILLING_IN = (1 + 2 * np.cos(_APART_RAD) + 2 * np.cos(2 * _APART_RAD)) / 5
_MOST_SLANT_RAD = math.radians(76)
_LEAST_RADIUS_PX = 4.0
_BLACK = 10  # added to each level, so that noise in the dark is no great contrast


def measure_twist(
    stereo: Stereo,
    images: tuple[Image, Image],
    points_m: Array,
    tangents: Array,
    radius_m: float,
    clear: np.ndarray,
) -> Array:
    """Right-handed about the tangent, from the first point measured. NaN where it is uncertain."""
    radius_px = radius_m * stereo.left.focal_px / float(np.median(points_m[:, 2]))
    if radius_px < _LEAST_RADIUS_PX or len(points_m) < 3:
        return np.full(len(points_m), np.nan)
    first = _untwisted(tangents)
    second = np.cross(tangents, first)

    def angles_rad(place_m: Array) -> Array:
        towards = place_m - points_m
        return np.arctan2(np.sum(towards * second, axis=1), np.sum(towards * first, axis=1))

    facing_rad = np.unwrap(angles_rad(stereo.right.centre_m / 2))
    round_rad = (facing_rad[:, None] + _PROJECTED_RAD)[..., None]
    normals = np.cos(round_rad) * first[:, None] + np.sin(round_rad) * second[:, None]
    rings_m = points_m[:, None] + radius_m * normals
    left, right = (
        _unwrap(camera, image, rings_m, angles_rad(camera.centre_m) - facing_rad, clear)
        for camera, image in zip((stereo.left, stereo.right), images, strict=True)
    )
    found = _stripes.sightings((left, right), radius_px)
    if found is None:
        return np.full(len(points_m), np.nan)
    turns_rad = np.linalg.norm(np.gradient(tangents, axis=0), axis=1)
    twist_rad = winding(found, facing_rad, turns_rad, clear, radius_px)
    return twist_rad - twist_rad[np.isfinite(twist_rad).argmax()]


@njit(cache=True)
def _untwisted(tangents: Array) -> Array:
    """Normals, each turned from the last by the least rotation. Projecting drifts in a bend."""
    normals = np.empty_like(tangents)
    normal = np.eye(3)[np.abs(tangents[0]).argmin()]
    normal = normal - np.sum(normal * tangents[0]) * tangents[0]
    normals[0] = normal / math.sqrt(np.sum(normal * normal))
    for i in range(1, len(tangents)):
        between = tangents[i - 1] + tangents[i]
        share = 2 * np.sum(normals[i - 1] * between) / (np.sum(between * between) + 1e-12)
        normals[i] = normals[i - 1] - share * between
    return normals


def _unwrap(
    camera: Camera, image: Image, rings_m: Array, camera_rad: Array, clear: np.ndarray
) -> _stripes.View:
    pixels = (_FILLING_IN @ camera.pixels(rings_m)).astype(np.float32)
    levels = cv2.remap(image, pixels, None, cv2.INTER_LINEAR).astype(np.float32) + _BLACK
    camera_rad = (camera_rad + math.pi) % math.tau - math.pi
    edges_rad = camera_rad[:, None] + [-_MOST_SLANT_RAD, _MOST_SLANT_RAD]
    limits = np.searchsorted(_stripes.ANGLES_RAD[:-1], edges_rad) * clear[:, None]
    return _stripes.View(cv2.GaussianBlur(levels, (5, 3), 1.2, sigmaY=0.7), limits, camera_rad)
