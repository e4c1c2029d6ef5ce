"""The supervisor, controller and twin together, headless."""

import numpy as np
import pytest

from quake_control.interfaces import Fault
from quake_control.plan import Request, make_plan
from quake_description.errors import LimitError
from quake_description.log import stack
from quake_description.options import RunOptions
from quake_description.signals import Mode, Phase
from quake_runs.headless import Simulation
from quake_seismic.fidelity import low_passed


def run(simulation, duration_s, each_tick=lambda: None):
    """The twin's truth, tick by tick."""
    truths = []
    for _ in range(round(duration_s / 0.005)):
        each_tick()
        truths.append(simulation.tick()[4])
    return stack(truths)


def peak_m_s2(truth):
    return np.linalg.norm(low_passed(truth.acceleration[:, :3], 0.005), axis=1).max()


@pytest.fixture
def rig():
    return Simulation(RunOptions())


@pytest.fixture
def states():
    return make_plan(Request(("sine-beat-xy",)), RunOptions()).states


@pytest.fixture
def playing(rig, states):
    """At full speed, in the middle of a sine beat."""
    rig.supervisor.arm()
    rig.controller.reference.receive(1, 0, states, last=True)
    run(rig, 5.0)
    assert rig.supervisor.status.mode == Mode.PLAYING
    return rig


def test_nothing_moves_until_it_is_armed(rig, states):
    rig.controller.reference.receive(1, 0, states, last=True)
    truth = run(rig, 1, lambda: rig.controller.jog(np.array([0.1, 0, 0])))
    assert np.abs(truth.pose).max() < 1e-5
    assert not rig.supervisor.status.powered


def test_a_stop_is_taut_and_gentle_and_the_next_motion_starts_from_home(playing, states):
    playing.supervisor.stop()
    truth = run(playing, 1.5)
    assert truth.tensions_n.min() > 100 and peak_m_s2(truth) < 2.5
    assert np.abs(truth.velocity[-1, :3]).max() < 1e-3 and abs(truth.pose[-1, 0]) > 0.1
    assert playing.supervisor.status.mode == Mode.HOMED
    log, info = playing.play(make_plan(Request(("sine-beat-x",)), RunOptions()))
    assert info.outcome == "done"
    assert np.abs(log.truth.pose - log.target.pose)[:, :3].max() < 0.002


@pytest.mark.parametrize("later", ["missing", "nan", "gap", "ends in motion"])
def test_a_stream_that_goes_wrong_ends_in_a_ramp(rig, states, later):
    rig.supervisor.arm()
    reference = rig.controller.reference
    reference.receive(1, 0, states[:, :1000], last=later == "ends in motion")
    run(rig, 4.9)
    if later in ("nan", "gap"):
        reference.receive(
            1,
            1000 + (later == "gap"),
            states[:, 1000:] * (np.nan if later == "nan" else 1),
            last=True,
        )
    truth = run(rig, 1.5)
    assert reference.stop_cause and reference.phase == Phase.HOLDING
    assert peak_m_s2(truth) < 2.5 and np.abs(truth.velocity[-1, :3]).max() < 1e-3


def test_a_fault_latches_until_it_is_reset_at_rest(playing):
    supervisor = playing.supervisor
    supervisor.trip(Fault("a test"))
    with pytest.raises(LimitError, match="still moving"):
        supervisor.reset()
    run(playing, 2)
    assert (supervisor.status.mode, supervisor.status.powered) == (Mode.FAULTED, False)
    with pytest.raises(LimitError, match="a test"):
        supervisor.arm()
    supervisor.reset()
    supervisor.arm()
    assert supervisor.status.mode == Mode.HOMING
    truth = run(playing, 6)
    assert supervisor.status.mode == Mode.ARMED
    assert np.abs(truth.pose[-1, :3]).max() < 0.002 and peak_m_s2(truth) < 0.5


def test_a_broken_cable_lets_the_tension_go(playing):
    playing.twin.plant.break_cable(0)
    truth = run(playing, 3.5)
    status = playing.supervisor.status
    assert "cable 1 has broken" in status.cause and status.release
    assert truth.tensions_n[-1].max() < 100
    assert np.abs(truth.pose[:, :2]).max() < 0.5 and np.abs(truth.velocity[-1, :3]).max() < 0.02


@pytest.mark.parametrize(
    ("field", "change", "cause"),
    [
        ("tensions_n", "freeze", " is frozen at "),
        ("specific_force_m_s2", "freeze", "IMU is frozen"),
        ("rope_lengths_m", "freeze", "x draw wire disagree"),
        ("tensions_n", [0, 1000, 0, 0], "cable 2 is overloaded"),
        ("stepper_position_rad", [0, 0, 3, 0], "out of level"),
        ("specific_force_m_s2", [6, 0, 0], "the acceleration is"),
    ],
)
def test_a_bad_sensor_is_named_and_the_rig_stops_taut(playing, field, change, cause):
    plant, read = playing.twin.plant, playing.twin.plant.read
    frozen = getattr(read(), field)

    def faulty():
        readings = read()
        setattr(
            readings, field, frozen if change == "freeze" else getattr(readings, field) + change
        )
        return readings

    plant.read = faulty
    truth = run(playing, 2.5)
    assert cause in playing.supervisor.status.cause
    assert truth.tensions_n.min() > 20 and np.abs(truth.velocity[-1, :3]).max() < 0.01


def test_a_platform_that_is_held_back_trips(rig, states):
    rig.supervisor.arm()
    run(rig, 0.1)
    rig.twin.plant.push(np.array([-1500.0, 0, 0, 0, 0, 0]))
    run(rig, 1)
    assert rig.supervisor.status.mode == Mode.FAULTED


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -1, 0), (0, 0, 1)])
def test_a_jog_is_limited_and_stops_when_its_commands_do(rig, direction):
    rig.supervisor.arm()
    truth = run(rig, 0.8, lambda: rig.controller.jog(5.0 * np.array(direction)))
    assert rig.supervisor.status.mode == Mode.JOGGING
    assert truth.pose[-1, :3] @ direction > 0.04 and np.abs(truth.velocity[:, :3]).max() < 0.11
    after = run(rig, 1)
    assert np.abs(after.pose[-1] - truth.pose[-1])[:3].max() < 0.05
    assert (rig.supervisor.status.mode, rig.supervisor.status.moving) == (Mode.ARMED, False)


def test_a_jog_never_leaves_the_travel(rig):
    rig.supervisor.arm()
    truth = run(rig, 14, lambda: rig.controller.jog(np.array([0.08, 0, -0.06])))
    assert np.abs(truth.pose[:, [0, 2]]).max(axis=0) == pytest.approx([0.45, 0.09], abs=0.003)


def test_the_gate_may_open_only_for_boarding(rig):
    supervisor = rig.supervisor
    supervisor.arm()
    supervisor.board()
    assert run(rig, 2.5).pose[-1, 2] == pytest.approx(-0.09, abs=1e-3)
    supervisor.read_interlocks(emergency_stop=False, gate_open=True)
    assert supervisor.status.mode == Mode.BOARDING
    with pytest.raises(LimitError, match="gate is open"):
        supervisor.arm()
    supervisor.read_interlocks(emergency_stop=False, gate_open=False)
    supervisor.arm()
    supervisor.read_interlocks(emergency_stop=False, gate_open=True)
    assert supervisor.status.cause == "the gate was opened"


def test_a_pressed_emergency_stop_cannot_be_reset(rig):
    rig.supervisor.read_interlocks(emergency_stop=True, gate_open=False)
    with pytest.raises(LimitError, match="emergency stop is pressed"):
        rig.supervisor.reset()


@pytest.mark.parametrize(
    ("true_age_s", "stated_age_s", "trips"),
    [(0.19, 0.19, False), (0.19, 0.0, True), (0.4, 1e6, True)],
    ids=["old", "old but stamped as fresh", "older than a sensor may be silent"],
)
def test_a_draw_wire_is_judged_by_its_age(playing, true_age_s, stated_age_s, trips):
    observe, seen = playing.supervisor.observe, []

    def late(readings, state, target):
        seen.append(readings.rope_lengths_m)
        readings.rope_lengths_m = seen[max(len(seen) - 1 - round(true_age_s / 0.005), 0)]
        observe(readings, state, target, stated_age_s)

    playing.supervisor.observe = late
    run(playing, 2.0)
    assert ("draw wire disagree" in playing.supervisor.status.cause) == trips
