"""Pictures in eight bits, grey or in colour, and reading them within the limits on size."""

import contextlib
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from quake_description.errors import InputError
from quake_vision._errors import VisionError

_MAX_IMAGE_BYTES = 100 << 20
_MAX_PIXELS = 50_000_000
# Those that Pillow and OpenCV both know, by the same first bytes. PPM stands for PGM and PBM too.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "JPEG2000", "GIF", "SUN", "AVIF")

Image = NDArray[np.uint8]


def grey(image: np.ndarray) -> Image:
    """Eight bits of brightness from any depth, with transparent parts black."""
    image = _eight_bits(image)
    if image.ndim == 2:
        return image
    level = cv2.cvtColor(image[:, :, :3], cv2.COLOR_BGR2GRAY)
    if image.shape[2] == 4:
        level[image[:, :, 3] < 128] = 0
    return np.asarray(level, np.uint8)


def _require_size(origin: object, width_px: float, height_px: float) -> None:
    if width_px * height_px > _MAX_PIXELS:
        raise VisionError(
            f"{origin}: {width_px:.0f} by {height_px:.0f} is over the limit of {_MAX_PIXELS} "
            "pixels. Use a lower resolution"
        )


def _is_picture(path: Path) -> bool:
    """By its header alone. Raises `InputError` if that states too many pixels.

    OpenCV has a limit too, but reads it from the environment once, when it is imported.
    """
    PIL.Image.init()
    formats = [name for name in _FORMATS if name in PIL.Image.OPEN]
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, "r", formats) as header:
            size_px = header.size
    except PIL.Image.DecompressionBombError:
        raise VisionError(
            f"{path}: far over the limit of {_MAX_PIXELS} pixels. Use a lower resolution"
        ) from None
    except Exception:  # each format's reader has its own kinds for a damaged header
        return False
    _require_size(path, *size_px)
    return True


def read_image(path: Path) -> Image:
    """Raises `InputError`."""
    return grey(_decoded(path, cv2.IMREAD_UNCHANGED))


def _decoded(path: Path, flags: int) -> np.ndarray:
    if not path.is_file() or not 0 < path.stat().st_size <= _MAX_IMAGE_BYTES:
        raise InputError(f"{path}: no such image, empty, or over {_MAX_IMAGE_BYTES >> 20} MiB")
    image = None
    if _is_picture(path):
        with contextlib.suppress(cv2.error):
            image = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if image is None:
        raise InputError(
            f"{path}: not a readable image of at most {_MAX_PIXELS} pixels. Save it as PNG"
        )
    return image


def read_colour(path: Path, *, upright: bool = False) -> Image:
    """`upright` turns a JPEG as its camera was held, as viewers do. Raises `InputError`."""
    turned = upright and path.suffix.lower() in (".jpg", ".jpeg")
    return coloured(_decoded(path, cv2.IMREAD_ANYCOLOR if turned else cv2.IMREAD_UNCHANGED))


def coloured(image: np.ndarray) -> Image:
    """Eight bits of BGR from any depth, with transparent parts black; or grey if it is grey."""
    image = np.ascontiguousarray(image)
    if image.ndim == 2 or not np.diff(image[::4, ::4, :3], axis=2).any():
        return grey(image)
    image = _eight_bits(image)
    if image.shape[2] == 4:
        image = image[:, :, :3] * (image[:, :, 3:] >= 128)
    return np.asarray(image, np.uint8)


def _eight_bits(image: np.ndarray) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    return cv2.convertScaleAbs(image, alpha=255 / max(float(image.max()), 1e-9))
