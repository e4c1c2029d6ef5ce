"""How far each camera has turned since a video began."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from quake_vision.cameras import SIDES, Camera, Stereo

_UNSEEN_SHARE = 0.1  # of a turn: a camera also shifts on its mount
_NOTABLE_DEG = 0.005


class Turns:
    def __init__(self) -> None:
        self._turns = [Rotation.identity(), Rotation.identity()]
        self.notes: tuple[str, ...] = ()
        self.doubt_rad = 0.0

    def add(self, side: int, turn: Rotation, sigma_rad: float) -> None:
        """From the camera's old frame to its new one."""
        self._turns[side] = turn * self._turns[side]
        self.doubt_rad = math.hypot(self.doubt_rad, sigma_rad, _UNSEEN_SHARE * turn.magnitude())
        self.notes = tuple(
            f"The {name} camera has turned by {angle_deg:.2f}°, which is corrected for now. "
            "Calibrate again."
            for name, total in zip(SIDES, self._turns, strict=True)
            if (angle_deg := np.degrees(total.magnitude())) > _NOTABLE_DEG
        )

    def applied(self, stereo: Stereo) -> Stereo:
        """Points stay in the frame that the left camera had at first."""
        if not self.doubt_rad:
            return stereo
        left, right = map(_turned, (stereo.left, stereo.right), self._turns)
        return replace(stereo, left=left, right=right)


def _turned(camera: Camera, turn: Rotation) -> Camera:
    matrix = turn.as_matrix()
    return replace(
        camera, rotation=matrix @ camera.rotation, translation_m=matrix @ camera.translation_m
    )
