"""The rows of one MCAP or SQLite file: all that can be read, before damage and after it."""

import contextlib
import sqlite3
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from mcap.reader import SeekingReader
from mcap.records import Channel, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.summary import Summary

Row = tuple[str, str, int, bytes]  # a message's topic, type, time and bytes
OnDamage = Callable[[], None]

_SQLITE_PAGES = struct.Struct(">16xH10xI")  # their size and number, in the file's header
_ROWS_FROM = """
    SELECT messages.id, topics.name, topics.type, messages.timestamp, messages.data
    FROM messages JOIN topics ON topics.id = messages.topic_id
    WHERE messages.id >= ? ORDER BY messages.id
"""
_IDS_BACK_TO = "SELECT id FROM messages WHERE id >= ? ORDER BY id DESC"


def mcap_rows(file: Path, on_damage: OnDamage) -> Iterator[Row]:
    with file.open("rb") as stream:
        summary = _summary(stream, file.stat().st_size)
        schemas, channels, count = summary.schemas, summary.channels, 0
        for record in _mcap_records(stream, file.stat().st_size, summary, on_damage):
            if isinstance(record, Message):
                if channel := channels.get(record.channel_id):
                    schema, count = schemas.get(channel.schema_id), count + 1
                    yield channel.topic, schema.name if schema else "", record.log_time, record.data
                else:
                    on_damage()
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Schema):
                schemas[record.id] = record
    if summary.statistics and count < summary.statistics.message_count:
        on_damage()


def _summary(stream: IO[bytes], size: int) -> Summary:
    """The index at the file's end, or else an empty one."""
    try:
        return SeekingReader(stream, record_size_limit=size).get_summary() or Summary()
    except Exception:  # the library lets through whatever a damaged record gives rise to
        return Summary()


def _mcap_records(
    stream: IO[bytes], size: int, summary: Summary, on_damage: OnDamage
) -> Iterator[McapRecord]:
    """After damage, it goes on at the next chunk that the index knows."""
    sound_to = -1
    for start in [0, *sorted(index.chunk_start_offset for index in summary.chunk_indexes)]:
        if not sound_to < start < size:
            continue
        sound_to = stream.seek(start)
        reader = StreamReader(stream, start > 0, validate_crcs=True, record_size_limit=size)
        try:
            for record in reader.records:
                sound_to = stream.tell()
                yield record
            return
        except Exception:
            on_damage()


def sqlite_rows(file: Path, on_damage: OnDamage) -> Iterator[Row]:
    with file.open("rb") as stream:
        header = stream.read(_SQLITE_PAGES.size).ljust(_SQLITE_PAGES.size, b"\xff")
    page_bytes, pages = _SQLITE_PAGES.unpack(header)
    if file.stat().st_size < page_bytes * pages:  # SQLite would fill the last page with zeros
        on_damage()
    with contextlib.closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as db:
        first: int | None = 0
        while first is not None:
            last = first
            try:
                db.execute("PRAGMA writable_schema = ON")  # or it reads none of a shortened file
                for row in db.execute(_ROWS_FROM, (first,)):
                    last = row[0]
                    yield row[1:]
                return
            except (sqlite3.Error, UnicodeError):
                on_damage()
                first = _start_of_the_sound_end(db, max(first, last) + 1)


def _start_of_the_sound_end(db: sqlite3.Connection, least_id: int) -> int | None:
    found = None
    with contextlib.suppress(sqlite3.Error, UnicodeError):
        for (row_id,) in db.execute(_IDS_BACK_TO, (least_id,)):
            found = max(row_id, least_id)
    return found
