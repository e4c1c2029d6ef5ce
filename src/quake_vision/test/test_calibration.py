import json

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from quake_vision import calibration
from quake_vision.boards import Board, Corners
from quake_vision.cameras import load_pose, load_stereo

BOARD = ["--board", "9x6", "--square-mm", 25]


@pytest.mark.parametrize(
    ("name", "words", "rms_px", "baseline_m", "pairs"),
    [
        ("calib_opencv", BOARD, 0.215, 0.08318, 13),
        ("calib_boofcv_bumblebee2", ["--board=4x6", "--square-mm=30"], 0.09, 0.12024, 11),
        (
            "calib_charuco_wide",
            ["--board=31x16", "--square-mm=49.33", "--marker-mm=38.46"],
            *(0.4, 0.07504, 7),
        ),
    ],
)
def test_real_boards(quake, shared, tmp_path, name, words, rms_px, baseline_m, pairs):
    result = quake(
        "vision", "calibrate", shared / "images" / name, *words, "--out", tmp_path, "--json"
    )
    found = json.loads(result.out)
    assert found["rms_px"] <= rms_px and found["pairs_used"] == pairs
    assert found["baseline_m"] == pytest.approx(baseline_m, rel=0.003)
    assert load_stereo(tmp_path).baseline_m == pytest.approx(found["baseline_m"])


def test_a_known_pair_is_recovered_and_a_bad_picture_dropped(quake, boards, tmp_path):
    cv2.imwrite(
        boards.folder / "right03.png", boards.picture(1, [0.2, -0.1, 0.1], [-0.08, -0.05, 0.5])
    )
    result = quake("vision", "calibrate", boards.folder, *BOARD, "--out", tmp_path / "cameras")
    assert "Dropped left03.png" in result.out
    stereo = load_stereo(tmp_path / "cameras")
    np.testing.assert_allclose(stereo.right.translation_m, boards.shift_m, atol=1e-3)
    np.testing.assert_allclose(stereo.left.matrix, boards.matrix, atol=3)

    # As ROS reads the files: rectified, a point is on one row, and its disparity gives its depth.
    point_m, pixels = np.array([[0.03, 0.04, 0.6]]), []
    for side, camera in (("left", stereo.left), ("right", stereo.right)):
        data = yaml.safe_load((tmp_path / "cameras" / f"{side}.yaml").read_text())
        k, d, r, p = (
            np.reshape(v["data"], (v["rows"], -1)) for v in data.values() if isinstance(v, dict)
        )
        pixels.append(cv2.undistortPoints(camera.pixels(point_m)[None], k, d, None, r, p).ravel())
    assert pixels[0][1] == pytest.approx(pixels[1][1], abs=1e-3)
    assert -p[0, 3] / (pixels[0][0] - pixels[1][0]) == pytest.approx(0.6, rel=0.02)


def test_a_reversed_corner_order_is_mended(boards):
    class Reversing(Board):
        calls = 0

        def find(self, image):
            self.calls += 1
            ids, pixels = super().find(image)
            return Corners(ids, pixels[::-1].copy() if self.calls == 6 else pixels)

    found = calibration.calibrate(calibration.image_pairs(boards.folder), Reversing(9, 6, 0.025))
    assert found.rms_px < 0.2 and found.pairs_used == 8
    assert [note.split(":")[0] for note in found.notes] == ["Mended left02.png"]


def test_a_board_on_the_platform_locates_the_cameras(quake, boards, tmp_path):
    quake("vision", "calibrate", boards.folder, *BOARD, "--out", tmp_path / "cameras")
    turn = Rotation.from_rotvec([-0.6, 0, 0])
    shift_m = [0, 0, 0.55] - turn.apply([0.1, 0.0625, 0])
    cv2.imwrite(tmp_path / "deck.png", boards.picture(0, turn.as_rotvec(), shift_m))
    words = "locate", tmp_path / "deck.png", *BOARD, "--centre", 1, 2, 0.4
    assert quake("vision", *words, "--calibration", tmp_path / "cameras").status == 0
    pose = load_pose(tmp_path / "cameras")
    np.testing.assert_allclose(pose.apply([0, 0, 0.55]), [1, 2, 0.4], atol=2e-3)
    expected_m = [1, 2 - 0.55 * np.sin(0.6), 0.4 + 0.55 * np.cos(0.6)]
    np.testing.assert_allclose(pose.position_m, expected_m, atol=4e-3)


def test_too_few_boards(quake, boards, tmp_path):
    result = quake(
        "vision",
        "calibrate",
        boards.folder,
        "--board=12x9",
        "--square-mm=25",
        "--out",
        tmp_path / "c",
    )
    assert (result.status, "too few boards: 0 of 8" in result.err) == (2, True)
    assert not (tmp_path / "c").exists()
