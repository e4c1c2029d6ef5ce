"""The report of one run, and of two side by side."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from quake_control._outcome import BY_THE_OPERATOR
from quake_control.mechanism import mechanism
from quake_control.run_info import RunInfo
from quake_description.arrays import Array
from quake_description.loading import parse_rig
from quake_description.log import Log
from quake_runs._report import page
from quake_runs._report.charts import Band, Chart, Line, Panel
from quake_runs._report.page import Section, percent
from quake_runs.metrics import SPECTRUM_BAND, SPECTRUM_FROM_S, Metrics, achieved_motion
from quake_seismic.fidelity import low_passed
from quake_seismic.intensity import jma_reported
from quake_seismic.measures import Summary

_METHOD = (
    "The fidelity error is ‖achieved − target‖ / ‖target‖ of acceleration, over the whole run and "
    "all axes, with no time shift, after a 5 Hz low-pass on both. A rider also feels what that "
    "filter removes, so the unfiltered error is given too."
)
_RUN_COLOURS = (page.ACHIEVED, page.ERROR)
_ACTUATOR_COLOURS = (
    "#1f77b4",
    "#ff7f0e",
    "#2ca02c",
    "#d62728",
    "#9467bd",
    "#8c564b",
    "#e377c2",
    "#7f7f7f",
)
_TURN_DASHES_PT = {"Roll": (0.9, 1.5), "Pitch": (3.3, 1.4), "Yaw": ()}
_LENGTH_POINTS = 4000


def run_page(log: Log, info: RunInfo, metrics: Metrics) -> str:
    summaries = {"Target": metrics.target, "Achieved": metrics.achieved}
    if info.source.original:
        summaries = {"Original": info.source.original} | summaries
    sections = [
        Section("Result", _METHOD, _result_table({"": metrics})),
        *([Section("Notes", items=info.source.notes)] if info.source.notes else []),
        Section("Displacement", figure=_tracking(log, "pose", 1000, "mm")),
        Section("Acceleration", figure=_tracking(log, "acceleration", 1, "m/s²")),
        Section(
            "Response spectra",
            f"5 % damping. The band is {SPECTRUM_BAND[0]} to {SPECTRUM_BAND[1]} times the target.",
            figure=_spectra_figure(summaries, metrics.target),
        ),
        Section("What it feels like", table=_measures_table(summaries)),
        Section("The mechanism", figure=_mechanism(log, info)),
        *([_learning_section(info.learning_errors)] if info.learning_errors else []),
        Section("How the target was made", items=info.source.processing),
        Section("Options", table=_options_table(info)),
    ]
    return page.render(info.source.name, _subtitle(info, metrics), sections)


def comparison_page(runs: Mapping[str, tuple[Log, RunInfo, Metrics]]) -> str:
    rows = [[Panel(y_label=f"{axis} (m/s²)"), Panel()] for axis in "xyz"]
    for colour, (name, (log, _, _)) in zip(_RUN_COLOURS, runs.items(), strict=True):
        achieved = achieved_motion(log).acceleration
        error = low_passed(achieved - log.target.acceleration, log.tick_s)
        for index, (left, right) in enumerate(rows):
            _trace(left, log.tick_s, achieved[:, index], colour, name, opacity=0.7)
            _trace(right, log.tick_s, error[:, index], colour, opacity=0.7)
    _title_columns(rows, ("Achieved", "Error below 5 Hz"))
    metrics = {name: run[2] for name, run in runs.items()}
    summaries = {name: one.achieved for name, one in metrics.items()}
    described = [
        f"{name}: {info.source.name}. {_subtitle(info, m)}" for name, (_, info, m) in runs.items()
    ]
    sections = [
        Section("The runs", items=described),
        Section("Results", _METHOD, _result_table(metrics)),
        Section("Acceleration", figure=Chart(rows)),
        Section("Response spectra", "5 % damping.", figure=_spectra_figure(summaries)),
        Section("What they feel like", table=_measures_table(summaries)),
    ]
    return page.render("Two runs compared", " and ".join(runs), sections)


def _learning_section(errors: Sequence[float]) -> Section:
    corrections = np.arange(len(errors), dtype=float)
    line = Line(corrections, 100 * np.array(errors), page.ACHIEVED, dotted=True)
    panel = Panel([line], x_label="Corrections", y_label="Error (%)")
    text = "The fidelity error as the rig's own encoders and load cells measured it, run by run."
    return Section("Learning", text, figure=Chart([[panel]], row_height_pt=173, counting=True))


def _spectra_figure(summaries: Mapping[str, Summary], target: Summary | None = None) -> Chart:
    moving = (target or next(iter(summaries.values()))).psa_m_s2 or {"x": []}
    colours = {"Original": page.ORIGINAL, "Target": page.TARGET, "Achieved": page.ACHIEVED}
    row = []
    for axis in moving:
        panel = Panel(title=axis, x_label="Period (s)")
        if target and axis in target.psa_m_s2:
            low, high = np.outer(SPECTRUM_BAND, target.psa_m_s2[axis])
            panel.bands.append(Band(np.array(target.periods_s), low, high, page.ACHIEVED))
        for index, (name, summary) in enumerate(summaries.items()):
            if axis in summary.psa_m_s2:
                colour = colours.get(name, _RUN_COLOURS[index % 2])
                psa_m_s2 = np.array(summary.psa_m_s2[axis])
                panel.lines.append(Line(np.array(summary.periods_s), psa_m_s2, colour, name))
        row.append(panel)
    row[0].y_label = "Pseudo-acceleration (m/s²)"
    return Chart([row], row_height_pt=216, logarithmic=True, shared_y=True)


def _measures_table(summaries: Mapping[str, Summary]) -> list[list[str]]:
    def by_axis(field: str, digits: str) -> list[str]:
        return [
            ", ".join(
                format(getattr(one.axes[axis], field), digits) if axis in one.axes else "–"
                for axis in "xyz"
            )
            for one in summaries.values()
        ]

    felt = [summary.intensities for summary in summaries.values()]
    return [
        ["", *summaries],
        ["Peak acceleration x, y, z (m/s²)", *by_axis("pga_m_s2", ".2f")],
        ["Peak velocity (m/s)", *by_axis("pgv_m_s", ".3f")],
        ["Peak displacement (m)", *by_axis("pgd_m", ".3f")],
        ["Arias intensity (m/s)", *by_axis("arias_m_s", ".3f")],
        ["Significant duration (s)", *by_axis("significant_duration_s", ".1f")],
        [
            "JMA intensity",
            *(
                "–"
                if f.jma_intensity is None
                else f"{jma_reported(f.jma_intensity):.1f} ({f.jma_class})"
                for f in felt
            ),
        ],
        ["JMA long-period class", *(str(f.long_period_class) for f in felt)],
        ["MMI, estimated", *(f"{f.estimated_mmi:.1f}" for f in felt)],
        ["MSK-64, estimated", *(f"{f.estimated_msk64:.1f}" for f in felt)],
        ["Vibration dose (m/s^1.75)", *(f"{f.vibration_dose_m_s1_75:.2f}" for f in felt)],
    ]


def _subtitle(info: RunInfo, metrics: Metrics) -> str:
    outcome = {"done": "Done", "stopped": "Stopped", "fault": "Stopped by a fault"}
    cause = f": {info.message}" if info.message else ""
    rig = f"the '{info.rig.get('name')}' rig"
    where = f"Simulated on the twin of {rig}" if metrics.simulated else f"Measured on {rig}"
    ending = outcome.get(info.outcome, "Outcome unknown")
    if info.message == BY_THE_OPERATOR:
        ending, cause = "Stopped by the operator", ""
    return f"{ending}{cause}. {where}, at a scale of {info.source.scale:.3g}."


def _result_table(runs: Mapping[str, Metrics]) -> list[list[str]]:
    def span(values: tuple[float, float] | None, digits: str) -> str:
        return "–" if values is None else f"{values[0]:{digits}} to {values[1]:{digits}}"

    def felt(m: Metrics) -> str:
        if m.felt_peak_m_s2 is None:
            return "–"
        verdict = "OVER" if m.occupant_excess_m_s2 else "within"
        return f"{m.felt_peak_m_s2:.2f}, {verdict} the limit of {m.occupant_limit_m_s2:g}"

    cells = [
        {
            "The most that the rider felt (m/s²)": felt(m),
            "Fidelity error": percent(m.fidelity.error),
            "In x, y and z": ", ".join(map(percent, m.fidelity.axis_errors.values())),
            "Unfiltered": percent(m.fidelity.unfiltered_error),
            "As the IMU measured it, with its noise and delay": percent(m.measured_fidelity.error),
            "Peak acceleration error (m/s²)": f"{m.fidelity.peak_error_m_s2:.3f}",
            "Peak position error (mm)": f"{1000 * m.peak_position_error_m:.2f}",
            f"Spectrum over the target's, {SPECTRUM_FROM_S} to 10 s": span(m.spectrum_ratio, ".2f"),
            "Share of it outside the band": percent(m.spectrum_share_outside_band),
            "Cable tension (N)": span(m.tension_range_n, ".0f"),
            "Payload, as weighed (kg)": "–"
            if (kg := m.weighed_payload_kg) is None
            else f"{kg:.0f}",
            "Peak yaw (°)": f"{math.degrees(m.peak_yaw_rad):.2f}",
        }
        for m in runs.values()
    ]
    return [["", *runs], *([name, *(one[name] for one in cells)] for name in cells[0])]


def _options_table(info: RunInfo) -> list[list[str]]:
    given = {name: value for name, value in info.options.items() if value not in (None, [], ())}
    listed = given | info.model_parameters | info.source.checksums
    return [["", ""], *([name, str(value)] for name, value in listed.items())]


def _trace(
    panel: Panel, dt_s: float, values: Array, colour: str, label: str = "", **style: Any
) -> None:
    times_s, kept = page._thinned(dt_s, values)
    panel.lines.append(Line(times_s, kept, colour, label, **style))


def _title_columns(rows: Sequence[Sequence[Panel]], titles: Sequence[str]) -> None:
    for top, bottom, title in zip(rows[0], rows[-1], titles, strict=True):
        top.title = title
        bottom.x_label = "Time (s)"


def _tracking(log: Log, field: str, scale: float, unit: str) -> Chart:
    rows = [[Panel(y_label=f"{axis} ({unit})"), Panel()] for axis in "xyz"]
    for index, (left, right) in enumerate(rows):
        target = scale * getattr(log.target, field)[:, index]
        measured = scale * getattr(log.measured, field)[:, index]
        _trace(left, log.tick_s, target, page.TARGET, "Target", width_pt=1.6)
        _trace(left, log.tick_s, measured, page.ACHIEVED, "Measured")
        _trace(right, log.tick_s, measured - target, page.ORIGINAL, "Measured error")
        if log.truth:
            true = scale * getattr(log.truth, field)[:, index]
            _trace(right, log.tick_s, true - target, page.ERROR, "The twin's true error")
    _title_columns(rows, ("Target and measured", "Error"))
    return Chart(rows, widths=(3, 2))


def _mechanism(log: Log, info: RunInfo) -> Chart:
    rig = parse_rig(info.rig, "the run's rig")
    cables = rig.has_cables
    lengths = Panel(y_label="Length (m)")
    skip = max(len(log) // _LENGTH_POINTS, 1)
    lengths_m = mechanism(rig).actuator_lengths_m(log.measured.pose[::skip])
    actuator = "Cable" if cables else "Leg"
    for number, (length_m, colour) in enumerate(_coloured(lengths_m), 1):
        _trace(lengths, log.tick_s * skip, length_m, colour, f"{actuator} {number}")

    forces = Panel(y_label="Tension (N)" if cables else "Force (N)")
    forces_n = log.readings.tensions_n if cables else log.readings.servo_effort
    for force_n, colour in _coloured(forces_n):
        _trace(forces, log.tick_s, force_n, colour)

    turning = Panel(y_label="Yaw (°)" if cables else "Rotation (°)", x_label="Time (s)")
    angles_deg = np.degrees(achieved_motion(log).pose[:, 3:])
    if cables:
        _trace(turning, log.tick_s, angles_deg[:, 2], page.TARGET)
    else:
        for angle_deg, (name, dashes_pt) in zip(angles_deg.T, _TURN_DASHES_PT.items(), strict=True):
            _trace(turning, log.tick_s, angle_deg, page.TARGET, name, dashes_pt=dashes_pt)
    return Chart([[lengths], [forces], [turning]])


def _coloured(columns: Array) -> list[tuple[Array, str]]:
    return list(zip(columns.T, itertools.cycle(_ACTUATOR_COLOURS)))
