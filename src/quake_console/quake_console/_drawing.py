"""The rig as the page draws it: lines and a deck, in the rig's frame."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.geometry import actuator_lines_m, deck_centre_m, tension_colour
from quake_description.rig import Rig

_SQUARE = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) / 2


def drawing(rig: Rig, pose: Array, tensions_n: Array) -> dict[str, Any]:
    """Each of `base`'s corners is joined to the deck's corner above it."""
    lines_m = actuator_lines_m(rig, pose)
    drawn: dict[str, Any] = {"lines": lines_m, "deck": lines_m[:, 1], "base": [], "colours": []}
    if isinstance(rig, CableRig):
        corners_m = Rotation.from_euler("z", pose[5]).apply(rig.platform.side_m * _SQUARE)
        drawn["deck"] = corners_m + deck_centre_m(rig, pose)
        drawn["base"] = corners_m + np.append(pose[:2], rig.rope.height_m)
        drawn["colours"] = [tension_colour(rig, tension_n) for tension_n in tensions_n]
    return {name: np.round(values, 4).tolist() for name, values in drawn.items()}
