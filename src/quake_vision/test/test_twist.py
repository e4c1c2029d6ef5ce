"""Twist, given the true centerline. A straight cable is drawn here exactly, under any lights."""

import math

import cv2
import numpy as np
import pytest

from quake_sim.harness.random_scenes import close_up, compare, random_scene
from quake_sim.harness.render import Renderer
from quake_vision.cameras import Camera, Stereo
from quake_vision.centerline import reconstruct
from quake_vision.twist import _untwisted, measure_twist

SIZE, FOCAL_PX, DEPTH_M, BASELINE_M = (96, 480), 1500.0, 0.5, 0.12
SHARES = np.linspace(-1, 1, 150)
HALF_LENGTH_M = 0.075
POINTS_M = np.column_stack(
    [0 * SHARES + BASELINE_M / 2, HALF_LENGTH_M * SHARES, 0 * SHARES + DEPTH_M]
)
TANGENTS = np.tile([0, 1.0, 0], (150, 1))


def camera(x_m):
    centre_px = SIZE[0] / 2 + FOCAL_PX * (x_m - BASELINE_M / 2) / DEPTH_M
    matrix = np.array([[FOCAL_PX, 0, centre_px], [0, FOCAL_PX, SIZE[1] / 2], [0, 0, 1]])
    return Camera(SIZE, matrix, np.zeros(5), np.eye(3), np.array([-x_m, 0, 0]))


STEREO = Stereo(camera(0), camera(BASELINE_M))


def winding(turn_rad, start_rad=0.3):
    return lambda share: start_rad + turn_rad * share / 2 + 0.1 * np.sin(2 * share)


def picture(one, twist, radius_m, *, stripes=(0, 180), width=22, sheath=170, paint=80, lights=()):
    """Angles are in degrees about y, from −z. Each light gives a highlight all along the cable."""
    (x, y), to_axis = np.meshgrid(*map(np.arange, SIZE)), POINTS_M[0] - one.centre_m
    rays = (x - one.matrix[0, 2]) / FOCAL_PX
    bearing = math.atan2(to_axis[0], DEPTH_M)
    sine = math.hypot(to_axis[0], DEPTH_M) * np.sin(np.arctan(rays) - bearing) / radius_m
    angle = np.arctan(rays) - np.arcsin(np.clip(sine, -1, 1))
    share = (y - SIZE[1] / 2) / FOCAL_PX * (DEPTH_M - radius_m * np.cos(angle)) / HALF_LENGTH_M
    radius_px, level = radius_m * FOCAL_PX / DEPTH_M, np.full(x.shape, float(sheath))
    for stripe in np.radians(stripes):
        off = np.abs((angle - twist(share) - stripe + math.pi) % math.tau - math.pi)
        level += (paint - sheath) * np.clip((math.radians(width / 2) - off) * radius_px + 0.5, 0, 1)
    level *= 0.4 + 0.6 * np.maximum(np.cos(angle - 0.2), 0)
    for light in np.radians(lights):
        level += 120 * np.maximum(np.cos(2 * angle - light - bearing), 0) ** 20
    level += (20 - level) * np.clip((np.abs(sine) - 1) * radius_px + 0.5, 0, 1)
    noise = np.random.default_rng(int(1e3 * one.centre_m[0])).normal(0, 2, x.shape)
    return np.clip(cv2.GaussianBlur(level, (0, 0), 0.8) + noise, 0, 255).astype(np.uint8)


def errors_deg(twist, radius_px=18, hidden=slice(0), **look):
    """Of the points that have a twist, about their mean."""
    radius_m, clear = radius_px * DEPTH_M / FOCAL_PX, np.ones(150, bool)
    clear[hidden] = False
    images = [picture(one, twist, radius_m, **look) for one in (STEREO.left, STEREO.right)]
    found = measure_twist(STEREO, images, POINTS_M, TANGENTS, radius_m, clear)
    given = np.isfinite(found)
    assert not given.any() or found[given][0] == 0
    errors = np.degrees(found - twist(SHARES))[given]
    return errors - (errors.mean() if errors.size else 0)


@pytest.mark.parametrize(
    "look",
    [
        {},
        {"lights": (30,)},
        {"sheath": 50, "paint": 160, "lights": (-20,)},
        {"stripes": (0, 120, 240), "lights": (-50,)},
        {"stripes": (0, 60, 120, 180, 240, 300)},
        {"stripes": (0, 70, 150, 215, 290)},
    ],
    ids=str,
)
@pytest.mark.parametrize("turn_rad", [-5, 12])
def test_stripes_under_glare(look, turn_rad):
    errors = errors_deg(winding(turn_rad), **look)
    assert errors.size > 110 and np.abs(errors).max() < 4


@pytest.mark.parametrize(
    ("look", "least"),
    [
        ({"width": 55}, 30),
        ({"stripes": (0, 90, 180, 270), "radius_px": 5}, 110),
        ({"stripes": (0, 120, 240), "lights": (-50, 50)}, 0),
    ],
    ids=str,
)
def test_what_is_hard_to_see_is_right_or_empty(look, least):
    errors = errors_deg(winding(-5), **look)
    assert errors.size >= least and np.abs(errors).max(initial=0) < 4


@pytest.mark.parametrize("lights", [(), (70,), (-35, 35), (-60, 0, 60)])
@pytest.mark.parametrize("radius_px", [5, 9, 25])
@pytest.mark.parametrize("sheath", [40, 170])
def test_shading_and_highlights_are_no_stripes(sheath, radius_px, lights):
    assert not errors_deg(winding(0), radius_px, stripes=(), sheath=sheath, lights=lights).size


@pytest.mark.parametrize("count", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("hidden", [slice(65, 85), slice(30, 120)])
def test_no_pitch_is_lost_in_a_gap(count, hidden):
    for start_rad in (2.0, 2.9):
        errors = errors_deg(
            winding(5, start_rad), hidden=hidden, stripes=np.arange(count) * 360 / count
        )
        assert np.abs(errors).max(initial=0) < 4
        assert count == 1 or hidden.start < 65 or errors.size > 110


def test_what_is_long_hidden_is_left_empty():
    def twist(share):
        return 0.3 * np.exp(-((3 * share) ** 2))

    errors = errors_deg(twist, hidden=slice(25, 125))
    assert 20 < errors.size < 100 and np.abs(errors).max() < 4


def test_the_frame_does_not_drift_along_a_helix():
    turn = np.linspace(0, 6 * math.pi, 150)
    tangents = np.column_stack([-0.8 * np.sin(turn), 0.8 * np.cos(turn), 0 * turn + 0.6])
    outward = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    normals = _untwisted(tangents)
    across = np.sum(normals * np.cross(tangents, outward), axis=1)
    angles = np.unwrap(np.arctan2(across, np.sum(normals * outward, axis=1)))
    assert angles[-1] - angles[0] == pytest.approx(-0.6 * turn[-1], abs=0.015)


def test_looped_hidden_and_glaring_scenes():
    stereo = close_up()
    renderer, errors = Renderer(stereo), []
    for seed in (31, 37):
        scene = random_scene(renderer, seed, hard=True)
        line = reconstruct(stereo, *scene.images)
        errors.extend(compare(line.points_m, line.twist_rad, *scene[1:])[1])
    assert len(errors) > 150 and np.degrees(np.abs(errors).max()) < 5
