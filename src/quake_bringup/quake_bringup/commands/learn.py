"""Refine the drive for one motion over several runs, identifying first if there is no model.

Example:
  quake learn el-centro-1940 --fit --runs 3 --headless --out runs/learned
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_motion(parser, "*")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="corrections; default: 3")
    arguments.add_out(parser)
    arguments.add_rig(parser)


def run(args: Namespace) -> int:
    _output.require_free(args.out)
    from quake_bringup.running import conclude, confirm_arming
    from quake_control.plan import make_plan
    from quake_runs import _tuning

    if not 1 <= args.runs <= _tuning.MAX_RUNS:
        raise InputError(f"--runs is {args.runs}, but must be from 1 to {_tuning.MAX_RUNS}")
    options, request = arguments.run_options(args), arguments.request(args)
    runner = arguments.runner(args)
    _tuning.require_nobody_aboard(options)
    plan = make_plan(request, options)
    runner.require_possible(options)
    _output.print_lines(plan.info.source.mapping + plan.info.source.notes)
    confirm_arming(options, f"play {plan.target.name} up to {args.runs + 2} times")
    log, info = _tuning.learn(runner, request, options, args.runs, args.out)
    print(f"Drive: {args.out / 'drive.npz'}")
    return conclude(args.out / "final", log, info)
