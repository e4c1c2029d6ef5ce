"""How closely a table followed its target."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from quake_description.arrays import Array

CORNER_HZ = 5.0
_ORDER = 6
_MIRRORED_SAMPLES = 3 * (_ORDER + 1)
_STILL_M_S2 = 1e-9


@dataclass(frozen=True)
class Fidelity:
    """Errors are fractions of the target's norm, and None where the target does not move.

    All but `unfiltered_error` are of what passes the low-pass filter, the peak too.
    """

    error: float | None
    unfiltered_error: float | None
    peak_error_m_s2: float
    axis_errors: dict[str, float | None]


def low_passed(acceleration: Array, dt_s: float, corner_hz: float = CORNER_HZ) -> Array:
    """Through a sixth-order Butterworth filter, forward and backward.

    It is SciPy's `sosfiltfilt` along the first axis, whose import alone takes half a second.
    """
    if corner_hz * dt_s >= 0.5 or len(acceleration) <= 4 * _ORDER:
        return acceleration
    columns = np.asarray(acceleration, dtype=float).reshape(len(acceleration), -1)
    ends = ((_MIRRORED_SAMPLES, _MIRRORED_SAMPLES), (0, 0))
    extended = np.pad(columns, ends, mode="reflect", reflect_type="odd")
    warped_corner = math.tan(math.pi * corner_hz * dt_s)
    forward = _butterworth(np.ascontiguousarray(extended), warped_corner)
    backward = _butterworth(forward[::-1].copy(), warped_corner)
    return backward[::-1][_MIRRORED_SAMPLES:-_MIRRORED_SAMPLES].reshape(np.shape(acceleration))


def _gain(frequencies_hz: Array) -> Array:
    """Of `low_passed`, where the samples are close: 1/(1 + (f/5 Hz)¹²)."""
    return 1 / (1 + (frequencies_hz / CORNER_HZ) ** (2 * _ORDER))


@njit(cache=True)
def _butterworth(columns: Array, warped_corner: float) -> Array:
    """One pass down each column, as if its first value had always been held.

    Each section is ÿ + 2ζω·ẏ + ω²·y = ω²·x, with ζ = sin((2k + 1)·π / 2n) for order n. The
    trapezoidal rule steps it, which is the bilinear transform; `warped_corner` is ω·dt / 2.
    """
    passed = columns.copy()
    for section in range(_ORDER // 2):
        damping = math.sin((2 * section + 1) * math.pi / (2 * _ORDER))
        inertia = 1 + 2 * damping * warped_corner + warped_corner**2
        for column in range(passed.shape[1]):
            previous = output = passed[0, column]
            rate = 0.0  # ẏ / ω
            for row in range(1, len(passed)):
                current = passed[row, column]
                pull = (previous + current) / 2 - output
                mean_rate = (rate + warped_corner * pull) / inertia
                output += 2 * warped_corner * mean_rate
                rate = 2 * mean_rate - rate
                passed[row, column] = output
                previous = current
    return passed


def score(target: Array, achieved: Array, dt_s: float, corner_hz: float = CORNER_HZ) -> Fidelity:
    """‖achieved − target‖₂ / ‖target‖₂ over x, y and z acceleration, with no time shift."""
    target = target[:, :3]
    achieved = achieved[:, :3]
    smooth = low_passed(target, dt_s, corner_hz)
    miss = low_passed(achieved - target, dt_s, corner_hz)
    return Fidelity(
        error=_ratio(miss, smooth),
        unfiltered_error=_ratio(achieved - target, target),
        peak_error_m_s2=float(np.linalg.norm(miss, axis=1).max()),
        axis_errors={axis: _ratio(miss[:, i], smooth[:, i]) for i, axis in enumerate("xyz")},
    )


def _ratio(miss: Array, target: Array) -> float | None:
    still = np.abs(target).max() < _STILL_M_S2
    return None if still else float(np.linalg.norm(miss) / np.linalg.norm(target))
