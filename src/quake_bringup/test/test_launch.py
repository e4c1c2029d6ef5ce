"""The launch files, under the real `launch`."""

import json
import subprocess
import time
from pathlib import Path

import pytest

launch = pytest.importorskip("launch", reason="launch comes with a ROS 2 install, not as a wheel")
launch_pytest = pytest.importorskip("launch_pytest")

from quake_bringup.cli import main  # noqa: E402
from quake_description.signals import Mode  # noqa: E402
from quake_graph import topics  # noqa: E402
from quake_runs._bags.log import read_run  # noqa: E402
from quake_runs.nodes._client import connect  # noqa: E402


def including(name, statuses, **arguments):
    source = launch.launch_description_sources.PythonLaunchDescriptionSource(
        str(Path(__file__).parent.parent / "launch" / name)
    )
    on_exit = launch.event_handlers.OnProcessExit(
        on_exit=lambda event, _: statuses.append(event.returncode)
    )
    return launch.LaunchDescription(
        [
            launch.actions.RegisterEventHandler(on_exit),
            launch.actions.IncludeLaunchDescription(source, launch_arguments=arguments.items()),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


@pytest.fixture
def statuses():
    return []


@launch_pytest.fixture
def rig(ros_domain, tmp_path, statuses):
    return including(
        "rig.launch.py", statuses, namespace="lab", record="true", bag=str(tmp_path / "bag")
    )


@pytest.mark.launch(fixture=rig)
def test_the_rig_plays_cancels_and_shuts_down_cleanly(exercise_rig, statuses, tmp_path):
    with connect("lab") as client:
        markers = []
        client.listen(topics.MARKERS, markers.append)
        exercise_rig(client)
        assert [marker.ns for marker in markers[-1].markers] == ["actuators", "target", "actual"]
    yield
    assert len(statuses) >= 7 and not any(statuses)
    assert read_run(tmp_path / "bag")[1].outcome == "done"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rig.launch.py payload:=80", "no launch argument 'payload'. Did you mean 'payload_kg'?"),
        ("rig.launch.py payload_kg:=heavy", "payload_kg is 'heavy', but must be a number"),
        ("rig.launch.py hardware:=real", "real hardware needs occupant:="),
        ("rig.launch.py rig:=hexapod cameras:=true", "a hexapod rig such as 'hexapod' has none"),
        ("replay.launch.py bag:=nowhere", "nowhere: no such run folder or bag"),
        ("harness.launch.py left:=l.avi right:=r.avi", "'l.avi': no such camera or video"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_starts(ros_domain, tmp_path, words, message):
    command = ["ros2", "launch", "quake_bringup", *words.split()]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    said = refused.stdout + refused.stderr
    assert refused.returncode and said.count(message) == 1
    assert "process started" not in said and "Traceback" not in said


@launch_pytest.fixture
def hexapod(ros_domain, statuses):
    return including("rig.launch.py", statuses, rig="hexapod")


@pytest.mark.launch(fixture=hexapod)
def test_a_launched_hexapod_stays_disarmed_and_publishes_its_joints(statuses):
    with connect() as client:
        joints = []
        client.listen(topics.JOINT_STATES, joints.append)
        assert client.wait(lambda: len(joints) > 50 and not client.unready(["player"]), 200)
        assert not client.status.powered
        assert joints[-1].name == ["x", "y", "z", "roll", "pitch", "yaw"]
    yield
    assert not any(statuses)


@launch_pytest.fixture
def watched(ros_domain, statuses):
    return including("rig.launch.py", statuses, cameras="true", namespace="lab")


@pytest.mark.launch(fixture=watched)
def test_launched_cameras_measure_the_twins_harness_and_nothing_moves(statuses):
    with connect("lab") as client:
        lines = []
        client.listen(topics.HARNESS, lines.append)
        assert client.wait(lambda: len(lines) > 2 and client.status, 200)
        assert lines[-1].header.frame_id == "world" and not client.status.powered
    yield
    assert not any(statuses)


@launch_pytest.fixture
def emulated(ros_domain, statuses):
    return including("rig.launch.py", statuses, hardware="emulated", namespace="lab")


@pytest.mark.wall_clock
@pytest.mark.launch(fixture=emulated)
def test_the_composed_nodes_keep_their_names_and_topics_and_arm(statuses):
    with connect("lab") as client:
        fast = ["servos", "kinematics", "controller"]
        assert client.wait(lambda: not client.unready([*fast, "supervisor"]), 200)
        heard = dict(client.get_subscriber_names_and_types_by_node("controller", "/lab"))
        assert {"/lab/servo/state", "/lab/platform/state", "/lab/setpoint"} <= heard.keys()
        assert not client.status.powered
        client.request("arm")
        assert client.wait(lambda: client.status.mode == Mode.ARMED, 30), client.status
    yield
    assert len(statuses) >= 9 and not any(statuses)


@launch_pytest.fixture
def validation(ros_domain, tmp_path, statuses):
    return including("harness.launch.py", statuses, frames="6", out=str(tmp_path / "out"))


@pytest.mark.launch(fixture=validation)
def test_the_harness_validation_ends_with_its_report(statuses, tmp_path):
    deadline_s = time.monotonic() + 200
    while not statuses and time.monotonic() < deadline_s:
        time.sleep(0.1)
    yield
    found = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert found["frames"] == 6 and found["shape_rms_m"] < 0.05e-3 and not any(statuses)


@launch_pytest.fixture
def replay(ros_domain, tmp_path, statuses):
    main(["play", "sine-beat-x", "--headless", "--out", str(tmp_path / "run")])
    return including(
        "replay.launch.py", statuses, bag=str(tmp_path / "run"), speed="4", loop="true"
    )


@pytest.mark.launch(fixture=replay)
def test_a_replay_is_drawn(statuses):
    with connect("replay") as client:
        markers, joints = [], []
        client.listen(topics.MARKERS, markers.append)
        client.listen(topics.JOINT_STATES, lambda message: joints.append(message.position[0]))
        assert client.wait(lambda: markers and joints and max(joints) > 0.15, 100)
    yield
    assert not any(statuses)
