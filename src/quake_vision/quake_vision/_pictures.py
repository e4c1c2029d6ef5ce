"""Pictures with their colour kept, where they have any."""

from pathlib import Path

import cv2
import numpy as np

from quake_vision.cameras import Image, _decoded, grey


def read_colour(path: Path, *, upright: bool = False) -> Image:
    """`upright` turns a JPEG as its camera was held, as viewers do. Raises `InputError`."""
    turned = upright and path.suffix.lower() in (".jpg", ".jpeg")
    return coloured(_decoded(path, cv2.IMREAD_ANYCOLOR if turned else cv2.IMREAD_UNCHANGED))


def coloured(image: np.ndarray) -> Image:
    """Eight bits of BGR from any depth, with transparent parts black; or grey if it is grey."""
    image = np.ascontiguousarray(image)
    if image.ndim == 2 or not np.diff(image[::4, ::4, :3], axis=2).any():
        return grey(image)
    if image.dtype != np.uint8:
        image = cv2.convertScaleAbs(image, alpha=255 / max(float(image.max()), 1e-9))
    if image.shape[2] == 4:
        image = image[:, :, :3] * (image[:, :, 3:] >= 128)
    return np.asarray(image, np.uint8)
