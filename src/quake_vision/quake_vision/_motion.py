"""How the cable moves in the right view, and so where it was when the left one was exposed."""

from collections import deque
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_vision import spline
from quake_vision._finding import linking
from quake_vision._pair import Pair

_EARLIER_FRAMES = 4
_LONGEST_GAP_S = 0.25
_LARGEST_GROWTH = 1.3  # of the length from one frame to the next, if it is the same cable
_CONTROL_POINTS = 12
_STIFFNESS = 1e-3 * (lambda steps: steps.T @ steps)(np.diff(np.eye(_CONTROL_POINTS), axis=0))
_BRIDGED_WEIGHT = 0.02
# The next term of the series is judged by the last two, since either may be passing through zero.
_BY_LAST_TERM, _BY_TERM_BEFORE = 0.6, 0.15
# By the number of earlier frames: the share of the greatest speed that they cannot rule out.
_UNKNOWN_SHARES = (1.0, 0.4, 0.12, 0.0, 0.0)


class Flow(NamedTuple):
    """For each point of the right view. `shifts_px` take it back by the skew.

    At an end that was not `followed` through every frame, they hold only across the cable.
    """

    shifts_px: Array
    velocity_px_s: Array
    doubt_px_s: Array
    unknown_share: float
    followed: tuple[bool, bool] = (True, True)


class _Frame(NamedTuple):
    """`anchors_px` are the places along it of the cable's ends, or NaN."""

    time_s: float
    points_px: Array
    along_px: Array
    seen: Array
    anchors_px: Array

    def at(self, along_px: Array) -> Array:
        return np.stack([np.interp(along_px, self.along_px, c) for c in self.points_px.T], -1)

    def reversed(self) -> "_Frame":
        along_px, anchors_px = (
            self.along_px[-1] - self.along_px,
            self.along_px[-1] - self.anchors_px,
        )
        return _Frame(
            self.time_s, *(v[::-1] for v in (self.points_px, along_px, self.seen, anchors_px))
        )


class Motion:
    def __init__(self) -> None:
        self._earlier: deque[_Frame] = deque(maxlen=_EARLIER_FRAMES)

    def forget_last(self) -> None:
        """For a frame in which it is not known how the camera stood."""
        if self._earlier:
            self._earlier.popleft()

    def follow(self, pair: Pair, time_s: float, skew_s: float) -> Flow:
        """From a polynomial in time through each point's last few places. `time_s` is the right
        view's, and `skew_s` is how much later that is than the left's."""
        now = _frame(pair, time_s)
        if self._earlier:
            last = self._earlier[0]
            growth = abs(np.log(now.along_px[-1] / last.along_px[-1]))
            if not (
                0 < time_s - last.time_s <= _LONGEST_GAP_S and growth < np.log(_LARGEST_GROWTH)
            ):
                self._earlier.clear()
            elif _misfit(now, last.reversed()) < _misfit(now, last):
                self._earlier = deque((f.reversed() for f in self._earlier), _EARLIER_FRAMES)
        earlier = list(self._earlier)
        self._earlier.appendleft(now)
        if not earlier:
            none = np.zeros_like(now.points_px)
            return Flow(none, none, none, _UNKNOWN_SHARES[0])

        ages_s = time_s - np.array([frame.time_s for frame in (now, *earlier)])
        anchored = np.isfinite([frame.anchors_px for frame in (now, *earlier)]).all(axis=0)
        differences, shifts_px = _moves_px(now, earlier, anchored), np.zeros_like(now.points_px)
        terms_px_s = [shifts_px.copy()]
        for order in range(1, len(ages_s)):  # Newton's divided differences
            spans_s = ages_s[order:] - ages_s[:-order]
            differences = -np.diff(differences, axis=0) / spans_s[:, None, None]
            shifts_px += differences[0] * np.prod(ages_s[:order] - skew_s)
            terms_px_s.append(differences[0] * np.prod(ages_s[1:order]))
        doubt_px_s = np.hypot(_BY_LAST_TERM * terms_px_s[-1], _BY_TERM_BEFORE * terms_px_s[-2])
        doubt_px_s = np.sqrt((doubt_px_s**2 + np.mean(doubt_px_s**2, axis=0)) / 2)
        share, followed = _UNKNOWN_SHARES[len(earlier)], (bool(anchored[0]), bool(anchored[1]))
        return Flow(shifts_px, np.sum(terms_px_s, 0), doubt_px_s, share, followed)


def _frame(pair: Pair, time_s: float) -> _Frame:
    points_px = pair.views[1]
    along_px = linking.along_px(points_px)
    anchors_px = np.full(2, np.nan)
    for tip, end, inner in zip(pair.ends[1], (0, -1), (3, -4), strict=True):
        if tip:
            way = (points_px[end] - points_px[inner]) / (along_px[end] - along_px[inner])
            anchors_px[end] = along_px[end] + way @ (tip.pixel - points_px[end])
    return _Frame(time_s, points_px, along_px, 1.0 * pair.traces[1].seen, anchors_px)


def _misfit(now: _Frame, before: _Frame) -> float:
    shares = np.linspace(0, 1, 16)
    moves_px = now.at(shares * now.along_px[-1]) - before.at(shares * before.along_px[-1])
    return float(moves_px.var(axis=0).sum())


def _moves_px(now: _Frame, earlier: list[_Frame], anchored: np.ndarray) -> Array:
    """Where each point was in every frame, from where it is now, smoothed along the cable."""
    places = now.along_px / now.along_px[-1] * (_CONTROL_POINTS - 3)
    basis, moves_px = spline._basis(places, _CONTROL_POINTS, 0), [0 * now.points_px]
    for frame in earlier:
        along_px = _same_points(now, frame, anchored)
        seen = np.interp(along_px, frame.along_px, frame.seen) * now.seen
        within = (along_px >= 0) & (along_px <= frame.along_px[-1])
        weighted = basis.T * (within * np.maximum(seen, _BRIDGED_WEIGHT) + 1e-9)
        raw_px = weighted @ (frame.at(along_px) - now.points_px)
        moves_px.append(basis @ np.linalg.solve(weighted @ basis + _STIFFNESS, raw_px))
    return np.array(moves_px)


def _same_points(now: _Frame, before: _Frame, anchored: np.ndarray) -> Array:
    """A point is known by its distance from the cable's ends. One that slides along the cable from
    frame to frame serves as well, if it does so smoothly."""
    if anchored.all():
        stretch = np.diff(before.anchors_px) / np.diff(now.anchors_px)
        return before.anchors_px[0] + stretch * (now.along_px - now.anchors_px[0])
    if anchored.any():
        return now.along_px + (before.anchors_px - now.anchors_px)[anchored]
    return now.along_px * before.along_px[-1] / now.along_px[-1]
