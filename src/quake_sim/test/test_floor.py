"""The rod on a floor, and the reference rig's harness."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quake_description.errors import InputError
from quake_description.loading import load_rig
from quake_sim.cable.twin import CableTwin
from quake_sim.harness import collocation
from quake_sim.harness._floor import Contact
from quake_sim.harness.render import SIZE, aimed_pair
from quake_sim.harness.rod import Clamp, Floor, Load, Material, Rod
from quake_sim.harness.specimen import Specimen

DOWN = (0, 0, -9.81)
LEVEL = Rotation.from_euler("y", math.pi / 2)
SINK_M = 2e-4  # of a rod that lies under its own weight
EI, WEIGHT_N_M = 0.135, 0.5 * 9.81
RIG = load_rig("reference")


def held_at(height_m, material, friction=0.0, nodes=25):
    start = Clamp(np.array([0, 0, height_m]), LEVEL)
    floor = Floor(SINK_M, friction)
    return Rod(material, Load(), start=start, gravity_m_s2=DOWN, nodes=nodes, floor=floor)


def test_a_lifted_beam_leaves_the_floor_where_beam_theory_says():
    """It lifts a = (72 EI h / w)^¼, and the floor carries a third of that where it leaves."""
    rod = held_at(0.1, Material(3.0, 20 * EI, EI, 0.5))
    lifted_m, shape = (72 * 20 * EI * 0.1 / WEIGHT_N_M) ** 0.25, rod.shape(301)
    assert -rod.wrenches()[0, 2] == pytest.approx(2 / 3 * WEIGHT_N_M * lifted_m, rel=0.01)
    left = np.maximum(1 - shape.arc_m / lifted_m, 0)
    np.testing.assert_allclose(shape.points_m[:, 2], 0.1 * (4 - 3 * left) * left**3, atol=1e-3)


@pytest.mark.parametrize("height_m", [0.1, 0.4, 1.0])
def test_the_heavy_elasticas_first_integral(height_m):
    """M² / 2 EI + tension − w z is the same all along, and 0 on the floor."""
    rod = held_at(height_m, Material(2.5, EI, EI, 0.5))
    assert rod.wrenches()[0, 4] == pytest.approx(math.sqrt(2 * EI * WEIGHT_N_M * height_m), 0.005)
    heights_m = rod.shape(1000).points_m[:, 2]
    assert heights_m.min() > -1e-3 and abs(heights_m[-1]) < 1e-4


def test_a_floor_out_of_reach_changes_nothing():
    material = Material(0.5, EI, EI, 0.5)
    rods = (
        held_at(1.0, material),
        Rod(
            material, Load(), start=Clamp(np.array([0, 0, 1.0]), LEVEL), gravity_m_s2=DOWN, nodes=25
        ),
    )
    for _, rod in itertools.product(range(10), rods):
        rod.advance(0.01, Load((0, 0.5, 0)))
    np.testing.assert_allclose(*(rod.shape().points_m for rod in rods), atol=1e-8)


@pytest.mark.parametrize("friction", [0.0, 0.3, 0.6])
def test_friction_is_an_even_load_on_a_beam_dragged_sideways(friction):
    rod, pull_n = held_at(0.0, Material(1.0, 10.0, 10.0, 0.5, damping_s=0.02), friction, 13), 3.0
    for share in np.sin(np.linspace(0, math.pi / 2, 150)) ** 2:
        rod.advance(0.05, Load((0, share * pull_n, 0)))
    expected_m = (pull_n / 3 - friction * WEIGHT_N_M / 8) / 10.0
    assert rod.shape(2).points_m[-1, 1] == pytest.approx(expected_m, rel=0.02)


def test_friction_holds_a_bent_rod_without_creep():
    rod, tips_m = held_at(0.0, Material(1.0, 1.0, 1.0, 0.5, damping_s=0.02), 0.5, 13), []
    for pull_n in np.interp(np.arange(300), [0, 60, 120], [0, 1.3, 0]):
        rod.advance(0.05, Load((0, pull_n, 0)))
        tips_m.append(rod.shape(2).points_m[-1, 1])
    assert tips_m[-1] > 0.05 and tips_m[-1] == pytest.approx(tips_m[150], abs=1e-5)


def test_the_contacts_gradient():
    random, grid = np.random.default_rng(0), collocation.grid(9)
    contact = Contact(Floor(0.0, 0.5), grid, 1.0, 10.0)
    before, change = random.normal(0, 1e-3, (2, 9, collocation.SIZE))
    contact.prepare(np.ones(2), 100.0)
    contact.accept(before)
    state, matrix = before + change, np.zeros((before.size, before.size))
    contact.stiffen(matrix, state)
    nudge = random.normal(0, 1e-9, state.shape)
    expected = (contact.loads(state + nudge) - contact.loads(state - nudge)) / 2
    found = (matrix @ nudge.ravel()).reshape(state.shape)[:-1, collocation.FORCE]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_floor_that_makes_no_sense_is_refused():
    with pytest.raises(InputError, match="friction of 0 or more"):
        Floor(friction=-1)
    with pytest.raises(InputError, match="points down"):
        Rod(Material(1, 1, 1, 1), Load(), floor=Floor())


def test_a_long_harness_topples_and_is_dragged_over_the_floor():
    specimen = Specimen(RIG.harness.model_copy(update={"length_m": 3.5}), nodes=15)
    assert specimen.rod.squared_frequencies_rad2_s2(1)[0] > 0
    for phase in np.linspace(0, math.tau, 100):
        specimen.advance(0.02, (1 - math.cos(phase)) * np.array([0.25, -0.2, 0]))
        clear_m = specimen.rod.shape().points_m[:, 2] - RIG.harness.diameter_m / 2
        assert -0.003 < clear_m.min() < 0


def test_the_reference_harness_is_clear_and_in_view_over_the_whole_travel():
    specimen, left, right = Specimen(RIG.harness), RIG.cameras["left"], RIG.cameras["right"]
    places_m = np.array([left.position_m, right.position_m])
    stereo, turn = aimed_pair(places_m, np.array(left.looks_at_m), left.field_m)
    for x_m, y_m, yaw_rad in itertools.product((-0.52, 0.52), (-0.52, 0.52), (-0.3, 0.3)):
        specimen.settle(np.array([x_m, y_m, yaw_rad]))
        points_m = specimen.rod.shape().points_m
        on_platform_m = Rotation.from_euler("z", -yaw_rad).apply(points_m - (x_m, y_m, 0))
        assert on_platform_m[:-1, 0].min() > RIG.platform.side_m / 2
        assert np.linalg.norm(specimen.wrench()[:2]) < 15
        for camera in (stereo.left, stereo.right):
            seen_m = (points_m - places_m[0]) @ turn @ camera.rotation.T + camera.translation_m
            pixels = (seen_m / seen_m[:, 2:] @ camera.matrix.T)[:, :2]
            assert (pixels > 20).all() and (pixels < np.subtract(SIZE, 20)).all()
            assert RIG.harness.diameter_m * camera.focal_px / seen_m[:, 2].max() > 10


def test_the_twin_runs_on_without_a_harness_that_cannot_be_solved():
    twin = CableTwin(RIG.changed({"harness.attached": True}))
    twin.advance(0.01)
    assert twin._outside.any() and twin._harness_note is None
    twin.harness._home = Clamp(np.array([-50.0, 0, 0]))  # far beyond its length
    for _ in range(3):
        twin.advance(0.01)
    assert twin.harness is None and not twin._outside.any() and twin.time_s == pytest.approx(0.04)
    assert "from 0.02 s" in twin._harness_note and "did not converge" in twin._harness_note


def test_the_twin_starts_without_a_harness_that_cannot_be_laid_out():
    twin = CableTwin(RIG.changed({"harness.attached": True, "harness.length_m": 500.0}))
    assert twin.harness is None and "cannot span" in twin._harness_note
