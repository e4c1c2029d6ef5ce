"""Anchor positions and cable offsets, fitted to a set of poses."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from quake_control.cable import dynamics
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import CableModel, cable_model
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
    model = cable_model(rig)
    cables = zip(model.lines_m, wound_m.T, tensions_n.T, strict=True)
    return [_fit_anchor(model, poses, *cable) for cable in cables]


def _fit_anchor(
    model: CableModel, poses: Array, line_m: Array, wound_m: Array, tensions_n: Array
) -> AnchorFit:
    """Least squares on l₀(anchor, pose, T) + wound − offset (m), over one cable's readings."""
    attachment_m = line_m[2:]

    def misses_m(unknowns_m: Array) -> Array:
        anchor_x_m, anchor_y_m, offset_m = unknowns_m
        trial_m = np.array([[anchor_x_m, anchor_y_m, *attachment_m]])
        paid_out_m = []
        for pose, tension_n in zip(poses, tensions_n, strict=True):
            (length_m,), _ = inverse(trial_m, *pose)
            paid_out_m.append(dynamics.unstretched_m(model, length_m, tension_n))
        return np.array(paid_out_m) + wound_m - offset_m

    guess_m = np.append(line_m[:2], 0.0)
    guess_m[2] = misses_m(guess_m).mean()
    fit = least_squares(misses_m, guess_m)
    if not np.linalg.cond(fit.jac) < _WORST_CONDITION:
        raise InputError("the poses are too close, or in a line. Spread them over the travel")
    variance_m2 = 2 * fit.cost / (len(poses) - 3)
    sensitivity = np.linalg.inv(fit.jac.T @ fit.jac)
    return AnchorFit(
        anchor_m=fit.x[:2],
        offset_m=float(fit.x[2]),
        sigma_m=float(np.sqrt(variance_m2 * np.trace(sensitivity[:2, :2]))),
        residual_m=float(np.sqrt(variance_m2)),
    )
