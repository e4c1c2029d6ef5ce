"""Whether an end hangs free, which fixes the force along the rod and so sharpens its rigidity."""

import numpy as np
from scipy import special

from quake_description.arrays import Array

# The likely force at the last point measured, over the weight of what was measured. A free end may
# reach a little further.
_HELD, _OVERHANG, _SIDEWAYS = 0.5, 0.05, 1e-3
_MOST_MOMENT = 0.2


def weight(loads: Array, covariance: Array, moments: Array) -> tuple[float, float]:
    """The rod's weight and its standard error, over both ends held and either one free.

    `loads` are the level and upward forces at the first end, then the weight. Each case counts by
    how well it foretells those forces. An end with much of the largest of the `moments` is held.
    """
    count, size = len(loads) - 1, abs(loads[-1]) + np.sqrt(covariance[-1, -1])
    free = np.append(np.full(count - 1, _SIDEWAYS), _OVERHANG)
    cases = []
    ends = [end for end in (0, 1) if moments[-end] < _MOST_MOMENT * moments.max()]
    for place in (0.5, *ends):
        held = place not in ends
        spread = np.full(count, _HELD) if held else free
        to_force = np.eye(count, count + 1)
        to_force[-1, -1] = place
        force, shared = to_force @ loads, to_force @ covariance
        doubt = shared @ to_force.T + np.diag((size * spread) ** 2)
        inverse = np.linalg.pinv(doubt, hermitian=True)
        gain = np.zeros(count) if held else inverse @ shared[:, -1]
        evidence = -(force @ inverse @ force + np.linalg.slogdet(doubt)[1]) / 2
        variance = max(covariance[-1, -1] - gain @ shared[:, -1], 0)
        cases.append((evidence + np.log(1 + held), loads[-1] - gain @ force, variance))
    evidences, values, variances = np.transpose(cases)
    shares = special.softmax(evidences)
    mean = shares @ values
    return float(mean), float(np.sqrt(shares @ (variances + (values - mean) ** 2)))
