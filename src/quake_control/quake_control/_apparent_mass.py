"""A load's masses and modes, from the force that it takes as it is shaken."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.optimize import least_squares

from quake_control._estimates import Estimate, jackknifed
from quake_description.arrays import Array

_MOST_MODES = 3
_TRIED_HZ, _TRIED_DAMPING = np.geomspace(0.4, 8.0, 48), (0.03, 0.35)
_LOWEST, _HIGHEST = (0.3, 0.002), (10.0, 1.0)  # frequency (Hz) and damping
_LEAST_GAIN = 0.1  # the share of the unexplained variance that a further mode must explain
_RINGING_S = 60.0


class Mode(NamedTuple):
    mass_kg: Estimate
    frequency_hz: Estimate
    damping: Estimate


class ApparentMass(NamedTuple):
    """`mass_kg` includes the modes'. `others` are the coefficients of the further terms."""

    mass_kg: Estimate
    others: list[Estimate]
    modes: list[Mode]


def fit(
    force_n: Array, acceleration: Array, others: Sequence[Array], tick_s: float
) -> ApparentMass:
    """F = m₀·a + Σ mⱼ·Hⱼ(a) + other terms, with Hⱼ = (2ζω·s + ω²)/(s² + 2ζω·s + ω²).

    Each has a column for each driven axis, and starts at rest. Modes are added while they earn it.
    """
    ticks = len(force_n)
    size = fft.next_fast_len(ticks + round(_RINGING_S / tick_s), real=True)
    spectrum = fft.rfft(acceleration, size, axis=0)
    s = 1j * math.tau * fft.rfftfreq(size, tick_s)[:, None]

    def solve(modes: Array, used: np.ndarray) -> tuple[Array, Array]:
        """The linear coefficients and the residual, for rows of log frequency and log damping."""
        terms = [*others, acceleration]
        for frequency_hz, damping in np.exp(modes.reshape(-1, 2)):
            omega = math.tau * frequency_hz
            spring = 2 * damping * omega * s + omega**2
            terms.append(fft.irfft(spectrum * spring / (s**2 + spring), size, axis=0)[:ticks])
        given = np.column_stack([term[used].ravel() for term in terms])
        coefficients = np.linalg.lstsq(given, force_n[used].ravel(), rcond=None)[0]
        return coefficients, force_n[used].ravel() - given @ coefficients

    def refined(modes: Array, used: np.ndarray) -> Array:
        if not modes.size:
            return modes
        bounds = np.log(np.tile([_LOWEST, _HIGHEST], len(modes) // 2))
        return least_squares(lambda m: solve(m, used)[1], modes, bounds=bounds, max_nfev=15).x

    whole, modes = np.ones(ticks, bool), np.zeros(0)
    while len(modes) < 2 * _MOST_MODES:
        tried = (np.r_[modes, np.log([hz, z])] for hz in _TRIED_HZ for z in _TRIED_DAMPING)
        more = refined(min(tried, key=lambda m: solve(m, whole)[1].var()), whole)
        coefficients, residual = solve(more, whole)
        is_physical = (coefficients[len(others) :] > 0).all()
        if not (is_physical and residual.var() < (1 - _LEAST_GAIN) * solve(modes, whole)[1].var()):
            break
        modes = more

    def figures(used: np.ndarray) -> list[float]:
        own = refined(modes, used)
        further, masses_kg = np.split(solve(own, used)[0], [len(others)])
        by_mode = np.column_stack([masses_kg[1:], np.exp(own.reshape(-1, 2))])
        return [masses_kg.sum(), *further, *by_mode.ravel()]

    mass_kg, *rest = jackknifed(figures, ticks)
    of_modes = rest[len(others) :]
    found = [Mode(*of_modes[first : first + 3]) for first in range(0, len(of_modes), 3)]
    return ApparentMass(mass_kg, rest[: len(others)], found)
