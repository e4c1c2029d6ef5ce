"""Measure the payload and its mode, friction, cable stiffness, delay and frequency response.

Example:
  quake identify --headless --twin payload_kg=100 --out runs/model
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_out(parser)
    arguments.add_rig(parser)


def run(args: Namespace) -> int:
    _output.require_free(args.out)
    from quake_bringup.running import confirm_arming
    from quake_control.model import load_model
    from quake_runs import _tuning
    from quake_runs._report.tuning_pages import parameter_table

    options, runner = arguments.run_options(args), arguments.runner(args)
    _tuning.require_nobody_aboard(options)
    runner.require_possible(options)
    confirm_arming(options, "shake gently, twice")
    path = _tuning.identify(runner, options, args.out)
    table = parameter_table(load_model(path, options.stated_rig), options.stated_rig)
    report = args.out / "report.html"
    _output.print_lines([*_output.table_lines(table), f"Model: {path}", f"Report: {report}"])
    return 0
