"""Bring up a rig or its twin. Nothing moves until it is armed and sent a goal."""

import os
from datetime import datetime
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable

from launch import Action, LaunchContext, LaunchDescription
from quake_bringup import launching
from quake_bringup.graph import NodeSpec, rig_nodes
from quake_control.model import believed_rig
from quake_description.errors import InputError
from quake_description.options import CHOICES, RunOptions

_OPTIONS = {
    "hardware": ("twin", "what stands behind the topics"),
    "rig": ("reference", "a built-in rig's name, or a rig file"),
    "occupant": ("", "standing, seated or specimen. Real hardware needs it; the twin is seated"),
    "law": ("default", "the control law"),
    "drive_mode": ("torque", "what the servo drives are sent"),
    "payload_kg": ("", "today's load, if not the rig file's"),
    "model": ("", "a file from `quake identify` or `quake learn`"),
    "seed": ("0", "of the twin's sensor noise"),
}


def _setup(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    values = {name: given[name] for name in _OPTIONS if given[name]}
    if given["hardware"] == "real" and "occupant" not in values:
        raise InputError("real hardware needs occupant:=standing, seated or specimen")
    for name, kind in (("payload_kg", float), ("seed", int)):
        if name in values:
            values[name] = kind(values[name])
    options = RunOptions(**values)
    rig = believed_rig(options)
    bag = Path(given["bag"] or f"runs/{datetime.now():%Y-%m-%d-%H%M%S}").absolute()
    nodes = rig_nodes(options, bag if given["record"].lower() == "true" else None)
    nodes.append(NodeSpec("quake_bringup", "markers", nodes[0].parameters, essential=False))
    viewers = launching.viewers(
        rig,
        given["namespace"],
        rviz=given["launch_rviz"].lower() == "true",
        simulated_time=options.hardware == "twin",
    )
    return [*(launching.node(spec, given["namespace"]) for spec in nodes), *viewers]


def generate_launch_description() -> LaunchDescription:
    discovery = "ROS_AUTOMATIC_DISCOVERY_RANGE"
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(
                    name,
                    default_value=default,
                    description=description,
                    choices=list(CHOICES[name]) if name in CHOICES and default else None,
                )
                for name, (default, description) in _OPTIONS.items()
            ),
            launching.switch("launch_rviz", False, "show the rig in RViz"),
            launching.switch("record", False, "record every topic"),
            DeclareLaunchArgument("bag", default_value="", description="a new folder to record in"),
            DeclareLaunchArgument("namespace", default_value="", description="of every node"),
            SetEnvironmentVariable(discovery, os.environ.get(discovery, "LOCALHOST")),
            SetEnvironmentVariable("OPENBLAS_NUM_THREADS", "1"),
            OpaqueFunction(function=_setup),
        ]
    )
