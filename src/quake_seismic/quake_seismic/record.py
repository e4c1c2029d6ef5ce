"""A strong-motion record: immutable, in SI units, and carrying its history."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from quake_description.arrays import Array

AXES = ("x", "y", "z", "roll", "pitch", "yaw")


@dataclass(frozen=True, eq=False)
class Component:
    """Evenly sampled acceleration along an axis (m/s²) or about one (rad/s²).

    A horizontal that was recorded between the axes, such as at 164°, stays as it was recorded, and
    `axis` is the nearest. `Record.table` gives the motion along the axes themselves.
    """

    name: str
    axis: str
    dt_s: float
    acceleration: Array
    start_s: float = 0.0
    _toward: tuple[float, float, float] | None = None  # east, north and up

    def __post_init__(self) -> None:
        values = np.array(self.acceleration, dtype=float)
        values.flags.writeable = False
        object.__setattr__(self, "acceleration", values)

    @property
    def end_s(self) -> float:
        return self.start_s + (self.acceleration.size - 1) * self.dt_s

    @property
    def _bearing_deg(self) -> float | None:
        """Of one that lies between the axes."""
        return self._toward and round(math.degrees(math.atan2(*self._toward[:2])) % 360, 6)

    @property
    def _label(self) -> str:
        return self.axis if self._toward is None else f"{self._bearing_deg:.4g}°"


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
    _is_doubted: bool = False  # a note says that it may be misread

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
        if oblique := [component for component in self.components if component._toward]:
            columns = [AXES.index(component.axis) for component in oblique]
            recorded = table[:, columns]
            table[:, columns] = 0
            towards = np.array([component._toward for component in oblique])
            table[:, :3] += recorded @ np.linalg.pinv(towards).round(15).T
        return table

    def _along_the_axes(self) -> Self:
        """The same motion, with no component between the axes."""
        if not any(component._toward for component in self.components):
            return self
        columns = dict(zip(AXES, self.table().T, strict=True))
        components = [
            Component(part.axis, part.axis, self.dt_s, columns[part.axis]) if part._toward else part
            for part in self.components
        ]
        return replace(self, components=tuple(components))
