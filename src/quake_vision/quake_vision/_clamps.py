"""Watching a cable's clamped ends for a camera that turns, where the background shows nothing."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_vision import matching
from quake_vision._pair import Pair
from quake_vision._tips import Tip

_BEFORE, _AFTER = 3, 2  # frames for which an end must be still
_STILL_PX, _LEAST_JUMP_PX, _ALIKE_PX = 0.7, 1.5, 1.0
_LARGEST_RAD = np.radians(1)


class Clamps:
    """An end that is still, jumps in one view alone and is still again has not moved itself."""

    def __init__(self) -> None:
        self._ends: deque[list[list[Tip]]] = deque(maxlen=_BEFORE + _AFTER)

    def watch(self, pair: Pair) -> tuple[int, Rotation] | None:
        """The side that has just turned, and the turn from its old frame to its new one."""
        self._ends.append([[tip for tip in both if tip] for both in pair.ends])
        if len(self._ends) < _BEFORE + _AFTER:
            return None
        stays = [self._stays(0), self._stays(1)]
        if not 0 < len(stays[0]) == len(stays[1]):
            return None
        jumps_px = [places[:, 1] - places[:, 0] for places in stays]
        sizes_px = np.linalg.norm(jumps_px, axis=2)
        side, focal_px = int(sizes_px.mean(axis=1).argmax()), pair.stereo.left.focal_px
        if not (
            sizes_px[1 - side].max() < _STILL_PX
            and _LEAST_JUMP_PX < sizes_px[side].min() < _LARGEST_RAD * focal_px
            and np.ptp(jumps_px[side], axis=0).max() < _ALIKE_PX
        ):
            return None
        camera = (pair.stereo.left, pair.stereo.right)[side]
        rays = matching._rays(pair.frame, camera, stays[side].mean(axis=0) / focal_px)
        before, after = np.column_stack([rays, np.ones(2)])
        return side, Rotation.align_vectors(after, before)[0]

    def _stays(self, side: int) -> Array:
        """For each end that was still both before and after: those two places."""
        stays, rounded = [], False
        for tip in self._ends[-1][side] if all(ends[side] for ends in self._ends) else ():
            seen = [np.array([other.pixel for other in ends[side]]) for ends in self._ends]
            track = np.array([own[np.hypot(*(own - tip.pixel).T).argmin()] for own in seen])
            parts = track[:_BEFORE], track[_BEFORE:]
            if max(np.ptp(part, axis=0).max() for part in parts) < _STILL_PX:
                stays.append([part.mean(axis=0) for part in parts])
                rounded |= tip.round
        # One blunt end may be where something has come to hide the cable.
        return np.reshape(stays if rounded or len(stays) > 1 else [], (-1, 2, 2))
