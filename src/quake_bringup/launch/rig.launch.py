"""Bring up a rig or its twin. Nothing moves until it is armed and sent a goal."""

from datetime import datetime
from pathlib import Path

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from quake_bringup import launching
from quake_bringup.graph import NodeSpec, rig_nodes
from quake_control.model import believed_rig
from quake_description.errors import InputError
from quake_description.options import RunOptions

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
_PLACES = {"bag": ("", "a new folder to record in"), "namespace": ("", "of every node")}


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
    nodes = rig_nodes(options, bag if launching.is_on(context, "record") else None)
    nodes.append(NodeSpec("quake_bringup", "markers", nodes[0].parameters, essential=False))
    viewers = launching.viewers(
        rig,
        given["namespace"],
        rviz=launching.is_on(context, "launch_rviz"),
        simulated_time=options.hardware == "twin",
    )
    return [*(launching.node(spec, given["namespace"]) for spec in nodes), *viewers]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *launching.preamble(_OPTIONS | _PLACES),
            launching.switch("launch_rviz", False, "show the rig in RViz"),
            launching.switch("record", False, "record every topic"),
            OpaqueFunction(function=_setup),
        ]
    )
