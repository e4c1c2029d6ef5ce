"""Films of a shaken cable, by cameras that may be knocked or out of step."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_sim.harness._twin_cameras import stripe_marks
from quake_sim.harness.render import Look, Renderer
from quake_vision.cameras import Camera, Image, Stereo

_SPOTS, _SPOT_PX, _SPOT_LEVEL = 60, 3.0, 60.0


@dataclass(frozen=True)
class Shaken:
    """A cable in the left optical frame, each of whose points sways by its row of `sway_m`."""

    rest_m: Array
    radius_m: float
    sway_m: Array | float = 0.0
    frequency_hz: float = 0.0
    phase_rad: float = 0.0

    def points_m(self, time_s: float) -> Array:
        swing = np.sin(2 * np.pi * self.frequency_hz * time_s + self.phase_rad)
        return self.rest_m + swing * self.sway_m

    def moving(self, speed_m_s: float, random: np.random.Generator) -> "Shaken":
        """At 2 to 3 Hz in any direction: all of it, or with its first end clamped."""
        frequency_hz, u = random.uniform(2, 3), np.linspace(0, 1, len(self.rest_m))
        shares = u**2 * (3 - 2 * u) if random.random() < 0.7 else u**0
        sway_m = np.outer(shares, any_direction(random)) * speed_m_s / (2 * np.pi * frequency_hz)
        return Shaken(
            self.rest_m, self.radius_m, sway_m, frequency_hz, random.uniform(0, 2 * np.pi)
        )


@dataclass(frozen=True)
class Mishap:
    """One camera is turned about its own axes, and the right one is exposed late."""

    side: int = 1
    knock_rad: Array = field(default_factory=lambda: np.zeros(3))
    skew_s: float = 0.0


class Studio:
    def __init__(self, stereo: Stereo) -> None:
        # Each view is of its own moment, so each has a renderer, whose other picture is tiny.
        self.stereo, unused = stereo, replace(stereo.right, size=(8, 8))
        self._renderers = [
            Renderer(Stereo(camera, unused), seed)
            for seed, camera in enumerate((stereo.left, stereo.right))
        ]

    def pictures(
        self, cable: Shaken, time_s: float, mishap: Mishap, *, room: bool = False
    ) -> tuple[Image, Image]:
        """With `room`, a still wall with spots on it is behind the cable."""
        images: list[Image] = []
        for side, camera in enumerate((self.stereo.left, self.stereo.right)):
            turn = Rotation.from_rotvec(mishap.knock_rad @ camera.rotation * (side == mishap.side))
            points_m = cable.points_m(time_s + side * mishap.skew_s)
            points_m = turn.apply(points_m - camera.centre_m) + camera.centre_m
            headings = np.gradient(points_m, axis=0)
            headings /= np.linalg.norm(headings, axis=1, keepdims=True)
            marks = stripe_marks(headings, np.linspace(0, 2, len(points_m)))
            images.append(self._renderers[side].render(points_m, marks, cable.radius_m, Look())[0])
            if room:
                _add_spots(images[-1], camera, turn, points_m, cable.radius_m)
        return images[0], images[1]

    def empty_room(self) -> tuple[Image, Image]:
        """Before any mishap, with the cable far above the pictures."""
        away_m = np.linspace([-0.1, -2, 1], [0.1, -2, 1.1], 8)
        return self.pictures(Shaken(away_m, 0.001), 0, Mishap(), room=True)


def random_cable(target_m: Array, field_m: float, random: np.random.Generator) -> Shaken:
    """Upright and wavy, or hanging in a U, across about half of the field."""
    u = np.linspace(-1, 1, 400)
    x, z = (
        np.sin(np.outer(u, [1.5, 3]) + random.uniform(0, 7, 2)) @ random.uniform(0.3, 1, 2) * 0.04
        for _ in range(2)
    )
    if random.random() < 0.5:
        shape = np.column_stack([x + random.uniform(-0.1, 0.1) * u, 0.22 * u, z])
    else:
        sag = 0.16 * np.cos(2.2 * u) + random.uniform(-0.05, 0.05) * u
        shape = np.column_stack([0.12 * np.sin(1.6 * u) + 0.05 * u + 0.3 * x, sag, z])
    return Shaken(target_m + field_m * shape, field_m * random.uniform(0.006, 0.014))


def any_direction(random: np.random.Generator) -> Array:
    direction = random.normal(size=3)
    return direction / np.linalg.norm(direction)


def _add_spots(
    image: Image, camera: Camera, turn: Rotation, cable_m: Array, radius_m: float
) -> None:
    rays = (
        np.random.default_rng(0).uniform(-0.42, 0.42, (_SPOTS, 2)) * camera.size / camera.focal_px
    )
    ways = turn.apply(np.column_stack([rays, np.ones(_SPOTS)]) @ camera.rotation)
    hidden = np.zeros_like(image)
    width_px = int(2 * radius_m * camera.focal_px / cable_m[:, 2].min()) + 2
    cv2.polylines(hidden, [np.rint(camera.pixels(cable_m)).astype(np.int32)], False, 1, width_px)
    for x, y in camera.pixels(ways + camera.centre_m):
        near = np.s_[int(y) - 12 : int(y) + 13, int(x) - 12 : int(x) + 13]
        down, across = np.mgrid[near]
        spot = _SPOT_LEVEL * np.exp(-((across - x) ** 2 + (down - y) ** 2) / (2 * _SPOT_PX**2))
        image[near] = np.minimum(image[near] + np.rint(spot) * (1 - hidden[near]), 255)
