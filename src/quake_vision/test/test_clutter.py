"""Stereo in front of a real photograph, and the hints that a calibration folder keeps."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from quake_description.errors import InputError
from quake_sim.harness._backdrop import Backdrop
from quake_sim.harness._twin_cameras import stripe_marks
from quake_sim.harness.random_scenes import close_up, compare
from quake_sim.harness.render import Look
from quake_vision._finding import searching
from quake_vision._hints import load_hints
from quake_vision._pictures import read_colour
from quake_vision._video import Follower
from quake_vision.cameras import read_image
from quake_vision.frames import _in_colour, picture

STEREO = close_up()
ALONG = np.linspace(-1, 1, 300)


@pytest.fixture
def room(shared):
    path = shared / "images" / "calib_boofcv_bumblebee2" / "left07.jpg"
    return Backdrop(STEREO, read_image(path), 0.4)


def striped_cable(room, sway_m):
    x_m = 0.012 * np.sin(2.5 * ALONG) + sway_m * (1 + ALONG) / 2 - 0.01
    points_m = np.column_stack([x_m, 0.035 * ALONG, 0.304 + 0.008 * ALONG**2])
    headings = np.gradient(points_m, axis=0)
    marks = stripe_marks(headings / np.linalg.norm(headings, axis=1)[:, None], 0.4 * ALONG)
    return points_m, room.render(points_m, marks, 0.001, Look())


def errors_m(points_m, true_m):
    return compare(points_m, 0 * points_m[:, 0], true_m, 0 * ALONG)[0]


def test_a_video_is_searched_once_and_then_followed(room, monkeypatch):
    follower = Follower()
    for frame in range(3):
        true_m, images = striped_cable(room, 0.003 * frame)
        line = follower.measure(STEREO, images, (frame * 33_000_000,) * 2)
        monkeypatch.setattr(searching, "everywhere", None)
        misses_m = errors_m(line.points_m, true_m)
        assert np.sqrt(np.mean(misses_m**2)) < 0.2e-3 and np.mean(misses_m < 2 * line.sigma_m) > 0.9
        assert line.radius_m == pytest.approx(0.001, rel=0.1) and line.length_m > 0.075


def test_the_folders_hints_choose_the_cable(quake, room, tmp_path):
    true_m, images = striped_cable(room, 0.0)
    x, y = STEREO.left.pixels(true_m[100])
    rail = np.column_stack([1100 + 150 * np.sin(4 * ALONG), 520 + 500 * ALONG]).astype(np.int32)
    for side, image, empty in zip(("left", "right"), images, room.empty(Look()), strict=True):
        for name, one in ((side, image), (f"empty-{side}", empty)):
            cv2.imwrite(tmp_path / f"{name}.png", cv2.polylines(one, [rail], False, 255, 14))
    STEREO.save(tmp_path)
    (tmp_path / "hints.yaml").write_text(
        f"left: {{point_px: [{x:.0f}, {y:.0f}]}}\nright: {{background: empty-right.png}}\n"
    )
    pictures, out = (tmp_path / "left.png", tmp_path / "right.png"), tmp_path / "line.csv"
    result = quake("vision", "reconstruct", *pictures, "--calibration", tmp_path, "--out", out)
    assert result.status == 0 and "Several" not in result.out
    table = np.genfromtxt(out, delimiter=",", skip_header=1)
    assert errors_m(table[:, 1:4], true_m).mean() < 0.2e-3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("left: {point_px: [1392, 5]}", "hints.yaml: the point x 1392, y 5 is outside"),
        ("right: {background: small.png}", "is 40×30, but the picture is 1392×1040"),
        ("right: {background: gone.png}", "gone.png: no such image"),
        ("left: {point: [1, 5]}", "unknown key 'left.point'"),
        ("format_version: 2", "format_version"),
    ],
)
def test_hints_that_do_not_fit(tmp_path, text, cause):
    cv2.imwrite(tmp_path / "small.png", np.zeros((30, 40), np.uint8))
    (tmp_path / "hints.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_hints(tmp_path, STEREO)


def test_colour_is_kept_in_files_and_messages(tmp_path):
    bgr = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)
    bgr[0, 0] = 255
    cv2.imwrite(tmp_path / "deep.png", bgr.astype(np.uint16) * 257)
    cv2.imwrite(tmp_path / "grey.png", bgr[:, :, [0, 0, 0]])
    assert np.array_equal(read_colour(tmp_path / "deep.png"), bgr)
    assert np.array_equal(read_colour(tmp_path / "grey.png"), bgr[:, :, 0])
    sizes = {"height": 40, "width": 48, "step": 144, "is_bigendian": False}
    message = SimpleNamespace(**sizes, encoding="rgb8", data=bgr[:, :, ::-1].tobytes())
    assert np.array_equal(_in_colour(message), bgr)
    assert np.array_equal(picture(message), cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
