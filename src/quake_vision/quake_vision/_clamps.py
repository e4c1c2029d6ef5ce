"""Watching a cable's clamped ends for a camera that turns, where the background shows nothing."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_vision import matching
from quake_vision._pair import Pair
from quake_vision._tips import Tip

_BEFORE, _AFTER, _REMEMBERED = 3, 2, 6  # frames for which an end is still
_STILL_PX, _ALIKE_PX = 0.7, 1.0
_ROUND_JUMP_PX, _BLUNT_JUMP_PX, _JUMP_PER_SCATTER = 0.35, 1.5, 5.0  # the least
_WANDER_PER_JUMP = 0.4  # of the ends that are taken to be still
_LARGEST_RAD = math.radians(1)


class Jump(NamedTuple):
    """`turn` is from that side's old frame to its new one. It has no roll about `pivot_px`, the
    still end's place in the right view. It is `sure` once it lasts."""

    side: int
    turn: Rotation
    pivot_px: Array
    sigma_px: float
    sure: bool


class _Stay:
    """One end's places since it last moved. `before` is the stay that it jumped from."""

    def __init__(self, tip: Tip, before: "_Stay | None" = None) -> None:
        self.places_px: deque[complex] = deque([complex(*tip.pixel)], _REMEMBERED)
        self.round, self.before = tip.round, before

    @property
    def place_px(self) -> complex:
        return sum(self.places_px) / len(self.places_px)

    @property
    def scatter_px(self) -> float:
        mean_px, count = self.place_px, len(self.places_px)
        return math.sqrt(sum(abs(p - mean_px) ** 2 for p in self.places_px) / max(count - 1, 1))

    def followed(self, tip: Tip, largest_px: float) -> "_Stay":
        """This stay if the end is still there, or else its next one."""
        moved_px = abs(complex(*tip.pixel) - self.place_px)
        least_px = _ROUND_JUMP_PX if self.round and tip.round else _BLUNT_JUMP_PX
        least_px = min(max(least_px, _JUMP_PER_SCATTER * self.scatter_px), _BLUNT_JUMP_PX)
        if len(self.places_px) >= _BEFORE and least_px < moved_px < largest_px:
            self.before = None
            return _Stay(tip, self)
        if moved_px > _STILL_PX:
            return _Stay(tip)
        self.places_px.append(complex(*tip.pixel))
        self.round |= tip.round
        return self


class Clamps:
    """An end that is still, jumps in one view alone and is still again has not moved itself."""

    def __init__(self) -> None:
        self._stays: list[list[_Stay]] = [[], []]

    def watch(self, pair: Pair) -> Jump | None:
        """A jump in this pair, or in the last one if it has lasted."""
        largest_px = _LARGEST_RAD * pair.stereo.left.focal_px
        self._stays = [
            _followed(stays, [tip for tip in ends if tip], largest_px)
            for stays, ends in zip(self._stays, pair.ends, strict=True)
        ]
        for frames in range(_AFTER, 0, -1):
            for side in (0, 1):
                if jump := self._jump(pair, side, frames):
                    return jump
        return None

    def _jump(self, pair: Pair, side: int, frames: int) -> Jump | None:
        """One that came so many frames ago."""
        own, others = self._stays[side], self._stays[1 - side]
        jumps = [(s.before, s) for s in own if s.before and len(s.places_px) == frames]
        steady = [s for s in others if len(s.places_px) >= _BEFORE + frames]
        if (
            not 0 < len(jumps) <= len(steady)
            or any(len(s.places_px) >= _BEFORE + frames for s in own)
            # One blunt end may be where something has come to hide the cable.
            or not (len(jumps) > 1 or jumps[0][1].round)
        ):
            return None
        places_px = np.array([[_pixel(stay) for stay in both] for both in jumps])
        if np.ptp(places_px[:, 1] - places_px[:, 0], axis=0).max() > _ALIKE_PX:
            return None
        before_px, after_px = both_px = places_px.mean(axis=0)
        wanders_px = [abs(s.places_px[-1] - s.place_px) for s in steady]
        wanders_px += [abs(s.places_px[-1] - s.places_px[0]) for _, s in jumps]
        if max(wanders_px) > _WANDER_PER_JUMP * math.dist(before_px, after_px):
            return None
        camera = (pair.stereo.left, pair.stereo.right)[side]
        rays = matching._rays(pair.frame, camera, both_px / pair.stereo.left.focal_px)
        before, after = np.column_stack([rays, np.ones(2)])
        pivot_px = before_px if side else np.mean([_pixel(stay) for stay in steady], axis=0)
        sigma_px = max(stay.scatter_px for both in jumps for stay in both)
        turn = Rotation.align_vectors(after, before)[0]
        return Jump(side, turn, pivot_px, sigma_px, frames == _AFTER)


def _followed(stays: list[_Stay], tips: list[Tip], largest_px: float) -> list[_Stay]:
    left, followed = list(stays), []
    for tip in tips:
        gaps_px = [abs(complex(*tip.pixel) - stay.place_px) for stay in left]
        if gaps_px and min(gaps_px) < largest_px:
            followed.append(left.pop(gaps_px.index(min(gaps_px))).followed(tip, largest_px))
        else:
            followed.append(_Stay(tip))
    return followed


def _pixel(stay: _Stay) -> Array:
    return np.array([stay.place_px.real, stay.place_px.imag])
