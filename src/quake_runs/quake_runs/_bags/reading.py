"""Streaming the messages out of any rosbag2, even one that a crash cut short."""

import re
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError

from quake_description.errors import InputError
from quake_description.schema import read_yaml
from quake_graph.topics import IMU, PLATFORM_STATE, Topic
from quake_runs._bags.storage import Row, mcap_rows, sqlite_rows
from quake_runs._bags.types import typestore

_READERS = {b"\x89MCAP0": mcap_rows, b"SQLite": sqlite_rows}
_MAGIC_BYTES = 6


class Bag:
    """A run folder, a bag's folder, or one of its files. Its metadata is not needed.

    What is damaged is passed over. Once the bag has been read to its end, `losses` says what was.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.losses: list[str] = []
        folder = path / "bag" if (path / "bag").is_dir() else path
        if not folder.exists():
            raise InputError(f"{path}: no such run folder or bag")
        found = [*folder.glob("*.mcap"), *folder.glob("*.db3")] if folder.is_dir() else [folder]
        if not found:
            remedy = "Decompress it with `ros2 bag convert`" if any(folder.glob("*.zstd")) else ""
            raise InputError(f"{path}: holds no .mcap or .db3 file. {remedy}".strip())
        self._files = sorted(found, key=lambda f: [int(n) for n in re.findall(r"\d+", f.stem)])
        self.folder = (folder if folder.is_dir() else folder.parent).resolve()
        self._metadata = folder / "metadata.yaml"

    @property
    def notes(self) -> list[str]:
        return [f"{loss}; the rest was read" for loss in self.losses]

    def serialized(
        self, wanted: Iterable[Topic], any_of: str = ""
    ) -> Iterator[tuple[Topic, int, bytes]]:
        """The wanted topics in any one namespace, in the order recorded, with the bag's times.

        Every other topic of the type `any_of` comes too, under its whole name.
        """
        wanted = list(wanted)
        known: dict[str, Topic | None] = {}
        count = 0
        for file in self._files:
            for name, type_name, time_ns, data in self._rows(file):
                count += 1
                if name not in known:
                    known[name] = self._match(name, type_name, wanted, known)
                    if not known[name] and type_name == any_of:
                        known[name] = Topic("/" + name.lstrip("/"), type_name)
                if topic := known[name]:
                    yield topic, time_ns, data
        self._compare_with_the_metadata(count)

    def messages(
        self, wanted: Iterable[Topic], any_of: str = ""
    ) -> Iterator[tuple[Topic, int, Any]]:
        for topic, time_ns, data in self.serialized(wanted, any_of):
            try:
                message = typestore().deserialize_cdr(data, topic.type_name)
            except (ValueError, TypeError, IndexError, AssertionError, SerdeError, struct.error):
                self._lose(f"a message on {topic.name} is damaged")
            else:
                yield topic, time_ns, message

    def _match(
        self, name: str, type_name: str, wanted: list[Topic], known: dict[str, Topic | None]
    ) -> Topic | None:
        for topic in wanted:
            if type_name == topic.type_name and self.is_named(topic, "/" + name.lstrip("/")):
                if topic in known.values():
                    raise InputError(f"{self.path}: holds {topic.name} in more than one namespace")
                return topic
        return None

    def is_named(self, topic: Topic, name: str) -> bool:
        """A specimen's roof/imu/data_raw is not the deck's imu/data_raw in another namespace."""
        ending = "/" + topic.name.lstrip("/")
        if topic.type_name != IMU.type_name or name == ending:
            return name.endswith(ending)
        return name == self.namespace + ending

    @cached_property
    def namespace(self) -> str:
        """Empty for the root, and in our recorder's bags, which leave it out."""
        names = ("/" + name.lstrip("/") for file in self._files for name, *_ in self._rows(file))
        ending = f"/{PLATFORM_STATE.name}"
        return next((name.removesuffix(ending) for name in names if name.endswith(ending)), "")

    def _rows(self, file: Path) -> Iterable[Row]:
        with file.open("rb") as stream:
            read = _READERS.get(stream.read(_MAGIC_BYTES))
        on_damage = partial(self._lose, f"{file.name} is cut short or damaged")
        if read:
            return read(file, on_damage)
        if len(self._files) == 1:
            raise InputError(f"{file}: not an MCAP or SQLite bag, or nothing was recorded")
        on_damage()
        return ()

    def _compare_with_the_metadata(self, count: int) -> None:
        try:
            stated = read_yaml(self._metadata)["rosbag2_bagfile_information"]
            lacking = int(stated["message_count"]) - count
            names = [Path(name).name for name in stated["relative_file_paths"]]
        except (InputError, KeyError, TypeError, ValueError):
            return
        if lacking <= 0:
            return
        for name in names:
            if not self._metadata.with_name(name).exists():
                self._lose(f"{name} is missing")
        if not self.losses:
            self._lose(f"{lacking} of {count + lacking} messages are missing")

    def _lose(self, loss: str) -> None:
        if loss not in self.losses:
            self.losses.append(loss)
