"""The report of one run, and of two side by side."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from quake_control.mechanism import mechanism
from quake_control.run_info import RunInfo
from quake_description.loading import parse_rig
from quake_description.log import Log
from quake_runs._report import page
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
    figure, grid = page._fixed_panels(3, 2, sharex=True)
    for colour, (name, (log, _, _)) in zip(_RUN_COLOURS, runs.items(), strict=True):
        achieved = achieved_motion(log).acceleration
        error = low_passed(achieved - log.target.acceleration, log.tick_s)
        for index, (left, right) in enumerate(grid):
            page.trace(left, log.tick_s, achieved[:, index], color=colour, alpha=0.7, label=name)
            page.trace(right, log.tick_s, error[:, index], color=colour, alpha=0.7)
            left.set_ylabel(f"{'xyz'[index]} (m/s²)")
    _title_columns(figure, grid, ("Achieved", "Error below 5 Hz"))
    metrics = {name: run[2] for name, run in runs.items()}
    summaries = {name: one.achieved for name, one in metrics.items()}
    described = [
        f"{name}: {info.source.name}. {_subtitle(info, m)}" for name, (_, info, m) in runs.items()
    ]
    sections = [
        Section("The runs", items=described),
        Section("Results", _METHOD, _result_table(metrics)),
        Section("Acceleration", figure=figure),
        Section("Response spectra", "5 % damping.", figure=_spectra_figure(summaries)),
        Section("What they feel like", table=_measures_table(summaries)),
    ]
    return page.render("Two runs compared", " and ".join(runs), sections)


def _learning_section(errors: Sequence[float]) -> Section:
    figure, ((axes,),) = page._fixed_panels(1, row_in=2.4)
    axes.plot(100 * np.array(errors), "o-", color=page.ACHIEVED, clip_on=False)
    axes.set(xlabel="Corrections", ylabel="Error (%)", xticks=range(len(errors)), ylim=(0, None))
    text = "The fidelity error as the rig's own encoders and load cells measured it, run by run."
    return Section("Learning", text, figure=figure)


def _spectra_figure(summaries: Mapping[str, Summary], target: Summary | None = None) -> Figure:
    moving = (target or next(iter(summaries.values()))).psa_m_s2 or {"x": []}
    figure, (row,) = page._fixed_panels(1, len(moving), row_in=3, sharey=True)
    colours = {"Original": page.ORIGINAL, "Target": page.TARGET, "Achieved": page.ACHIEVED}
    for axes, axis in zip(row, moving, strict=True):
        if target and axis in target.psa_m_s2:
            band = np.outer(SPECTRUM_BAND, target.psa_m_s2[axis])
            axes.fill_between(target.periods_s, *band, color=page.ACHIEVED, alpha=0.13, linewidth=0)
        for index, (name, summary) in enumerate(summaries.items()):
            if axis in summary.psa_m_s2:
                colour = colours.get(name, _RUN_COLOURS[index % 2])
                axes.loglog(summary.periods_s, summary.psa_m_s2[axis], color=colour, label=name)
        axes.set(title=axis, xlabel="Period (s)")
        axes.xaxis.set_major_formatter("{x:g}")
    row[0].set_ylabel("Pseudo-acceleration (m/s²)")
    row[0].yaxis.set_major_formatter("{x:g}")
    page.legend(figure)
    return figure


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
    return f"{ending}{cause}. {where}, at a scale of {info.source.scale:.3g}."


def _result_table(runs: Mapping[str, Metrics]) -> list[list[str]]:
    def span(values: tuple[float, float] | None, digits: str) -> str:
        return "–" if values is None else f"{values[0]:{digits}} to {values[1]:{digits}}"

    cells = [
        {
            "Fidelity error": percent(m.fidelity.error),
            "In x, y and z": ", ".join(map(percent, m.fidelity.axis_errors.values())),
            "Unfiltered": percent(m.fidelity.unfiltered_error),
            "As the IMU measured it, with its noise": percent(m.measured_fidelity.error),
            "Peak acceleration error (m/s²)": f"{m.fidelity.peak_error_m_s2:.3f}",
            "Peak position error (mm)": f"{1000 * m.peak_position_error_m:.2f}",
            f"Spectrum over the target's, {SPECTRUM_FROM_S} to 10 s": span(m.spectrum_ratio, ".2f"),
            "Share of it outside the band": percent(m.spectrum_share_outside_band),
            "Cable tension (N)": span(m.tension_range_n, ".0f"),
            "Peak yaw (°)": f"{math.degrees(m.peak_yaw_rad):.2f}",
        }
        for m in runs.values()
    ]
    return [["", *runs], *([name, *(one[name] for one in cells)] for name in cells[0])]


def _options_table(info: RunInfo) -> list[list[str]]:
    given = {name: value for name, value in info.options.items() if value not in (None, [], ())}
    listed = given | info.model_parameters | info.source.checksums
    return [["", ""], *([name, str(value)] for name, value in listed.items())]


def _title_columns(figure: Figure, grid: np.ndarray, titles: Sequence[str]) -> None:
    for top, bottom, title in zip(grid[0], grid[-1], titles, strict=True):
        top.set_title(title, y=1)
        bottom.set_xlabel("Time (s)")
    page.legend(figure)


def _tracking(log: Log, field: str, scale: float, unit: str) -> Figure:
    figure, grid = page._fixed_panels(3, 2, sharex=True, width_ratios=(3, 2))
    target, measured = (scale * getattr(s, field)[:, :3] for s in (log.target, log.measured))
    for index, (left, right) in enumerate(grid):
        page.trace(
            left, log.tick_s, target[:, index], color=page.TARGET, linewidth=1.6, label="Target"
        )
        page.trace(left, log.tick_s, measured[:, index], color=page.ACHIEVED, label="Measured")
        error = measured[:, index] - target[:, index]
        page.trace(right, log.tick_s, error, color=page.ORIGINAL, label="Measured error")
        if log.truth:
            error = scale * getattr(log.truth, field)[:, index] - target[:, index]
            page.trace(right, log.tick_s, error, color=page.ERROR, label="The twin's true error")
        left.set_ylabel(f"{'xyz'[index]} ({unit})")
    _title_columns(figure, grid, ("Target and measured", "Error"))
    return figure


def _mechanism(log: Log, info: RunInfo) -> Figure:
    rig = parse_rig(info.rig, "the run's rig")
    cables = rig.kind == "cable"
    figure, ((lengths,), (forces,), (turning,)) = page._fixed_panels(3, sharex=True)
    skip = max(len(log) // _LENGTH_POINTS, 1)
    for index, length_m in enumerate(
        mechanism(rig).actuator_lengths_m(log.measured.pose[::skip]).T
    ):
        name = f"{'Cable' if cables else 'Leg'} {index + 1}"
        page.trace(lengths, log.tick_s * skip, length_m, label=name)
    for force_n in (log.readings.tensions_n if cables else log.readings.servo_effort).T:
        page.trace(forces, log.tick_s, force_n)
    for index, style in ((5, "-"),) if cables else ((3, ":"), (4, "--"), (5, "-")):
        angle_deg = np.degrees(achieved_motion(log).pose[:, index])
        label = None if cables else ("Roll", "Pitch", "Yaw")[index - 3]
        page.trace(turning, log.tick_s, angle_deg, color=page.TARGET, linestyle=style, label=label)
    lengths.set_ylabel("Length (m)")
    forces.set_ylabel("Tension (N)" if cables else "Force (N)")
    turning.set(ylabel="Yaw (°)" if cables else "Rotation (°)", xlabel="Time (s)")
    page.legend(figure)
    return figure
