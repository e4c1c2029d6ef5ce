"""The design study of a rig: where it can go, how hard, and what a motion asks of it."""

from pathlib import Path

import numpy as np

from quake_control import workspace
from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_description.options import RunOptions
from quake_runs._output import as_json, new_folder, table_lines, usage_rows, usage_table
from quake_runs._report.workspace_page import workspace_page
from quake_seismic.motion import Motion


def write_study(folder: Path, motion: Motion, options: RunOptions) -> tuple[str, list[str]]:
    """Writes `workspace.json` and `report.html`. Returns the first, and the lines to print."""
    rig = options.believed_rig
    available = workspace.acceleration_map(rig)
    envelope_m = workspace.envelope_m(rig, options.occupant)
    usages = Limits(rig, options.occupant).usage(motion)
    figures = mechanism(rig).design_figures() | _map_figures(available)
    rows = [[name, ", ".join(f"{v:.4g}" for v in values)] for name, values in figures.items()]
    envelope = {"frequencies_hz": workspace.FREQUENCIES_HZ, "envelope_xyz_m": envelope_m}
    text = as_json(figures | envelope | {"limits": usage_rows(usages)})
    limits = usage_table(usages)
    tables = [["", ""], *rows], limits
    page = workspace_page(rig, options.occupant, available, envelope_m, motion, tables)
    (new_folder(folder) / "workspace.json").write_text(text + "\n", encoding="utf-8")
    (folder / "report.html").write_text(page, encoding="utf-8")
    report = f"Report: {folder / 'report.html'}"
    return text, [*table_lines(rows), "", *table_lines(limits), report]


def _map_figures(available: workspace.AccelerationMap) -> dict[str, list[float]]:
    cell_m2 = np.diff(available.x_m)[0] ** 2
    home = available.x_m.size // 2
    return {
        "force_feasible_area_m2": [np.isfinite(available.acceleration_m_s2).sum() * cell_m2],
        "acceleration_at_home_m_s2": [np.nan_to_num(available.acceleration_m_s2[home, home])],
    }
