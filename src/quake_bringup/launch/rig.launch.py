"""Bring up a rig or its twin. Nothing moves until it is armed and sent a goal."""

from launch import LaunchDescription
from quake_bringup import launching
from quake_description._choices import MEANINGS

_OPTIONS = {
    "hardware": "twin",
    "rig": "reference",
    "occupant": "",
    "law": "default",
    "drive_mode": "torque",
    "payload_kg": "",
    "model": "",
    "seed": "0",
}
_PLACES = {"bag": ("", "a new folder to record in"), "namespace": ("", "of every node")}


def generate_launch_description() -> LaunchDescription:
    return launching._describe(
        __file__,
        *launching.preamble(
            {name: (value, MEANINGS[name]) for name, value in _OPTIONS.items()} | _PLACES
        ),
        launching.switch("launch_rviz", False, "show the rig in RViz"),
        launching.switch("record", False, "record every topic"),
        launching.switch("cameras", False, MEANINGS["cameras"]),
    )
