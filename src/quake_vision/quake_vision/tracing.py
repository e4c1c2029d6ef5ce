"""The centerlines of the cables in one image, each in order from one end to the other."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quake_description.arrays import Array
from quake_vision._finding import centring, judging, linking, marks, plain, searching
from quake_vision._finding.candidate import Candidate
from quake_vision._finding.centring import Trace
from quake_vision._finding.evidence import View
from quake_vision.cameras import Image, VisionError, grey

__all__ = ["Cable", "Trace", "find_cables", "trace"]

_LEAST_SIDE_PX = 32
_KEPT_NEARBY, _KEPT_ANYWHERE = 0.85, 0.5  # of the last frame's length


@dataclass(frozen=True)
class Cable:
    """`notes` say why the trace may be wrong or incomplete."""

    trace: Trace
    notes: tuple[str, ...] = ()
    _candidate: Candidate | None = field(default=None, repr=False)
    _was_plain: bool = field(default=False, repr=False)  # in this frame, or an earlier one

    @property
    def length_px(self) -> float:
        return linking.length_px(self.trace.pixels)

    @property
    def width_px(self) -> float:
        return float(np.median(self.trace.widths_px))


def trace(image: Image) -> Trace:
    """Of the longest cable. Raises `VisionError`, and gives the cable's notes as warnings."""
    cable = find_cables(image)[0]
    for note in cable.notes:
        warnings.warn(note, stacklevel=2)
    return cable.trace


def find_cables(
    image: Image,
    *,
    background: Image | None = None,
    point_px: Sequence[float] | None = None,
    last: Cable | None = None,
) -> list[Cable]:
    """Those in a grey or BGR image, the longest clear one first. Raises `VisionError`.

    `background` is the same view without the cable. Two things can choose one cable: `last`, as
    found in a video's last frame, or failing that `point_px`, which is x and y on it.
    """
    view, diagonal_px = _view(image, background), math.hypot(*image.shape[:2])
    _require_fitting(image.shape[1::-1], background, point_px)
    point = None if point_px is None else np.array(point_px, float)
    before, was_plain = (last._candidate, last._was_plain) if last else (None, False)

    def is_wanted(rows: Array) -> bool:
        return bool(last) or point is None or judging.is_at(rows, point, diagonal_px)

    if image.ndim == 2 and background is None and (was_plain or not before):
        rows = plain.only_cable(image, view.noise)
        if rows is not None and is_wanted(rows):
            return [Cable(centring.on_plain(image, rows, view.noise), _was_plain=True)]

    found = searching.again(view, before) if before else []
    cables = judging.successors(found, before, _KEPT_NEARBY) if before else []
    if not cables:
        pyramid = searching.levels(view)
        found = searching.everywhere(pyramid, point)
        cables = judging.successors(found, before, _KEPT_ANYWHERE) if before else []
    chosen = bool(cables) or point is not None
    if not cables:
        cables = judging.choose(found, point, diagonal_px)
        if not cables or judging.is_faint(cables[0]):
            rows = marks.marked_cable(pyramid, [one.rows for one in found])
            if rows is not None and is_wanted(rows):
                return [Cable(centring.in_clutter(image, rows), (marks.NOTE,))]
    if not cables:
        raise VisionError(
            "no cable in view. If there is one, give a point on it or a picture without it"
            if point is None
            else "no cable at x {:g}, y {:g} px".format(*point)
        )
    several = [judging.SEVERAL] if len(cables) > 1 else []
    return [
        Cable(
            centring.in_clutter(image, one.rows, not last or last.width_px > 2 * one.width_px),
            (*several, *judging.doubts(one, found, diagonal_px, chosen)),
            one,
            was_plain,
        )
        for one in cables
    ]


def _view(image: Image, background: Image | None) -> View:
    for one in (image, background):
        if one is not None and (one.dtype != np.uint8 or one.shape[2:] not in ((), (3,))):
            raise VisionError("an image must have eight bits, and be grey or BGR")
    if min(image.shape[:2]) < _LEAST_SIDE_PX:
        raise VisionError(f"no cable in view: the image is under {_LEAST_SIDE_PX} px")
    if background is not None and background.ndim != image.ndim:
        image, background = grey(image), grey(background)
    return View(image, _noise(image), background)


def _noise(image: Image) -> float:
    steps = np.abs(np.diff(image[::83].astype(np.int16), axis=1))
    return max(0.9 * float(np.mean(np.minimum(steps, 3 * np.median(steps) + 2))), 0.7)


def _require_fitting(
    size_px: Sequence[int], background: Image | None, point_px: Sequence[float] | None
) -> None:
    """Raises `VisionError` unless the hints are for a picture of that width and height."""
    size = "{}×{}".format(*size_px)
    if background is not None and background.shape[1::-1] != tuple(size_px):
        height, width = background.shape[:2]
        raise VisionError(
            f"the background is {width}×{height}, but the picture is {size}. Take it again"
        )
    if point_px is not None and not all(0 <= point_px[k] < size_px[k] for k in range(2)):
        raise VisionError(
            f"the point x {point_px[0]:g}, y {point_px[1]:g} is outside the picture, which is "
            f"{size}. Count pixels from its top left corner"
        )
