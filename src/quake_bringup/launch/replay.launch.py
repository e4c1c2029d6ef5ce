"""Republish a recording for RViz and the console. It can never move a rig."""

from launch.actions import DeclareLaunchArgument

from launch import LaunchDescription
from quake_bringup import launching

_ARGUMENTS = {
    "speed": ("1.0", "times real time"),
    "rig": ("reference", "for a bag that does not describe its rig"),
    "namespace": ("replay", "of every node; no rig may be running there"),
}


def generate_launch_description() -> LaunchDescription:
    return launching._describe(
        __file__,
        DeclareLaunchArgument("bag", description="a run folder or a bag"),
        *launching.preamble(_ARGUMENTS),
        launching.switch("loop", False, "start again at the end"),
        launching.switch("launch_rviz", False, "show the rig in RViz"),
    )
