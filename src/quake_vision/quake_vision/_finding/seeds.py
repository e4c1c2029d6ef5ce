"""Where to begin following: short straight ribbons, the clearest first. Compiled."""

import math

import numpy as np

from quake_description.arrays import Array
from quake_vision._finding.compiling import compiled
from quake_vision._finding.evidence import edge_along
from quake_vision._finding.following import (
    COLOUR,
    GAIN,
    HEADING,
    WIDTH,
    X,
    Y,
    gain,
    learn_colour,
    step_px,
)

_CELL_PX = 6
_CLEAR_EDGE = 0.5
_STEPS_EACH_WAY = 3
_LEAST_GAIN = 0.1


@compiled
def try_seed(colours: np.ndarray, edges: np.ndarray, state: Array) -> None:
    """Fill in the colour and the mean gain of a state that has its place, heading and width."""
    state[COLOUR - 1 :] = 0.0
    learn_colour(colours, state, 1.0)
    dx, dy, total = math.cos(state[HEADING]), math.sin(state[HEADING]), 0.0
    for k in range(-_STEPS_EACH_WAY, _STEPS_EACH_WAY + 1):
        along = k * step_px(state)
        total += gain(colours, edges, state, state[X] + along * dx, state[Y] + along * dy, dx, dy)
    state[GAIN] = total / (2 * _STEPS_EACH_WAY + 1)


@compiled
def find_seeds(colours: np.ndarray, edges: np.ndarray, widths: Array, allowed: np.ndarray) -> Array:
    """At most one for each cell, from edges at `allowed` pixels that face another edge."""
    height, width = allowed.shape
    cells = np.zeros((height // _CELL_PX + 1, width // _CELL_PX + 1, COLOUR + colours.shape[2]))
    state = np.zeros(cells.shape[2])
    for i in range(2, height - 2):
        for j in range(2, width - 2, 1 if i % _CELL_PX == 0 else _CELL_PX):
            cosine, sine = edges[i, j, 0], edges[i, j, 1]
            if not allowed[i, j] or cosine**2 + sine**2 < _CLEAR_EDGE**2:
                continue
            across = math.atan2(sine, cosine) / 2
            nx, ny = math.cos(across), math.sin(across)
            before = -1.0
            for apart in widths:
                facing = edge_along(edges, j + apart * nx, i + apart * ny, -ny, nx)
                beyond = edge_along(edges, j + (apart + 1) * nx, i + (apart + 1) * ny, -ny, nx)
                is_peak, before = facing >= max(before, beyond, _CLEAR_EDGE), facing
                state[X], state[Y] = j + apart / 2 * nx, i + apart / 2 * ny
                if is_peak and 0 <= state[X] <= width - 1 and 0 <= state[Y] <= height - 1:
                    state[WIDTH], state[HEADING] = apart, across + math.pi / 2
                    try_seed(colours, edges, state)
                    cell = cells[int(state[Y]) // _CELL_PX, int(state[X]) // _CELL_PX]
                    if state[GAIN] > cell[GAIN]:
                        cell[:] = state
    seeds = cells.reshape(-1, cells.shape[2])
    seeds = seeds[seeds[:, GAIN] > _LEAST_GAIN]
    return seeds[np.argsort(-seeds[:, GAIN])]
