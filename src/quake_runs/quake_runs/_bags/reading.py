"""Streaming the messages out of any rosbag2, even one that a crash cut short."""

import contextlib
import re
import sqlite3
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mcap.reader import NonSeekingReader
from rosbags.serde import SerdeError

from quake_description.errors import InputError
from quake_graph.topics import Topic
from quake_runs._bags.types import typestore

_MCAP_MAGIC, _SQLITE_MAGIC = b"\x89MCAP0", b"SQLite"
_QUERY = """
    SELECT topics.name, topics.type, messages.timestamp, messages.data
    FROM messages JOIN topics ON topics.id = messages.topic_id ORDER BY messages.id
"""


class Bag:
    """A run folder, a bag's folder, or one of its files. Its metadata is not needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        folder = path / "bag" if (path / "bag").is_dir() else path
        if not folder.exists():
            raise InputError(f"{path}: no such run folder or bag")
        found = [*folder.glob("*.mcap"), *folder.glob("*.db3")] if folder.is_dir() else [folder]
        if not found:
            remedy = "Decompress it with `ros2 bag convert`" if any(folder.glob("*.zstd")) else ""
            raise InputError(f"{path}: holds no .mcap or .db3 file. {remedy}".strip())
        self._files = sorted(found, key=lambda f: [int(n) for n in re.findall(r"\d+", f.stem)])

    def serialized(self, wanted: Iterable[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        """The wanted topics in any one namespace, in the order recorded, with the bag's times."""
        wanted = list(wanted)
        known: dict[str, Topic | None] = {}
        for file in self._files:
            for name, type_name, time_ns, data in self._rows(file):
                if name not in known:
                    known[name] = self._match(name, type_name, wanted, known)
                if topic := known[name]:
                    yield topic, time_ns, data

    def messages(self, wanted: Iterable[Topic]) -> Iterator[tuple[Topic, int, Any]]:
        for topic, time_ns, data in self.serialized(wanted):
            try:
                yield topic, time_ns, typestore().deserialize_cdr(data, topic.type_name)
            except (ValueError, IndexError, AssertionError, SerdeError, struct.error):
                raise InputError(f"{self.path}: a message on {topic.name} is damaged") from None

    def _match(
        self, name: str, type_name: str, wanted: list[Topic], known: dict[str, Topic | None]
    ) -> Topic | None:
        for topic in wanted:
            if f"/{name}".endswith(f"/{topic.name.lstrip('/')}") and type_name == topic.type_name:
                if topic in known.values():
                    raise InputError(f"{self.path}: holds {topic.name} in more than one namespace")
                return topic
        return None

    def _rows(self, file: Path) -> Iterator[tuple[str, str, int, bytes]]:
        with file.open("rb") as stream:
            magic = stream.read(len(_MCAP_MAGIC))
            stream.seek(0)
            if magic not in (_MCAP_MAGIC, _SQLITE_MAGIC):
                raise InputError(f"{file}: not an MCAP or SQLite bag, or nothing was recorded")
            try:
                yield from _mcap_rows(stream) if magic == _MCAP_MAGIC else _sqlite_rows(file)
            except Exception:  # each library has its own errors for a file that ends too soon
                self.notes.append(f"{file.name} is cut short or damaged; what came before was read")


def _mcap_rows(stream: Any) -> Iterator[tuple[str, str, int, bytes]]:
    for schema, channel, message in NonSeekingReader(stream).iter_messages(log_time_order=False):
        yield channel.topic, schema.name if schema else "", message.log_time, message.data


def _sqlite_rows(file: Path) -> Iterator[tuple[str, str, int, bytes]]:
    with contextlib.closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as db:
        yield from db.execute(_QUERY)
