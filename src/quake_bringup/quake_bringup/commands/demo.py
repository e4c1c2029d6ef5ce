"""Play the 1971 San Fernando earthquake on the twin, through ROS 2.

Example:
  quake demo
"""

from argparse import ArgumentParser, Namespace
from datetime import datetime

from quake_bringup import arguments
from quake_bringup.commands import play


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_out(parser, required=False)


def run(args: Namespace) -> int:
    out = args.out or f"runs/demo-{datetime.now():%Y-%m-%d-%H%M%S}"
    parser = ArgumentParser()
    play.add_arguments(parser)
    return play.run(parser.parse_args(["san-fernando-1971", "--fit", f"--out={out}"]))
