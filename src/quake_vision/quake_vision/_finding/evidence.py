"""What speaks for a cable at each place of a picture, at one scale: its colours and its edges."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

# Brightness, then red against green and blue against both, from blue, green and red.
_OPPONENTS = np.array([[0.114, 0.587, 0.299], [0, -0.6, 0.6], [0.6, -0.3, -0.3]], np.float32)
_BLUR_PX, _SURROUNDINGS_PX = 0.7, 7
_FAINTEST_SLOPE = 0.6  # levels a pixel
_LEAST_CHANGE = 4.0  # levels


class View(NamedTuple):
    """A grey or BGR picture, its noise in levels, and the same view without the cable, if any."""

    image: np.ndarray
    noise: float
    background: np.ndarray | None = None

    def halved(self) -> "View":
        return self._each(cv2.pyrDown)._replace(noise=self.noise / 2)

    def cropped(self, first_px: np.ndarray, last_px: np.ndarray) -> "View":
        return self._each(lambda image: image[first_px[1] : last_px[1], first_px[0] : last_px[0]])

    def _each(self, change: Callable[[np.ndarray], np.ndarray]) -> "View":
        background = None if self.background is None else change(self.background)
        return View(change(self.image), self.noise, background)


class Level(NamedTuple):
    """A picture reduced by `scale`.

    `edges` holds the cosine and sine of twice the angle across each edge. Their size is about 1 on
    an edge that stands out from its surroundings, however faint both are.
    """

    colours: np.ndarray
    edges: np.ndarray
    scale: int


def level(view: View, scale: int) -> Level:
    """`view` is already reduced by `scale`."""
    colours = view.image.astype(np.float32)
    if colours.ndim == 3:
        colours = cv2.transform(colours, _OPPONENTS)
    edges, energy = _slopes(np.atleast_3d(cv2.GaussianBlur(colours, (3, 3), _BLUR_PX)))
    around = cv2.blur(energy, (_SURROUNDINGS_PX, _SURROUNDINGS_PX))
    _normalise(edges, energy, around, _FAINTEST_SLOPE**2 + (0.4 * view.noise) ** 2)
    if view.background is not None:
        edges *= _has_changed(view.image, view.background, view.noise)[:, :, None]
    return Level(np.ascontiguousarray(np.atleast_3d(colours)), edges, scale)


def _has_changed(image: np.ndarray, background: np.ndarray, noise: float) -> np.ndarray:
    """Whatever another exposure, or a shift by a pixel, does not explain; and its neighbours."""
    now, before = (np.atleast_3d(one[::4, ::4]) + 1.0 for one in (image, background))
    exposure = np.median(now / before, axis=(0, 1)).tolist()
    background, square = cv2.multiply(background, (*exposure, 1, 1, 1)[:4]), np.ones((3, 3))
    outside = cv2.max(
        cv2.subtract(image, cv2.dilate(background, square)),
        cv2.subtract(cv2.erode(background, square), image),
    )
    changed = functools.reduce(cv2.max, cv2.split(outside)) > _LEAST_CHANGE + 2 * noise
    return cv2.dilate(changed.view(np.uint8), np.ones((7, 7)))


@njit(cache=True, fastmath=True)
def _slopes(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Di Zenzo's tensor, which adds the channels' slopes whatever their signs, and its trace."""
    height, width, channels = colours.shape
    edges, energy = np.zeros((height, width, 2), np.float32), np.zeros((height, width), np.float32)
    for i in range(1, height - 1):
        for j in range(1, width - 1):
            for c in range(channels):
                dx = (colours[i, j + 1, c] - colours[i, j - 1, c]) / np.float32(2)
                dy = (colours[i + 1, j, c] - colours[i - 1, j, c]) / np.float32(2)
                edges[i, j, 0] += dx * dx - dy * dy
                edges[i, j, 1] += np.float32(2) * dx * dy
                energy[i, j] += dx * dx + dy * dy
    return edges, energy


@njit(cache=True, fastmath=True)
def _normalise(edges: np.ndarray, energy: np.ndarray, around: np.ndarray, floor: float) -> None:
    for i in range(len(edges)):
        for j in range(edges.shape[1]):
            share = np.float32(1.0) / (
                np.float32(0.7) * energy[i, j] + np.float32(0.6) * around[i, j] + np.float32(floor)
            )
            edges[i, j, 0] *= share
            edges[i, j, 1] *= share


@njit(cache=True, fastmath=True, inline="always")
def sample(values: np.ndarray, x: float, y: float, channel: int) -> float:
    """Between pixels, and at the nearest one outside the picture."""
    x = min(max(x, 0.0), values.shape[1] - 1.001)
    y = min(max(y, 0.0), values.shape[0] - 1.001)
    i, j = np.uint32(y), np.uint32(x)
    k, m, u = i + np.uint32(1), j + np.uint32(1), x - j
    top = (1 - u) * values[i, j, channel] + u * values[i, m, channel]
    bottom = (1 - u) * values[k, j, channel] + u * values[k, m, channel]
    return top + (y - i) * (bottom - top)


@njit(cache=True, fastmath=True, inline="always")
def edge_along(edges: np.ndarray, x: float, y: float, dx: float, dy: float) -> float:
    """Up to 1 on an edge that runs along (dx, dy), and down to -1 on one across it."""
    return sample(edges, x, y, 0) * (dy * dy - dx * dx) - sample(edges, x, y, 1) * 2 * dx * dy
