"""Analyse a run folder or any rosbag2 of the rig's topics, or compare several.

Example:
  quake report runs/first --out runs/first-again
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.options import RunOptions
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN_OR_BAG", help="in order")
    arguments.add_out(parser)
    arguments.add_rig_name(parser)
    arguments._add_sheet(parser)


def run(args: Namespace) -> int:
    _output.require_free(args.out)
    from quake_runs._studies.report import write_report

    sheet, mat = arguments._sheet(args), getattr(args, "mat", False)
    write_report(args.runs, args.out, RunOptions(args.rig), sheet, mat=mat)
    return 0
