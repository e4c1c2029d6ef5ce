import cv2
import numpy as np
import pytest

from quake_sim.harness.random_scenes import close_up, compare, random_scene
from quake_sim.harness.render import Look, Renderer
from quake_vision.cameras import VisionError, read_image
from quake_vision.centerline import reconstruct
from quake_vision.tracing import trace

STEREO = close_up()


@pytest.fixture(scope="module")
def renderer():
    return Renderer(STEREO)


def errors(scene):
    line = reconstruct(STEREO, *scene.images)
    true_m = np.linalg.norm(np.diff(scene.points_m, axis=0), axis=1).sum()
    return (
        *compare(line.points_m, line.twist_rad, *scene[1:]),
        line.sigma_m,
        [line.length_m / true_m],
    )


def pooled(scenes):
    return map(np.concatenate, zip(*map(errors, scenes), strict=True))


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_random_curves(renderer):
    distances_m, twists_rad, _, shares = pooled(random_scene(renderer, seed) for seed in range(15))
    assert rms(distances_m) < 0.05e-3 and distances_m.max() < 0.2e-3 and shares.min() > 0.9
    assert np.degrees(rms(twists_rad)) < 1 and twists_rad.size > 0.8 * distances_m.size


def test_crossings_occlusion_glare_and_epipolar_stretches(renderer):
    scenes = (random_scene(renderer, seed, hard=True) for seed in range(6))
    distances_m, _, sigmas_m, shares = pooled(scenes)
    assert rms(distances_m) < 0.2e-3 and shares.min() > 0.9
    assert np.mean(distances_m < 3 * sigmas_m) > 0.97
    assert 2 * np.median(sigmas_m) < sigmas_m.max() and np.median(sigmas_m) < 0.2e-3


@pytest.mark.parametrize("radius_m", [0.00009, 0.0006, 0.0043])
@pytest.mark.parametrize(("cable", "background"), [(205, 35), (50, 200)])
def test_threads_and_harnesses_light_and_dark(renderer, radius_m, cable, background):
    look = Look(cable=cable, background=background, slope=50, stripes=0)
    distances_m, twists_rad, _, (share,) = errors(
        random_scene(renderer, 3, radius_m=radius_m, look=look)
    )
    assert rms(distances_m) < 0.05e-3 and share > 0.85 and twists_rad.size == 0


def test_curvature_of_a_helix(renderer):
    turn = np.linspace(-4, 4, 500)
    points_m = np.column_stack([0.008 * np.cos(turn), 0.008 * turn, 0.3 + 0.008 * np.sin(turn)])
    line = reconstruct(STEREO, *renderer.render(points_m, 0 * points_m + 1, 0.001, Look(stripes=0)))
    assert np.median(line.curvature_1_m) == pytest.approx(1 / 0.016, rel=0.02)


def test_what_cannot_be_measured_is_said(renderer):
    left, right = random_scene(renderer, 0).images
    level = np.linspace([-0.04, 0, 0.3], [0.04, 0, 0.31], 300)
    blank = np.random.default_rng(0).normal(90, 2, left.shape).astype(np.uint8)
    for images, cause in (
        ((left, blank), "right image: no cable in view"),
        ((left, right[::2, ::2]), "696×520, but the calibration is for 1392×1040"),
        (renderer.render(level, 0 * level + 1, 0.002, Look()), "along the epipolar lines"),
        ((left, random_scene(renderer, 1, hard=True).images[1]), "do not match"),
        ((left, np.roll(right, 250, axis=0)), "do not match"),
    ):
        with pytest.raises(VisionError, match=cause):
            reconstruct(STEREO, *images)


@pytest.mark.parametrize("number", range(0, 100, 20))
def test_real_photographs(shared, number):
    stem = shared / "images" / "cable_mbest" / f"S1_img{number}"
    labels = np.load(f"{stem}_labels.npz")
    inside, found = (
        np.squeeze(labels[labels.files[0]]) > 0,
        trace(read_image(stem.with_suffix(".jpg"))),
    )
    x, y = np.rint(found.pixels).astype(int).T
    assert inside[y, x].mean() >= 0.98
    length_px = np.hypot(*np.diff(found.pixels, axis=0).T).sum()
    assert length_px * np.median(found.widths_px) > 0.7 * inside.sum()


def test_the_command_writes_its_columns(quake, renderer, tmp_path):
    scene = random_scene(renderer, 2, look=Look(stripes=0))
    paths = [tmp_path / "left.png", tmp_path / "right.png"]
    for path, image in zip(paths, scene.images, strict=True):
        cv2.imwrite(path, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
    STEREO.save(tmp_path)
    words = (
        "vision",
        "reconstruct",
        *paths,
        "--calibration",
        tmp_path,
        "--out",
        tmp_path / "line.csv",
    )
    assert (quake(*words).status, quake(*words).status) == (0, 2)
    header, first, *_ = (tmp_path / "line.csv").read_text().splitlines()
    assert header == "s_m,x_m,y_m,z_m,sigma_m,twist_rad" and first.endswith(",")
    table = np.genfromtxt(tmp_path / "line.csv", delimiter=",", skip_header=1)
    assert compare(table[:, 1:4], table[:, 5], *scene[1:])[0].max() < 0.1e-3
