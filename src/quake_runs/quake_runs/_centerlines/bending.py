"""How tightly a centerline bends, found from its points so that noise cannot pass for a kink."""

import numpy as np

from quake_description.arrays import Array

_UNSURE = 3.0  # times a pair's median uncertainty
_DIAMETERS = 4.0


def arc_m(points_m: Array) -> Array:
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(points_m, axis=0), axis=1)))


def least_radius_m(points_m: Array, diameter_m: float, sigma_m: Array | None = None) -> float:
    """Of the circles through three points about four diameters apart. NaN if there is none.

    Points that are far less sure than the others are left out.
    """
    spacing_m = arc_m(points_m)[-1] / (len(points_m) - 1)
    apart = max(round(_DIAMETERS * diameter_m / spacing_m), 1) if spacing_m else len(points_m)
    if len(points_m) <= 2 * apart:
        return np.nan
    if sigma_m is not None:
        points_m = np.where((sigma_m > _UNSURE * np.median(sigma_m))[:, None], np.nan, points_m)
    first, middle, last = points_m[: -2 * apart], points_m[apart:-apart], points_m[2 * apart :]
    sides_m = np.linalg.norm([middle - first, last - middle, last - first], axis=2)
    doubled_areas_m2 = np.linalg.norm(np.cross(middle - first, last - first), axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        radii_m = sides_m.prod(axis=0) / (2 * doubled_areas_m2)
    radii_m = radii_m[np.isfinite(radii_m)]
    return float(radii_m.min()) if radii_m.size else np.nan
