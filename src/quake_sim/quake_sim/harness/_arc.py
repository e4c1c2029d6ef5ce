"""A rod's first shape: a weightless circular arc, or a straight line. Lengths are in L."""

import math

import numpy as np
from scipy import optimize
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_sim.harness.collocation import ATTITUDE, MOMENT, POSITION, SIZE


def straight(places: Array, start: Rotation) -> Array:
    """The state at these places, from the origin along the start's z axis."""
    return _state(places, start, start.apply([0, 0, 1]), np.zeros(3), 0.0)


def between(places: Array, start: Rotation, end: Rotation, chord: Array) -> Array:
    """From the origin to `chord`, bulging as the clamps point. Its ends are not turned as they."""
    span = float(np.linalg.norm(chord))
    along, heading = chord / span, start.apply([0, 0, 1])
    bulge = heading - end.apply([0, 0, 1])
    bulge += 1e-3 * start.apply([1, 0, 0])  # decides between parallel clamps
    bulge = np.cross(np.cross(along, bulge), along)
    bulge /= np.linalg.norm(bulge)
    turn_rad = 0.0
    if span < 1 - 1e-12:
        turn_rad = optimize.brentq(lambda turn: np.sinc(turn / math.tau) - span, 0, math.tau)
    leaving = math.cos(turn_rad / 2) * along + math.sin(turn_rad / 2) * bulge
    first = Rotation.align_vectors([leaving], [heading])[0] * start
    return _state(places, first, along, bulge, turn_rad)


def _state(places: Array, first: Rotation, along: Array, bulge: Array, turn_rad: float) -> Array:
    """On an arc that turns by θ in all, the chord to the place s is 2 sin(θ s / 2) / θ long."""
    state, axis = np.zeros((len(places), SIZE)), np.cross(bulge, along)
    reaches = places * np.sinc(turn_rad * places / math.tau)
    leans_rad = turn_rad * (1 - places[:, None]) / 2
    state[:, POSITION] = reaches[:, None] * (np.cos(leans_rad) * along + np.sin(leans_rad) * bulge)
    state[:, ATTITUDE] = (Rotation.from_rotvec(np.outer(turn_rad * places, axis)) * first).as_quat()
    # q and −q are one attitude, but a polynomial needs neighbours of one sign.
    flips = np.sum(state[1:, ATTITUDE] * state[:-1, ATTITUDE], axis=1) < 0
    state[1:, ATTITUDE] *= (-1.0) ** np.cumsum(flips)[:, None]
    state[:, MOMENT] = turn_rad * axis
    return state
