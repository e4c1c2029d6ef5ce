"""Random cables in the 120 mm close-up, and how far a measurement of one is from the truth."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_sim.harness.render import Look, Renderer, aimed_pair
from quake_vision.cameras import Image, Stereo

_DISTANCE_M, _BASELINE_M, _FIELD_M = 0.3, 0.1, 0.12


class Scene(NamedTuple):
    """In the left optical frame."""

    images: list[Image]
    points_m: Array
    twist_rad: Array


def close_up() -> Stereo:
    positions_m = np.array(
        [[-_BASELINE_M / 2, -_DISTANCE_M, 0], [_BASELINE_M / 2, -_DISTANCE_M, 0]]
    )
    return aimed_pair(positions_m, np.zeros(3), _FIELD_M)[0]


def random_scene(
    renderer: Renderer,
    seed: int,
    *,
    hard: bool = False,
    radius_m: float = 0.0,
    look: Look | None = None,
) -> Scene:
    """A plain scene crosses the epipolar lines all along. A hard one loops over itself, so it also
    runs along them, and has glare and a patch that hides it."""
    random, u = np.random.default_rng(seed), np.linspace(-1, 1, 500)

    def waves(size_m: float) -> Array:
        phases = np.outer(u, [1.5, 3.0]) + random.uniform(0, 2 * np.pi, 2)
        return size_m * np.sin(phases) @ (random.uniform(0.3, 1, 2) * [1, 0.35])

    if hard:
        turning = np.pi * 1.45 * u
        flat = np.column_stack([0.019 * np.cos(turning), 0.027 * u - 0.021 * np.sin(turning)])
        flat += np.column_stack([waves(0.003), waves(0.002)])
        depth_m = 0.012 * u + waves(0.004)
        angle = random.uniform(-0.4, 0.4) + np.pi / 2 * (seed % 2)
        flat *= 0.8
    else:
        flat = np.column_stack([waves(0.012), 0.035 * u])
        depth_m, angle = waves(0.012), random.uniform(-0.4, 0.4)
    cos, sin = np.cos(angle), np.sin(angle)
    points_m = np.column_stack(
        [flat @ [[cos, sin], [-sin, cos]], depth_m + np.hypot(_DISTANCE_M, _BASELINE_M / 2)]
    )

    tangents = np.gradient(points_m, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    normals = [np.cross(tangents[0], [0, 0, 1.0])]
    for tangent in tangents:
        normal = normals[-1] - normals[-1] @ tangent * tangent
        normals.append(normal / np.linalg.norm(normal))
    twist_rad = random.uniform(0, np.pi) + random.uniform(-2, 2) * u + waves(0.2)
    marks = np.cos(twist_rad)[:, None] * normals[1:] + np.sin(twist_rad)[:, None] * np.cross(
        tangents, normals[1:]
    )
    look = look or Look(glare=150.0 * hard)
    images = renderer.render(
        points_m, marks, radius_m or random.uniform(0.001, 0.002 if hard else 0.003), look
    )
    if hard:
        stereo, hidden_m = close_up(), points_m[random.choice([70, 180, 320, 430])]
        for camera, image in zip((stereo.left, stereo.right), images, strict=True):
            x, y = camera.pixels(hidden_m * 0.98).astype(int)
            image[y - 30 : y + 30, x - 30 : x + 30] = look.background
    return Scene(images, points_m, twist_rad)


def compare(
    points_m: Array, twist_rad: Array, true_m: Array, true_twist_rad: Array
) -> tuple[Array, Array]:
    """Each measured point's distance from the true centerline, and its error of twist.

    Twist has no zero, so the errors' mean is taken out.
    """
    places = np.linspace(0, len(true_m) - 1, 20_000)
    fine = np.column_stack(
        [np.interp(places, np.arange(len(true_m)), c) for c in (*true_m.T, true_twist_rad)]
    )
    distances_m, nearest = cKDTree(fine[:, :3]).query(points_m)
    errors_rad = twist_rad * np.sign(nearest[-1] - nearest[0]) - fine[nearest, 3]
    errors_rad = errors_rad[np.isfinite(errors_rad)]
    return distances_m, errors_rad - (errors_rad.mean() if errors_rad.size else 0)
