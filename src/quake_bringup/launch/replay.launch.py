"""Republish a recording for RViz and the console. It can never move a rig."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from quake_bringup import launching
from quake_bringup.replay import NAMESPACE, recorded_rig, replay_nodes

_ARGUMENTS = {
    "speed": ("1.0", "times real time"),
    "rig": ("reference", "for a bag that does not describe its rig"),
    "namespace": (NAMESPACE, "of every node; no rig may be running there"),
}


def _setup(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    bag, namespace = Path(given["bag"]), given["namespace"]
    rig, loop = recorded_rig(bag, given["rig"]), launching.is_on(context, "loop")
    nodes = replay_nodes(bag, rig, namespace, float(given["speed"]), loop)
    viewers = launching.viewers(rig, namespace, rviz=launching.is_on(context, "launch_rviz"))
    return [*(launching.node(spec, namespace) for spec in nodes), *viewers]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="a run folder or a bag"),
            *launching.preamble(_ARGUMENTS),
            launching.switch("loop", False, "start again at the end"),
            launching.switch("launch_rviz", False, "show the rig in RViz"),
            OpaqueFunction(function=_setup),
        ]
    )
