"""A harness's rigidities, from bench tests and from its hanging shape."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import integrate, interpolate, optimize, special

from quake_description.arrays import Array
from quake_description.errors import InputError

_LARGEST_DEFLECTION = 0.95  # of the length
_WORST_UNCERTAINTY = 0.25
_SHAPE_DEGREE, _SHAPE_SAMPLES, _LEAST_SHAPE_POINTS = 14, 400, 20
_INDEPENDENT_POINTS = 20  # neighbouring points of a measured centerline err alike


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
    """EI from any stretch of a naturally straight harness at rest, however its ends are held.

    The balance of moments, integrated twice along the measured curve, is linear in 1/EI and in the
    unknown force and moment at the first point. Raises `InputError`.
    """
    _require_positive(mass_kg_m, "the mass per metre")
    steps_m = np.linalg.norm(np.diff(points_m, axis=0), axis=1)
    if len(points_m) < _LEAST_SHAPE_POINTS or not steps_m.all():
        raise InputError(f"at least {_LEAST_SHAPE_POINTS} distinct points, in order, are needed")
    along = np.append(0, np.cumsum(steps_m)) / steps_m.sum()
    series = chebyshev.chebfit(2 * along - 1, points_m - points_m[0], _SHAPE_DEGREE)
    smooth = chebyshev.chebval(np.linspace(-1, 1, _SHAPE_SAMPLES), series).T
    arc_m = np.append(0, np.cumsum(np.linalg.norm(np.diff(smooth, axis=0), axis=1)))
    tangents = np.gradient(smooth, arc_m, axis=0, edge_order=2)

    def integral(values: Array) -> Array:
        return integrate.cumulative_trapezoid(values, arc_m, axis=0, initial=0)

    axes = [np.broadcast_to(axis, smooth.shape) for axis in np.eye(3)]
    weight = integral(np.cross(arc_m[:, None] * tangents, mass_kg_m * gravity_m_s2))
    moments = [*axes, *(np.cross(smooth, axis) for axis in axes), weight]
    columns = [*axes, *map(integral, axes)]
    columns += [integral(integral(np.cross(moment, tangents))) for moment in moments]
    design = np.reshape(columns, (len(columns), -1)).T
    # Only what the ends' loads cannot imitate tells of the weight.
    both = np.column_stack([design[:, -1], smooth.ravel()])
    effect, shape = (both - design[:, :-1] @ np.linalg.lstsq(design[:, :-1], both, 1e-9)[0]).T
    compliance = float(effect @ shape / max(effect @ effect, 1e-300))
    spread_m = math.sqrt(np.mean((shape - compliance * effect) ** 2))
    sigma = spread_m / math.sqrt(max(_INDEPENDENT_POINTS * np.mean(effect**2), 1e-300))
    value = 1 / compliance if compliance > 0 else math.nan
    cause = "its weight hardly bends it. Let more of it hang out, and check which way is down"
    return _trusted(Rigidity(value, sigma * value**2, spread_m), cause)


def _require_positive(value: float, name: str) -> None:
    if not 1e-6 <= value <= 1e3:
        raise InputError(f"{name} is {value:g}, but must be from 1e-6 to 1000")


def _trusted(found: Rigidity, cause: str) -> Rigidity:
    if not found.sigma_n_m2 < _WORST_UNCERTAINTY * found.value_n_m2:
        raise InputError(f"the rigidity is uncertain by over {_WORST_UNCERTAINTY:.0%}: {cause}")
    return found
