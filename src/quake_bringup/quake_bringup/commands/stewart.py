"""Stewart-Gough tools: forward kinematics, and the co-simulation paper rerun.

Example:
  quake stewart fk hexapod --legs 1.6 1.6 1.6 1.6 1.6 1.7 --all
  quake stewart paper --out runs/stewart
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_description.hexapod import Geometry
from quake_description.loading import _read_rig_file, rig_path
from quake_description.schema import validate
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    tools = arguments.tools(parser)
    fk = tools("fk", "the poses that leg lengths allow", _forward)
    fk.add_argument("geometry", help="YAML with base_joints_m and platform_joints_m, or a rig")
    fk.add_argument("--legs", type=float, nargs=6, required=True, metavar="L", help="in metres")
    which = fk.add_mutually_exclusive_group().add_argument
    which("--all", action="store_true", help="every real pose, not just the most upright")
    text = "follow the legs from this position and rotation vector, in the same assembly mode"
    which("--near", type=float, nargs=6, metavar="V", help=text)
    arguments.add_json(fk)
    arguments.add_out(tools("paper", "rerun the paper's experiments", _paper))


def run(args: Namespace) -> int:
    return int(args.tool(args))


def _forward(args: Namespace) -> int:
    import numpy as np
    from scipy.spatial.transform import Rotation

    from quake_control.hexapod import kinematics
    from quake_control.hexapod.algebra import to_rpy
    from quake_control.hexapod.assembly import Pose, all_poses

    path = rig_path(args.geometry)
    data = _read_rig_file(path)
    if "kind" in data:
        data = {key: value for key, value in data.items() if key in Geometry.model_fields}
    geometry = validate(Geometry, data, path)
    joints_m = np.array([geometry.base_joints_m, geometry.platform_joints_m])
    poses = all_poses(joints_m[0], joints_m[1], args.legs)
    if args.near:
        if not np.isfinite(args.near).all():
            raise InputError("--near must be six finite numbers")
        turn = np.ascontiguousarray(Rotation.from_rotvec(args.near[3:]).as_matrix())
        start_m, legs_m = np.array(args.near[:3]), np.array(args.legs)
        position_m, turn, found = kinematics.track(joints_m, legs_m, start_m, turn)
        if not found:
            raise InputError("the way from --near to these legs crosses a singularity. See --all")
        poses = [Pose(position_m, Rotation.from_matrix(turn))]
    rows = []
    for position_m, rotation in poses if args.all else poses[:1]:
        turn = np.ascontiguousarray(rotation.as_matrix())
        condition = kinematics.condition(
            joints_m, kinematics.inverse(joints_m, position_m, turn)[1]
        )
        rows.append(
            {
                "position_m": position_m,
                "rotvec_rad": rotation.as_rotvec(),
                "rpy_rad": np.array(to_rpy(turn)),
                "condition": np.minimum([condition], 1e300)[0],
            }
        )
    table = [["Position (m)", "Rotation vector (rad)", "Roll, pitch, yaw (rad)", "Condition"]] + [
        [" ".join(f"{value: .6f}" for value in np.atleast_1d(cell)) for cell in row.values()]
        for row in rows
    ]
    _output.print_lines(
        [_output.as_json({"poses": rows})] if args.json else _output.table_lines(table)
    )
    return 0


def _paper(args: Namespace) -> int:
    _output.require_free(args.out)
    from quake_runs._report.stewart_page import rerun

    figures, page = rerun()
    (_output.new_folder(args.out) / "report.html").write_text(page, encoding="utf-8")
    (args.out / "metrics.json").write_text(_output.as_json(figures) + "\n", encoding="utf-8")
    lines = _output.table_lines([[name, f"{value:.7g}"] for name, value in figures.items()])
    _output.print_lines([*lines, f"Report: {args.out / 'report.html'}"])
    return 0
