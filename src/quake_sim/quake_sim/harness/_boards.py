"""Pictures of a chessboard, flat or bowed, through the synthetic cameras' lenses."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_vision.cameras import SIDES, Camera, Image, Stereo

_COARSE_PX = 8  # rays are cast this far apart, and what they hit is interpolated
_GREY, _CONTRAST, _ROOM = 125.0, 95.0, 90.0
_BLUR_PX, _NOISE = 0.9, 2.0
_TILTS_RAD = (0.25, 0.6)


@dataclass(frozen=True)
class Chessboard:
    """`bow_m` is how far its middle stands out from its ends, and then from its sides."""

    square_m: float
    bow_m: tuple[float, float] = (0.0, 0.0)
    corners: tuple[int, int] = (9, 6)

    @property
    def half_m(self) -> Array:
        return (np.array(self.corners) + 1) * self.square_m / 2

    def picture(
        self, camera: Camera, turn: Rotation, centre_m: Array, random: np.random.Generator
    ) -> Image:
        """The pose is in the left optical frame."""
        x, y = (self._hits_m(camera, turn, centre_m) / self.square_m).transpose(2, 0, 1)
        waves, inside, paper = [], np.float32(1), np.float32(1)
        for coarse, count in zip((x, y), self.corners, strict=True):
            per_px = np.hypot(*np.gradient(coarse, _COARSE_PX))
            place, per_px = (_enlarged(values, camera) for values in (coarse, per_px))
            margin = (count + 1) / 2 - np.abs(place)
            from_edge = np.abs((place + (count + 1) / 2 - 0.5) % 2 - 1) - 0.5
            waves.append(np.clip(2 * from_edge / per_px, -1, 1))
            inside = inside * np.clip(margin / per_px + 0.5, 0, 1)
            paper = paper * np.clip((margin + 0.6) / per_px + 0.5, 0, 1)
        level = _GREY + _CONTRAST * (1 - inside * (1 + waves[0] * waves[1]))
        image = cv2.GaussianBlur(_ROOM + paper * (level - _ROOM), (0, 0), _BLUR_PX)
        image += _NOISE * random.standard_normal(image.shape, np.float32)
        return np.clip(image + 0.5, 0, 255).astype(np.uint8)

    def _hits_m(self, camera: Camera, turn: Rotation, centre_m: Array) -> Array:
        """x and y on the board, for a grid that reaches one cell beyond the picture."""
        axes = [(np.arange(-1, n // _COARSE_PX + 2) + 0.5) * _COARSE_PX - 0.5 for n in camera.size]
        pixels = np.dstack(np.meshgrid(*axes))
        rays = np.pad(camera.rays(pixels.reshape(-1, 2)), ((0, 0), (0, 1)), constant_values=1)
        ways = rays @ camera.rotation @ turn.as_matrix()
        eye_m = turn.inv().apply(camera.centre_m - centre_m)
        height_m = np.zeros(len(ways))
        for _ in range(5):
            hits_m = eye_m[:2] + ways[:, :2] * ((height_m - eye_m[2]) / ways[:, 2])[:, None]
            height_m = np.minimum((hits_m / self.half_m) ** 2, 2) @ self.bow_m
        return hits_m.reshape(pixels.shape)


def write_pairs(
    folder: Path, stereo: Stereo, board: Chessboard, target_m: Array, count: int, seed: int
) -> None:
    """The board is held about `target_m`, tilted in turn every way, and whole in both views."""
    random, cameras = np.random.default_rng(seed), (stereo.left, stereo.right)
    facing = Rotation.align_vectors([target_m - stereo.right.centre_m / 2], [[0, 0, 1]])[0]
    outline_m = np.array([[x, y, 0] for x in (-1, 1) for y in (-1, 1)]) * [*board.half_m, 0]
    for index in range(count):
        way = 2 * np.pi * index / count
        for _ in range(10_000):
            tilt = random.uniform(*_TILTS_RAD) * np.array([np.cos(way), np.sin(way), 0])
            turn = facing * Rotation.from_rotvec(tilt + [0, 0, random.uniform(-0.3, 0.3)])
            centre_m = target_m + random.uniform(-1, 1, 3) * board.half_m[0] * [1, 1, 0.8]
            shown = [c.pixels(turn.apply(1.1 * outline_m) + centre_m) / c.size for c in cameras]
            if np.min(shown) > 0 and np.max(shown) < 1:
                break
        else:
            raise ValueError("the board does not fit in both views")
        for side, camera in zip(SIDES, cameras, strict=True):
            image = board.picture(camera, turn, centre_m, random)
            cv2.imwrite(str(folder / f"{side}{index:02}.pgm"), image)


def _enlarged(coarse: Array, camera: Camera) -> np.ndarray:
    fine = cv2.resize(coarse.astype(np.float32), None, fx=_COARSE_PX, fy=_COARSE_PX)
    return fine[_COARSE_PX:, _COARSE_PX:][: camera.size[1], : camera.size[0]]
