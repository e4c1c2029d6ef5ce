"""Judge any table by two logs: its target, and what it achieved.

Example:
  quake compare command.csv table.csv --out runs/compared
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import _log_arguments, arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    text = "a log of acceleration, velocity or displacement, or a run's folder"
    parser.add_argument("target", type=Path, metavar="TARGET", help=text)
    parser.add_argument("achieved", type=Path, metavar="ACHIEVED", help="likewise")
    arguments.add_out(parser)
    _log_arguments.add(parser, ("target", "achieved"), "in Hz; errors are below HIGH (default: 5)")


def run(args: Namespace) -> int:
    from quake_runs._studies.compare import study

    result = study(_log_arguments.request(args, {"target": args.target, "achieved": args.achieved}))
    _output.print_lines([_output.as_json(result.data)] if args.json else result.lines)
    return 0
