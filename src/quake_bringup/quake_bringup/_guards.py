"""What is checked, or asked, before nodes start or real hardware moves."""

import contextlib
import importlib.util
import os
import sys

from quake_description.errors import InputError, LimitError
from quake_graph import _discovery, _distribution
from quake_runs._output import printable


def require_ros(remedy: str = "Source ROS 2 Jazzy, or use ./quake in a checkout") -> None:
    """Raises `InputError` unless nodes can be started, and reached only as the user wishes."""
    _distribution.require_suitable()
    _discovery.confine(dict(os.environ))
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(f"ROS 2 is not available here. {remedy}")


def say_who_can_reach_the_rig() -> None:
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
    with contextlib.suppress(EOFError):
        if sys.stdin.isatty() and input("Type 'arm' to go on: ").strip().lower() == "arm":
            return
    raise LimitError("not armed: real hardware needs 'arm' typed at a terminal")
