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
    from quake_control.plan import make_motion
    from quake_runs._studies.workspace import write_study

    out = args.out or Path(f"runs/workspace-{datetime.now():%Y-%m-%d-%H%M%S}")
    _output.require_free(out)
    if not args.sources:
        args.sources, args.fit = ["san-fernando-1971"], True
    options = arguments.run_options(args)
    text, lines = write_study(out, make_motion(arguments.request(args), options), options)
    _output.print_lines([text] if args.json else lines)
    return 0
