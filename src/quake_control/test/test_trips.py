"""Each rule that stops a rig, struck just inside and just outside its threshold."""

import math

import numpy as np
import pytest

from quake_control.cable.kinematics import inverse
from quake_control.cable.model import draw_wire_lines_m
from quake_control.supervisor import Supervisor
from quake_description.options import RunOptions
from quake_description.signals import ControllerState, Mode, Phase, PlatformState, Readings


class Bench:
    """An armed supervisor with a seated rider, and the signals of a sound rig at rest."""

    def __init__(self, name="reference"):
        options = RunOptions(rig=name, occupant="seated")
        self.rig = options.stated_rig
        self.readings = Readings(0.0, *map(np.zeros, Readings.sizes(self.rig)))
        self.readings.tensions_n += 300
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
    bench.readings.servo_effort[3] = 500 * bench.rig.winch.metres_per_rad
    return bench.tick(0.3 * share)


def load_cell_frozen_over(bench, share):
    bench.readings.servo_effort[3] = 120 * share * bench.rig.winch.metres_per_rad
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


def test_a_hexapod_that_loses_its_pose_cuts_the_power():
    bench = Bench("hexapod")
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
