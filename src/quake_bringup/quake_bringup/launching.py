"""What the launch files share. It runs inside `ros2`, whose Python lacks our libraries."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_directory
from launch.action import Action
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import launch_config
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from quake_bringup import _rviz
from quake_description import _problems
from quake_description._choices import CHOICES
from quake_description.errors import InputError, _suggestion
from quake_graph import _discovery, _distribution
from quake_graph._node_spec import NodeSpec

if TYPE_CHECKING:
    from quake_description.rig import Rig

# Arguments that `launch` itself reads.
_OF_LAUNCH = (
    "launch-prefix",
    "launch-prefix-filter",
    "sigterm_timeout",
    "sigkill_timeout",
    "emulate_tty",
)


def _describe(file: str, *declarations: Action) -> LaunchDescription:
    """The launch file at this path. Everything is checked before the first node starts."""
    names = [each.name for each in declarations if isinstance(each, DeclareLaunchArgument)]

    def start(context: LaunchContext) -> list[Action]:
        if _is_named_on_the_command_line(Path(file)):
            _require_known(context.argv, names)
        given = {name: context.launch_configurations[name] for name in names}
        given["ros_namespace"] = context.launch_configurations.get("ros_namespace", "")
        plan = _plan(Path(file).name.partition(".")[0], given)
        namespace, rviz = plan["namespace"], is_on(context, "launch_rviz")
        view = _rviz.View(*plan["view"])
        return [
            LogInfo(msg=_discovery.advice(context.environment)),
            *(node(NodeSpec(**spec), namespace) for spec in plan["nodes"]),
            *_viewers(plan["urdf"], namespace, rviz, plan["simulated_time"], view),
        ]

    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def preamble(arguments: Mapping[str, tuple[str, str]]) -> list[Action]:
    """Each argument's default and description, and discovery kept to this computer."""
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
        OpaqueFunction(function=_set_environment),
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
        exec_name=spec.name,
        namespace=namespace,
        parameters=[{key: _as_it_is(value) for key, value in spec.parameters.items()}],
        # The script's own first line would fail in a folder whose name has a space.
        prefix=f'"{_interpreter()}"',
        output="screen",
        on_exit=Shutdown(reason=f"the {spec.name} node ended") if spec.essential else None,
    )


def viewers(
    rig: "Rig | None", namespace: str, *, rviz: bool, simulated_time: bool = False
) -> list[Action]:
    """A rig's `robot_state_publisher`, and RViz if asked for, each where it is installed."""
    from quake_description.urdf import urdf

    return _viewers(urdf(rig) if rig else "", namespace, rviz, simulated_time)


def _viewers(
    urdf: str, namespace: str, rviz: bool, simulated_time: bool, view: _rviz.View | None = None
) -> list[Action]:
    clock = {"use_sim_time": simulated_time}
    wanted: dict[str, dict[str, Any]] = {}
    if urdf:
        # At its default of 20 Hz, two of three joint states are dropped, and shaking looks jerky.
        described = clock | {"robot_description": _as_it_is(urdf), "publish_frequency": 100.0}
        wanted["robot_state_publisher"] = {"parameters": [described]}
    if rviz:
        layout = Path(get_package_share_directory("quake_description"), "rviz", "rig.rviz")
        if view:
            layout = _rviz.write_aimed(layout, view, Path(launch_config.log_dir))
        wanted["rviz2"] = {"parameters": [clock], "arguments": ["-d", str(layout)]}
    own_frames = [("/tf", "tf"), ("/tf_static", "tf_static")]
    return [
        Node(package=name, executable=name, namespace=namespace, remappings=own_frames, **arguments)
        if _is_installed(name)
        else LogInfo(msg=f"{name} is left out: sudo apt install ros-jazzy-{name.replace('_', '-')}")
        for name, arguments in wanted.items()
    ]


def _set_environment(context: LaunchContext) -> None:
    _distribution.require_suitable()
    _discovery.confine(context.environment)
    context.environment["OPENBLAS_NUM_THREADS"] = "1"


def _is_named_on_the_command_line(file: Path) -> bool:
    """A file that includes ours shares its arguments with it, so there none is unknown."""
    by_package = "quake_bringup" in sys.argv and file.name in sys.argv
    return by_package or any(os.path.realpath(word) == os.path.realpath(file) for word in sys.argv)


def _require_known(words: Sequence[str], names: Sequence[str]) -> None:
    for name in (word.partition(":=")[0] for word in words):
        if name not in (*names, *_OF_LAUNCH):
            raise InputError(f"there is no launch argument '{name}'. {_suggestion(name, names)}")


def _plan(name: str, given: Mapping[str, str]) -> dict[str, Any]:
    command = [_interpreter(), "-m", "quake_bringup._launch_plans", name, json.dumps(given)]
    planned = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if planned.returncode:
        raise _problems.from_json(planned.stdout) or InputError(planned.stderr.strip())
    return dict(json.loads(planned.stdout))


def _interpreter() -> str:
    """The Python that built the workspace, which colcon wrote in each script's first line."""
    script = Path(get_package_prefix("quake_bringup"), "lib", "quake_bringup", "quake")
    return script.read_text().partition("\n")[0].removeprefix("#!").strip('" ')


def _as_it_is(value: Any) -> Any:
    """Launch would otherwise parse text as YAML."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _is_installed(package: str) -> bool:
    try:
        return bool(get_package_prefix(package))
    except PackageNotFoundError:
        return False
