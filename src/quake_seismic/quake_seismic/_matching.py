"""Matching an accelerogram to a required spectrum, both as it is written and as it is played.

A smooth scaling of its Fourier amplitudes does most of the work, and wavelets do the rest. Playing
filters a record, with a gain of one half at each corner of its band. So the wavelets also hold the
filtered record's spectrum within the tolerance, as long as that leaves the record its character.
"""

import math
from collections.abc import Mapping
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
from quake_seismic.conditioning import _LOWEST_CORNER_HZ, band_gain, condition, correct_baseline
from quake_seismic.fitting import round_down
from quake_seismic.record import Component, Record
from quake_seismic.spectra import response_spectrum

Band = tuple[float, float]

CORRELATION = 0.7  # under which a record has lost much of its character
_KEPT_CORRELATION = 0.85  # of the scaled record's, where that is itself near to the above
_LEAST_PERIODS = 2  # of the lowest frequency, that a record must last
_HIGHEST_SHARE = 0.4  # of the sampling rate
_MOST_CYCLES = 8_000  # of the highest frequency
_MOST_SAMPLES = 400_000

_STEPS_AN_OCTAVE = 48  # and more for a tolerance that is narrower than the usual
_MOST_STEPS_AN_OCTAVE = 144
_CHECKS_AN_OCTAVE = 192
_USUAL_LOW, _USUAL_WIDTH = 0.9, 0.4
_AIM_FLOOR, _AIM, _AIM_CEILING = 0.2, 0.4, 0.7  # as shares of the way up the tolerance
_ROOM = 0.075  # of the tolerance, at each end, that a played record should leave for the table
_LAST_FLOOR, _LAST_CEILING = 0.15, 0.9  # when the written record alone is bounded
_CEILING_ROOM = 0.055
_LEAST_SMOOTHING = 0.992
_WRITTEN_GIVE = 1e-6
_PLAYED_GIVES = (1e-4, 1e-3)  # firm and soft
_NUDGE_GIVE = 1e-2
_PASS_GIVE = 1e-4
_MOST_CORRECTIONS = 3
_MOST_PASSES = 8
_WIDER = 2.0  # a corner this far from a frequency takes 0.4 % off it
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

    def excess(self, tolerance: Band) -> Array:
        """The factor by which each is outside the tolerance. Within it, that is at most 1."""
        return np.maximum(tolerance[0] / self.values, self.values / tolerance[1])

    def within(self, tolerance: Band) -> bool:
        return bool(self.excess(tolerance).max() <= 1)


class Match(NamedTuple):
    """`written` is checked on a fine grid, and `played` where a run with the goal's band is."""

    acceleration: Array
    correlation: float
    written: Ratios
    played: Ratios


@dataclass(frozen=True)
class Goal:
    """`played_hz` is the band of the filter that the record will be played through."""

    spectrum: RequiredSpectrum
    tolerance: Band
    played_hz: Band
    tick_s: float

    def __post_init__(self) -> None:
        (low_hz, high_hz), highest_hz = self.played_hz, 0.25 / self.tick_s
        if not _LOWEST_CORNER_HZ <= low_hz < high_hz <= highest_hz:
            raise InputError(
                f"the band is {low_hz:g} to {high_hz:g} Hz, but must rise, and lie within "
                f"{_LOWEST_CORNER_HZ:g} to {highest_hz:g} Hz"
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
        return self.tolerance[0] + _ROOM * self._width, self.tolerance[1] - _ROOM * self._width

    def filters_hz(self) -> list[Band]:
        """The band to be played in, then the same with one corner or both moved out of the way."""
        (low_hz, high_hz), (first_hz, last_hz) = self.played_hz, self.band_hz
        lows_hz, highs_hz = [low_hz], [high_hz]
        if _is_weak(first_hz, self.played_hz):
            lows_hz.append(max(round_down(first_hz / _WIDER), _LOWEST_CORNER_HZ))
        if _is_weak(last_hz, self.played_hz):
            highs_hz.append(min(round_down(last_hz * _WIDER), 0.25 / self.tick_s))
        return [(low, high) for high in highs_hz for low in lows_hz]

    def ratios(self, acceleration: Array, dt_s: float, frequencies_hz: Array) -> Ratios:
        reached_m_s2 = response_spectrum(acceleration, dt_s, 1 / frequencies_hz)
        return Ratios(frequencies_hz, reached_m_s2 / self.spectrum.m_s2(frequencies_hz))

    def as_played(self, acceleration: Array, dt_s: float, band_hz: Band) -> Ratios:
        motion = condition(_as_record(acceleration, dt_s), self.tick_s, band_hz)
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
    def _width(self) -> float:
        return min(self.tolerance[1] - self.tolerance[0], _USUAL_WIDTH)

    def _level(self, share: float) -> float:
        """So far up the tolerance. Of a wide one, only the part nearest to the usual counts."""
        low, high = self.tolerance
        return max(low, min(_USUAL_LOW, high - self._width)) + share * self._width


class Matches(NamedTuple):
    """`filter_hz` is the band to play them in: the goal's if they last in it. None if none does."""

    by_axis: dict[str, Match]
    filter_hz: Band | None


def match(accelerations: Mapping[str, Array], dt_s: float, goal: Goal) -> Matches:
    """The caller judges them: as written, they may miss the tolerance.

    Their record must pass the goal's `require_suitable`.
    """
    matchers = {axis: _Matcher(values, dt_s, goal) for axis, values in accelerations.items()}
    filters_hz = goal.filters_hz()
    for filter_hz in filters_hz:
        by_axis = {}
        for axis, matcher in matchers.items():
            if not (matched := matcher.through(filter_hz)):
                break
            by_axis[axis] = matched
        else:
            return Matches(by_axis, filter_hz)
    by_axis = {axis: matcher.as_written() for axis, matcher in matchers.items()}
    played = (goal.as_played(each.acceleration, dt_s, filters_hz[-1]) for each in by_axis.values())
    lasts = all(ratios.within(goal.tolerance) for ratios in played)
    return Matches(by_axis, filters_hz[-1] if lasts else None)


class _Matcher:
    """The attempts at one component."""

    def __init__(self, original: Array, dt_s: float, goal: Goal) -> None:
        self._original, self._dt_s, self._goal = original, dt_s, goal
        level = correct_baseline(_as_record(original, dt_s)).components[0].acceleration
        self._scaled = _scaled(level, dt_s, goal)
        self._enough = min(CORRELATION, _KEPT_CORRELATION * _correlation(self._scaled, original))
        self._settle = partial(at_rest, dt_s=dt_s, corner_hz=_REST_CORNER * goal.band_hz[0])

    def through(self, filter_hz: Band) -> Match | None:
        """Within the tolerance as written and through this filter, if it keeps its character."""
        goal = self._goal
        written = _written_bounds(goal, self._dt_s, filter_hz)
        firm, soft = (_played_bounds(goal, filter_hz, give) for give in _PLAYED_GIVES)
        # Which instants hold the peaks decides the cost, and another start chooses others.
        return (
            self._from(self._scaled, written, firm, filter_hz)
            or self._from(self._nudged, written, firm, filter_hz)
            or self._from(self._nudged, written, soft, filter_hz)
        )

    @cached_property
    def _nudged(self) -> Array:
        """Most of the way to the spectrum, by bounds that yield wherever they would cost much."""
        bounds = _written_bounds(self._goal, self._dt_s, self._goal.played_hz)
        bounds = bounds._replace(give=np.full(bounds.give.size, _NUDGE_GIVE))
        return Adjuster(self._scaled, self._dt_s, [bounds]).adjusted(settle=self._settle)[0]

    def _from(
        self, record: Array, written: Bounds, played: Bounds, filter_hz: Band
    ) -> Match | None:
        goal, dt_s = self._goal, self._dt_s
        for corner_hz in goal.band_hz:
            if _is_weak(corner_hz, filter_hz):
                near = _around(corner_hz, played, 1), _around(corner_hz, written, 3)
                record = _lifted_at_corner(record, dt_s, *near)
        for _ in range(_MOST_CORRECTIONS):
            adjuster = Adjuster(record, dt_s, [written, played])
            record, _ = adjuster.adjusted(settle=self._settle, most_cost=_HOPELESS_COST)
            if _correlation(record, self._original) < self._enough:
                break
            matched = self._judged(record)
            filtered = goal.as_played(record, dt_s, filter_hz)
            if matched.written.within(goal.tolerance) and filtered.within(goal.roomy):
                return matched
            # The wavelets' oscillators know the filter, but not how playing fades a record in.
            exact = goal.ratios(record, dt_s, written.frequencies_hz).values, filtered.values
            peaks = np.split(np.abs(adjuster.oscillators.peaks(record)[0]), [exact[0].size])
            written, played = (
                bounds._replace(required_m_s2=bounds.required_m_s2 * modelled / true)
                for bounds, modelled, true in zip((written, played), peaks, exact, strict=True)
            )
        return None

    def as_written(self) -> Match:
        """By gentle passes, each from the last one's result. That frees peaks that conflict."""
        goal, record = self._goal, self._scaled
        bounds = _written_bounds(goal, self._dt_s, None)
        passes = []
        for _ in range(_MOST_PASSES):
            record, _ = Adjuster(record, self._dt_s, [bounds]).adjusted(settle=self._settle)
            passes.append(self._judged(record))
            if passes[-1].written.within(goal.tolerance):
                break
        return min(passes, key=lambda each: each.written.excess(goal.tolerance).max())

    def _judged(self, record: Array) -> Match:
        goal = self._goal
        checked_hz = np.union1d(_grid_hz(goal.band_hz, _CHECKS_AN_OCTAVE), goal.judged_hz)
        written = goal.ratios(record, self._dt_s, checked_hz)
        played = goal.as_played(record, self._dt_s, goal.played_hz)
        return Match(record, _correlation(record, self._original), written, played)


def _is_weak(frequency_hz: float, filter_hz: Band) -> bool:
    return bool(band_gain(np.array(frequency_hz), filter_hz) < _WEAK_GAIN)


def _written_bounds(goal: Goal, dt_s: float, filter_hz: Band | None) -> Bounds:
    """Low in the tolerance, but for where a filter will take much away."""
    steps = min(_STEPS_AN_OCTAVE * _USUAL_WIDTH / goal._width, _MOST_STEPS_AN_OCTAVE)
    frequencies_hz = _grid_hz(goal.band_hz, steps)
    each = np.ones(frequencies_hz.size)
    least, most, give = goal._level(_LAST_FLOOR), each * goal._level(_LAST_CEILING), _PASS_GIVE
    if filter_hz:
        reached_hz = np.outer([_CORNER_REACH, 1 / _CORNER_REACH], frequencies_hz)
        most = goal._level(_AIM_CEILING) / band_gain(reached_hz, filter_hz).min(axis=0)
        # A peak may fall between samples, and other programs draw curves between them.
        smoothing = np.maximum(_between_samples(frequencies_hz, dt_s), _LEAST_SMOOTHING)
        ceiling = (goal.tolerance[1] - _CEILING_ROOM * goal._width) * smoothing
        most = np.minimum(most, np.maximum(ceiling, goal._level(_AIM_CEILING)))
        least, give = goal._level(_AIM_FLOOR), _WRITTEN_GIVE
    gain = partial(_between_samples, dt_s=dt_s)
    required_m_s2 = goal.spectrum.m_s2(frequencies_hz)
    return Bounds(gain, frequencies_hz, required_m_s2, each * least, most, each * give)


def _played_bounds(goal: Goal, filter_hz: Band, give: float) -> Bounds:
    each = np.ones(goal.judged_hz.size)
    least, most = each * goal._level(_AIM_FLOOR), each * goal._level(_AIM_CEILING)
    gain = partial(band_gain, band_hz=filter_hz)
    return Bounds(
        gain, goal.judged_hz, goal.spectrum.m_s2(goal.judged_hz), least, most, each * give
    )


def _between_samples(frequencies_hz: Array, dt_s: float) -> Array:
    """The gain of straight lines between samples, which a response spectrum assumes."""
    return np.sinc(frequencies_hz * dt_s) ** 2


def _scaled(level: Array, dt_s: float, goal: Goal) -> Array:
    """With its Fourier amplitudes scaled by a smooth curve, and every phase kept."""
    band_hz = goal.band_hz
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


def _around(corner_hz: float, bounds: Bounds, step: int) -> Bounds:
    """Every `step`th of the bounds that are near to a frequency, the nearest first."""
    octaves = np.abs(np.log2(bounds.frequencies_hz / corner_hz))
    return bounds.only(np.argsort(octaves)[: np.sum(octaves < _CORNER_OCTAVES) : step])


def _lifted_at_corner(record: Array, dt_s: float, played: Bounds, written: Bounds) -> Array:
    """With these bounds met by the cheapest of several instants. The first of each is the corner's.

    There the filter halves a resonance, which the tolerance cannot make up for. The peak must come
    of a pulse, most of which the filter passes, and a record has few instants that suit one.
    """
    adjuster = Adjuster(record, dt_s, [played, written])
    filtered = adjuster.oscillators.response(record, 0)[: record.size]
    sizes = np.abs(filtered)
    half_cycle = math.ceil(0.5 / played.frequencies_hz[0] / dt_s)
    crests = np.flatnonzero(sizes == ndimage.maximum_filter1d(sizes, half_cycle | 1))
    whole = adjuster.oscillators.response(record, played.frequencies_hz.size)[: record.size]
    scores = sizes, sizes - np.sign(filtered) * whole / 2  # a resonance has none of the second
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
