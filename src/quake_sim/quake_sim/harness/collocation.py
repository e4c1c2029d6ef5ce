"""Kirchhoff's equations by differential quadrature, compiled.

Each of the Chebyshev nodes holds a position, an attitude quaternion (x, y, z, w), the internal
force and the internal moment. The equations hold at the Chebyshev zeros between the nodes, which
leaves exactly one node's worth of rows for the ends. Lengths are in L and forces in EI/L².
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.polynomial import chebyshev

from quake_description.arrays import Array

POSITION, ATTITUDE, FORCE, MOMENT = slice(0, 3), slice(3, 7), slice(7, 10), slice(10, 13)
SIZE = 13
_NUDGE = 1e-7


class Grid(NamedTuple):
    """`values` and `slopes` take what the nodes hold to the zeros."""

    places: Array
    series: Array
    values: Array
    slopes: Array

    def sampling(self, places: Array, derivative: int = 0) -> Array:
        """The matrix that takes the nodes' values to these places, from 0 to 1."""
        series = chebyshev.chebder(self.series, derivative, scl=2)
        return chebyshev.chebvander(2 * places - 1, len(series) - 1) @ series


class Terms(NamedTuple):
    """One solve's coefficients. `loads` and `curvatures` hold, at each zero, what the past adds."""

    compliance: Array  # curvature for a unit moment about each of the section's axes
    stretch: float
    inertia: float
    loads: Array
    curvatures: Array


@cache
def grid(nodes: int) -> Grid:
    places = (1 - np.cos(np.linspace(0, np.pi, nodes))) / 2
    series = np.linalg.inv(chebyshev.chebvander(2 * places - 1, nodes - 1))
    zeros = (1 + chebyshev.chebpts1(nodes - 1)) / 2
    bare = Grid(places, series, places, places)
    return Grid(places, series, bare.sampling(zeros), bare.sampling(zeros, 1))


@njit(cache=True)
def _slope(p: Terms, point: int, state: Array, out: Array) -> None:
    """The state's derivative along the rod, and after it the curvature in the section's axes."""
    x, y, z, w = state[3], state[4], state[5], state[6]
    scale = 2.0 / (x * x + y * y + z * z + w * w)
    axes = (
        (1 - scale * (y * y + z * z), scale * (x * y + z * w), scale * (x * z - y * w)),
        (scale * (x * y - z * w), 1 - scale * (x * x + z * z), scale * (y * z + x * w)),
        (scale * (x * z + y * w), scale * (y * z - x * w), 1 - scale * (x * x + y * y)),
    )
    tangent = axes[2]
    tension = tangent[0] * state[7] + tangent[1] * state[8] + tangent[2] * state[9]
    for i in range(3):
        moment = axes[i][0] * state[10] + axes[i][1] * state[11] + axes[i][2] * state[12]
        out[SIZE + i] = p.compliance[i] * moment + p.curvatures[point, i]
        out[i] = tangent[i] * (1 + p.stretch * tension)
        out[7 + i] = p.inertia * state[i] + p.loads[point, i]
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        out[3 + i] = (
            w * out[SIZE + i] + state[3 + j] * out[SIZE + k] - state[3 + k] * out[SIZE + j]
        ) / 2
        out[10 + i] = state[7 + j] * out[k] - state[7 + k] * out[j]
    out[6] = -(x * out[SIZE] + y * out[SIZE + 1] + z * out[SIZE + 2]) / 2


@njit(cache=True)
def slopes(p: Terms, states: Array) -> Array:
    """At each zero, the 13 derivatives and the 3 curvatures."""
    out = np.empty((len(states), SIZE + 3))
    for point in range(len(states)):
        _slope(p, point, states[point], out[point])
    return out


@njit(cache=True)
def jacobian(p: Terms, states: Array, values: Array, derivatives: Array) -> Array:
    """Of the equations at the zeros. The last 13 rows are left empty, for the ends."""
    points, nodes = values.shape
    matrix = np.zeros((nodes * SIZE, nodes * SIZE))
    here, there = np.empty(SIZE + 3), np.empty(SIZE + 3)
    for point in range(points):
        _slope(p, point, states[point], here)
        for column in range(SIZE):
            nudged = states[point].copy()
            nudged[column] += _NUDGE
            _slope(p, point, nudged, there)
            for row in range(SIZE):
                gain = (there[row] - here[row]) / _NUDGE
                if gain != 0.0 or row == column:
                    for node in range(nodes):
                        entry = (row == column) * derivatives[point, node]
                        entry -= gain * values[point, node]
                        matrix[point * SIZE + row, node * SIZE + column] = entry
    return matrix
