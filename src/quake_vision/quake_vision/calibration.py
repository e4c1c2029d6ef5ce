"""Stereo calibration from pictures of a board, and the cameras' pose in the rig's frame."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_vision import _bundle, _geometry
from quake_vision.boards import Board, Corners
from quake_vision.cameras import SIDES, Camera, CameraPose, Image, Stereo, VisionError, read_image

LEAST_PAIRS, MAX_PAIRS = 4, 200
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff")
_WINDOW_SHARES = (0.15, 0.22, 0.3)
_WORTH_MORE_TERMS, _WORTH_DROPPING = 0.9, 0.8
_BAD_PAIR_RATIO, _BAD_PAIR_PX = 3.5, 0.8
_WORST_RMS_PX = 2.0
_PICTURES_FOR_LAYOUT = 15
_LEAST_TILT_RAD = 0.1
_SQUARE_DOUBT = 0.0003  # as a steel rule gives, laid across the whole board
_NOTABLE_BOW = 0.05  # of a square

Pair = tuple[Corners, Corners]


@dataclass(frozen=True)
class Calibration:
    stereo: Stereo
    rms_px: float
    pairs_used: int
    notes: list[str]
    bow_m: float = 0.0


def image_pairs(folder: Path) -> dict[str, tuple[Path, Path]]:
    """Files whose names, or whose folders' names, differ only in `left` and `right`."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    sides: dict[str, dict[str, Path]] = {side: {} for side in SIDES}
    for path in sorted([*folder.glob("[!.]*"), *folder.glob("*/[!.]*")]):
        name = str(path.relative_to(folder).with_suffix("")).lower()
        if path.suffix.lower() in _SUFFIXES and (side := re.search("left|right", name)):
            sides[side[0]][re.sub("left|right", "*", name)] = path
    pairs = {
        left.name: (left, sides["right"][k])
        for k, left in sides["left"].items()
        if k in sides["right"]
    }
    if not 0 < len(pairs) <= MAX_PAIRS:
        raise InputError(
            f"{folder}: holds {len(pairs)} pairs named like left01.png and right01.png, "
            f"but must hold {LEAST_PAIRS} to {MAX_PAIRS}"
        )
    return pairs


def calibrate(
    files: Mapping[str, tuple[Path, Path]], board: Board, square_doubt: float = _SQUARE_DOUBT
) -> Calibration:
    """The corners' window and the lens model are those that fit best. Raises `VisionError`.

    `square_doubt` is the standard deviation of the squares' size, as a share of it.
    """
    notes: list[str] = []
    trials: dict[float, dict[str, Pair]] = {share: {} for share in _WINDOW_SHARES}
    size = (0, 0)
    board.recognise(read_image(left) for left, _ in list(files.values())[:_PICTURES_FOR_LAYOUT])
    for name, paths in files.items():
        images = [read_image(path) for path in paths]
        size = size if any(size) else (images[0].shape[1], images[0].shape[0])
        left, right = (board.find(i) if i.shape == size[::-1] else None for i in images)
        if left is None or right is None:
            notes.append(
                f"Dropped {name}: the board is not found in both views, or their size differs"
            )
            continue
        for share, pairs in trials.items():
            pairs[name] = (
                board.refined(images[0], left, share),
                board.refined(images[1], right, share),
            )
    _require_enough(trials[_WINDOW_SHARES[0]], len(files), board)
    try:
        pairs = min(trials.values(), key=lambda trial: _alone(board, trial, 0, size, 0)[0])
        plain, rich = (_alone(board, pairs, 0, size, f)[0] for f in (0, cv2.CALIB_RATIONAL_MODEL))
        model = cv2.CALIB_RATIONAL_MODEL if rich < _WORTH_MORE_TERMS * plain else 0
        notes += _mend_orders(board, pairs, size, model)
        stereo, rms_px, errors_px, bow_m = _together(board, pairs, size, model)
        while max(errors_px.values()) > _BAD_PAIR_PX:
            worst = max(errors_px, key=lambda name: errors_px[name])
            rest = {name: pair for name, pair in pairs.items() if name != worst}
            without = _together(board, rest, size, model)
            # A pair that is far off drags the others with it, and then does not stand out.
            stands_out = errors_px[worst] > _BAD_PAIR_RATIO * np.median([*errors_px.values()])
            if not (stands_out or without.rms_px < _WORTH_DROPPING * rms_px):
                break
            notes.append(
                f"Dropped {worst}: it is {errors_px[worst]:.1f} px off. Did the board move?"
            )
            pairs = rest
            _require_enough(pairs, len(files), board)
            stereo, rms_px, errors_px, bow_m = without
        if model:  # whose further terms may only have stood in for the board's bow
            simpler = _together(board, pairs, size, 0)
            if _WORTH_MORE_TERMS * simpler.rms_px <= rms_px:
                stereo, rms_px, errors_px, bow_m = simpler
    except cv2.error as error:
        raise VisionError(f"the calibration did not converge: {error.err}") from None
    except np.linalg.LinAlgError:
        raise VisionError("the calibration did not converge. Tilt the board more ways") from None
    if not rms_px < _WORST_RMS_PX:
        raise VisionError(f"the calibration is {rms_px:.1f} px off. Are the pairs taken together?")
    if stereo.right.centre_m[0] < -0.7 * stereo.baseline_m:
        notes.append("The 'right' camera is on the left: are the names swapped?")
    if bow_m > _NOTABLE_BOW * board.square_m:
        notes.append(f"The board is {1000 * bow_m:.1f} mm out of flat, which is allowed for")
    stereo = _geometry.with_scale_doubt(stereo, square_doubt)
    return Calibration(stereo, rms_px, len(pairs), notes, bow_m)


def locate(
    stereo: Stereo, image: Image, board: Board, centre_m: Array, yaw_rad: float
) -> CameraPose:
    """From the left view of a board lying face up, centred at `centre_m` in the rig's frame.

    Its rows run `yaw_rad` from x. Of a plain board's two ends, the first is the one to the left.
    """
    camera, corners = stereo.left, board.find(image)
    if image.shape != camera.size[::-1] or corners is None:
        raise VisionError("the board is not found, or the image's size is not the calibration's")
    corners = board.refined(image, corners, _WINDOW_SHARES[1])
    if not board.marker_m and corners.pixels[0, 0] > corners.pixels[board.columns - 1, 0]:
        corners = Corners(corners.ids[::-1], corners.pixels)
    middle_m = np.append((np.array(board.grid) - 1) * board.square_m / 2, 0)
    # OpenCV's board has y down and z into its face.
    flat_m = (board.points_m(corners.ids) - middle_m) * [1, -1, 1]
    points_m = Rotation.from_euler("z", yaw_rad).apply(flat_m) + centre_m
    _, rotvec, shift_m = cv2.solvePnP(
        points_m, corners.pixels.astype(float), camera.matrix, camera.distortion
    )
    turn = Rotation.from_rotvec(rotvec.ravel()).inv()
    return CameraPose(
        position_m=(-turn.apply(shift_m.ravel())).tolist(), rotvec_rad=turn.as_rotvec().tolist()
    )


def _require_enough(pairs: Mapping[str, Pair], offered: int, board: Board) -> None:
    if len(pairs) < LEAST_PAIRS:
        raise VisionError(
            f"too few boards: {len(pairs)} of {offered} pairs are usable, "
            f"and {LEAST_PAIRS} are needed. "
            f"Is it {board.columns}x{board.rows} "
            f"{'squares' if board.marker_m else 'inner corners'}?"
        )


def _alone(
    board: Board, pairs: Mapping[str, Pair], side: int, size: tuple[int, int], model: int
) -> Any:
    """One camera's RMS error, matrix, distortion, and the boards' rotations and translations."""
    views = [pair[side] for pair in pairs.values()]
    points = [board.points_m(view.ids) for view in views]
    pixels = [view.pixels.astype(np.float32) for view in views]
    return cv2.calibrateCamera(points, pixels, size, None, None, flags=model)


def _mend_orders(
    board: Board, pairs: dict[str, Pair], size: tuple[int, int], model: int
) -> list[str]:
    """Number each right view so that all pairs agree on how the cameras are turned."""
    left, right = (
        Rotation.from_rotvec(np.reshape(_alone(board, pairs, side, size, model)[3], (-1, 3)))
        for side in (0, 1)
    )
    normals = left.apply([0, 0, 1])
    if np.linalg.norm(normals - normals.mean(axis=0), axis=1).max() < _LEAST_TILT_RAD / 2:
        raise VisionError("the board faces the same way in every pair. Tilt it between pictures")
    orders = board.orders()
    turns = [Rotation.from_euler("z", 2 * np.pi * k / len(orders)) for k in range(len(orders))]
    choices = np.array([(right * turn * left.inv()).as_quat() for turn in turns])
    # For each candidate, how near each pair's best choice is to it.
    nearness = np.abs(np.einsum("cq,kpq->ckp", choices.reshape(-1, 4), choices))
    chosen = nearness[np.argmax(nearness.max(axis=1).sum(axis=1))].argmax(axis=0)
    notes = []
    for (name, (first, second)), choice in zip(list(pairs.items()), chosen, strict=True):
        if choice:
            pairs[name] = first, Corners(second.ids, second.pixels[orders[choice]])
            notes.append(f"Mended {name}: its corners were in another order in the right view")
    return notes


def _together(
    board: Board, pairs: Mapping[str, Pair], size: tuple[int, int], model: int
) -> _bundle.Adjusted:
    guesses = [value for side in (0, 1) for value in _alone(board, pairs, side, size, model)[1:3]]
    shared: dict[str, tuple[np.ndarray, ...]] = {}
    for name, (left, right) in pairs.items():
        ids, in_left, in_right = np.intersect1d(left.ids, right.ids, return_indices=True)
        if ids.size >= 6:
            views = left.pixels[in_left], right.pixels[in_right]
            shared[name] = board.points_m(ids), *(view.astype(np.float32) for view in views)
    result = cv2.stereoCalibrateExtended(  # type: ignore[call-overload]
        *map(list, zip(*shared.values(), strict=True)),
        *(*guesses, size, np.eye(3), np.zeros((3, 1))),
        flags=model | cv2.CALIB_USE_INTRINSIC_GUESS,
        criteria=(cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 200, 1e-9),
    )
    left_k, left_d, right_k, right_d, rotation, shift_m = result[1:7]
    terms = 8 if model else 5
    stereo = Stereo(
        Camera(size, left_k, left_d.ravel()[:terms], np.eye(3), np.zeros(3)),
        Camera(size, right_k, right_d.ravel()[:terms], rotation, shift_m.ravel()),
    )
    return _bundle.adjust(board, {name: pairs[name] for name in shared}, stereo)
