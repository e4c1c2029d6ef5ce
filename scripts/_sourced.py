"""The ROS 2 Jazzy that the shell has sourced, if any."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from quake_description.errors import InputError
from quake_graph import _distribution

# Beside rclpy: what builds the messages, and what the nodes import.
_PACKAGES = (
    "ament_cmake",
    "rosidl_default_generators",
    "action_msgs",
    "diagnostic_msgs",
    "geometry_msgs",
    "sensor_msgs",
    "std_srvs",
    "visualization_msgs",
)
_IDENTIFY = "import sys; print('python%d.%d' % sys.version_info[:2], sys.executable)"


def jazzy_prefix() -> Path | None:
    """Raises `InputError` if what is sourced will not do."""
    _distribution.require_suitable()
    prefix = _distribution.prefix_of("rclpy") if os.environ.get("ROS_DISTRO") else None
    if prefix and (missing := [name for name in _PACKAGES if not _distribution.prefix_of(name)]):
        debs = " ".join(f"ros-jazzy-{name.replace('_', '-')}" for name in missing)
        raise InputError(f"the sourced Jazzy lacks {', '.join(missing)}: sudo apt install {debs}")
    return prefix


def interpreter(prefix: Path) -> Path:
    """A Python that can load this Jazzy's rclpy, which pyenv or conda may have hidden."""
    built_for = sorted(path.parts[-3] for path in prefix.glob("lib/python3.*/*-packages/rclpy"))
    name = built_for[0] if built_for else "python3.12"
    chosen = os.environ.get("QUAKE_PYTHON")
    candidates = [chosen] if chosen else [f"{prefix}/bin/{name}", f"/usr/bin/{name}", name]
    for python in filter(None, map(shutil.which, [*candidates, sys.executable])):
        answer = subprocess.run([python, "-S", "-c", _IDENTIFY], capture_output=True, text=True)
        version, _, executable = answer.stdout.rstrip("\n").partition(" ")
        if version == name:
            return Path(executable)
    raise InputError(
        f"the Jazzy in {prefix} is built for {name}, which was not found. "
        "Install it, or name it in QUAKE_PYTHON"
    )
