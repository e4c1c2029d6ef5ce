"""The lens against the Brown-Conrady equations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quake_vision.cameras import Camera, Stereo, load_stereo

FOCAL_PX, CENTRE_PX = np.array([600.0, 610.0]), np.array([640.0, 400.0])
MATRIX = np.array([[600, 0, 640], [0, 610, 400], [0, 0, 1.0]])
TURN = Rotation.from_rotvec([0.1, -0.2, 0.3]).as_matrix()
SHIFT_M = np.array([-0.1, 0.01, 0.02])
RAYS = np.stack(np.meshgrid(np.linspace(-1.1, 1.1, 23), np.linspace(-0.7, 0.7, 15)), axis=-1)
LENSES = {
    "none": [0, 0, 0, 0, 0],
    "barrel": [-0.3, 0.1, 1e-3, -2e-3, -0.005],
    "pincushion": [0.1, 0.02, -1e-3, 1e-3, 0],
    "six terms": [-0.1, 0.02, 1e-3, 1e-3, 0, 0.1],
    "seven terms": [-0.1, 0.02, 1e-3, 1e-3, 0, 0.1, 0.02],
    "wide, rational": [4.56, 1.15, 1e-4, 2e-4, 0.004, 4.93, 2.52, 0.117],
}


def camera(terms):
    return Camera((1280, 800), MATRIX, np.array(terms, float), TURN, SHIFT_M)


def closed_form_px(rays, terms):
    k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(terms, (0, 8 - len(terms)))
    x, y = rays[..., 0], rays[..., 1]
    r2 = x**2 + y**2
    radial = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2)
    bent_y = y * radial + p1 * (r2 + 2 * y**2) + 2 * p2 * x * y
    return np.stack([bent_x, bent_y], axis=-1) * FOCAL_PX + CENTRE_PX


@pytest.mark.parametrize("terms", LENSES.values(), ids=LENSES)
def test_points_appear_where_the_equations_put_them(terms):
    seen_m = 0.7 * np.dstack([RAYS, np.ones(RAYS.shape[:2])])
    found_px = camera(terms).pixels((seen_m - SHIFT_M) @ TURN)
    np.testing.assert_allclose(found_px, closed_form_px(RAYS, terms), rtol=0, atol=1e-9)


@pytest.mark.parametrize("terms", LENSES.values(), ids=LENSES)
def test_rays_undo_the_lens_out_to_the_corners(terms):
    rays = RAYS.reshape(-1, 2)
    found = camera(terms).rays(closed_form_px(rays, terms))
    np.testing.assert_allclose(found, rays, rtol=0, atol=1e-10)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (2,), (3,)])
def test_any_number_of_points_keeps_its_shape(shape):
    assert camera(LENSES["barrel"]).pixels(np.ones((*shape, 3))).shape == (*shape, 2)


def test_a_ray_is_exact_or_missing():
    """OpenCV's iteration diverges far out on the first lens. The second folds back at 0.70."""
    far = np.array([[2.0, 1.0], [0.1, 0.1]])
    strong, folding = [0.4, 0.1, 0, 0, 0], [-0.3, 0, 0, 0, 0]
    np.testing.assert_allclose(camera(strong).rays(closed_form_px(far, strong)), far, atol=1e-9)
    pixels = CENTRE_PX + FOCAL_PX * np.array([[0.702, 0], [0.704, 0], [1.0, 0]])
    rays = camera(folding).rays(pixels)
    np.testing.assert_allclose(closed_form_px(rays[0], folding), pixels[0], atol=1e-5)
    assert np.isnan(rays[1:]).all()


@pytest.mark.parametrize("terms", LENSES.values(), ids=LENSES)
def test_any_lens_is_saved_and_loaded(terms, tmp_path):
    right = camera(terms)
    Stereo(replace(right, rotation=np.eye(3), translation_m=np.zeros(3)), right).save(tmp_path)
    point_m = np.array([0.1, 0.2, 1.0])
    np.testing.assert_allclose(load_stereo(tmp_path).right.pixels(point_m), right.pixels(point_m))
