"""Serialising many messages of one size at once, in the CDR encoding that ROS 2 stores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rosbags.interfaces import Nodetype

from quake_runs._bags.types import typestore

_LITTLE_ENDIAN_CDR = bytes([0, 1, 0, 0])


def serialize_rows(message: Any, type_name: str, count: int) -> list[bytes]:
    """`count` messages from one, in which any number or array may have a row for each of them.

    Texts are the same in all, so every field lies at the same place in every message.
    """
    table = _Table(count)
    table.add_message(message, type_name)
    rows = np.hstack(table.columns)
    return [row.tobytes() for row in rows]


class _Table:
    """Bytes, with a row for each message and a block of columns for each field."""

    def __init__(self, count: int) -> None:
        self.columns: list[np.ndarray] = []
        self._count = count
        self._width = -len(_LITTLE_ENDIAN_CDR)  # alignment counts from after this prefix
        self._add_bytes(_LITTLE_ENDIAN_CDR)

    def add_message(self, message: Any, type_name: str) -> None:
        for name, (kind, detail) in typestore().fielddefs[type_name][1]:
            self._add_field(getattr(message, name), kind, detail)

    def _add_field(self, value: Any, kind: Nodetype, detail: Any) -> None:
        if kind == Nodetype.NAME:
            self.add_message(value, detail)
        elif kind != Nodetype.BASE:
            self._add_array(value, kind, detail)
        elif detail[0] == "string":
            text = value.encode() + b"\0"
            self._add_numbers([len(text)], "uint32")
            self._add_bytes(text)
        else:
            self._add_numbers(np.reshape(value, (-1, 1)), detail[0])

    def _add_array(self, values: Any, kind: Nodetype, detail: Any) -> None:
        (item_kind, item), fixed_length = detail
        of_numbers = item_kind == Nodetype.BASE and item[0] != "string"
        length = values.shape[-1] if of_numbers else len(values)
        if kind == Nodetype.SEQUENCE:
            self._add_numbers([length], "uint32")
        elif length != fixed_length:
            raise ValueError(f"an array has {length} values, but its message holds {fixed_length}")
        if not of_numbers:
            for value in values:
                self._add_field(value, item_kind, item)
        elif length:
            self._add_numbers(values, item[0])

    def _add_numbers(self, values: ArrayLike, number_type: str) -> None:
        """A number starts at a multiple of its own size."""
        numbers = np.ascontiguousarray(values, dtype=np.dtype(number_type).newbyteorder("<"))
        self._add_bytes(bytes(-self._width % numbers.itemsize))
        self._add_columns(numbers.view(np.uint8))

    def _add_bytes(self, constant: bytes) -> None:
        self._add_columns(np.frombuffer(constant, np.uint8))

    def _add_columns(self, octets: np.ndarray) -> None:
        width = octets.shape[-1]
        self.columns.append(np.broadcast_to(octets, (self._count, width)))
        self._width += width
