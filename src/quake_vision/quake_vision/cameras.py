"""A calibrated stereo pair, and its files in the format of ROS's camera calibrator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import yaml
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.schema import Point3, Section, load_yaml_model, read_yaml

SIDES = ("left", "right")
_MAX_IMAGE_BYTES, _MAX_PIXELS = 100 << 20, 50_000_000
_MODELS = {"plumb_bob": 5, "rational_polynomial": 8}
_MATRICES = {
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "r": "rectification_matrix",
    "p": "projection_matrix",
}

Image = NDArray[np.uint8]


class VisionError(InputError):
    """The images do not allow a measurement."""


class CameraPose(Section):
    """`pose.yaml`: the left camera's optical frame in the rig's frame."""

    format_version: int = 1
    position_m: Point3
    rotvec_rad: Point3

    def apply(self, points_m: Array) -> Array:
        return Rotation.from_rotvec(self.rotvec_rad).apply(points_m) + self.position_m

    def save(self, path: Path) -> None:
        path.write_text(yaml.safe_dump(self.model_dump(mode="json"), default_flow_style=None))


@dataclass(frozen=True)
class Camera:
    """`rotation` and `translation_m` take points from the left optical frame to this camera's."""

    size: tuple[int, int]
    matrix: Array
    distortion: Array
    rotation: Array
    translation_m: Array

    @property
    def focal_px(self) -> float:
        return float(self.matrix[0, 0])

    @property
    def centre_m(self) -> Array:
        return -self.rotation.T @ self.translation_m

    def pixels(self, points_m: Array) -> Array:
        seen = (points_m.reshape(-1, 3) @ self.rotation.T + self.translation_m).reshape(
            points_m.shape
        )
        return (
            self._distort(seen[..., :2] / seen[..., 2:]) * np.diag(self.matrix)[:2]
            + self.matrix[:2, 2]
        )

    def rays(self, pixels: Array) -> Array:
        """x/z and y/z of each pixel, by Newton's method, which also serves wide lenses."""
        wanted = (pixels - self.matrix[:2, 2]) / np.diag(self.matrix)[:2]
        rays = wanted.copy()
        for _ in range(20):
            found = self._distort(rays)
            if np.abs(miss := wanted - found).max() < 1e-9:
                break
            (a, c), (b, d) = (
                ((self._distort(rays + 1e-6 * e) - found) / 1e-6).T for e in np.eye(2)
            )
            rays += (
                np.array([d * miss[:, 0] - b * miss[:, 1], a * miss[:, 1] - c * miss[:, 0]])
                / (a * d - b * c)
            ).T
        return rays

    def _distort(self, rays: Array) -> Array:
        terms = np.append(self.distortion, [0.0, 0.0, 0.0])
        return _distort(np.ascontiguousarray(rays, float).reshape(-1, 2), terms).reshape(rays.shape)


@njit(cache=True)
def _distort(rays: Array, terms: Array) -> Array:
    k1, k2, p1, p2, k3, k4, k5, k6 = terms[:8]
    out = np.empty_like(rays)
    for i in range(len(rays)):
        x, y = rays[i, 0], rays[i, 1]
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        shared = radial + 2 * (p1 * y + p2 * x)
        out[i, 0], out[i, 1] = x * shared + p2 * r2, y * shared + p1 * r2
    return out


@dataclass(frozen=True)
class Stereo:
    left: Camera
    right: Camera

    @property
    def baseline_m(self) -> float:
        return float(np.linalg.norm(self.right.translation_m))

    def infos(self) -> list[dict[str, Any]]:
        """The fields of each camera's `CameraInfo`."""
        left, right = self.left, self.right
        rectified = cv2.stereoRectify(
            *(left.matrix, left.distortion, right.matrix, right.distortion, left.size),
            *(right.rotation, right.translation_m.reshape(3, 1)),
        )
        return [
            {
                "width": camera.size[0],
                "height": camera.size[1],
                "distortion_model": "plumb_bob"
                if camera.distortion.size == 5
                else "rational_polynomial",
                **{
                    "k": camera.matrix,
                    "d": camera.distortion[None],
                    "r": rectified[i],
                    "p": rectified[2 + i],
                },
            }
            for i, camera in enumerate((left, right))
        ]

    @classmethod
    def from_infos(cls, infos: list[Mapping[str, Any]], origin: object) -> Self:
        """The pair's geometry is in the rectification. Raises `InputError`."""
        try:
            shapes = {"k": (3, 3), "d": (-1,), "r": (3, 3), "p": (3, 4)}
            left, right = (
                {k: np.array(info[k], float).reshape(s) for k, s in shapes.items()}
                for info in infos
            )
            sizes = [(int(info["width"]), int(info["height"])) for info in infos]
            for info, arrays in zip(infos, (left, right), strict=True):
                if (
                    not 4 <= arrays["d"].size <= _MODELS.get(info["distortion_model"], 0)
                    and arrays["d"][8:].any()
                ) or info["distortion_model"] not in _MODELS:
                    raise ValueError(f"the lens model must be one of {', '.join(_MODELS)}")
                finite = all(np.isfinite(values).all() for values in arrays.values())
                if not (
                    finite
                    and arrays["k"][0, 0] > 0
                    and np.allclose(arrays["r"] @ arrays["r"].T, np.eye(3), atol=1e-3)
                ):
                    raise ValueError("a matrix is zero, not finite or not a rotation")
                arrays["d"] = np.pad(arrays["d"][:8], (0, max(5 - arrays["d"].size, 0)))
            shift_m = np.linalg.solve(right["p"][:, :3], right["p"][:, 3])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{origin}: not a usable stereo calibration: {error}") from None
        if not shift_m.any():
            raise InputError(f"{origin}: has no baseline. Calibrate the two cameras as a pair")
        return cls(
            Camera(sizes[0], left["k"], left["d"], np.eye(3), np.zeros(3)),
            Camera(
                sizes[1], right["k"], right["d"], right["r"].T @ left["r"], right["r"].T @ shift_m
            ),
        )

    def save(self, folder: Path) -> None:
        for side, info in zip(SIDES, self.infos(), strict=True):
            data = {
                "image_width": info["width"],
                "image_height": info["height"],
                "camera_name": side,
            }
            data["distortion_model"] = info["distortion_model"]
            for key, name in _MATRICES.items():
                rows, columns = info[key].shape
                data[name] = {"rows": rows, "cols": columns, "data": info[key].ravel().tolist()}
            text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None)
            (folder / f"{side}.yaml").write_text(text, encoding="utf-8")


def load_stereo(folder: Path) -> Stereo:
    """From `left.yaml` and `right.yaml`. Raises `InputError`."""
    infos: list[Mapping[str, Any]] = []
    for side in SIDES:
        data = read_yaml(folder / f"{side}.yaml")
        info = {
            key: data[name].get("data")
            for key, name in _MATRICES.items()
            if isinstance(data.get(name), dict)
        }
        info |= {"width": data.get("image_width"), "height": data.get("image_height")}
        infos.append(info | {"distortion_model": str(data.get("distortion_model", "plumb_bob"))})
    return Stereo.from_infos(infos, folder)


def load_pose(folder: Path) -> CameraPose | None:
    path = folder / "pose.yaml"
    return load_yaml_model(CameraPose, path) if path.exists() else None


def grey(image: np.ndarray) -> Image:
    """Eight bits of brightness from any depth, with transparent parts black."""
    if image.dtype != np.uint8:
        image = cv2.convertScaleAbs(image, alpha=255 / max(float(image.max()), 1e-9))
    if image.ndim == 2:
        return image
    level = cv2.cvtColor(image[:, :, :3], cv2.COLOR_BGR2GRAY)
    return level * (image[:, :, 3] > 127) if image.shape[2] == 4 else level  # type: ignore[return-value]


def read_image(path: Path) -> Image:
    """Raises `InputError`."""
    if not path.is_file() or not 0 < path.stat().st_size <= _MAX_IMAGE_BYTES:
        raise InputError(f"{path}: no such image, empty, or over {_MAX_IMAGE_BYTES >> 20} MiB")
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        image = None
    if image is None or image.shape[0] * image.shape[1] > _MAX_PIXELS:
        raise InputError(f"{path}: not a readable image of at most {_MAX_PIXELS} pixels")
    return grey(image)
