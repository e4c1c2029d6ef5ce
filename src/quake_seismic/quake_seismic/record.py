"""A strong-motion record: immutable, in SI units, and carrying its history."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from quake_description.arrays import Array

AXES = ("x", "y", "z", "roll", "pitch", "yaw")


@dataclass(frozen=True, eq=False)
class Component:
    """Evenly sampled acceleration along an axis (m/s²) or about one (rad/s²)."""

    name: str
    axis: str
    dt_s: float
    acceleration: Array
    start_s: float = 0.0

    def __post_init__(self) -> None:
        values = np.array(self.acceleration, dtype=float)
        values.flags.writeable = False
        object.__setattr__(self, "acceleration", values)

    @property
    def end_s(self) -> float:
        return self.start_s + (self.acceleration.size - 1) * self.dt_s


@dataclass(frozen=True, eq=False)
class Record:
    """Components on distinct axes.

    `history` lists every processing step and `notes` what a user should know. `checksums` pairs
    each source file's name with its SHA-256.
    """

    name: str
    components: tuple[Component, ...]
    history: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    checksums: tuple[tuple[str, str], ...] = ()

    @property
    def dt_s(self) -> float:
        """The shortest step of any component."""
        return min(component.dt_s for component in self.components)

    def after(self, step: str, components: list[Component]) -> Self:
        """The record that a processing step has made of this one."""
        return replace(self, components=tuple(components), history=(*self.history, step))

    def table(self) -> Array:
        """A column for each of `AXES` at steps of `dt_s`, zero wherever there is no data."""
        dt_s = self.dt_s
        rows = round(max(component.end_s for component in self.components) / dt_s) + 1
        table = np.zeros((rows, len(AXES)))
        for component in self.components:
            values = component.acceleration
            if abs(component.dt_s / dt_s - 1) * values.size > 0.01:
                from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

                times_s = np.arange(values.size) * component.dt_s
                values = CubicSpline(times_s, values)(np.arange(0, times_s[-1], dt_s))
            column = table[round(component.start_s / dt_s) :, AXES.index(component.axis)]
            column[: values.size] = values[: column.size]
        return table
