"""The part of a cable that both views show."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from quake_vision._errors import VisionError, _RecurringError
from quake_vision._finding import linking
from quake_vision._pair import Pair
from quake_vision.matching import Match
from quake_vision.tracing import Trace

_PART = "One view shows more of the cable than the other. Only what both show is measured."
_MOST_HIDDEN, _MOST_HIDDEN_IN_CLUTTER, _RAGGED_END = 0.15, 0.45, 0.06  # shares of the length
_BORDER_PX = 12
_CROSSING, _CROSSING_POINTS = 0.3, 15  # the sine of the angle to the epipolar lines; for how long
_UNEVEN_WIDTHS = 2.0


def mismatch(sign: str) -> VisionError:
    return _RecurringError(
        f"the views do not match ({sign}): is it one cable, one moment, and this calibration?",
        kind="mismatch",
    )


def common_part(pair: Pair, matched: Match) -> tuple[Match, tuple[str, ...]]:
    """And a note if much is left out. Raises `VisionError`.

    At each end both views must stop together, unless one leaves its picture, or has a little
    hidden at that end alone. Clutter can hide more.
    """
    hidden = sorted(_hidden_shares(pair.traces, matched[:2], pair.images[0].shape))
    in_clutter = any(one._is_in_clutter for one in pair.traces)
    most, at_other_end = (_MOST_HIDDEN_IN_CLUTTER, _RAGGED_END) if in_clutter else (_MOST_HIDDEN, 0)
    if sum(hidden) > most or sum(hidden[:-1]) > at_other_end:
        raise mismatch("its ends do not pair up")
    kept = _anchored(pair, matched) if in_clutter else slice(None)
    part = Match(*(values[kept] for values in matched))
    lost = sum(hidden) + 1 - len(part.left) / len(matched.left)
    return part, (_PART,) if lost > _MOST_HIDDEN else ()


def _anchored(pair: Pair, matched: Match) -> slice:
    """Without an end that runs along the epipolar lines, and is longer in one view.

    Only the tips tell its depth, and in clutter a trace may have stopped short of its tip.
    """
    crossing, along_px = np.ones(len(matched.left)), []
    for view, indices in zip(pair.views, matched[:2], strict=True):
        steps_px = gaussian_filter1d(np.gradient(view, axis=0), 3, axis=0)
        lengths_px = np.hypot(*steps_px.T) + 1e-9
        crossing = np.minimum(crossing, (np.abs(steps_px[:, 0]) / lengths_px)[indices])
        along_px.append(np.cumsum(lengths_px)[indices])
    firm = np.flatnonzero(minimum_filter1d(crossing, _CROSSING_POINTS, mode="constant") > _CROSSING)
    if len(firm) < _CROSSING_POINTS:
        return slice(None)
    slack_px = _UNEVEN_WIDTHS * np.median(pair.traces[0].widths_px) + _BORDER_PX
    first, last = (
        inner if np.ptp([abs(one[end] - one[inner]) for one in along_px]) > slack_px else end
        for end, inner in ((0, firm[0]), (len(crossing) - 1, firm[-1]))
    )
    return slice(first, last + 1)


def _hidden_shares(
    traces: list[Trace], indices: tuple[np.ndarray, ...], shape: tuple[int, ...]
) -> list[float]:
    hidden = []
    for end in (0, -1):
        unpaired, at_border = [], []
        for one, matched in zip(traces, indices, strict=True):
            own_end = 0 if (matched[0] < matched[-1]) == (end == 0) else len(one.pixels) - 1
            slack_px = _BORDER_PX + 1.5 * np.median(one.widths_px)
            length_px = linking.length_px(one.pixels)
            unpaired.append(abs(matched[end] - own_end) / len(one.pixels) - slack_px / length_px)
            tip = one.pixels[own_end]
            at_border.append(np.minimum(tip, np.subtract(shape[::-1], tip)).min() < slack_px)
        if min(unpaired) > 0:
            hidden.append(1.0)
        elif max(unpaired) > 0 and not any(
            b and u <= 0 for b, u in zip(at_border, unpaired, strict=True)
        ):
            hidden.append(max(unpaired))
    return hidden
