"""The message types of a bag, made from their definitions."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

import quake_graph


def _definitions() -> Path:
    """In a wheel, in the source tree, or in a colcon install."""
    package = Path(quake_graph.__file__).resolve().parent
    for folder in (package / "msg", package.parent.parent / "quake_interfaces" / "msg"):
        if folder.is_dir():
            return folder
    from ament_index_python import get_package_share_directory

    return Path(get_package_share_directory("quake_interfaces")) / "msg"


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    types: dict[str, Any] = {}
    for path in _definitions().glob("*.msg"):
        types |= get_types_from_msg(path.read_text("utf-8"), f"quake_interfaces/msg/{path.stem}")
    store.register(types)
    return store


def blank(type_name: str) -> Any:
    """A message with every field zero or empty."""
    fields = typestore().fielddefs[type_name][1]
    return typestore().types[type_name](*(_blank_field(*kind) for _, kind in fields))


def _blank_field(kind: Nodetype, detail: Any) -> Any:
    if kind == Nodetype.NAME:
        return blank(detail)
    if kind == Nodetype.BASE:
        return {"string": "", "bool": False, "float64": 0.0}.get(detail[0], 0)
    (item_kind, item), size = detail
    if item_kind == Nodetype.BASE and item[0] != "string":
        return np.zeros(size if kind == Nodetype.ARRAY else 0, dtype=item[0])
    return []
