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
# Where each part starts, for the kernels. The curvature follows the state's derivative.
_ATTITUDE, _FORCE, _MOMENT, _CURVATURE = ATTITUDE.start, FORCE.start, MOMENT.start, SIZE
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


@njit(cache=True, inline="always")
def _dot(axis: tuple[float, float, float], state: Array, first: int) -> float:
    return axis[0] * state[first] + axis[1] * state[first + 1] + axis[2] * state[first + 2]


@njit(cache=True)
def _slope(terms: Terms, point: int, state: Array, out: Array) -> None:
    """The state's derivative along the rod, and after it the curvature in the section's axes.

    For position r, attitude q with axes d₁ to d₃, force n and moment m, all without units:
        κᵢ = complianceᵢ (dᵢ · m) + curvaturesᵢ
        r' = (1 + stretch (d₃ · n)) d₃
        q' = q ⊗ κ / 2
        n' = inertia r + loads
        m' = n × r'
    """
    x, y, z, w = state[_ATTITUDE], state[_ATTITUDE + 1], state[_ATTITUDE + 2], state[_ATTITUDE + 3]
    scale = 2.0 / (x * x + y * y + z * z + w * w)
    axes = (
        (1 - scale * (y * y + z * z), scale * (x * y + z * w), scale * (x * z - y * w)),
        (scale * (x * y - z * w), 1 - scale * (x * x + z * z), scale * (y * z + x * w)),
        (scale * (x * z + y * w), scale * (y * z - x * w), 1 - scale * (x * x + y * y)),
    )
    tangent = axes[2]
    tension = _dot(tangent, state, _FORCE)
    for i in range(3):
        moment = _dot(axes[i], state, _MOMENT)
        out[_CURVATURE + i] = terms.compliance[i] * moment + terms.curvatures[point, i]
        out[i] = tangent[i] * (1 + terms.stretch * tension)
        out[_FORCE + i] = terms.inertia * state[i] + terms.loads[point, i]
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        turning = w * out[_CURVATURE + i] + state[_ATTITUDE + j] * out[_CURVATURE + k]
        out[_ATTITUDE + i] = (turning - state[_ATTITUDE + k] * out[_CURVATURE + j]) / 2
        out[_MOMENT + i] = state[_FORCE + j] * out[k] - state[_FORCE + k] * out[j]
    out[_ATTITUDE + 3] = -_dot((x, y, z), out, _CURVATURE) / 2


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
                        entry = derivatives[point, node] if row == column else 0.0
                        entry -= gain * values[point, node]
                        matrix[point * SIZE + row, node * SIZE + column] = entry
    return matrix
