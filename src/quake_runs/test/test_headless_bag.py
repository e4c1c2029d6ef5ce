"""A bag written in bulk is the one that rosbags writes message by message."""

import contextlib
import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader

from quake_control.plan import Request, make_plan
from quake_description.options import RunOptions
from quake_description.urdf import joint_positions
from quake_graph import messages, topics
from quake_runs._bags.bulk import serialize_rows
from quake_runs._bags.from_log import write_log
from quake_runs._bags.types import blank
from quake_runs._bags.writing import BagWriter
from quake_runs.headless import Simulation


def messages_of_a_tick(log, info, rig, states, tick):
    for signal, carried in (
        (log.readings, topics.sensors(rig)),
        (log.truth, [topics.TWIN_TRUTH]),
        (log.measured, [topics.PLATFORM_STATE]),
        (log.commands, topics.commands(rig)),
        (log.target, [topics.CONTROLLER_STATE]),
    ):
        row = {f.name: getattr(signal, f.name)[tick] for f in dataclasses.fields(signal)}
        for topic in carried:
            message = blank(topic.type_name)
            messages.label(message, topic, rig)
            messages.fill(message, topic, SimpleNamespace(**row))
            yield topic, message
    if tick % 50 == 0 and tick < states.shape[1]:
        setpoint = blank(topics.SETPOINT.type_name)
        setpoint.stream = info.stream
        setpoint.first_index = tick
        setpoint.last = tick + 50 >= states.shape[1]
        setpoint.target, setpoint.drive = states[:, tick : tick + 50].reshape(2, -1)
        yield topics.SETPOINT, setpoint
    if tick % round(0.02 / log.tick_s) == 0:
        angles = joint_positions(rig, log.measured.pose[tick], log.readings.servo_position[tick])
        joints = blank(topics.JOINT_STATES.type_name)
        joints.name = list(angles)
        joints.position = np.array(list(angles.values()))
        yield topics.JOINT_STATES, joints


def write_one_by_one(folder, log, info, rig, states):
    announcement = blank(topics.RUN_INFO.type_name)
    announcement.data = info.model_dump_json()
    with contextlib.closing(BagWriter(folder)) as bag:
        bag.write_message(topics.RUN_INFO, messages.SIMULATED_EPOCH_NS, announcement)
        for tick in range(len(log)):
            time_ns = messages.simulated_stamp_ns(tick + 1, log.tick_s)
            for topic, message in messages_of_a_tick(log, info, rig, states, tick):
                messages.set_stamp(message, time_ns)
                bag.write_message(topic, time_ns, message)


@pytest.mark.parametrize(
    ("options", "stop_s"),
    [
        (RunOptions(), np.inf),
        (RunOptions(rig="crossed", drive_mode="speed"), 2.1),
        (RunOptions(rig="hexapod"), 1.1),
    ],
    ids=["whole", "speed mode, stopped", "hexapod, stopped"],
)
def test_the_files_are_the_same_byte_for_byte(tmp_path, options, stop_s):
    plan = make_plan(Request(("sine-beat-xy",), scale=0.3), options)
    log, info = Simulation(options).play(plan, lambda time_s: time_s > stop_s)
    assert len(set(log.target.stop_cause)) == (1 if stop_s == np.inf else 2)
    bulk, single = tmp_path / "bulk" / "bag", tmp_path / "single" / "bag"
    write_log(bulk, log, info, options.stated_rig, plan.states)
    write_one_by_one(single, log, info, options.stated_rig, plan.states)

    for name in ("metadata.yaml", "bag.mcap"):
        same = (bulk / name).read_bytes() == (single / name).read_bytes()
        assert same, name
    with (bulk / "bag.mcap").open("rb") as file:
        truths = make_reader(file).iter_messages(topics=["/twin/truth"])
        assert len(list(truths)) == len(log)


def test_an_array_of_the_wrong_length_is_refused():
    message = blank(topics.PLATFORM_STATE.type_name)
    message.pose = np.zeros((4, 5))
    with pytest.raises(ValueError, match="5 values, but its message holds 6"):
        serialize_rows(message, topics.PLATFORM_STATE.type_name, 4)
