"""Adjust a record to a required spectrum. With --rig, refuse one that the rig cannot play.

Example:
  quake match el-centro-1940 --spectrum examples/ec8-type1-soil-b.csv --out runs/matched.csv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_sources(parser)
    add = parser.add_argument
    add(
        "--spectrum", type=Path, required=True, metavar="FILE", help="period_s,sa_g at 5 %% damping"
    )
    add("--out", type=Path, required=True, metavar="FILE", help="a new CSV file")
    add("--band", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in Hz; default: the rig's")
    add("--tolerance", type=float, nargs=2, metavar=("LOW", "HIGH"), help="default: 0.9 1.3")
    arguments.add_rig_name(parser)
    parser.set_defaults(rig=None)
    arguments.add_seed(parser)
    arguments.add_json(parser)


def run(args: Namespace) -> int:
    from quake_runs._studies.matching import match_to_file

    request = args.sources, arguments.source_options(args), args.spectrum, args.tolerance
    match_to_file(*request, rig=args.rig, out=args.out, as_json=args.json)
    return 0
