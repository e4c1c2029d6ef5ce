"""A level floor under a rod: what it pushes and drags with, and the gradient of that."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_sim.harness.collocation import FORCE, POSITION, SIZE, Grid

_POINTS_PER_NODE = 4  # so that the rod cannot dip through between its nodes
_SINK_M = 2e-4  # under the rod's own weight
_SLIP_M = 1e-3  # that a point gives before it slides
_DEADENING_S_M = 3.0  # more push for each m/s downwards: a cable hardly bounces
_RAMP = 0.1  # the slope of the groove that leads to a clamp set into the floor


@dataclass(frozen=True)
class Floor:
    """`height_m` is the z of the centerline of a rod that lies on it. `friction` is Coulomb's."""

    height_m: float = 0.0
    friction: float = 0.0

    def __post_init__(self) -> None:
        if not (np.isfinite(self.height_m) and 0 <= self.friction < np.inf):
            raise InputError(f"{self} needs a finite height, and a finite friction of 0 or more")


class Contact:
    """In the rod's units. The load is found at Gauss points, and projected onto the polynomials
    that the rod's equations hold, which keeps its sum and its moment."""

    def __init__(self, floor: Floor, grid: Grid, length_m: float, weight: float) -> None:
        if not weight > 0:
            raise InputError("a rod on a floor needs a 'gravity_m_s2' that points down, along -z")
        roots, shares = legendre.leggauss(_POINTS_PER_NODE * len(grid.places))
        self._places = (1 + roots) / 2
        self._samples = grid.sampling(self._places)
        degree = len(grid.values) - 1
        at_zeros = legendre.legvander(2 * grid.values @ grid.places - 1, degree)
        terms = legendre.legvander(roots, degree).T * shares
        self._spread = at_zeros * (np.arange(degree + 1) + 0.5) @ terms
        self._height, self._friction = floor.height_m / length_m, floor.friction
        self._sink, self._slip = _SINK_M / length_m, _SLIP_M / length_m
        self._stiffness = 2 * weight / self._sink
        self._deadening_s = _DEADENING_S_M * length_m
        self._levels = np.full(len(roots), self._height)
        self._last, self._anchors = np.zeros((len(roots), 3)), np.zeros((len(roots), 2))
        self._grips, self._rate_1_s = np.zeros(len(roots)), 0.0

    def overlap(self, state: Array) -> float:
        """How far the floor would have to drop to be clear of the rod."""
        return max(self._height - float((self._samples @ state[:, 2]).min()), 0.0)

    def prepare(self, heights: Array, rate_1_s: float, drop: float = 0.0) -> None:
        """For a solve with the clamps at these `heights`. At a rate of 0 there is no friction."""
        ramps = heights[:, None] + _RAMP * np.array([self._places, 1 - self._places])
        self._levels = np.minimum(self._height - drop, ramps.min(axis=0))
        self._rate_1_s = rate_1_s

    def loads(self, state: Array) -> Array:
        """The force for each length of rod, at the zeros."""
        points = self._samples @ state[:, POSITION]
        forces = np.zeros_like(points)
        forces[:, 2] = self._pushes(points)[0]
        if self._rate_1_s:
            slips, sizes = self._slips(points)
            forces[:, :2] = -(self._grips / sizes)[:, None] * slips
        return self._spread @ forces

    def stiffen(self, matrix: Array, state: Array) -> None:
        """Add the gradient of `loads` to Newton's matrix."""
        points = self._samples @ state[:, POSITION]
        gains = {(2, 2): self._pushes(points)[1]}
        if self._rate_1_s and self._grips.any():
            slips, sizes = self._slips(points)
            along = slips / sizes[:, None] * (sizes > self._slip)[:, None]
            for i, j in np.ndindex(2, 2):
                gains[i, j] = self._grips / sizes * (along[:, i] * along[:, j] - (i == j))
        for (i, j), gain in gains.items():
            matrix[FORCE.start + i : -SIZE : SIZE, j::SIZE] += self._spread * gain @ self._samples

    def accept(self, state: Array) -> None:
        """End a step. The next one's friction is bounded by this one's push."""
        points = self._samples @ state[:, POSITION]
        slips, sizes = self._slips(points)
        held = (self._grips > 0) & (self._rate_1_s > 0)
        self._anchors = points[:, :2] - slips * (held * self._slip / sizes)[:, None]
        self._grips = self._friction * self._pushes(points)[0]
        self._last = points

    def _pushes(self, points: Array) -> tuple[Array, Array]:
        """k p² / (p + p₀) (1 − α dz/dt) at a depth p, never a pull, and its slope in z."""
        depths = np.maximum(self._levels - points[:, 2], 0)
        shares = depths / (depths + self._sink)
        gain = self._deadening_s * self._rate_1_s
        deadening = np.maximum(1 - gain * (points[:, 2] - self._last[:, 2]), 0)
        springs = self._stiffness * depths * shares
        slopes = self._stiffness * shares * (2 - shares) * deadening
        return springs * deadening, -slopes - gain * springs * (deadening > 0)

    def _slips(self, points: Array) -> tuple[Array, Array]:
        """From where each point last stuck, and its size or that at which it slides, if larger."""
        slips = points[:, :2] - self._anchors
        return slips, np.maximum(np.hypot(slips[:, 0], slips[:, 1]), self._slip)
