"""Another maker's accelerometer: its own rate, clock, axes and gaps, in a bag of a run."""

import contextlib

import numpy as np
import pytest

from quake_control.plan import Request, make_plan
from quake_description.errors import InputError
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_graph import messages, topics
from quake_runs._bags.from_log import write_log
from quake_runs._bags.log import read_run
from quake_runs._bags.types import blank
from quake_runs._bags.writing import BagWriter
from quake_runs.headless import Simulation
from quake_seismic.sources import SourceOptions

ROOF = {"name": "roof", "topic": "/roof/imu/data_raw", "axes": ["y", "-x", "z"]}
START_S = 1.005  # of the first tick, on the twin's clock


@pytest.fixture(scope="module")
def played():
    options = RunOptions(occupant="specimen")
    plan = make_plan(
        Request(("sine",), 1, None, SourceOptions(frequency_hz=2, duration_s=2)), options
    )
    log, info = Simulation(options).play(plan)
    rig = options.stated_rig.changed({"accelerometers": [ROOF]})
    return log, info.model_copy(update={"rig": rig.model_dump(mode="json")}), rig, plan.states


def swaying_m_s2(times_s):
    return np.sin(2 * np.pi * 3 * times_s)


def read_with(played, folder, times_s, stamps_s, buzz_hz=0):
    """The sensor's y points along the rig's −x."""
    write_log(folder / "bag", *played)
    topic, message = topics.Topic(ROOF["topic"], topics.IMU.type_name), blank(topics.IMU.type_name)
    late_s = np.random.default_rng(0).uniform(0, 0.002, len(times_s))
    with contextlib.closing(BagWriter(folder / "more")) as bag:
        for time_s, stamp_s, delay_s in zip(times_s, stamps_s, late_s, strict=True):
            force = message.linear_acceleration
            force.y = 0.3 - swaying_m_s2(time_s) + np.sin(2 * np.pi * buzz_hz * time_s)
            force.z = 9.8
            messages.set_stamp(message, round(stamp_s * 1e9))
            bag.write_message(topic, round((START_S + time_s + delay_s) * 1e9), message)
    (folder / "more/more.mcap").rename(folder / "bag/bag_1.mcap")
    return read_run(folder / "bag")


@pytest.mark.parametrize(
    ("rate_hz", "epoch_s", "buzz_hz"),
    [(120, START_S, 0), (120, 1.7e9, 0), (200, None, 0), (1000, START_S, 203)],
    ids=["slower", "its own clock", "no stamps", "faster, with a buzz that would alias"],
)
def test_it_lands_on_the_runs_ticks_and_axes(played, tmp_path, rate_hz, epoch_s, buzz_hz):
    times_s = np.arange(-0.2, 2.2, 1 / rate_hz)
    stamps_s = 0 * times_s if epoch_s is None else epoch_s + times_s
    log, info = read_with(played, tmp_path, times_s, stamps_s, buzz_hz)
    wanted = np.outer(swaying_m_s2(np.arange(len(log)) * log.tick_s), [1, 0, 0])
    np.testing.assert_allclose(log.accelerometers["roof"], wanted, atol=0.04)
    np.testing.assert_array_equal(
        log.readings.specific_force_m_s2, played[0].readings.specific_force_m_s2
    )
    assert info.outcome == "done" and not [note for note in info.source.notes if "roof" in note]


@pytest.mark.parametrize(
    ("gap_s", "said"), [(0.15, "which are interpolated"), (1, "left out"), (9, "left out")]
)
def test_a_silence_gets_a_note(played, tmp_path, gap_s, said):
    times_s = np.arange(-0.2, 2.2, 0.01)
    times_s = times_s[(np.abs(times_s - 1) > gap_s / 2) | (times_s == times_s[0])]
    log, info = read_with(played, tmp_path, times_s, START_S + times_s)
    assert said in info.source.notes[-1]
    assert ("roof" in log.accelerometers) == (said != "left out")


@pytest.mark.parametrize(
    ("sensors", "said"),
    [
        ([{"name": "=1+1"}], "must be a letter"),
        ([{"name": "target"}], "none of target"),
        ([{"name": "a"}, {"name": "a"}], "of its own"),
        ([{"name": "a", "topic": "roof imu"}], "a ROS name"),
        ([{"name": "a", "topic": "/imu/data_raw"}], "the deck's own"),
        ([{"name": "a", "axes": ["x", "-x", "z"]}], "once"),
    ],
)
def test_one_that_cannot_be_recorded_is_refused(sensors, said):
    with pytest.raises(InputError, match=said):
        load_rig("reference").changed({"accelerometers": sensors})


def test_they_leave_models_and_drives_valid(played):
    assert played[2].fingerprint == load_rig("reference").fingerprint
