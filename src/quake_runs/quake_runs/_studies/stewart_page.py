"""The report that reruns the Stewart-Gough paper."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from quake_runs import _output
from quake_runs._report import page
from quake_runs._report.page import Section
from quake_runs._studies import stewart_paper as paper

_ASYMMETRIC_N = np.array([4500.0, 3000, 3600, 4200, 2800, 3900])


def rerun() -> tuple[dict[str, float], str]:
    """Run every experiment. Returns the figures, and the page."""
    trip, legs_m = paper.round_trip()
    fall = paper.open_loop(np.zeros(6), 0.5, gravity=True)
    swing = paper.open_loop(np.full(6, -1e4), 4.0, gravity=False)
    tumble = paper.open_loop(_ASYMMETRIC_N, 0.5, gravity=True)
    pd, default = paper.paper_tracking(), paper.default_tracking()
    periods_s = paper.oscillation_period_s(swing)
    figures = {
        "round_trip_error_m": trip.worst_m,
        "round_trip_error_rad": trip.worst_rad,
        "free_fall_difference_m": fall.worst_m,
        "oscillation_difference_m": swing.worst_m,
        "unequal_forces_difference_m": tumble.worst_m,
        "closed_form_period_s": periods_s[0],
        "mujoco_period_s": periods_s[1],
        "paper_pd_peak_error_m": pd.worst_m,
        "default_law_peak_error_m": default.worst_m,
    }
    legs_figure, ((axes,),) = page.panels(1, row_in=2.4)
    axes.plot(trip.times_s, legs_m, label=[f"Leg {number}" for number in range(1, 7)])
    axes.set(xlabel="Time (s)", ylabel="Length (m)")
    page.legend(legs_figure)
    models = "Lines are the closed form, and dots MuJoCo."
    tracking = "Lines are the target, and dots the platform."
    sections = [
        Section("Figures", table=[["", ""], *([k, f"{v:.7g}"] for k, v in figures.items())]),
        Section("Inverse kinematics of the 6-6 platform", figure=legs_figure),
        Section(
            "Forward kinematics",
            "Lines are the path, and dots the pose from the legs.",
            figure=_figure(trip),
        ),
        Section("Free fall", models, figure=_figure(fall)),
        Section("−10 kN on each leg, with no gravity", models, figure=_figure(swing)),
        Section("Unequal leg forces", models, figure=_figure(tumble)),
        Section("The paper's PD law at 10 kHz, with no gravity", tracking, figure=_figure(pd)),
        Section(
            "The default law at 200 Hz",
            f"With gravity, lag, friction, noise and 10 % more mass than it knows. {tracking}",
            figure=_figure(default),
        ),
    ]
    return figures, page.render(
        "The Stewart-Gough paper, rerun", "All of it is simulated.", sections
    )


def _figure(result: paper.Comparison) -> Figure:
    figure, ((position, rotation, apart),) = page.panels(1, 3, row_in=2.4)
    dots = slice(None, None, max(len(result.times_s) // 40, 1))
    for index, axis in enumerate("xyz"):
        for axes, column, scale in ((position, index, 1), (rotation, index + 3, 180 / np.pi)):
            axes.plot(
                result.times_s, scale * result.expected[:, column].round(9), f"C{index}", label=axis
            )
            axes.plot(
                result.times_s[dots], scale * result.found[dots, column].round(9), f"C{index}."
            )
        apart.plot(result.times_s, (result.found - result.expected)[:, index], f"C{index}")
    for axes, title in (
        (position, "Position (m)"),
        (rotation, "Rotation (°)"),
        (apart, "Difference (m)"),
    ):
        axes.set(title=title, xlabel="Time (s)")
    page.legend(figure)
    return figure


def write_rerun(folder: Path) -> list[str]:
    """Leave the report and the figures there, and return what to say of them."""
    figures, html = rerun()
    (_output.new_folder(folder) / "report.html").write_text(html, encoding="utf-8")
    (folder / "metrics.json").write_text(_output.as_json(figures) + "\n", encoding="utf-8")
    lines = _output.table_lines([[name, f"{value:.7g}"] for name, value in figures.items()])
    return [*lines, f"Report: {folder / 'report.html'}"]
