"""The transfer function and the coherence from a base motion to a response.

They come from the local rational method: around each frequency, a few lines of the whole record's
spectra are fitted by (1 + a·x)·Y = B(x)·U + I(x), for a quadratic B and a line I. Averaged windows
would flatten a lightly damped peak, and show a dip in coherence there that is not in the data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from quake_description.arrays import Array

_USUAL_LINES = 25
_LOWEST_REACH = 6  # lines on each side, near zero, where the usual ones would span octaves
_MOST_POINTS = 1500
_MOST_LINES = 201
_LINES_SHARE = 0.02  # of the frequency, on each side, where the lines are close enough
_SMOOTHING_SHARE = 0.06
_EXCITED_SHARE = 1e-3  # of the highest spectral density
_SKIRT_SHARE = 1e-3  # of the power, at each end: what leaks out of the band that was played
_GAIN_FROM_TRANSIENT = 1.5
_LOWEST_LINE = 3  # below it, drift cannot be told from motion
_HIGHEST_SHARE = 0.9  # of the Nyquist frequency


@dataclass(frozen=True, eq=False)
class Spectra:
    """Of the whole record. `density` is the excitation's, smoothed. Only `excited` lines count."""

    frequencies_hz: Array
    base: Array
    response: Array
    density: Array
    excited: Array

    @classmethod
    def of(
        cls,
        base: Array,
        response: Array,
        dt_s: float,
        band_hz: tuple[float, float] | None = None,
        excitation: Array | None = None,
    ) -> Self:
        """`excitation` is what the base was asked to do, if that is known."""
        frequencies_hz = np.fft.rfftfreq(base.size, dt_s)[1:]
        asked = base if excitation is None else excitation
        base, response, asked = (np.fft.rfft(s - s.mean())[1:] for s in (base, response, asked))
        density = _smoothed(np.abs(asked) ** 2)
        low_hz, high_hz = band_hz or (0, np.inf)
        excited = density > _EXCITED_SHARE * density.max()
        below = np.cumsum(density)
        excited &= (below > _SKIRT_SHARE * below[-1]) & (below < (1 - _SKIRT_SHARE) * below[-1])
        excited &= frequencies_hz >= max(low_hz, _LOWEST_LINE * frequencies_hz[0])
        excited &= frequencies_hz <= min(high_hz, _HIGHEST_SHARE * frequencies_hz[-1])
        return cls(frequencies_hz, base, response, density, excited)


@dataclass(frozen=True, eq=False)
class Transfer:
    """At the frequencies that the base excited. `weights` are their shares of its power."""

    frequencies_hz: Array
    ratio: Array
    coherence: Array
    weights: Array

    @property
    def mean_coherence(self) -> float:
        return float(self.weights @ self.coherence)


def transfer(spectra: Spectra) -> Transfer:
    """At least one line must be excited."""
    excited = np.flatnonzero(spectra.excited)
    wanted = np.geomspace(excited[0] + 1, excited[-1] + 1, _MOST_POINTS)
    lines = np.unique(np.rint(wanted).astype(int) - 1)
    widths = np.gradient(lines) if lines.size > 1 else np.ones(1)
    lines, widths = lines[spectra.excited[lines]], widths[spectra.excited[lines]]
    least = _USUAL_LINES // 2
    reaches = np.clip(least * (_LINES_SHARE * lines // least), least, _MOST_LINES // 2).astype(int)
    reaches[lines < _USUAL_LINES] = _LOWEST_REACH
    ratio, coherence = np.zeros(lines.size, dtype=complex), np.zeros(lines.size)
    for reach in np.unique(reaches):
        chosen = reaches == reach
        ratio[chosen], coherence[chosen] = _local_fits(spectra, lines[chosen], reach)
    weights = spectra.density[lines] * widths
    return Transfer(spectra.frequencies_hz[lines], ratio, coherence, weights / weights.sum())


def _smoothed(power: Array) -> Array:
    lines = np.arange(power.size)
    reaches = np.maximum(_SMOOTHING_SHARE * lines, 2).astype(int)
    first, last = np.maximum(lines - reaches, 0), np.minimum(lines + reaches + 1, power.size)
    sums = np.concatenate([[0], np.cumsum(power)])
    return (sums[last] - sums[first]) / (last - first)


def _local_fits(spectra: Spectra, lines: Array, reach: int) -> tuple[Array, Array]:
    size = 2 * reach + 1
    taken = np.clip(lines - reach, 0, spectra.base.size - size)[:, None] + np.arange(size)
    x = (taken - lines[:, None]) / reach
    base, response = spectra.base[taken], spectra.response[taken]
    columns = np.stack([base, base * x, base * x**2, -response * x, np.ones_like(x), x], axis=-1)
    plain, with_transient = _fit(columns[..., :4], response), _fit(columns, response)
    # Motion near an end of the record looks like a transient, so one is fitted only where needed.
    needed = _GAIN_FROM_TRANSIENT * with_transient[2] < plain[2]
    return np.where(needed, with_transient[0], plain[0]), np.where(
        needed, with_transient[1], plain[1]
    )


def _fit(columns: Array, response: Array) -> tuple[Array, Array, Array]:
    """For each set of lines: the ratio at x = 0, the coherence and the noise's power."""
    _, size, count = columns.shape
    sizes = np.linalg.norm(columns, axis=1) + 1e-150
    scaled = columns / sizes[:, None]
    adjoint = scaled.conj().transpose(0, 2, 1)
    normal = adjoint @ scaled + 1e-12 * np.eye(count)
    solved = np.linalg.solve(normal, adjoint @ response[..., None])[..., 0] / sizes
    parts = columns * solved[:, None]
    miss = response - parts.sum(axis=-1)
    noise = (np.abs(miss) ** 2).sum(axis=1) / (size - count)
    total = (np.abs(parts[..., :3].sum(axis=-1) + miss) ** 2).sum(axis=1) / (size - count + 3)
    explained = np.divide(total - noise, total, out=np.zeros_like(total), where=total > 0)
    return solved[:, 0], np.clip(explained, 0, 1), noise
