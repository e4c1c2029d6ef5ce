"""One measured centerline, and the rod's at the same moment."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_description.log import _Measurement
from quake_runs._centerlines.bending import arc_m
from quake_sim.harness.random_scenes import compare
from quake_sim.harness.rod import Shape


class Frame(NamedTuple):
    """Past the end of a prediction there is no `modelled` shape, and the errors are empty."""

    time_s: float
    measured: _Measurement
    modelled: Shape | None
    distances_m: Array
    twist_errors_rad: Array

    @property
    def length_m(self) -> float:
        return float(arc_m(self.measured.points_m)[-1])

    def nearest(self) -> np.ndarray:
        """Which modelled point is nearest to each measured one."""
        assert self.modelled is not None
        return np.asarray(cKDTree(self.modelled.points_m).query(self.measured.points_m)[1])


def beside(time_s: float, measured: _Measurement, shape: Shape | None) -> Frame:
    if shape is None:
        return Frame(time_s, measured, None, np.zeros(0), np.zeros(0))
    errors = compare(measured.points_m, measured.twist_rad, shape.points_m, shape.twist_rad)
    return Frame(time_s, measured, shape, *errors)


def statistic(of: Callable[[Array], float], *parts: Array) -> float | None:
    """Of all the finite values, if there are any."""
    values = np.concatenate([[], *parts])
    return float(of(finite)) if (finite := values[np.isfinite(values)]).size else None


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
