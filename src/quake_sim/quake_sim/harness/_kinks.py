"""Least squares whose misses have two causes: noise in the points, and kinks in the cable.

A kink is natural curvature, which moves whole stretches of a cable at once. Taken for noise it
would give a standard error several times too small.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, special

from quake_description.arrays import Array

# The largest effect of the kinks on the points, over that of the noise.
_RATIOS = np.logspace(-3, 5, 41)[:, None]
# Points from a fitted curve, as the cameras' are, err alike. Only the longest waves of their misses
# are independent, and the absence of shorter ones must not pass for an absence of noise.
_WAVES = 20
_WATCHED = 4
_ROUNDING = 1e-8


class Estimate(NamedTuple):
    step: Array
    covariance: Array  # of the last few unknowns


def estimate(misses: Array, seen: Array, free: Array, kinked: Array) -> Estimate:
    """The step of the unknowns that explains the `misses`, of which each point has a row.

    `seen` maps a step to the misses. A step is `free` times any vector, plus `kinked` times a
    random one. The ratio of kinks to noise is not known, so each counts by its likelihood.
    """
    waves = np.linalg.qr(legendre.legvander(np.linspace(-1, 1, len(misses)), _WAVES - 1))[0].T
    misses, seen = (np.concatenate(np.tensordot(waves, rows, 1)) for rows in (misses, seen))
    basis, triangle = linalg.qr(seen @ free, mode="economic")
    plain = free @ linalg.pinv(triangle, rtol=1e-13) @ basis.T
    left, moved = misses - basis @ (basis.T @ misses), seen @ kinked
    modes, sizes, causes = linalg.svd(
        moved - basis @ (basis.T @ moved), full_matrices=False, lapack_driver="gesvd"
    )
    effects, parts = kinked - plain @ moved, modes.T @ left
    priors, spare = (_RATIOS / sizes[0]) ** 2, len(misses) - free.shape[1]
    noise_shares = 1 / (1 + priors * sizes**2)
    squares = noise_shares @ parts**2 + _ROUNDING**2
    weights = special.softmax((np.log(noise_shares).sum(axis=1) - spare * np.log(squares)) / 2)
    steps = (priors * noise_shares * sizes * parts) @ causes @ effects.T
    step, noises = weights @ steps, weights * squares / (spare - 2)
    last, apart = effects[-_WATCHED:], (steps - step)[:, -_WATCHED:]
    shown = last @ causes.T
    hidden, kinks = last - shown @ causes, noises * priors[:, 0]
    covariance = (
        noises.sum() * plain[-_WATCHED:] @ plain[-_WATCHED:].T
        + (shown * (kinks @ noise_shares)) @ shown.T
        + kinks.sum() * hidden @ hidden.T
        + (apart.T * weights) @ apart
    )
    return Estimate(step + plain @ misses, covariance)
