"""How late one log is on another, and whether they show the same motion at all."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, signal
from scipy.interpolate import make_interp_spline

from quake_description.arrays import Array
from quake_seismic._pairing import LEAST_OVERLAP_S, Pair, Side, smoothed

_LEAST_CORRELATION, _PLAIN_CORRELATION = 0.5, 0.93
# A correlation counts if it is this high, and this many standard deviations above chance.
_EVIDENCE = ((_LEAST_CORRELATION, 5.0), (0.65, 3.2))
_SOME_OF_A_LOG, _HALF_OF_A_LOG, _MUCH_MORE_OF_A_LOG = 0.01, 0.5, 0.25  # shares of its energy
_NEAR_S = 1.0
_RIVAL_MISFIT, _ROUNDING_MISFIT = 1.15, 1e-4
_SETTLING_CYCLES = 2.0  # of the corner, in which the filter forgets a log's end


@dataclass(frozen=True)
class Match:
    """`signs` is -1 for each axis that is reversed. `rival_s` is a lag that fits as well."""

    lag_s: float
    signs: Array
    correlation: float
    is_shared: bool
    rival_s: float | None = None


def match(pair: Pair, corner_hz: float) -> Match:
    """The lag of the highest correlation below the corner. Of equal ones, it is the shortest."""
    slide = _Slide(pair, corner_hz)
    most = slide.shares.max(axis=0)
    best, rival = slide.best_peak((most >= _HALF_OF_A_LOG) | (np.abs(slide.lags_s) <= _NEAR_S))
    # A log may end in the first moments of a repeat, which fit better than the whole test does.
    wider = slide.best_peak(most > most[best] + _MUCH_MORE_OF_A_LOG)
    if most[wider[0]] > most[best] + _MUCH_MORE_OF_A_LOG and slide.is_shared(wider[0]):
        best, rival = wider
    lag_s, signs = float(slide.lags_s[best]), slide.signs(best)
    if not slide.is_shared(best):
        return Match(lag_s, signs, float(slide.products[best] @ signs), is_shared=False)
    first, second = slide.overlap(best)
    further_s, correlation = _between_samples(first, second * signs, pair.step_s, corner_hz)
    rival_s = None if rival is None else float(slide.lags_s[rival])
    return Match(lag_s + further_s, signs, correlation, True, rival_s)


class _Slide:
    """The second log slid along the first, step by step.

    For each lag, `shares` has how much of each log's energy lies in the overlap, and `products`
    what each axis adds to the correlation there.
    """

    def __init__(self, pair: Pair, corner_hz: float) -> None:
        first_s, self._first = _smooth(pair, pair.first, corner_hz)
        second_s, self._second = _smooth(pair, pair.second, corner_hz)
        shifts = signal.correlation_lags(second_s.size, first_s.size)
        self.lags_s = second_s[0] - first_s[0] + pair.step_s * shifts
        start, stop = np.maximum(-shifts, 0), np.minimum(second_s.size - shifts, first_s.size)
        self._rows = (start, stop), (start + shifts, stop + shifts)
        energies = _energy(self._first, *self._rows[0]), _energy(self._second, *self._rows[1])
        self.shares = np.array([energy / max(energy.max(), 1e-300) for energy in energies])
        usable = self.shares.min(axis=0) >= _SOME_OF_A_LOG
        usable &= (stop - start) * pair.step_s >= LEAST_OVERLAP_S
        sizes = np.where(usable, np.sqrt(energies[0] * energies[1]), np.inf)
        products = signal.fftconvolve(self._second, self._first[::-1], axes=0)
        self.products = products / sizes[:, None]

    def overlap(self, at: int) -> tuple[Array, Array]:
        first, second = (slice(start[at], stop[at]) for start, stop in self._rows)
        return self._first[first], self._second[second]

    def signs(self, at: int) -> Array:
        a, b = self.overlap(at)
        least = _LEAST_CORRELATION * np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
        return np.where((a * b).sum(axis=0) < -least, -1.0, 1.0)

    def is_shared(self, at: int) -> bool:
        correlation = min(self.products[at] @ self.signs(at), 1 - 1e-12)
        if correlation < _LEAST_CORRELATION:
            return False
        if correlation > _PLAIN_CORRELATION and self.shares[:, at].min() >= _HALF_OF_A_LOG:
            return True
        deviations = math.atanh(correlation) * math.sqrt(_independent_samples(*self.overlap(at)))
        return any(correlation > high and deviations > many for high, many in _EVIDENCE)

    def best_peak(self, allowed: Array) -> tuple[int, int | None]:
        """And one as good, if the motion repeats. No reversal and a short lag come first."""
        likeness = np.abs(self.products).sum(axis=1)
        before, at, after = likeness[:-2], likeness[1:-1], likeness[2:]
        is_peak = (at >= before) & (at >= after) & (before * after > 0) & allowed[1:-1]
        if not is_peak.any():
            return int(np.abs(self.lags_s).argmin()), None
        before, at, after = before[is_peak], at[is_peak], after[is_peak]
        heights = at - (after - before) ** 2 / (8 * np.minimum(before - 2 * at + after, -1e-300))
        misfits = np.maximum(1 - heights**2, 0)
        peaks = 1 + np.flatnonzero(is_peak)
        equal = peaks[misfits <= _RIVAL_MISFIT * misfits.min() + _ROUNDING_MISFIT]
        upright = equal[self.products[equal].sum(axis=1) > 0]
        best, *others = sorted(
            upright if upright.size else equal, key=lambda peak: abs(self.lags_s[peak])
        )
        return int(best), int(others[0]) if others else None


def _smooth(pair: Pair, side: Side, corner_hz: float) -> tuple[Array, Array]:
    times_s = pair.times_s(*side.span_s)
    values = side.at(times_s, pair.axes)
    return times_s, smoothed(values - values.mean(axis=0), pair.step_s, corner_hz)


def _energy(values: Array, start: Array, stop: Array) -> Array:
    sums = np.concatenate([[0], np.cumsum((values**2).sum(axis=1))])
    return sums[stop] - sums[start]


def _independent_samples(a: Array, b: Array) -> float:
    """By Bartlett's formula, and fewer where the two put their energy into the same moments."""

    def overlap(one: Array, other: Array) -> float:
        return float(one @ other / (one.sum() * other.sum()))

    spectra = [(np.abs(np.fft.rfft(v, axis=0)) ** 2).sum(axis=1) for v in (a, b)]
    envelopes = [(np.abs(signal.hilbert(v, axis=0)) ** 2).sum(axis=1) for v in (a, b)]
    return 2 / overlap(*spectra) / max(len(a) * overlap(*envelopes), 1)


def _between_samples(a: Array, b: Array, step_s: float, corner_hz: float) -> tuple[float, float]:
    """The further lag, of about a step at most, and the correlation there."""
    margin = max(min(round(_SETTLING_CYCLES / corner_hz / step_s), len(a) // 8), 2)
    spline = make_interp_spline(np.arange(len(b)), b, k=5)
    inner = np.arange(margin, len(a) - margin)
    wanted = a[inner] - a[inner].mean(axis=0)

    def unlikeness(steps: float) -> float:
        moved = spline(inner + steps)
        moved -= moved.mean(axis=0)
        return -np.vdot(wanted, moved) / (np.linalg.norm(wanted) * np.linalg.norm(moved) + 1e-300)

    found = optimize.minimize_scalar(unlikeness, bounds=(-2, 2), options={"xatol": 1e-4})
    return float(found.x * step_s), min(float(-found.fun), 1.0)


def onset_lag_s(pair: Pair) -> float:
    """Roughly when the second log starts to answer the first, whatever it resonates at.

    It is the peak of the cross-correlation with the cross-spectrum's size all but taken out.
    """
    first_s, second_s = (pair.times_s(*side.span_s) for side in (pair.first, pair.second))
    first, second = pair.first.at(first_s, pair.axes), pair.second.at(second_s, pair.axes)
    size = len(first) + len(second) - 1
    a, b = (np.fft.rfft(v - v.mean(axis=0), size, axis=0) for v in (first[::-1], second))
    whitened = np.fft.irfft(np.exp(1j * np.angle(a * b)) * np.abs(a), size, axis=0)
    envelope = (np.abs(signal.hilbert(whitened, axis=0)) ** 2).sum(axis=1)
    return float(second_s[0] - first_s[-1] + pair.step_s * envelope.argmax())
