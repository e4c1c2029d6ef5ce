"""A specimen's modes on a page: of one test, and across a series."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from quake_description.arrays import Array
from quake_runs._report import page
from quake_runs._report.charts import Chart, Line, Panel
from quake_runs._report.page import Section
from quake_runs._specimen import SpecimenModes
from quake_seismic._modes import LEAST_COHERENCE, Channel, Mode

_METHOD = (
    "Each mode is fitted to the spectra of the whole record, with no window. ± is two standard "
    "deviations of that fit, and the gain is the response over the base at the mode. A peak with "
    f"a coherence under {LEAST_COHERENCE} is not given as a mode."
)
_SERIES = (
    "A frequency falls as the square root of stiffness, so a fall can mean damage. Many specimens "
    "also soften while they sway hard: compare runs of one level."
)
_COLOURS = (page.ACHIEVED, page.ERROR, "#2ca02c", "#9467bd", "#ff7f0e", "#8c564b")
_FARTHEST_RATIO = 2.0  # from one run to the next. A shear building's first two are 2.6 to 3 apart
_SHOWN_SHARE = 0.999  # of the base's power
_USUAL_TOP_HZ = 10.0
_GAP_RATIO = 1.2


def table(found: SpecimenModes) -> list[list[str]]:
    return [["Sensor", "Axis", "Frequency (Hz)", "Damping (%)", "Coherence", "Gain"]] + [
        [
            mode.sensor,
            mode.axis,
            _give_or_take(mode.frequency_hz, mode.frequency_uncertainty_hz, 3),
            _give_or_take(100 * mode.damping, 100 * mode.damping_uncertainty, 2),
            f"{mode.coherence:.2f}",
            f"{mode.gain:.1f}",
        ]
        for mode in found.modes
    ]


def headline(found: SpecimenModes) -> str:
    if not found.modes:
        return "No mode was found."
    mode = found.modes[0]
    return (
        f"The strongest mode is at {mode.frequency_hz:.2f} Hz along {mode.axis}, with "
        f"{100 * mode.damping:.1f} % damping."
    )


def sections(found: SpecimenModes | None) -> list[Section]:
    if found is None:
        return []
    title = "The specimen's modes"
    if found.modes:
        result = Section(title, _METHOD, table(found), found.notes)
    else:
        result = Section(title, "No mode can be given.", items=found.notes)
    drawn = [channel for channel in found.channels if channel.curve]
    text = "The specimen's acceleration over its base's, where the base moved."
    return [result, *([Section("Transfer function", text, figure=_curves(drawn))] if drawn else [])]


def _give_or_take(value: float, uncertainty: float, decimals: int) -> str:
    """The uncertainty is rounded up, so that it never shows as zero."""
    shown = max(math.ceil(uncertainty * 10**decimals), 1) / 10**decimals
    return f"{value:.{decimals}f} ± {shown:.{decimals}f}"


def _curves(channels: list[Channel]) -> Chart:
    sensors = dict.fromkeys(channel.sensor for channel in channels)
    colours = dict(zip(sensors, itertools.cycle(_COLOURS)))
    columns = {
        axis: (
            Panel(title=axis, logarithmic_y=True),
            Panel(y_span=(-200, 20)),
            Panel(x_label="Frequency (Hz)", y_span=(0, 1)),
        )
        for axis in sorted({channel.axis for channel in channels})
    }
    for channel in channels:
        curve, colour = channel.curve, colours[channel.sensor]
        assert curve
        top_hz = float(np.interp(_SHOWN_SHARE, np.cumsum(curve.weights), curve.frequencies_hz))
        if channel.modes:
            highest_hz = max(mode.frequency_hz for mode in channel.modes)
            top_hz = max(min(top_hz, max(1.5 * highest_hz, _USUAL_TOP_HZ)), 1.2 * highest_hz)
        shown = curve.frequencies_hz <= top_hz
        ratio = curve.ratio[shown]
        # From -270° to 90°, so that neither a rigid motion nor one past a mode is at the seam.
        phase_deg = np.degrees(np.angle(1j * ratio)) - 90
        series = np.abs(ratio), phase_deg, curve.coherence[shown]
        for panel, values in zip(columns[channel.axis], series, strict=True):
            points = _with_gaps(curve.frequencies_hz[shown], values)
            panel.lines.append(Line(*points, colour, channel.sensor, width_pt=1.2))
        for mode in channel.modes:
            point = np.array([mode.frequency_hz]), np.array([mode.gain])
            columns[channel.axis][0].lines.append(Line(*point, page.TARGET, dotted=True))
    rows = list(zip(*columns.values(), strict=True))
    for row, label in zip(rows, ("Gain", "Phase (°)", "Coherence"), strict=True):
        row[0].y_label = label
    return Chart(rows, shared_y=True)


def _with_gaps(frequencies_hz: Array, values: Array) -> tuple[Array, Array]:
    """No line is drawn across frequencies at which the base did not move."""
    steps_hz = np.diff(frequencies_hz)
    wide = frequencies_hz[1:] > _GAP_RATIO * frequencies_hz[:-1]
    gaps = np.flatnonzero(wide & (steps_hz > 1.5 * steps_hz.min(initial=np.inf))) + 1
    return np.insert(frequencies_hz, gaps, np.nan), np.insert(values, gaps, np.nan)


@dataclass
class _Track:
    """One mode, by the number of each run that showed it."""

    modes: dict[int, Mode] = field(default_factory=dict)

    @property
    def first(self) -> Mode:
        return self.modes[min(self.modes)]

    @property
    def last(self) -> Mode:
        return self.modes[max(self.modes)]


def series(found_by_run: Mapping[str, SpecimenModes | None]) -> tuple[list[str], Section | None]:
    """How each frequency moved: a sentence for each, and a section. Runs count from 1."""
    runs = list(found_by_run.values())
    if not any(runs):
        return [], None
    title = "The specimen's frequencies"
    tracks = _tracks(runs)
    reasons = [
        f"Run {number}: {note}"
        for number, found in enumerate(runs, 1)
        if found and not found.modes
        for note in found.notes
    ]
    if not tracks:
        return [], Section(title, "No run shows a mode that can be trusted.", items=reasons)
    rows = [["Run", *(f"{name} (Hz)" for name in tracks)]]
    for number, name in enumerate(found_by_run, 1):
        label = name if name.startswith(f"{number}:") else f"{number}: {name}"
        rows.append([label, *(_cell(track, number) for track in tracks.values())])
    headlines = [_headline(name, track) for name, track in tracks.items()]
    return headlines, Section(title, _SERIES, rows, reasons, _changes(tracks))


def _tracks(runs: list[SpecimenModes | None]) -> dict[str, _Track]:
    by_channel: dict[tuple[str, str], list[_Track]] = {}
    for number, found in enumerate(runs, 1):
        for channel in found.channels if found else ():
            if channel.modes:
                _extend(by_channel.setdefault((channel.sensor, channel.axis), []), channel, number)
    several = len({sensor for sensor, _ in by_channel}) > 1
    return {
        f"{f'{sensor}, ' * several}{axis}, mode {order}": track
        for (sensor, axis), tracks in by_channel.items()
        for order, track in enumerate(sorted(tracks, key=lambda t: t.first.frequency_hz), 1)
    }


def _extend(tracks: list[_Track], channel: Channel, number: int) -> None:
    """Squared distances keep the modes in order, where damage has moved them all."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    before_hz = [track.last.frequency_hz for track in tracks]
    ratios = np.divide.outer([mode.frequency_hz for mode in channel.modes], before_hz)
    farthest = math.log(_FARTHEST_RATIO) ** 2
    costs = np.minimum(np.log(ratios) ** 2, farthest)
    paired = dict(zip(*linear_sum_assignment(costs), strict=True))
    for index, mode in enumerate(channel.modes):
        if index in paired and costs[index, paired[index]] < farthest:
            tracks[paired[index]].modes[number] = mode
        else:
            tracks.append(_Track({number: mode}))


def _change_percent(track: _Track, mode: Mode) -> float:
    return 100 * (mode.frequency_hz / track.first.frequency_hz - 1)


def _cell(track: _Track, number: int) -> str:
    if not (mode := track.modes.get(number)):
        return "–"
    change = "" if number == min(track.modes) else f" ({_change_percent(track, mode):+z.1f} %)"
    frequency = _give_or_take(mode.frequency_hz, mode.frequency_uncertainty_hz, 3)
    return f"{frequency}{change}, damping {100 * mode.damping:.1f} %"


def _headline(name: str, track: _Track) -> str:
    first, last = track.first, track.last
    before = f"{name}: {first.frequency_hz:.2f} Hz in run {min(track.modes)}"
    if len(track.modes) == 1:
        return f"{before}, and in no other"
    doubt_hz = math.hypot(first.frequency_uncertainty_hz, last.frequency_uncertainty_hz)
    doubt_percent = max(math.ceil(1000 * doubt_hz / first.frequency_hz), 1) / 10
    change_percent = _change_percent(track, last)
    verdict = "beyond" if abs(round(change_percent, 1)) > doubt_percent else "within"
    return (
        f"{before}, {last.frequency_hz:.2f} Hz in run {max(track.modes)}, "
        f"{change_percent:+z.1f} %, {verdict} its uncertainty of {doubt_percent:.1f} %"
    )


def _changes(tracks: Mapping[str, _Track]) -> Chart | None:
    panel = Panel(x_label="Run", y_label="Change in frequency (%)", y_span=(-1, 1))
    for (name, track), colour in zip(tracks.items(), itertools.cycle(_COLOURS)):
        if len(track.modes) > 1:
            changes = np.array([_change_percent(track, mode) for mode in track.modes.values()])
            numbers = np.array(list(track.modes), dtype=float)
            panel.lines.append(Line(numbers, changes, colour, name, width_pt=1.2, dotted=True))
    return Chart([[panel]], row_height_pt=173, counting=True) if panel.lines else None
