"""Find the default law's gains for a rig, and state their margins over the riders' population.

Example:
  quake tune --rig crossed --out crossed-tuned.yaml
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_rig_name(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new rig file")
    arguments.add_json(parser)


def run(args: Namespace) -> int:
    from quake_runs._studies.gains import write_tuned

    text, lines = write_tuned(args.rig, args.out)
    _output.print_lines([text] if args.json else lines)
    return 0
