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
    from quake_bringup.running import conclude
    from quake_runs._bags.log import read_run
    from quake_runs._report.run_page import comparison_page
    from quake_runs.metrics import measure_run

    runs = [read_run(path, RunOptions(args.rig)) for path in args.runs]
    folder = _output.new_folder(args.out)
    if len(runs) == 1:
        _output.print_lines(runs[0][1].source.notes)
        conclude(folder, *runs[0])
        return 0
    named = {
        f"{letter}: {path.absolute().name}": (log, info, measure_run(log, info))
        for letter, path, (log, info) in zip("AB", args.runs, runs, strict=True)
    }
    metrics = _output.as_json({name: run[2] for name, run in named.items()})
    (folder / "metrics.json").write_text(metrics + "\n", encoding="utf-8")
    (folder / "report.html").write_text(comparison_page(named), encoding="utf-8")
    print(f"Report: {folder / 'report.html'}")
    return 0
