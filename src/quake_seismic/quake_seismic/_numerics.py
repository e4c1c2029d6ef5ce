"""Closed forms for the few SciPy calls that every command would make.

Importing `scipy.signal`, `scipy.interpolate` and `scipy.integrate` takes several times as long as
reading and measuring a record. The tests hold each function here to its counterpart in SciPy.
"""

import math

import numpy as np

from quake_description.arrays import Array


def running_integral(values: Array, dt_s: float) -> Array:
    """By the trapezoidal rule, from zero: y[n + 1] = y[n] + dt·(x[n] + x[n + 1]) / 2."""
    areas = dt_s * (values[1:] + values[:-1]) / 2
    return np.concatenate([[0.0], np.cumsum(areas)])


def detrended(values: Array) -> Array:
    """Less the straight line that fits best by least squares."""
    level = values - values.mean()
    if values.size < 2:
        return level
    from_middle = np.arange(values.size) - (values.size - 1) / 2
    slope = (from_middle @ level) / (from_middle @ from_middle)
    return level - slope * from_middle


def cosine_taper(size: int, share: float) -> Array:
    """Tukey's window: half a cosine from 0 to 1 over `share` of the length, at each end."""
    if size < 2:
        return np.ones(size)
    samples = np.arange(size)
    from_end = np.minimum(samples, samples[::-1])
    progress = np.minimum(from_end / (share * (size - 1)), 1)
    return (1 - np.cos(math.pi * progress)) / 2


def fast_fft_size(least: int) -> int:
    """The smallest 2ⁱ·3ʲ·5ᵏ that is at least `least`."""
    sizes = []
    for threes in range(math.ceil(math.log(least, 3)) + 1):
        for fives in range(math.ceil(math.log(least, 5)) + 1):
            odd = 3**threes * 5**fives
            twos = ((least - 1) // odd).bit_length()
            sizes.append(odd * 2**twos)
    return min(sizes)


class PeriodicSpline:
    """Cubic interpolation of periodic signals, given by their spectra, at fixed `positions`.

    A period has `size` samples, and the positions count in samples. The spline is Σ c[k]·B(x − k),
    where B is the cubic B-spline. At the samples that is c smoothed by (1, 4, 1) / 6, so c is the
    signal with its spectrum divided by (2 + cos ω) / 3, for ω in radians a sample.
    """

    def __init__(self, size: int, positions: Array) -> None:
        self._size = size
        self._smoothing = (2 + np.cos(math.tau * np.fft.rfftfreq(size))) / 3
        before = np.floor(positions)
        self._neighbours = (before.astype(int) + np.arange(-1, 3)[:, None]) % size
        past = positions - before
        left = 1 - past
        self._weights = np.array(
            [
                left**3 / 6,
                2 / 3 - past**2 + past**3 / 2,
                2 / 3 - left**2 + left**3 / 2,
                past**3 / 6,
            ]
        )

    def through(self, spectrum: Array) -> Array:
        """The values of the spline through `numpy.fft.irfft(spectrum, size)`."""
        kept = spectrum[: self._smoothing.size]
        coefficients = np.fft.irfft(kept / self._smoothing[: kept.size], self._size)
        return (self._weights * coefficients[self._neighbours]).sum(axis=0)
