import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quake_control.hexapod import algebra, dynamics, kinematics
from quake_control.hexapod.assembly import all_poses
from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_description.errors import InputError, LimitError
from quake_description.loading import load_rig
from quake_runs._studies import stewart_paper as paper
from quake_seismic.motion import Motion

RIG = load_rig("hexapod")
MODEL = dynamics.hexapod_model(RIG)
JOINTS = paper.JOINTS_6_6_M


@pytest.fixture(scope="module")
def stated(shared):
    return json.loads((shared / "reference" / "mechanics.json").read_text())["stewart"]


def matrix(rotvec):
    return np.ascontiguousarray(Rotation.from_rotvec(rotvec).as_matrix())


def legs(joints, pose):
    return kinematics.inverse(joints, np.array(pose[:3], float), matrix(pose[3:]))[0]


def test_the_jacobian_is_the_derivative_of_the_legs():
    for pose in np.random.default_rng(0).normal([0, 0, 1, 0, 0, 0], 0.3, (10, 6)):
        turn = matrix(pose[3:])
        moved = [
            [
                kinematics.inverse(JOINTS, pose[:3] + d[:3], matrix(d[3:]) @ turn)[0]
                for d in h * np.eye(6)
            ]
            for h in (1e-6, -1e-6)
        ]
        np.testing.assert_allclose(
            kinematics.inverse(JOINTS, pose[:3], turn)[1].T, np.subtract(*moved) / 2e-6, atol=1e-8
        )


def test_roll_pitch_and_yaw_and_their_rates_agree_with_scipy():
    state = np.random.default_rng(1).normal(0, 0.5, (3, 6))
    turns = Rotation.from_euler("xyz", [[1, t, t * t / 2] @ state[:, 3:] for t in (-1e-4, 0, 1e-4)])
    spins = (turns[1:] * turns[:-1].inv()).as_rotvec() / 1e-4
    np.testing.assert_allclose(algebra.from_rpy(*state[0, 3:]), turns[1].as_matrix(), atol=1e-14)
    np.testing.assert_allclose(algebra.to_rpy(algebra.from_rpy(*state[0, 3:])), state[0, 3:])
    np.testing.assert_allclose(
        algebra.angular_motion(state), [spins.mean(axis=0), (spins[1] - spins[0]) / 1e-4], atol=1e-6
    )


def test_the_round_trip_is_exact():
    trip, legs_m = paper.round_trip()
    assert max(trip.worst_m, trip.worst_rad) < 1e-9
    assert legs_m[200] == pytest.approx(
        [2.606739, 2.316705, 2.456258, 2.782110, 2.710842, 3.072638]
    )


def test_tracking_stays_in_its_assembly_mode_or_says_that_it_cannot():
    start_m, goal_m = (
        legs(MODEL.joints_m, [0, 0, 1, 0, 0, 0]),
        legs(MODEL.joints_m, [0.3, 0.2, 1.2, 0.1, 0.2, 0]),
    )
    for side in (1, -1):
        position_m, _, found = kinematics.track(
            MODEL.joints_m, goal_m, side * MODEL.home_m, np.eye(3)
        )
        assert found
        assert position_m == pytest.approx([0.3, 0.2, side * 1.2])
    for impossible_m in (0.7 * start_m, np.nan * start_m):
        position_m, _, found = kinematics.track(
            MODEL.joints_m, impossible_m, MODEL.home_m, np.eye(3)
        )
        assert (found, position_m.tolist()) == (False, [0, 0, 1])


@pytest.mark.parametrize("scale", [1, 1e-3, 250])
def test_every_pose_is_found_in_any_frame_and_at_any_scale(stated, scale):
    frames = Rotation.random(2, 3)
    rare, six = stated["dietmaier_40"], stated["kinematic_6_6"]["samples"][0]
    for joints, lengths, count in (
        ([rare["base"], rare["platform"]], rare["legs"], 40),
        (JOINTS, six["legs"], 8),
    ):
        moved = scale * np.array(
            [frames[i].apply(np.array(joints[i])) + 30 * i - 7 for i in (0, 1)]
        )
        poses = all_poses(*moved, scale * np.array(lengths))
        assert len(poses) == count
        for position_m, rotation in poses:
            assert legs(moved, [*position_m, *rotation.as_rotvec()]) / scale == pytest.approx(
                lengths, abs=1e-9
            )


def test_the_six_three_platform_has_mirrored_poses_and_the_upright_one_comes_first():
    poses = all_poses(*MODEL.joints_m, legs(MODEL.joints_m, [0.1, 0, 1.1, 0, 0.1, 0]))
    assert poses[0].position_m == pytest.approx([0.1, 0, 1.1])
    assert sum(pose.position_m[2] for pose in poses) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("joints", "lengths", "cause"),
    [
        (JOINTS, [1, 1, 1, 1, 1, 9], "legs 1 and 6"),
        (JOINTS, [1, 1, np.nan, 1, 1, 1], "leg 3"),
        (MODEL.joints_m, [1.2] * 6, r"no pose.*leg \d"),
        (MODEL.joints_m[0] * [[[1]], [[0.5]]], [1.5] * 6, "degenerate"),
    ],
)
def test_impossible_legs_and_degenerate_geometry_are_named(joints, lengths, cause):
    with pytest.raises(InputError, match=cause):
        all_poses(*joints, lengths)


def test_a_path_through_a_singularity_is_refused_with_its_time():
    states = np.zeros((401, 3, 6))
    states[:, 0, 5] = 1.7 * paper.there_and_back(np.linspace(0, 2, 401))[:, 0]
    loose = RIG.changed(
        {"legs.stroke_m": 5.0, "legs.max_force_n": 1e12, "legs.max_condition": 1e12}
    )
    with pytest.raises(LimitError, match=r"singularity\) is out of reach at 0\.8\d s"):
        Limits(loose, "specimen").require(Motion("turn", 0.005, states))


def test_the_closed_form_and_mujoco_agree_with_each_other_and_the_stated_values():
    fall = paper.open_loop(np.zeros(6), 0.5, gravity=True)
    swing = paper.open_loop(np.full(6, -1e4), 2.7, gravity=False)
    tumble = paper.open_loop(np.array([4500.0, 3000, 3600, 4200, 2800, 3900]), 0.5, gravity=True)
    assert max(fall.worst_m, swing.worst_m, tumble.worst_m, tumble.worst_rad) < 1e-5
    assert fall.expected[300, 2] == pytest.approx(0.5384052, abs=1e-7)
    assert paper.oscillation_period_s(swing) == pytest.approx([1.163493] * 2, abs=1e-6)
    assert tumble.expected[-1] == pytest.approx(
        [-0.0951537, 0.0793932, 1.0194958, 0.1574982, 0.1138334, -0.0693608], abs=1e-7
    )
    assert mechanism(RIG).design_figures()["holding_forces_n"] == pytest.approx([3618.6257] * 6)


def test_the_papers_gains_give_its_error_and_are_unstable_at_200_hz():
    result = paper.paper_tracking()
    assert 1000 * np.abs(result.found - result.expected).max(axis=0)[:3] == pytest.approx(
        [0.52, 1.0, 0.51], abs=0.01
    )
    printed = RIG.changed({"gains.paper_kp": (1e4, 1e4), "gains.paper_kd": (1e6, 1e6)})
    rates = [mechanism(rig).growth_rate_1_s("paper", "torque", 0.005) for rig in (printed, RIG)]
    assert rates[0] > 0 > rates[1]


def test_the_default_law_tracks_within_a_millimetre_with_a_wrong_mass():
    assert paper.default_tracking().worst_m < 0.001
