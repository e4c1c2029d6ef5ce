"""Where a rig's parts are at a pose, and how to colour them, for drawing."""

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.hexapod import HexapodRig
from quake_description.rig import Rig

_ABOVE_DECK_M = 0.01
_BLUE, _GREEN, _RED = (0.2, 0.4, 1.0), (0.1, 0.75, 0.3), (0.95, 0.15, 0.1)


def actuator_lines_m(rig: Rig, pose: Array) -> Array:
    """The fixed and the moving end of each cable or leg, in the rig's frame."""
    if isinstance(rig, HexapodRig):
        turned_m = Rotation.from_euler("xyz", pose[3:]).apply(np.array(rig.platform_joints_m))
        return np.stack([rig.base_joints_m, turned_m + rig.home_m + pose[:3]], axis=1)
    assert isinstance(rig, CableRig)
    heights_m = np.full((len(rig.cables), 1), rig.rope.height_m)
    turned_m = Rotation.from_euler("z", pose[5]).apply(np.hstack([rig.attachments_m, heights_m]))
    return np.stack([np.hstack([rig.anchors_m, heights_m]), turned_m + (*pose[:2], 0)], axis=1)


def deck_centre_m(rig: Rig, pose: Array) -> Array:
    """Just above the deck, so that a path drawn there shows."""
    if isinstance(rig, HexapodRig):
        return pose[:3] + rig.home_m + (0, 0, 5 * _ABOVE_DECK_M)
    assert isinstance(rig, CableRig)
    return pose[:3] + (0, 0, rig.platform.deck_height_m + _ABOVE_DECK_M)


def tension_colour(rig: Rig, tension_n: float) -> tuple[float, float, float]:
    """Blue at the least allowed tension, green at the pretension, and red at the most."""
    assert isinstance(rig, CableRig)
    rope = rig.rope
    stops_n = rope.min_tension_n, max(rope.pretension_n, rope.min_tension_n + 1), rope.max_tension_n
    red, green, blue = (
        float(np.interp(tension_n, stops_n, channel))
        for channel in zip(_BLUE, _GREEN, _RED, strict=True)
    )
    return red, green, blue
