"""The nodes in their own processes, over DDS."""

import json
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
from rosbags.highlevel import AnyReader

from quake_bringup.nodes.session import running_rig
from quake_description.options import RunOptions
from quake_description.signals import Phase
from quake_graph import messages, topics
from quake_runs._bags.log import read_run
from quake_runs._bags.reading import Bag
from quake_runs.nodes._client import connect

EUROCODE = Path(__file__).parent.parent / "examples/ec8-type1-soil-b.csv"


@pytest.mark.parametrize("rig", ["reference", "hexapod"])
def test_the_ros_run_is_the_headless_run(quake, start_play, tmp_path, short_record, rig_file, rig):
    turned = {"name": "roof", "topic": "/roof/imu/data_raw", "axes": ["-z", "-x", "y"]}
    words = [*short_record, "--seed", 3, "--rig", rig_file({"accelerometers": [turned]}, rig)]
    words += ["--operator", "Me", "--spectrum", EUROCODE]
    play = start_play(*words)
    assert play.finish()[0] == 0
    quake("play", *words, "--headless", "--out", tmp_path / "headless")
    over_ros, headless = (
        np.genfromtxt(out / "motion.csv", delimiter=",", names=True)
        for out in (play.out, tmp_path / "headless")
    )
    for name in headless.dtype.names:
        np.testing.assert_allclose(
            over_ros[name], headless[name], atol=1e-6 if name[-2:] == "_m" else 1e-4
        )
    for axis in "xyz":
        sensed, true = over_ros[f"roof_a{axis}_m_s2"], over_ros[f"true_a{axis}_m_s2"]
        assert np.std(sensed - true) == pytest.approx(0.01, rel=0.2)
    sheet = read_run(play.out / "bag")[1].sheet
    assert (sheet.operator, sheet.spectrum.name) == ("Me", EUROCODE.name)
    weighed_kg = json.loads((play.out / "run.json").read_text())["weighed_payload_kg"]
    assert weighed_kg == pytest.approx(80, abs=15)
    with AnyReader([play.out / "bag"]) as bag:
        assert {
            "/setpoint",
            "/servo/command",
            "/joint_states",
            "/rig/status",
            "/diagnostics",
        } < bag.topics.keys()


def test_goals_are_played_cancelled_and_rejected_on_loopback_alone(ros_domain, exercise_rig):
    with running_rig(RunOptions(), None, "lab") as (client, nodes):
        exercise_rig(client)
        for name in ("kinematics", "controller", "supervisor"):
            process = psutil.Process(nodes.processes[name].pid)
            assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
            assert not any(area.path.startswith("/dev/shm/fast") for area in process.memory_maps())
    assert [process.returncode for process in nodes.processes.values()] == [0] * 5


def test_ctrl_c_ramps_to_rest_and_leaves_a_readable_bag(start_play):
    play = start_play("sine-beat-x")
    play.wait_until_moving()
    play.process.send_signal(signal.SIGINT)
    assert play.finish()[0] == 130
    log, info = read_run(play.out)
    assert info.outcome == "stopped" and 2 < len(log) * log.tick_s < 9
    assert np.abs(log.truth.velocity[-1, :3]).max() < 0.005 and log.truth.tensions_n.min() > 100
    assert (play.out / "report.html").exists() and (play.out / "bag" / "metadata.yaml").exists()


def test_a_node_that_dies_ends_the_run_as_a_fault(start_play):
    play = start_play("sine-beat-x")
    play.wait_until_moving()
    play.nodes["twin"].kill()
    status, said = play.finish()
    assert (status, "the twin node was killed" in said) == (4, True)
    log, recorded = read_run(play.out / "bag")
    written = json.loads((play.out / "run.json").read_text())
    assert (recorded.outcome, recorded.message) == ("fault", written["message"])
    assert written["outcome"] == "fault" and len(log) > 400


@pytest.mark.parametrize("node", ["supervisor", "controller"])
def test_with_a_node_of_the_loop_killed_the_twin_is_soon_at_rest(start_play, node):
    play = start_play("sine-beat-x")
    with connect() as client:
        ticks = [-1]
        client.listen(topics.CONTROLLER_STATE, lambda state: ticks.append(state.index))
        assert client.wait(lambda: ticks[-1] >= 970, 200)
        play.wait_until_moving()
        play.nodes[node].kill()
    status, said = play.finish()
    assert (status, f"the {node} node was killed" in said) == (4, True)
    log, _ = read_run(play.out)
    speeds_m_s = np.linalg.norm(log.truth.velocity[:, :3], axis=1)
    assert speeds_m_s.max() > 0.5 and speeds_m_s[-1] < 0.01
    assert np.abs(log.truth.pose[:, 0]).max() < 0.5
    if node == "supervisor":  # it plays on for a quarter of a second at most
        supervised_ns = max(map(messages.stamp_ns, of(play.out, topics.RIG_STATUS)))
        states = of(play.out, topics.CONTROLLER_STATE)
        followed_ns = max(messages.stamp_ns(m) for m in states if m.phase == Phase.FOLLOWING)
        assert followed_ns - supervised_ns < 0.3e9


def of(folder, topic):
    return [message for _, _, message in Bag(folder).messages([topic])]
