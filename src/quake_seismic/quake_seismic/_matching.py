"""Matching an accelerogram to a required spectrum, both as it is written and as it is played.

A smooth scaling of its Fourier amplitudes does most of the work, and wavelets do the rest. Playing
filters a record, with a gain of one half at each corner of its band. So the wavelets also hold the
filtered record's spectrum within the tolerance, as long as that leaves the record its character.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic._required import RequiredSpectrum
from quake_seismic._rest import at_rest
from quake_seismic._wavelets import Adjuster, Bounds, Lift, Oscillators, ringing_s
from quake_seismic.conditioning import band_gain, condition, correct_baseline
from quake_seismic.record import Component, Record
from quake_seismic.spectra import response_spectrum

Band = tuple[float, float]

CORRELATION = 0.7  # under which a record has lost much of its character
_LEAST_PERIODS = 2  # of the lowest frequency, that a record must last
_HIGHEST_SHARE = 0.4  # of the sampling rate
_MOST_CYCLES = 8_000  # of the highest frequency
_MOST_SAMPLES = 400_000

_STEPS_AN_OCTAVE = 48  # and more for a tolerance that is narrower than the usual
_CHECKS_AN_OCTAVE = 192
_USUAL_LOW, _USUAL_WIDTH = 0.9, 0.4
_AIM_FLOOR, _AIM, _AIM_CEILING = 0.2, 0.4, 0.7  # as shares of the way up the tolerance
_ROOM = 0.1  # of the tolerance, at each end, that a played record should leave for the table
_WRITTEN_GIVE = 1e-6
_FIRM, _SOFT = 1e-4, 1e-3  # the give of the bounds as played
_HOPELESS_COST = 3.0

_SCALINGS = 3
_SMOOTHING_OCTAVES = 1 / 8
_REST_CORNER = 0.45  # of the lowest frequency
_SHARES_ABOVE = (0.4, 0.55, 0.75, 1.0)
_AMPLE_CORRELATION = 0.92

_CORNER_REACH = 1.5  # the ratio of frequencies within which an oscillator feels a corner
_CORNER_OCTAVES = 0.75
_WEAK_GAIN = 0.8
_INSTANTS = 4


class Ratios(NamedTuple):
    """Of a record's spectrum to the required one."""

    frequencies_hz: Array
    values: Array

    def outside_hz(self, tolerance: Band) -> Array:
        is_within = (tolerance[0] <= self.values) & (self.values <= tolerance[1])
        return self.frequencies_hz[~is_within]

    def within(self, tolerance: Band) -> bool:
        return not self.outside_hz(tolerance).size


class Match(NamedTuple):
    """`played` has the ratios for each of the goal's `played_hz`."""

    acceleration: Array
    correlation: float
    written: Ratios
    played: tuple[Ratios, ...]


@dataclass(frozen=True)
class Goal:
    """The match is in the first of the bands `played_hz`, and is to last when played in each."""

    spectrum: RequiredSpectrum
    tolerance: Band
    played_hz: tuple[Band, ...]
    tick_s: float

    @cached_property
    def band_hz(self) -> Band:
        return self.covered_hz(self.played_hz[:1])

    def covered_hz(self, bands_hz: Sequence[Band]) -> Band:
        """What the spectrum covers of these bands. Raises `InputError`."""
        judged_hz = np.concatenate([self.spectrum.frequencies_hz(band) for band in bands_hz])
        return float(judged_hz.min()), float(judged_hz.max())

    def ratios(self, acceleration: Array, dt_s: float, frequencies_hz: Array) -> Ratios:
        reached_m_s2 = response_spectrum(acceleration, dt_s, 1 / frequencies_hz)
        return Ratios(frequencies_hz, reached_m_s2 / self.spectrum.m_s2(frequencies_hz))

    def as_played(self, acceleration: Array, dt_s: float, band_hz: Band, at_hz: Array) -> Ratios:
        motion = condition(_as_record(acceleration, dt_s), self.tick_s, band_hz)
        return self.ratios(motion.acceleration[:, 0], self.tick_s, at_hz)

    def require_suitable(self, record: Record) -> None:
        """Raises `InputError` if the record is too short, too coarse or too long for the band."""
        low_hz, high_hz = self.band_hz
        duration_s = max(component.end_s for component in record.components)
        if duration_s * low_hz < _LEAST_PERIODS:
            raise InputError(
                f"{record.name} lasts {duration_s:.3g} s, but a match at {low_hz:.3g} Hz needs "
                f"{_LEAST_PERIODS / low_hz:.3g} s. Raise the low end of --band, or take a longer one"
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
    def _width(self) -> float:
        return min(self.tolerance[1] - self.tolerance[0], _USUAL_WIDTH)

    def _level(self, share: float) -> float:
        """So far up the tolerance. Of a wide one, only the part nearest to the usual counts."""
        low, high = self.tolerance
        return max(low, min(_USUAL_LOW, high - self._width)) + share * self._width


def match(acceleration: Array, dt_s: float, goal: Goal) -> Match:
    """The best of a few attempts, each of which asks less of the record as played.

    The caller judges it: it may miss the tolerance. The record must pass `require_suitable`.
    """
    level = correct_baseline(_as_record(acceleration, dt_s)).components[0].acceleration
    checked_hz = np.union1d(
        _grid_hz(goal.band_hz, _CHECKS_AN_OCTAVE), goal.spectrum.frequencies_hz(goal.band_hz)
    )
    attempts: list[Match] = []
    enough = CORRELATION
    for played_hz, give in _attempts(goal):
        if any(all(_merits(each, goal, enough)[: 2 + 2 * len(played_hz)]) for each in attempts):
            break
        bounds = [_written_bounds(goal, dt_s, played_hz)]
        bounds += [_played_bounds(goal, band_hz, give) for band_hz in played_hz]
        covered_hz = goal.covered_hz(played_hz or goal.played_hz[:1])
        settle = partial(at_rest, dt_s=dt_s, corner_hz=_REST_CORNER * covered_hz[0])
        record = settle(_scaled(level, dt_s, goal, covered_hz))
        enough = min(enough, 0.85 * _correlation(record, acceleration))
        record = _eased_at_corners(record, dt_s, bounds)
        most_cost = _HOPELESS_COST if played_hz else math.inf
        record, _ = Adjuster(record, dt_s, bounds).adjusted(settle=settle, most_cost=most_cost)
        played = tuple(
            goal.as_played(record, dt_s, band_hz, goal.spectrum.frequencies_hz(band_hz))
            for band_hz in goal.played_hz
        )
        written = goal.ratios(record, dt_s, checked_hz)
        attempts.append(Match(record, _correlation(record, acceleration), written, played))
    return max(attempts, key=lambda each: (*_merits(each, goal, enough), each.correlation))


def _attempts(goal: Goal) -> Iterator[tuple[tuple[Band, ...], float]]:
    """The bands in which the record is to be played, and the give of its bounds there."""
    for count in range(len(goal.played_hz), 0, -1):
        yield goal.played_hz[:count], _FIRM
        yield goal.played_hz[:count], _SOFT
    yield (), 0.0


def _merits(attempt: Match, goal: Goal, enough_correlation: float) -> tuple[bool, ...]:
    """What matters most comes first."""
    room = _ROOM * goal._width
    roomy = goal.tolerance[0] + room, goal.tolerance[1] - room
    return (
        attempt.written.within(goal.tolerance),
        attempt.correlation >= enough_correlation,
        *(ratios.within(limits) for ratios in attempt.played for limits in (goal.tolerance, roomy)),
    )


def _written_bounds(goal: Goal, dt_s: float, played_hz: Sequence[Band]) -> Bounds:
    """Low in the tolerance, but for where a filter will take much away."""
    steps = min(_STEPS_AN_OCTAVE * _USUAL_WIDTH / goal._width, _CHECKS_AN_OCTAVE)
    frequencies_hz = _grid_hz(goal.band_hz, steps)
    gain = np.ones(frequencies_hz.size)
    for band_hz in played_hz:
        for reach in (_CORNER_REACH, 1 / _CORNER_REACH):
            gain = np.minimum(gain, band_gain(frequencies_hz * reach, band_hz))
    ceiling = goal.tolerance[1] - 0.005 - 0.025 * goal._width  # a peak may fall between samples
    most = np.clip(ceiling, goal._level(_AIM), goal._level(_AIM_CEILING) / gain)
    return Bounds(
        partial(_between_samples, dt_s=dt_s),
        frequencies_hz,
        goal.spectrum.m_s2(frequencies_hz),
        np.full(gain.size, goal._level(_AIM_FLOOR)),
        most,
        np.full(gain.size, _WRITTEN_GIVE),
    )


def _played_bounds(goal: Goal, band_hz: Band, give: float) -> Bounds:
    frequencies_hz = goal.spectrum.frequencies_hz(band_hz)
    each = np.ones(frequencies_hz.size)
    return Bounds(
        partial(band_gain, band_hz=band_hz),
        frequencies_hz,
        goal.spectrum.m_s2(frequencies_hz),
        each * goal._level(_AIM_FLOOR),
        each * goal._level(_AIM_CEILING),
        each * give,
    )


def _between_samples(frequencies_hz: Array, dt_s: float) -> Array:
    """The gain of straight lines between samples, which a response spectrum assumes."""
    return np.sinc(frequencies_hz * dt_s) ** 2


def _scaled(level: Array, dt_s: float, goal: Goal, band_hz: Band) -> Array:
    """With its Fourier amplitudes scaled by a smooth curve, and every phase kept."""
    frequencies_hz = _grid_hz(band_hz, _STEPS_AN_OCTAVE / 2)
    aim_m_s2 = goal._level(_AIM) * goal.spectrum.m_s2(frequencies_hz)
    each = np.ones(frequencies_hz.size)
    bounds = Bounds(partial(_between_samples, dt_s=dt_s), frequencies_hz, aim_m_s2, *[each] * 3)
    oscillators = Oscillators(level.size, dt_s, [bounds])
    spectrum = fft.rfft(level, oscillators.size)
    octaves = np.log2(np.maximum(oscillators.bins_hz, oscillators.bins_hz[1]) / band_hz[1])
    is_above = np.clip(2 * octaves, 0, 1)
    power = np.abs(spectrum) ** 2 * (oscillators.bins_hz >= band_hz[0]) * (1 - is_above)

    record, log_gains = level, np.zeros(each.size)
    for _ in range(_SCALINGS):
        misses = -np.log(np.abs(oscillators.peaks(record)[0]))
        log_gains += ndimage.gaussian_filter1d(misses, _SMOOTHING_OCTAVES * _STEPS_AN_OCTAVE / 2)
        gain = np.exp(np.interp(octaves, np.log2(frequencies_hz / band_hz[1]), log_gains))
        # Above the band, the mean gain keeps the most correlation, and less keeps the peak low.
        mean = np.average(gain, weights=power)
        for share in _SHARES_ABOVE:
            above = np.clip(gain[-1], share * mean, mean)
            blended = gain * (1 - is_above) + above * is_above
            record = fft.irfft(spectrum * blended, oscillators.size)[: level.size]
            if _correlation(record, level) >= _AMPLE_CORRELATION:
                break
        record = at_rest(record, dt_s, _REST_CORNER * band_hz[0])
    return record


def _eased_at_corners(record: Array, dt_s: float, bounds: Sequence[Bounds]) -> Array:
    """With the bounds met around each corner of a filter, by the cheapest of several instants.

    There the filter halves a resonance, which the tolerance cannot make up for. The peak must come
    of a pulse, most of which the filter passes, and a record has few instants that suit one.
    """
    written, *played = bounds
    corners_hz = set()
    for index, each in enumerate(played):
        for corner_hz in each.frequencies_hz[[0, -1]]:
            if each.gain(corner_hz) < _WEAK_GAIN and corner_hz not in corners_hz:
                corners_hz.add(corner_hz)
                others = [*played[:index], *played[index + 1 :]]
                near = [_around(corner_hz, b, 1) for b in (each, *others)]
                near.insert(1, _around(corner_hz, written, 3))
                record = _cheapest_lift(record, dt_s, [b for b in near if b.frequencies_hz.size])
    return record


def _around(corner_hz: float, bounds: Bounds, step: int) -> Bounds:
    """Every `step`th of the bounds that are near to a frequency, the nearest first."""
    octaves = np.abs(np.log2(bounds.frequencies_hz / corner_hz))
    return bounds.only(np.argsort(octaves)[: np.sum(octaves < _CORNER_OCTAVES) : step])


def _cheapest_lift(record: Array, dt_s: float, bounds: Sequence[Bounds]) -> Array:
    """Lifts the first oscillator, which is at the corner. The next bounds are the unfiltered."""
    adjuster = Adjuster(record, dt_s, bounds)
    filtered = adjuster.oscillators.response(record, 0)[: record.size]
    sizes = np.abs(filtered)
    half_cycle = math.ceil(0.5 / bounds[0].frequencies_hz[0] / dt_s)
    crests = np.flatnonzero(sizes == ndimage.maximum_filter1d(sizes, half_cycle | 1))
    scores = [sizes]
    if len(bounds) > 1:
        whole = adjuster.oscillators.response(record, bounds[0].frequencies_hz.size)
        scores.append(sizes - np.sign(filtered) * whole[: record.size] / 2)
    samples = [crests[np.argsort(-score[crests])[:_INSTANTS]] for score in scores]
    least_cost = _HOPELESS_COST
    for sample in dict.fromkeys(np.concatenate(samples).tolist()):
        trial = adjuster.adjusted(lift=Lift(0, sample), most_cost=least_cost)
        if trial.cost < least_cost:
            record, least_cost = trial
    return record


def _grid_hz(band_hz: Band, steps_an_octave: float) -> Array:
    steps = math.ceil(steps_an_octave * math.log2(band_hz[1] / band_hz[0]))
    return np.geomspace(*band_hz, steps + 1)


def _correlation(one: Array, other: Array) -> float:
    return float(np.corrcoef(one, other)[0, 1])


def _as_record(acceleration: Array, dt_s: float) -> Record:
    return Record("matched", (Component("x", "x", dt_s, acceleration),))
