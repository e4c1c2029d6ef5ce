"""How closely a table followed its target."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from quake_description.arrays import Array

CORNER_HZ = 5.0
_ORDER = 6
_STILL_M_S2 = 1e-9


@dataclass(frozen=True)
class Fidelity:
    """Errors are fractions of the target's norm, and None where the target does not move."""

    error: float | None
    unfiltered_error: float | None
    peak_error_m_s2: float
    axis_errors: dict[str, float | None]


def low_passed(acceleration: Array, dt_s: float) -> Array:
    """Through a sixth-order 5 Hz Butterworth filter, forward and backward."""
    if CORNER_HZ * dt_s >= 0.5 or len(acceleration) <= 4 * _ORDER:
        return acceleration
    sections = signal.butter(_ORDER, CORNER_HZ, fs=1 / dt_s, output="sos")
    return signal.sosfiltfilt(sections, acceleration, axis=0)


def score(target: Array, achieved: Array, dt_s: float) -> Fidelity:
    """‖achieved − target‖₂ / ‖target‖₂ over x, y and z acceleration, with no time shift."""
    target, achieved = target[:, :3], achieved[:, :3]
    smooth, miss = low_passed(target, dt_s), low_passed(achieved - target, dt_s)
    return Fidelity(
        error=_ratio(miss, smooth),
        unfiltered_error=_ratio(achieved - target, target),
        peak_error_m_s2=float(np.linalg.norm(miss, axis=1).max()),
        axis_errors={axis: _ratio(miss[:, i], smooth[:, i]) for i, axis in enumerate("xyz")},
    )


def _ratio(miss: Array, target: Array) -> float | None:
    still = np.abs(target).max() < _STILL_M_S2
    return None if still else float(np.linalg.norm(miss) / np.linalg.norm(target))
