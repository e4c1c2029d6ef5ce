"""Stewart-Gough tools: forward kinematics, and the co-simulation paper rerun.

Example:
  quake stewart fk hexapod --legs 1.6 1.6 1.6 1.6 1.6 1.7 --all
  quake stewart paper --out runs/stewart
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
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
    from quake_runs._studies import stewart_poses

    rows = stewart_poses.solve(args.geometry, args.legs, args.near, every=args.all)
    lines = [_output.as_json({"poses": rows})] if args.json else stewart_poses.lines(rows)
    _output.print_lines(lines)
    return 0


def _paper(args: Namespace) -> int:
    _output.require_free(args.out)
    from quake_runs._studies.stewart_page import write_rerun

    _output.print_lines(write_rerun(args.out))
    return 0
