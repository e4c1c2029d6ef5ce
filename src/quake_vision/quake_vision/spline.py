"""A 3D spline fitted to its images in both cameras, with its uncertainty."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from quake_description.arrays import Array
from quake_vision.cameras import Camera

# A uniform cubic B-spline's four weights, by power of the place within a span.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_CORRELATION = 3.0  # errors of neighbouring points are alike, so each counts for less
_LEAST_SCATTER_PX = 0.04
_BIAS_PX = 0.12  # that shading or calibration may put on a whole stretch of one view
_PRIOR_SLACK = 1.5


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


def _basis(places: Array, count: int, derivative: int = 0) -> Array:
    span = np.clip(places.astype(int), 0, count - 4)
    u, one = places - span, np.ones(places.size)
    powers = ([one, u, u * u, u**3], [0 * u, one, 2 * u, 3 * u * u], [0 * u, 0 * u, 2 * one, 6 * u])
    matrix = np.zeros((places.size, count))
    matrix[np.arange(places.size)[:, None], span[:, None] + np.arange(4)] = (
        np.transpose(powers[derivative]) @ _CUBIC
    )
    return matrix


def through(points_m: Array, places: Array, count: int) -> Spline:
    """A smooth spline near noisy points."""
    basis, bends = _basis(places, count), np.diff(np.eye(count), 3, axis=0)
    return Spline(np.linalg.solve(basis.T @ basis + bends.T @ bends, basis.T @ points_m))


def refine(spline: Spline, sightings: list[Sighting], iterations: int) -> Fit:
    """Gauss-Newton on each point's distance from the spline's image, with outliers weighed down.

    Control points move only across the curve. A prior on their third differences, as wide as this
    curve's own, carries it over gaps and along epipolar lines, and sets the uncertainty there.
    """
    count = len(spline.control_m)
    bends = np.diff(np.eye(count), 3, axis=0)
    roughness = bends.T @ bends
    places = [sighting.places for sighting in sightings]
    for _ in range(iterations):
        moves = _across(np.gradient(spline.control_m, axis=0))
        rows, misses = [], []
        for index, sighting in enumerate(sightings):
            places[index], jacobian, miss = _linearise(spline, sighting, places[index], moves)
            rows.append(jacobian)
            misses.append(miss)
        jacobian, miss = np.vstack(rows), np.concatenate(misses)
        scatter_px = max(1.48 * float(np.median(np.abs(miss))), _LEAST_SCATTER_PX)
        weights = 1 / (1 + (miss / (2.5 * scatter_px)) ** 2) / (_CORRELATION * scatter_px) ** 2
        span_m = np.linalg.norm(np.diff(spline.control_m, axis=0), axis=1).mean()
        prior_m = max(
            _PRIOR_SLACK * np.sqrt(np.mean((bends @ spline.control_m) ** 2)), 0.003 * span_m
        )
        stiffness = np.kron(roughness, np.ones((2, 2))) * (moves @ moves.T) / prior_m**2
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
    for view in np.repeat(np.eye(len(sightings)), [len(m) for m in misses], axis=1):
        shift = covariance @ (weighted @ view) * _BIAS_PX
        covariance = covariance + np.outer(shift, shift)
    return Fit(spline, misses, places, moves, covariance)


def _across(tangents: Array) -> Array:
    """Two unit vectors across each tangent, one after the other."""
    first = np.cross(tangents, np.eye(3)[np.abs(tangents).argmin(axis=1)])
    both = np.stack([first, np.cross(tangents, first)], axis=1).reshape(-1, 3)
    return both / np.linalg.norm(both, axis=1, keepdims=True)


def _linearise(
    spline: Spline, sighting: Sighting, places: Array, moves: Array
) -> tuple[Array, Array, Array]:
    """Slide each place to its point's foot. Returns those, the Jacobian and the misses in pixels."""
    camera = sighting.camera
    control = spline.control_m @ camera.rotation.T + camera.translation_m
    for sliding in (True, False):
        basis = spline.basis(places)
        seen, heading = basis @ control, spline.basis(places, 1) @ control
        image = seen[:, :2] / seen[:, 2:]
        tangent = (heading[:, :2] - image * heading[:, 2:]) / seen[:, 2:]
        apart, speed = sighting.rays - image, np.maximum(np.hypot(*tangent.T), 1e-12)
        if sliding:
            slide = np.clip(np.sum(apart * tangent, axis=1) / speed**2, -1, 1)
            places = np.clip(places + slide, -0.5, len(control) - 2.5)
    normal = tangent[:, ::-1] * [-1, 1] * (camera.focal_px / speed)[:, None]
    gradient = (
        np.column_stack([normal, -np.sum(normal * image, axis=1)]) / seen[:, 2:] @ camera.rotation
    )
    return (
        places,
        np.repeat(basis, 2, axis=1) * (gradient @ moves.T),
        np.sum(normal * apart, axis=1),
    )
