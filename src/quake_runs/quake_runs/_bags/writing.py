"""Writing a bag: MCAP, with the metadata that ROS 2 Jazzy reads."""

import contextlib
import zlib
from pathlib import Path
from typing import Any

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
from rosbags.rosbag2.storage_mcap import McapWriter

from quake_graph.topics import Topic
from quake_runs._bags.types import typestore

_FOREVER = QosTime(2147483647, 4294967295)
_CRC_AT = 33  # in a chunk's record: after its opcode, length, two times and size


class _CheckedMcapWriter(McapWriter):
    """Fills in each chunk's CRC. rosbags leaves it zero, so that no reader could see damage."""

    def close_chunk(self) -> None:
        start, crc = self.bio.tell(), zlib.crc32(self.chunk.bio.getvalue())
        super().close_chunk()
        end = self.bio.tell()
        self.bio.seek(start + _CRC_AT)
        self.bio.write(crc.to_bytes(4, "little"))
        self.bio.seek(end)


class BagWriter:
    """Topics are stored without the namespace that they had."""

    def __init__(self, folder: Path) -> None:
        self._writer = Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.STORAGE_PLUGINS = {StoragePlugin.MCAP: _CheckedMcapWriter}
        self._writer.open()
        self._connections: dict[Topic, Connection] = {}

    def write(self, topic: Topic, time_ns: int, serialized: bytes | memoryview) -> None:
        if topic not in self._connections:
            durability = QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE
            quality = Qos(
                history=QosHistory.KEEP_LAST,
                depth=10,
                reliability=QosReliability.RELIABLE,
                durability=durability,
                deadline=_FOREVER,
                lifespan=_FOREVER,
                liveliness=QosLiveliness.AUTOMATIC,
                liveliness_lease_duration=_FOREVER,
                avoid_ros_namespace_conventions=False,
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
