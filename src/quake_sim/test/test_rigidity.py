"""EI from a hanging shape, against rods integrated from one end in their own material frame."""

import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from quake_description.errors import InputError
from quake_sim.harness.rigidity import hanging

DOWN = np.array([0, 0, -9.81])
LENGTH_M, EI, GJ, MASS_KG_M = 0.6, 0.002, 0.0013, 0.05
EVEN = np.linspace(0, 1, 150)
UNEVEN = np.array([0, 0.05, 0.16, 0.2, 0.33, 0.4, 0.52, 0.57, 0.7, 0.84, 0.9, 1])
# The force and the moment at the first end.
PLANAR = (np.array([0.03, 0, -0.17]), np.array([0, 0.022, 0]))
TWISTED = (np.array([0.03, 0.02, -0.17]), np.array([0.006, 0.022, 0.004]))


def rod(loads, shares, natural_1_m=lambda share: 0):
    def slopes(s_m, y):
        frame, moment = y[3:12].reshape(3, 3), y[12:]
        strain = frame @ moment / [GJ, EI, EI] + [0, natural_1_m(s_m / LENGTH_M), 0]
        force = loads[0] - MASS_KG_M * DOWN * s_m
        return np.r_[frame[0], np.cross(strain @ frame, frame).ravel(), np.cross(force, frame[0])]

    start = np.r_[0, 0, 0, np.eye(3).ravel(), loads[1]]
    at_m = shares * LENGTH_M
    return solve_ivp(slopes, (0, LENGTH_M), start, "DOP853", at_m, rtol=1e-7, atol=1e-9).y[:3].T


def scores(shapes_m):
    """Each error over its standard error."""
    values, sigmas, _ = np.transpose([hanging(shape, DOWN, MASS_KG_M) for shape in shapes_m])
    return (values - EI) / sigmas


@pytest.mark.parametrize("loads", [PLANAR, TWISTED])
@pytest.mark.parametrize("shares", [EVEN, UNEVEN, UNEVEN[::-1]], ids=["even", "uneven", "reversed"])
def test_exact_points_in_any_frame(loads, shares):
    turn = Rotation.from_rotvec([0.4, -1.1, 2.0])
    points_m = rod(loads, np.sort(shares))[np.argsort(shares)]
    found = hanging(turn.apply(points_m) + 3, turn.apply(DOWN), MASS_KG_M)
    assert found.value_n_m2 == pytest.approx(EI, rel=1e-3) and found.residual < 1e-6


def test_a_cantilever_that_sags_a_little():
    x_m = 0.1 * EVEN
    sag_m = MASS_KG_M * 9.81 * x_m**2 * (6 * 0.1**2 - 4 * 0.1 * x_m + x_m**2) / (24 * EI)
    found = hanging(np.column_stack([x_m, 0 * x_m, -sag_m]), DOWN, MASS_KG_M)
    assert found.value_n_m2 == pytest.approx(EI, rel=0.01)


@pytest.mark.parametrize("loads", [PLANAR, TWISTED])
@pytest.mark.parametrize(("shares", "independent"), [(UNEVEN, 12), (EVEN, 150), (EVEN, 15)])
def test_the_standard_error_holds_in_rough_and_in_smooth_noise(loads, shares, independent):
    random, points_m = np.random.default_rng(0), rod(loads, shares)
    noise = CubicSpline(
        np.linspace(0, 1, independent), random.normal(0, 1e-4, (independent, 12, 3))
    )
    noises_m = noise(np.linspace(0, 1, len(shares))).swapaxes(0, 1)
    assert 0.3 < np.sqrt(np.mean(scores(points_m + noises_m) ** 2)) < 1.5


def test_the_standard_error_holds_on_kinked_cables():
    random, places = np.random.default_rng(0), np.linspace(0, 1, 25)
    kinks = (CubicSpline(places, random.normal(0, 0.3, places.size)) for _ in range(8))
    found = scores(rod(PLANAR, EVEN[::3], natural) for natural in kinks)
    assert 0.3 < np.median(np.abs(found)) < 1.2


def test_repeated_and_very_many_points():
    points_m = rod(PLANAR, np.linspace(0, 1, 5000)).repeat(2, axis=0)
    points_m += np.random.default_rng(0).normal(0, 3e-4, (5000, 3)).repeat(2, axis=0)
    assert hanging(points_m, DOWN, MASS_KG_M).value_n_m2 == pytest.approx(EI, rel=0.03)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ((0 * EVEN, 0 * EVEN, EVEN), "too straight"),
        ((EVEN, EVEN, 0 * EVEN), "too straight"),
        ((np.cos(4 * EVEN), 0 * EVEN, np.sin(4 * EVEN)), "uncertain by over 40%"),
        ((np.cos(7 * EVEN), np.sin(7 * EVEN), 3 * EVEN), "uncertain by over 40%"),
    ],
    ids=["plumb", "taut", "arc", "helix"],
)
def test_a_shape_that_weight_plays_no_part_in(columns, words):
    points_m = np.column_stack(columns) + np.random.default_rng(0).normal(0, 1e-4, (150, 3))
    with pytest.raises(InputError, match=words):
        hanging(points_m, DOWN, MASS_KG_M)


@pytest.mark.parametrize("order", [1, -1])
def test_a_free_end_sharpens_the_result_and_a_pulled_one_does_not_mislead(order):
    noise_m = np.random.default_rng(0).normal(0, 1e-4, (150, 3))
    for pull_n, most_sigma in ((0, 0.05), (0.2, 0.4)):
        # From the tip, which has no moment.
        points_m = rod((np.array([pull_n, 0, 0]), np.zeros(3)), 0.7 * EVEN) + noise_m
        found = hanging(points_m[::order], DOWN, MASS_KG_M)
        assert abs(found.value_n_m2 - EI) < 2 * found.sigma_n_m2 < 2 * most_sigma * EI


def test_a_catenary_has_no_rigidity():
    points_m = np.column_stack([EVEN, 0 * EVEN, np.cosh(3 * EVEN - 1.5) / 3])
    with pytest.raises(InputError, match="like a chain"):
        hanging(points_m, DOWN, MASS_KG_M)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda points: points * [1, 1, -1], "no positive rigidity fits: check which way is down"),
        (lambda points: points * 1000, "in metres"),
        (lambda points: points[:9].repeat(3, axis=0), "9 distinct points, but at least 10"),
        (lambda points: np.random.default_rng(0).permutation(points), "in order"),
        (lambda points: points * [1, np.nan, 1], "finite x, y and z"),
        (lambda points: points[:, :2], "finite x, y and z"),
    ],
)
def test_bad_points(spoil, words):
    with pytest.raises(InputError, match=words):
        hanging(spoil(rod(PLANAR, UNEVEN)), DOWN, MASS_KG_M)


def test_the_command_reads_a_centerline_with_gaps_in_its_twist(quake, tmp_path):
    rows = (f"0,{x},{y},{z},1e-4,{'' if x > 0.1 else 0}" for x, y, z in rod(TWISTED, UNEVEN))
    file = tmp_path / "harness.csv"
    file.write_text("\n".join(["s_m,x_m,y_m,z_m,sigma_m,twist_rad", *rows]))
    done = quake("harness", "fit-shape", file, "--mass-kg-m", MASS_KG_M, "--json")
    assert json.loads(done.out)["ei_n_m2"] == pytest.approx(EI, rel=1e-3)
