"""The centerlines of the cables in one image, each in order from one end to the other."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from quake_description.arrays import Array
from quake_vision._finding import centring, judging, linking, marks, plain, searching, tracking
from quake_vision._finding.candidate import Candidate
from quake_vision._finding.evidence import View
from quake_vision._finding.paths import Trace
from quake_vision.cameras import Image, VisionError, grey

__all__ = ["Cable", "Trace", "find_cables", "trace"]

_LEAST_SIDE_PX = 32
_WIDTH_LEARNING = 0.05  # a frame. Any faster, and a few poor ones would shrink it onto a stripe
_KEPT_NEARBY, _KEPT_ANYWHERE = 0.85, 0.5  # of the last frame's length


class _Memory(NamedTuple):
    """What helps to find a cable in the next frame."""

    shape: tuple[int, ...] = ()  # of the picture
    was_plain: bool = False  # in this frame, or an earlier one
    sections: tracking.Sections | None = None
    candidate: Candidate | None = None
    width_px: float = 0.0


@dataclass(frozen=True)
class Cable:
    """`notes` say why the trace may be wrong or incomplete."""

    trace: Trace
    notes: tuple[str, ...] = ()
    _memory: _Memory = field(default=_Memory(), repr=False)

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
    _require_fitting(image.shape[1::-1], background, point_px)
    view = _view(image, background)
    point = None if point_px is None else np.array(point_px, float)
    last = last if last and last._memory.shape == view.image.shape else None
    if image.ndim == 2 and background is None and (not last or last._memory.was_plain):
        rows = plain.only_cable(image, view.noise)
        if rows is not None and (last or judging.is_at(rows, point, view.diagonal_px)):
            path = centring.on_plain(image, rows, view.noise)
            return [Cable(path, (), _Memory(image.shape, was_plain=True))]
    if cables := (last and _nearby(view, last)) or _anywhere(view, point, last):
        return cables
    if point is not None:
        raise VisionError("no cable at x {:g}, y {:g} px".format(*point))
    raise VisionError("no cable in view. If there is one, give a point on it or a background")


def _nearby(view: View, last: Cable) -> list[Cable]:
    _, _, sections, before, width_px = last._memory
    if sections and (rows := tracking.moved(view, sections)) is not None:
        candidate = Candidate(rows, before.found) if before else None
        return _outlined(view, rows, judging.hidden(rows), candidate, last, width_px)
    if before:
        for one in judging.successors(searching.again(view, before), before, _KEPT_NEARBY):
            return _outlined(view, one.rows, judging.hidden(one.rows), one, last, width_px)
    return []


def _anywhere(view: View, point_px: Array | None, last: Cable | None) -> list[Cable]:
    pyramid = searching.levels(view)
    found = searching.everywhere(pyramid, point_px)
    before = last._memory.candidate if last else None
    likely = judging.successors(found, before, _KEPT_ANYWHERE) if before else []
    chosen = bool(likely) or point_px is not None
    likely = likely or judging.choose(found, point_px, view.diagonal_px)
    if not likely or judging.is_faint(likely[0]):
        rows = marks.marked_cable(pyramid, [one.rows for one in found])
        if rows is not None and judging.is_at(rows, point_px, view.diagonal_px):
            return _outlined(view, rows, [marks.NOTE], None, last)
    cables, several = [], [judging.SEVERAL] if len(likely) > 1 else []
    for one in likely:
        notes = several + judging.doubts(one, found, view.diagonal_px, chosen)
        cables += _outlined(view, one.rows, notes, one, last)
    return cables


def _outlined(
    view: View,
    rows: Array,
    notes: list[str],
    candidate: Candidate | None,
    last: Cable | None,
    width_px: float | None = None,
) -> list[Cable]:
    """The cable along `rows`, or none if its edges are not clear."""
    try:
        path = centring.in_clutter(view, rows, width_px)
    except VisionError:
        return []
    found_px = float(np.median(path.widths_px))
    usual_px = width_px + _WIDTH_LEARNING * (found_px - width_px) if width_px else found_px
    was_plain = last._memory.was_plain if last else False
    sections = tracking.Sections.of(view, path)
    memory = _Memory(view.image.shape, was_plain, sections, candidate, usual_px)
    return [Cable(path, tuple(notes), memory)]


def _view(image: Image, background: Image | None) -> View:
    for one in (image, background):
        if one is not None and (one.dtype != np.uint8 or one.shape[2:] not in ((), (3,))):
            raise VisionError("an image must have eight bits, and be grey or BGR")
    if min(image.shape[:2]) < _LEAST_SIDE_PX:
        raise VisionError(f"no cable in view: the image is under {_LEAST_SIDE_PX} px")
    if background is not None and background.ndim != image.ndim:
        image, background = grey(image), grey(background)
    if background is not None:
        now, before = (np.atleast_3d(one[::16, ::16]) + 1.0 for one in (image, background))
        exposure = np.median(now / before, axis=(0, 1)).tolist()
        background = np.asarray(cv2.multiply(background, (*exposure, 1, 1, 1)[:4]), np.uint8)
    return View(np.ascontiguousarray(image), _noise(image), background)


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
