"""Matching an accelerogram to a required spectrum, both as it is written and as it is played.

A smooth scaling of its Fourier amplitudes does most of the work, and wavelets do the rest. Playing
filters a record, with a gain of one half at each corner of its band. So the wavelets also hold the
filtered record's spectrum within the tolerance, as long as that leaves the record its character.
"""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from quake_description.arrays import Array
from quake_seismic._match_goal import USUAL_WIDTH, Band, Goal, Ratios, as_record, grid_hz, is_weak
from quake_seismic._spectral_scaling import correlation, scaled, settled
from quake_seismic._wavelets import Adjuster, Bounds, Lift, between_samples
from quake_seismic.conditioning import band_gain, correct_baseline

CORRELATION = 0.7  # under which a record has lost much of its character
_KEPT_CORRELATION = 0.85  # the share of the scaled record's that will do, if that is less

_STEPS_AN_OCTAVE = 48  # and more for a tolerance that is narrower than the usual
_MOST_STEPS_AN_OCTAVE = 144
_CHECKS_AN_OCTAVE = 192

# Bounds, as shares of the way up the tolerance.
_AIM_FLOOR, _AIM_CEILING = 0.2, 0.7
_CLEAR_FLOOR = 0.275  # as played, where the filter takes nothing away
_LEAN_FLOOR = 0.125  # as played, when more would cost the record its character
_LAST_FLOOR, _LAST_CEILING = 0.15, 0.9  # when the written record alone is bounded
_CEILING_ROOM = 0.055  # what is left of it near a corner
_LEAST_SMOOTHING = 0.992

_WRITTEN_GIVE = 1e-6
_PLAYED_GIVES = (1e-4, 1e-3)  # firm and soft
_NUDGE_GIVE = 1e-2
_PASS_GIVE = 1e-4
_MOST_CORRECTIONS = 3
_MOST_PASSES = 8
_HOPELESS_COST = 3.0
_RUNAWAY_COST = 30.0

_CORNER_REACH = 1.5  # the ratio of frequencies within which an oscillator feels a corner
_CORNER_OCTAVES = 0.75
_INSTANTS = 4


class Match(NamedTuple):
    """`written` is checked on a fine grid, and `played` where a run with the goal's band is."""

    acceleration: Array
    correlation: float
    written: Ratios
    played: Ratios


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
        level = correct_baseline(as_record(original, dt_s)).components[0].acceleration
        self._scaled = scaled(level, dt_s, goal)
        self._enough = min(CORRELATION, _KEPT_CORRELATION * correlation(self._scaled, original))
        self._settle = partial(settled, dt_s=dt_s, goal=goal)

    def through(self, filter_hz: Band) -> Match | None:
        """Within the tolerance as written and through this filter, if it keeps its character."""
        goal = self._goal
        written = _written_bounds(goal, self._dt_s, filter_hz)
        firm, soft = (_played_bounds(goal, filter_hz, give) for give in _PLAYED_GIVES)
        lean = firm._replace(least=np.full(firm.least.size, goal.level(_LEAN_FLOOR)))
        # Which instants hold the peaks decides the cost, and another start chooses others.
        return (
            self._from(self._scaled, written, firm, filter_hz)
            or self._from(self._nudged, written, firm, filter_hz)
            or self._from(self._scaled, written, lean, filter_hz)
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
            if is_weak(corner_hz, filter_hz):
                near = _around(corner_hz, played, 1), _around(corner_hz, written, 3)
                record = _lifted_at_corner(record, dt_s, *near)
        for _ in range(_MOST_CORRECTIONS):
            adjuster = Adjuster(record, dt_s, [written, played])
            record, _ = adjuster.adjusted(settle=self._settle, most_cost=_HOPELESS_COST)
            if correlation(record, self._original) < self._enough:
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
        tolerance = self._goal.tolerance
        bounds = _written_bounds(self._goal, self._dt_s, None)
        record, passes = self._nudged, []
        for _ in range(_MOST_PASSES):
            adjuster = Adjuster(record, self._dt_s, [bounds])
            record, cost = adjuster.adjusted(settle=self._settle, most_cost=_RUNAWAY_COST)
            passes.append(self._judged(record))
            if passes[-1].written.within(tolerance) or cost > _RUNAWAY_COST:
                break
        # Wavelets run away from a spectrum that no motion has. Then their start shows where.
        passes += map(self._judged, (self._nudged, self._scaled))
        return min(passes, key=lambda each: max(each.written.excess(tolerance).max(), 1))

    def _judged(self, record: Array) -> Match:
        goal = self._goal
        checked_hz = np.union1d(grid_hz(goal.band_hz, _CHECKS_AN_OCTAVE), goal.judged_hz)
        written = goal.ratios(record, self._dt_s, checked_hz)
        played = goal.as_played(record, self._dt_s, goal.played_hz)
        return Match(record, correlation(record, self._original), written, played)


def _written_bounds(goal: Goal, dt_s: float, filter_hz: Band | None) -> Bounds:
    """Low in the tolerance, but for where a filter will take much away."""
    steps = min(_STEPS_AN_OCTAVE * USUAL_WIDTH / goal.width, _MOST_STEPS_AN_OCTAVE)
    frequencies_hz = grid_hz(goal.band_hz, steps)
    each = np.ones(frequencies_hz.size)
    least, most, give = goal.level(_LAST_FLOOR), each * goal.level(_LAST_CEILING), _PASS_GIVE
    if filter_hz:
        reached_hz = np.outer([_CORNER_REACH, 1 / _CORNER_REACH], frequencies_hz)
        most = goal.level(_AIM_CEILING) / band_gain(reached_hz, filter_hz).min(axis=0)
        # A peak may fall between samples, and other programs draw curves between them.
        smoothing = np.maximum(between_samples(frequencies_hz, dt_s), _LEAST_SMOOTHING)
        ceiling = (goal.tolerance[1] - _CEILING_ROOM * goal.width) * smoothing
        most = np.minimum(most, np.maximum(ceiling, goal.level(_AIM_CEILING)))
        least, give = goal.level(_AIM_FLOOR), _WRITTEN_GIVE
    gain = partial(between_samples, dt_s=dt_s)
    required_m_s2 = goal.spectrum.m_s2(frequencies_hz)
    return Bounds(gain, frequencies_hz, required_m_s2, each * least, most, each * give)


def _played_bounds(goal: Goal, filter_hz: Band, give: float) -> Bounds:
    each = np.ones(goal.judged_hz.size)
    gain = partial(band_gain, band_hz=filter_hz)
    # More room for the table is cheap, except near a corner.
    floors = np.interp(gain(goal.judged_hz), (0.9, 1), (_AIM_FLOOR, _CLEAR_FLOOR))
    least, most = np.array([*map(goal.level, floors)]), each * goal.level(_AIM_CEILING)
    return Bounds(
        gain, goal.judged_hz, goal.spectrum.m_s2(goal.judged_hz), least, most, each * give
    )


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
