"""A record matched to a required spectrum, and what a rig will make of it: `quake match`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from quake_control.limits import Limits
from quake_description.arrays import Array
from quake_description.errors import InputError, LimitError
from quake_description.options import RunOptions
from quake_runs import _output
from quake_seismic._match_goal import Band, Goal, Ratios
from quake_seismic._matching import CORRELATION, Match, match
from quake_seismic._numerics import detrended, running_integral
from quake_seismic._required import RequiredSpectrum, checked_tolerance, read_spectrum
from quake_seismic.conditioning import condition
from quake_seismic.fitting import round_down
from quake_seismic.motion import Motion
from quake_seismic.record import AXES, Component, Record
from quake_seismic.sources import Source, SourceOptions, load_source

_STILL_M_S2 = 1e-9
_RAISED_CORNERS = (1.5, 2, 3, 4, 6, 8)
_MOST_REMATCHES = 2


@dataclass(frozen=True)
class Matched:
    """`record` is the original, and `filter_hz` the band to play its `matches` in."""

    record: Record
    goal: Goal
    options: RunOptions
    matches: dict[str, Match]
    filter_hz: Band | None

    @classmethod
    def of(
        cls, source: Source, spectrum: RequiredSpectrum, tolerance: Band, options: RunOptions
    ) -> Self:
        """Raises `InputError`, or `LimitError` if the rig has none of the record's axes."""
        rig = options.believed_rig
        record = _movements(source._within(rig._axes, rig.name).prepared())
        goal = Goal(spectrum, tolerance, source.band_hz(rig.band_hz), options.tick_s)
        goal.require_suitable(record)
        return cls._towards(record, goal, options)

    @classmethod
    def _towards(cls, record: Record, goal: Goal, options: RunOptions) -> Self:
        columns = dict(zip(AXES, record.table().T, strict=True))
        axes = sorted(component.axis for component in record.components)
        matches = match({axis: columns[axis] for axis in axes}, record.dt_s, goal)
        return cls(record, goal, options, *matches)

    def refusal(self, *, must_fit: bool) -> LimitError | None:
        """Why it is not to be written, if it misses the tolerance or a rig that it must fit."""
        tolerance = self.goal.tolerance
        if misses := _misses(
            {axis: each.written for axis, each in self.matches.items()}, tolerance
        ):
            return LimitError(
                f"{self.record.name} could not be matched within {tolerance[0]:g} to "
                f"{tolerance[1]:g} of {self.goal.spectrum.name}: {misses}. Nothing was written. "
                "Widen --tolerance, narrow --band, smooth the spectrum, or take another record"
            )
        if must_fit and self._excess:
            return LimitError(f"{self._excess}{self._band_that_fits()}. Nothing was written")
        return None

    def write(self, path: Path) -> None:
        """Whole, or not at all."""
        columns = [each.acceleration for each in self.matches.values()]
        table = np.column_stack([np.arange(columns[0].size) * self.record.dt_s, *columns])
        header = ",".join(["t_s", *(f"a{axis}_m_s2" for axis in self.matches)])
        file = _output.new_file(path).open("x", encoding="utf-8")
        try:
            with file:
                np.savetxt(file, table, "%.10g", ",", header=header, comments="")
        except BaseException:
            path.unlink()
            raise

    def summary(self) -> dict[str, Any]:
        tolerance = self.goal.tolerance
        return {
            "record": self.record.name,
            "spectrum": self.goal.spectrum.name,
            "band_hz": self.goal.band_hz,
            "tolerance": tolerance,
            "within_tolerance": all(m.written.within(tolerance) for m in self.matches.values()),
            "within_tolerance_as_played": not self._misses_as_played(),
            "play_band_hz": self.filter_hz,
            "rig": self.options.believed_rig.name,
            "fits": not self._excess,
            "axes": {axis: self._figures(each) for axis, each in self.matches.items()},
        }

    def lines(self) -> list[str]:
        rows = [["Axis", "Ratio", "As played", "Correlation", "Peak m/s²", "m/s", "m"]]
        for axis, each in self.matches.items():
            figures = self._figures(each).values()
            least, most, played_least, played_most, correlation, *peaks = figures
            ranges = f"{least:.2f} to {most:.2f}", f"{played_least:.2f} to {played_most:.2f}"
            rows.append([axis, *ranges, f"{correlation:.2f}", *(f"{peak:.3g}" for peak in peaks)])
        low_hz, high_hz = self.goal.band_hz
        title = f"{self.record.name} against {self.goal.spectrum.name}"
        title += f", from {low_hz:.3g} to {high_hz:.3g} Hz"
        return [title, "", *_output.table_lines(rows), ""]

    @cached_property
    def notes(self) -> list[str]:
        notes = list(self.record.notes)
        if "z" in self.matches:
            notes.append("The vertical is matched to the same spectrum. --axes can leave it out")
        if weak := [axis for axis, each in self.matches.items() if each.correlation < CORRELATION]:
            notes.append(
                f"In {' and '.join(weak)} the correlation with the original is under "
                f"{CORRELATION}. A record whose spectrum is nearer in shape would change less"
            )
        if all(each.written.within(self.goal.tolerance) for each in self.matches.values()):
            notes += self._how_to_play()
        return notes

    def excess_notes(self) -> list[str]:
        return [self._excess] if self._excess else []

    def _figures(self, matched: Match) -> dict[str, float]:
        velocity = running_integral(matched.acceleration, self.record.dt_s)
        displacement = running_integral(velocity, self.record.dt_s)
        figures = {
            "least_ratio": matched.written.values.min(),
            "most_ratio": matched.written.values.max(),
            "least_ratio_as_played": matched.played.values.min(),
            "most_ratio_as_played": matched.played.values.max(),
            "correlation": matched.correlation,
            "peak_acceleration_m_s2": np.abs(matched.acceleration).max(),
            "peak_velocity_m_s": np.abs(velocity).max(),
            "peak_displacement_m": np.abs(displacement).max(),
        }
        return {name: float(value) for name, value in figures.items()}

    def _misses_as_played(self) -> str:
        played = {axis: each.played for axis, each in self.matches.items()}
        return _misses(played, self.goal.tolerance)

    def _how_to_play(self) -> list[str]:
        band_hz = self.goal.played_hz
        if misses := self._misses_as_played():
            return [
                f"Played from {band_hz[0]:g} to {band_hz[1]:g} Hz, the filter takes it out of the "
                f"tolerance: {misses}{self._band_that_keeps_it()}"
            ]
        if band_hz == self.options.believed_rig.band_hz:
            return []
        return [f"Play it with {_flag(band_hz)} too, as it is made for that band's filter"]

    def _band_that_keeps_it(self) -> str:
        goal = self.goal
        if self.filter_hz is None:
            return ". No other band was found that keeps it. Match it with a wider --tolerance"
        remedy = f". `play {_flag(self.filter_hz)}` keeps it"
        low_hz, high_hz = goal.band_hz
        if replace(goal, played_hz=self.filter_hz).band_hz == goal.band_hz:
            return remedy
        return (
            f"{remedy}, but judges all of that band: give it a spectrum that is cut to periods of "
            f"{1 / high_hz:.3g} to {1 / low_hz:.3g} s"
        )

    def _motion(self, band_hz: Band) -> Motion:
        dt_s = self.record.dt_s
        parts = [Component(axis, axis, dt_s, m.acceleration) for axis, m in self.matches.items()]
        return condition(Record(self.record.name, tuple(parts)), self.goal.tick_s, band_hz)

    @cached_property
    def _limits(self) -> Limits:
        return Limits._of(self.options)

    def _fits(self, motion: Motion) -> bool:
        return all(usage.share <= 1 for usage in self._limits.usage(motion))

    @cached_property
    def _excess(self) -> str:
        """The limit that it breaks and the share of the spectrum that fits, or nothing."""
        motion = self._motion(self.filter_hz or self.goal.played_hz)
        if self._fits(motion):
            return ""
        rig = self.options.believed_rig
        share = self._limits.largest_scale(motion, rig.limits.fit_fraction)
        broken = [usage for usage in self._limits.usage(motion) if not usage.share <= 1]
        # The limit to name is the first that a growing motion would break.
        nearest = self._limits.usage(motion.scaled(share / rig.limits.fit_fraction or 1))
        order = [usage.name for usage in nearest]
        worst = min(broken, key=lambda usage: order.index(usage.name))
        fits = f"{round_down(100 * share):g} % of the spectrum would fit, with headroom"
        return (
            f"Rig '{rig.name}' cannot reach {self.goal.spectrum.name} with a specimen: {worst}. "
            f"{fits if share else 'No share of the spectrum would fit'}"
        )

    def _band_that_fits(self) -> str:
        """Filtering shows which bands may fit. Matching again shows whether one does."""
        goal = self.goal
        lows_hz = [round_down(goal.band_hz[0] * ratio) for ratio in _RAISED_CORNERS]
        bands_hz = [(low, goal.played_hz[1]) for low in lows_hz if 2 * low <= goal.band_hz[1]]
        likely_hz = [band_hz for band_hz in bands_hz if self._fits(self._motion(band_hz))]
        for band_hz in likely_hz[:_MOST_REMATCHES]:
            narrower = replace(goal, played_hz=band_hz)
            again = self._towards(self.record, narrower, self.options)
            if again.filter_hz == band_hz and not again._excess:
                return f". So would all of it with {_flag(band_hz)}"
        return ""


def _movements(record: Record) -> Record:
    """With only the components that a spectrum applies to. Raises `InputError` if there is none."""
    kept, notes = [], list(record.notes)
    for part in record._along_the_axes().components:
        if part.axis not in AXES[:3]:
            notes.append(f"{part.axis} is left out, as the spectrum is not one of rotation")
        elif np.abs(detrended(part.acceleration)).max() < _STILL_M_S2:
            notes.append(f"{part.axis} is left out, as it holds no motion")
        else:
            kept.append(part)
    if not kept:
        raise InputError(f"{record.name} has no motion in x, y or z to match. Take another record")
    return replace(record, components=tuple(kept), notes=tuple(notes))


def _misses(ratios: dict[str, Ratios], tolerance: Band) -> str:
    """Where each axis is outside the tolerance, or nothing."""
    parts = []
    for axis, each in ratios.items():
        excess = each.excess(tolerance)
        if (outside_hz := each.frequencies_hz[excess > 1]).size:
            worst = excess.argmax()
            part = f"{axis} is {each.values[worst]:.3f} at {each.frequencies_hz[worst]:.3g} Hz"
            parts.append(part + _span(outside_hz))
    return "; ".join(parts)


def _span(frequencies_hz: Array) -> str:
    if frequencies_hz.size == 1:
        return ""
    return f", with misses from {frequencies_hz[0]:.3g} to {frequencies_hz[-1]:.3g} Hz"


def _flag(band_hz: Band) -> str:
    return f"--band {band_hz[0]:g} {band_hz[1]:g}"


def match_to_file(
    sources: Sequence[str],
    source_options: SourceOptions,
    spectrum_file: Path,
    tolerance: Sequence[float] | None,
    *,
    rig: str | None,
    out: Path,
    as_json: bool,
) -> None:
    """Write the record and say how it went. Only a `rig` that is named must be able to play it.

    Raises `InputError`, or `LimitError` instead of writing a record that would not do.
    """
    _output.require_new(out)
    required = read_spectrum(spectrum_file), checked_tolerance(tolerance)
    options = RunOptions("reference" if rig is None else rig, occupant="specimen")
    matched = Matched.of(load_source(sources, source_options), *required, options)
    refusal = matched.refusal(must_fit=rig is not None)
    notes = matched.notes
    if not refusal:
        matched.write(out)
        notes = notes + matched.excess_notes()
    if as_json:
        outcome = {"notes": notes, "out": None if refusal else str(out)}
        print(_output.as_json(matched.summary() | outcome | {"refusal": refusal and str(refusal)}))
    else:
        _output.print_lines([*matched.lines(), *notes, *([] if refusal else [f"Wrote {out}"])])
    if refusal:
        raise refusal
