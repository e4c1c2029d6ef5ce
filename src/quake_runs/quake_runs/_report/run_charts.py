"""The charts that a run's report and a series' report share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from quake_description.arrays import Array
from quake_runs._qualification import SpectrumVerdict
from quake_runs._report import page
from quake_runs._report.charts import Band, Chart, Line, Panel
from quake_runs.metrics import SPECTRUM_BAND
from quake_seismic.measures import Summary

COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f")
_DASHES_PT = ((), (4.0, 2.0), (1.0, 2.0))  # once the colours are used up
_OF_ONE_RUN = {"Original": page.ORIGINAL, "Target": page.TARGET, "Achieved": page.ACHIEVED}


def spectra(summaries: Mapping[str, Summary], target: Summary | None = None) -> Chart:
    shown = [target] if target else summaries.values()
    row = []
    for axis in sorted({axis for summary in shown for axis in summary.psa_m_s2}) or ["x"]:
        panel = Panel(title=axis, x_label="Period (s)")
        if target and axis in target.psa_m_s2:
            low, high = np.outer(SPECTRUM_BAND, target.psa_m_s2[axis])
            panel.bands.append(Band(np.array(target.periods_s), low, high, page.ACHIEVED))
        for index, (name, summary) in enumerate(summaries.items()):
            if axis in summary.psa_m_s2:
                panel.lines.append(_line(index, name, summary.periods_s, summary.psa_m_s2[axis]))
        row.append(panel)
    row[0].y_label = "Pseudo-acceleration (m/s²)"
    return Chart([row], row_height_pt=216, logarithmic=True, shared_y=True)


def ratios(verdicts: Mapping[str, SpectrumVerdict | None]) -> Chart:
    """Each run's achieved over required spectrum, on its tolerance."""
    panels: dict[str, Panel] = {}
    for index, (name, verdict) in enumerate(verdicts.items()):
        if verdict is None:
            continue
        ends_hz = np.array(verdict.frequencies_hz)[[0, -1]]
        low, high = np.outer(verdict.tolerance, [1, 1])
        for axis, values in verdict.ratios.items():
            panel = panels.setdefault(axis, Panel(title=axis, x_label="Frequency (Hz)"))
            panel.bands = panel.bands or [Band(ends_hz, low, high, page.ACHIEVED)]
            panel.lines.append(_line(index, name, verdict.frequencies_hz, values))
    row = [panels[axis] for axis in sorted(panels)] or [Panel()]
    row[0].y_label = "Achieved over required"
    return Chart([row], row_height_pt=180, shared_y=True)


def requirement(verdict: SpectrumVerdict) -> Chart:
    frequencies_hz, required = np.array(verdict.frequencies_hz), np.array(verdict.required_m_s2)
    low, high = np.outer(verdict.tolerance, required)
    row = [
        Panel(
            [
                Line(frequencies_hz, required, page.TARGET, "Required", dashes_pt=(4.0, 2.0)),
                Line(frequencies_hz, np.array(achieved), page.ACHIEVED, "Achieved", width_pt=1.4),
            ],
            [Band(frequencies_hz, low, high, page.ACHIEVED)],
            title=axis,
            x_label="Frequency (Hz)",
        )
        for axis, achieved in verdict.achieved_m_s2.items()
    ]
    row[0].y_label = "Pseudo-acceleration (m/s²)"
    row[0].y_span = (0.0,)
    return Chart([row], row_height_pt=216, shared_y=True)


def _line(index: int, name: str, x: Sequence[float], y: Sequence[float]) -> Line:
    lap, place = divmod(index, len(COLOURS))
    colour, dashes_pt = _OF_ONE_RUN.get(name, COLOURS[place]), _DASHES_PT[lap % len(_DASHES_PT)]
    return Line(np.array(x), np.array(y), colour, name, dashes_pt=dashes_pt)


def trace(
    panel: Panel, dt_s: float, values: Array, colour: str, label: str = "", **style: Any
) -> None:
    times_s, kept = page._thinned(dt_s, values)
    panel.lines.append(Line(times_s, kept, colour, label, **style))


def title_columns(rows: Sequence[Sequence[Panel]], titles: Sequence[str]) -> None:
    for top, bottom, title in zip(rows[0], rows[-1], titles, strict=True):
        top.title = title
        bottom.x_label = "Time (s)"
