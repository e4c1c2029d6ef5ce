"""Synthetic cameras: a striped tube, ray-cast through a lens with distortion, blur and noise."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from quake_description.arrays import Array
from quake_vision.cameras import Camera, Image, Stereo

SIZE = (1392, 1040)
_DISTORTION = np.array([-0.18, 0.12, 0.0008, -0.0005, 0.0])
_LIGHT = np.array([-0.35, -0.45, -0.82]) / np.linalg.norm([-0.35, -0.45, -0.82])
_STRIPE_HALF_WIDTH_RAD = math.radians(11)


@dataclass(frozen=True)
class Look:
    """Brightness is from 0 to 255. `slope` is the background's change across the picture."""

    cable: float = 205.0
    background: float = 35.0
    slope: float = 25.0
    stripes: int = 2
    stripe_share: float = 0.45
    glare: float = 0.0
    blur_px: float = 0.9
    noise: float = 2.0


def aimed_pair(positions_m: Array, target_m: Array, field_m: float) -> tuple[Stereo, Array]:
    """Two upright cameras that see `field_m` across at the target. Also returns the left one's
    rotation, from its optical frame to the rig's."""
    turns = []
    for position_m in positions_m:
        forward = (target_m - position_m) / np.linalg.norm(target_m - position_m)
        right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(forward[:2])
        turns.append(np.column_stack([right, np.cross(forward, right), forward]))
    focal_px = SIZE[0] * float(np.linalg.norm(target_m - positions_m[0])) / field_m
    matrix = np.array(
        [[focal_px, 0, SIZE[0] / 2 + 3.5], [0, focal_px, SIZE[1] / 2 - 6.0], [0, 0, 1]]
    )
    shift_m = turns[1].T @ (positions_m[0] - positions_m[1])
    left = Camera(SIZE, matrix, _DISTORTION, np.eye(3), np.zeros(3))
    return Stereo(left, Camera(SIZE, matrix, _DISTORTION, turns[1].T @ turns[0], shift_m)), turns[0]


class Renderer:
    """It uses OpenCV's lens model, not that of the code which measures its pictures."""

    def __init__(self, stereo: Stereo, seed: int = 0) -> None:
        self._cameras = stereo.left, stereo.right
        self._random = np.random.default_rng(seed)
        self._rays = [
            cv2.initInverseRectificationMap(
                c.matrix, c.distortion, None, np.eye(3), c.size, cv2.CV_32FC2
            )[0]
            for c in self._cameras
        ]

    def render(self, points_m: Array, marks: Array, radius_m: float, look: Look) -> list[Image]:
        """A tube along close points in the left optical frame. `marks` point to a stripe."""
        images = []
        for camera, rays in zip(self._cameras, self._rays, strict=True):
            seen_m = points_m @ camera.rotation.T + camera.translation_m
            pixels = cv2.projectPoints(
                seen_m, np.zeros(3), np.zeros(3), camera.matrix, camera.distortion
            )[0]
            style = np.array([look.cable, look.stripes, look.stripe_share, look.glare])
            shade, cover = _cast(
                rays,
                seen_m,
                pixels.reshape(-1, 2),
                marks @ camera.rotation.T,
                radius_m,
                camera.focal_px,
                camera.rotation @ _LIGHT,
                style,
            )
            across, down = (np.linspace(-0.5, 0.5, n, dtype=np.float32) for n in camera.size)
            background = look.background + look.slope * (across + down[:, None] ** 2)
            image = cv2.GaussianBlur(
                background + cover * (shade - background), (0, 0), look.blur_px
            )
            image += look.noise * self._random.standard_normal(image.shape, np.float32)
            images.append(np.clip(image + 0.5, 0, 255).astype(np.uint8))
        return images


@njit(cache=True, fastmath=True)
def _cast(
    rays: np.ndarray,
    points: Array,
    pixels: np.ndarray,
    marks: Array,
    radius: float,
    focal_px: float,
    light: Array,
    style: Array,
) -> tuple[np.ndarray, np.ndarray]:
    """The tube is a chain of capsules. Returns its shade, and how much of each pixel it covers."""
    height, width = rays.shape[:2]
    shade, cover = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    depth = np.full((height, width), 1e9, np.float32)
    for k in range(len(points) - 1):
        px, py, pz = points[k]
        if pz < 2 * radius:
            continue
        length = math.sqrt(np.sum((points[k + 1] - points[k]) ** 2))
        ax, ay, az = (points[k + 1] - points[k]) / length
        pixel_m = pz / focal_px
        outer, reach = radius + 0.5 * pixel_m, 1.15 * (radius + length) / pixel_m + 2
        for i in range(
            max(int(pixels[k, 1] - reach), 0), min(int(pixels[k, 1] + reach) + 1, height)
        ):
            for j in range(
                max(int(pixels[k, 0] - reach), 0), min(int(pixels[k, 0] + reach) + 1, width)
            ):
                dz = 1 / math.sqrt(rays[i, j, 0] ** 2 + rays[i, j, 1] ** 2 + 1)
                dx, dy = rays[i, j, 0] * dz, rays[i, j, 1] * dz
                slant, to_start = dx * ax + dy * ay + dz * az, dx * px + dy * py + dz * pz
                sine2 = max(1 - slant**2, 1e-9)
                nearest = (slant * to_start - (px * ax + py * ay + pz * az)) / sine2
                line2 = (
                    (px + nearest * ax) ** 2 + (py + nearest * ay) ** 2 + (pz + nearest * az) ** 2
                )
                line2 -= (to_start + nearest * slant) ** 2
                apart = math.sqrt(
                    max(line2 + sine2 * (min(max(nearest, 0), length) - nearest) ** 2, 0)
                )
                if apart >= outer:
                    continue
                cover[i, j] = max(cover[i, j], min((outer - apart) / pixel_m, 1.0))
                along = nearest - slant * math.sqrt(max(radius**2 - line2, 0) / sine2)
                along = min(max(along, 0.0), length)
                cx, cy, cz = px + along * ax, py + along * ay, pz + along * az
                middle = dx * cx + dy * cy + dz * cz
                hit = middle - math.sqrt(
                    max(radius**2 - (cx * cx + cy * cy + cz * cz - middle**2), 0)
                )
                if hit >= depth[i, j]:
                    continue
                depth[i, j] = hit
                nx, ny, nz = hit * dx - cx, hit * dy - cy, hit * dz - cz
                size = math.sqrt(nx * nx + ny * ny + nz * nz)
                nx, ny, nz = nx / size, ny / size, nz / size
                u = along / length
                mx = marks[k, 0] + u * (marks[k + 1, 0] - marks[k, 0])
                my = marks[k, 1] + u * (marks[k + 1, 1] - marks[k, 1])
                mz = marks[k, 2] + u * (marks[k + 1, 2] - marks[k, 2])
                sideways = (
                    nx * (ay * mz - az * my) + ny * (az * mx - ax * mz) + nz * (ax * my - ay * mx)
                )
                paint = 0.0
                if style[1]:
                    pitch = 2 * math.pi / style[1]
                    off = abs(
                        (math.atan2(sideways, nx * mx + ny * my + nz * mz) + pitch / 2) % pitch
                        - pitch / 2
                    )
                    paint = min(
                        max((_STRIPE_HALF_WIDTH_RAD - off) * radius / pixel_m + 0.5, 0.0), 1.0
                    )
                lit = nx * light[0] + ny * light[1] + nz * light[2]
                mirrored = (
                    dx * light[0]
                    + dy * light[1]
                    + dz * light[2]
                    - 2 * lit * (nx * dx + ny * dy + nz * dz)
                )
                shade[i, j] = (
                    style[0] * (1 + paint * (style[2] - 1)) * (0.55 + 0.45 * max(lit, 0.0))
                )
                shade[i, j] += style[3] * max(mirrored, 0.0) ** 30
    return shade, cover
