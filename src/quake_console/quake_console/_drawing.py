"""The rig as the page draws it: lines and a deck, in the rig's frame."""

from typing import Any

import numpy as np

from quake_description.arrays import Array
from quake_description.geometry import actuator_lines_m, tension_colour
from quake_description.rig import Rig


def drawing(rig: Rig, pose: Array, tensions_n: Array) -> dict[str, Any]:
    """Each of `base`'s corners is joined to the deck's corner above it."""
    lines_m = actuator_lines_m(rig, pose)
    drawn: dict[str, Any] = {"lines": lines_m, "deck": lines_m[:, 1], "base": [], "colours": []}
    if corners_m := rig._deck_corners_m(pose):
        drawn["deck"], drawn["base"] = corners_m
    if rig.has_cables:
        drawn["colours"] = [tension_colour(rig, tension_n) for tension_n in tensions_n]
    return {name: np.round(values, 4).tolist() for name, values in drawn.items()}
