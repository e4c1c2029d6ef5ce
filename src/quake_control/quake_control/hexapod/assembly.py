"""Every real pose that a set of leg lengths allows."""

import itertools
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from quake_control.hexapod.kinematics import condition, inverse, newton
from quake_description.arrays import Array
from quake_description.errors import InputError

_MOST_POSES = 40  # of any platform that is not free to move
_BATCH = 20_000
_FEWEST_BATCHES = 2
_MOST_BATCHES = 8
_ENOUGH_HITS = 25
_ITERATIONS = 50
_SAME_POSE = 1e-5
_DEGENERATE_CONDITION = 1e7


class Pose(NamedTuple):
    position_m: Array
    rotation: Rotation


def all_poses(
    base_joints_m: ArrayLike, platform_joints_m: ArrayLike, legs_m: ArrayLike
) -> list[Pose]:
    """The real poses, those above the base and least turned first. Raises `InputError` if none.

    Newton's method is started from random poses until even the rarest result has been reached
    many times. That makes a missed pose very unlikely, but it is not a proof.
    """
    joints_m = np.array([base_joints_m, platform_joints_m], float)
    legs = np.array(legs_m, float)
    _require_possible(joints_m, legs)
    # About the joints' centroids and at unit size, the search is the same in any frame or scale.
    centres_m = joints_m.mean(axis=1, keepdims=True)
    size_m = legs.max()
    joints = (joints_m - centres_m) / size_m
    legs = legs / size_m
    random = np.random.default_rng(0)
    found = np.zeros((_MOST_POSES + 1, 12))
    hits = np.zeros(_MOST_POSES + 1)
    for batch in range(1, _MOST_BATCHES + 1):
        turns = Rotation.from_quat(random.normal(size=(_BATCH, 4)))
        along = random.normal(size=(_BATCH, 3))
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        leg = random.integers(6, size=_BATCH)
        starts = joints[0, leg] + legs[leg, None] * along - turns.apply(joints[1, leg])
        rotations = np.ascontiguousarray(turns.as_matrix())
        if batch == 1:
            _require_rigid(joints, starts, rotations)
        _search(joints, legs, starts, rotations, found, hits)
        if hits[-1]:
            raise InputError("with these legs the platform is free to move, so it has no one pose")
        if batch >= _FEWEST_BATCHES and hits.any() and hits[hits > 0].min() >= _ENOUGH_HITS:
            break
    if not hits.any():
        raise InputError(
            f"no pose has these leg lengths. {_odd_one_out(joints, legs, starts, rotations)}"
        )
    poses = []
    for row in found[hits > 0]:
        turn = Rotation.from_matrix(row[3:].reshape(3, 3))
        position_m = centres_m[0, 0] + size_m * row[:3] - turn.apply(centres_m[1, 0])
        poses.append(Pose(position_m, turn))
    lowest_m = centres_m[0, 0, 2]
    return sorted(
        poses, key=lambda pose: (pose.position_m[2] < lowest_m, pose.rotation.magnitude())
    )


def _require_possible(joints_m: Array, legs_m: Array) -> None:
    for number, length_m in enumerate(legs_m, 1):
        if not 0 < length_m < 1e9:
            raise InputError(f"leg {number} is {length_m:g} m, but must be above 0 and under 1e9")
    if not np.abs(joints_m).max() < 1e9:
        raise InputError("a joint's coordinate must be under 1e9 m")
    for i, j in itertools.combinations(range(6), 2):
        sides_m = [*np.linalg.norm(joints_m[:, i] - joints_m[:, j], axis=1), legs_m[i], legs_m[j]]
        if 2 * max(sides_m) > sum(sides_m) * (1 + 1e-12):
            raise InputError(
                f"no pose has these leg lengths: legs {i + 1} and {j + 1} ({legs_m[i]:g} and "
                f"{legs_m[j]:g} m) cannot join joints {sides_m[0]:.4g} and {sides_m[1]:.4g} m apart"
            )


def _require_rigid(joints: Array, starts: Array, rotations: Array) -> None:
    jacobians = np.array([inverse(joints, starts[i], rotations[i])[1] for i in range(50)])
    if not condition(joints, jacobians).min() < _DEGENERATE_CONDITION:
        raise InputError(
            "the geometry is degenerate: it is singular in every pose, as are similar hexagons on "
            "circles, or joints in a line. Move a joint"
        )


def _odd_one_out(joints: Array, legs: Array, starts: Array, rotations: Array) -> str:
    """Names the leg that is furthest off in the pose that comes nearest."""
    from scipy.optimize import least_squares

    def misses(pose: Array) -> Array:
        turn = np.ascontiguousarray(Rotation.from_rotvec(pose[3:]).as_matrix())
        return inverse(joints, pose[:3].copy(), turn)[0] - legs

    guesses = np.hstack([starts[:8], Rotation.from_matrix(rotations[:8]).as_rotvec()])
    fits = [least_squares(misses, guess) for guess in guesses]
    nearest_misses = min(fits, key=lambda fit: fit.cost).fun
    leg = int(np.abs(nearest_misses).argmax())
    way = "short" if nearest_misses[leg] > 0 else "long"
    return f"In the nearest, leg {leg + 1} is the most too {way}"


@njit(cache=True)
def _search(
    joints: Array, legs: Array, starts: Array, rotations: Array, found: Array, hits: Array
) -> None:
    """Solve from each start. A new pose takes a free row of `found`, and `hits` counts each row."""
    for start in range(len(starts)):
        position = starts[start].copy()
        rotation = rotations[start].copy()
        if newton(joints, legs, position, rotation, _ITERATIONS, 0.0) == 0:
            continue
        for row in range(len(found)):
            apart = 0.0
            for k in range(12):
                value = position[k] if k < 3 else rotation[k // 3 - 1, k % 3]
                if hits[row] == 0:
                    found[row, k] = value
                apart = max(apart, abs(found[row, k] - value))
            if apart < _SAME_POSE:
                hits[row] += 1
                break
