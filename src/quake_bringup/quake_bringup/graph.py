"""The nodes that make up a rig. The launch file and `quake play` both start this list."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # launch files import this module, on a Python without the project's libraries
    from quake_description.options import RunOptions

_DRIVERS = ("servos", "steppers", "load_cells", "imu", "draw_wires", "safety_io")


@dataclass(frozen=True)
class NodeSpec:
    """The executable `name` of a package, which is also its module `package.nodes.name`."""

    package: str
    name: str
    parameters: dict[str, Any]
    essential: bool = True

    @property
    def module(self) -> str:
        return f"{self.package}.nodes.{self.name}"


def rig_nodes(options: "RunOptions", bag: Path | None = None, **settings: Any) -> list[NodeSpec]:
    """`bag` is where to record. `settings` are further parameters for every node."""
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
        names += [("quake_drivers", name) for name in _DRIVERS]
    if options.hardware == "emulated":
        names.append(("quake_sim", "emulators"))
    nodes = [NodeSpec(package, name, shared) for package, name in names]
    if bag is not None:
        nodes.append(NodeSpec("quake_bringup", "recorder", shared | {"bag": str(bag)}))
    return nodes
