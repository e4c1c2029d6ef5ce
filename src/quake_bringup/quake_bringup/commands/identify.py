"""Measure the payload, friction, cable stiffness, delay and frequency response.

Example:
  quake identify --headless --twin payload_kg=100 --out runs/model
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments, output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_out(parser)
    arguments.add_rig(parser)


def run(args: Namespace) -> int:
    output.require_free(args.out)
    from quake_bringup import tuning
    from quake_bringup.report.tuning_pages import parameter_table
    from quake_bringup.running import confirm_arming
    from quake_control.model import load_model

    options, runner = arguments.run_options(args), arguments.runner(args)
    tuning.require_nobody_aboard(options)
    runner.require_possible(options)
    confirm_arming(options, "shake gently, twice")
    path = tuning.identify(runner, options, args.out)
    table = parameter_table(load_model(path, options.stated_rig), options.stated_rig)
    output.print_lines(
        [*output.table_lines(table), f"Model: {path}", f"Report: {args.out / 'report.html'}"]
    )
    return 0
