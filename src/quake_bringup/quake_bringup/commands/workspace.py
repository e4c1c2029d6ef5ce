"""Map where a rig can go and how hard, with its envelope, stiffness and motor torque.

Example:
  quake workspace el-centro-1940 --rig crossed --out runs/crossed-design
"""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

from quake_bringup import arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_motion(parser, "*")
    arguments.add_out(parser, required=False)
    arguments.add_rig(parser)
    arguments.add_json(parser)


def run(args: Namespace) -> int:
    import numpy as np

    from quake_control import workspace
    from quake_control.limits import Limits
    from quake_control.mechanism import mechanism
    from quake_control.plan import make_motion
    from quake_runs._report.workspace_page import workspace_page

    out = args.out or Path(f"runs/workspace-{datetime.now():%Y-%m-%d-%H%M%S}")
    _output.require_free(out)
    if not args.sources:
        args.sources, args.fit = ["san-fernando-1971"], True
    options = arguments.run_options(args)
    rig, motion = options.believed_rig, make_motion(arguments.request(args), options)
    available = workspace.acceleration_map(rig)
    envelope_m = workspace.envelope_m(rig, options.occupant)
    usages = Limits(rig, options.occupant).usage(motion)
    held, middle = np.isfinite(available.acceleration_m_s2), available.x_m.size // 2
    figures = mechanism(rig).design_figures() | {
        "force_feasible_area_m2": [held.sum() * np.diff(available.x_m)[0] ** 2],
        "acceleration_at_home_m_s2": [np.nan_to_num(available.acceleration_m_s2[middle, middle])],
    }
    rows = [
        [name, ", ".join(f"{value:.4g}" for value in values)] for name, values in figures.items()
    ]
    tables = [["", ""], *rows], _output.usage_table(usages)
    data = figures | {"frequencies_hz": workspace.FREQUENCIES_HZ, "envelope_xyz_m": envelope_m}
    text = _output.as_json(data | {"limits": _output.usage_rows(usages)})
    page = workspace_page(rig, options.occupant, available, envelope_m, motion, tables)
    (_output.new_folder(out) / "workspace.json").write_text(text + "\n", encoding="utf-8")
    (out / "report.html").write_text(page, encoding="utf-8")
    lines = [
        *_output.table_lines(rows),
        "",
        *_output.table_lines(tables[1]),
        f"Report: {out / 'report.html'}",
    ]
    _output.print_lines([text] if args.json else lines)
    return 0
