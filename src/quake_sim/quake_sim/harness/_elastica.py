"""The heavy elastica nearest to measured points, whatever holds its ends.

The centerline r(u) is a spline of constant speed on 0 ≤ u ≤ 1, in units of about its length. With
d pointing down, a round rod that is naturally straight obeys, twisted or not,
    r″ = M × r′        M = m + f × r + c (u r − ∫ r du) × d
where m and f are the unknown end loads and c is the weight, all over EI. What is left of the first
equation is natural curvature. Shooting from one end would be simpler, but diverges on a limp cable.
"""

from typing import NamedTuple

import numpy as np
from scipy import integrate, interpolate, linalg

from quake_description.arrays import Array
from quake_sim.harness import _free_end, _kinks

_DEGREE, _SPANS = 5, 48
_KNOTS = np.r_[np.zeros(_DEGREE), np.linspace(0, 1, _SPANS + 1), np.ones(_DEGREE)]
_COUNT = _SPANS + _DEGREE
_BASIS = interpolate.BSpline(_KNOTS, np.eye(_COUNT), _DEGREE)
# The equation holds at one node for each coefficient of r″.
_NODES = np.convolve(_KNOTS[3:-3], np.ones(_DEGREE - 2) / (_DEGREE - 2), "valid")
_PLACE, _HEADING, _BEND = (_BASIS(_NODES, order) for order in range(3))
_LEVER = _NODES[:, None] * _PLACE - _BASIS.antiderivative()(_NODES)
_KINK_LENGTH = 0.015  # over which natural curvature stays alike
_KINKS = linalg.cholesky(np.exp(-np.abs(_NODES[:, None] - _NODES) / _KINK_LENGTH), lower=True)
_FLAT = 2e-3  # RMS distance from an upright plane, within which the third dimension tells nothing
_DOWN = np.array([0, 0, -1.0])
_STEPS, _LONGEST_STEP = 40, 0.02
_SMOOTHING = 1e-11


class Fit(NamedTuple):
    """`heaviness_1_m3` is the weight per metre over EI. `nearest_m` lie on a rod with no kinks."""

    heaviness_1_m3: float
    sigma_1_m3: float
    nearest_m: Array
    settled: bool


class _Rod(NamedTuple):
    """The spline's control points; m, f and c; and the u of each measured point."""

    controls: Array
    loads: Array
    places: Array


def fit(points_m: Array, down: Array) -> Fit:
    """To distinct points in order along the rod."""
    centre_m, axes = points_m.mean(axis=0), _upright_axes(points_m, down)
    scale_m = float(np.linalg.norm(np.diff(points_m, axis=0), axis=1).sum())
    points = (points_m - centre_m) @ axes.T / scale_m
    if flat := bool(points[:, 1].std() < _FLAT):
        points[:, 1] = 0
    rod, covariance, settled = _settle(points, _first_rod(points), flat=flat, kinked=True)
    loads = rod.loads[[3, 5, 6] if flat else [3, 4, 5, 6]]
    moments = np.linalg.norm(_moments(rod.controls, rod.loads), axis=1)
    rod.loads[-1], sigma = _free_end.weight(
        loads, covariance[-loads.size :, -loads.size :], moments
    )
    unit_m3 = np.mean(np.sum((_HEADING @ rod.controls) ** 2, axis=1)) * scale_m**3
    ideal = _settle(points, rod, flat=flat, kinked=False)[0]
    nearest_m = _BASIS(ideal.places) @ ideal.controls @ axes * scale_m + centre_m
    return Fit(float(rod.loads[-1] / unit_m3), float(sigma / unit_m3), nearest_m, settled)


def _settle(points: Array, rod: _Rod, *, flat: bool, kinked: bool) -> tuple[_Rod, Array, bool]:
    """Also gives the covariance of f and c, and whether it converged. With no kinks c is held."""
    in_plane = np.r_[np.tile([1, 0, 1], _COUNT), 0, 1, 0, 1, 0, 1] > 0
    active = np.append(in_plane | (not flat), kinked)
    pole = np.array([0, 1.0, 0]) if flat else _pole(_HEADING @ rod.controls)
    step, share = np.zeros(active.size), 1.0
    for _ in range(_STEPS):
        found = _step(points, rod, pole, active, across=1 if flat else 2)
        # Steps that go to and fro are shortened.
        share = share / 2 if found.step @ step[active] < 0 else min(1.5 * share, 1)
        step[active] = found.step
        moved = np.abs(step[:-7]).max()
        step *= share / max(1, moved / _LONGEST_STEP)
        controls = rod.controls + step[:-7].reshape(-1, 3)
        rod = _Rod(controls, rod.loads + step[-7:], _nearest(points, rod.places, controls))
        enough = 0.03 * np.sqrt(found.covariance[-1, -1]) + 1e-6 * abs(rod.loads[-1])
        if moved < 3e-4 and abs(found.step[-1]) < enough:
            return rod, found.covariance, True
    return rod, found.covariance, False


def _upright_axes(points_m: Array, down: Array) -> Array:
    """z is up, and the points spread least along y."""
    up, level = -down / np.linalg.norm(down), linalg.null_space(down[None])
    along = level @ linalg.eigh(np.cov((points_m @ level).T))[1][:, 1]
    return np.array([along, np.cross(up, along), up])


def _first_rod(points: Array) -> _Rod:
    """A smooth curve of constant speed, and the loads that come nearest to balancing it."""
    places = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    places, fine = places / places[-1], np.linspace(0, 1, 400)
    headings, jerks = _BASIS(fine, 1), _BASIS(fine, 3)
    roughness = _SMOOTHING * len(points) * jerks.T @ jerks / fine.size
    for _ in range(3):
        basis = _BASIS(places)
        controls = np.linalg.solve(basis.T @ basis + roughness, basis.T @ points)
        arc = integrate.cumulative_trapezoid(np.linalg.norm(headings @ controls, axis=1), initial=0)
        places = np.interp(_nearest(points, places, controls), fine, arc / arc[-1])
    left, slopes = _imbalance(controls, np.zeros(7))
    loads = linalg.lstsq(slopes[..., -7:].reshape(-1, 7), -left.ravel(), 1e-9)[0]
    return _Rod(controls, loads, places)


def _nearest(points: Array, places: Array, controls: Array) -> Array:
    curve = interpolate.BSpline(_KNOTS, controls, _DEGREE)
    for _ in range(3):
        headings = curve(places, 1)
        ahead = np.sum((points - curve(places)) * headings, axis=1)
        places = np.clip(places + ahead / (np.sum(headings**2, axis=1) + 1e-9), 0, 1)
    return np.r_[0, places[1:-1], 1]


def _pole(headings: Array) -> Array:
    """A direction that the curve never takes, from which to count its normals."""
    trials = np.mgrid[-2:3, -2:3, 1:3].reshape(3, -1).T
    trials = np.vstack([np.roll(trials, shift, axis=1) for shift in range(3)])
    trials = trials / np.linalg.norm(trials, axis=1, keepdims=True)
    return trials[np.abs(trials @ headings.T).max(axis=1).argmin()]


def _frames(headings: Array, pole: Array) -> Array:
    """The tangent and two normals. The second is the pole, if the curve lies square to that."""
    first = np.cross(headings, pole)
    frames = np.stack([headings, first, np.cross(first, headings)], axis=1)
    return frames / np.maximum(np.linalg.norm(frames, axis=2, keepdims=True), 1e-12)


def _crossing(vectors: Array) -> Array:
    """The matrices of v × ·."""
    return np.cross(np.eye(3), vectors[..., None, :])


def _spread(basis: Array, matrices: Array) -> Array:
    """Slopes by the control points, of `matrices` times what `basis` makes of them."""
    return (basis[:, None, :, None] * matrices[..., None, :]).reshape(len(basis), 3, -1)


def _moments(controls: Array, loads: Array) -> Array:
    weight = np.cross(_LEVER @ controls, _DOWN)
    return loads[:3] + np.cross(loads[3:6], _PLACE @ controls) + loads[6] * weight


def _imbalance(controls: Array, loads: Array) -> tuple[Array, Array]:
    """r″ − M × r′ at the nodes, and its slopes by the control points, m, f and c."""
    place, heading = _PLACE @ controls, _HEADING @ controls
    weight, moment = np.cross(_LEVER @ controls, _DOWN), _moments(controls, loads)
    turn = _crossing(heading)
    by_controls = (
        _spread(_BEND, np.eye(3))
        - _spread(_HEADING, _crossing(moment))
        + _spread(_PLACE, turn @ _crossing(loads[3:6]))
        - _spread(_LEVER, loads[6] * turn @ _crossing(_DOWN))
    )
    slopes = [by_controls, turn, -turn @ _crossing(place), turn @ weight[..., None]]
    return _BEND @ controls - np.cross(moment, heading), np.concatenate(slopes, axis=2)


def _step(
    points: Array, rod: _Rod, pole: Array, active: np.ndarray, across: int
) -> _kinks.Estimate:
    """One of Gauss and Newton's, in the `active` unknowns, with `across` normals to the rod."""
    (controls, loads, places), normals = rod, slice(1, 1 + across)
    basis, frames = _BASIS(places), _frames(_BASIS(places, 1) @ controls, pole)
    misses = np.einsum("pij,pj->pi", frames, points - basis @ controls)
    seen = np.pad(_spread(basis, frames), ((0, 0), (0, 0), (0, 7)))[..., active]
    left, slopes = _imbalance(controls, loads)
    frames = _frames(_HEADING @ controls, pole)
    left, slopes = np.einsum("pij,pj->pi", frames, left), frames @ slopes[..., active]
    # Kinks may upset the balance across the rod. Its speed stays constant, and its ends stay put.
    rules = np.vstack([*slopes[:, normals], slopes[:, 0], seen[[0, -1], 0]])
    wanted = np.r_[-left[:, normals].ravel(), -left[:, 0], misses[[0, -1], 0]]
    units = 1 / np.maximum(np.linalg.norm(rules, axis=0), 1e-3)
    space, triangle = linalg.qr((rules * units).T)
    space, count = units[:, None] * space, len(rules)
    obeying = linalg.solve_triangular(triangle[:count], space[:, :count].T).T
    balanced, free, seen = obeying @ wanted, space[:, count:], seen[:, normals]
    misses = misses[:, normals] - seen @ balanced
    if not active[-1]:
        best = linalg.lstsq((seen @ free).reshape(misses.size, -1), misses.ravel(), 1e-13)[0]
        return _kinks.Estimate(balanced + free @ best, np.full((1, 1), np.inf))
    kinks = np.kron(_KINKS, np.eye(across))
    found = _kinks.estimate(misses, seen, free, obeying[:, : len(kinks)] @ kinks)
    return found._replace(step=balanced + found.step)
