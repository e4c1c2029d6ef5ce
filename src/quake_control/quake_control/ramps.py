"""Smooth ways to stop, and to go from one pose to another.

A `state` has rows of pose, velocity and acceleration.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial

from quake_description.arrays import Array

# The speed falls along a cubic, whose steepest slope is 1.5 times its mean. The rest of this
# factor leaves room for the acceleration that the platform had, which dies away meanwhile.
_STOP_FACTOR = 1.7
_SHORTEST_STOP_S = 0.3
_EASE_S = 0.1
_SHORTEST_MOVE_S = 1.0
_RADIUS_M = 1.0  # at which a rotation counts as a distance
# A tilt adds gravity to what a rider feels, and its change swings the head. With h the head's
# height, their sum in a stop is least if that takes √(3.7·h/g).
_TILTING_STOP_S = 0.8
_TILTING_SHARE = 0.5  # of the deceleration, which leaves the rest for the tilt
_TILTING_MOVE_S = 5.0
_LEVEL_RAD = 1e-3

_SLOWING = Polynomial([1, 0, -3, 2])
_EASING = Polynomial([0, 1, -2, 1])
_MOVING = Polynomial([0, 0, 0, 10, -15, 6])
_MOVING_PEAK_SLOPE = 1.875


def _tilts(states: Array) -> Array:
    """Whether each state is out of level, or is leaving it."""
    return np.abs(states[..., :2, 3:5]).max(axis=(-2, -1)) > _LEVEL_RAD


def _stop_duration_s(states: Array, stop_m_s2: float, rider: bool) -> Array:
    """D = 1.7·|v|/a_stop, and no less than the shortest stop."""
    velocity = states[..., 1, :]
    speed_m_s = np.hypot(
        np.linalg.norm(velocity[..., :3], axis=-1),
        _RADIUS_M * np.linalg.norm(velocity[..., 3:], axis=-1),
    )
    duration_s = _STOP_FACTOR * speed_m_s / stop_m_s2
    if rider and states[..., :2, 3:5].any():
        gentler_s = np.maximum(duration_s / _TILTING_SHARE, _TILTING_STOP_S)
        duration_s = np.where(_tilts(states), gentler_s, duration_s)
    return np.maximum(duration_s, _SHORTEST_STOP_S)


def rest_poses(states: Array, stop_m_s2: float, *, _rider: bool = False) -> Array:
    """Where a stop that began at each of these states would end: x + v·D/2 + a·E²/12.

    D is the stop's duration, and E the time in which the acceleration dies away (s).
    """
    duration_s = _stop_duration_s(states, stop_m_s2, _rider)[:, None]
    return states[:, 0] + states[:, 1] * duration_s / 2 + states[:, 2] * _EASE_S**2 / 12


def _part_way(states: Array, stop_m_s2: float, progress: float) -> Array:
    """The state this far through a rider's stop from each of `states`, once E has passed."""
    duration_s = _stop_duration_s(states, stop_m_s2, rider=True)[:, None]
    velocity = states[:, 1]
    pose = states[:, 0] + states[:, 2] * _EASE_S**2 / 12
    pose += velocity * duration_s * _SLOWING.integ()(progress)
    rate = velocity / duration_s * _SLOWING.deriv()(progress)
    return np.stack([pose, velocity * _SLOWING(progress), rate], axis=1)


def _speed_after_m_s(speed_m_s: Array, distance_m: Array, stop_m_s2: float) -> Array:
    """What is left of a speed, this far along its ramp."""
    duration_s = np.maximum(_STOP_FACTOR * speed_m_s / stop_m_s2, _SHORTEST_STOP_S)
    progress = np.linspace(0, 1, 50)
    covered = distance_m / np.maximum(speed_m_s * duration_s, 1e-12)
    return speed_m_s * np.interp(covered, _SLOWING.integ()(progress), _SLOWING(progress))


def stop_ramp(state: Array, stop_m_s2: float, tick_s: float, *, _rider: bool = False) -> Array:
    """States from `state` to rest, all axes together, with no jump in acceleration.

    The velocity is v·(1 − 3s² + 2s³) + a·E·r·(1 − r)², with s = t/D and r = t/E, each up to 1.
    """
    duration_s = float(_stop_duration_s(state, stop_m_s2, _rider))
    times_s = np.arange(math.ceil(duration_s / tick_s) + 1) * tick_s
    ramp = _scaled(_SLOWING.integ(), times_s, duration_s, state[1] * duration_s)
    ramp += _scaled(_EASING.integ(), times_s, _EASE_S, state[2] * _EASE_S**2)
    ramp[:, 0] += state[0]
    return ramp


def move(start: Array, end: Array, speed_m_s: float, tick_s: float) -> Array:
    """States from rest at one pose to rest at another, no faster than `speed_m_s`.

    The pose is start + (end − start)·(10s³ − 15s⁴ + 6s⁵), as s goes from 0 to 1.
    """
    distance_m = np.linalg.norm((end - start) * np.repeat([1, _RADIUS_M], 3))
    least_s = _TILTING_MOVE_S if _tilts(np.array([start, end])) else _SHORTEST_MOVE_S
    duration_s = max(_MOVING_PEAK_SLOPE * float(distance_m) / speed_m_s, least_s)
    times_s = np.arange(math.ceil(duration_s / tick_s) + 1) * tick_s
    states = _scaled(_MOVING, times_s, duration_s, end - start)
    states[:, 0] += start
    states[-1, 0] = end
    return states


def _scaled(shape: Polynomial, times_s: Array, duration_s: float, size: Array) -> Array:
    """States of size·shape(t/duration), held at the end."""
    progress = np.minimum(times_s / duration_s, 1)
    rows = [shape.deriv(order)(progress) / duration_s**order for order in range(3)]
    return np.stack(rows, axis=1)[:, :, None] * size
