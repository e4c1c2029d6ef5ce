"""What a rig can do: where it can hold itself, and how hard it can shake at each frequency."""

import math
from dataclasses import dataclass

import numpy as np

from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_description.arrays import Array
from quake_description.rig import Occupant, Rig
from quake_seismic.motion import Motion

FREQUENCIES_HZ = np.geomspace(0.05, 10, 40)
_SPAN_WITH_CABLES, _SPAN_WITH_LEGS = 1.9, 3.8  # of the map, in multiples of the reach of a jog
_MOST_M_S2 = 32.0


@dataclass(frozen=True)
class AccelerationMap:
    """Indexed by y, then x, at the home height. The acceleration is NaN where it cannot hold."""

    x_m: Array
    y_m: Array
    acceleration_m_s2: Array
    within_travel: Array


def acceleration_map(rig: Rig, points: int = 41, directions: int = 16) -> AccelerationMap:
    """The acceleration from rest that the rig can give in its worst horizontal direction.

    A rig with one horizontal axis is mapped along that alone, and is NaN elsewhere.
    """
    machine = mechanism(rig)
    reaches = _SPAN_WITH_CABLES if rig.has_cables else _SPAN_WITH_LEGS
    span_m = reaches * machine.reach_m.max()
    line_m = np.linspace(-span_m, span_m, points)
    angles = np.arange(directions) * math.tau / directions
    if (axis := _only_axis(rig)) is not None:
        directions, angles = 2, math.pi * np.array([axis / 2, axis / 2 + 1])
        line_m[points // 2] = 0.0
    y_m, x_m, angle = (grid.ravel() for grid in np.meshgrid(line_m, line_m, angles, indexing="ij"))
    states = np.zeros((x_m.size, 3, 6))
    states[:, 0, 0], states[:, 0, 1] = x_m, y_m

    def allowed(size_m_s2: Array, *, of_force: bool = True) -> Array:
        states[:, 2, 0], states[:, 2, 1] = size_m_s2 * np.cos(angle), size_m_s2 * np.sin(angle)
        with np.errstate(all="ignore"):
            demands = machine.demands(states, states[:, 0], 1.0)
        kept = [d for d in demands if d.of_force == of_force and not d._cumulative]
        return np.all([demand.values <= demand.allowed for demand in kept], axis=0)

    size_m_s2 = np.zeros(x_m.size)
    holds, within = allowed(size_m_s2), allowed(size_m_s2, of_force=False)
    if axis is not None:
        holds &= states[:, 0, 1 - axis] == 0
    for step_m_s2 in _MOST_M_S2 / 2 ** np.arange(1, 12):
        size_m_s2 += step_m_s2 * allowed(size_m_s2 + step_m_s2)
    worst = np.where(holds, size_m_s2, np.nan).reshape(points, points, -1).min(axis=2)
    return AccelerationMap(line_m, line_m, worst, within[::directions].reshape(points, points))


def _only_axis(rig: Rig) -> int | None:
    """0 or 1, on a rig that moves along x or y but not both."""
    level = [axis for axis, name in enumerate("xy") if name in rig._axes]
    return level[0] if len(level) == 1 else None


def envelope_m(rig: Rig, occupant: Occupant) -> Array:
    """The largest amplitude of a steady sine at each of `FREQUENCIES_HZ`, along x, y and z."""
    limits, phases = Limits(rig, occupant), np.linspace(0, 4 * math.tau, 128, endpoint=False)
    amplitudes_m = np.zeros((FREQUENCIES_HZ.size, 3))
    for row, axis in np.ndindex(amplitudes_m.shape):
        if "xyz"[axis] not in rig._axes:
            continue
        i_omega = 1j * math.tau * FREQUENCIES_HZ[row]
        states = np.zeros((phases.size, 3, 6))
        states[:, :, axis] = 1e-3 * np.outer(np.exp(1j * phases), i_omega ** np.arange(3)).imag
        amplitudes_m[row, axis] = 1e-3 * limits.largest_scale(Motion("sine", 1.0, states))
    return amplitudes_m
