"""What a video's landmarks add up to: a lasting disagreement, and a skew that the stamps hide.

Each lies apart by an offset, and by the skew times its speed across the epipolar lines.
"""

from collections import deque

import numpy as np

from quake_description.arrays import Array

_KEPT_A_FRAME = 0.93
_PRIORS = np.array([20.0, 0.02])  # px and s
_ALIKE_FRAMES = 4.0  # whose errors count as one
_SIGMAS, _LEAST = 3.5, np.array([0.45, 0.0002])
_LEVEL_FRAMES = (3, 30)  # the least and the most
_LASTING_FRAMES, _SIZE_FRAMES = 3, 8
_PRECISE, _SHARE_OF_EACH = 3.0, 0.4  # of the best deviation, and of the step
_STEP_PX, _STEP_PER_SIGMA, _STEP_PER_SCATTER = 0.35, 1.5, 4.0  # the least


class Drift:
    """`offset_px` and `skew_s` are zero until they stand out."""

    def __init__(self) -> None:
        self._sums, self._count = np.zeros((3, 3)), 0.0
        self.offset_px = self.skew_s = self.skew_sigma_s = 0.0

    def forget_offset(self) -> None:
        """After a knock, which would otherwise pass for skew. What is known of that is kept."""
        if self._sums[0, 0]:
            self._sums -= np.outer(self._sums[0], self._sums[0]) / self._sums[0, 0]

    def add(self, apart_px: Array, speeds_px_s: Array, sigmas_px: Array) -> None:
        """One frame's landmarks, corrected for the stamps' skew alone."""
        if not apart_px.size:
            return
        rows = np.array([np.ones_like(apart_px), speeds_px_s, apart_px]) / sigmas_px
        self._sums = _KEPT_A_FRAME * self._sums + rows @ rows.T
        self._count = _KEPT_A_FRAME * self._count + apart_px.size
        covariance = np.linalg.inv(self._sums[:2, :2] + np.diag(_PRIORS**-2.0))
        values = covariance @ self._sums[:2, 2]
        misfit = (self._sums[2, 2] - values @ self._sums[:2, 2]) / max(self._count - 2, 1)
        sigmas = np.sqrt(covariance.diagonal() * _ALIKE_FRAMES * max(misfit, 1))
        clear = np.abs(values) > np.maximum(_SIGMAS * sigmas, _LEAST)
        self.offset_px, self.skew_s = values * clear
        self.skew_sigma_s = sigmas[1] * clear[1]


class Step:
    """A sudden change in how far apart the landmarks lie, for as long as it stays.

    Most of a landmark's error is the same in the next frame, so a change shows a smaller knock
    than the distance itself does.
    """

    def __init__(self) -> None:
        self._levels_px: deque[float] = deque(maxlen=_LEVEL_FRAMES[1])
        self.size_px, self.frames = 0.0, 0

    @property
    def has_lasted(self) -> bool:
        return self.frames >= _LASTING_FRAMES

    def add(self, apart_px: Array, sigmas_px: Array) -> None:
        """One frame's landmarks, corrected for all the skew that is known."""
        if not apart_px.size:
            return
        weights, levels_px = sigmas_px**-2.0, np.array(self._levels_px)
        level_px = float(weights @ apart_px / weights.sum())
        if np.any(np.abs(apart_px - level_px) > _SIGMAS * sigmas_px):  # a knock moves them alike
            return
        if len(levels_px) >= _LEVEL_FRAMES[0]:
            change_px = level_px - levels_px.mean()
            if self.frames:
                self.size_px += (change_px - self.size_px) / min(self.frames + 1, _SIZE_FRAMES)
                stays = abs(self.size_px) > _STEP_PX and (
                    self.has_lasted or change_px / self.size_px > 0.5
                )
            else:
                self.size_px, sigma_px = change_px, weights.sum() ** -0.5
                least_px = max(
                    _STEP_PX, _STEP_PER_SIGMA * sigma_px, _STEP_PER_SCATTER * levels_px.std()
                )
                # One landmark that strays is no step, however precise it claims to be.
                each_px = (apart_px - levels_px.mean())[sigmas_px < _PRECISE * sigmas_px.min()]
                stays = abs(change_px) > least_px and min(each_px / change_px) > _SHARE_OF_EACH
            self.frames = self.frames + 1 if stays else 0
        if not self.frames:
            self._levels_px.append(level_px)
