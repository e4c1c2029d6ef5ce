import daqp
import numpy as np
import pytest
from scipy.optimize import least_squares, linprog

from quake_control.cable import dynamics, kinematics, linear
from quake_control.cable.model import cable_model
from quake_control.cable.tension import distribute
from quake_description.loading import load_rig

RIGS = [load_rig("reference"), load_rig("crossed")]
POSES = np.random.default_rng(0).uniform([-0.5, -0.4, -0.2], [0.5, 0.4, 0.2], (20, 3))


def test_tensions_match_an_independent_qp_solver_and_so_does_infeasibility():
    random, outcomes = np.random.default_rng(1), []
    for _ in range(1500):
        rows = random.integers(2, 4)
        count = random.integers(rows + 1, 9)
        structure, wrench = random.normal(size=(rows, count)), random.normal(0, 500, rows)
        low, high = random.uniform(0, 200, count), random.uniform(300, 900, count)
        preferred = np.full(count, random.choice([0.0, 300.0]))
        sense = np.repeat([0, 5], [count, rows]).astype(np.int32)
        expected, _, flag, _ = daqp.solve(
            np.eye(count), -preferred, structure, np.r_[high, wrench], np.r_[low, wrench], sense
        )
        tensions, solved = distribute(structure, wrench, preferred, low, high)
        assert solved == (flag > 0)
        if solved:
            np.testing.assert_allclose(tensions, expected, atol=1e-5)
        outcomes.append(solved)
    assert 0.2 < np.mean(outcomes) < 0.8


def test_uncrossed_cables_cannot_give_a_moment_and_the_solver_says_so():
    _, structure = kinematics.inverse(cable_model(RIGS[0]).lines_m, 0.2, 0.1, 0.0)
    bounds = np.zeros(4), np.full(4, 100.0), np.full(4, 800.0)
    for moment, possible in (((0.2 * 50 - 0.1 * 80) / 2.375, True), (5.0, False)):
        wrench = np.array([80, 50, moment])
        assert (
            linprog(np.zeros(4), A_eq=structure, b_eq=wrench, bounds=(100, 800)).success == possible
        )
        assert distribute(structure, wrench, *bounds)[1] == possible
    assert not distribute(structure, np.array([np.nan, 0]), *bounds)[1]
    assert [cable_model(rig).freedoms for rig in RIGS] == [2, 3]


@pytest.mark.parametrize("rig", RIGS)
def test_the_structure_matrix_is_the_derivative_of_the_lengths(rig):
    lines_m = cable_model(rig).lines_m
    for pose in POSES:
        moved = [
            [kinematics.inverse(lines_m, *(pose + h * d))[0] for d in np.eye(3)]
            for h in (-1e-6, 1e-6)
        ]
        np.testing.assert_allclose(
            kinematics.inverse(lines_m, *pose)[1], np.subtract(*moved) / 2e-6, atol=1e-8
        )


def test_winding_rates_are_the_derivatives_of_the_lengths_along_a_path():
    lines_m = cable_model(RIGS[0]).lines_m
    state = np.zeros((3, 6))
    state[:, :2] = [[0.2, -0.3], [0.5, 0.4], [-1.0, 2.0]]
    lengths = [
        kinematics.inverse(lines_m, *([1, t, t * t / 2] @ state[:, :2]), 0.0)[0]
        for t in (-1e-4, 0, 1e-4)
    ]
    speeds, rates = kinematics.winding_rates(lines_m, state)
    np.testing.assert_allclose(speeds, (lengths[0] - lengths[2]) / 2e-4, atol=1e-7)
    np.testing.assert_allclose(rates, -np.diff(lengths, 2, axis=0)[0] / 1e-8, atol=1e-6)


def test_forward_kinematics_is_the_least_squares_pose_with_its_residual():
    lines_m, random = cable_model(RIGS[1]).lines_m, np.random.default_rng(2)
    for pose in POSES:
        lengths_m = kinematics.inverse(lines_m, *pose)[0] + random.normal(0, 0.002, 4)
        expected = least_squares(
            lambda p, m=lengths_m: kinematics.inverse(lines_m, *p)[0] - m, pose, gtol=1e-14
        )
        found, residual_m = kinematics.forward(lines_m, lengths_m, np.zeros(3), 3)
        np.testing.assert_allclose(found, expected.x, atol=1e-7)
        assert residual_m == pytest.approx(np.sqrt(np.mean(expected.fun**2)), abs=1e-9)


def test_the_winches_supply_the_power_that_the_motion_takes():
    model = cable_model(RIGS[0])._replace(viscous_n_s_m=0.0, dry_n=0.0)
    state = np.zeros((1, 3, 6))
    state[0, :, :2] = [[0.2, -0.1], [0.3, 0.4], [1.0, 0.5]]
    _, speeds, forces = dynamics.winch_loads(model, state, 100.0, 800.0)[0]
    rates = kinematics.winding_rates(model.lines_m, state[0])[1]
    assert forces @ speeds == pytest.approx(
        110 * 0.5 + 0.02 * 110 * 9.81 * 0.5 + 25 * rates @ speeds, rel=1e-6
    )


def test_screw_torque_is_load_times_lead_over_efficiency_plus_inertia():
    rig = RIGS[0].changed({"payload.offset_m": 0.0})
    state = np.zeros((1, 3, 6))
    state[0, 2, 2], lead = 2.0, 0.01 / (2 * np.pi)
    assert dynamics.screw_torque_n_m(rig, state) == pytest.approx(
        22.5 * 11.81 * lead / 0.9 + 6e-4 * 2 / lead
    )


def test_stiffness_and_frequencies_have_their_closed_forms():
    rig = RIGS[0].changed({"payload.offset_m": 0.0})
    length_m, arm_m = 0.95 * 2**0.5, 0.4 * 2**0.5
    sway_n_m = 2 / (length_m / 250e3 + 1 / 400e3) + 2 * 300 / length_m
    yaw_n_m = 4 * 300 * arm_m * (1 + arm_m / length_m)
    expected = np.sqrt([yaw_n_m / rig.yaw_inertia_kg_m2, sway_n_m / 110, sway_n_m / 110]) / (
        2 * np.pi
    )
    np.testing.assert_allclose(linear.natural_frequencies_hz(rig), expected, rtol=1e-5)
