"""A harness's rigidities, from bench tests and from its hanging shape."""

import math
from typing import NamedTuple

import numpy as np
from scipy import interpolate, optimize, special

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_sim.harness import _elastica

_LARGEST_DEFLECTION = 0.95  # of the length
_WORST_UNCERTAINTY = 0.25
_LEAST_SHAPE_POINTS, _MOST_SHAPE_POINTS = 10, 400
_SHAPE_LENGTHS_M = (1e-3, 100.0)
_MOST_BENDING_LENGTHS = 30  # beyond which the fit is too coarse for the bend at a clamp
_LEAST_BEND = 8  # over the residual. Noise on a straight line can pass for a slight buckle
_WORST_SHAPE_MISS = 0.04  # of the shape's size
_WORST_SHAPE_UNCERTAINTY = 0.4  # kinks alone leave 10 to 30 % in most poses of a real cable


class Rigidity(NamedTuple):
    """With its standard error, and the RMS misfit in the unit of what was measured."""

    value_n_m2: float
    sigma_n_m2: float
    residual: float


def bending(loads_n: Array, deflections_m: Array, length_m: float) -> Rigidity:
    """EI from a level cantilever's tip deflection under dead loads, by the exact elastica.

    For a tip angle φ, with m = (1 + sin φ) / 2 and sin ψ = 1 / √(2m), the load P (N) and the
    deflection δ (m) follow from
        √(P L² / EI) = K(m) − F(ψ, m)
        δ / L = 1 − 2 (E(m) − E(ψ, m)) / √(P L² / EI)
    Deflections count from where the tip rests unloaded. Raises `InputError`.
    """
    _require_positive(length_m, "the length")
    bent = np.abs(deflections_m) / length_m
    if bent.max() >= _LARGEST_DEFLECTION:
        raise InputError(
            f"a deflection of {bent.max() * length_m:g} m is over {_LARGEST_DEFLECTION:.0%} of the "
            f"length, {length_m:g} m. Are both in metres?"
        )
    sign = np.sign(loads_n @ deflections_m)
    if not sign:
        raise InputError("no row has both a load and a deflection")
    angles_rad = np.linspace(0, math.pi / 2, 600)[1:-1]
    modulus = (1 + np.sin(angles_rad)) / 2
    amplitude = np.arcsin(np.sqrt(0.5 / modulus))
    root = special.ellipk(modulus) - special.ellipkinc(amplitude, modulus)
    sag = 1 - 2 * (special.ellipe(modulus) - special.ellipeinc(amplitude, modulus)) / root
    elastica = interpolate.CubicSpline(np.append(0, root**2), np.append(0, sag))

    def misses_m(logarithm: Array) -> Array:
        load = np.minimum(np.abs(loads_n) * length_m**2 / np.exp(logarithm), root[-1] ** 2)
        return sign * np.sign(loads_n) * length_m * elastica(load) - deflections_m

    guess = math.log(_linear_bending_n_m2(loads_n, deflections_m, length_m))
    found = optimize.least_squares(misses_m, [guess], xtol=1e-14, ftol=1e-14, gtol=None)
    spread_m = math.sqrt(2 * found.cost / max(len(loads_n) - 1, 1))
    value = math.exp(found.x[0])
    sigma = value * spread_m / max(float(np.linalg.norm(found.jac)), 1e-300)
    return _trusted(Rigidity(value, sigma, spread_m), "the deflection does not follow the load")


def _linear_bending_n_m2(loads_n: Array, deflections_m: Array, length_m: float) -> float:
    """PL³/3δ, which overestimates EI once the deflection is large."""
    return float(length_m**3 / 3 * (loads_n @ loads_n) / abs(loads_n @ deflections_m))


def torsion(twists_rad: Array, torques_n_m: Array, length_m: float) -> Rigidity:
    """GJ = L dT/dθ in N m², by least squares, whatever the zeros. Raises `InputError`."""
    _require_positive(length_m, "the length")
    twists_rad, torques_n_m = twists_rad - twists_rad.mean(), torques_n_m - torques_n_m.mean()
    if len(twists_rad) < 3 or not np.ptp(twists_rad):
        raise InputError("at least 3 rows, with different twists, are needed")
    slope = float(twists_rad @ torques_n_m / (twists_rad @ twists_rad))
    spread = math.sqrt(np.sum((torques_n_m - slope * twists_rad) ** 2) / (len(twists_rad) - 2))
    sigma = spread / float(np.linalg.norm(twists_rad))
    found = Rigidity(abs(slope) * length_m, sigma * length_m, spread)
    return _trusted(found, "the torque does not follow the twist")


def hanging(points_m: Array, gravity_m_s2: Array, mass_kg_m: float) -> Rigidity:
    """EI from any stretch of a harness at rest, however its ends are held.

    The heavy elastica is fitted to the points, with unknown end loads and attitude. The standard
    error covers their noise and the harness's kinks. The residual is their RMS distance from a rod
    with no kinks. Raises `InputError`.
    """
    _require_positive(mass_kg_m, "the mass per metre")
    _require_positive(float(np.linalg.norm(gravity_m_s2)), "gravity")
    points_m, length_m = _shape_to_fit(points_m)
    found = _elastica.fit(points_m, gravity_m_s2)
    heaviness, sigma = found.heaviness_1_m3, found.sigma_1_m3
    miss_m = math.sqrt(np.sum((found.nearest_m - points_m) ** 2) / len(points_m))
    most_m = _WORST_SHAPE_MISS * float(np.linalg.norm(np.ptp(points_m, axis=0)))
    if not miss_m < most_m:
        raise InputError(
            f"no rod at rest was found within {most_m:.2g} m of the points, "
            f"which is {_WORST_SHAPE_MISS:.0%} of the shape's size. Give them in order, along a "
            "stretch that touches nothing"
        )
    sizes_m = np.linalg.svd(points_m - points_m.mean(axis=0), compute_uv=False)
    if (bend_m := math.hypot(*sizes_m[1:]) / math.sqrt(len(points_m))) <= _LEAST_BEND * miss_m:
        raise InputError(
            f"it is too straight: it bends by {bend_m:.2g} m RMS, which is not {_LEAST_BEND} times "
            f"its noise and kinks, {miss_m:.2g} m. Let more of it hang out sideways"
        )
    shows = found.settled and sigma < _WORST_SHAPE_UNCERTAINTY * abs(heaviness)
    if shows and abs(heaviness) * length_m**3 > _MOST_BENDING_LENGTHS**3:
        raise InputError(
            f"it hangs like a chain: it is over {_MOST_BENDING_LENGTHS} times as long as "
            "∛(EI / weight per metre). Give a shorter stretch, which leaves a clamp sideways"
        )
    if shows and heaviness < 0:
        raise InputError(
            "no positive rigidity fits: check which way is down. If it hangs like a chain, give a "
            "shorter stretch, which leaves a clamp sideways"
        )
    if not shows:
        raise InputError(
            f"the rigidity is uncertain by over {_WORST_SHAPE_UNCERTAINTY:.0%}: noise and kinks "
            "hide how its weight and its stiffness share the bending. Let more of it hang out "
            "sideways, give more points, and check which way is down"
        )
    value = mass_kg_m * float(np.linalg.norm(gravity_m_s2)) / heaviness
    return Rigidity(value, value * sigma / heaviness, miss_m)


def _shape_to_fit(points_m: Array) -> tuple[Array, float]:
    """Without repeats, and averaged in groups if there are very many. Also gives their length."""
    if np.ndim(points_m) != 2 or np.shape(points_m)[1] != 3 or not np.isfinite(points_m).all():
        raise InputError("each point needs a finite x, y and z")
    points_m = np.asarray(points_m, float)
    points_m = points_m[np.diff(points_m, axis=0, prepend=np.inf).any(axis=1)]
    if (count := len(np.unique(points_m, axis=0))) < _LEAST_SHAPE_POINTS:
        raise InputError(
            f"there are {count} distinct points, but at least {_LEAST_SHAPE_POINTS} are needed"
        )
    if len(points_m) > _MOST_SHAPE_POINTS:
        groups = np.array_split(points_m, _MOST_SHAPE_POINTS)
        points_m = np.array([group.mean(axis=0) for group in groups])
    length_m = float(np.linalg.norm(np.diff(points_m, axis=0), axis=1).sum())
    least_m, most_m = _SHAPE_LENGTHS_M
    if not least_m <= length_m <= most_m:
        raise InputError(
            f"the shape is {length_m:.4g} m long, but must be from {least_m:g} to {most_m:g} m. "
            "Are the points in metres, and in order?"
        )
    return points_m, length_m


def _require_positive(value: float, name: str) -> None:
    if not 1e-6 <= value <= 1e3:
        raise InputError(f"{name} is {value:g}, but must be from 1e-6 to 1000")


def _trusted(found: Rigidity, cause: str) -> Rigidity:
    if not found.sigma_n_m2 < _WORST_UNCERTAINTY * found.value_n_m2:
        raise InputError(f"the rigidity is uncertain by over {_WORST_UNCERTAINTY:.0%}: {cause}")
    return found
