"""The report of one run."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from quake_control.mechanism import mechanism
from quake_control.run_info import RunInfo
from quake_description.arrays import Array
from quake_description.loading import parse_rig
from quake_description.log import Log
from quake_description.rig import Rig
from quake_runs._qualification import SpectrumVerdict
from quake_runs._report import modes_page, page, run_charts, run_tables
from quake_runs._report.charts import Chart, Line, Panel
from quake_runs._report.page import Section, percent
from quake_runs._report.run_charts import title_columns, trace
from quake_runs._report.series_page import comparison_page as comparison_page
from quake_runs._specimen import SpecimenModes, modes_of
from quake_runs.metrics import SPECTRUM_BAND, Metrics, _harness_of, achieved_motion

if TYPE_CHECKING:
    from quake_runs._centerlines.in_a_run import Watched

_TURN_DASHES_PT = {"Roll": (0.9, 1.5), "Pitch": (3.3, 1.4), "Yaw": ()}
_LENGTH_POINTS = 4000


def run_page(
    log: Log,
    info: RunInfo,
    metrics: Metrics,
    _found: SpecimenModes | None = None,
    _harness: "Watched | None" = None,
) -> str:
    rig = parse_rig(info.rig, "the run's rig")
    axes = [axis for axis in "xyz" if axis != "z" or axis in rig._axes]
    summaries = {"Target": metrics.target, "Achieved": metrics.achieved}
    if info.source.original:
        summaries = {"Original": info.source.original} | summaries
    verdict = metrics.verdict if metrics.verdict and metrics.verdict.ratios else None
    sections = [
        _verdict(info, metrics),
        Section("The test", table=[["", ""], *map(list, run_tables.sheet(info, metrics).items())]),
        *([_requirement(verdict)] if verdict else []),
        Section("Result", run_tables.METHOD, run_tables.result_table({"": metrics})),
        *([Section("Notes", items=info.source.notes)] if info.source.notes else []),
        *_specimen(log, _found or modes_of(log), list(metrics.target.axes) or axes),
        Section("Displacement", figure=_tracking(log, axes, "pose", 1000, "mm")),
        Section("Acceleration", figure=_tracking(log, axes, "acceleration", 1, "m/s²")),
        Section(
            "Response spectra",
            f"5 % damping. The band is {SPECTRUM_BAND[0]} to {SPECTRUM_BAND[1]} times the target.",
            figure=run_charts.spectra(summaries, metrics.target),
        ),
        Section("What it feels like", table=run_tables.measures_table(summaries)),
        Section("The mechanism", figure=_mechanism(log, rig)),
        *_harness_sections(_harness or _harness_of(log, info)),
        *([_learning_section(info.learning_errors)] if info.learning_errors else []),
        *([_at_each_frequency(verdict)] if verdict else []),
        Section("How the target was made", items=info.source.processing),
        Section("Options", table=[["", ""], *map(list, run_tables.options(info).items())]),
    ]
    return page.render(info.source.name, run_tables.subtitle(info, metrics), sections)


def _verdict(info: RunInfo, metrics: Metrics) -> Section:
    ending = "Played to the end" if info.outcome == "done" else "Not played and recorded whole"
    error = f"{percent(metrics.fidelity.error)} below {metrics.fidelity_corner_hz:g} Hz"
    played = (
        f"{ending}, with a fidelity error of {error}." if metrics.fidelity.error else f"{ending}."
    )
    if metrics.verdict is None:
        tone = "plain" if info.outcome == "done" else "fail"
        return Section("Verdict", f"{played} No spectrum was required.", tone=tone)
    tone = "pass" if metrics.verdict.passed else "fail"
    return Section("Verdict", run_tables.verdict_sentence(metrics), items=[played], tone=tone)


def _requirement(verdict: SpectrumVerdict) -> Section:
    text = "5 % damping. The band is the tolerance. Frequencies outside the chart are not judged."
    return Section("Against the required spectrum", text, figure=run_charts.requirement(verdict))


def _at_each_frequency(verdict: SpectrumVerdict) -> Section:
    def cell(axis: str, row: int) -> str:
        ratio = verdict.ratios[axis][row]
        mark = "" if verdict.tolerance[0] <= ratio <= verdict.tolerance[1] else " OUTSIDE"
        return f"{verdict.achieved_m_s2[axis][row]:.3f} ({ratio:.3f}){mark}"

    rows = [
        ["Frequency (Hz)", "Required (m/s²)", *(f"Achieved in {a} (ratio)" for a in verdict.ratios)]
    ]
    for row, frequency_hz in enumerate(verdict.frequencies_hz):
        achieved = (cell(axis, row) for axis in verdict.ratios)
        rows.append([f"{frequency_hz:.3f}", f"{verdict.required_m_s2[row]:.3f}", *achieved])
    return Section("The spectrum at each frequency", table=rows)


def _specimen(log: Log, found: SpecimenModes | None, axes: Sequence[str]) -> list[Section]:
    if found is None:
        return []
    signals = {"The table": log.measured.acceleration} | log.accelerometers
    peaks = [["Peak acceleration (m/s²)", "x", "y", "z"]]
    for name, values in signals.items():
        peaks.append([name, *(f"{peak:.2f}" for peak in np.abs(values[:, :3]).max(axis=0))])
    rows = [[Panel(y_label=f"{axis} (m/s²)")] for axis in axes]
    for column, (panel,) in zip(map("xyz".index, axes), rows, strict=True):
        for (name, values), colour in zip(
            log.accelerometers.items(), itertools.cycle(run_charts.COLOURS)
        ):
            trace(panel, log.tick_s, values[:, column], colour, name)
        trace(panel, log.tick_s, log.measured.acceleration[:, column], page.TARGET, "The table")
    title_columns(rows, [""])
    responses = Section("The specimen's accelerometers", table=peaks, figure=Chart(rows))
    return [responses, *modes_page.sections(found)]


def _harness_sections(harness: "Watched | None") -> list[Section]:
    if harness is None:
        return []
    from quake_runs._report.harness_sections import sections  # matplotlib is slow to import

    return sections(harness)


def _learning_section(errors: Sequence[float]) -> Section:
    corrections = np.arange(len(errors), dtype=float)
    line = Line(corrections, 100 * np.array(errors), page.ACHIEVED, dotted=True)
    panel = Panel([line], x_label="Corrections", y_label="Error (%)")
    text = "The fidelity error as the rig's own encoders and load cells measured it, run by run."
    return Section("Learning", text, figure=Chart([[panel]], row_height_pt=173, counting=True))


def _tracking(log: Log, axes: Sequence[str], field: str, scale: float, unit: str) -> Chart:
    rows = [[Panel(y_label=f"{axis} ({unit})"), Panel()] for axis in axes]
    for index, (left, right) in zip(map("xyz".index, axes), rows, strict=True):
        target = scale * getattr(log.target, field)[:, index]
        measured = scale * getattr(log.measured, field)[:, index]
        trace(left, log.tick_s, target, page.TARGET, "Target", width_pt=1.6)
        trace(left, log.tick_s, measured, page.ACHIEVED, "Measured")
        trace(right, log.tick_s, measured - target, page.ORIGINAL, "Measured error")
        if log.truth:
            true = scale * getattr(log.truth, field)[:, index]
            trace(right, log.tick_s, true - target, page.ERROR, "The twin's true error")
    title_columns(rows, ("Target and measured", "Error"))
    return Chart(rows, widths=(3, 2))


def _mechanism(log: Log, rig: Rig) -> Chart:
    cables = rig.has_cables
    lengths = Panel(y_label="Length (m)")
    skip = max(len(log) // _LENGTH_POINTS, 1)
    lengths_m = mechanism(rig).actuator_lengths_m(log.measured.pose[::skip])
    actuator = "Cable" if cables else "Leg"
    for number, (length_m, colour) in enumerate(_coloured(lengths_m), 1):
        trace(lengths, log.tick_s * skip, length_m, colour, f"{actuator} {number}")

    forces = Panel(y_label="Tension (N)" if cables else "Force (N)")
    forces_n = log.readings.tensions_n if cables else log.readings.servo_effort
    for force_n, colour in _coloured(forces_n):
        trace(forces, log.tick_s, force_n, colour)

    turning = Panel(y_label="Yaw (°)" if cables else "Rotation (°)", x_label="Time (s)")
    angles_deg = np.degrees(achieved_motion(log).pose[:, 3:])
    if cables:
        trace(turning, log.tick_s, angles_deg[:, 2], page.TARGET)
    else:
        for angle_deg, (name, dashes_pt) in zip(angles_deg.T, _TURN_DASHES_PT.items(), strict=True):
            trace(turning, log.tick_s, angle_deg, page.TARGET, name, dashes_pt=dashes_pt)
    return Chart([[lengths], [forces], [turning]])


def _coloured(columns: Array) -> list[tuple[Array, str]]:
    return list(zip(columns.T, itertools.cycle(run_charts.COLOURS)))
