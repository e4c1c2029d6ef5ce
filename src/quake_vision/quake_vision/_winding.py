"""One smooth twist through the lines of stripes, and where it can be trusted.

Each line is the twist plus an offset of its own. Where lines run side by side the offsets are
measured. Across a gap they are known only if they fit evenly spaced stripes beyond doubt.
"""

import math

import numpy as np

from quake_description.arrays import Array
from quake_vision._stripes import Sightings

_KNOT_ROWS = 4
# How much the twist's slope wanders from one row to the next, and more by the centerline's turn.
_WANDER_RAD, _WANDER_IN_BENDS = 4e-4, 0.02
_ALIKE = 5.0  # sightings whose errors count as one
# Each pitch is tried strictly, and then leniently. A lenient trial can only cast doubt.
_MOST_STRIPES = 8
_PITCHES_RAD = np.tile(math.tau / np.arange(1, _MOST_STRIPES + 1), 2)
_FITS = np.repeat([3.0, 4.0], _MOST_STRIPES)  # an offset's miss, over its standard error
_SURE = 7.0  # a pitch, over an offset's standard error
_WORST_OFFSET_RAD, _WORST_SIGMA_RAD = math.radians(30), math.radians(2.65)
_RIVAL = 0.1  # of the sightings
_NEAR_ROWS = 3
_LONGEST_GAP, _LEAST_COVERAGE = 0.55, 0.15  # of the length


def winding(
    found: Sightings, facing_rad: Array, turns_rad: Array, clear: np.ndarray, radius_px: float
) -> Array:
    """The twist of each row, up to a constant. NaN where it is uncertain."""
    count, lines = len(facing_rad), found.lines.max() + 1
    knots = np.arange(0, count + _KNOT_ROWS - 1, _KNOT_ROWS)
    basis = np.maximum(1 - np.abs(np.arange(count)[:, None] - knots) / _KNOT_ROWS, 0)
    design = np.hstack([basis[found.rows], np.eye(lines)[found.lines]])
    angles_rad, own = facing_rad[found.rows] + found.angles_rad, slice(knots.size, None)
    bends = np.diff(np.eye(knots.size, design.shape[1]), 2, axis=0)
    bends /= np.hypot(_WANDER_RAD, _WANDER_IN_BENDS * turns_rad[knots[1:-1], None])
    prior = bends.T @ bends / _KNOT_ROWS**3 + 1e-6 * np.eye(design.shape[1])
    bias_rad = 0.01 + 0.1 / radius_px  # what a whole line may be off by

    def solve(weights: Array, offsets_rad: Array) -> tuple[Array, Array]:
        """With the offsets that are not NaN known to within `bias_rad`."""
        known = np.append(np.zeros(knots.size), np.isfinite(offsets_rad)) / bias_rad**2
        weighted, wanted = design.T * weights, np.zeros(known.size)
        wanted[own] = known[own] * np.nan_to_num(offsets_rad)
        covariance = np.linalg.inv(weighted @ design + prior + np.diag(known))
        return covariance @ (weighted @ angles_rad + wanted), covariance

    def reweighted(solution: Array) -> Array:
        return stated / (1 + ((angles_rad - design @ solution) / (2 * found.sigmas_rad)) ** 2) ** 2

    stated = 1 / (_ALIKE * found.sigmas_rad**2)
    offsets_rad = np.full(lines, np.nan)
    offsets_rad[np.bincount(found.lines, stated * found.proven).argmax()] = 0
    weights = reweighted(solve(stated, offsets_rad)[0])
    solution, covariance = solve(weights, offsets_rad)
    trials_rad, solutions = _snap(solution, covariance, offsets_rad, bias_rad)
    away_rad = solutions[:, : knots.size] @ basis.T - facing_rad
    offsets_rad = _likeliest(trials_rad, found, away_rad, clear, radius_px)
    used = np.isfinite(offsets_rad)[found.lines] | found.proven
    solution = solve(weights * used, offsets_rad)[0]
    solution, covariance = solve(reweighted(solution) * used, offsets_rad)
    variances = np.sum(basis @ covariance[: knots.size, : knots.size] * basis, axis=1)
    sure = (variances - variances.min() < _WORST_SIGMA_RAD**2) & _spanned(found.rows[used], count)
    return np.where(sure & (sure.mean() >= _LEAST_COVERAGE), basis @ solution[: knots.size], np.nan)


def _spanned(rows: np.ndarray, count: int) -> np.ndarray:
    """The rows that are near one of these, or in a gap that is not too long."""
    rows, each = np.unique(rows), np.arange(count)
    gaps = np.r_[np.inf, np.diff(rows), np.inf][np.searchsorted(rows, each)]
    return (gaps <= _LONGEST_GAP * count) | (np.abs(each[:, None] - rows).min(axis=1) <= _NEAR_ROWS)


def _likeliest(
    trials_rad: Array, found: Sightings, away_rad: Array, clear: np.ndarray, radius_px: float
) -> Array:
    """The offsets of the pitch that explains most sightings, and foretells fewest that are missing.

    `away_rad` is, for each pitch and row, the angle from the cameras to one stripe.
    """
    zone_rad = min(math.radians(45), math.acos(min(4 / radius_px, 0.85)))
    snapped, each = np.isfinite(trials_rad)[:, found.lines], np.arange(clear.size)
    foretold = np.floor((zone_rad - away_rad) / _PITCHES_RAD[:, None])
    foretold -= np.floor((-zone_rad - away_rad) / _PITCHES_RAD[:, None])
    between = each >= np.where(snapped, found.rows, clear.size).min(axis=1)[:, None]
    between &= each <= np.where(snapped, found.rows, 0).max(axis=1)[:, None]
    missing = 2 * np.sum(foretold * (between & clear), axis=1)
    missing -= np.sum(snapped & (np.abs(found.angles_rad) < zone_rad), axis=1)
    scores = snapped.sum(axis=1) - np.maximum(missing, 0)
    best = scores[:_MOST_STRIPES].argmax()
    # An offset is in doubt if a pitch that does nearly as well would give another.
    rivals_rad = trials_rad[scores >= scores[best] - _RIVAL * snapped[best].sum()]
    doubted = (np.abs(rivals_rad - trials_rad[best]) > 1e-6).any(axis=0)
    return np.where(doubted, np.nan, trials_rad[best])


def _snap(
    solution: Array, covariance: Array, offsets_rad: Array, bias_rad: float
) -> tuple[Array, Array]:
    """For each pitch, the offsets that are surely multiples of it, and the solution given them.

    The best known offset is rounded first, and sharpens the rest.
    """
    each, first = np.arange(_PITCHES_RAD.size), solution.size - offsets_rad.size
    solutions, trials_rad = np.tile(solution, (each.size, 1)), np.tile(offsets_rad, (each.size, 1))
    shared, waiting = np.tile(covariance[first:], (each.size, 1, 1)), np.isnan(trials_rad)
    most_rad = np.minimum(_PITCHES_RAD / _SURE, _WORST_OFFSET_RAD)
    for _ in range(offsets_rad.size - 1):
        variances = np.where(waiting, shared[..., first:].diagonal(0, 1, 2), np.inf)
        line = variances.argmin(axis=1)
        variance, offset_rad = variances[each, line] + bias_rad**2, solutions[each, first + line]
        miss_rad = _PITCHES_RAD * np.rint(offset_rad / _PITCHES_RAD) - offset_rad
        fits = (variance < most_rad**2) & (miss_rad**2 < _FITS**2 * variance)
        row = shared[each, line]
        gain = row * (fits / variance)[:, None]
        solutions += gain * miss_rad[:, None]
        shared -= gain[:, first:, None] * row[:, None]
        trials_rad[each, line] = np.where(fits, offset_rad + miss_rad, np.nan)
        waiting[each, line] = False
    return trials_rad, solutions
