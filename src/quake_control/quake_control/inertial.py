"""Fusing an IMU with positions from the mechanism, compiled."""

import math

from numba import njit

from quake_description.arrays import Array

# Rows of the filter's memory, which has a column for each of x, y and z.
POSITION, VELOCITY, ACCELERATION, BIAS = range(4)
_CROSSOVER_RAD_S = 60.0
_BIAS_S = 4.0


@njit(cache=True)
def fuse(memory: Array, position_m: Array, sensed_m_s2: Array, dt_s: float, age_s: float) -> None:
    """Predict with the IMU's acceleration (rig frame, no gravity), and correct with the position.

    The position rules below about 10 Hz and the IMU above. What the corrections add up to is the
    IMU's bias: a running mean at first, then a slow average.

    For a miss e (m), the position gains (1 − ρ²)·e and the velocity (1 − ρ)²·e/Δt, which puts both
    poles at ρ = exp(−ω·Δt) for the crossover ω.
    """
    pole = math.exp(-_CROSSOVER_RAD_S * dt_s)
    for axis in range(3):
        acceleration = sensed_m_s2[axis] - memory[BIAS, axis]
        if age_s == 0:
            memory[POSITION, axis] = position_m[axis]
        else:
            mean_m_s2 = 0.5 * (acceleration + memory[ACCELERATION, axis])
            mean_m_s = memory[VELOCITY, axis] + 0.5 * dt_s * mean_m_s2
            expected_m = memory[POSITION, axis] + dt_s * mean_m_s
            miss_m = position_m[axis] - expected_m
            correction_m_s = (1 - pole) ** 2 / dt_s * miss_m
            memory[POSITION, axis] = expected_m + (1 - pole**2) * miss_m
            memory[VELOCITY, axis] += dt_s * mean_m_s2 + correction_m_s
            memory[BIAS, axis] -= correction_m_s / min(age_s + 0.25, _BIAS_S)
        memory[ACCELERATION, axis] = acceleration
