"""A cable's two traces in the coordinates that both cameras share."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_vision import matching
from quake_vision._tips import Tips, tips
from quake_vision.cameras import Camera, Image, Stereo, VisionError
from quake_vision.tracing import Trace

_LEAST_POINTS = 20
_UNMOVED_PX = 0.1


@dataclass(frozen=True)
class Pair:
    """Each of `views` has a row for each point of a trace: its epipolar plane, and its lean along
    the baseline, both in pixels. The pixels of `ends` are in the same two."""

    stereo: Stereo
    images: tuple[Image, Image]
    traces: list[Trace]
    frame: Array
    views: list[Array]
    ends: list[Tips]

    @classmethod
    def of(
        cls,
        stereo: Stereo,
        images: tuple[Image, Image],
        traces: list[Trace],
        frame: Array,
    ) -> "Pair":
        """Raises `VisionError`."""
        kept, views, ends = [], [], []
        for camera, image, trace in zip((stereo.left, stereo.right), images, traces, strict=True):
            found = tips(image, trace)
            pixels = np.vstack([trace.pixels, *(t.pixel if t else trace.pixels[0] for t in found)])
            view = matching._epipolar(frame, camera, camera.rays(pixels)) * stereo.left.focal_px
            valid = np.isfinite(view[:, 0])
            stretch = _longest_stretch(valid[:-2], trace.seen)
            kept.append(trace.part(stretch))
            views.append(view[stretch])
            whole = valid[-2:] & [stretch[0] == 0, stretch[-1] == len(trace.pixels) - 1]
            first, last = (
                tip._replace(pixel=place) if tip and usable else None
                for tip, place, usable in zip(found, view[-2:], whole, strict=True)
            )
            ends.append((first, last))
        return cls(stereo, images, kept, frame, views, ends)

    @property
    def range_m(self) -> float:
        """Roughly how far away the cable is."""
        disparity_px = self.views[0][:, 1].mean() - self.views[1][:, 1].mean()
        return float(self.stereo.baseline_m * self.stereo.left.focal_px / max(disparity_px, 1.0))

    def rays(self, side: int, shifts_px: Array | float = 0.0) -> Array:
        camera = (self.stereo.left, self.stereo.right)[side]
        view = (self.views[side] + shifts_px) / self.stereo.left.focal_px
        return matching._rays(self.frame, camera, view)

    def shifted(self, shifts_px: Array, kept: tuple[bool, bool] = (True, True)) -> "Pair":
        """With each point of the right view moved, and only those of its ends that are `kept`."""
        first, last = (
            tip._replace(pixel=tip.pixel + shifts_px[end]) if tip and kept[end] else None
            for tip, end in zip(self.ends[1], (0, -1), strict=True)
        )
        views = [self.views[0], self.views[1] + shifts_px]
        return replace(self, views=views, ends=[self.ends[0], (first, last)])

    def as_pictured(self) -> Stereo:
        """Cameras that put the cable where the images show it, though a view has been shifted."""
        right, some = self.stereo.right, slice(None, None, 4)
        expected = right._through_lens(self.rays(1)[some])[0]
        offsets_px = self.traces[1].pixels[some] - expected
        if np.abs(offsets_px).max() < _UNMOVED_PX:
            return self.stereo
        return replace(
            self.stereo, right=_Displaced(**vars(right), near=cKDTree(expected), by_px=offsets_px)
        )


@dataclass(frozen=True)
class _Displaced(Camera):
    near: cKDTree
    by_px: Array

    def pixels(self, points_m: Array) -> Array:
        pixels = super().pixels(points_m)
        return pixels + self.by_px[self.near.query(np.nan_to_num(pixels))[1]]


def _longest_stretch(valid: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A wide lens's model may send no ray to the picture's corners."""
    if valid.all():
        return np.arange(len(valid))
    stretches = np.split(np.arange(len(valid)), np.flatnonzero(np.diff(valid)) + 1)
    longest = max(stretches, key=lambda stretch: np.sum((valid & seen)[stretch]))
    if np.sum((valid & seen)[longest]) < _LEAST_POINTS:
        raise VisionError(
            "the cable lies where the lens's calibration does not hold. "
            "Calibrate with the board in the picture's corners too"
        )
    return longest
