"""A harness's rigidity, from a table of measurements."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quake_description import _problems
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.rig import GRAVITY_M_S2
from quake_runs import _output
from quake_seismic.columns import MAX_BYTES, read_columns
from quake_sim.harness import rigidity


class Found(NamedTuple):
    name: str
    value_n_m2: float
    sigma_n_m2: float
    residual: float
    residual_unit: str

    def said(self, *, as_json: bool) -> str:
        if not as_json:
            return f"{self.name.upper()} = {self.value_n_m2:.5g} ± {self.sigma_n_m2:.2g} N m²"
        figures = {
            f"{self.name}_n_m2": self.value_n_m2,
            "sigma_n_m2": self.sigma_n_m2,
            f"residual_{self.residual_unit}": self.residual,
        }
        return _output.as_json(figures)


def from_bending(file: Path, length_m: float) -> Found:
    fit = partial(rigidity.bending, length_m=length_m)
    return Found("ei", *_fitted(file, ("load_n", "deflection_m"), fit), "m")


def from_torsion(file: Path, length_m: float) -> Found:
    fit = partial(rigidity.torsion, length_m=length_m)
    return Found("gj", *_fitted(file, ("twist_rad", "torque_n_m"), fit), "n_m")


def from_hanging(file: Path, mass_kg_m: float, calibration: Path | None) -> Found:
    """With a `calibration`, the points are in its left camera's frame. Otherwise z is up."""
    pose = None
    if calibration:
        from quake_vision.cameras import _required_pose

        pose = _required_pose(calibration)

    def fit(*columns: Array) -> Any:
        points_m = np.column_stack(columns)
        gravity_m_s2 = np.array([0, 0, -GRAVITY_M_S2])
        return rigidity.hanging(pose.apply(points_m) if pose else points_m, gravity_m_s2, mass_kg_m)

    return Found("ei", *_fitted(file, ("x_m", "y_m", "z_m"), fit), "m")


def _own_centerline(file: Path, columns: tuple[str, ...]) -> dict[str, Array] | None:
    """A table as `vision reconstruct` writes it, whose empty twists the usual reader refuses."""
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        return None
    titles, *rows = file.read_text("utf-8-sig", "replace").strip().splitlines() or [""]
    if not rows or not {*columns, "twist_rad"} <= set(names := titles.split(",")):
        return None
    try:
        table = np.loadtxt(rows, delimiter=",", usecols=list(map(names.index, columns)), ndmin=2)
    except ValueError:
        return None
    # The usual reader says where a table is damaged.
    whole = all(row.count(",") == titles.count(",") for row in rows) and np.abs(table).max() < 1e12
    return dict(zip(columns, table.T, strict=True)) if whole else None


def _fitted(
    file: Path, columns: tuple[str, ...], fit: Callable[..., Any]
) -> tuple[float, float, float]:
    table = _own_centerline(file, columns) or read_columns(file, columns)
    try:
        found = fit(*(table[column] for column in columns))
    except InputError as error:
        raise _problems.at(file, error) from None
    return found.value_n_m2, found.sigma_n_m2, found.residual
