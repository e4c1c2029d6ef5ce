"""The cameras' nodes beside a rig's."""

import json
import time
from dataclasses import astuple

import numpy as np
import psutil
import pytest

from quake_bringup._camera_nodes import camera_nodes
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_graph import topics
from quake_graph._node_spec import NodeSpec
from quake_graph._processes import NodeProcesses
from quake_runs._bags.log import read_run
from quake_runs._bags.reading import Bag
from quake_runs._bags.sightings import in_time_order
from quake_runs._run_file import concluded_info, write_info
from quake_runs.nodes import _camera_watch
from quake_vision.centerline import Allowance


def wait(done, process):
    deadline_s = time.monotonic() + 200
    while not done():
        assert process.poll() is None and time.monotonic() < deadline_s
        time.sleep(0.02)


def test_the_twin_plays_on_without_its_cameras_which_then_miss_nothing(start_play):
    play = start_play("el-centro-1940", "--fit", "--duration", 2, "--cameras")
    wait(lambda: any((play.out / "bag-views").glob("*.jpg")), play.process)
    children = psutil.Process(play.process.pid).children()
    play.nodes = {child.cmdline()[2].rpartition(".")[2]: child for child in children}
    play.nodes["twin_cameras"].suspend()
    try:
        wait(lambda: concluded_info(play.out), play.process)
    finally:
        play.nodes["twin_cameras"].resume()
    assert play.finish()[0] == 0

    found = json.loads((play.out / "metrics.json").read_text())["harness"]
    assert found["pairs_measured"] == found["pairs_taken"] >= 10 and found["shape_rms_m"] < 0.002
    assert "data:image/jpeg" in (play.out / "report.html").read_text()
    stamps_ns = [shape.stamp_ns for shape in read_run(play.out)[0]._sightings.measurements]
    assert set(np.diff(stamps_ns)) == {200_000_000}
    assert not list(Bag(play.out).serialized([topics.RIG_FAULT]))
    replayed = list(in_time_order(Bag(play.out), [topics.PLATFORM_STATE, topics.HARNESS]))
    assert (np.diff([time_ns for _, time_ns, _ in replayed]) >= 0).all()
    assert sum(topic is topics.HARNESS for topic, _, _ in replayed) >= len(stamps_ns)


def test_a_camera_node_that_dies_is_a_note_and_no_fault(ros_domain, tmp_path):
    write_info(tmp_path, RunInfo.of(MotionInfo(name="m"), RunOptions()).ended("", fault=False))
    with NodeProcesses([NodeSpec("quake_vision", "stereo", {}, essential=False)]) as nodes:
        nodes.processes["stereo"].kill()
        nodes.processes["stereo"].wait()
        nodes._require_all()
        _camera_watch.finish(None, nodes, tmp_path, lambda: False)
    info = concluded_info(tmp_path)
    assert info.outcome == "done" and "the stereo node was killed" in info.source.notes[0]


def test_a_rig_file_states_what_the_uncertainty_allows_for(tmp_path):
    def measuring(keys):
        rig = tmp_path / "rig.yaml"
        rig.write_text(
            f"extends: reference\ndevices:\n  stereo: {{calibration: cameras, {keys}}}\n"
        )
        (node,) = camera_nodes(RunOptions(rig=str(rig), hardware="emulated"), None, {})
        return [node.parameters[name] for name in ("knock_deg", "skew_ms", "speed_m_s")]

    assert measuring("") == list(astuple(Allowance()))
    assert measuring("knock_deg: 0.1, skew_ms: 5, speed_m_s: 0.3") == [0.1, 5.0, 0.3]
    with pytest.raises(InputError, match="knock_deg"):
        measuring("knock_deg: 3")
