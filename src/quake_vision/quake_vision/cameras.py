"""A calibrated stereo pair, and its files in the format of ROS's camera calibrator."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import cv2
import numpy as np
import yaml
from pydantic import BeforeValidator, ConfigDict, Field
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.schema import Point3, Section, load_yaml_model
from quake_vision._errors import VisionError as VisionError
from quake_vision._pictures import _MAX_PIXELS
from quake_vision._pictures import Image as Image
from quake_vision._pictures import grey as grey
from quake_vision._pictures import read_image as read_image

SIDES = ("left", "right")
_MODELS = ("plumb_bob", "rational_polynomial")
_PLUMB_BOB_TERMS, _RATIONAL_TERMS = 5, 8
# OpenCV's default of five iterations leaves the corners of a wide lens pixels off.
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 1000, 1e-9)
_EXACT_PX, _NEWTON_STEPS = 1e-6, 30
# OpenCV 4 takes criteria only under this name, which 5 has dropped.
_undistort_points = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
_MATRICES = {
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "r": "rectification_matrix",
    "p": "projection_matrix",
}
_UNCERTAINTY_FILE = "uncertainty.yaml"
_VALUES = 30


class CameraPose(Section):
    """`pose.yaml`: the left camera's optical frame in the rig's frame."""

    format_version: int = 1
    position_m: Point3
    rotvec_rad: Point3

    def apply(self, points_m: Array) -> Array:
        return Rotation.from_rotvec(self.rotvec_rad).apply(points_m) + self.position_m

    def save(self, path: Path) -> None:
        path.write_text(yaml.safe_dump(self.model_dump(mode="json"), default_flow_style=None))


class _Matrix(Section):
    model_config = ConfigDict(extra="ignore")

    rows: int | None = None
    cols: int | None = None
    data: Annotated[list[float], BeforeValidator(lambda rows: np.array(rows, object).ravel())]


class _CameraFile(Section):
    """`left.yaml` or `right.yaml`. Other programs write these too, and add keys of their own."""

    model_config = ConfigDict(extra="ignore")

    image_width: int = Field(gt=0, le=_MAX_PIXELS)
    image_height: int = Field(gt=0, le=_MAX_PIXELS)
    distortion_model: str = "plumb_bob"
    camera_matrix: _Matrix
    distortion_coefficients: _Matrix
    rectification_matrix: _Matrix
    projection_matrix: _Matrix


class _UncertaintyFile(Section):
    """`uncertainty.yaml`: the covariance of `Stereo._values`, which tie it to the camera files."""

    format_version: Literal[1] = 1
    values: list[float] = Field(min_length=_VALUES, max_length=_VALUES)
    covariance: list[float] = Field(min_length=_VALUES**2, max_length=_VALUES**2)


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
        """Where points of the left optical frame appear. The last axis holds x, y and z."""
        seen_m = points_m.reshape(-1, 3) @ self.rotation.T + self.translation_m
        shape = (*points_m.shape[:-1], 2)
        if not seen_m.size:  # for which OpenCV returns None
            return np.empty(shape)
        unmoved = np.zeros(3)
        pixels, _ = cv2.projectPoints(seen_m, unmoved, unmoved, self.matrix, self._lens_terms)
        return np.asarray(pixels, float).reshape(shape)

    def rays(self, pixels: Array) -> Array:
        """x/z and y/z of each pixel. NaN for one that the lens model sends no ray to, as in the
        corners of a wide lens that the board never reached."""
        wanted = np.array(pixels, float).reshape(-1, 2)
        if not wanted.size:
            return np.empty(pixels.shape)
        rays = _undistort_points(
            wanted[:, None], self.matrix, self._lens_terms, R=None, P=None, criteria=_UNTIL_EXACT
        ).reshape(-1, 2)
        # OpenCV's iteration can stall or diverge, and does not say so.
        failed = ~(np.abs(self._through_lens(rays)[0] - wanted).max(axis=1) < _EXACT_PX)
        if failed.any():
            rays[failed] = self._newton_rays(wanted[failed])
        return np.asarray(rays, float).reshape(pixels.shape)

    def _through_lens(self, rays: Array) -> tuple[Array, Array]:
        """Each ray's pixel, and that pixel's derivatives by the ray."""
        points, unmoved = np.column_stack([rays, np.ones(len(rays))]), np.zeros(3)
        pixels, slopes = cv2.projectPoints(points, unmoved, unmoved, self.matrix, self._lens_terms)
        return np.reshape(pixels, (-1, 2)), np.reshape(slopes[:, 3:5], (-1, 2, 2))

    def _newton_rays(self, wanted: Array) -> Array:
        """In short steps from the centre, so as to stay inside any fold of the model."""
        rays = np.zeros_like(wanted)
        for _ in range(_NEWTON_STEPS):
            pixels, slopes = self._through_lens(rays)
            unfolded = np.linalg.det(slopes) > 0
            slopes[~unfolded] = np.eye(2)
            steps = np.linalg.solve(slopes, (wanted - pixels)[..., None])[..., 0]
            longest = 0.2 * (1 + np.hypot(*rays.T))
            rays += steps * (unfolded / np.maximum(np.hypot(*steps.T) / longest, 1))[:, None]
        rays[~(unfolded & (np.abs(pixels - wanted).max(axis=1) < _EXACT_PX))] = np.nan
        return rays

    @property
    def _lens_terms(self) -> Array:
        """k1, k2, p1, p2 and k3 to k6. A file may stop at a length that OpenCV refuses."""
        return np.append(self.distortion, np.zeros(_RATIONAL_TERMS))[:_RATIONAL_TERMS]


@dataclass(frozen=True)
class Stereo:
    """One that is made by hand is taken as exact, until the views say otherwise."""

    left: Camera
    right: Camera
    _covariance: Array | None = field(default=None, repr=False, compare=False)  # of `_values`
    _notes: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def _values(self) -> Array:
        """Each lens's fx, fy, cx, cy and eight terms; the right's rotation vector and shift."""
        lenses = [
            np.append(camera.matrix[[0, 1, 0, 1], [0, 1, 2, 2]], camera._lens_terms)
            for camera in (self.left, self.right)
        ]
        rotvec = cv2.Rodrigues(self.right.rotation)[0].ravel()
        return np.concatenate([*lenses, rotvec, self.right.translation_m])

    @property
    def baseline_m(self) -> float:
        return float(np.linalg.norm(self.right.translation_m))

    def infos(self) -> list[dict[str, Any]]:
        """The fields of each camera's `CameraInfo`."""
        left, right = self.left, self.right
        rectified = cv2.stereoRectify(
            left.matrix,
            left._lens_terms,
            right.matrix,
            right._lens_terms,
            left.size,
            right.rotation,
            right.translation_m.reshape(3, 1),
        )
        rotations, projections = rectified[:2], rectified[2:4]
        infos = []
        for camera, rotation, projection in zip((left, right), rotations, projections, strict=True):
            is_plumb_bob = camera.distortion.size <= _PLUMB_BOB_TERMS
            terms = _PLUMB_BOB_TERMS if is_plumb_bob else _RATIONAL_TERMS
            infos.append(
                {
                    "width": camera.size[0],
                    "height": camera.size[1],
                    "distortion_model": "plumb_bob" if is_plumb_bob else "rational_polynomial",
                    "k": camera.matrix,
                    "d": camera._lens_terms[None, :terms],
                    "r": rotation,
                    "p": projection,
                }
            )
        return infos

    @classmethod
    def from_infos(cls, infos: list[Mapping[str, Any]], origin: object) -> Self:
        """The pair's geometry is in the rectification. Raises `InputError`."""
        try:
            left, right = map(_checked_matrices, infos)
            sizes = [(int(info["width"]), int(info["height"])) for info in infos]
            shift_m = np.linalg.solve(right["p"][:, :3], right["p"][:, 3])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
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
                "distortion_model": info["distortion_model"],
            }
            for key, name in _MATRICES.items():
                rows, columns = info[key].shape
                data[name] = {"rows": rows, "cols": columns, "data": info[key].ravel().tolist()}
            text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None)
            (folder / f"{side}.yaml").write_text(text, encoding="utf-8")
        if self._covariance is not None:
            file = _UncertaintyFile(
                values=self._values.tolist(), covariance=self._covariance.ravel().tolist()
            )
            text = yaml.safe_dump(file.model_dump(), sort_keys=False, default_flow_style=None)
            (folder / _UNCERTAINTY_FILE).write_text(text, encoding="utf-8")


def _checked_matrices(info: Mapping[str, Any]) -> dict[str, Array]:
    """k, d, r and p of one `CameraInfo`, with five to eight terms in d. Raises `ValueError`."""
    shapes = {"k": (3, 3), "d": (-1,), "r": (3, 3), "p": (3, 4)}
    matrices = {key: np.array(info[key], float).reshape(shape) for key, shape in shapes.items()}
    if info["distortion_model"] not in _MODELS or matrices["d"][_RATIONAL_TERMS:].any():
        raise ValueError(f"the lens model must be one of {', '.join(_MODELS)}")
    if not (
        all(np.isfinite(values).all() for values in matrices.values())
        and matrices["k"][0, 0] > 0
        and np.allclose(matrices["r"] @ matrices["r"].T, np.eye(3), atol=1e-3)
    ):
        raise ValueError("a matrix is zero, not finite or not a rotation")
    terms = matrices["d"][:_RATIONAL_TERMS]
    matrices["d"] = np.pad(terms, (0, max(_PLUMB_BOB_TERMS - terms.size, 0)))
    return matrices


def load_stereo(folder: Path) -> Stereo:
    """From `left.yaml` and `right.yaml`, and any `uncertainty.yaml`. Raises `InputError`."""
    infos: list[Mapping[str, Any]] = []
    for side in SIDES:
        file = load_yaml_model(_CameraFile, folder / f"{side}.yaml")
        info = {key: getattr(file, name).data for key, name in _MATRICES.items()}
        info |= {"width": file.image_width, "height": file.image_height}
        infos.append(info | {"distortion_model": file.distortion_model})
    return _with_uncertainty(Stereo.from_infos(infos, folder), _load_uncertainty(folder))


def _load_uncertainty(folder: Path) -> _UncertaintyFile | None:
    """Raises `InputError`."""
    path = folder / _UNCERTAINTY_FILE
    if not path.exists():
        return None
    file = load_yaml_model(_UncertaintyFile, path)
    covariance = np.reshape(file.covariance, (_VALUES, _VALUES))
    sizes = np.sqrt(np.abs(covariance.diagonal())) + 1e-100
    scaled = covariance / sizes / sizes[:, None]
    if not (np.allclose(scaled, scaled.T, atol=1e-4) and np.linalg.eigvalsh(scaled)[0] > -1e-4):
        raise InputError(f"{path}: its matrix is not a covariance. Calibrate again, or remove it")
    return file


def _with_uncertainty(stereo: Stereo, file: _UncertaintyFile | None) -> Stereo:
    if file and np.allclose(file.values, stereo._values, rtol=1e-6, atol=1e-7):
        return replace(stereo, _covariance=np.reshape(file.covariance, (_VALUES, _VALUES)))
    cause = "belongs to other camera files" if file else "is missing"
    note = (
        f"The uncertainty leaves out the calibration's error, since {_UNCERTAINTY_FILE} {cause}. "
        "`quake vision calibrate` writes it."
    )
    return replace(stereo, _notes=(note,))


def load_pose(folder: Path) -> CameraPose | None:
    path = folder / "pose.yaml"
    return load_yaml_model(CameraPose, path) if path.exists() else None


def _required_pose(folder: Path) -> CameraPose:
    """Raises `InputError` if the cameras have not been located."""
    if not (pose := load_pose(folder)):
        raise InputError(f"{folder}: has no pose.yaml. Run `quake vision locate`")
    return pose
