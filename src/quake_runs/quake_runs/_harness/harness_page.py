"""The report of a harness validation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from quake_runs._centerlines.figures import length_seen
from quake_runs._centerlines.frames import rms
from quake_runs._harness.comparison import Comparison
from quake_runs._output import as_json, table_lines
from quake_runs._report import page

_SNAPSHOTS = 4


def write_report(
    folder: Path, comparison: Comparison, subtitle: str, notes: Sequence[str]
) -> list[str]:
    """Writes `report.html` and `metrics.json`, and returns the lines to print."""
    metrics = comparison.metrics()
    table, notes = _summary(metrics), [*notes, *filter(None, [comparison.note])]
    sections = [
        page.Section("Measured against modelled", table=[["Figure", "Value"], *table], items=notes),
        page.Section("Shape and twist", "Evenly chosen frames.", figure=_snapshots(comparison)),
        page.Section("Through the motion", figure=_history(comparison)),
    ]
    (folder / "metrics.json").write_text(as_json(metrics) + "\n", encoding="utf-8")
    text = page.render("Harness validation", subtitle, sections)
    (folder / "report.html").write_text(text, encoding="utf-8")
    return [subtitle, *notes, *table_lines(table), f"Report: {folder / 'report.html'}"]


def _summary(metrics: dict[str, Any]) -> list[list[str]]:
    rows = {
        "Frames": str(metrics["frames"]),
        "Length seen": length_seen(metrics["length_seen_m"], metrics["length_m"]),
    }
    if metrics["frames_compared"] < metrics["frames"]:
        rows["Frames with a prediction"] = str(metrics["frames_compared"])
    if metrics["frames_compared"]:
        twist_rad = metrics["twist_rms_rad"]
        rows |= {
            "Shape, RMS": f"{1000 * metrics['shape_rms_m']:.3f} mm",
            "Shape, worst point": f"{1000 * metrics['shape_worst_m']:.3f} mm",
            "Points seen that are within 3 σ": page.percent(metrics["share_within_3_sigma"]),
            "Twist, RMS": "not measured" if twist_rad is None else f"{np.degrees(twist_rad):.2f}°",
        }
    if metrics["peak_force_n"] is not None:
        rows["Peak disturbance, modelled"] = (
            f"{metrics['peak_force_n']:.3g} N, {metrics['peak_torque_n_m']:.3g} N m"
        )
    if "force_ratio" in metrics:
        rows["Gauge force, RMS difference"] = f"{metrics['force_rms_n']:.3f} N"
        rows["Gauge force over modelled"] = f"{metrics['force_ratio']:.3f}"
    return [list(row) for row in rows.items()]


def _snapshots(comparison: Comparison) -> Figure:
    count = min(_SNAPSHOTS, len(comparison.frames))
    picked = np.linspace(0, len(comparison.frames) - 1, count + 2)[1:-1].round().astype(int)
    figure, grid = page.panels(3, count, 2.3, sharey="row", height_ratios=(1.5, 1, 1))
    first = comparison.frames[0]
    spans = np.ptp((first.modelled or first.measured).points_m, axis=0)
    across, up = sorted(np.argsort(spans)[1:])
    for (shape, distance, twist), index in zip(grid.T, picked, strict=True):
        frame = comparison.frames[index]
        model, seen = frame.modelled, frame.measured
        shape.plot(
            *1000 * seen.points_m[::6].T[[across, up]], ".", color=page.ACHIEVED, label="measured"
        )
        shape.set(title=f"{frame.time_s:.2f} s", xlabel=f"{'xyz'[across]} (mm)", aspect="equal")
        shape.margins(0.1)
        if model is None:
            continue
        shape.plot(*1000 * model.points_m.T[[across, up]], color=page.TARGET, label="modelled")
        nearest = frame.nearest()
        arc_mm = 1000 * model.arc_m[nearest]
        distance.fill_between(arc_mm, 3000 * seen.sigma_m, color="#dfe8f3", label="3 σ")
        distance.plot(arc_mm, 1000 * frame.distances_m, color=page.ERROR, label="distance")
        twist.plot(1000 * model.arc_m, np.degrees(model.twist_rad), color=page.TARGET)
        striped = np.isfinite(seen.twist_rad)
        found_deg = np.degrees(model.twist_rad[nearest][striped] + frame.twist_errors_rad)
        twist.plot(arc_mm[striped][::4], found_deg[::4], ".", color=page.ACHIEVED)
        twist.set_xlabel("Along the harness (mm)")
    for axes, label in zip(
        grid[:, 0], (f"{'xyz'[up]} (mm)", "Distance (mm)", "Twist (°)"), strict=True
    ):
        axes.set_ylabel(label)
    page.legend(figure)
    return figure


def _history(comparison: Comparison) -> Figure:
    figure, grid = page.panels(4, sharex=True)
    shape, gauge, force, torque = grid[:, 0]
    frames, times_s, wrenches = comparison.compared, comparison.times_s, comparison.wrenches
    errors_mm = [1000 * rms(frame.distances_m) for frame in frames]
    shape.plot([frame.time_s for frame in frames], errors_mm, ".-", color=page.ERROR)
    shape.set(ylabel="Shape, RMS (mm)", ylim=(0, None))
    if comparison.gauge is not None:
        gauge.plot(*comparison.gauge, color=page.ACHIEVED, label="gauge, less friction")
    gauge.plot(times_s, comparison.modelled_n, color=page.TARGET, label="modelled")
    gauge.set_ylabel("Gauge force (N)")
    for axis, colour in enumerate(("#d98a00", "#2a9d5c", "#8a4fc0")):
        force.plot(times_s, wrenches[:, axis], color=colour, label="xyz"[axis])
        torque.plot(times_s, wrenches[:, 3 + axis], color=colour)
    force.set_ylabel("On the carrier (N)")
    torque.set(ylabel="About its centre (N m)", xlabel="Time (s)")
    page.legend(figure)
    return figure
