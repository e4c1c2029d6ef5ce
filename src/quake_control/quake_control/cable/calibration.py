"""Anchor positions and cable offsets, fitted to a set of poses."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from quake_control.cable import dynamics
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import InputError

_LEAST_POSES = 6
_WORST_CONDITION = 2000.0


class AnchorFit(NamedTuple):
    """`offset_m` is the cable paid out at a winch reading of zero. `sigma_m` is of the anchor."""

    anchor_m: Array
    offset_m: float
    sigma_m: float
    residual_m: float


def fit_anchors(rig: CableRig, poses: Array, wound_m: Array, tensions_n: Array) -> list[AnchorFit]:
    """`poses` has rows of x, y and yaw; the others a column for each cable. Raises `InputError`."""
    if len(poses) < _LEAST_POSES:
        raise InputError(f"there are {len(poses)} poses, but at least {_LEAST_POSES} are needed")
    model, fits = cable_model(rig), []
    for line_m, wound, tensions in zip(model.lines_m, wound_m.T, tensions_n.T, strict=True):

        def misses(x: Array, clip_m: Array = line_m[2:], data: tuple = (wound, tensions)) -> Array:
            line = np.array([[*x[:2], *clip_m]])
            lengths_m = [inverse(line, *pose)[0][0] for pose in poses]
            free_m = [
                dynamics.unstretched_m(model, *pair)
                for pair in zip(lengths_m, data[1], strict=True)
            ]
            return np.array(free_m) + data[0] - x[2]

        guess = np.append(line_m[:2], 0.0)
        fit = least_squares(misses, guess + np.eye(3)[2] * misses(guess).mean())
        if not np.linalg.cond(fit.jac) < _WORST_CONDITION:
            raise InputError("the poses are too close, or in a line. Spread them over the travel")
        variance = 2 * fit.cost / (len(poses) - 3)
        sigma_m = np.sqrt(variance * np.trace(np.linalg.inv(fit.jac.T @ fit.jac)[:2, :2]))
        fits.append(AnchorFit(fit.x[:2], float(fit.x[2]), float(sigma_m), float(np.sqrt(variance))))
    return fits
