"""Pictures of what was measured."""

from pathlib import Path

import cv2
import numpy as np

from quake_description.arrays import Array
from quake_vision.cameras import Camera, Image, Stereo
from quake_vision.centerline import Centerline
from quake_vision.tracing import Cable

_CURVE_BGR, _OTHER_BGR, _START_BGR = (255, 0, 255), (0, 160, 255), (0, 200, 0)
_FRACTION_BITS = 4
_WIDE_PX = 9.0  # a line along a thinner cable would hide it
_CLEARANCE_PX = 4.0


def both_views(stereo: Stereo, images: tuple[Image, Image], line: Centerline) -> Image:
    """Left and right side by side, in BGR. The curve is drawn along the cable, or on both sides
    of a thin one, and a ring marks its first point."""
    views = [
        _drawn(camera, image, line)
        for camera, image in zip((stereo.left, stereo.right), images, strict=True)
    ]
    height = max(len(view) for view in views)
    return np.hstack([np.pad(view, ((0, height - len(view)), (0, 0), (0, 0))) for view in views])


def one_view(image: Image, cable: Cable, others: list[Cable]) -> Image:
    """In BGR, with the cables that were not chosen in another colour."""
    view = _canvas(image)
    for one in others:
        _draw(view, one.trace.pixels, one.width_px / 2, _OTHER_BGR)
    _draw(view, cable.trace.pixels, cable.width_px / 2, _CURVE_BGR)
    return view


def write_new(path: Path, picture: Image) -> None:
    """In the format that the suffix names. Raises `OSError`, as it does if the file exists."""
    content = cv2.imencode(path.suffix, picture)[1].tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)


def _drawn(camera: Camera, image: Image, line: Centerline) -> np.ndarray:
    view = _canvas(image)
    range_m = np.median(np.linalg.norm(line.points_m - camera.centre_m, axis=1))
    radius_px = line.radius_m * camera.focal_px / range_m
    _draw(view, camera.pixels(line.points_m), radius_px, _CURVE_BGR)
    return view


def _canvas(image: Image) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image[:, :, :3].copy()


def _draw(view: np.ndarray, pixels: Array, radius_px: float, colour: tuple[int, int, int]) -> None:
    thickness_px = max(round(max(view.shape) / 900), 1)
    curves = [pixels]
    if 2 * radius_px < _WIDE_PX * thickness_px / 2:
        across = np.gradient(pixels, axis=0)[:, ::-1] * [-1, 1]
        across /= np.maximum(np.hypot(*across.T), 1e-9)[:, None]
        curves = [pixels + side * (radius_px + _CLEARANCE_PX) * across for side in (-1, 1)]
    scale = 1 << _FRACTION_BITS
    fixed = [np.rint(curve * scale).astype(np.int32) for curve in curves]
    cv2.polylines(view, fixed, False, colour, thickness_px, cv2.LINE_AA, _FRACTION_BITS)
    start = round(pixels[0, 0]), round(pixels[0, 1])
    ring_px = round(radius_px + 2 * _CLEARANCE_PX)
    cv2.circle(view, start, ring_px, _START_BGR, thickness_px, cv2.LINE_AA)
