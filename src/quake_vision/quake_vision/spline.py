"""A 3D spline fitted to its images in both cameras, with its uncertainty."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import linalg

from quake_description.arrays import Array
from quake_vision.cameras import Camera

# A uniform cubic B-spline's four weights, by power of the place within a span.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_CORRELATION = 3.0  # errors of neighbouring points are alike, so each counts for less
_LEAST_SCATTER_PX = 0.04
_BIAS_PX = 0.02  # that shading may put on a whole stretch of one view
_STRETCH_SPANS = 4.0  # how long such a stretch is
_PRIOR_SLACK = 1.5
_SIGMA_PER_MEDIAN = 1.48  # of the size of normal errors
_OUTLIER_SIGMAS = 2.5  # where Cauchy's weight is a half


class Sighting(NamedTuple):
    """One camera's points, as x/z and y/z, with a first guess of each one's place on the spline."""

    camera: Camera
    rays: Array
    places: Array


@dataclass
class Spline:
    """Places run from 0 to `len(control) - 3`."""

    control_m: Array

    def basis(self, places: Array, derivative: int = 0) -> Array:
        return _basis(places, len(self.control_m), derivative)

    def at(self, places: Array, derivative: int = 0) -> Array:
        return self.basis(places, derivative) @ self.control_m


@dataclass
class Fit:
    """`misses_px` and `places` are for each sighting's points."""

    spline: Spline
    misses_px: list[Array]
    places: list[Array]
    _moves: Array
    _covariance: Array
    # From the misses to the control points' moves, and the way in which each miss is measured.
    _gain: Array = field(default_factory=lambda: np.empty((0, 0)))
    _normals: list[Array] = field(default_factory=list)

    def sigma_m(self, places: Array) -> Array:
        """The RMS distance to the true centerline that the fit expects."""
        basis = np.repeat(self.spline.basis(places), 2, axis=1)
        return np.sqrt(
            np.sum(basis @ (self._covariance * (self._moves @ self._moves.T)) * basis, axis=1)
        )

    def _response_m(self, places: Array, sighting: int, shifts_px: Array) -> Array:
        """How the curve would move, if each of one sighting's points were shifted."""
        start = sum(map(len, self._normals[:sighting]))
        misses_px = np.sum(self._normals[sighting] * shifts_px, axis=1)
        steps = self._gain[:, start : start + len(misses_px)] @ misses_px
        control_m = (steps[:, None] * self._moves).reshape(-1, 2, 3).sum(axis=1)
        return self.spline.basis(places) @ control_m


@njit(cache=True)
def _basis(places: Array, count: int, derivative: int) -> Array:
    matrix = np.zeros((places.size, count))
    for i, place in enumerate(places):
        span = min(max(int(place), 0), count - 4)
        for k in range(4):
            matrix[i, span + k] = _weight(place - span, k, derivative)
    return matrix


@njit(cache=True, inline="always")
def _weight(u: float, k: int, derivative: int) -> float:
    one, linear, square, cube = _CUBIC[0, k], _CUBIC[1, k], _CUBIC[2, k], _CUBIC[3, k]
    if derivative == 0:
        return one + u * (linear + u * (square + u * cube))
    if derivative == 1:
        return linear + u * (2 * square + 3 * u * cube)
    return 2 * square + 6 * u * cube


def through(points_m: Array, places: Array, count: int) -> Spline:
    """A smooth spline near noisy points."""
    basis, bends = _basis(places, count, 0), np.diff(np.eye(count), 3, axis=0)
    return Spline(np.linalg.solve(basis.T @ basis + bends.T @ bends, basis.T @ points_m))


def refine(
    spline: Spline, sightings: list[Sighting], iterations: int, doubt_px: float | Array = 0.0
) -> Fit:
    """Gauss-Newton on each point's distance from the spline's image, with outliers weighed down.

    Control points move only across the curve. A prior on their third differences, as wide as this
    curve's own, carries it over gaps and along epipolar lines, and sets the uncertainty there.
    `doubt_px` is a further bias that each stretch of a view may have, or each point's own.
    """
    count = len(spline.control_m)
    bends = np.diff(np.eye(count), 3, axis=0)
    roughness = bends.T @ bends
    doubled = np.kron(roughness, np.ones((2, 2)))
    places = [sighting.places for sighting in sightings]
    for _ in range(iterations):
        moves = _across(np.gradient(spline.control_m, axis=0))
        rows, starts, misses, normals = [], [], [], []
        for index, (camera, rays, _) in enumerate(sightings):
            seen = (
                spline.control_m @ camera.rotation.T + camera.translation_m,
                moves @ camera.rotation.T,
            )
            places[index], jacobian, start, miss, across = _linearise(
                *seen, rays, places[index], camera.focal_px
            )
            starts.append(start)
            normals.append(across)
            rows.append(jacobian)
            misses.append(miss)
        jacobian, miss = np.vstack(rows), np.concatenate(misses)
        scatter_px = max(_SIGMA_PER_MEDIAN * float(np.median(np.abs(miss))), _LEAST_SCATTER_PX)
        trust = 1 / (1 + (miss / (_OUTLIER_SIGMAS * scatter_px)) ** 2)
        weights = trust / (_CORRELATION * scatter_px) ** 2
        span_m = np.linalg.norm(np.diff(spline.control_m, axis=0), axis=1).mean()
        prior_m = max(
            _PRIOR_SLACK * np.sqrt(np.mean((bends @ spline.control_m) ** 2)), 0.003 * span_m
        )
        stiffness = doubled * (moves @ moves.T) / prior_m**2
        pull = (
            np.sum(np.repeat(roughness @ spline.control_m, 2, axis=0) * moves, axis=1) / prior_m**2
        )
        firsts = np.concatenate(starts)
        product, push = _normal_equations(jacobian, firsts, weights, miss, 2 * count)
        normal = linalg.cho_factor(product + stiffness + np.eye(2 * count) / (20 * span_m) ** 2)
        step = linalg.cho_solve(normal, push - pull)
        spline = Spline(spline.control_m + (step[:, None] * moves).reshape(count, 2, 3).sum(axis=1))
        if np.abs(step).max() < 0.002 * span_m:
            break
    covariance = linalg.cho_solve(normal, np.eye(2 * count))
    weighted = np.zeros((len(miss), 2 * count))
    np.put_along_axis(weighted, firsts[:, None] + np.arange(8), jacobian * weights[:, None], axis=1)
    stretches = linalg.block_diag(*(_stretches(own, count) for own in places))
    gain = covariance @ weighted.T
    shifts = gain * (_BIAS_PX + doubt_px) @ stretches
    covariance += shifts @ shifts.T
    return Fit(spline, misses, places, moves, covariance, gain, normals)


@njit(cache=True)
def _normal_equations(
    jacobian: Array, firsts: np.ndarray, weights: Array, misses: Array, size: int
) -> tuple[Array, Array]:
    product, push = np.zeros((size, size)), np.zeros(size)
    for i, first in enumerate(firsts):
        for j in range(8):
            push[first + j] += weights[i] * jacobian[i, j] * misses[i]
            for k in range(8):
                product[first + j, first + k] += weights[i] * jacobian[i, j] * jacobian[i, k]
    return product, push


def _stretches(places: Array, count: int) -> Array:
    """Overlapping bumps along the curve, whose squares add up to one."""
    apart = places[:, None] / _STRETCH_SPANS - np.arange((count - 3) // _STRETCH_SPANS + 2)
    return np.cos(np.pi / 2 * np.minimum(np.abs(apart), 1))


@njit(cache=True)
def _across(tangents: Array) -> Array:
    """Two unit vectors across each tangent, one after the other."""
    both = np.empty((2 * len(tangents), 3))
    for i in range(len(tangents)):
        both[2 * i] = np.cross(tangents[i], np.eye(3)[np.abs(tangents[i]).argmin()])
        both[2 * i + 1] = np.cross(tangents[i], both[2 * i])
    return both / np.sqrt(np.sum(both**2, axis=1) + 1e-300).reshape(-1, 1)


@njit(cache=True)
def _linearise(
    control: Array, moves: Array, rays: Array, places: Array, focal_px: float
) -> tuple[Array, Array, np.ndarray, Array, Array]:
    """Slide each place to its point's foot. Returns those, the Jacobian's eight entries in each
    row and the column of the first, the misses in pixels, and their directions.

    Control points and their moves are in the camera's frame.
    """
    places, count = places.copy(), len(control)
    jacobian, misses = np.empty((len(rays), 8)), np.empty(len(rays))
    firsts = np.empty(len(rays), np.int64)
    seen, normals = np.empty((2, 3)), np.empty((len(rays), 2))
    for i in range(len(rays)):
        for sliding in (True, False):
            span = min(max(int(places[i]), 0), count - 4)
            seen[:] = 0.0
            for order in range(2):
                for k in range(4):
                    weight = _weight(places[i] - span, k, order)
                    for axis in range(3):
                        seen[order, axis] += weight * control[span + k, axis]
            depth = max(seen[0, 2], 1e-6)
            x, y = seen[0, 0] / depth, seen[0, 1] / depth
            dx, dy = (seen[1, 0] - x * seen[1, 2]) / depth, (seen[1, 1] - y * seen[1, 2]) / depth
            apart_x, apart_y = rays[i, 0] - x, rays[i, 1] - y
            square = dx * dx + dy * dy + 1e-24
            if sliding:
                slide = min(max((apart_x * dx + apart_y * dy) / square, -1.0), 1.0)
                places[i] = min(max(places[i] + slide, -0.5), count - 2.5)
        nx, ny = -dy * focal_px / square**0.5, dx * focal_px / square**0.5
        misses[i] = nx * apart_x + ny * apart_y
        normals[i, 0], normals[i, 1] = nx / focal_px, ny / focal_px
        firsts[i] = 2 * span
        for k in range(8):
            move = moves[2 * span + k]
            gain = (nx * (move[0] - x * move[2]) + ny * (move[1] - y * move[2])) / depth
            jacobian[i, k] = _weight(places[i] - span, k // 2, 0) * gain
    return places, jacobian, firsts, misses, normals
