"""Response spectra, exact for acceleration that is linear between samples (Nigam and Jennings)."""

import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from quake_description.arrays import Array
from quake_description.errors import InputError

_SAMPLES_A_PERIOD = 32  # with fewer, the peak falls between samples
_MOST_SUBSTEPS = 20


def response_spectrum(
    acceleration: Array, dt_s: float, periods_s: ArrayLike, damping: float = 0.05
) -> Array:
    """Pseudo-spectral acceleration, ω² times the peak displacement, in the input's unit."""
    omegas = math.tau / _checked(periods_s, damping)
    substeps = np.clip(np.ceil(_SAMPLES_A_PERIOD * dt_s * omegas / math.tau), 1, _MOST_SUBSTEPS)
    peaks = np.empty(omegas.size)
    values = np.ascontiguousarray(acceleration, dtype=float)
    for count in np.unique(substeps):
        chosen = substeps == count
        peaks[chosen] = _peaks(values, np.zeros(0), dt_s, int(count), omegas[chosen], damping)
    return peaks * omegas**2


def absolute_velocity_spectrum(
    acceleration: Array, velocity: Array, dt_s: float, periods_s: ArrayLike, damping: float = 0.05
) -> Array:
    """The peak of the oscillator's velocity plus the ground's."""
    omegas = math.tau / _checked(periods_s, damping)
    return _peaks(np.array(acceleration), np.array(velocity), dt_s, 1, omegas, damping)


def _checked(periods_s: ArrayLike, damping: float) -> Array:
    periods = np.atleast_1d(np.asarray(periods_s, dtype=float))
    if not (0 <= damping < 1 and (periods > 0).all() and np.isfinite(periods).all()):
        raise InputError(f"periods must be positive, and damping ({damping:g}) from 0 to under 1")
    return periods


@njit(cache=True)
def _recurrence(step_s: float, omegas: Array, damping: float) -> Array:
    """Rows: how u, v, the old and the new acceleration make the next u, then the next v."""
    table = np.empty((8, omegas.size))
    for j, omega in enumerate(omegas):
        ringing = omega * math.sqrt(1 - damping**2)
        decay = math.exp(-damping * omega * step_s)
        cos, sin = decay * math.cos(ringing * step_s), decay * math.sin(ringing * step_s) / ringing
        free = (cos + damping * omega * sin, sin, -(omega**2) * sin, cos - damping * omega * sin)
        # A ramp's particular solution is u = -a/ω² + 2ζ·slope/ω³, v = -slope/ω².
        offset, rate = 2 * damping / (omega**3 * step_s), 1 / (omega**2 * step_s)
        for row in range(2):
            from_u, from_v = free[2 * row], free[2 * row + 1]
            ramp = (offset if row == 0 else -rate) - from_u * offset + from_v * rate
            table[4 * row, j], table[4 * row + 1, j] = from_u, from_v
            table[4 * row + 2, j] = from_u / omega**2 - ramp
            table[4 * row + 3, j] = ramp - (1 - row) / omega**2
    return table


@njit(cache=True, fastmath=True)
def _peaks(
    acceleration: Array, velocity: Array, dt_s: float, substeps: int, omegas: Array, damping: float
) -> Array:
    """All oscillators advance together, which lets the processor do several at once."""
    uu, uv, ua, ub, vu, vv, va, vb = _recurrence(dt_s / substeps, omegas, damping)
    u, v, peak = np.zeros(omegas.size), np.zeros(omegas.size), np.zeros(omegas.size)
    of_velocity = 1.0 if velocity.size else 0.0
    for i in range(acceleration.size - 1):
        ground = velocity[i + 1] if velocity.size else 0.0
        rise = (acceleration[i + 1] - acceleration[i]) / substeps
        for substep in range(substeps):
            old = acceleration[i] + substep * rise
            new = old + rise
            for j in range(omegas.size):
                next_u = uu[j] * u[j] + uv[j] * v[j] + ua[j] * old + ub[j] * new
                v[j] = vu[j] * u[j] + vv[j] * v[j] + va[j] * old + vb[j] * new
                u[j] = next_u
                size = abs(next_u + of_velocity * (v[j] + ground - next_u))
                peak[j] = size if size > peak[j] else peak[j]
    if not velocity.size:
        for j in range(omegas.size):
            peak[j] = max(peak[j], _free_peak(u[j], v[j], omegas[j], damping))
    return peak


@njit(cache=True)
def _free_peak(u: float, v: float, omega: float, damping: float) -> float:
    """The first swing after the record has ended."""
    ringing = omega * math.sqrt(1 - damping**2)
    phase = math.atan2(v * ringing, omega**2 * u + damping * omega * v) % math.pi
    swing = u * math.cos(phase) + (v + damping * omega * u) / ringing * math.sin(phase)
    return abs(swing) * math.exp(-damping * omega * phase / ringing)
