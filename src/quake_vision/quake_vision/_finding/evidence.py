"""What speaks for a cable at each place of a picture, at one scale: its colours and its edges."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from quake_vision._finding.compiling import compiled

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

    @property
    def diagonal_px(self) -> float:
        return float(np.hypot(*self.image.shape[:2]))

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
    colours: np.ndarray = view.image.astype(np.float32)
    if colours.ndim == 3:
        colours = cv2.transform(colours, _OPPONENTS)
    tensor = np.zeros((3, *colours.shape[:2]), np.float32)
    for channel in cv2.split(colours):
        _add_slopes(cv2.GaussianBlur(channel, (3, 3), _BLUR_PX), tensor)
    around = cv2.blur(tensor[2], (_SURROUNDINGS_PX, _SURROUNDINGS_PX))
    floor = _FAINTEST_SLOPE**2 + (0.4 * view.noise) ** 2
    tensor[:2] /= cv2.addWeighted(tensor[2], 0.7, around, 0.6, floor, around)
    edges = cv2.merge(list(tensor[:2]))
    if view.background is not None:
        edges *= _has_changed(view.image, view.background, view.noise)[:, :, None]
    return Level(np.ascontiguousarray(np.atleast_3d(colours)), edges, scale)


def _has_changed(image: np.ndarray, background: np.ndarray, noise: float) -> np.ndarray:
    """Whatever a shift by a pixel does not explain, and its neighbours."""
    square = np.ones((3, 3))
    outside = cv2.max(
        cv2.subtract(image, cv2.dilate(background, square)),
        cv2.subtract(cv2.erode(background, square), image),
    )
    changed = functools.reduce(cv2.max, cv2.split(outside)) > _LEAST_CHANGE + 2 * noise
    return cv2.dilate(changed.view(np.uint8), np.ones((7, 7)))


@compiled
def _add_slopes(channel: np.ndarray, tensor: np.ndarray) -> None:
    """Di Zenzo's, in which channels add whatever their signs: x² - y², 2 x y, and x² + y²."""
    half = np.float32(0.5)
    for i in range(1, len(channel) - 1):
        above, left, right, below = (
            channel[i - 1, 1:],
            channel[i],
            channel[i, 2:],
            channel[i + 1, 1:],
        )
        cosines, sines, energies = tensor[0, i, 1:], tensor[1, i, 1:], tensor[2, i, 1:]
        for j in range(len(right)):
            dx, dy = half * (right[j] - left[j]), half * (below[j] - above[j])
            cosines[j] += dx * dx - dy * dy
            sines[j] += (dx + dx) * dy
            energies[j] += dx * dx + dy * dy


@compiled
def sample(values: np.ndarray, x: float, y: float, channel: int) -> float:
    """Between pixels, and at the nearest one outside the picture."""
    x = min(max(x, 0.0), values.shape[1] - 1.001)
    y = min(max(y, 0.0), values.shape[0] - 1.001)
    i, j = np.uint32(y), np.uint32(x)
    k, m, u = i + np.uint32(1), j + np.uint32(1), x - j
    top = (1 - u) * values[i, j, channel] + u * values[i, m, channel]
    bottom = (1 - u) * values[k, j, channel] + u * values[k, m, channel]
    return top + (y - i) * (bottom - top)


@compiled
def edge_along(edges: np.ndarray, x: float, y: float, dx: float, dy: float) -> float:
    """Up to 1 on an edge that runs along (dx, dy), and down to -1 on one across it."""
    return sample(edges, x, y, 0) * (dy * dy - dx * dx) - sample(edges, x, y, 1) * 2 * dx * dy
