"""What a video's landmarks add up to: a lasting disagreement, and a skew that the stamps hide.

Each lies apart by an offset, and by the skew times its speed across the epipolar lines.
"""

import numpy as np

from quake_description.arrays import Array

_KEPT_A_FRAME = 0.93
_PRIORS = np.array([20.0, 0.02])  # px and s
_ALIKE_FRAMES = 4.0  # whose errors count as one
_SIGMAS, _LEAST = 3.5, np.array([0.45, 0.0002])


class Drift:
    """`offset_px` and `skew_s` are zero until they stand out."""

    def __init__(self) -> None:
        self._sums, self._count = np.zeros((3, 3)), 0.0
        self.offset_px = self.skew_s = self.skew_sigma_s = 0.0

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
