"""The bag of a headless run."""

import contextlib
import dataclasses
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from quake_control.run_info import RunInfo
from quake_description.arrays import Array
from quake_description.log import Log
from quake_description.rig import Rig
from quake_description.urdf import joint_positions
from quake_graph import messages, topics
from quake_runs._bags.types import blank
from quake_runs._bags.writing import BagWriter

_JOINT_STATES_PERIOD_S = 0.02
_TICKS_A_SETPOINT = 50


def write_log(folder: Path, log: Log, info: RunInfo, rig: Rig, states: Array) -> None:
    """The bag that the recorder would have made of a run of these target and drive states."""
    carriers = [
        (log.readings, topics.sensors(rig)),
        (log.truth, [topics.TWIN_TRUTH]),
        (log.measured, [topics.PLATFORM_STATE]),
        (log.commands, topics.commands(rig)),
        (log.target, [topics.CONTROLLER_STATE]),
    ]
    blanks = {topic: blank(topic.type_name) for _, carried in carriers for topic in carried}
    for topic, message in blanks.items():
        messages.label(message, topic, rig)
    announcement, joints = blank(topics.RUN_INFO.type_name), blank(topics.JOINT_STATES.type_name)
    announcement.data = info.model_dump_json()
    joints_every = max(round(_JOINT_STATES_PERIOD_S / log.tick_s), 1)

    with contextlib.closing(BagWriter(folder)) as bag:
        bag.write_message(topics.RUN_INFO, messages.SIMULATED_EPOCH_NS, announcement)
        columns = [(_columns(signal), carried) for signal, carried in carriers]
        for tick in range(len(log)):
            time_ns = messages.simulated_stamp_ns(tick + 1, log.tick_s)
            for fields, carried in columns:
                row = SimpleNamespace(**{name: column[tick] for name, column in fields})
                for topic in carried:
                    messages.set_stamp(blanks[topic], time_ns)
                    messages.fill(blanks[topic], topic, row)
                    bag.write_message(topic, time_ns, blanks[topic])
            if tick % _TICKS_A_SETPOINT == 0 and tick < states.shape[1]:
                setpoint, end = blank(topics.SETPOINT.type_name), tick + _TICKS_A_SETPOINT
                setpoint.stream, setpoint.first_index = info.stream, tick
                setpoint.last = end >= states.shape[1]
                setpoint.target, setpoint.drive = states[:, tick:end].reshape(2, -1)
                messages.set_stamp(setpoint, time_ns)
                bag.write_message(topics.SETPOINT, time_ns, setpoint)
            if tick % joints_every == 0:
                angles = joint_positions(
                    rig, log.measured.pose[tick], log.readings.servo_position[tick]
                )
                joints.name, joints.position = list(angles), np.array(list(angles.values()))
                messages.set_stamp(joints, time_ns)
                bag.write_message(topics.JOINT_STATES, time_ns, joints)


def _columns(signal: Any) -> list[tuple[str, Any]]:
    return [(field.name, getattr(signal, field.name)) for field in dataclasses.fields(signal)]
