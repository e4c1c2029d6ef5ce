"""Write a motion as G-code for Mach3, or a rig as a URDF or a MuJoCo model.

Example:
  quake export gcode el-centro-1940 --fit --out runs/el-centro.nc
  quake export mjcf --rig hexapod --out runs/hexapod.xml
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.cable import CableRig
from quake_description.hexapod import HexapodRig
from quake_description.loading import load_rig
from quake_description.urdf import urdf
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    tools = arguments.tools(parser)
    gcode = tools("gcode", "a motion as inverse-time G-code", _gcode)
    arguments.add_motion(gcode)
    arguments.add_rig(gcode)
    gcode.add_argument("--step", type=float, default=0.01, metavar="S", help="default: 0.01")
    models = tools("urdf", "a rig's URDF", _urdf), tools("mjcf", "a hexapod's MuJoCo model", _mjcf)
    for tool in models:
        arguments.add_rig_name(tool)
    for tool in (gcode, *models):
        tool.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new file")


def run(args: Namespace) -> int:
    text = args.tool(args)
    _output.new_file(args.out).write_text(text, encoding="utf-8")
    print(f"Wrote {args.out}")
    return 0


def _gcode(args: Namespace) -> str:
    from quake_control.cable.gcode import gcode
    from quake_control.plan import make_plan

    options = arguments.run_options(args)
    rig = options.believed_rig._as(CableRig, "G-code")
    plan = make_plan(arguments.request(args), options)
    _output.print_lines(plan.info.source.mapping + plan.info.source.notes)
    return gcode(rig, plan.target, args.step)


def _urdf(args: Namespace) -> str:
    return urdf(load_rig(args.rig)) + "\n"


def _mjcf(args: Namespace) -> str:
    from quake_sim.hexapod.mjcf import mjcf

    return mjcf(load_rig(args.rig)._as(HexapodRig, "a MuJoCo model"))
