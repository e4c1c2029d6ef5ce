"""The bag of a headless run."""

import contextlib
import heapq
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from quake_control.run_info import RunInfo
from quake_description._accelerometers import ON_THE_TWIN, Accelerometer
from quake_description.arrays import Array
from quake_description.log import Log
from quake_description.rig import GRAVITY_M_S2, Rig
from quake_description.urdf import joint_positions
from quake_graph import messages, topics
from quake_graph.topics import Topic
from quake_runs._bags.bulk import serialize_rows
from quake_runs._bags.types import blank, typestore
from quake_runs._bags.writing import BagWriter

_JOINT_STATES_PERIOD_S = 0.02
_TICKS_A_SETPOINT = 50
_TICKS_AT_ONCE = 2000

Entry = tuple[Topic, int, bytes]


def write_log(
    folder: Path, log: Log, info: RunInfo, rig: Rig, states: Array, others: Iterable[Entry] = ()
) -> None:
    """The bag that the recorder would have made of a run of these target and drive states.

    `others` are further messages, in the order of their times.
    """
    announcement = blank(topics.RUN_INFO.type_name)
    announcement.data = info.model_dump_json()
    with contextlib.closing(BagWriter(folder)) as bag:
        bag.write_message(topics.RUN_INFO, messages.SIMULATED_EPOCH_NS, announcement)
        own = (each for ticks in _spans(log) for each in _entries(log, info, rig, states, ticks))
        for entry in heapq.merge(own, others, key=lambda entry: entry[1]):
            bag.write(*entry)


def _spans(log: Log) -> list[range]:
    """Runs of ticks in which no message changes its size. Only the cause of a stop can."""
    causes = np.asarray(log.target.stop_cause)
    changes = np.flatnonzero(causes[1:] != causes[:-1]) + 1
    edges = {*range(0, len(log), _TICKS_AT_ONCE), *changes.tolist(), len(log)}
    return [range(start, stop) for start, stop in itertools.pairwise(sorted(edges))]


def _entries(log: Log, info: RunInfo, rig: Rig, states: Array, ticks: range) -> Iterator[Entry]:
    """The topic, time and bytes of each message of these ticks, in order."""
    times_ns = {tick: messages.simulated_stamp_ns(tick + 1, log.tick_s) for tick in ticks}
    stamps_ns = np.array(list(times_ns.values()))
    carriers = [
        (log.readings, topics.sensors(rig)),
        (log.truth, [topics.TWIN_TRUTH]),
        (log.measured, [topics.PLATFORM_STATE]),
        (log.commands, topics.commands(rig)),
        (log.target, [topics.CONTROLLER_STATE]),
    ]
    serialized: dict[Topic, dict[int, bytes]] = {}
    for signal, carried in carriers:
        for topic in carried:
            rows = _stamped(_filled(topic, rig, signal, ticks), topic, stamps_ns)
            serialized[topic] = dict(zip(ticks, rows, strict=True))
    for sensor in rig.accelerometers or [ON_THE_TWIN]:
        if sensor.name in log.accelerometers:
            topic = topics._of_accelerometer(sensor)
            rows = _stamped(_specific_forces(sensor, topic, log, ticks), topic, stamps_ns)
            serialized[topic] = dict(zip(ticks, rows, strict=True))
    serialized[topics.SETPOINT] = _setpoints(info.stream, states, times_ns)
    serialized[topics.JOINT_STATES] = _joint_states(log, rig, times_ns)

    for tick, time_ns in times_ns.items():
        for topic, by_tick in serialized.items():
            if tick in by_tick:
                yield topic, time_ns, by_tick[tick]


def _filled(topic: Topic, rig: Rig, signal: object, ticks: range) -> Any:
    """A message whose fields have a row for each tick."""
    message = blank(topic.type_name)
    messages.label(message, topic, rig)
    for name, source in topic.fields.items():
        rows = getattr(signal, source)[ticks.start : ticks.stop]
        field = getattr(message, name)
        if isinstance(field, str):
            setattr(message, name, str(rows[0]))
        elif topic is topics.IMU:
            field.x, field.y, field.z = rows.T
        else:
            setattr(message, name, rows)
    return message


def _specific_forces(sensor: Accelerometer, topic: Topic, log: Log, ticks: range) -> Any:
    message = blank(topic.type_name)
    messages._label_accelerometer(message, topic)
    forces_m_s2 = log.accelerometers[sensor.name][ticks.start : ticks.stop] + (0, 0, GRAVITY_M_S2)
    vector = message.linear_acceleration
    vector.x, vector.y, vector.z = (forces_m_s2 @ sensor.to_rig).T
    return message


def _stamped(message: Any, topic: Topic, stamps_ns: np.ndarray) -> list[bytes]:
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = np.divmod(stamps_ns, messages.NS_PER_S)
    return serialize_rows(message, topic.type_name, len(stamps_ns))


def _setpoints(stream: int, states: Array, times_ns: dict[int, int]) -> dict[int, bytes]:
    setpoint = blank(topics.SETPOINT.type_name)
    setpoint.stream = stream
    planned_ticks = states.shape[1]
    by_tick = {}
    for tick, time_ns in times_ns.items():
        if tick % _TICKS_A_SETPOINT == 0 and tick < planned_ticks:
            end = tick + _TICKS_A_SETPOINT
            setpoint.first_index = tick
            setpoint.last = end >= planned_ticks
            setpoint.target, setpoint.drive = states[:, tick:end].reshape(2, -1)
            messages.set_stamp(setpoint, time_ns)
            by_tick[tick] = bytes(typestore().serialize_cdr(setpoint, topics.SETPOINT.type_name))
    return by_tick


def _joint_states(log: Log, rig: Rig, times_ns: dict[int, int]) -> dict[int, bytes]:
    every = max(round(_JOINT_STATES_PERIOD_S / log.tick_s), 1)
    ticks = [tick for tick in times_ns if tick % every == 0]
    if not ticks:
        return {}
    positions = [
        joint_positions(rig, log.measured.pose[tick], log.readings.servo_position[tick])
        for tick in ticks
    ]
    joints = blank(topics.JOINT_STATES.type_name)
    joints.name = list(positions[0])
    joints.position = np.array([list(by_name.values()) for by_name in positions])
    stamps_ns = np.array([times_ns[tick] for tick in ticks])
    return dict(zip(ticks, _stamped(joints, topics.JOINT_STATES, stamps_ns), strict=True))
