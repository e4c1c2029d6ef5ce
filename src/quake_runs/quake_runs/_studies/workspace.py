"""The design study of a rig: where it can go, how hard, and what a motion asks of it."""

from pathlib import Path
from typing import Any

import numpy as np

from quake_control import workspace
from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_runs._output import as_json, new_folder, table_lines, usage_rows, usage_table
from quake_runs._report.workspace_page import workspace_page
from quake_seismic.motion import Motion


def write_study(folder: Path, motion: Motion, options: RunOptions) -> tuple[str, list[str]]:
    """Writes `workspace.json` and `report.html`. Returns the first, and the lines to print."""
    rig = options.believed_rig
    available = workspace.acceleration_map(rig)
    envelope_m = workspace.envelope_m(rig, options.occupant)
    usages = Limits(rig, options.occupant).usage(motion)
    figures = mechanism(rig).design_figures() | _map_figures(rig, available)
    rows = [[name, ", ".join(f"{v:.4g}" for v in values)] for name, values in figures.items()]
    envelope = {"frequencies_hz": workspace.FREQUENCIES_HZ, "envelope_xyz_m": envelope_m}
    powers = _motor_powers(rig, motion)
    text = as_json(figures | envelope | {"limits": usage_rows(usages), "motor_power": powers})
    limits, power_table = usage_table(usages), _power_table(powers)
    tables = [["", ""], *rows], limits, power_table
    page = workspace_page(rig, options.occupant, available, envelope_m, motion, tables)
    (new_folder(folder) / "workspace.json").write_text(text + "\n", encoding="utf-8")
    (folder / "report.html").write_text(page, encoding="utf-8")
    report = f"Report: {folder / 'report.html'}"
    return text, [
        *table_lines(rows),
        "",
        *table_lines(limits),
        "",
        *table_lines(power_table),
        report,
    ]


def _motor_powers(rig: Rig, motion: Motion) -> dict[str, dict[str, Any]]:
    """Of the hardest-worked motor of each kind. None where the motion is out of reach."""
    with np.errstate(all="ignore"):
        powers = mechanism(rig)._motor_powers(motion.states)
    found = {}
    for kind, powers_w, rated_w in powers:
        is_known = np.isfinite(powers_w).all()
        found[kind] = {
            "peak_w": float(np.abs(powers_w).max()) if is_known else None,
            "rms_w": float(np.sqrt(np.mean(powers_w**2, axis=0)).max()) if is_known else None,
            "rated_w": rated_w,
        }
    return found


def _power_table(powers: dict[str, dict[str, Any]]) -> list[list[str]]:
    def cell(power_w: float | None, rated_w: float) -> str:
        return "out of reach" if power_w is None else f"{power_w:.0f} W ({power_w / rated_w:.0%})"

    return [["Motor power", "Peak", "RMS", "Rated"]] + [
        [kind, cell(peak_w, rated_w), cell(rms_w, rated_w), f"{rated_w:.0f} W"]
        for kind, (peak_w, rms_w, rated_w) in ((k, v.values()) for k, v in powers.items())
    ]


def _map_figures(rig: Rig, available: workspace.AccelerationMap) -> dict[str, list[float]]:
    name, power = ("area_m2", 2) if workspace._only_axis(rig) is None else ("length_m", 1)
    cell = np.diff(available.x_m)[0] ** power
    home = available.x_m.size // 2
    return {
        f"force_feasible_{name}": [np.isfinite(available.acceleration_m_s2).sum() * cell],
        "acceleration_at_home_m_s2": [np.nan_to_num(available.acceleration_m_s2[home, home])],
    }
