"""Damped oscillators on moving ground, compiled: ü + 2ζω·u̇ + ω²·u = −a(t)."""

import math

import numpy as np
from numba import njit

from quake_description.arrays import Array


@njit(cache=True)
def _recurrence(step_s: float, omegas: Array, damping: float) -> Array:
    """Rows: how u, v, the old and the new acceleration make the next u, then the next v."""
    table = np.empty((8, omegas.size))
    for j, omega in enumerate(omegas):
        ringing = omega * math.sqrt(1 - damping**2)
        decay = math.exp(-damping * omega * step_s)
        cos = decay * math.cos(ringing * step_s)
        sin = decay * math.sin(ringing * step_s) / ringing
        u_from_u = cos + damping * omega * sin
        u_from_v = sin
        v_from_u = -(omega**2) * sin
        v_from_v = cos - damping * omega * sin
        # A ramp's particular solution is u = -a/ω² + 2ζ·slope/ω³, v = -slope/ω².
        offset = 2 * damping / (omega**3 * step_s)
        rate = 1 / (omega**2 * step_s)
        u_from_rise = offset - u_from_u * offset + u_from_v * rate
        v_from_rise = -rate - v_from_u * offset + v_from_v * rate
        table[0, j] = u_from_u
        table[1, j] = u_from_v
        table[2, j] = u_from_u / omega**2 - u_from_rise
        table[3, j] = u_from_rise - 1 / omega**2
        table[4, j] = v_from_u
        table[5, j] = v_from_v
        table[6, j] = v_from_u / omega**2 - v_from_rise
        table[7, j] = v_from_rise
    return table


@njit(cache=True, fastmath=True)
def shake(
    acceleration: Array, dt_s: float, substeps: int, omegas: Array, damping: float
) -> tuple[Array, Array, Array]:
    """Each oscillator's peak of |u|, and its last u and v = u̇.

    All oscillators advance together, which lets the processor do several at once.
    """
    uu, uv, ua, ub, vu, vv, va, vb = _recurrence(dt_s / substeps, omegas, damping)
    u = np.zeros(omegas.size)
    v = np.zeros(omegas.size)
    peak = np.zeros(omegas.size)
    for i in range(acceleration.size - 1):
        rise = (acceleration[i + 1] - acceleration[i]) / substeps
        for substep in range(substeps):
            old = acceleration[i] + substep * rise
            new = old + rise
            for j in range(omegas.size):
                next_u = uu[j] * u[j] + uv[j] * v[j] + ua[j] * old + ub[j] * new
                v[j] = vu[j] * u[j] + vv[j] * v[j] + va[j] * old + vb[j] * new
                u[j] = next_u
                size = abs(next_u)
                peak[j] = size if size > peak[j] else peak[j]
    return peak, u, v


@njit(cache=True)
def sway(ground: Array, dt_s: float, omegas: Array, damping: float) -> Array:
    """Each oscillator's highest speed in the plane.

    `ground` is the acceleration and then the velocity, each with two columns.
    """
    uu, uv, ua, ub, vu, vv, va, vb = _recurrence(dt_s, omegas, damping)
    u = np.zeros((omegas.size, 2))
    v = np.zeros((omegas.size, 2))
    squared = np.zeros(omegas.size)
    for i in range(ground.shape[1] - 1):
        for j in range(omegas.size):
            total = 0.0
            for k in range(2):
                old, new = ground[0, i, k], ground[0, i + 1, k]
                next_u = uu[j] * u[j, k] + uv[j] * v[j, k] + ua[j] * old + ub[j] * new
                v[j, k] = vu[j] * u[j, k] + vv[j] * v[j, k] + va[j] * old + vb[j] * new
                u[j, k] = next_u
                total += (v[j, k] + ground[1, i + 1, k]) ** 2
            squared[j] = max(squared[j], total)
    return np.sqrt(squared)
