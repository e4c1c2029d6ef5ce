"""What the launch files share. Only they import this, since it needs `launch`."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_directory
from launch.action import Action
from launch.actions import DeclareLaunchArgument, LogInfo, SetEnvironmentVariable, Shutdown
from launch.launch_context import LaunchContext
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from quake_bringup.graph import NodeSpec
from quake_description.options import CHOICES
from quake_description.rig import Rig
from quake_description.urdf import urdf


def preamble(arguments: Mapping[str, tuple[str, str]]) -> list[Action]:
    """Each argument's default and description, and discovery kept to this computer."""
    discovery = "ROS_AUTOMATIC_DISCOVERY_RANGE"
    return [
        *(
            DeclareLaunchArgument(
                name,
                default_value=default,
                description=description,
                choices=list(CHOICES[name]) if name in CHOICES and default else None,
            )
            for name, (default, description) in arguments.items()
        ),
        SetEnvironmentVariable(discovery, os.environ.get(discovery, "LOCALHOST")),
        SetEnvironmentVariable("OPENBLAS_NUM_THREADS", "1"),
    ]


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name,
        default_value=str(default).lower(),
        choices=["true", "false", "True", "False"],
        description=description,
    )


def is_on(context: LaunchContext, name: str) -> bool:
    return bool(context.launch_configurations[name].lower() == "true")


def node(spec: NodeSpec, namespace: str) -> Node:
    """A node whose end, if it is essential, shuts the whole launch down."""
    return Node(
        package=spec.package,
        executable=spec.name,
        namespace=namespace,
        parameters=[{key: _as_it_is(value) for key, value in spec.parameters.items()}],
        # The script's own first line would fail in a folder whose name has a space.
        prefix=f'"{sys.executable}"',
        output="screen",
        on_exit=Shutdown(reason=f"the {spec.name} node ended") if spec.essential else None,
    )


def viewers(
    rig: Rig | None, namespace: str, *, rviz: bool, simulated_time: bool = False
) -> list[Action]:
    """A rig's `robot_state_publisher`, and RViz if asked for, each where it is installed."""
    clock = {"use_sim_time": simulated_time}
    wanted: dict[str, dict[str, Any]] = {}
    if rig:
        described = clock | {"robot_description": _as_it_is(urdf(rig))}
        wanted["robot_state_publisher"] = {"parameters": [described]}
    if rviz:
        layout = f"{get_package_share_directory('quake_description')}/rviz/rig.rviz"
        wanted["rviz2"] = {"parameters": [clock], "arguments": ["-d", layout]}
    own_frames = [("/tf", "tf"), ("/tf_static", "tf_static")]
    return [
        Node(package=name, executable=name, namespace=namespace, remappings=own_frames, **arguments)
        if _is_installed(name)
        else LogInfo(msg=f"{name} is not installed, so it is left out")
        for name, arguments in wanted.items()
    ]


def _as_it_is(value: Any) -> Any:
    """Launch would otherwise parse text as YAML."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _is_installed(package: str) -> bool:
    try:
        return bool(get_package_prefix(package))
    except PackageNotFoundError:
        return False
