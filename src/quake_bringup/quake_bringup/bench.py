"""Direct use of a rig's devices, real or emulated, while no graph is running."""

import contextlib
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from quake_bringup import arguments
from quake_description.cable import CableRig
from quake_description.options import RunOptions


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_rig_name(parser)
    parser.add_argument(
        "--hardware", choices=("real", "emulated"), default="real", help="default: real"
    )


@contextlib.contextmanager
def devices(args: Namespace) -> Iterator[tuple[CableRig, Path | None]]:
    """The rig, and the folder of its emulators' ports if it is emulated."""
    rig = RunOptions(args.rig, args.hardware).stated_rig._as(CableRig, "the use of devices")
    if args.hardware == "real":
        yield rig, None
        return
    from quake_sim.emulators.bench import Bench

    with tempfile.TemporaryDirectory() as folder, Bench(rig, Path(folder) / "ports") as bench:
        yield rig, bench.folder
