"""Which cable of the left view is to be measured, and which of the right view is the same."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from quake_vision import matching
from quake_vision._errors import _RecurringError
from quake_vision._finding.judging import SEVERAL
from quake_vision._hints import Hints
from quake_vision.cameras import SIDES, Image, Stereo, VisionError
from quake_vision.tracing import Cable, Trace, find_cables

_MOST_TRIED = 3
_PARTNER_SHARE = 0.3  # of the epipolar planes that a cable spans, by which its partner may differ

_Result = TypeVar("_Result")


class Choice(NamedTuple):
    left: Cable
    right: Cable

    @property
    def traces(self) -> list[Trace]:
        return [self.left.trace, self.right.trace]


def choices(
    stereo: Stereo, images: Sequence[Image], hints: Hints, last: Choice | None = None
) -> list[Choice]:
    """The likeliest first. One view's best cable is in each. Raises `VisionError`."""
    lefts, rights = (_cables(stereo, side, images[side], hints, last) for side in range(2))
    if len(lefts) == len(rights) == 1:
        return [Choice(lefts[0], rights[0])]
    frame = matching._baseline_frame(stereo)
    spans = [
        [
            np.nanquantile(matching._epipolar(frame, camera, rays)[:, 0], [0, 0.25, 0.75, 1])
            for rays in (camera.rays(cable.trace.pixels) for cable in cables)
        ]
        for camera, cables in ((stereo.left, lefts), (stereo.right, rights))
    ]

    def apart(i: int, j: int) -> float:
        return float(np.abs(spans[0][i] - spans[1][j]).max() / (np.ptp(spans[0][i]) + 1e-9))

    pairs = sorted(((0, j) for j in range(len(rights))), key=lambda pair: apart(*pair))
    pairs += sorted(((i, 0) for i in range(1, len(lefts))), key=lambda pair: apart(*pair))
    likely = [pair for pair in pairs if apart(*pair) < _PARTNER_SHARE] or pairs[:1]
    return [Choice(lefts[i], rights[j]) for i, j in likely[:_MOST_TRIED]]


def first_borne_out(
    tried: list[Choice], measure: Callable[[list[Trace]], _Result]
) -> tuple[Choice, _Result]:
    """Raises the likeliest choice's `VisionError` if none can be measured."""
    errors = []
    for choice in tried:
        try:
            return choice, measure(choice.traces)
        except VisionError as error:
            errors.append(error)
    raise errors[0]


def notes(choice: Choice, hints: Hints) -> tuple[str, ...]:
    """A point in one view settles which of several cables is meant in the other."""
    pointed = any(point is not None for point in hints.points_px)
    both = dict.fromkeys(choice.left.notes + choice.right.notes)
    return tuple(note for note in both if not (pointed and note == SEVERAL))


def _cables(
    stereo: Stereo, side: int, image: Image, hints: Hints, last: Choice | None
) -> list[Cable]:
    camera, name = (stereo.left, stereo.right)[side], SIDES[side]
    if image.shape[:2] != camera.size[::-1]:
        size, wanted = ("×".join(map(str, s)) for s in (image.shape[1::-1], camera.size))
        raise VisionError(f"the {name} image is {size}, but the calibration is for {wanted}")
    try:
        return find_cables(
            image,
            background=hints.backgrounds[side],
            point_px=hints.points_px[side],
            last=last[side] if last else None,
        )
    except VisionError as error:
        raise _RecurringError(f"{name} image: {error}", kind=name) from None
