"""Gravity in the log of a phone or an IMU. It shows which way was up, and is no motion."""

import math
from dataclasses import replace

import numpy as np

from quake_description.arrays import Array
from quake_seismic.record import Component, Record
from quake_seismic.units import STANDARD_GRAVITY_M_S2

_WITHIN = 0.1  # of g
_LEVEL_DEG = 3.0  # a cheap sensor's offsets look like as much tilt
_SPATIAL = ("x", "y", "z")


def carries_gravity(record: Record) -> bool:
    """Whether the means add up to 1 g, in each half of it."""
    parts = [part for part in record.components if part.axis in _SPATIAL]
    means = [[half.mean() for half in np.array_split(part.acceleration, 2)] for part in parts]
    sizes_g = np.linalg.norm(np.reshape(means, (-1, 2)), axis=0) / STANDARD_GRAVITY_M_S2
    return bool(np.all(np.abs(sizes_g - 1) < _WITHIN))


def without_gravity(record: Record, *, may_turn: bool) -> Record:
    """With `may_turn`, gravity's direction becomes the vertical."""
    parts = [part for part in record.components if part.axis in _SPATIAL]
    means = np.array([part.acceleration.mean() for part in parts])
    carrier = parts[int(np.abs(means).argmax())]
    note = f"'{carrier.name}' carries gravity, which was taken out"
    parts = [replace(p, acceleration=p.acceleration - m) for p, m in zip(parts, means, strict=True)]
    is_surveyed = any(part._toward for part in parts)
    if may_turn and not is_surveyed:
        parts, turns = _upright(parts, means)
        note += f". So it is the vertical, and {turns}. --axes changes that" if turns else ""
    elif carrier.axis != "z":
        note += f". So it is the vertical, but it is played as {carrier.axis}"
    rotations = [part for part in record.components if part.axis not in _SPATIAL]
    level = record.after("Took gravity out", parts + rotations)
    level = level if is_surveyed else level._along_the_axes()
    return replace(level, notes=(*record.notes, note))


def _upright(parts: list[Component], means: Array) -> tuple[list[Component], str]:
    """Turned by quarters, and then by any tilt that is left. The words say how, if at all."""
    towards = np.array([np.equal(_SPATIAL, part.axis) for part in parts], dtype=float)
    strongest = int(np.abs(means).argmax())
    towards = towards @ _turn_upward(towards[strongest] * np.sign(means[strongest])).round().T
    axes = [_SPATIAL[column] for column in np.abs(towards).argmax(axis=1)]
    signs = towards.sum(axis=1)
    turns = [
        f"{part.axis} is played as {'-' * int(sign < 0)}{axis}"
        for part, axis, sign in zip(parts, axes, signs, strict=True)
        if axis != part.axis or sign < 0
    ]
    up = means @ towards / np.linalg.norm(means)
    tilt_deg = math.degrees(math.acos(min(up[2], 1)))
    is_tilted = tilt_deg > _LEVEL_DEG and len(parts) == len(_SPATIAL)
    if is_tilted:
        turns.append(f"a tilt of {tilt_deg:.0f}° is rotated out")
    levelled = np.abs(towards) @ _turn_upward(up).T
    parts = [
        replace(
            part,
            axis=axis,
            acceleration=sign * part.acceleration,
            _toward=tuple(toward) if is_tilted else None,
        )
        for part, axis, sign, toward in zip(parts, axes, signs, levelled, strict=True)
    ]
    return parts, ", and ".join(turns)


def _turn_upward(up: Array) -> Array:
    """The shortest rotation that takes the unit vector `up` to z. From −z it is about x."""
    x, y, z = up
    if z == -1:
        return np.diag([1.0, -1.0, -1.0])
    across = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return np.eye(3) + across + across @ across / (1 + z)
