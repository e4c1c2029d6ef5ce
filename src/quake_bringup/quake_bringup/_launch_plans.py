"""What each launch file starts, worked out and checked in the Python that the nodes run in.

`ros2` runs on the system's Python, which lacks this project's libraries. So a launch file runs this
module with its own name and its arguments as JSON, and reads back a `Plan` or an error as JSON.
"""

import dataclasses
import json
import posixpath
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from quake_bringup import _guards, cli
from quake_bringup._rviz import View
from quake_bringup.graph import rig_nodes
from quake_description import _problems
from quake_description._choices import CHOICES
from quake_description.errors import InputError, QuakeError
from quake_description.geometry import actuator_lines_m
from quake_description.rig import Rig
from quake_description.urdf import urdf
from quake_graph._node_spec import NodeSpec, composed
from quake_graph.claim import claim
from quake_runs._output import new_folder

Number = TypeVar("Number", int, float)
Arguments = Mapping[str, str]
_CAMERA_RANGE_M = 0.5  # where RViz first looks for a harness, in front of real cameras


class Plan(NamedTuple):
    """With a `urdf`, `robot_state_publisher` is started too."""

    namespace: str
    nodes: list[NodeSpec]
    view: View
    urdf: str = ""
    simulated_time: bool = False


def _rig(given: Arguments) -> Plan:
    from quake_bringup.running import Runner
    from quake_description.options import RunOptions

    if given["hardware"] == "real" and not given["occupant"]:
        raise InputError("real hardware needs occupant:=standing, seated or specimen")
    options = RunOptions(
        payload_kg=_number(given, "payload_kg", float) if given["payload_kg"] else None,
        seed=_number(given, "seed", int) if given["seed"] else 0,
        cameras=_is_on(given, "cameras"),
        **{name: given[name] for name in ("rig", "model", *CHOICES) if given[name]},  # type: ignore[arg-type]
    )
    Runner().require_possible(options)
    _require_no_rig(given, given["namespace"])
    bag = _folder(given["bag"]) if _is_on(given, "record") else None
    if bag and bag.exists():
        raise InputError(f"{bag}: exists already, and a bag is never overwritten. Name another")
    nodes = composed(rig_nodes(options, bag))
    nodes.append(NodeSpec("quake_runs", "markers", nodes[0].parameters, essential=False))
    rig = options.believed_rig
    return Plan(given["namespace"], nodes, _whole(rig), urdf(rig), options.hardware == "twin")


def _replay(given: Arguments) -> Plan:
    from quake_bringup.replay import recorded_rig, replay_nodes

    bag, namespace, speed = Path(given["bag"]), given["namespace"], _number(given, "speed", float)
    _require_no_rig(given, namespace)
    rig = recorded_rig(bag, given["rig"])
    nodes = replay_nodes(bag, rig, namespace, speed, _is_on(given, "loop"))
    return Plan(namespace, nodes, _whole(rig), urdf(rig))


def _whole(rig: Rig) -> View:
    ends_m = actuator_lines_m(rig, np.zeros(6)).reshape(-1, 3)
    centre_m = ends_m.mean(axis=0)
    return View(centre_m.tolist(), 3.2 * np.linalg.norm(ends_m - centre_m, axis=1).max())


def _harness(given: Arguments) -> Plan:
    namespace, calibration = given["namespace"], given["calibration"]
    max_skew_s = _number(given, "max_skew_s", float)
    if not max_skew_s >= 0:
        raise InputError(f"max_skew_s is {max_skew_s:g}, but must be at least 0")
    if given["left"] or given["right"] or given["images_bag"]:
        source, view = _named_cameras(given)
    else:
        namespace = namespace or "harness"
        _require_no_rig(given, namespace)
        source, view = _synthetic_cameras(given)
        calibration = source.parameters["out"]
    settings = {"calibration": calibration, "max_skew_s": max_skew_s}
    if overlays := given.get("overlays"):
        settings["overlays"] = str(new_folder(Path(overlays)))
    return Plan(namespace, [source, NodeSpec("quake_vision", "reconstruction", settings)], view)


def _named_cameras(given: Arguments) -> tuple[NodeSpec, View]:
    """Reads one frame and the calibration, so that a wrong name is found here."""
    from quake_vision import cameras, sources
    from quake_vision._hints import load_hints

    next(sources._named(given["left"], given["right"], given["images_bag"]), None)
    view = View([0.0, 0.0, _CAMERA_RANGE_M], 2 * _CAMERA_RANGE_M, "left_camera_optical")
    if folder := given["calibration"]:
        load_hints(Path(folder), cameras.load_stereo(Path(folder)))
        if pose := cameras.load_pose(Path(folder)):
            view = View(pose.apply(np.array([view.centre_m]))[0].tolist(), view.distance_m)
    names = ("left", "right", "images_bag", "calibration")
    return NodeSpec("quake_vision", "stereo", {name: given[name] for name in names}), view


def _synthetic_cameras(given: Arguments) -> tuple[NodeSpec, View]:
    """Makes the folder `out`, and leaves the cameras' pose there."""
    from quake_runs._harness.recording import load_setup
    from quake_runs._harness.validation import require_sweep_options
    from quake_sim.harness.sweep import Sweep

    frames, ratio = _number(given, "frames", int), _number(given, "rigidity_ratio", float)
    require_sweep_options(frames, ratio)
    setup = load_setup(given["setup"], given["rig"])
    pose, left = Sweep(setup).pose, setup.cameras["left"]
    out = new_folder(_folder(given["out"]))
    pose.save(out / "pose.yaml")
    named = {"setup": given["setup"], "rig": given["rig"], "out": str(out)}
    settings = {"frames": frames, "rigidity_ratio": ratio, **named}
    view = View(list(left.looks_at_m), 3 * left.field_m)
    return NodeSpec("quake_runs", "harness_sweep", settings), view


def _number(given: Arguments, name: str, kind: Callable[[str], Number]) -> Number:
    try:
        return kind(given[name])
    except ValueError:
        wanted = "a whole number" if kind is int else "a number, such as 2.5"
        raise InputError(f"{name} is '{given[name]}', but must be {wanted}") from None


def _is_on(given: Arguments, name: str) -> bool:
    return given.get(name, "").lower() == "true"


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


def _print_plan(launch_file: str, arguments: str) -> None:
    _guards.require_ros()
    from quake_runs.nodes._client import require_valid_namespace

    given = json.loads(arguments)
    require_valid_namespace(given["namespace"])
    plan = {"rig": _rig, "replay": _replay, "harness": _harness}[launch_file](given)
    print(json.dumps(plan._asdict(), default=dataclasses.asdict))


if __name__ == "__main__":
    try:
        with cli._expected_failures():
            _print_plan(*sys.argv[1:])
    except QuakeError as error:
        print(_problems.to_json(error))
        sys.exit(error.exit_status)
