"""Find a specimen's frequencies and damping, from a run or from two logs of one test.

Example:
  quake modes runs/sweep
  quake modes table.csv roof.csv --out runs/modes
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import _log_arguments, arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("base", type=Path, metavar="RUN_OR_BASE", help="a run or a bag, or the table's log")
    add("response", type=Path, nargs="?", metavar="RESPONSE", help="the specimen's log")
    arguments.add_out(parser, required=False)
    _log_arguments.add(parser, ("base", "response"), "in Hz; default: wherever the base moved")


def run(args: Namespace) -> int:
    from quake_runs._studies.modes import study

    result = study(_log_arguments.request(args, {"base": args.base, "response": args.response}))
    _output.print_lines([_output.as_json(result.data)] if args.json else result.lines)
    return 0
