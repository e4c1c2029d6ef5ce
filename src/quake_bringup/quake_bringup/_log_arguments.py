"""The options of the commands that read two logs of one test."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from quake_bringup import arguments

if TYPE_CHECKING:
    from quake_runs._studies.logs import LogRequest


def add(parser: ArgumentParser, roles: tuple[str, str], band_help: str) -> None:
    arguments.add_json(parser)
    parser.add_argument("--mat", action="store_true", help="also write results.mat")
    parser.add_argument("--band", type=float, nargs=2, metavar=("LOW", "HIGH"), help=band_help)
    add = parser.add_argument_group("reading both logs").add_argument
    add("--units", metavar="U", help="of a file that states none: g, m/s2, mm, …")
    add("--dt", type=float, metavar="S", help="the time step of a file that states none")
    add("--axes", metavar="MAP", help="channels by name or number, such as x=2,y=1,z=-3")
    text = f"analyse only this part, in s from the {roles[0]}'s first sample"
    add("--window", type=float, nargs=2, metavar=("START", "END"), help=text)
    text = "ignore where each time column starts, and align the logs by their motion"
    add("--separate-clocks", action="store_true", help=text)
    for role in roles:
        add = parser.add_argument_group(f"reading the {role} log alone").add_argument
        add(f"--{role}-units", metavar="U")
        add(f"--{role}-dt", type=float, metavar="S")
        add(f"--{role}-axes", metavar="MAP")
        text = "the columns whose titles start so, such as `measured` in a run's motion.csv"
        add(f"--{role}-columns", metavar="START", help=text)


def request(args: Namespace, paths: dict[str, Path | None]) -> "LogRequest":
    """`paths` has each role's file."""
    from quake_runs._studies.logs import LogRequest
    from quake_seismic._logs import LogOptions

    own = {
        role: LogOptions(
            *(getattr(args, f"{role}_{name}") for name in ("units", "dt", "axes", "columns"))
        )
        for role in paths
    }
    return LogRequest(
        paths={role: path for role, path in paths.items() if path},
        own=own,
        shared=LogOptions(args.units, args.dt, args.axes),
        band_hz=args.band and tuple(args.band),
        window_s=args.window and tuple(args.window),
        separate_clocks=args.separate_clocks,
        out=args.out,
        mat=args.mat,
    )
