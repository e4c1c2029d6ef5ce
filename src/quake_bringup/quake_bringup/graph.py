"""The nodes that make up a rig. The launch file and `quake play` both start this list."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quake_graph._node_spec import NodeSpec

if TYPE_CHECKING:  # a user's launch file may import this, on a Python without our libraries
    from quake_description.options import RunOptions


def rig_nodes(options: "RunOptions", bag: Path | None = None, **settings: Any) -> list[NodeSpec]:
    """`bag` is where to record. `settings` are further parameters for every node.

    With cameras on the twin, it writes their `pose.yaml`, for the reconstruction node to read.
    """
    shared = {
        key: value for key, value in dataclasses.asdict(options).items() if value not in (None, ())
    }
    shared |= settings | ({"twin": list(options.twin)} if options.twin else {})
    names = [
        ("quake_control", name) for name in ("supervisor", "controller", "kinematics", "player")
    ]
    if options.hardware == "twin":
        names.append(("quake_sim", "twin"))
    else:
        names += [("quake_drivers", name) for name in options.stated_rig._driver_names]
    if options.hardware == "emulated":
        names.append(("quake_sim", "emulators"))
    nodes = [NodeSpec(package, name, shared) for package, name in names]
    if bag is not None:
        own = {"bag": str(bag)}
        if settings.get("hold_until_goal"):  # a rig for one run records in that run's folder
            own["run_folder"] = str(bag.parent)
        nodes.append(NodeSpec("quake_runs", "recorder", shared | own))
    if options.cameras:
        from quake_bringup._camera_nodes import camera_nodes

        nodes += camera_nodes(options, bag, shared)
    return nodes
