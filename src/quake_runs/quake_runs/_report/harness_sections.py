"""The harness in a run's report."""

import math

import numpy as np
from matplotlib.figure import Figure

from quake_description.arrays import Array
from quake_graph.messages import NS_PER_S
from quake_runs._bags.views import read_view
from quake_runs._centerlines.figures import HarnessFigures, length_seen
from quake_runs._centerlines.frames import Frame
from quake_runs._centerlines.in_a_run import Watched
from quake_runs._report import page
from quake_runs._report.charts import Chart, Line, Panel
from quake_runs._report.page import Section, percent
from quake_runs._report.run_charts import COLOURS, trace
from quake_sim._harness_shapes import PAIRS_A_SECOND

_MODELLED = (
    "The rod has the rig file's harness, starts at rest, and follows the platform's measured "
    "motion. The force is the rod's: no sensor measures it."
)
_SIMULATED = (
    f"Simulated: the pictures are renders of the twin's harness, {PAIRS_A_SECOND} pairs a second, "
    "with an exact calibration. That harness has the same equations and properties as the rod it "
    "is compared with, so their agreement checks the measuring, and says nothing of a real harness."
)
_MOMENTS = (
    "From the side to scale, then from above, in the rig's frame. The measured twist has no zero "
    "of its own, so it is shifted onto the rod's. It is empty where it was not measured."
)
_HISTORY = (
    "A bend radius is that of the tightest circle through three points, four diameters apart, "
    "so a bend at a clamp is missed by the cameras and found only by the rod. "
    "Twist is the most between two points at which it was measured."
)
_GAP_PAIRS = 2.5  # a line is broken where its pairs are this much further apart than usual


def sections(harness: Watched) -> list[Section]:
    figures = harness.figures
    text = f"{_SIMULATED} {_MODELLED}" if figures.simulated else _MODELLED
    found = [Section("The harness", text, _table(figures), figures.notes)]
    if harness.frames:
        found.append(_views(harness))
        found.append(Section("The harness's shape", _MOMENTS, figure=_moments(harness)))
    if rows := _history(harness):
        found.append(Section("The harness through the run", _HISTORY, figure=Chart(rows)))
    return found


def _table(f: HarnessFigures) -> list[list[str]]:
    def mm(value_m: float | None, digits: int = 0) -> str:
        return "–" if value_m is None else f"{1000 * value_m:.{digits}f} mm"

    def degrees(value_rad: float | None) -> str:
        return "–" if value_rad is None else f"{math.degrees(value_rad):.1f}°"

    pairs = f"{f.pairs_measured} of {f.pairs_taken} taken, {f.pairs_a_second:.1f} a second"

    def seen(length_m: float | None) -> str:
        return "–" if length_m is None else length_seen(length_m, f.length_m)

    when = "" if f.least_bend_radius_at_s is None else f", at {f.least_bend_radius_at_s:.1f} s"
    twist = "not measured"
    if f.peak_twist_rad is not None:
        twist = f"{degrees(f.peak_twist_rad)}; found at {percent(f.share_with_twist)} of the points"
    force = (
        "–" if f.peak_force_n is None else f"{f.peak_force_n:.3g} N, {f.peak_torque_n_m:.3g} N m"
    )
    return [
        ["", "Measured", "Modelled"],
        ["Pairs", pairs, ""],
        ["Length seen, median", seen(f.length_seen_m), ""],
        ["Length seen, least", seen(f.least_length_seen_m), ""],
        [
            "Distance from the rod",
            f"{mm(f.shape_rms_m, 2)} RMS, {mm(f.shape_worst_m, 2)} worst",
            "",
        ],
        ["Uncertainty σ, median", mm(f.median_sigma_m, 2), ""],
        [
            "Least bend radius, where seen",
            mm(f.least_bend_radius_m) + when,
            mm(f.modelled_radius_where_seen_m),
        ],
        ["Least bend radius, clamps included", "", mm(f.modelled_radius_m)],
        ["Peak twist", twist, degrees(f.modelled_peak_twist_rad)],
        ["Twist from the rod's, RMS", degrees(f.twist_rms_rad), ""],
        ["Peak force and torque on the platform", "", force],
    ]


def _views(harness: Watched) -> Section:
    """The picture nearest to the tightest bend."""
    seen, title = harness.log._sightings, "What the cameras saw"
    assert seen is not None
    wanted_ns = seen.origin_ns + (harness.figures.least_bend_radius_at_s or 0) * NS_PER_S
    for stamp_ns in sorted(
        seen.views, key=lambda each: (each < seen.origin_ns, abs(each - wanted_ns))
    ):
        if picture := read_view(seen.views[stamp_ns]):
            time_s = (stamp_ns - seen.origin_ns) / NS_PER_S
            when = f"at {time_s:.1f} s" if time_s >= 0 else "just before the motion"
            text = f"Left and right {when}, with the measured curve drawn on them."
            return Section(title, text, figure=picture)
    return Section(title, "There is no picture of this motion in a folder beside the bag.")


def _picked(harness: Watched) -> dict[int, str]:
    """The first pair, the two ends of the widest swing, and the tightest bend."""
    series, log = harness.series, harness.log
    ticks = np.minimum(np.rint(series.times_s / log.tick_s).astype(int), len(log) - 1)
    places_m = np.nan_to_num(log.measured.pose[ticks, :2])
    axis = int(np.ptp(places_m, axis=0).argmax())
    picked = {0: "First pair"}
    for index in (int(places_m[:, axis].argmin()), int(places_m[:, axis].argmax())):
        picked.setdefault(index, f"{'xy'[axis]} = {1000 * places_m[index, axis]:+.0f} mm")
    if np.isfinite(series.radius_m).any():
        picked.setdefault(int(np.nanargmin(series.radius_m)), "Tightest bend")
    return dict(sorted(picked.items()))


def _moments(harness: Watched) -> Figure:
    picked = _picked(harness)
    figure, grid = page.panels(3, len(picked), 2.3, sharey="row", height_ratios=(2, 1, 1))
    every_m = np.vstack([harness.frames[index].measured.points_m for index in picked])
    along = int(np.ptp(every_m[:, :2], axis=0).argmax())
    for (side, above, twist), (index, title) in zip(grid.T, picked.items(), strict=True):
        frame = harness.frames[index]
        for axes, up in ((above, 1 - along), (side, 2)):
            if frame.modelled:
                model_mm = 1000 * frame.modelled.points_m.T[[along, up]]
                axes.plot(*model_mm, color=page.TARGET, label="Modelled")
            seen_mm = 1000 * frame.measured.points_m[::5].T[[along, up]]
            axes.plot(*seen_mm, ".", color=page.ACHIEVED, label="Measured", markersize=4)
            axes.update_datalim(1000 * every_m[:, [along, up]])
            axes.margins(0.08)
            axes.set_xlabel(f"{'xy'[along]} (mm)")
        side.set(title=f"{title}, {frame.time_s:.1f} s", aspect="equal")
        arc_m, twist_rad = _twist_along(frame)
        if frame.modelled:
            modelled = 1000 * frame.modelled.arc_m, np.degrees(frame.modelled.twist_rad)
            twist.plot(*modelled, color=page.TARGET)
        twist.plot(1000 * arc_m[::3], np.degrees(twist_rad[::3]), ".", color=page.ACHIEVED, ms=4)
        twist.set_xlabel("Along the harness (mm)")
    labels = "z (mm)", f"{'xy'[1 - along]} (mm)", "Twist (°)"
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    page.legend(figure)
    return figure


def _twist_along(frame: Frame) -> tuple[Array, Array]:
    seen, striped = frame.measured, np.isfinite(frame.measured.twist_rad)
    if not frame.modelled:
        return np.linspace(0, frame.length_m, striped.size)[striped], seen.twist_rad[striped]
    nearest = frame.nearest()[striped]
    return frame.modelled.arc_m[nearest], frame.modelled.twist_rad[nearest] + frame.twist_errors_rad


def _history(harness: Watched) -> list[list[Panel]]:
    series, prediction, to_deg = harness.series, harness.prediction, math.degrees(1)
    steps_s = np.diff(series.times_s)
    gaps = np.flatnonzero(steps_s > _GAP_PAIRS * (np.median(steps_s) if steps_s.size else 0)) + 1

    def line(values: Array, colour: str, label: str = "", *dashes_pt: float) -> Line:
        times_s = np.insert(series.times_s, gaps, series.times_s[gaps])
        return Line(times_s, np.insert(values, gaps, np.nan), colour, label, dashes_pt=dashes_pt)

    lines = {
        "From the rod (mm)": [
            line(1000 * series.distance_worst_m, page.ORIGINAL, "Worst point"),
            line(1000 * series.distance_rms_m, page.ERROR, "RMS"),
        ],
        "Least bend radius (mm)": [
            line(
                1000 * series.modelled_radius_m, page.TARGET, "Modelled, clamps included", 1.0, 2.0
            ),
            line(1000 * series.modelled_radius_where_seen_m, page.TARGET, "Modelled"),
            line(1000 * series.radius_m, page.ACHIEVED, "Measured"),
        ],
        "Twist (°)": [
            line(to_deg * series.modelled_twist_rad, page.TARGET),
            line(to_deg * series.twist_rad, page.ACHIEVED),
        ],
        "Length seen (m)": [line(series.length_m, page.ACHIEVED)],
    }
    panels = [
        Panel(shown, y_label=label, y_span=(0.0,))
        for label, drawn in lines.items()
        if (shown := [each for each in drawn if np.isfinite(each.y).any()])
    ]
    if prediction and prediction.times_s.size > 1:
        panels.append(force := Panel(y_label="On the platform (N)"))
        even_s = np.linspace(0, prediction.times_s[-1], prediction.times_s.size)
        for axis, name in enumerate("xyz"):
            force_n = np.interp(even_s, prediction.times_s, prediction.wrenches[:, axis])
            trace(force, even_s[1], force_n, COLOURS[(1, 2, 4)[axis]], f"Force in {name}")
    for panel in panels[-1:]:
        panel.x_label = "Time (s)"
    return [[panel] for panel in panels]
