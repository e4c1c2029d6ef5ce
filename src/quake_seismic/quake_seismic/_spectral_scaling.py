"""The first step of a spectral match: a smooth gain, which keeps every phase of the record."""

from functools import partial

import numpy as np
from scipy import fft, ndimage

from quake_description.arrays import Array
from quake_seismic._match_goal import Goal, grid_hz
from quake_seismic._rest import at_rest
from quake_seismic._wavelets import Bounds, Oscillators, between_samples

_AIM = 0.4  # of the way up the tolerance
_STEPS_AN_OCTAVE = 24
_SMOOTHING_STEPS = 3
_SCALINGS = 3
_REST_CORNER = 0.45  # of the lowest frequency
_SHARES_ABOVE = (0.7, 0.5, 0.35, 0.25)
_AMPLE_CORRELATION = 0.92
_AMPLIFICATION = 2.0  # a spectrum's top is at least so many times an earthquake's own peak


def scaled(acceleration: Array, dt_s: float, goal: Goal) -> Array:
    """With a spectrum that follows the required one on average, and at rest."""
    frequencies_hz = grid_hz(goal.band_hz, _STEPS_AN_OCTAVE)
    aim_m_s2 = goal.level(_AIM) * goal.spectrum.m_s2(frequencies_hz)
    ones = np.ones(frequencies_hz.size)
    bounds = Bounds(partial(between_samples, dt_s=dt_s), frequencies_hz, aim_m_s2, ones, ones, ones)
    oscillators = Oscillators(acceleration.size, dt_s, [bounds])
    spectrum = fft.rfft(acceleration, oscillators.size)
    low_hz, high_hz = goal.band_hz
    octaves = np.log2(np.maximum(oscillators.bins_hz, oscillators.bins_hz[1]) / high_hz)
    above = np.clip(2 * octaves, 0, 1)
    power = np.abs(spectrum) ** 2 * (oscillators.bins_hz >= low_hz) * (1 - above)

    record, log_gains = acceleration, np.zeros(ones.size)
    for _ in range(_SCALINGS):
        misses = -np.log(np.abs(oscillators.peaks(record)[0]))
        log_gains += ndimage.gaussian_filter1d(misses, _SMOOTHING_STEPS)
        gain = np.exp(np.interp(octaves, np.log2(frequencies_hz / high_hz), log_gains))
        gains = gain * (1 - above), np.average(gain, weights=power) * above
        parts = fft.irfft(spectrum * gains, oscillators.size)[:, : acceleration.size]
        record = settled(_joined(parts, acceleration, aim_m_s2.max() / _AMPLIFICATION), dt_s, goal)
    return record


def settled(acceleration: Array, dt_s: float, goal: Goal) -> Array:
    return at_rest(acceleration, dt_s, _REST_CORNER * goal.band_hz[0])


def correlation(one: Array, other: Array) -> float:
    return float(np.corrcoef(one, other)[0, 1])


def _joined(parts: Array, original: Array, usual_peak_m_s2: float) -> Array:
    """All of the part above the band keeps the most correlation, and less keeps the peak low."""
    within, above = parts
    record = within + above
    for share in _SHARES_ABOVE:
        gentler = within + share * above
        is_high = np.abs(record).max() > usual_peak_m_s2
        if not is_high or correlation(gentler, original) < _AMPLE_CORRELATION:
            break
        record = gentler
    return record
