"""Watching the still background of a video for a camera that turns.

This sees a turn within the epipolar plane, which the cable's two views cannot show.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_vision.cameras import Camera, Image, Stereo, grey
from quake_vision.tracing import Trace

_MOST_MARKS, _LEAST_MARKS = 40, 8
_SHRINKING, _HALF_PATCH_PX = 4, 8
_LEAST_TEXTURE = 4.0  # a patch's mean square slope in its weaker direction, after blurring
_STILL_PX, _STILL_SHARE = 0.3, 0.3
_LEAST_TURN_PX, _FITTING_PX, _FITTING_SHARE = 0.6, 0.5, 0.6
_LEAST_SPREAD = 0.1  # of the picture: less may be one thing that moved
_PYRAMID_LEVELS = (1, 4)
_PATIENCE = 45  # frames without a still background, before new marks are chosen


class Room:
    """A turn counts only while the other camera sees no change. What both see may be the rig."""

    def __init__(self, backgrounds: Sequence[Image | None] = ()) -> None:
        """With a background for each view, a turn since those were taken shows at once."""
        self._first = [grey(one) for one in backgrounds if one is not None]
        self._marks: list[_Marks] = []
        self._restless = 0

    def watch(
        self, stereo: Stereo, images: tuple[Image, Image], traces: list[Trace]
    ) -> tuple[int, Rotation] | None:
        """The side that has just turned, and the turn from its old frame to its new one."""
        if len(self._first) == len(images):
            self._marks, self._first = list(map(_Marks, self._first, traces)), []
        if not self._marks or self._restless > _PATIENCE or self._marks[0].shape != images[0].shape:
            self._marks, self._restless = list(map(_Marks, images, traces)), 0
            return None
        still = [marks.are_still(image) for marks, image in zip(self._marks, images, strict=True)]
        self._restless = 0 if all(still) else self._restless + 1
        if sum(still) != 1:
            return None
        side = still.index(False)
        turn = self._marks[side].turn((stereo.left, stereo.right)[side], images[side])
        return None if turn is None else (side, turn)


class _Marks:
    """Corners of one view's background, and how they looked."""

    def __init__(self, image: Image, trace: Trace) -> None:
        self.shape, self._image = image.shape, image.copy()
        self._pixels = _corners(image, trace)
        patches = self._patches(image)
        slopes = np.stack([np.gradient(patches, axis=axis) for axis in (2, 1)], axis=-1)
        slopes = slopes.reshape(len(patches), (2 * _HALF_PATCH_PX + 1) ** 2, 2)
        slopes -= slopes.mean(axis=1, keepdims=True)
        texture = np.linalg.eigvalsh(slopes.transpose(0, 2, 1) @ slopes)[:, 0] / slopes.shape[1]
        kept = texture > _LEAST_TEXTURE
        self._pixels, self._looks = self._pixels[kept], patches[kept]
        self._to_shift = np.linalg.pinv(slopes[kept])

    def are_still(self, image: Image) -> bool:
        if len(self._pixels) < _LEAST_MARKS:
            return False
        changes = (self._patches(image) - self._looks).reshape(len(self._looks), -1)
        shifts_px = np.linalg.norm(self._to_shift @ changes[..., None], axis=(1, 2))
        alike = changes.std(axis=1) < 0.5 * self._looks.std(axis=(1, 2))
        return bool(np.mean(alike & (shifts_px < _STILL_PX)) >= _STILL_SHARE)

    def turn(self, camera: Camera, image: Image) -> Rotation | None:
        """From the camera's old frame to its new one, if one turn explains most of the marks."""
        if len(self._pixels) < _LEAST_MARKS:
            return None
        # A coarse level follows a large turn, but is led astray by the cable's own motion.
        turns = (self._turn(camera, image, levels) for levels in _PYRAMID_LEVELS)
        return next((turn for turn in turns if turn is not None), None)

    def _turn(self, camera: Camera, image: Image, levels: int) -> Rotation | None:
        old = self._pixels.astype(np.float32)
        new, found, _ = cv2.calcOpticalFlowPyrLK(self._image, image, old, None, maxLevel=levels)
        before, after = (_directions(camera, pixels.reshape(-1, 2)) for pixels in (old, new))
        usable = (found.ravel() > 0) & np.isfinite(before + after).all(axis=1)
        if usable.sum() < _LEAST_MARKS:
            return None
        before, after, old = before[usable], after[usable], old[usable]
        misses = np.linalg.norm(after - before - np.median(after - before, axis=0), axis=1)
        for _ in range(3):
            best = misses <= max(np.median(misses), _FITTING_PX / camera.focal_px)
            turn = Rotation.align_vectors(after[best], before[best])[0]
            misses = np.linalg.norm(after - turn.apply(before), axis=1)
        fitting = misses * camera.focal_px < _FITTING_PX
        if (
            fitting.sum() < max(_FITTING_SHARE * len(self._pixels), _LEAST_MARKS)
            or np.std(old[fitting] / camera.size, axis=0).max() < _LEAST_SPREAD
            or turn.magnitude() * camera.focal_px < _LEAST_TURN_PX
        ):
            return None
        return turn

    def _patches(self, image: Image) -> Array:
        """Blurred, so that noise is not taken for texture."""
        near = np.arange(-_HALF_PATCH_PX - 1, _HALF_PATCH_PX + 2)
        x, y = self._pixels.T[:, :, None, None]
        patches = image[y + near[:, None], x + near].astype(np.float32)
        patches = patches[:, :-2] + patches[:, 1:-1] + patches[:, 2:]
        return (patches[:, :, :-2] + patches[:, :, 1:-1] + patches[:, :, 2:]) / 9


def _corners(image: Image, trace: Trace) -> np.ndarray:
    small = cv2.resize(
        image, None, fx=1 / _SHRINKING, fy=1 / _SHRINKING, interpolation=cv2.INTER_AREA
    )
    margin = _HALF_PATCH_PX // _SHRINKING + 2
    mask = np.zeros_like(small)
    mask[margin:-margin, margin:-margin] = 1
    cable = np.rint(trace.pixels / _SHRINKING).astype(np.int32)
    cv2.polylines(
        mask, [cable], False, 0, int(2 * np.median(trace.widths_px) / _SHRINKING) + 4 * margin
    )
    corners = cv2.goodFeaturesToTrack(small, _MOST_MARKS, 0.01, max(small.shape) / 14, mask=mask)
    places = np.empty((0, 2)) if corners is None else corners.reshape(-1, 2)
    return ((places + 0.5) * _SHRINKING).astype(int)


def _directions(camera: Camera, pixels: Array) -> Array:
    rays = np.column_stack([camera.rays(pixels), np.ones(len(pixels))])
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)
