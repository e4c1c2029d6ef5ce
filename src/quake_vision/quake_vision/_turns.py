"""How far each camera has turned since a video began."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_vision._agreement import KNOCK_SIGMA_RAD, SIGMA_PER_BOUND
from quake_vision._clamps import Jump
from quake_vision.cameras import SIDES, Camera, Stereo

_UNSEEN_SHARE = 0.1  # of a turn: a camera also shifts on its mount
_NOTABLE_DEG = 0.005


class Turns:
    def __init__(self) -> None:
        self._turns = [Rotation.identity(), Rotation.identity()]
        self.notes: tuple[str, ...] = ()
        self.doubt_rad = 0.0
        self._pivot_px, self._roll_rad = np.zeros(2), 0.0

    def add(self, side: int, turn: Rotation, sigma_rad: float) -> None:
        """From the camera's old frame to its new one."""
        self._turns = [turn * own if i == side else own for i, own in enumerate(self._turns)]
        self.doubt_rad = math.hypot(self.doubt_rad, sigma_rad, _UNSEEN_SHARE * turn.magnitude())
        self.notes = tuple(
            f"The {name} camera has turned by {angle_deg:.2f}°, which is corrected for now. "
            "Calibrate again."
            for name, total in zip(SIDES, self._turns, strict=True)
            if (angle_deg := np.degrees(total.magnitude())) > _NOTABLE_DEG
        )

    def after(self, jump: Jump, focal_px: float) -> "Turns":
        """With a jump too. Until that is sure it is not named, and all of it is in doubt."""
        turns, angle_rad = copy(self), jump.turn.magnitude()
        unsure_rad = 0.0 if jump.sure else SIGMA_PER_BOUND * angle_rad
        turns.add(jump.side, jump.turn, math.hypot(jump.sigma_px / focal_px, unsure_rad))
        roll_rad = max(KNOCK_SIGMA_RAD, SIGMA_PER_BOUND * angle_rad)
        turns._pivot_px, turns._roll_rad = jump.pivot_px, math.hypot(self._roll_rad, roll_rad)
        if not jump.sure:
            turns.notes = self.notes
        return turns

    def rolled_px(self, view_px: Array) -> Array:
        """How far each point of the right view may have swung about the end that showed a turn."""
        return self._roll_rad * np.abs(view_px - self._pivot_px)[:, ::-1]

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
