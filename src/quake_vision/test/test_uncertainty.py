"""`sigma_m` against the truth. benchmarks/uncertainty.py does the same on many more scenes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from quake_sim.harness._boards import Chessboard, write_pairs
from quake_sim.harness._mishaps import Mishap, Shaken, Studio, random_cable
from quake_sim.harness.random_scenes import compare
from quake_sim.harness.render import aimed_pair
from quake_vision._agreement import Allowance
from quake_vision._drift import Step
from quake_vision._hints import Hints
from quake_vision._video import Follower
from quake_vision.boards import Board
from quake_vision.calibration import calibrate, image_pairs
from quake_vision.cameras import Stereo, load_stereo
from quake_vision.centerline import reconstruct

TARGET_M, FIELD_M = np.array([0, 0, 1.01]), 0.55
KNOCK_RAD, FRAME_S, SKEW_S = np.radians(0.1), 1 / 30, 0.005
ASLANT, ABOUT_Y = KNOCK_RAD * np.array([0.6, 0.8, 0]), KNOCK_RAD * np.array([0, 1, 0])


@pytest.fixture(scope="module")
def studio():
    """The middle of the usual picture, which is quicker to render."""
    whole = aimed_pair(np.array([[-0.15, -1, 0], [0.15, -1, 0]]), np.zeros(3), FIELD_M)[0]
    crop = np.array([[0, 0, 296], [0, 0, 136], [0, 0, 0]])
    halves = (
        replace(c, size=(800, 768), matrix=c.matrix - crop) for c in (whole.left, whole.right)
    )
    return Studio(Stereo(*halves))


@pytest.fixture(scope="module")
def calibrated(studio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    write_pairs(folder, studio.stereo, Chessboard(0.018, (0.0015, 0)), TARGET_M, 8, 0)
    found = calibrate(image_pairs(folder), Board(9, 6, 0.018))
    found.stereo.save(folder)
    return found, folder


def cable(seed=1):
    return random_cable(TARGET_M, FIELD_M, np.random.default_rng(seed))


def shaken():
    """Clamped at one end, and at 1 m/s at the other."""
    still, shares = cable(), np.linspace(0, 1, 400) ** 2
    return Shaken(still.rest_m, still.radius_m, np.outer(shares, [0.04, 0.03, 0.02]), 3.0, -0.6)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def errors_m(line, true_m):
    return compare(line.points_m, line.twist_rad, true_m, 0 * true_m[:, 0])[0]


def assert_holds(lines, truths_m):
    distances_m = np.array(list(map(errors_m, lines, truths_m)))
    sigmas_m = np.array([line.sigma_m for line in lines])
    assert np.mean(distances_m < 2 * sigmas_m) >= 0.95
    assert rms(sigmas_m) < 3 * rms(distances_m)
    return rms(distances_m)


def film(studio, moving, mishaps, *, stamped=True, room=False):
    follower, lines, truths_m = Follower(), [], []
    for frame, mishap in enumerate(mishaps):
        times_s = frame * FRAME_S + np.array([0, mishap.skew_s * stamped])
        images = studio.pictures(moving, times_s[0], mishap, room=room)
        lines.append(follower.measure(studio.stereo, images, tuple(np.rint(1e9 * times_s))))
        truths_m.append(moving.points_m(times_s[0]))
    return lines, truths_m


def test_a_bowed_board_is_measured_and_its_calibration_holds(studio, calibrated):
    found, folder = calibrated
    assert found.bow_m == pytest.approx(0.0015 * 0.8**2, rel=0.05)  # over its inner corners
    cables, stereo = [cable(seed) for seed in range(3)], load_stereo(folder)
    pairs = [studio.pictures(one, 0, Mishap()) for one in cables]
    lines = [reconstruct(stereo, *images) for images in pairs]
    assert assert_holds(lines, [one.rest_m for one in cables]) < 1e-3
    assert not any(line.notes for line in lines)
    as_exact = reconstruct(Stereo(stereo.left, stereo.right), *pairs[0])
    assert (lines[0].sigma_m > 1.1 * as_exact.sigma_m).all()


def test_a_knock_that_shows_is_named_and_allowed_for(studio):
    cables = cable(1), cable(2)
    lines = [
        reconstruct(studio.stereo, *studio.pictures(one, 0, Mishap(side, ASLANT)))
        for side, one in enumerate(cables)
    ]
    assert_holds(lines, [one.rest_m for one in cables])
    assert all("disagree with the calibration by 2." in line.notes[0] for line in lines)


def test_what_cannot_show_is_covered_by_an_allowance(studio):
    sideways = replace(cable(), sway_m=np.array([0.053, 0, 0]), frequency_hz=3.0)
    for mishap, allowance in (
        (Mishap(1, ABOUT_Y), Allowance(knock_deg=0.1)),
        (Mishap(skew_s=SKEW_S), Allowance(skew_ms=5)),
    ):
        images = studio.pictures(sideways, 0, mishap)
        line = reconstruct(studio.stereo, *images, allowance=allowance)
        assert assert_holds([line], [sideways.rest_m]) > 3e-3


def test_a_video_corrects_its_skew(studio):
    lines, truths_m = film(studio, shaken(), [Mishap(skew_s=SKEW_S)] * 7)
    assert assert_holds(lines[:1], truths_m[:1]) > 2e-3
    assert assert_holds(lines[4:], truths_m[4:]) < 0.7e-3
    assert not any(line.notes for line in lines)


def test_a_video_finds_a_skew_that_its_stamps_hide(studio):
    lines, truths_m = film(studio, shaken(), [Mishap(skew_s=SKEW_S)] * 9, stamped=False)
    (note,) = lines[-1].notes
    assert float(note.split()[5]) == pytest.approx(1000 * SKEW_S, abs=0.7)
    assert rms(errors_m(lines[-1], truths_m[-1])) < 1e-3


@pytest.mark.parametrize(("side", "room", "before", "after"), [(0, True, 1, 1), (1, False, 3, 2)])
def test_a_video_shows_a_turn_within_the_epipolar_plane(studio, side, room, before, after):
    mishaps = [Mishap()] * before + [Mishap(side, ABOUT_Y)] * after
    lines, truths_m = film(studio, shaken(), mishaps, room=room)
    assert f"{('left', 'right')[side]} camera has turned by 0.1" in lines[-1].notes[0]
    distances_m = errors_m(lines[-1], truths_m[-1])  # 6 mm all along, if it is not corrected
    assert np.median(distances_m) < 1e-3 and np.mean(distances_m < 2 * lines[-1].sigma_m) >= 0.95
    assert not lines[before - 1].notes


def test_a_still_end_corrects_the_very_frame_of_a_knock(studio):
    mishaps = [Mishap(skew_s=SKEW_S)] * 4 + [Mishap(1, ABOUT_Y, SKEW_S)] * 2
    lines, truths_m = film(studio, shaken(), mishaps)
    assert rms(errors_m(lines[4], truths_m[4])) < 1e-3 and not lines[4].notes  # not yet sure
    assert assert_holds(lines[5:], truths_m[5:]) < 1e-3  # the skew is still corrected


def test_a_jump_that_does_not_last_is_forgotten(studio):
    mishaps = [Mishap(skew_s=SKEW_S)] * 6
    mishaps[4] = Mishap(1, ABOUT_Y, SKEW_S)
    lines, truths_m = film(studio, shaken(), mishaps)
    assert assert_holds(lines[5:], truths_m[5:]) < 1e-3 and not any(line.notes for line in lines)


def test_a_step_in_the_disagreement_counts_while_it_stays():
    step, sigmas_px, lasted = Step(), np.array([0.4, 0.5]), []
    for level_px in [-0.2, -0.1, -0.2] + [0.5] * 4 + [-0.2] * 8:  # none stands out by itself
        step.add(np.full(2, level_px), sigmas_px)
        lasted.append(step.has_lasted)
    assert lasted.index(True) == 5 and not lasted[-1]


def test_a_knock_too_faint_to_name_still_widens_the_uncertainty(studio):
    faint = Mishap(1, KNOCK_RAD * np.array([-0.17, 0.98, 0]))
    line = reconstruct(studio.stereo, *studio.pictures(cable(2), 0, faint))
    assert assert_holds([line], [cable(2).rest_m]) > 3e-3 and not line.notes


def test_one_pair_is_corrected_against_the_room_as_it_was_pictured(studio):
    hints, upright = Hints(studio.empty_room()), cable(2)
    images = studio.pictures(upright, 0, Mishap(0, ABOUT_Y), room=True)
    line = reconstruct(studio.stereo, *images, hints=hints)
    assert "left camera has turned by 0.10°" in line.notes[0]
    assert assert_holds([line], [upright.rest_m]) < 1.5e-3  # 6 mm, if it is not corrected
    assert Follower(hints=hints).measure(studio.stereo, images, (0, 0)).notes == line.notes


def test_the_uncertainty_file_belongs_to_its_camera_files(quake, studio, calibrated, tmp_path):
    paths = [tmp_path / "left.png", tmp_path / "right.png"]
    for path, image in zip(paths, studio.pictures(cable(), 0, Mishap()), strict=True):
        cv2.imwrite(path, image)

    def measure(name, *words):
        words = "--calibration", tmp_path, "--out", tmp_path / f"{name}.csv", *words
        return quake("vision", "reconstruct", *paths, *words)

    studio.stereo.save(tmp_path)
    assert "uncertainty.yaml is missing" in measure("none").out
    calibrated[0].stereo.save(tmp_path)
    assert "uncertainty.yaml" not in measure("own", "--overlay", tmp_path / "both.png").out
    assert cv2.imread(tmp_path / "both.png").shape == (768, 1600, 3)
    assert "exists already" in measure("again", "--overlay", tmp_path / "both.png").err
    assert "--knock-deg is nan" in measure("again", "--knock-deg=nan").err
    assert not (tmp_path / "again.csv").exists()
    studio.stereo.save(tmp_path)
    assert "belongs to other camera files" in measure("stale").out
    file = tmp_path / "uncertainty.yaml"
    file.write_text(file.read_text().replace("covariance: [", "covariance: [-"))
    assert "not a covariance" in measure("damaged").err
