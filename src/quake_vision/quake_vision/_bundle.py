"""Adjusting both cameras, the board's poses and the board's own shape to its corners."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_vision import _geometry
from quake_vision.boards import Board, Corners
from quake_vision.cameras import Stereo

# Powers of x and y in the board's height, and how large each may be, in half-widths of the board.
_BOWS = {(i, n - i): 0.02 if n == 2 else 0.003 for n in (2, 3, 4) for i in range(n + 1)}
_MISPRINT = 0.002  # a printer's stretch of one side against the other, and its shear
_LENS_SLACK = 30.0  # only keeps the rational model's terms, which can cancel, finite
_LEAST_SCATTER_PX = 0.02
_MOST_STEPS = 60


class Adjusted(NamedTuple):
    """`stereo` has its covariance, for squares of exactly the stated size."""

    stereo: Stereo
    rms_px: float
    errors_px: dict[str, float]
    bow_m: float


class _View(NamedTuple):
    """One pair's misses, and their slopes by what all pairs share and by its own board's pose."""

    misses_px: Array
    shared: Array
    own: Array


def adjust(board: Board, pairs: Mapping[str, tuple[Corners, Corners]], guess: Stereo) -> Adjusted:
    """Levenberg-Marquardt, with the poses eliminated. Raises `LinAlgError` or `cv2.error`."""
    flat_m, shapes, slack = _shapes(board)
    free, looseness = _geometry.free_values(guess, _LENS_SLACK)
    prior = np.append(1 / looseness, 1 / slack) ** 2

    def look(values: Array, poses: Array) -> list[_View]:
        stereo = _geometry.with_values(guess, values[: free.size])
        points_m = flat_m + shapes @ values[free.size :]
        return [
            _view(stereo, pair, pose, points_m, shapes)
            for pair, pose in zip(pairs.values(), poses, strict=True)
        ]

    values = np.append(guess._values, 0 * slack)
    moving = np.flatnonzero(np.append(free, slack))
    poses = np.array([_first_pose(guess, flat_m, left) for left, _ in pairs.values()])
    views, damping = look(values, poses), 1e-6
    for _ in range(_MOST_STEPS):
        stiffness = prior * _scatter_px(views) ** 2
        normals, pulls, followers = _reduced(views, moving)
        normal = normals.sum(axis=0) + np.diag(stiffness[moving])
        step = np.zeros_like(values)
        step[moving] = _inverse(normal + damping * np.diag(normal.diagonal())) @ (
            pulls.sum(axis=0) - (stiffness * values)[moving]
        )
        moved = _moved(poses, followers @ np.append(-step[moving], 1))
        tried = look(values + step, moved)
        before, after = _cost(views, values, stiffness), _cost(tried, values + step, stiffness)
        if after < before:
            values, poses, views, damping = values + step, moved, tried, damping / 10
        else:
            damping *= 30
        if abs(before - after) < 1e-7 * before:
            break

    covariance = np.zeros((values.size, values.size))
    covariance[np.ix_(moving, moving)] = _covariance(views, moving, prior[moving])
    stereo = _geometry.with_values(guess, values[: free.size])
    errors_px = {
        name: max(map(_rms_px, np.split(view.misses_px, [2 * len(left.ids)])))
        for (name, (left, _)), view in zip(pairs.items(), views, strict=True)
    }
    seen = np.unique(np.concatenate([corners.ids for pair in pairs.values() for corners in pair]))
    plane = np.column_stack([flat_m[seen, :2], np.ones(seen.size)])
    heights_m = shapes[seen, 2] @ values[free.size :]
    return Adjusted(
        replace(stereo, _covariance=covariance[: free.size, : free.size]),
        _rms_px(np.concatenate([view.misses_px for view in views])),
        errors_px,
        float(np.ptp(heights_m - plane @ np.linalg.lstsq(plane, heights_m, rcond=None)[0])),
    )


def _shapes(board: Board) -> tuple[Array, Array, Array]:
    """The corners about their middle, how each way of being misshapen moves them, and its slack."""
    flat_m = board.points_m(np.arange(np.prod(board.grid))).astype(float)
    flat_m -= flat_m.mean(axis=0)
    x, y, _ = flat_m.T
    u, v, none = x / x.max(), y / y.max(), 0 * x
    shapes = [[none, none, flat_m.max() * u**i * v**j] for i, j in _BOWS]
    shapes += [[x, -y, none], [y, x, none]]
    return flat_m, np.transpose(shapes), np.array([*_BOWS.values(), _MISPRINT, _MISPRINT])


def _first_pose(stereo: Stereo, flat_m: Array, corners: Corners) -> Array:
    _, rotvec, shift_m = cv2.solvePnP(
        flat_m[corners.ids],
        corners.pixels.astype(float),
        stereo.left.matrix,
        stereo.left.distortion,
    )
    return np.append(rotvec, shift_m)


def _moved(poses: Array, steps: Array) -> Array:
    turns = Rotation.from_rotvec(steps[:, :3]) * Rotation.from_rotvec(poses[:, :3])
    return np.hstack([turns.as_rotvec(), poses[:, 3:] + steps[:, 3:]])


def _view(
    stereo: Stereo, pair: tuple[Corners, Corners], pose: Array, points_m: Array, shapes: Array
) -> _View:
    turn, sides = cv2.Rodrigues(pose[:3])[0], []
    for side, (ids, pixels) in enumerate(pair):
        arms_m = points_m[ids] @ turn.T
        expected, by_point, by_value = _geometry.slopes(stereo, side, arms_m + pose[3:])
        shared = np.dstack([by_value, by_point @ turn @ shapes[ids]])
        own = np.dstack([np.cross(arms_m[:, None], by_point), by_point])
        sides.append(((pixels - expected).ravel(), np.concatenate(shared), np.concatenate(own)))
    return _View(*map(np.concatenate, zip(*sides, strict=True)))


def _reduced(views: list[_View], moving: np.ndarray) -> tuple[Array, Array, Array]:
    """Each pair's normal equations once its pose has followed, and how that pose follows."""
    products, followers = [], []
    for misses_px, shared, own in views:
        both = np.column_stack([shared[:, moving], misses_px])
        followers.append(np.linalg.solve(own.T @ own, own.T @ both))
        both -= own @ followers[-1]
        products.append(both.T @ both)
    return np.array(products)[:, :-1, :-1], np.array(products)[:, :-1, -1], np.array(followers)


def _covariance(views: list[_View], moving: np.ndarray, prior: Array) -> Array:
    """What the corners' scatter allows, and the jackknife's over pairs.

    The first knows of noise alone. The second sees what the model misses, such as a board that
    flexes or moves between its two pictures, but is itself noisy with few pairs.
    """
    variance = _scatter_px(views) ** 2
    normals, pulls, _ = _reduced(views, moving)
    normal = normals.sum(axis=0) + np.diag(variance * prior)
    changes = np.array([_inverse(normal - n) @ p for n, p in zip(normals, pulls, strict=True)])
    changes -= changes.mean(axis=0)
    jackknife = changes.T @ changes * (1 - 1 / len(views))
    return variance * _inverse(normal) + jackknife


def _inverse(normal: Array) -> Array:
    scale = np.outer(*2 * [normal.diagonal() ** -0.5])
    return np.linalg.inv(normal * scale) * scale


def _cost(views: list[_View], values: Array, stiffness: Array) -> float:
    return float(sum(view.misses_px @ view.misses_px for view in views) + stiffness @ values**2)


def _scatter_px(views: list[_View]) -> float:
    return max(float(np.concatenate([v.misses_px for v in views]).std()), _LEAST_SCATTER_PX)


def _rms_px(misses_px: Array) -> float:
    """Of the distances, as OpenCV states it."""
    return float(np.sqrt(2 * np.mean(misses_px**2)))
