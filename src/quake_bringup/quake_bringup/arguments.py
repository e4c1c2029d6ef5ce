"""The options that several commands share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quake_bringup._guards import confirm as confirm
from quake_bringup._guards import require_ros as require_ros
from quake_description._choices import CHOICES
from quake_description.errors import InputError

if TYPE_CHECKING:
    from quake_bringup.running import Runner
    from quake_control.plan import Request
    from quake_description.options import RunOptions
    from quake_seismic.sources import SourceOptions


def add_sources(parser: ArgumentParser, count: str = "+") -> None:
    parser.add_argument(
        "sources", nargs=count, metavar="SOURCE", help="a motion's name, files, a folder or a zip"
    )
    add = parser.add_argument_group("reading a record").add_argument
    add("--units", metavar="U", help="of a file that states none: g, gal, m/s2, cm/s, m, …")
    add("--dt", type=float, metavar="S", help="the time step of a file that states none")
    add("--axes", metavar="MAP", help="channels by name or number, such as x=2,y=1,z=-3")
    add("--trim", action="store_true", help="keep only the strong part")
    add("--duration", type=float, metavar="S", help="its strongest S seconds; a signal's, else 60")
    add("--similitude", type=float, default=1.0, metavar="N", help="for a 1:N model: time over √N")
    add = parser.add_argument_group("a floor of a building").add_argument
    add("--floor", type=int, metavar="N", help="the motion of this floor; 0 is the ground")
    add("--storeys", type=int, metavar="M", help="of that building")
    add("--frame", choices=("steel", "concrete", "wall"), help="default: steel")
    add("--storey-height", type=float, metavar="M", help="default: usual for the frame")
    add("--isolated", action="store_true", help="stand the building on base isolators")
    text = "with none of the three above, of a uniform shear building"
    add("--building-period", type=float, metavar="S", help=f"the first mode's; {text}")
    add("--building-damping", type=float, metavar="RATIO", help=f"every mode's; {text}")
    add = parser.add_argument_group("a sweep, noise or a sine").add_argument
    add("--level", type=float, metavar="M_S2", help="the peak acceleration; default: 0.5")
    add("--frequency", type=float, metavar="HZ", help="of a sine; the others take --band")
    add("--along", choices=("x", "y", "z"), help="default: x")


def add_seed(parser: ArgumentParser) -> None:
    text = "of the twin's noise and of synthetic motions (default: 0)"
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=text)


def add_motion(parser: ArgumentParser, count: str = "+") -> None:
    """The sources, and how they are scaled and fitted."""
    add_sources(parser, count)
    add = parser.add_argument_group("sizing the motion").add_argument
    add("--scale", type=float, default=1.0, metavar="K", help="multiply every axis by this")
    add("--intensity", metavar="I", help="scale to JMA's, as 4.5 or 5-, or to MSK-64's, as msk:7")
    add("--fit", action="store_true", help="reduce the motion until it fits with headroom")
    methods = "scale", "high-pass", "time", "intensity"
    add("--fit-by", choices=methods, help="how to fit; implies --fit")
    add("--band", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in Hz; default: the rig's")
    add("--drive", metavar="FILE", help="a drive from `quake learn`")


def add_rig_name(parser: ArgumentParser) -> None:
    from quake_description.loading import rig_names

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
    text = "change the twin but not the controller: matched=1, draw=N, rider, payload_kg, …"
    add("--twin", action="append", default=[], metavar="KEY=VALUE", help=text)


def _add_sheet(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("testing a model").add_argument
    add("--spectrum", type=Path, metavar="FILE", help="the required one: period_s,sa_g")
    add("--tolerance", type=float, nargs=2, metavar=("LOW", "HIGH"), help="default: 0.9 1.3")
    add("--operator", metavar="NAME", help="for the report")
    add("--specimen", metavar="TEXT", help="for the report: what is being tested")
    add("--mat", action="store_true", help="also write results.mat")


def _sheet(args: Namespace) -> list[Any]:
    return [getattr(args, key, None) for key in ("operator", "specimen", "spectrum", "tolerance")]


def add_out(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--out", type=Path, required=required, metavar="DIR", help="a new folder")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON alone")


def source_options(args: Namespace) -> "SourceOptions":
    from quake_description.schema import validate
    from quake_seismic.sources import _OF_SIGNALS, SourceOptions

    low_hz, high_hz = getattr(args, "band", None) or (None, None)
    given = {"dt_s": args.dt, "low_hz": low_hz, "high_hz": high_hz}
    given["building_period_s"] = args.building_period
    given |= {key: getattr(args, flag[2:], None) for key, flag in _OF_SIGNALS.items()}
    given["similitude"] = getattr(args, "similitude", 1.0)
    given["isolated"] = getattr(args, "isolated", False)
    keys = {"duration": "duration_s", "storey_height": "storey_height_m"}
    for name in (*keys, "intensity", "frame"):
        given[keys.get(name, name)] = getattr(args, name, None)
    for name in ("units", "axes", "trim", "floor", "storeys", "building_damping", "seed"):
        given[name] = getattr(args, name)
    return validate(SourceOptions, given, "options")


def request(args: Namespace) -> "Request":
    from quake_control.plan import Request

    if not args.sources and not args.drive:
        raise InputError("name a SOURCE (see `quake list`), or give a --drive")
    fit_by = args.fit_by or ("scale" if args.fit else None)
    return Request(tuple(args.sources), args.scale, fit_by, source_options(args), args.drive)


def run_options(args: Namespace) -> "RunOptions":
    """A learned drive brings its own model, law and drive mode."""
    from quake_description.loading import rig_names, rig_path
    from quake_description.options import RunOptions

    if args.hardware == "real" and args.occupant is None:
        raise InputError("real hardware needs --occupant standing, seated or specimen")
    chosen = {name: value for name in CHOICES if (value := getattr(args, name))}
    options = RunOptions(
        rig=args.rig if args.rig in rig_names() else str(rig_path(args.rig)),
        payload_kg=args.payload_kg,
        model=str(Path(args.model).absolute()) if args.model else None,
        seed=args.seed,
        twin=tuple(args.twin),
        cameras=getattr(args, "cameras", False),
        **chosen,
    )
    if not getattr(args, "drive", None):
        return options
    from quake_control.drive import drive_path, load_drive

    learned = load_drive(args.drive, options.stated_rig).model
    chosen = {"law": learned.law, "drive_mode": learned.drive_mode} | chosen
    return options._changed(model=str(drive_path(args.drive).absolute()), **chosen)


def runner(args: Namespace) -> "Runner":
    from quake_bringup.running import Runner

    return Runner(args.headless, args.namespace)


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
