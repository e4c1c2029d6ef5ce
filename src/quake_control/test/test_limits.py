import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from quake_control import ramps, workspace
from quake_control.limits import Limits
from quake_description.errors import LimitError
from quake_description.loading import load_rig
from quake_seismic.motion import Motion, eased

RIG = load_rig("reference")


def sine(axis, amplitude, hz):
    times_s, i_omega = np.arange(round(max(8, 6 / hz) / 0.01)) * 0.01, 2j * np.pi * hz
    states = np.zeros((times_s.size, 3, 6))
    states[:, :, axis] = (
        amplitude * np.outer(np.exp(i_omega * times_s), i_omega ** np.arange(3)).imag
    )
    return Motion("sine", 0.01, eased(states, 0.01, times_s[-1] / 3))


@pytest.mark.parametrize(
    ("changes", "occupant", "motion", "limit"),
    [
        ({}, "seated", sine(0, 3.0, 0.1), "travel in x"),
        ({}, "seated", sine(2, 0.11, 0.2), "travel in z"),
        ({}, "seated", sine(0, 0.02, 2), "seated occupant"),
        ({}, "standing", sine(1, 0.008, 2), "standing occupant"),
        ({}, "seated", sine(2, 0.05, 0.7), "screw speed"),
        ({}, "specimen", sine(0, 0.05, 2), "tipping"),
        ({"payload.height_m": 0.3}, "specimen", sine(0, 0.07, 2), "cable tension"),
        ({"winch.max_speed_rpm": 1000.0}, "seated", sine(0, 0.2, 0.4), "winch speed"),
        ({"winch.peak_torque_n_m": 0.8}, "seated", sine(0, 0.05, 1), "winch torque"),
        ({"winch.rated_torque_n_m": 0.62}, "seated", sine(0, 0.05, 1), "sustained"),
        ({"screws.holding_torque_n_m": 1.5}, "seated", sine(2, 0.01, 2), "screw torque"),
    ],
)
def test_a_motion_past_a_limit_is_refused_with_the_scale_that_fits(
    changes, occupant, motion, limit
):
    limits = Limits(RIG.changed(changes), occupant)
    with pytest.raises(LimitError, match=rf"{limit}.* at \d+\.\d+ s.*largest --scale") as error:
        limits.require(motion)
    scale = float(str(error.value).partition("fits is ")[2].partition(";")[0])
    limits.require(motion.scaled(scale))
    with pytest.raises(LimitError):
        limits.require(motion.scaled(1.02 * scale))


def test_travel_leaves_room_to_stop():
    limits = Limits(RIG.changed({"limits.stop_m_s2": 0.3}), "seated")
    assert (
        Limits(RIG, "seated").largest_scale(sine(0, 0.4, 0.2))
        > 1
        > limits.largest_scale(sine(0, 0.4, 0.2))
    )


def test_fitting_leaves_the_headroom():
    limits, motion = Limits(RIG, "seated"), sine(0, 0.1, 2)
    assert motion.scaled(limits.fitting_scale(motion)).peak_acceleration_m_s2 == pytest.approx(
        2.25, rel=1e-3
    )


@pytest.mark.parametrize("rig", [RIG, load_rig("hexapod")])
@pytest.mark.parametrize("place", [(100, 0, 0), (100, 1, 2), (100, 2, 1), (-1, 0, 0)])
def test_limits_fail_closed(rig, place):
    states = sine(0, 0.01, 1).states.copy()
    states[place] = np.nan if place[0] > 0 else 0.01
    with pytest.raises(LimitError):
        Limits(rig, "specimen").require(Motion("damaged", 0.01, states))


def test_a_cable_table_refuses_rotation():
    with pytest.raises(LimitError, match=r"rotation.*No scale would fit"):
        Limits(RIG, "seated").require(sine(3, 0.01, 1))


@given(arrays(float, (3, 3), elements=st.floats(-1, 1)))
def test_a_stop_is_smooth_and_within_its_limit_and_ends_where_predicted(values):
    state = np.pad(values, ((0, 0), (0, 3)))
    state[2] *= 2.5 / max(np.linalg.norm(state[2]), 1)
    ramp = ramps.stop_ramp(state, 2.5, 0.001)
    np.testing.assert_allclose(ramp[0], state, atol=1e-12)
    np.testing.assert_allclose(
        ramp[-1], [ramps.rest_poses(state[None], 2.5)[0], [0] * 6, [0] * 6], atol=1e-12
    )
    np.testing.assert_allclose(
        np.gradient(ramp[:, :2], 0.001, axis=0)[1:-1], ramp[1:-1, 1:], atol=0.02
    )
    assert np.linalg.norm(ramp[:, 2], axis=1).max() <= 2.5 + 1e-9


def test_the_workspace_map_and_envelope_have_their_closed_forms_at_home():
    low = RIG.changed({"payload.height_m": 0.2})
    available = workspace.acceleration_map(low, points=3, directions=8)
    assert available.acceleration_m_s2[1, 1] == pytest.approx((800 - 100) / 110, abs=0.02)
    envelope_m, omegas = workspace.envelope_m(RIG, "seated"), 2 * np.pi * workspace.FREQUENCIES_HZ
    assert envelope_m[0] == pytest.approx([0.5, 0.5, 0.1], rel=0.01)
    assert envelope_m[-1] * omegas[-1] ** 2 == pytest.approx([2.5] * 3, rel=0.01)
    assert (envelope_m[:, 2] * omegas).max() == pytest.approx(0.2, rel=0.01)
