"""Analyse a run folder or any rosbag2 of the rig's topics, or compare two.

Example:
  quake report runs/first --out runs/first-again
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN_OR_BAG", help="one, or two")
    arguments.add_out(parser)
    arguments.add_rig_name(parser)


def run(args: Namespace) -> int:
    if len(args.runs) > 2:
        raise InputError(f"{len(args.runs)} runs were named, but at most 2 can be compared")
    _output.require_free(args.out)
    from quake_runs._bags.log import read_run
    from quake_runs._run_folder import write_comparison
    from quake_runs._terminal import conclude

    runs = [read_run(path, RunOptions(args.rig)) for path in args.runs]
    folder = _output.new_folder(args.out)
    if len(runs) == 1:
        _output.print_lines(runs[0][1].source.notes)
        conclude(folder, *runs[0])
        return 0
    write_comparison(folder, list(zip(args.runs, runs, strict=True)))
    print(f"Report: {folder / 'report.html'}")
    return 0
