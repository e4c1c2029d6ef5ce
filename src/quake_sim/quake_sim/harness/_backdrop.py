"""A rendered cable in front of a photograph, which hangs on a wall behind it."""

from dataclasses import replace

import cv2
import numpy as np

from quake_description.arrays import Array
from quake_sim.harness.render import Look, Renderer
from quake_vision.cameras import Image, Stereo

_WALL_FIELDS = 1.2  # its width, in the left camera's fields


class Backdrop:
    """The wall faces the left camera, `distance_m` from it. The photograph is grey."""

    def __init__(self, stereo: Stereo, photograph: Image, distance_m: float, seed: int = 0) -> None:
        self._renderer, self._random = Renderer(stereo), np.random.default_rng(seed)
        field_m = _WALL_FIELDS * distance_m * stereo.left.size[0] / stereo.left.focal_px
        self._walls = []
        for camera, rays in zip((stereo.left, stereo.right), self._renderer._rays, strict=True):
            ways = np.dstack([rays, np.ones(rays.shape[:2])]) @ camera.rotation
            hits_m = camera.centre_m + ways * (distance_m - camera.centre_m[2]) / ways[:, :, 2:]
            size_px = np.array(photograph.shape[::-1])
            places = (hits_m[:, :, :2] / field_m * size_px[0] + size_px / 2).astype(np.float32)
            self._walls.append(
                cv2.remap(photograph, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
            )

    def empty(self, look: Look) -> list[Image]:
        return [self._noisy(wall, look) for wall in self._walls]

    def render(self, points_m: Array, marks: Array, radius_m: float, look: Look) -> list[Image]:
        """As `Renderer.render`."""
        on_black = replace(look, background=0.0, slope=0.0, noise=0.0)
        outline = replace(on_black, cable=0.0, glare=0.0, background=255.0)
        cables, uncovered = (
            self._renderer.render(points_m, marks, radius_m, one) for one in (on_black, outline)
        )
        return [
            self._noisy(cable + wall * (share / np.float32(255)), look)
            for cable, wall, share in zip(cables, self._walls, uncovered, strict=True)
        ]

    def _noisy(self, image: np.ndarray, look: Look) -> Image:
        noise = look.noise * self._random.standard_normal(image.shape, np.float32)
        return np.clip(image + noise + 0.5, 0, 255).astype(np.uint8)
