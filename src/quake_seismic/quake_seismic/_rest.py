"""Bringing an accelerogram to rest: no velocity or displacement at either end, and no drift."""

import math

import numpy as np
from scipy import fft

from quake_description.arrays import Array
from quake_seismic._numerics import cosine_taper

_TAPER_S = 0.1


def at_rest(acceleration: Array, dt_s: float, corner_hz: float) -> Array:
    """The nearest acceleration whose displacement d is small, and clamped at both ends.

    It minimises ∫(d̈ − a)² + ω⁴·d² dt, where ω is the corner. That is a high-pass of gain
    f⁴ / (f⁴ + corner⁴), plus four terms e^(st), with s⁴ = −ω⁴, that die away from the ends.
    """
    count = acceleration.size
    times_s = np.arange(count) * dt_s
    omega = math.tau * max(corner_hz, 0.5 / times_s[-1])
    size = fft.next_fast_len(count, real=True)
    s = 1j * math.tau * fft.rfftfreq(size, dt_s)
    spectrum = fft.rfft(acceleration, size) * s**2 / (s**4 + omega**4)
    passed = fft.irfft([spectrum, spectrum * s, spectrum * s**2], size)[:, :count]

    pole = omega * complex(-1, 1) / math.sqrt(2)
    dying = pole ** np.arange(3)[:, None] * np.exp(pole * times_s)
    growing = dying[:, ::-1] * [[1], [-1], [1]]
    terms = np.stack([dying.real, dying.imag, growing.real, growing.imag], axis=-1)
    taper = cosine_taper(count, min(_TAPER_S / times_s[-1], 0.5))
    amounts = np.linalg.solve(_ends(terms, taper, dt_s), _ends(passed, taper, dt_s))
    return _balanced((passed[2] - terms[2] @ amounts) * taper)


def _ends(states: Array, taper: Array, dt_s: float) -> Array:
    """Displacement and velocity at each end, once the taper has cut the acceleration there."""
    half = taper.size // 2
    cut_s = (1 - taper[:half]) * dt_s
    cut_s[0] /= 2  # the trapezoidal rule
    moments = np.array([-np.arange(half) * dt_s * cut_s, cut_s])
    first = states[:2, 0] + moments @ states[2, :half]
    last = states[:2, -1] + (moments * [[1], [-1]]) @ states[2, ::-1][:half]
    return np.concatenate([first, last])


def _balanced(acceleration: Array) -> Array:
    """With Σa = Σt·a = 0, which sampling leaves slightly off."""
    x = np.linspace(-1, 1, acceleration.size)
    moments = np.array([np.ones(x.size), x])
    bumps = moments * (1 - x**2)
    return acceleration - np.linalg.solve(moments @ bumps.T, moments @ acceleration) @ bumps
