"""A sensor's delay, compiled."""

import math

import numpy as np
from numba import njit

from quake_description.arrays import Array

_SAMPLES = 32
_SAMPLES_A_DELAY = 16  # at most, so that the line spans the delay however short the steps are


def delay_line(values: Array) -> Array:
    """Rows of time (s) and values, newest first, as if these values had always held."""
    return np.column_stack([-np.arange(_SAMPLES), np.tile(values, (_SAMPLES, 1))])


@njit(cache=True)
def delayed(line: Array, values: Array, time_s: float, delay_s: float) -> Array:
    """Add the present values to the line, and interpolate those of `delay_s` ago."""
    columns = line.shape[1]
    if line[0, 0] - line[1, 0] >= delay_s / _SAMPLES_A_DELAY:
        for row in range(len(line) - 1, 0, -1):
            for column in range(columns):
                line[row, column] = line[row - 1, column]
    line[0, 0] = time_s
    for column in range(1, columns):
        line[0, column] = values[column - 1]
    then_s, row = time_s - delay_s, 1
    while line[row, 0] > then_s and row < len(line) - 1:
        row += 1
    span_s = line[row - 1, 0] - line[row, 0]
    share = (then_s - line[row, 0]) / span_s if span_s > 0 and math.isfinite(span_s) else 1.0
    return line[row, 1:] + share * (line[row - 1, 1:] - line[row, 1:])
