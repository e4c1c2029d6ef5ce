"""Arm, play a motion, record it and report.

Example:
  quake play san-fernando-1971 --fit --out runs/first
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_motion(parser, "*")
    arguments.add_out(parser)
    arguments.add_rig(parser)
    arguments._add_sheet(parser)
    text = "measure the harness during the run; off the twin, with the rig's devices.stereo"
    parser.add_argument("--cameras", action="store_true", help=text)


def run(args: Namespace) -> int:
    _output.require_free(args.out)
    from quake_bringup.running import conclude, confirm_arming
    from quake_control.plan import make_plan
    from quake_runs._qualification import planned_with
    from quake_seismic._feeling import kept

    options, request = arguments.run_options(args), arguments.request(args)
    runner = arguments.runner(args)
    plan = planned_with(make_plan(request, options), *arguments._sheet(args))
    runner.require_possible(options)
    _output.print_lines(plan.info.source.mapping + plan.info.source.notes)
    _output.print_lines(kept(plan.target).lines())
    confirm_arming(options, f"play {plan.target.name}")
    log, info = runner.run(plan, request, options, args.out)
    said = plan.info.source.notes
    _output.print_lines(note for note in info.source.notes if note not in said)
    return conclude(args.out, log, info, mat=getattr(args, "mat", False))
