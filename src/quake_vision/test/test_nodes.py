import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from quake_graph import topics
from quake_graph._node_spec import NodeSpec
from quake_graph._processes import NodeProcesses
from quake_runs.nodes._client import connect
from quake_sim.harness.random_scenes import close_up, compare, random_scene
from quake_sim.harness.render import Renderer
from quake_vision.cameras import CameraPose, VisionError, load_stereo
from quake_vision.frames import Pairing, picture


def stamped(time_ms):
    stamp = SimpleNamespace(sec=0, nanosec=round(time_ms * 1e6))
    return SimpleNamespace(header=SimpleNamespace(stamp=stamp))


def film(path, images, rate_hz):
    video = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate_hz, images[0].shape[::-1]
    )
    for image in images:
        video.write(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
    video.release()
    return str(path)


def test_frames_pair_by_stamp_and_unsynchronised_cameras_are_named():
    pairing, early, late = Pairing(), stamped(0), stamped(33)
    assert not pairing.add(0, early) and not pairing.add(0, late)
    assert pairing.add(1, stamped(34))[0] is late
    assert not pairing.add(1, stamped(1)) and not pairing.problem
    assert not any(pairing.add(k % 2, stamped(100 + 16 * k)) for k in range(20))
    assert "not synchronised: their frames are 16 ms apart" in pairing.problem


def test_image_encodings():
    def message(encoding, row):
        fields = {"height": 1, "width": 2, "step": len(row), "is_bigendian": 1}
        return SimpleNamespace(encoding=encoding, data=bytes(row), **fields)

    assert picture(message("mono8", [7, 9, 0, 0])).tolist() == [[7, 9]]
    assert picture(message("rgb8", [255, 0, 0, 0, 0, 255])).tolist() == [[76, 29]]
    assert picture(message("bgr8", [255, 0, 0, 0, 0, 255])).tolist() == [[29, 76]]
    assert picture(message("mono16", [1, 0, 4, 0])).tolist() == [[64, 255]]
    for bad in (message("32FC1", [0] * 8), message("rgb8", [0] * 5)):
        with pytest.raises(VisionError):
            picture(bad)


def test_videos_become_centerlines_in_the_rigs_frame(ros_domain, tmp_path):
    scene = random_scene(Renderer(close_up()), 2)
    close_up().save(tmp_path)
    CameraPose(position_m=(1, 2, 3), rotvec_rad=(0, 0, 0)).save(tmp_path / "pose.yaml")
    left, right = (
        film(tmp_path / f"{n}.avi", [i] * 30, 10) for n, i in zip("lr", scene.images, strict=True)
    )
    shared = {"calibration": str(tmp_path)}
    stereo = NodeSpec("quake_vision", "stereo", shared | {"left": left, "right": right})
    with connect() as client, NodeProcesses([NodeSpec("quake_vision", "reconstruction", shared)]):
        lines, markers = [], []
        client.listen(topics.HARNESS, lines.append, 50)
        client.listen(topics.MARKERS, markers.append)
        # The film does not wait for this client.
        assert client.wait(lambda: "reconstruction" in client.health, 120)
        with NodeProcesses([stereo]) as processes:
            assert client.wait(processes.first_ended, 120)
            assert processes.first_ended() == ("stereo", 0), processes.last_words("stereo")
    line = lines[-1]
    assert (
        len(lines) > 5 and line.header.frame_id == markers[-1].markers[0].header.frame_id == "world"
    )
    points_m = np.column_stack([line.x_m, line.y_m, line.z_m]) - np.array([1, 2, 3])
    assert compare(points_m, np.array(line.twist_rad), *scene[1:])[0].max() < 0.2e-3


@pytest.mark.wall_clock
def test_large_images_cross_whole_at_the_first_try(ros_domain, tmp_path):
    video = film(tmp_path / "grey.avi", [np.full((1040, 1392), 128, np.uint8)] * 15, 10)
    stereo = NodeSpec("quake_vision", "stereo", {"left": video, "right": video})
    never_sent_again = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
    with connect() as client, NodeProcesses([stereo]) as processes:
        images = []
        for topic in topics.IMAGES:
            client.create_subscription(Image, topic.name, images.append, never_sent_again, raw=True)
        assert client.wait(processes.first_ended, 120)
    assert len(images) == 30


@pytest.mark.wall_clock
def test_calibrating_from_live_topics(ros_domain, boards, tmp_path):
    videos = {}
    for side in ("left", "right"):
        held = [
            cv2.imread(path, 0) for path in sorted(boards.folder.glob(f"{side}*")) for _ in range(6)
        ]
        videos[side] = film(tmp_path / f"{side}.avi", held * 2, 15)
    words = ["vision", "calibrate", tmp_path / "live", "--live=5", "--board=9x6", "--square-mm=25"]
    with NodeProcesses([NodeSpec("quake_vision", "stereo", videos)]):
        subprocess.run(
            [sys.executable, "-m", "quake_bringup", *words, "--out", tmp_path / "c"], check=True
        )
    assert load_stereo(tmp_path / "c").baseline_m == pytest.approx(0.0801, rel=0.02)
