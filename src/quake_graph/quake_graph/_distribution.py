"""Whether the sourced ROS 2 will do. The checkout's set-up imports this, so it needs no library."""

import os
from pathlib import Path
from xml.etree import ElementTree

from quake_description.errors import InputError

_LEAST_RCLPY = (7, 1, 4)  # the first with EventsExecutor


def prefix_of(package: str) -> Path | None:
    """Where the sourced environment has this ROS package."""
    prefixes = map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)))
    return next((p for p in prefixes if (p / "share" / package / "package.xml").is_file()), None)


def require_suitable() -> None:
    """Raises `InputError` if another distribution, or too old a Jazzy, is sourced."""
    if (distribution := os.environ.get("ROS_DISTRO") or "jazzy") != "jazzy":
        raise InputError(
            f"ROS 2 {distribution} is sourced, but this project needs Jazzy. "
            "Source Jazzy, or run ./quake in a shell with no ROS"
        )
    if prefix := prefix_of("rclpy"):
        version = ElementTree.parse(prefix / "share/rclpy/package.xml").findtext("version", "0")
        if tuple(map(int, version.split("."))) < _LEAST_RCLPY:
            raise InputError(
                f"{prefix} has rclpy {version}, but {'.'.join(map(str, _LEAST_RCLPY))} or later is "
                "needed. Update Jazzy: sudo apt update && sudo apt upgrade"
            )
