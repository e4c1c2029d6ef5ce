"""What a spectral match is to reach, in which band, and how near a record comes to that."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic._required import RequiredSpectrum
from quake_seismic._wavelets import ringing_s
from quake_seismic.conditioning import _LOWEST_CORNER_HZ, _require_playable, band_gain, condition
from quake_seismic.fitting import round_down
from quake_seismic.record import Component, Record
from quake_seismic.spectra import response_spectrum

Band = tuple[float, float]

USUAL_WIDTH = 0.4  # of a tolerance
_USUAL_LOW = 0.9
_LEAST_WIDTH = 0.05
_ROOM = 0.075  # of the tolerance, at each end
_WEAK_GAIN = 0.8
_WIDER = 2.0  # a corner this far from a frequency takes 0.4 % off it
_LEAST_PERIODS = 2  # of the lowest frequency, that a record must last
_HIGHEST_SHARE = 0.4  # of the sampling rate
_MOST_CYCLES = 8_000  # of the highest frequency
_MOST_SAMPLES = 400_000


class Ratios(NamedTuple):
    """Of a record's spectrum to the required one."""

    frequencies_hz: Array
    values: Array

    def excess(self, tolerance: Band) -> Array:
        """The factor by which each is outside the tolerance. Within it, that is at most 1."""
        return np.maximum(tolerance[0] / self.values, self.values / tolerance[1])

    def within(self, tolerance: Band) -> bool:
        return bool(self.excess(tolerance).max() <= 1)


@dataclass(frozen=True)
class Goal:
    """`played_hz` is the band of the filter that the record will be played through."""

    spectrum: RequiredSpectrum
    tolerance: Band
    played_hz: Band
    tick_s: float

    def __post_init__(self) -> None:
        _require_playable(self.played_hz, self.tick_s)
        if self.width < _LEAST_WIDTH - 1e-9:
            raise InputError(
                f"the tolerance is {self.tolerance[0]:g} to {self.tolerance[1]:g}, but a match "
                f"needs its ends {_LEAST_WIDTH:g} apart or more. Widen --tolerance"
            )

    @cached_property
    def judged_hz(self) -> Array:
        """Raises `InputError` if the spectrum covers none of the band."""
        return self.spectrum.frequencies_hz(self.played_hz)

    @property
    def band_hz(self) -> Band:
        return float(self.judged_hz[0]), float(self.judged_hz[-1])

    @property
    def roomy(self) -> Band:
        """The tolerance, less some room for the table's own error."""
        return self.tolerance[0] + _ROOM * self.width, self.tolerance[1] - _ROOM * self.width

    def filters_hz(self) -> list[Band]:
        """The band to be played in, then the same with one corner or both moved out of the way."""
        (low_hz, high_hz), (first_hz, last_hz) = self.played_hz, self.band_hz
        lows_hz, highs_hz = [low_hz], [high_hz]
        if is_weak(first_hz, self.played_hz):
            lows_hz.append(max(round_down(first_hz / _WIDER), _LOWEST_CORNER_HZ))
        if is_weak(last_hz, self.played_hz):
            highs_hz.append(min(round_down(last_hz * _WIDER), 0.25 / self.tick_s))
        return [(low, high) for high in highs_hz for low in lows_hz]

    def ratios(self, acceleration: Array, dt_s: float, frequencies_hz: Array) -> Ratios:
        reached_m_s2 = response_spectrum(acceleration, dt_s, 1 / frequencies_hz)
        return Ratios(frequencies_hz, reached_m_s2 / self.spectrum.m_s2(frequencies_hz))

    def as_played(self, acceleration: Array, dt_s: float, band_hz: Band) -> Ratios:
        motion = condition(as_record(acceleration, dt_s), self.tick_s, band_hz)
        return self.ratios(motion.acceleration[:, 0], self.tick_s, self.judged_hz)

    def require_suitable(self, record: Record) -> None:
        """Raises `InputError` if the record is too short, too coarse or too long for the band."""
        low_hz, high_hz = self.band_hz
        duration_s = max(component.end_s for component in record.components)
        if duration_s * low_hz < _LEAST_PERIODS:
            raise InputError(
                f"{record.name} lasts {duration_s:.3g} s, but a match at {low_hz:.3g} Hz needs "
                f"{_LEAST_PERIODS / low_hz:.3g} s. Raise the low end of --band"
            )
        if high_hz * record.dt_s > _HIGHEST_SHARE * (1 + 1e-9):
            raise InputError(
                f"{record.name} has a step of {record.dt_s:.3g} s, so it can be matched up to "
                f"{_HIGHEST_SHARE / record.dt_s:.3g} Hz, not {high_hz:.3g}. Lower the top of --band"
            )
        longest_s = min(_MOST_CYCLES / high_hz, _MOST_SAMPLES * record.dt_s)
        if duration_s + ringing_s(low_hz) > longest_s:
            raise InputError(
                f"{record.name} lasts {duration_s:.0f} s, and {low_hz:.3g} Hz rings for "
                f"{ringing_s(low_hz):.0f} s more. The limit is {longest_s:.0f} s in all: "
                f"{_MOST_CYCLES} cycles at {high_hz:.3g} Hz, or {_MOST_SAMPLES} samples. "
                "Give --trim, or a narrower --band"
            )

    @property
    def width(self) -> float:
        """Of the tolerance, but no more than the usual."""
        return min(self.tolerance[1] - self.tolerance[0], USUAL_WIDTH)

    def level(self, share: float) -> float:
        """So far up the tolerance. Of a wide one, only the part nearest to the usual counts."""
        low, high = self.tolerance
        return max(low, min(_USUAL_LOW, high - self.width)) + share * self.width


def is_weak(frequency_hz: float, filter_hz: Band) -> bool:
    """Whether it is at a corner of the filter."""
    return bool(band_gain(np.array(frequency_hz), filter_hz) < _WEAK_GAIN)


def grid_hz(band_hz: Band, steps_an_octave: float) -> Array:
    steps = math.ceil(steps_an_octave * math.log2(band_hz[1] / band_hz[0]))
    return np.geomspace(*band_hz, steps + 1)


def as_record(acceleration: Array, dt_s: float) -> Record:
    return Record("matched", (Component("x", "x", dt_s, acceleration),))
