"""Cable tables that lack a lift, an axis or a sensor: what they play, and what still trips."""

import json
import math
import re
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from scipy import signal

from quake_bringup.graph import rig_nodes
from quake_control import _missing_sensors, _swaying, identification, learning
from quake_control.cable._homing import unseen_offset_m
from quake_control.cable.gcode import gcode
from quake_control.limits import Limits
from quake_control.model import Model
from quake_control.plan import Plan, _info
from quake_control.run_info import MotionInfo
from quake_description.errors import InputError, LimitError
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_description.urdf import joint_positions, urdf
from quake_drivers.commissioning import draw_wire_counts, examine, level
from quake_graph import topics
from quake_runs._studies.workspace import _motor_powers
from quake_runs.headless import Simulation
from quake_seismic.fidelity import score
from quake_seismic.motion import Motion, eased
from quake_sim.cable import physics
from quake_sim.emulators.bench import Bench
from quake_sim.twin import Twin


def cables(*quarter):
    """Each (anchor, attachment), mirrored into all four quadrants."""
    return [
        {"anchor_m": [x * ax, y * ay], "attachment_m": [x * bx, y * by]}
        for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))
        for (ax, ay), (bx, by) in quarter
    ]


LAB, REFERENCE = load_rig("lab"), load_rig("reference")
X_WIRE = {
    "sensors.draw_wire_step_m": 1.5e-4,
    "sensors.draw_wire_x": {"anchor_m": [-2.3, 0.0], "attachment_m": [-0.7, 0.0]},
}
ALONG_X = {"travel_m": [0.7, 0.0, 0.0]}
PARALLEL = {"cables": cables(((2.3, 0.6), (0.7, 0.6)))}
NO_IMU = {"imu": None, "devices": None}
NO_LEVEL_WIRES = {"sensors.draw_wire_x": None, "sensors.draw_wire_y": None}
NO_Z_WIRE = {"sensors.draw_wire_z_home_m": None}
NO_LIFT = {"screws": None, "travel_m": [0.5, 0.5, 0.0], **NO_Z_WIRE}
RIGS = {
    "lab": LAB,
    "eight cables": LAB.changed(
        {"cables": cables(((2.3, 1.9), (0.7, 0.5)), ((2.3, 1.9), (0.3, 0.7)))}
    ),
    "x alone, splayed": LAB.changed(ALONG_X | {"cables": cables(((2.3, 1.0), (0.7, 0.6)))}),
    "x alone, parallel": LAB.changed(ALONG_X | PARALLEL),
    "x alone, parallel, wire": LAB.changed(ALONG_X | PARALLEL | X_WIRE),
    "y alone": LAB.changed({"travel_m": [0.0, 0.5, 0.0]}),
    "no IMU, no wires": LAB.changed(NO_IMU),
    "no IMU": load_rig("crossed").changed(NO_IMU),
    "no IMU, free yaw": REFERENCE.changed(NO_IMU),
    "lift, no z wire": REFERENCE.changed(NO_Z_WIRE | {"devices": None}),
    "lift, z wire alone": REFERENCE.changed(NO_LEVEL_WIRES | {"devices": None}),
}


def sine(amplitudes_m, frequency_hz, duration_s, tick_s=0.005):
    i_omega = 1j * math.tau * frequency_hz
    wave = np.exp(i_omega * np.arange(round(duration_s / tick_s) + 1) * tick_s)
    states = np.outer(wave, i_omega ** np.arange(3)).imag[:, :, None] * [*amplitudes_m, 0, 0, 0]
    return Motion("sine", tick_s, eased(states, tick_s, min(1 / frequency_hz, duration_s / 2)))


def plan_of(motion, options):
    Limits._of(options).require(motion)
    return Plan(motion, motion, _info(MotionInfo.of(motion), options))


def within(rig, motion):
    return replace(motion, states=identification._along(motion.states, rig))


@pytest.mark.parametrize("drive_mode", ["torque", "speed"])
@pytest.mark.parametrize("name", RIGS)
def test_any_table_follows_a_motion_and_measures_it(name, drive_mode):
    rig = RIGS[name]
    options = RunOptions._for_rig(rig, occupant="specimen", drive_mode=drive_mode)
    motion = within(rig, sine((0.03, 0.02, 0.01), 1.0, 4, options.tick_s))
    log, info = Simulation(options).play(plan_of(motion, options))
    true_m_s2 = log.truth.acceleration[:, :3]
    assert info.outcome == "done", info.message
    assert score(log.target.acceleration[:, :3], true_m_s2, log.tick_s).error < 0.08
    assert score(true_m_s2, log.measured.acceleration[:, :3], log.tick_s).error < 0.08
    assert np.abs(log.measured.pose - log.truth.pose)[:, :3].max() < 0.002
    robot = ElementTree.fromstring(urdf(rig))
    moving = {joint.get("name") for joint in robot.iter("joint") if joint.get("type") != "fixed"}
    assert moving == set(joint_positions(rig, np.zeros(6), log.readings.servo_position[0]))


def test_the_shared_laboratory_rig_plays_for_a_rider(quake, shared, short_record, tmp_path):
    rig = shared / "rigs" / "no-lift.yaml"
    said = quake("play", *short_record, "--rig", rig, "--headless", "--out", tmp_path / "run")
    assert said.status == 0 and "With no draw wires" in said.out + said.err


@pytest.mark.parametrize(
    ("base", "changes", "words"),
    [
        (LAB, {"travel_m": [0.7, 0.5, 0.1]}, "no 'screws'"),
        (LAB, {"travel_m": [0.0, 0.0, 0.0]}, "above 0 in x or in y"),
        (LAB, X_WIRE, "'sensors.draw_wire_y' is missing"),
        (LAB, {"sensors.draw_wire_z_home_m": 0.2}, "measures a lift"),
        (LAB, ALONG_X | X_WIRE | {"sensors.draw_wire_step_m": None}, "draw_wire_step_m"),
        (LAB, {"screws": REFERENCE.screws.model_dump()}, "deck_mass_kg"),
        (LAB, {"travel_m": [0, 0.5, 0], "cables": cables(((0.6, 2), (0.6, 0.7)))}, "Splay them"),
        (REFERENCE, {"imu": None}, "'devices.imu' is given, but the rig has no 'imu'"),
        (REFERENCE, {"devices.imu": None}, "'devices.imu' is missing"),
        (REFERENCE, NO_LIFT, "'devices.steppers' is given"),
        (REFERENCE, {"devices.draw_wires": None}, "'devices.draw_wires' is missing"),
        (REFERENCE, NO_Z_WIRE, "'devices.draw_wires.links' must have 2 entries"),
        (load_rig("hexapod"), {"imu": None}, "'imu'"),
    ],
)
def test_a_partial_description_is_named(base, changes, words):
    with pytest.raises(InputError, match=re.escape(words)):
        base.changed(changes)


def armed(rig, occupant="seated", twin_rig=None):
    options = RunOptions._for_rig(rig, occupant=occupant)
    table = Simulation(options)
    if twin_rig:
        table.twin = Twin(twin_rig, options.tick_s, reality=options.twin_reality)
        table._estimator = table.controller._machine.estimator()
        table.tick()
    table.supervisor.arm()
    return table, options


def run_until(table, done, most_s):
    for _ in range(round(most_s / 0.005)):
        table.tick()
        if done(table.supervisor.status):
            return
    raise AssertionError(table.supervisor.status)


def test_an_axis_that_the_rig_lacks_is_refused():
    rig = RIGS["x alone, splayed"]
    for axis, amplitudes_m in (("y", (0.01, 1e-4, 0)), ("z", (0.01, 0, 1e-4))):
        with pytest.raises(LimitError, match=f"motion in {axis}, where this rig has no travel"):
            Limits(rig, "specimen").require(sine(amplitudes_m, 1, 3))
    table, _ = armed(rig, "specimen")
    table.tick()
    for velocity_m_s, mode in (((0.05, 0.05, 0), Mode.ARMED), ((0.05, 0, 0), Mode.JOGGING)):
        table.controller.jog(np.array(velocity_m_s))
        table.tick()
        assert table.supervisor.status.mode == mode


def test_learning_leaves_a_lacking_axis_still():
    rig = RIGS["x alone, splayed"]
    options = RunOptions._for_rig(rig, occupant="specimen")
    motion = sine((0.03, 0, 0), 1, 3)
    log, _ = Simulation(options).play(plan_of(motion, options))
    model = Model(
        rig_name="", rig_fingerprint="", law="default", drive_mode="torque", parameters={}
    )
    drive = learning.corrected(motion, log, model, Limits._of(options))
    assert (drive.pose[:, 0] != motion.pose[:, 0]).any() and not drive.states[:, :, 1:].any()


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("no IMU, no wires", "no IMU and no draw wires"),
        ("no IMU, free yaw", "nothing sees yaw"),
        ("lift, no z wire", "no z draw wire"),
        ("x alone, splayed", "from home goes unseen"),
        ("x alone, parallel", "cannot tell a start away from home"),
    ],
)
def test_a_rider_is_refused_where_too_little_is_left(name, why):
    rig = RIGS[name]
    for occupant in ("seated", "standing"):
        with pytest.raises(LimitError, match=why):
            Limits(rig, occupant).require(sine((0.001, 0, 0), 1, 3))
    table, _ = armed(rig, "specimen")
    table.supervisor.home()
    table.supervisor.set_occupant("seated")
    for request in ("home", "arm", "board"):
        with pytest.raises(LimitError, match=why):
            getattr(table.supervisor, request)()


def test_the_commands_refuse_that_rider_too(quake, rig_file, short_record, tmp_path):
    words = *short_record, "--rig", rig_file(NO_IMU, "lab")
    assert quake("check", *words).status == 3
    assert quake("play", *words, "--headless", "--out", tmp_path / "run").status == 3
    assert quake("check", *words, "--occupant", "specimen").status == 0


def test_only_a_missing_sensor_has_a_note():
    assert not _missing_sensors.notes(REFERENCE) + _missing_sensors.notes(load_rig("hexapod"))
    wires, imu = _missing_sensors.notes(RIGS["no IMU, no wires"])
    assert "no draw wires" in wires and "no IMU" in imu


def misread(table, field, change):
    """From now on, `change` takes a sensor's true values and those at the strike."""
    plant, read = table.twin.plant, table.twin.plant.read
    first = getattr(read(), field)

    def struck():
        readings = read()
        return replace(readings, **{field: change(getattr(readings, field), first)})

    plant.read = struck


def freeze(field, index=slice(None)):
    def change(values, first):
        values[index] = first[index]
        return values

    return lambda table: misread(table, field, change)


def slip(length_m, table):
    """A drum turns with its cable standing, at 40 mm/s."""
    ratio_m, plant = table.controller._rig.winch.metres_per_rad, table.twin.plant
    began_s = plant.time_s

    def change(values, _):
        values[0] += min(0.04 * (plant.time_s - began_s), length_m) / ratio_m
        return values

    misread(table, "servo_position", change)


def shake(table):
    """The drives' pull is changed behind the controller's back, with the tension kept."""
    plant, apply = table.twin.plant, table.twin.plant.apply
    rig, began_s = table.controller._rig, plant.time_s
    towards = np.sign(rig.anchors_m[:, 0]) * rig.winch.metres_per_rad

    def struck(commands):
        for_s = plant.time_s - began_s
        force_n = 400 * for_s * math.sin(math.tau * 3 * for_s)
        if commands.servo_effort.size:
            commands = replace(commands, servo_effort=commands.servo_effort + force_n * towards)
        apply(commands)

    plant.apply = struck


def strike(rig, fault, occupant="seated"):
    table, _ = armed(rig, occupant)
    motion = sine((0.05, 0.03, 0), 0.5, 8)
    table.controller.reference.receive(1, 0, np.stack([motion.states] * 2), last=True)
    run_until(table, lambda _: table.twin.plant.time_s > 2.1, 3)
    fault(table)
    run_until(table, lambda status: status.mode == Mode.FAULTED and not status.powered, 8)
    run_until(table, lambda status: not status.moving, 3)
    return table


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("lab", partial(slip, 0.02), "lengths disagree"),
        ("lab", freeze("servo_position", 1), "lengths disagree|is slack"),
        ("lab", freeze("specific_force_m_s2"), "IMU is frozen"),
        ("lab", lambda table: table.twin.plant.break_cable(2), "cable 3 has broken"),
        ("lab", shake, "occupant's limit"),
        ("no IMU", partial(slip, 0.06), "disagree"),
        ("no IMU", freeze("rope_lengths_m", 0), "x draw wire disagree"),
        ("no IMU", lambda table: table.twin.plant.break_cable(2), "cable 3 has broken"),
        ("no IMU", shake, "occupant's limit"),
    ],
)
def test_what_is_left_still_trips_and_stops_inside_the_travel(name, fault, cause):
    table = strike(RIGS[name], fault, "standing")
    truth = table.twin.plant.truth()
    assert re.search(cause, table.supervisor.status.cause)
    assert (np.abs(truth.pose[:2]) < RIGS[name].travel_m[:2]).all()
    assert np.hypot(*truth.velocity[:2]) < 0.05


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("times", [1.5, 5])
def test_a_start_away_from_home_trips_before_the_end_stop(axis, times):
    """The twin's frame is shifted, so its platform starts off centre by more than goes unseen."""
    offset_m = times * unseen_offset_m(LAB) * np.eye(2)[axis]
    moved = [
        {"anchor_m": (cable.anchor_m - offset_m).tolist(), "attachment_m": cable.attachment_m}
        for cable in LAB.cables
    ]
    table, _ = armed(LAB, twin_rig=LAB.changed({"cables": moved}))

    def jog_on(status):
        table.controller.jog(0.08 * np.eye(3)[axis])
        return status.mode == Mode.FAULTED and not status.powered

    run_until(table, jog_on, 12)
    assert "home marks" in table.supervisor.status.cause
    assert table.twin.plant.truth().pose[axis] + offset_m[axis] < LAB.travel_m[axis]


def test_the_encoders_keep_home_through_a_fault_and_slack_cables():
    table = strike(
        LAB, lambda t: t.supervisor.read_interlocks(emergency_stop=False, gate_open=True)
    )
    supervisor, plant = table.supervisor, table.twin.plant
    plant._winch[physics.POSITION] -= [0.01, 0.02, 0.005, 0.01]
    table.tick()
    assert not plant.truth().tensions_n.any()
    assert np.abs(plant.truth().pose[:2]).max() > 0.02
    supervisor.read_interlocks(emergency_stop=False, gate_open=False)
    run_until(table, lambda status: not status.moving, 2)
    supervisor.reset()
    supervisor.arm()
    run_until(table, lambda status: status.mode == Mode.ARMED, 10)
    assert np.abs(plant.truth().pose[:2]).max() < 0.001


def test_a_place_that_is_lost_in_motion_bars_arming():
    def go_unread(table):
        table.twin.plant.advance(2 * LAB.trips.stale_s)
        table.supervisor.read_interlocks(emergency_stop=False, gate_open=True)

    table = strike(LAB, go_unread)
    table.supervisor.reset()
    with pytest.raises(LimitError, match="its place is lost"):
        table.supervisor.arm()


def test_a_known_mode_adds_the_force_of_its_oscillator():
    rig = LAB.changed({"payload.sprung_kg": 60.0, "payload.mode_hz": 2.5})
    motion, omega = sine((0.006, 0, 0), 2.5, 6), math.tau * 2.5
    spring = [2 * rig.payload.mode_damping * omega, omega**2]
    times_s, base_m_s2 = np.arange(len(motion.pose)) * motion.dt_s, motion.acceleration[:, 0]
    _, own_m_s2, _ = signal.lsim((spring, [1, *spring]), base_m_s2, times_s)
    added_n = rig.moving_mass_kg * _swaying.added_m_s2(rig, motion)[:, 0]
    np.testing.assert_allclose(added_n, 60 * (own_m_s2 - base_m_s2), atol=0.002 * added_n.max())
    Limits(LAB, "specimen").require(motion.scaled(3))
    with pytest.raises(LimitError, match="as the load sways"):
        Limits(rig, "specimen").require(motion.scaled(3))


def test_motor_power_at_a_steady_speed_is_force_times_speed():
    """Two winches wind in and two pay out, and the casters' drag is shared among all four."""
    rig, speed_m_s = RIGS["x alone, parallel"], 0.5
    states = np.zeros((2, 3, 6))
    states[:, 1, 0] = speed_m_s
    tension_n = 700 + 0.015 * 190 * 9.81 / 4
    power_w = (1.06 * tension_n + 22 + 25 * speed_m_s) * speed_m_s
    expected = {"peak_w": power_w, "rms_w": power_w, "rated_w": 6.37 * 100 * math.pi}
    assert _motor_powers(rig, Motion("", 1, states)) == {"winch": pytest.approx(expected)}


def test_the_workspace_of_one_axis_is_a_line(quake, rig_file, short_record, tmp_path):
    rig = rig_file(ALONG_X | PARALLEL | X_WIRE, "lab")
    words = *short_record, "--rig", rig, "--occupant", "specimen", "--json"
    said = quake("workspace", *words, "--out", tmp_path / "study")
    study = json.loads(said.out)
    assert study["force_feasible_length_m"][0] > 1.4
    assert np.array(study["envelope_xyz_m"]).any(axis=0).tolist() == [True, False, False]
    assert "Motor power" in (tmp_path / "study" / "report.html").read_text()


def test_gcode_has_an_axis_for_each_winch_and_none_for_no_lift():
    program = gcode(RIGS["eight cables"], sine((0.01, 0, 0), 1, 2), 0.1)
    assert "".join(re.findall("[A-Z]", program.split("\nG1 ")[1])) == "XYABCUVWF"


def test_devices_that_the_rig_lacks_are_left_out(tmp_path):
    lacking = {"extends": "reference", "imu": None, "screws": None, "travel_m": [0.5, 0.5, 0]}
    lacking["sensors"] = dict.fromkeys(["draw_wire_x", "draw_wire_y", "draw_wire_z_home_m"])
    lacking["devices"] = dict.fromkeys(["imu", "steppers", "draw_wires"])
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(lacking))
    options = RunOptions(str(tmp_path / "rig.yaml"), "emulated")
    rig = options.stated_rig
    drivers = [node.name for node in rig_nodes(options) if node.package == "quake_drivers"]
    assert drivers == ["servos", "load_cells", "safety_io"]
    assert topics.sensors(rig) == [topics.CABLE_TENSIONS, topics.SERVO_STATE]
    with Bench(rig, tmp_path / "ports") as bench:
        examined = {finding.device for finding in examine(rig, bench.folder)}
        for tool, part in ((level, "no lift"), (draw_wire_counts, "no draw wires")):
            with pytest.raises(InputError, match=part):
                tool(rig, bench.folder)
    assert examined == {"servo drives", "load cells", "safety inputs and outputs"}
