"""Where a rig's parts are at a pose, and how to colour them, for drawing."""

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.rig import Rig

_ABOVE_DECK_M = 0.01
_BLUE, _GREEN, _RED = (0.2, 0.4, 1.0), (0.1, 0.75, 0.3), (0.95, 0.15, 0.1)


def actuator_lines_m(rig: Rig, pose: Array) -> Array:
    """The fixed and the moving end of each cable or leg, in the rig's frame."""
    fixed_m, own_m = rig._actuator_ends_m
    platform = rig._platform_pose(pose)
    moving_m = Rotation.from_euler("xyz", platform[3:]).apply(own_m) + platform[:3]
    return np.stack([fixed_m, moving_m], axis=1)


def deck_centre_m(rig: Rig, pose: Array) -> Array:
    """Just above the deck, so that a path drawn there shows."""
    return pose[:3] + rig._deck_top_m + (0, 0, _ABOVE_DECK_M)


def tension_colour(rig: Rig, tension_n: float) -> tuple[float, float, float]:
    """Blue at the least allowed tension, green at the pretension, and red at the most."""
    red, green, blue = (
        float(np.interp(tension_n, rig._tension_stops_n, channel))
        for channel in zip(_BLUE, _GREEN, _RED, strict=True)
    )
    return red, green, blue
