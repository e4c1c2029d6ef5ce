"""What each launch file starts, worked out and checked in the Python that the nodes run in.

`ros2` runs on the system's Python, which lacks this project's libraries. So a launch file runs this
module with its own name and its arguments as JSON, and reads back a `Plan` as JSON.
"""

import dataclasses
import json
import posixpath
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from quake_bringup import cli
from quake_bringup.graph import NodeSpec, rig_nodes
from quake_bringup.output import new_folder
from quake_description._choices import CHOICES
from quake_description.errors import InputError
from quake_graph.claim import claim

Number = TypeVar("Number", int, float)
Arguments = Mapping[str, str]


class Plan(NamedTuple):
    """With a `urdf`, `robot_state_publisher` is started too."""

    namespace: str
    nodes: list[NodeSpec]
    urdf: str = ""
    simulated_time: bool = False


def _rig(given: Arguments) -> Plan:
    from quake_bringup.running import Runner
    from quake_control.model import believed_rig
    from quake_description.options import RunOptions
    from quake_description.urdf import urdf

    if given["hardware"] == "real" and not given["occupant"]:
        raise InputError("real hardware needs occupant:=standing, seated or specimen")
    options = RunOptions(
        payload_kg=_number(given, "payload_kg", float) if given["payload_kg"] else None,
        seed=_number(given, "seed", int) if given["seed"] else 0,
        **{name: given[name] for name in ("rig", "model", *CHOICES) if given[name]},  # type: ignore[arg-type]
    )
    Runner().require_possible(options)
    _require_no_rig(given, given["namespace"])
    bag = _folder(given["bag"]) if _is_on(given, "record") else None
    if bag and bag.exists():
        raise InputError(f"{bag}: exists already, and a bag is never overwritten. Name another")
    nodes = rig_nodes(options, bag)
    nodes.append(NodeSpec("quake_bringup", "markers", nodes[0].parameters, essential=False))
    return Plan(given["namespace"], nodes, urdf(believed_rig(options)), options.hardware == "twin")


def _replay(given: Arguments) -> Plan:
    from quake_bringup.replay import recorded_rig, replay_nodes
    from quake_description.urdf import urdf

    bag, namespace, speed = Path(given["bag"]), given["namespace"], _number(given, "speed", float)
    _require_no_rig(given, namespace)
    rig = recorded_rig(bag, given["rig"])
    nodes = replay_nodes(bag, rig, namespace, speed, _is_on(given, "loop"))
    return Plan(namespace, nodes, urdf(rig))


def _harness(given: Arguments) -> Plan:
    namespace, calibration = given["namespace"], given["calibration"]
    max_skew_s = _number(given, "max_skew_s", float)
    if not max_skew_s >= 0:
        raise InputError(f"max_skew_s is {max_skew_s:g}, but must be at least 0")
    if given["left"] or given["right"] or given["images_bag"]:
        names = ("left", "right", "images_bag", "calibration")
        source = NodeSpec("quake_vision", "stereo", {name: given[name] for name in names})
    else:
        namespace = namespace or "harness"
        _require_no_rig(given, namespace)
        source = _synthetic_cameras(given)
        calibration = source.parameters["out"]
    settings = {"calibration": calibration, "max_skew_s": max_skew_s}
    return Plan(namespace, [source, NodeSpec("quake_vision", "reconstruction", settings)])


def _synthetic_cameras(given: Arguments) -> NodeSpec:
    """Makes the folder `out`, and leaves the cameras' pose there."""
    from quake_bringup.harness.recording import load_setup
    from quake_bringup.harness.validation import require_sweep_options
    from quake_sim.harness.sweep import Sweep

    frames, ratio = _number(given, "frames", int), _number(given, "rigidity_ratio", float)
    require_sweep_options(frames, ratio)
    pose = Sweep(load_setup(given["setup"], given["rig"])).pose
    out = new_folder(_folder(given["out"]))
    pose.save(out / "pose.yaml")
    named = {"setup": given["setup"], "rig": given["rig"], "out": str(out)}
    settings = {"frames": frames, "rigidity_ratio": ratio, **named}
    return NodeSpec("quake_bringup", "harness_sweep", settings)


def _number(given: Arguments, name: str, kind: Callable[[str], Number]) -> Number:
    try:
        return kind(given[name])
    except ValueError:
        wanted = "a whole number" if kind is int else "a number, such as 2.5"
        raise InputError(f"{name} is '{given[name]}', but must be {wanted}") from None


def _is_on(given: Arguments, name: str) -> bool:
    return given[name].lower() == "true"


def _folder(name: str) -> Path:
    return Path(name or f"runs/{datetime.now():%Y-%m-%d-%H%M%S}").absolute()


def _require_no_rig(given: Arguments, namespace: str) -> None:
    """A second rig's nodes would disturb the first before its own supervisor could refuse."""
    namespace = posixpath.join(given["ros_namespace"], namespace)  # as an including file pushed it
    if not (held := claim(namespace)):
        raise InputError(
            f"a rig is already running in '/{namespace.strip('/')}'. Stop it, or give a namespace:="
        )
    held.close()


def _print_plan(launch_file: str, arguments: str) -> int:
    from quake_bringup.arguments import require_ros

    require_ros()
    from quake_bringup.nodes.client import require_valid_namespace

    given = json.loads(arguments)
    require_valid_namespace(given["namespace"])
    plan = {"rig": _rig, "replay": _replay, "harness": _harness}[launch_file](given)
    print(json.dumps(plan._asdict(), default=dataclasses.asdict))
    return 0


if __name__ == "__main__":
    sys.exit(cli._with_errors_in_words(lambda: _print_plan(*sys.argv[1:])))
