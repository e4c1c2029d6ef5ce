"""Set a rig up, with nobody aboard. Each tool prints the lines to put in the rig file.

Example:
  quake commission winch 2 --speed 0.01 --seconds 1 --hardware emulated
  quake commission tare --hardware emulated
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments, bench
from quake_description.loading import load_rig
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    tools = arguments.tools(parser)
    winch = tools("winch", "turn one winch slowly, with little torque", _winch)
    winch.add_argument("number", type=int)
    winch.add_argument("--speed", type=float, default=0.01, metavar="M_S", help="positive winds in")
    winch.add_argument("--force", type=float, default=80.0, metavar="N", help="default: 80")
    winch.add_argument("--seconds", type=float, default=2.0, metavar="S", help="default: 2")
    weigh = tools("weigh", "calibrate a load cell with a known pull", _weigh)
    weigh.add_argument("number", type=int)
    weigh.add_argument("--newtons", type=float, required=True, metavar="N")
    for tool in (
        winch,
        weigh,
        tools("tare", "zero the load cells, with every cable slack", _tare),
        tools("wires", "zero the draw wires, with the platform at home", _wires),
        tools("level", "level the deck on the screws' home switches", _level),
    ):
        bench.add_arguments(tool)
    anchors = tools("anchors", "fit anchor positions and cable offsets to poses", _anchors)
    text = "columns x_m, y_m, wound_1_m…, and if known yaw_rad, tension_1_n…"
    anchors.add_argument("poses", type=Path, metavar="FILE.csv", help=text)
    arguments.add_rig_name(anchors)


def run(args: Namespace) -> int:
    args.tool(args)
    return 0


def _winch(args: Namespace) -> None:
    from quake_drivers.commissioning import spool

    arguments.confirm(args.hardware, f"Winch {args.number} of the REAL rig will turn.")
    with bench.devices(args) as (rig, ports):
        wound_m = spool(rig, ports, args.number, args.speed, args.force, args.seconds)
    print(f"Winch {args.number} says that it wound in {1000 * wound_m:.1f} mm.")
    print("If the drum turned the other way, negate its entry in devices.servos.directions.")


def _level(args: Namespace) -> None:
    from quake_drivers.commissioning import level

    arguments.confirm(args.hardware, "The deck of the REAL rig will move to its switches.")
    with bench.devices(args) as (rig, ports):
        level(rig, ports)
    print("All four screws are on their switches.")


def _tare(args: Namespace) -> None:
    from quake_drivers.commissioning import load_cell_readings

    with bench.devices(args) as (rig, ports):
        print(f"zeros: {load_cell_readings(rig, ports).round(6).tolist()}")


def _weigh(args: Namespace) -> None:
    from quake_drivers._weighing import newtons_per_unit

    with bench.devices(args) as (rig, ports):
        print(f"newtons_per_unit: {newtons_per_unit(rig, ports, args.number, args.newtons)}")


def _wires(args: Namespace) -> None:
    from quake_drivers.commissioning import draw_wire_counts

    with bench.devices(args) as (rig, ports):
        print(f"home_counts: {draw_wire_counts(rig, ports)}")


def _anchors(args: Namespace) -> None:
    from quake_runs._studies.anchors import fitted_lines

    _output.print_lines(fitted_lines(load_rig(args.rig), args.poses))
