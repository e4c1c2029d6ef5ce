"""What a table with no horizontal draw wires knows of its place.

It takes the place where it starts for home. If that is wrong, then as it moves its cables' lengths
come to fit no pose, since the cables swing through other angles than it believes.
"""

import math

import numpy as np

from quake_control.cable.kinematics import forward, inverse
from quake_control.cable.model import cable_model
from quake_description.cable import CableRig

REMEDY = "Put the platform on its home marks, and start the rig again"
_SHARE_OF_ONE_CABLE = 1 / 3  # of an error in one cable's length, that shows as the RMS misfit
_NUDGE_M = 0.01


def most_misfit_m(rig: CableRig) -> float:
    """With no draw wires this trip alone sees a cable slip, so it is held tighter."""
    share = 1.0 if rig.sensors._level_wires_m.size else _SHARE_OF_ONE_CABLE
    return share * rig.trips.disagreement_m


def unseen_offset_m(rig: CableRig) -> float:
    """How far from home along an axis it can start, and cross its travel with no trip."""
    model, offsets_m = cable_model(rig), []

    def lengths_m(pose: np.ndarray) -> np.ndarray:
        return inverse(model.lines_m, *pose)[0]

    for axis in np.flatnonzero(rig.travel_m[:2]):
        for way in np.outer((1, -1), np.eye(3)[axis]):
            start, edge = _NUDGE_M * way, rig.travel_m[axis] * way
            believed_m = lengths_m(0 * way) + lengths_m(edge) - lengths_m(start)
            _, misfit_m = forward(model.lines_m, believed_m, edge, model.freedoms)
            offsets_m.append(_NUDGE_M * most_misfit_m(rig) / max(misfit_m, 1e-12))
    return worst_m if (worst_m := max(offsets_m)) < max(rig.travel_m) else math.inf
