"""Every signal of a run, tick by tick."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from quake_description.arrays import Array
from quake_description.signals import Commands, ControllerState, PlatformState, Readings, Truth

Signal = TypeVar("Signal")


class _Measurement(NamedTuple):
    """A harness's centerline, in the rig's frame."""

    stamp_ns: int
    points_m: Array
    sigma_m: Array
    twist_rad: Array


@dataclass(frozen=True)
class _Sightings:
    """What the cameras gave during a motion, whose first tick has the stamp `origin_ns`.

    `taken` counts the pairs, measured or not. `views` are pictures of some, by their stamps.
    """

    origin_ns: int
    measurements: list[_Measurement]
    taken: int
    warnings: list[str]
    views: dict[int, Path]


@dataclass(frozen=True)
class Log:
    """Each field of each signal holds an array, with a row for each control tick.

    `accelerometers` are the specimen's, by name: along the rig's x, y and z, without gravity.
    """

    tick_s: float
    readings: Readings
    measured: PlatformState
    target: ControllerState
    commands: Commands
    truth: Truth | None = None
    accelerometers: dict[str, Array] = field(default_factory=dict)
    _sightings: _Sightings | None = None

    def __len__(self) -> int:
        return len(self.target.pose)


def stack(signals: Sequence[Signal]) -> Signal:
    """One signal whose fields hold those of all the given ones. A field that varies in size is
    padded with zeros."""
    kind: Any = type(signals[0])
    columns = []
    for member in fields(kind):
        values = list(map(attrgetter(member.name), signals))
        if not isinstance(values[0], np.ndarray):
            columns.append(np.array(values))
            continue
        widths = set(map(len, values))
        if len(widths) > 1:
            values = [np.pad(row, (0, max(widths) - len(row))) for row in values]
        columns.append(np.concatenate(values).reshape(len(values), max(widths)))
    return kind(*columns)


def _joined(stacks: Sequence[Signal]) -> Signal:
    """What `stack` would give for all the signals of these stacks."""
    kind: Any = type(stacks[0])
    columns = []
    for member in fields(kind):
        parts = list(map(attrgetter(member.name), stacks))
        if len(widths := {part.shape[1] for part in parts if part.ndim == 2}) > 1:
            parts = [np.pad(part, ((0, 0), (0, max(widths) - part.shape[1]))) for part in parts]
        columns.append(np.concatenate(parts))
    return kind(*columns)
