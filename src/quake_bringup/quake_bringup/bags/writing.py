"""Writing a bag: MCAP, with the metadata that ROS 2 Jazzy reads."""

import contextlib
import dataclasses
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from quake_bringup.bags.types import blank, typestore
from quake_control.run_info import RunInfo
from quake_description.log import Log
from quake_description.rig import Rig
from quake_description.urdf import joint_positions
from quake_graph import messages, topics
from quake_graph.topics import Topic

_FOREVER = QosTime(2147483647, 4294967295)
_JOINT_STATES_PERIOD_S = 0.02


class BagWriter:
    """Topics are stored without the namespace that they had."""

    def __init__(self, folder: Path) -> None:
        self._writer = Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[Topic, Connection] = {}

    def write(self, topic: Topic, time_ns: int, serialized: bytes | memoryview) -> None:
        if topic not in self._connections:
            durability = QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE
            quality = Qos(
                *(QosHistory.KEEP_LAST, 10, QosReliability.RELIABLE, durability),
                *(_FOREVER, _FOREVER, QosLiveliness.AUTOMATIC, _FOREVER, False),
            )
            self._connections[topic] = self._writer.add_connection(
                "/" + topic.name.lstrip("/"),
                topic.type_name,
                typestore=typestore(),
                offered_qos_profiles=[quality],
            )
        self._writer.write(self._connections[topic], time_ns, serialized)

    def write_message(self, topic: Topic, time_ns: int, message: Any) -> None:
        self.write(topic, time_ns, typestore().serialize_cdr(message, topic.type_name))

    def flush(self) -> None:
        """Hand everything so far to the operating system, so that it outlives this process."""
        storage: Any = self._writer.storage  # rosbags has no public flush
        if storage.chunk.bio.tell():
            storage.close_chunk()
        storage.bio.flush()

    def close(self) -> None:
        self._writer.close()

    def abandon(self) -> None:
        """Close with no index, as when the disk is full. What was flushed can still be read."""
        with contextlib.suppress(OSError):
            self._writer.storage.abort()  # type: ignore[union-attr]


def write_log(folder: Path, log: Log, info: RunInfo, rig: Rig) -> None:
    """The bag that the recorder would have made of a headless run."""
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
            if tick % joints_every == 0:
                angles = joint_positions(
                    rig, log.measured.pose[tick], log.readings.servo_position[tick]
                )
                joints.name, joints.position = list(angles), np.array(list(angles.values()))
                messages.set_stamp(joints, time_ns)
                bag.write_message(topics.JOINT_STATES, time_ns, joints)


def _columns(signal: Any) -> list[tuple[str, Any]]:
    return [(field.name, getattr(signal, field.name)) for field in dataclasses.fields(signal)]
