"""Dry friction that is highest at rest, compiled."""

import math

from numba import njit

_STRIBECK_M_S = 0.005  # assumed
_NEGLIGIBLE_SQUARE = 25.0


@njit(cache=True)
def sliding_n(running_n: float, stiction_ratio: float, speed_m_s: float) -> float:
    """Stribeck's curve: F (1 + (ratio − 1) exp(−v² / v_s²)), for the running friction F."""
    square = (speed_m_s / _STRIBECK_M_S) ** 2
    if square > _NEGLIGIBLE_SQUARE:
        return running_n
    return running_n * (1.0 + (stiction_ratio - 1.0) * math.exp(-square))
