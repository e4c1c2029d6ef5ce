"""The options that several commands share."""

import importlib.util
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quake_description.errors import InputError, LimitError
from quake_description.loading import rig_names, rig_path
from quake_description.options import CHOICES, RunOptions
from quake_description.schema import validate
from quake_graph import _discovery, _distribution
from quake_runs._output import printable

if TYPE_CHECKING:
    from quake_bringup.running import Runner
    from quake_control.plan import Request
    from quake_seismic.sources import SourceOptions


def add_sources(parser: ArgumentParser, count: str = "+") -> None:
    parser.add_argument(
        "sources", nargs=count, metavar="SOURCE", help="a motion's name, record files, or a folder"
    )
    add = parser.add_argument_group("reading a record").add_argument
    add("--units", metavar="U", help="of a file that states none: g, gal, m/s2, cm/s, m, …")
    add("--dt", type=float, metavar="S", help="the time step of a file that states none")
    add("--axes", metavar="MAP", help="channels by name or number, such as x=2,y=1,z=-3")
    add("--trim", action="store_true", help="keep only the strong part")
    add("--floor", type=int, metavar="N", help="the motion of this floor of a building")
    add("--storeys", type=int, metavar="M", help="of that building")
    add("--building-period", type=float, metavar="S", help="default: 0.1 s a storey")
    add("--building-damping", type=float, default=0.02, metavar="RATIO", help="default: 0.02")


def add_seed(parser: ArgumentParser) -> None:
    text = "of the twin's noise and of synthetic motions (default: 0)"
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=text)


def add_motion(parser: ArgumentParser, count: str = "+") -> None:
    """The sources, and how they are scaled and fitted."""
    add_sources(parser, count)
    add = parser.add_argument_group("sizing the motion").add_argument
    add("--scale", type=float, default=1.0, metavar="K", help="multiply every axis by this")
    add("--fit", action="store_true", help="reduce the motion until it fits with headroom")
    add("--fit-by", choices=("scale", "high-pass", "time"), help="how to fit; implies --fit")
    add("--band", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in Hz; default: the rig's")
    add("--drive", metavar="FILE", help="a drive from `quake learn`")


def add_rig_name(parser: ArgumentParser) -> None:
    names = ", ".join(rig_names())
    parser.add_argument("--rig", default="reference", metavar="NAME_OR_FILE", help=names)


def add_rig(parser: ArgumentParser) -> None:
    """The rig, and how it is run."""
    add_rig_name(parser)
    add_seed(parser)
    add = parser.add_argument_group("running the rig").add_argument
    add(
        "--occupant",
        choices=CHOICES["occupant"],
        help="default: seated; a real rig needs it stated",
    )
    add("--law", choices=CHOICES["law"], help="default: default")
    add("--drive-mode", choices=CHOICES["drive_mode"], help="default: torque")
    add("--payload-kg", type=float, metavar="KG", help="today's load, if not the rig file's")
    add("--model", metavar="FILE", help="from `quake identify`")
    add("--hardware", choices=CHOICES["hardware"], default="twin", help="default: twin")
    add("--headless", action="store_true", help="run the twin in one process, with no ROS")
    add("--namespace", metavar="NAME", help="of the nodes")
    text = "change the twin but not the controller: payload_kg, payload_offset_m, cable_ea_n, …"
    add("--twin", action="append", default=[], metavar="KEY=VALUE", help=text)


def add_out(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--out", type=Path, required=required, metavar="DIR", help="a new folder")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON alone")


def source_options(args: Namespace) -> "SourceOptions":
    from quake_seismic.sources import SourceOptions

    low_hz, high_hz = getattr(args, "band", None) or (None, None)
    given = {"dt_s": args.dt, "low_hz": low_hz, "high_hz": high_hz}
    given["building_period_s"] = args.building_period
    for name in ("units", "axes", "trim", "floor", "storeys", "building_damping", "seed"):
        given[name] = getattr(args, name)
    return validate(SourceOptions, given, "options")


def request(args: Namespace) -> "Request":
    from quake_control.plan import Request

    if not args.sources and not args.drive:
        raise InputError("name a SOURCE (see `quake list`), or give a --drive")
    fit_by = args.fit_by or ("scale" if args.fit else None)
    return Request(tuple(args.sources), args.scale, fit_by, source_options(args), args.drive)


def run_options(args: Namespace) -> RunOptions:
    """A learned drive brings its own model, law and drive mode."""
    from quake_control.drive import drive_path, load_drive

    if args.hardware == "real" and args.occupant is None:
        raise InputError("real hardware needs --occupant standing, seated or specimen")
    rig = args.rig if args.rig in rig_names() else str(rig_path(args.rig))
    model, chosen = args.model, {}
    if getattr(args, "drive", None):
        learned = load_drive(args.drive, RunOptions(rig).stated_rig).model
        model, chosen = (
            drive_path(args.drive),
            {"law": learned.law, "drive_mode": learned.drive_mode},
        )
    chosen |= {name: value for name in CHOICES if (value := getattr(args, name))}
    return RunOptions(
        rig=rig,
        payload_kg=args.payload_kg,
        model=str(Path(model).absolute()) if model else None,
        seed=args.seed,
        twin=tuple(args.twin),
        **chosen,  # type: ignore[arg-type]
    )


def runner(args: Namespace) -> "Runner":
    from quake_bringup.running import Runner

    return Runner(args.headless, args.namespace)


def require_ros(remedy: str = "Source ROS 2 Jazzy, or use ./quake in a checkout") -> None:
    """Raises `InputError` unless nodes can be started, and reached only as the user wishes."""
    _distribution.require_suitable()
    _discovery.confine(dict(os.environ))
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(f"ROS 2 is not available here. {remedy}")


def _say_who_can_reach_the_rig() -> None:
    """For someone with ROS tools of their own, or who has opened the rig to the network."""
    if os.environ.get("ROS_DISTRO") or not _discovery.is_local(os.environ):
        print(printable(_discovery.advice(os.environ)), file=sys.stderr, flush=True)


def confirm(hardware: str, warning: str) -> None:
    """On real hardware, someone at the keyboard must agree. Raises `LimitError` otherwise."""
    if hardware != "real":
        return
    print(
        printable(warning), "Clear the area, and keep the emergency stop at hand.", file=sys.stderr
    )
    if not sys.stdin.isatty() or input("Type 'arm' to go on: ").strip().lower() != "arm":
        raise LimitError("not armed: real hardware needs 'arm' typed at a terminal")


def tools(
    parser: ArgumentParser,
) -> Callable[[str, str, Callable[[Namespace], Any]], ArgumentParser]:
    """A function that adds a subcommand. Each shows the command's examples, and sets `tool`."""
    chooser = parser.add_subparsers(title="tools", metavar="TOOL", required=True)
    examples = "Example:" + (parser.description or "").partition("Example:")[2]

    def add(name: str, summary: str, tool: Callable[[Namespace], Any]) -> ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}.\n\n{examples}"
        added = chooser.add_parser(
            name, help=summary, description=description, formatter_class=parser.formatter_class
        )
        added.set_defaults(tool=tool)
        return added

    return add
