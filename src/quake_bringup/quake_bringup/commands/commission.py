"""Set a rig up, with nobody aboard. Each tool prints the lines to put in the rig file.

Example:
  quake commission winch 2 --speed 0.01 --seconds 1 --hardware emulated
  quake commission tare --hardware emulated
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from quake_bringup import arguments, bench
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.loading import load_rig

_LEAST_WEIGHT_SHARE = 0.2  # of what the present factor expects the weight to read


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
    from quake_drivers.commissioning import load_cell_readings

    with bench.devices(args) as (rig, ports):
        assert rig.devices is not None
        cells, index = rig.devices.load_cells, args.number - 1
        if not (0 <= index < len(rig.cables) and 0 < args.newtons < 1e6):
            raise InputError(f"give a cell from 1 to {len(rig.cables)}, and a positive pull")
        change = load_cell_readings(rig, ports)[index] - cells.zeros[index]
    factors = list(cells.newtons_per_unit)
    if abs(change * factors[index]) < _LEAST_WEIGHT_SHARE * args.newtons:
        raise InputError(f"load cell {args.number} reads no pull. Tare it, then hang the weight")
    factors[index] = float(f"{args.newtons / change:.6g}")
    print(f"newtons_per_unit: {factors}")


def _wires(args: Namespace) -> None:
    from quake_drivers.commissioning import draw_wire_counts

    with bench.devices(args) as (rig, ports):
        print(f"home_counts: {draw_wire_counts(rig, ports)}")


def _anchors(args: Namespace) -> None:
    from quake_control.cable.calibration import fit_anchors
    from quake_seismic.columns import read_columns

    rig = load_rig(args.rig)._as(CableRig, "fitting anchors")
    numbers = range(1, len(rig.cables) + 1)
    table = read_columns(args.poses, ["x_m", "y_m", *(f"wound_{n}_m" for n in numbers)])
    zeros = np.zeros_like(table["x_m"])
    fits = fit_anchors(
        rig,
        np.column_stack([table["x_m"], table["y_m"], table.get("yaw_rad", zeros)]),
        np.column_stack([table[f"wound_{n}_m"] for n in numbers]),
        np.column_stack(
            [table.get(f"tension_{n}_n", zeros + rig.rope.pretension_n) for n in numbers]
        ),
    )
    print("cables:")
    for fit, cable in zip(fits, rig.cables, strict=True):
        print(
            f"  - {{anchor_m: {fit.anchor_m.round(4).tolist()}, "
            f"attachment_m: {list(cable.attachment_m)}}}"
            f"  # ±{1000 * fit.sigma_m:.1f} mm; offset {fit.offset_m:.4f} m; "
            f"residual {1000 * fit.residual_m:.2f} mm"
        )
