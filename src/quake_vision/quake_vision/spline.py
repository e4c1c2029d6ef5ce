"""A 3D spline fitted to its images in both cameras, with its uncertainty."""

from dataclasses import dataclass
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
_BIAS_PX = 0.12  # that shading or calibration may put on a whole stretch of one view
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

    def sigma_m(self, places: Array) -> Array:
        """The RMS distance to the true centerline that the fit expects."""
        basis = np.repeat(self.spline.basis(places), 2, axis=1)
        return np.sqrt(
            np.sum(basis @ (self._covariance * (self._moves @ self._moves.T)) * basis, axis=1)
        )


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
    spline: Spline, sightings: list[Sighting], iterations: int, doubt_px: float = 0.0
) -> Fit:
    """Gauss-Newton on each point's distance from the spline's image, with outliers weighed down.

    Control points move only across the curve. A prior on their third differences, as wide as this
    curve's own, carries it over gaps and along epipolar lines, and sets the uncertainty there.
    `doubt_px` is a further bias that each view may have.
    """
    count = len(spline.control_m)
    bends = np.diff(np.eye(count), 3, axis=0)
    roughness = bends.T @ bends
    doubled = np.kron(roughness, np.ones((2, 2)))
    places = [sighting.places for sighting in sightings]
    for _ in range(iterations):
        moves = _across(np.gradient(spline.control_m, axis=0))
        rows, misses = [], []
        for index, (camera, rays, _) in enumerate(sightings):
            seen = (
                spline.control_m @ camera.rotation.T + camera.translation_m,
                moves @ camera.rotation.T,
            )
            places[index], jacobian, miss = _linearise(*seen, rays, places[index], camera.focal_px)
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
        weighted = jacobian.T * weights
        normal = linalg.cho_factor(
            weighted @ jacobian + stiffness + np.eye(2 * count) / (20 * span_m) ** 2
        )
        step = linalg.cho_solve(normal, weighted @ miss - pull)
        spline = Spline(spline.control_m + (step[:, None] * moves).reshape(count, 2, 3).sum(axis=1))
        if np.abs(step).max() < 0.002 * span_m:
            break
    covariance = linalg.cho_solve(normal, np.eye(2 * count))
    views = np.repeat(np.eye(len(sightings)), [len(m) for m in misses], axis=1)
    shifts = covariance @ weighted @ views.T * (_BIAS_PX + doubt_px)
    covariance += shifts @ shifts.T
    return Fit(spline, misses, places, moves, covariance)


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
) -> tuple[Array, Array, Array]:
    """Slide each place to its point's foot. Returns those, the Jacobian and the misses in pixels.

    Control points and their moves are in the camera's frame.
    """
    places, count = places.copy(), len(control)
    jacobian, misses = np.zeros((len(rays), 2 * count)), np.empty(len(rays))
    seen = np.empty((2, 3))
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
        for k in range(8):
            move = moves[2 * span + k]
            gain = (nx * (move[0] - x * move[2]) + ny * (move[1] - y * move[2])) / depth
            jacobian[i, 2 * span + k] = _weight(places[i] - span, k // 2, 0) * gain
    return places, jacobian, misses
