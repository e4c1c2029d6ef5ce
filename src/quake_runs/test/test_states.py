"""What may move in each state, on the twin's true motion."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from quake_control._states import STATES, Watch
from quake_control.interfaces import Fault
from quake_control.plan import Request, make_plan
from quake_description.errors import LimitError
from quake_description.log import stack
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_runs.headless import Simulation
from quake_seismic.fidelity import low_passed

SPEED_MODE = RunOptions(drive_mode="speed")


def run(rig, for_s, until=lambda: False):
    truths = [rig.tick()[4]]
    while len(truths) < for_s / rig._tick_s and not until():
        truths.append(rig.tick()[4])
    return stack(truths)


def run_until(rig, mode, for_s=60):
    truth = run(rig, for_s, lambda: rig.supervisor.status.mode == mode)
    assert rig.supervisor.status.mode == mode, rig.supervisor.status
    return truth


def jogged(options, velocity_m_s, for_s):
    rig = Simulation(options)
    rig.supervisor.arm()
    run(rig, for_s, lambda: rig.controller.jog(np.array(velocity_m_s)))
    run(rig, 1.2)
    return rig


def peak_m_s2(rig, truth):
    return np.linalg.norm(low_passed(truth.acceleration[:, :3], rig._tick_s), axis=1).max()


@pytest.mark.parametrize("has_brake", [True, False], ids=["braked", "on the idle command alone"])
def test_a_disarmed_deck_stays_at_any_height(has_brake):
    for jog_s in np.linspace(0.05, 0.6, 14):
        rig = jogged(RunOptions(), [0, 0, 0.1], jog_s)
        if not has_brake:
            rig.twin._obey = lambda _: None
        rig.supervisor.disarm()
        assert np.ptp(run(rig, 1).pose[:, 2]) < 1e-5
        assert rig.supervisor.status.mode == Mode.DISARMED


def test_a_disarmed_twin_heeds_no_command():
    rig = Simulation(RunOptions())
    commands = rig.tick()[3]
    for tick in range(200):
        rig.twin.step(replace(commands, servo_velocity=np.ones(4), stepper_position_rad=tick / 20))
    assert np.abs(rig.twin.plant.truth().pose).max() < 1e-6


def test_a_deck_whose_brake_slips_is_a_fault():
    rig = Simulation(RunOptions())
    rig.twin._obey = lambda _: None
    rig.twin.plant.brake_deck(False)
    assert run_until(rig, Mode.FAULTED, 1).pose[-1, 2] == pytest.approx(-0.01, abs=0.002)
    assert rig.supervisor.status.cause == "the platform moved over 0.01 m while disarmed"


def test_disarming_as_a_jog_begins_waits_for_rest():
    rig = jogged(RunOptions(), [0, 0, 0], 0.1)
    run(rig, 0.3, lambda: rig.controller.jog(np.array([0.1, 0, 0])))
    rig.supervisor.status = replace(rig.supervisor.status, mode=Mode.ARMED)  # news comes late
    rig.supervisor.disarm()
    assert rig.supervisor.status.powered
    assert abs(run_until(rig, Mode.DISARMED, 2).velocity[-1, 0]) < 1e-3


@pytest.mark.parametrize("name", ["reference", "hexapod"])
def test_boarding_shows_only_once_the_gate_may_open(name):
    rig = jogged(RunOptions(name), [0.1, 0, 0], 0.5)
    rig.supervisor.board()
    assert rig.supervisor.status.mode == Mode.LOWERING
    down = run_until(rig, Mode.BOARDING).pose[-1]
    assert down[0] == pytest.approx(0, abs=1e-3) and down[2] < -0.089
    rig.supervisor.read_interlocks(emergency_stop=False, gate_open=True)
    rig.supervisor.stop()
    assert np.abs(run(rig, 1).pose - down).max() < 1e-3
    assert rig.supervisor.status.mode == Mode.BOARDING


def test_a_stop_while_lowering_ends_disarmed():
    rig = jogged(RunOptions(), [0, 0, 0], 0.1)
    rig.supervisor.board()
    run(rig, 0.8)
    rig.supervisor.stop()
    assert -0.08 < run_until(rig, Mode.DISARMED, 2).pose[-1, 2] < -0.01
    with pytest.raises(LimitError, match="home first"):
        rig.supervisor.board()


def coasted(options):
    """Disarmed off centre, with its cables slack."""
    rig = Simulation(options)
    rig.supervisor.arm()
    plan = make_plan(Request(("sine-beat-x",), fit_by="scale"), options)
    rig.controller.reference.receive(1, 0, plan.states, last=True)
    run(rig, 4)
    rig.supervisor.trip(Fault("a test", cut_power=True))
    truth = run(rig, 3)
    assert truth.tensions_n[-1].min() == 0 and abs(truth.pose[-1, 0]) > 0.04
    rig.supervisor.reset()
    return rig


@pytest.mark.parametrize("law", ["default", "paper"])
@pytest.mark.parametrize("drive_mode", ["torque", "speed"])
@pytest.mark.parametrize("name", ["reference", "crossed"])
def test_homing_takes_up_slack_gently_before_it_moves(name, drive_mode, law):
    rings = law == "paper" and (name, drive_mode) != ("reference", "torque")
    twin = ("matched=1",) * rings  # or the motion before would trip
    rig = coasted(RunOptions(name, occupant="standing", law=law, drive_mode=drive_mode, twin=twin))
    rig.supervisor.arm()
    truth = run_until(rig, Mode.ARMED)
    tight = (truth.tensions_n.min(axis=1) > 150).argmax()
    assert np.ptp(truth.pose[:tight, :2], axis=0).max() < 0.015
    assert peak_m_s2(rig, truth) < 0.6 and np.abs(run(rig, 0.5).pose[-1, :3]).max() < 0.005


@pytest.mark.parametrize("drive_mode", ["torque", "speed"])
@pytest.mark.parametrize("after_s", [0, 0.5, 2, 4, 6, 8])
def test_a_cable_that_breaks_while_homing_is_named_before_the_platform_goes_far(
    drive_mode, after_s
):
    rig = coasted(RunOptions(drive_mode=drive_mode))
    rig.supervisor.arm()
    run(rig, after_s)
    rig.twin.plant.break_cable(1)
    truth = run_until(rig, Mode.FAULTED, 20)
    run(rig, 0.2)
    assert "cable 2 has broken" in rig.supervisor.status.cause
    assert np.ptp(truth.pose[:, :2], axis=0).max() < 0.03


def test_a_run_whose_power_is_cut_is_recorded_to_rest():
    rig = Simulation(SPEED_MODE)

    def cut(elapsed_s):
        if elapsed_s >= 5:
            rig.supervisor.trip(Fault("a test", cut_power=True))

    log, info = rig.play(make_plan(Request(("sine-beat-x",)), SPEED_MODE), cut)
    speeds_m_s = np.abs(log.truth.velocity[:, 0])
    assert info.outcome == "fault" and speeds_m_s[255] > 0.5 and speeds_m_s[-1] < 0.02


def test_a_slow_ramp_is_given_its_time(rig_file):
    options = RunOptions(rig_file({"limits.stop_m_s2": 0.1, "travel_m": (0.8, 0.8, 0.1)}))
    plan = make_plan(Request(("sine-beat-x",), fit_by="scale"), options)
    log, info = Simulation(options).play(plan, lambda elapsed_s: elapsed_s >= 5)
    assert info.outcome == "stopped" and len(log) * log.tick_s > 5 + 3.5


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0, 1)])
@pytest.mark.parametrize("occupant", ["standing", "specimen"])
def test_the_fastest_jog_keeps_to_the_rider_and_the_screws(rig_file, occupant, direction):
    rig = jogged(RunOptions(rig_file({"limits.jog_m_s": 0.25}), occupant=occupant), [0, 0, 0], 0.1)
    for way in (1, -1, 1):
        velocity_m_s = way * np.array(direction, float)
        truth = run(rig, 0.6, lambda v=velocity_m_s: rig.controller.jog(v))
        assert peak_m_s2(rig, truth) < 1 and 0.04 < np.abs(truth.velocity[:, :3]).max() < 0.2
    assert rig.supervisor.status.mode == Mode.JOGGING


def test_the_manual_shows_the_table_that_the_code_runs_on():
    manual = (Path(__file__).parents[3] / "docs" / "safety.md").read_text()
    assert STATES.keys() == set(Mode)
    for mode, state in STATES.items():
        row = re.search(rf"^\| {mode.name.lower()} \|(.*)\|$", manual, re.MULTILINE)[1]
        requests, moves, watched, stops_to = (cell.strip() for cell in row.split("|"))
        assert set(re.findall(r"`(\w+)`", requests)) == set(state.requests) - {"set_occupant"}
        assert ("occupant" in requests) == ("set_occupant" in state.requests)
        assert moves == state.moves.name.lower().replace("_", " ")
        assert watched.split(", ") == [each.name.lower() for each in Watch if each in state.watch]
        assert stops_to == ("" if state.stops_to is None else state.stops_to.name.lower())
