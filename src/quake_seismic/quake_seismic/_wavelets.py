"""The least change to an accelerogram that brings its response spectra between bounds.

An oscillator's response at one instant is linear in the acceleration, so a bound on it is a linear
inequality. The least change that meets a set of them is a sum of wavelets, each an oscillator's
impulse response run backward from its instant. Each round adds the peaks that are out of bounds to
the set, and finds every wavelet's amplitude again.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, ndimage, optimize

from quake_description.arrays import Array
from quake_seismic._numerics import cosine_taper
from quake_seismic._required import DAMPING

Indices = NDArray[np.intp]

_SAMPLES_A_CYCLE = 32  # of a response, whose peak is then missed by 0.5 % at most
_WAVELET_SAMPLES_A_CYCLE = 4  # at the highest frequency
_DECAYS = 4  # of the slowest oscillator after the record, or the FFT would wrap its ringing round
_MOST_ROUNDS = 30
_ROUNDS_FOR_A_LIFT = 3  # in which no other oscillator is lifted, so that they follow its instant
_SETTLED = 0.02  # of the space between the bounds
_NEIGHBOURS = 5  # of which only the worst is sure of a wavelet in one round
_ENVELOPE_POWER = 0.175  # flatter costs less correlation, but blurs the onset
_QUIET_SHARE = 0.1  # of the envelope's peak: what a wavelet may still do where the record is quiet
_TAPER_S = 0.5


class Bounds(NamedTuple):
    """On the spectrum of the record as a filter passes it, as ratios to `required_m_s2`.

    `gain` is the filter's, by frequency. The larger `give`, the sooner a bound yields.
    """

    gain: Callable[[Array], Array]
    frequencies_hz: Array
    required_m_s2: Array
    least: Array
    most: Array
    give: Array

    def only(self, chosen: Indices) -> Self:
        return type(self)(self.gain, *(values[chosen] for values in self[1:]))


class Lift(NamedTuple):
    """The sample at which an oscillator is first to reach its lower bound."""

    oscillator: int
    sample: int


class Adjusted(NamedTuple):
    """`cost` is the size of the change, and of what the bounds have yielded."""

    acceleration: Array
    cost: float


def between_samples(frequencies_hz: Array, dt_s: float) -> Array:
    """The gain of straight lines between samples, which a response spectrum assumes."""
    return np.sinc(frequencies_hz * dt_s) ** 2


def ringing_s(frequency_hz: float) -> float:
    return _DECAYS / (DAMPING * math.tau * frequency_hz)


class Oscillators:
    """The responses of many oscillators by FFT, each octave of them at a rate of its own."""

    def __init__(self, samples: int, dt_s: float, bounds: Sequence[Bounds]) -> None:
        self.natural_hz = np.concatenate([each.frequencies_hz for each in bounds])
        rest = math.ceil(ringing_s(self.natural_hz.min()) / dt_s)
        self.size = fft.next_fast_len(samples + rest, real=True)
        self.period_s = self.size * dt_s
        self.bins_hz = fft.rfftfreq(self.size, dt_s)
        self._filter = np.repeat(range(len(bounds)), [each.frequencies_hz.size for each in bounds])
        self._gains = np.array([each.gain(self.bins_hz) for each in bounds], np.float32)
        self._required_m_s2 = np.concatenate([each.required_m_s2 for each in bounds])
        octaves = np.floor(np.log2(self.natural_hz.max() / self.natural_hz))
        self._groups = []
        for octave in np.unique(octaves):
            chosen = np.flatnonzero(octaves == octave)
            size = self.size_for(_SAMPLES_A_CYCLE * self.natural_hz[chosen].max())
            self._groups.append((chosen, size, self.transfer(chosen, size // 2)))

    def size_for(self, rate_hz: float) -> int:
        return int(fft.next_fast_len(math.ceil(rate_hz * self.period_s), real=True))

    def transfer(self, chosen: Indices, bins: int) -> NDArray[np.complex64]:
        """From the record to each pseudo-acceleration, as a ratio to the one required."""
        tuning = (self.bins_hz[:bins] / self.natural_hz[chosen, None]).astype(np.float32)
        gains = self._gains[self._filter[chosen], :bins]
        gains /= self._required_m_s2[chosen, None]
        return (gains / (1 - tuning**2 + 2j * DAMPING * tuning)).astype(np.complex64, copy=False)

    def response(self, acceleration: Array, oscillator: int) -> Array:
        """One oscillator's, at the record's own samples."""
        transfer = self.transfer(np.array([oscillator]), self.bins_hz.size)[0]
        return fft.irfft(transfer * fft.rfft(acceleration, self.size), self.size)

    def peaks(self, acceleration: Array) -> tuple[Array, Array]:
        """Each one's largest response, with its sign, and the time of it in s."""
        spectrum = fft.rfft(acceleration, self.size, norm="forward").astype(np.complex64)
        peaks, times_s = np.empty((2, self.natural_hz.size))
        for chosen, size, transfer in self._groups:
            responses = fft.irfft(transfer * spectrum[: transfer.shape[1]], size, norm="forward")
            at = np.abs(responses).argmax(axis=1)
            peaks[chosen] = responses[np.arange(chosen.size), at]
            times_s[chosen] = at * self.period_s / size
        return peaks, times_s


class _Wavelets:
    """Changes that follow the record's envelope, and pass a causal high-pass so as not to drift.

    A change of length 1 has about as much energy as the record.
    """

    def __init__(self, acceleration: Array, dt_s: float, oscillators: Oscillators) -> None:
        self._oscillators, self._samples = oscillators, acceleration.size
        low_hz, high_hz = oscillators.natural_hz.min(), oscillators.natural_hz.max()
        self._size = min(oscillators.size_for(_WAVELET_SAMPLES_A_CYCLE * high_hz), oscillators.size)
        self._bins_hz = oscillators.bins_hz[: self._size // 2]
        s = 1j * self._bins_hz / low_hz
        self._shape = s**2 / (s**2 + math.sqrt(2) * s + 1)
        self._shape *= cosine_taper(2 * s.size, 0.125)[s.size :]

        step_s = oscillators.period_s / self._size
        times_s = np.arange(acceleration.size) * dt_s
        power = ndimage.uniform_filter1d(acceleration**2, math.ceil(step_s / dt_s))
        power = np.interp(np.arange(0, times_s[-1], step_s), times_s, np.abs(power))
        power = ndimage.gaussian_filter1d(power, 0.25 / low_hz / step_s)
        self.envelope = np.hypot((power / power.max()) ** _ENVELOPE_POWER, _QUIET_SHARE)
        self.envelope *= cosine_taper(power.size, min(_TAPER_S / times_s[-1], 0.25))
        self.envelope *= math.sqrt(acceleration @ acceleration * dt_s / step_s)

    def rows(self, chosen: Indices, times_s: Array) -> Array:
        """What each sample of a change adds to each oscillator's response at its time."""
        turns = (np.outer(times_s, self._bins_hz) % 1 * math.tau).astype(np.float32)
        transfer = self._oscillators.transfer(chosen, self._bins_hz.size) * self._shape
        impulses = fft.irfft(transfer.conj() * (np.cos(turns) - 1j * np.sin(turns)), self._size)
        return impulses[:, : self.envelope.size] * self.envelope

    def acceleration(self, change: Array) -> Array:
        spectrum = fft.rfft(change * self.envelope, self._size, norm="forward")
        shaped = spectrum[: self._shape.size] * self._shape
        return fft.irfft(shaped, self._oscillators.size, norm="forward")[: self._samples]


class _Inequalities:
    """rows·change ≥ needs. Each belongs to an oscillator, whose peak it lifts or holds down."""

    def __init__(self, size: int, give: Array) -> None:
        self._give = give
        self._rows, self._needs = np.empty((0, size)), np.empty(0)
        self._owners, self._lifts = np.empty(0, np.intp), np.empty(0, bool)
        self.change = np.zeros(size)
        self.yielded = np.zeros(give.size)
        self.cost = 0.0

    def add(self, owners: Indices, rows: Array, misses: Array) -> None:
        """Ask that rows·change grow by `misses`, and find the least change again."""
        # A peak must stay under its upper bound at every instant, but reach the lower at only one.
        self._keep(~(self._lifts & np.isin(self._owners, owners[misses > 0])))
        rows = rows * np.sign(misses)[:, None]
        self._rows = np.vstack([self._rows, rows])
        self._needs = np.append(self._needs, np.abs(misses) + rows @ self.change)
        self._owners = np.append(self._owners, owners)
        self._lifts = np.append(self._lifts, misses > 0)

        # The dual of minimising ‖change‖² + Σ shortfall² / give is non-negative least squares.
        give = self._give[self._owners]
        upper = linalg.cholesky(self._rows @ self._rows.T + np.diag(give))
        wanted = linalg.solve_triangular(upper, self._needs, trans="T")
        amplitudes, _ = optimize.nnls(upper, wanted, maxiter=100 * wanted.size)
        self.change, self.cost = amplitudes @ self._rows, float(amplitudes @ self._needs)
        self.yielded[:] = 0
        np.maximum.at(self.yielded, self._owners, amplitudes * give)
        self._keep(amplitudes > 0)

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        self._rows, self._needs = self._rows[kept], self._needs[kept]
        self._owners, self._lifts = self._owners[kept], self._lifts[kept]


class Adjuster:
    """Adds wavelets to one accelerogram. Oscillators are numbered through all the `bounds`."""

    def __init__(self, acceleration: Array, dt_s: float, bounds: Sequence[Bounds]) -> None:
        self._start, self._dt_s = acceleration, dt_s
        self.oscillators = Oscillators(acceleration.size, dt_s, bounds)
        self._wavelets = _Wavelets(acceleration, dt_s, self.oscillators)
        self._least = np.concatenate([each.least for each in bounds])
        self._most = np.concatenate([each.most for each in bounds])
        self._give = np.concatenate([each.give for each in bounds])

    def adjusted(
        self,
        *,
        lift: Lift | None = None,
        settle: Callable[[Array], Array] = np.asarray,
        most_cost: float = math.inf,
    ) -> Adjusted:
        """`settle` has the last word in every round. It gives up once it costs over `most_cost`."""
        asked = _Inequalities(self._wavelets.envelope.size, self._give)
        settled = _SETTLED * (self._most - self._least).min()
        record = settle(self._start)
        if lift:
            self._lift(asked, record, lift)
        for count in range(_MOST_ROUNDS):
            record = settle(self._start + self._wavelets.acceleration(asked.change))
            peaks, times_s = self.oscillators.peaks(record)
            misses = np.clip(np.abs(peaks), self._least, self._most) - np.abs(peaks)
            excess = np.abs(misses) - asked.yielded
            if excess.max() < settled or asked.cost > most_cost:
                break
            if lift and count < _ROUNDS_FOR_A_LIFT:
                excess[misses > 0] = 0
            # Neighbours ask for nearly the same wavelet, so take the worst and a few in turn.
            is_due = excess == ndimage.maximum_filter1d(excess, _NEIGHBOURS)
            is_due[count % _NEIGHBOURS :: _NEIGHBOURS] = True
            chosen = np.flatnonzero(is_due & (excess > settled / 2))
            if chosen.size:
                rows = self._wavelets.rows(chosen, times_s[chosen])
                asked.add(chosen, rows * np.sign(peaks[chosen, None]), misses[chosen])
        return Adjusted(record, asked.cost)

    def _lift(self, asked: _Inequalities, record: Array, lift: Lift) -> None:
        chosen = np.array([lift.oscillator])
        response = self.oscillators.response(record, lift.oscillator)[lift.sample]
        if abs(response) < self._least[lift.oscillator]:
            rows = self._wavelets.rows(chosen, np.array([lift.sample * self._dt_s]))
            asked.add(chosen, rows * np.sign(response), self._least[chosen] - abs(response))
