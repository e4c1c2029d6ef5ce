"""What `quake replay` and its launch file share: the recording's rig, and the nodes to start."""

import math
from pathlib import Path

import yaml

from quake_control.run_info import RunInfo
from quake_description.errors import InputError
from quake_description.loading import load_rig, parse_rig
from quake_description.rig import Rig
from quake_description.schema import _validate_json
from quake_graph import topics
from quake_graph._node_spec import NodeSpec
from quake_graph._rig_info import RigInfo
from quake_graph.claim import scratch_path
from quake_runs._bags.reading import Bag

NAMESPACE = "replay"


def recorded_rig(path: Path, fallback: str) -> Rig:
    """The rig that a recording describes, or else the one named. Raises `InputError`."""
    for topic, _, message in Bag(path).messages([topics.RIG_INFO, topics.RUN_INFO]):
        origin = f"{path}, {topic.name}"
        if topic is topics.RIG_INFO:
            return RigInfo.from_json(message.data, origin).rig
        return parse_rig(_validate_json(RunInfo, message.data, origin).rig, origin)
    return load_rig(fallback)


def replay_nodes(path: Path, rig: Rig, namespace: str, speed: float, loop: bool) -> list[NodeSpec]:
    if not (math.isfinite(speed) and speed > 0):
        raise InputError(f"the speed is {speed:g}, but must be above 0")
    rig_file = scratch_path(namespace).with_suffix(".yaml")
    rig_file.unlink(missing_ok=True)
    with rig_file.open("x", encoding="utf-8") as file:
        yaml.safe_dump(rig.model_dump(mode="json"), file)
    shared = {"rig": str(rig_file), "replay": True}
    own = {"bag": str(path.absolute()), "speed": speed, "loop": loop}
    return [
        NodeSpec("quake_runs", "replayer", shared | own),
        NodeSpec("quake_runs", "markers", shared, essential=False),
    ]
