"""Say what a record holds and what it would feel like, before any conditioning.

Example:
  quake info el-centro-1940 --plot runs/el-centro.png
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_sources(parser)
    arguments.add_seed(parser)
    arguments.add_json(parser)
    parser.add_argument("--damping", type=float, default=0.05, help="of the spectra; default 0.05")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a new .png, .svg or .pdf")


def run(args: Namespace) -> int:
    from quake_runs._studies.record import Description
    from quake_seismic.sources import load_source

    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{args.plot}: a plot's name must end in .png, .svg or .pdf")
    record = load_source(args.sources, arguments.source_options(args)).prepared()
    description = Description.of(record, args.damping)
    if args.plot:
        from quake_runs._report.record_figure import record_figure

        record_figure(record, args.damping).savefig(_output.new_file(args.plot), dpi=110)
    _output.print_lines([_output.as_json(description.data())] if args.json else description.lines())
    return 0
