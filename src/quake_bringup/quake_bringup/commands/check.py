"""Say whether the rig can play a motion: if not, which limit, when, and the scale that fits.

Example:
  quake check el-centro-1940 --scale 0.5
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
from quake_description.errors import LimitError
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_motion(parser, "*")
    arguments.add_rig(parser)
    arguments.add_json(parser)


def run(args: Namespace) -> int:
    from quake_control.limits import Limits
    from quake_control.plan import make_motion, make_plan, warnings
    from quake_control.supervisor import require_stable
    from quake_seismic.fitting import round_down

    options, request = arguments.run_options(args), arguments.request(args)
    rig = options.believed_rig
    limits = Limits(rig, options.occupant)
    motion = make_plan(request, options).drive if args.drive else make_motion(request, options)
    usages = limits.usage(motion)
    largest = round_down(limits.largest_scale(motion) * motion.scale)
    refusal = None
    try:
        limits.require(motion)
        require_stable(rig, options)
    except LimitError as error:
        refusal = error
    notes = [*motion.notes, *([] if refusal else warnings(motion, options))]
    if args.json:
        verdict = {"fits": not refusal, "scale": motion.scale, "largest_scale": largest}
        print(_output.as_json(verdict | {"limits": _output.usage_rows(usages), "notes": notes}))
    else:
        _output.print_lines([*notes, "", *_output.table_lines(_output.usage_table(usages)), ""])
        if not refusal:
            _output.print_lines(
                [f"{motion.name} fits '{rig.name}'. The largest --scale is {largest:g}"]
            )
    if refusal:
        raise refusal
    return 0
