"""Response spectra, exact for acceleration that is linear between samples (Nigam and Jennings).

An oscillator of period T and damping ratio ζ, on ground that accelerates by a(t), moves relative
to it by ü + 2ζω·u̇ + ω²·u = −a, where ω = 2π / T.

Spectra come from a compiled loop. Loading that takes half a second, so the few periods that
describe a record come from NumPy instead, unless it is long.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from quake_description.arrays import Array
from quake_description.errors import InputError

_SAMPLES_A_PERIOD = 32  # with fewer, the peak falls between samples
_MOST_SUBSTEPS = 20
_MOST_UNCOMPILED_STEPS = 100_000  # beyond this, loading the compiled loop pays

_Shake = Callable[[Array, float, int, Array, float], tuple[Array, Array, Array]]


def response_spectrum(
    acceleration: Array, dt_s: float, periods_s: ArrayLike, damping: float = 0.05
) -> Array:
    """Pseudo-spectral acceleration, ω²·max|u|, in the input's unit. Raises `InputError`."""
    return _pseudo_accelerations(_shake_compiled, acceleration, dt_s, periods_s, damping)


def absolute_velocity_spectrum(
    acceleration: Array, velocity: Array, dt_s: float, periods_s: ArrayLike, damping: float = 0.05
) -> Array:
    """max|u̇ + the ground's velocity|, in m/s for input in m/s² and m/s. Raises `InputError`."""
    along_x = np.outer(acceleration, (1, 0)), np.outer(velocity, (1, 0))
    return _level_velocity_spectrum(*along_x, dt_s, periods_s, damping)


def _brief_response_spectrum(
    acceleration: Array, dt_s: float, periods_s: ArrayLike, damping: float = 0.05
) -> Array:
    return _pseudo_accelerations(_shake_uncompiled, acceleration, dt_s, periods_s, damping)


def _level_velocity_spectrum(
    acceleration: Array, velocity: Array, dt_s: float, periods_s: ArrayLike, damping: float = 0.05
) -> Array:
    """The largest length of the vector u̇ + the ground's velocity, from two columns of each."""
    omegas = math.tau / _checked(periods_s, damping)
    if not 1 < len(acceleration) <= _MOST_UNCOMPILED_STEPS:
        from quake_seismic._oscillators import sway

        return sway(np.array([acceleration, velocity], float, order="C"), dt_s, omegas, damping)
    peaks = []
    for omega in omegas:
        relative = [_response(column, dt_s, omega, damping)[1] for column in acceleration.T]
        peaks.append(np.hypot(*(relative + velocity[1:].T)).max())
    return np.array(peaks)


def _checked(periods_s: ArrayLike, damping: float) -> Array:
    periods = np.atleast_1d(np.asarray(periods_s, dtype=float))
    if not (0 <= damping < 1 and (periods > 0).all() and np.isfinite(periods).all()):
        raise InputError(f"periods must be positive, and damping ({damping:g}) from 0 to under 1")
    return periods


def _pseudo_accelerations(
    shake: _Shake, acceleration: Array, dt_s: float, periods_s: ArrayLike, damping: float
) -> Array:
    omegas = math.tau / _checked(periods_s, damping)
    substeps = np.clip(np.ceil(_SAMPLES_A_PERIOD * dt_s * omegas / math.tau), 1, _MOST_SUBSTEPS)
    values = np.ascontiguousarray(acceleration, dtype=float)
    outcomes = np.empty((3, omegas.size))
    for count in set(substeps.tolist()):
        chosen = substeps == count
        outcomes[:, chosen] = shake(values, dt_s, int(count), omegas[chosen], damping)
    peaks, last_u, last_v = outcomes
    return np.fmax(peaks, _free_peaks(last_u, last_v, omegas, damping)) * omegas**2


def _free_peaks(u: Array, v: Array, omegas: Array, damping: float) -> Array:
    """|u| at the first swing after the record has ended, from u and v = u̇ at its end."""
    ringing = omegas * math.sqrt(1 - damping**2)
    phase = np.arctan2(v * ringing, omegas**2 * u + damping * omegas * v) % math.pi
    swing = u * np.cos(phase) + (v + damping * omegas * u) / ringing * np.sin(phase)
    return np.abs(swing) * np.exp(-damping * omegas * phase / ringing)


def _shake_compiled(
    acceleration: Array, dt_s: float, substeps: int, omegas: Array, damping: float
) -> tuple[Array, Array, Array]:
    from quake_seismic._oscillators import shake

    return shake(acceleration, dt_s, substeps, omegas, damping)


def _shake_uncompiled(
    acceleration: Array, dt_s: float, substeps: int, omegas: Array, damping: float
) -> tuple[Array, Array, Array]:
    """`_oscillators.shake` in NumPy, unless the record is long."""
    steps = (acceleration.size - 1) * substeps
    if not 0 < steps <= _MOST_UNCOMPILED_STEPS:
        return _shake_compiled(acceleration, dt_s, substeps, omegas, damping)
    ground = np.interp(np.arange(steps + 1) / substeps, np.arange(acceleration.size), acceleration)
    outcomes = []
    for omega in omegas:
        u, v = _response(ground, dt_s / substeps, omega, damping)
        outcomes.append((np.abs(u).max(), u[-1], v[-1]))
    peaks, last_u, last_v = np.transpose(outcomes)
    return peaks, last_u, last_v


def _response(ground: Array, step_s: float, omega: float, damping: float) -> tuple[Array, Array]:
    """u and v = u̇ after each step from rest, in m and m/s for a ground acceleration in m/s².

    With the pole s = ω·(−ζ + i·√(1 − ζ²)), the mode q = v − s̄·u obeys q̇ = s·q − a. So each step
    multiplies q by exp(s·dt), and adds what the ground did during that step.
    """
    pole = omega * complex(-damping, math.sqrt(1 - damping**2))
    growth = np.expm1(pole * step_s)
    from_level = -growth / pole
    from_rise = -(growth - pole * step_s) / (pole**2 * step_s)
    mode = from_level * ground[:-1] + from_rise * np.diff(ground)
    # Each sample holds the sum over its last `span` steps, and each pass doubles that span.
    span = 1
    while span < mode.size:
        mode[span:] += np.exp(pole * step_s * span) * mode[:-span]
        span *= 2
    u = mode.imag / pole.imag
    return u, mode.real + pole.real * u
