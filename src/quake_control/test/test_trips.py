"""Each rule that stops a rig, struck just inside and just outside its threshold."""

import math
from dataclasses import replace

import numpy as np
import pytest

from quake_control._silence import CAUSES, silence
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import draw_wire_lines_m
from quake_control.interfaces import Fault
from quake_control.supervisor import Supervisor
from quake_description.errors import LimitError
from quake_description.options import RunOptions
from quake_description.signals import ControllerState, Mode, Phase, PlatformState, Readings
from quake_graph import topics


class Bench:
    """An armed supervisor with a seated rider, and the signals of a sound rig at rest."""

    def __init__(self, name="reference", occupant="seated", hardware="twin"):
        options = RunOptions(name, hardware, occupant)
        self.rig = options.stated_rig
        self.readings = Readings(0.0, *map(np.zeros, Readings.sizes(self.rig)))
        self.readings.tensions_n += 300
        self.readings.servo_effort += 0.6
        self.state = PlatformState(0.0, *np.zeros((3, 6)), 0.0)
        self.target = ControllerState(0.0, Phase.HOLDING, 0, -1, *np.zeros((3, 6)))
        self.place(0, 0.0)
        self.supervisor = Supervisor(self.rig, options)
        self.tick()
        self.supervisor.arm()
        assert self.tick().mode == Mode.ARMED

    def place(self, axis, position_m):
        """Move the platform, its target and the draw wires together."""
        self.state.pose[axis] = self.target.pose[axis] = position_m
        if self.rig.kind == "cable":
            x_m, y_m, z_m = self.state.pose[:3]
            lengths_m, _ = inverse(draw_wire_lines_m(self.rig), x_m, y_m, 0.0)
            self.readings.rope_lengths_m[:2] = lengths_m
            self.readings.rope_lengths_m[2] = self.rig.sensors.draw_wire_z_home_m + z_m

    def tick(self, dt_s=0.005, wire_age_s=0.0):
        self.readings.time_s += dt_s
        return self.supervisor.observe(self.readings, self.state, self.target, wire_age_s)


# Each strike goes to `share` of its rule's threshold, and returns the status.


def following_error(bench, share):
    bench.target.pose[:2] = 0.03 * share, 0.04 * share
    return bench.tick()


def steady_acceleration(bench, share):
    bench.state.acceleration[2] = 4.0 * share
    return bench.tick(0.03)


def jolt(bench, share):
    bench.state.acceleration[0] = 6 * 4.0 * share
    return bench.tick(0.03 / 6)


def imu_frozen_for(bench, share):
    bench.readings.specific_force_m_s2[2] = 9.8
    bench.tick()
    bench.target.acceleration[1] = 1.0
    return bench.tick(0.2 * share)


def imu_frozen_over(bench, share):
    bench.target.acceleration[1] = 0.3 * share
    return bench.tick(1.0)


def slack(bench, share):
    bench.readings.tensions_n[1] = 20 / share
    return bench.tick()


def overload(bench, share):
    bench.readings.tensions_n[2] = 1200 * share
    return bench.tick()


def load_cell_frozen_for(bench, share):
    bench.readings.servo_effort[3] += 500 * bench.rig.winch.metres_per_rad
    return bench.tick(0.3 * share)


def load_cell_frozen_over(bench, share):
    bench.readings.servo_effort[3] += 120 * share * bench.rig.winch.metres_per_rad
    return bench.tick(1.0)


def skew(bench, share):
    bench.readings.stepper_position_rad[2] = 0.003 * share / bench.rig.screws.metres_per_rad
    return bench.tick()


def overtravel(bench, share):
    bench.target.phase = Phase.FOLLOWING
    bench.place(1, -0.52 * share)
    return bench.tick()


def overtravel_in_z(bench, share):
    bench.target.phase = Phase.FOLLOWING
    bench.place(2, 0.12 * share)
    return bench.tick()


def wire_at_rest(bench, share):
    bench.readings.rope_lengths_m[2] += 0.015 * share
    return bench.tick()


def wire_at_speed(bench, share):
    bench.target.velocity[0] = -0.5
    bench.readings.rope_lengths_m[0] -= (0.015 + 0.1 * 0.5) * share
    return bench.tick()


def stale_wire(bench, share):
    """Its age counts only up to `trips.stale_s`, which is 0.2 s."""
    bench.target.acceleration[0] = 2.0
    bench.readings.rope_lengths_m[0] += (0.015 + 0.23 * 0.2) * share
    return bench.tick(wire_age_s=5.0)


def cable_lengths(bench, share):
    bench.state.residual_m = 0.015 * share
    return bench.tick()


def drift(bench, share):
    bench.place(2, 0.01 * share)
    return bench.tick()


def tilt_error(bench, share):
    bench.target.pose[4] = 0.05 * share
    return bench.tick()


def leg_overtravel(bench, share):
    bench.readings.servo_position[4] = -(bench.rig.legs.stroke_m + 0.02) * share
    return bench.tick()


@pytest.mark.parametrize(
    ("rig", "strike", "cause"),
    [
        ("reference", following_error, "0.050 m from its target, and the most is 0.05 m"),
        ("reference", steady_acceleration, "the most for this occupant is 4.00 m/s²"),
        ("reference", jolt, "the acceleration is 4.00 m/s²"),
        ("reference", imu_frozen_for, "the IMU is frozen"),
        ("reference", imu_frozen_over, "the IMU is frozen"),
        ("reference", slack, "cable 2 is slack: 20 N, and the least is 20 N"),
        ("reference", overload, "cable 3 is overloaded: 1201 N, and the most is 1200 N"),
        ("reference", load_cell_frozen_for, "load cell 4 is frozen at 300.0 N"),
        ("reference", load_cell_frozen_over, "load cell 4 is frozen at 300.0 N"),
        ("reference", skew, "the screws are 0.0030 m out of level"),
        ("reference", overtravel, "y is at -0.521 m, past its travel of 0.5 m"),
        ("reference", overtravel_in_z, "z is at 0.120 m, past its travel of 0.1 m"),
        ("reference", wire_at_rest, "the z draw wire disagree by 0.015 m"),
        ("reference", wire_at_speed, "the x draw wire disagree by 0.065 m"),
        ("reference", stale_wire, "the x draw wire disagree by 0.061 m"),
        ("reference", cable_lengths, "the cables' lengths disagree by 0.015 m"),
        ("reference", drift, "the platform moved over 0.01 m while armed"),
        ("hexapod", tilt_error, "0.050 m from its target"),
        ("hexapod", following_error, "from its target"),
        ("hexapod", leg_overtravel, "leg 5 is at -"),
    ],
)
def test_a_rule_trips_only_past_its_threshold(rig, strike, cause):
    assert strike(Bench(rig), 0.999).mode in (Mode.ARMED, Mode.PLAYING)
    status = strike(Bench(rig), 1.001)
    assert status.mode == Mode.FAULTED and cause in status.cause
    assert status.powered and not status.release


@pytest.mark.parametrize(("slack_s", "broken"), [(0.0399, False), (0.0401, True)])
def test_a_cable_that_stays_slack_is_broken_and_releases_the_rest(slack_s, broken):
    bench = Bench()
    bench.readings.tensions_n[0] = 0
    bench.tick(0.005)
    status = bench.tick(slack_s - 0.005)
    assert status.cause.startswith("cable 1 is slack")
    assert status.release == ("; then cable 1 has broken" in status.cause) == broken


@pytest.mark.parametrize("why", ["the others carry more", "a motor is off", "another was first"])
def test_a_slack_cable_is_not_called_broken_if(why):
    bench = Bench()
    if why == "another was first":
        bench.readings.tensions_n[2] = 0
        bench.tick()
    bench.readings.tensions_n[:] = 0, 300, 650 if why == "the others carry more" else 300, 300
    bench.readings.servo_effort[1] *= why != "a motor is off"
    status = [bench.tick() for _ in range(40)][-1]
    assert "is slack" in status.cause and "broken" not in status.cause and not status.release


@pytest.mark.parametrize("frequency_hz", [0.5, 2, 3])
@pytest.mark.parametrize(("share", "trips"), [(0.98, False), (1.02, True)])
@pytest.mark.parametrize("tick_s", [0.005, 0.01], ids=["every tick", "every other tick"])
@pytest.mark.parametrize("axis", [0, 4], ids=["sway", "pitch"])
def test_what_the_rider_feels_trips_at_the_limit(axis, tick_s, share, trips, frequency_hz):
    """A pitch θ·sin ωt gives θ·(g + h·ω²) at a head that is h above the platform's centre."""
    bench, omega = Bench("hexapod", "standing"), 2 * math.pi * frequency_hz
    bench.target.phase = Phase.FOLLOWING
    amplitude = share / (9.81 + 1.74 * omega**2 if axis else omega**2)
    for time_s in np.arange(0, 6, tick_s):
        wave = amplitude * min(time_s / 3, 1) * np.exp(1j * omega * time_s)
        bench.place(axis, wave.imag)
        bench.state.velocity[axis] = (1j * omega * wave).imag
        bench.state.acceleration[0] = 0 if axis else -(omega**2) * wave.imag
        status = bench.tick(tick_s)
    place = "at the head" if axis else "on the deck"
    cause = f"the acceleration {place} passed the standing occupant's limit of 1 m/s²"
    assert status.cause == cause * trips


def wait(bench, for_s):
    for _ in range(round(for_s / 0.05)):
        bench.tick(0.05)
    return bench.supervisor.status


@pytest.mark.parametrize(("request_", "doing"), [("home", "homing"), ("board", "lowering")])
def test_a_move_that_never_arrives_trips(request_, doing):
    bench = Bench()
    bench.place(0, 0.008)
    bench.tick()
    getattr(bench.supervisor, request_)()
    assert wait(bench, 59.9).mode.name.lower() == doing
    assert wait(bench, 0.2).cause.startswith(doing)


@pytest.mark.parametrize(("stop_m_s2", "allowed_s"), [(2.5, 2.51), (0.3, 5.36)])
def test_a_stop_that_never_ends_cuts_the_power(rig_file, stop_m_s2, allowed_s):
    bench = Bench(rig_file({"limits.stop_m_s2": stop_m_s2}))
    bench.state.velocity[0] = 0.03
    bench.supervisor.stop()
    assert wait(bench, allowed_s - 0.1).mode == Mode.STOPPING
    status = wait(bench, 0.2)
    assert (status.cause, status.powered) == ("the platform did not come to rest", False)


@pytest.mark.parametrize("name", ["reference", "hexapod"])
def test_homing_may_start_past_the_travel_but_may_not_go_further_out(name):
    def go(out_m):
        bench.place(0, out_m)
        bench.readings.servo_position[0] = out_m * (name == "hexapod")
        return bench.tick()

    bench = Bench(name)
    bench.supervisor.trip(Fault("it has coasted"))
    go(0.7)
    wait(bench, 0.5)
    bench.supervisor.reset()
    bench.supervisor.home()
    assert [go(out_m).mode for out_m in (0.7, 0.719, 0.66, 0.679)] == [Mode.HOMING] * 4
    assert ", past its" in go(0.681).cause


@pytest.mark.parametrize("slack_m", [0.0, 0.2])
def test_homing_takes_up_no_more_slack_than_there_can_be(slack_m):
    bench = Bench()
    bench.supervisor.disarm()
    rad_m = 1 / bench.rig.winch.metres_per_rad
    bench.readings = replace(bench.readings, servo_position=np.array([0, -slack_m * rad_m, 0, 0]))
    bench.readings.tensions_n = np.array([300, 0, 300, 300.0])
    bench.tick()
    bench.supervisor.home()
    bench.tick()
    bench.readings.servo_position[1] = 0.0149 * rad_m
    assert bench.tick().mode == Mode.HOMING
    bench.readings.servo_position[1] = 0.0151 * rad_m
    assert bench.tick().cause.startswith("cable 2 has broken or come loose")


@pytest.mark.parametrize("stopped", [False, True])
def test_homing_waits_for_drives_that_have_just_been_switched_off(stopped):
    bench = Bench(hardware="emulated")
    bench.supervisor.disarm()
    bench.supervisor.arm()
    assert (wait(bench, 0.9).mode, bench.supervisor.status.powered) == (Mode.HOMING, False)
    if stopped:
        bench.supervisor.stop()
    status = wait(bench, 0.5)
    assert (status.mode, status.powered) == (Mode.DISARMED if stopped else Mode.ARMED, not stopped)


def test_the_first_silent_topic_along_the_flow_is_named():
    ages_s = dict.fromkeys(CAUSES, 0.0) | {topics.CONTROLLER_STATE: 0.2, topics.SERVO_STATE: 0.19}
    assert silence(ages_s, 0.2) is None
    assert silence(ages_s, 0.199) == ("the servo drives have gone silent", False, True)
    assert silence(ages_s | {topics.SERVO_STATE: 0}, 0.199) == Fault(
        CAUSES[topics.CONTROLLER_STATE]
    )


@pytest.mark.parametrize("field", ["rope_lengths_m", "tensions_n", "specific_force_m_s2"])
def test_a_reading_that_is_not_a_number_trips(field):
    bench = Bench()
    getattr(bench.readings, field)[1] = math.nan
    assert bench.tick().mode == Mode.FAULTED


def test_a_platform_whose_speed_is_unknown_is_not_at_rest():
    bench = Bench()
    bench.state.velocity[0] = math.nan
    assert wait(bench, 1).moving
    with pytest.raises(LimitError, match="still moving"):
        bench.supervisor.reset()


@pytest.mark.parametrize("also_m", [0, 1])
def test_a_hexapod_that_loses_its_pose_cuts_the_power(also_m):
    bench = Bench("hexapod")
    bench.readings.servo_position[0] = also_m
    bench.state.residual_m = 1e-12
    status = bench.tick()
    assert "no nearby pose" in status.cause and not status.powered


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("row", ["pose", "velocity", "acceleration"])
def test_a_measurement_that_is_not_finite_trips(row, value):
    bench = Bench("hexapod")
    getattr(bench.state, row)[2] = value
    assert bench.tick().cause == "a measurement is not finite"


BY_PRIORITY = [
    slack,
    overload,
    skew,
    overtravel,
    wire_at_rest,
    cable_lengths,
    following_error,
    jolt,
]


@pytest.mark.parametrize("first", range(len(BY_PRIORITY) - 1))
def test_the_first_rule_in_order_gives_the_cause(first):
    bench = Bench()
    bench.tick = lambda *_, **__: None  # so that both strikes fall on one tick
    for strike in BY_PRIORITY[first : first + 2]:
        strike(bench, 1.2)
    alone = BY_PRIORITY[first](Bench(), 1.2)
    assert Bench.tick(bench).cause == alone.cause != ""
