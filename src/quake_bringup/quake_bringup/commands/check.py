"""Say whether the rig can play a motion: if not, which limit, when, and the scale that fits.

Example:
  quake check el-centro-1940 --scale 0.5
"""

from argparse import ArgumentParser, Namespace

from quake_bringup import arguments
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_motion(parser, "*")
    arguments.add_rig(parser)
    arguments.add_json(parser)


def run(args: Namespace) -> int:
    from quake_control.plan import make_motion, make_plan
    from quake_runs._studies.verdict import Verdict

    options, request = arguments.run_options(args), arguments.request(args)
    motion = make_plan(request, options).drive if args.drive else make_motion(request, options)
    refusal, largest, usages, notes = Verdict.on(motion, options)
    if args.json:
        verdict = {"fits": not refusal, "scale": motion.scale, "largest_scale": largest}
        print(_output.as_json(verdict | {"limits": _output.usage_rows(usages), "notes": notes}))
    else:
        lines = [*notes, "", *_output.table_lines(_output.usage_table(usages)), ""]
        if not refusal:
            name = options.stated_rig.name
            lines.append(f"{motion.name} fits '{name}'. The largest --scale is {largest:g}")
        _output.print_lines(lines)
    if refusal:
        raise refusal
    return 0
