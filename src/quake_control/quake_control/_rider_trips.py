"""The rules that hold the measured motion to the occupant's limit."""

import functools
import math

import numpy as np
from numba import njit

from quake_control import _felt
from quake_control.interfaces import Fault
from quake_description.arrays import Array
from quake_description.rig import Occupant, Rig
from quake_description.signals import PlatformState
from quake_seismic.fidelity import CORNER_HZ, _gain

_SHORTEST_STEP_S = 0.005
_AHEAD_S, _BEHIND_S = 0.2, 0.6
_EXACT_BELOW_HZ = 0.7 * CORNER_HZ
_WEIGHT_ABOVE = 0.1


class OverTheLimit:
    """The rider feels more than the occupant's limit, below 5 Hz.

    A run is judged through a filter that looks ahead, so this one answers 0.2 s late.
    """

    def __init__(self, rig: Rig, occupant: Occupant, tick_s: float) -> None:
        self._occupant = occupant
        self._most_m_s2 = rig.limits.occupant_m_s2(occupant)
        self._rider = rig._rider_points_m(occupant), rig._weight_m_s2
        self._step_s = tick_s * math.ceil(_SHORTEST_STEP_S / tick_s - 1e-9)
        self._taps = _taps(self._step_s)
        self._history = np.zeros((len(self._taps), len(_felt.PLACES), 3))
        self._state = np.zeros((3, 6))
        self._steps: int | None = None
        self._first_s = 0.0

    def check(self, state: PlatformState, time_s: float) -> Fault | None:
        """`state` must be finite."""
        if self._steps is None:
            self._steps, self._first_s = -1, time_s
            self._state[1] = state.velocity
        steps = round((time_s - self._first_s) / self._step_s)
        if steps <= self._steps:
            return None
        measured = state.pose, state.velocity, state.acceleration
        span, self._steps = (self._steps, steps, self._step_s), steps
        felt_m_s2, place = _feel(
            self._history, self._taps, self._state, measured, self._rider, span
        )
        if felt_m_s2 > self._most_m_s2:
            return Fault(
                f"the acceleration {_felt.PLACES[place]} passed the {self._occupant} occupant's "
                f"limit of {self._most_m_s2:g} m/s²"
            )
        return None


class Jolt:
    """Far too much acceleration throws the rider, and cannot wait for `OverTheLimit`."""

    SMOOTHING_S = 0.03

    def __init__(self, rig: Rig, occupant: Occupant) -> None:
        self._most_m_s2 = rig.trips.acceleration_ratio * rig.limits.occupant_m_s2(occupant)
        self._smooth_m_s2 = [0.0, 0.0, 0.0]

    def check(self, acceleration_m_s2: list[float], dt_s: float) -> Fault | None:
        share = min(dt_s / self.SMOOTHING_S, 1.0)
        smooth_m_s2 = self._smooth_m_s2
        for axis, measured_m_s2 in enumerate(acceleration_m_s2):
            smooth_m_s2[axis] += share * (measured_m_s2 - smooth_m_s2[axis])
        felt_m_s2 = math.hypot(*smooth_m_s2)
        if felt_m_s2 > self._most_m_s2:
            return Fault(
                f"the acceleration is {felt_m_s2:.2f} m/s², "
                f"and the most for this occupant is {self._most_m_s2:.2f} m/s²"
            )
        return None


@functools.cache
def _taps(step_s: float) -> Array:
    """The filter of finite length that is nearest `low_passed`, newest sample first."""
    lags_s = np.arange(-round(_AHEAD_S / step_s), round(_BEHIND_S / step_s) + 1) * step_s
    frequencies_hz = np.linspace(0, 0.5 / step_s, 4 * lags_s.size)
    weights = np.where(frequencies_hz < _EXACT_BELOW_HZ, 1, _WEIGHT_ABOVE)
    wanted = weights * _gain(frequencies_hz)
    gains = weights[:, None] * np.exp(-1j * math.tau * np.outer(frequencies_hz, lags_s))
    return np.linalg.solve((gains.conj().T @ gains).real, gains.real.T @ wanted)


@njit(cache=True)
def _feel(
    history: Array,
    taps: Array,
    state: Array,
    measured: tuple[Array, Array, Array],
    rider: tuple[Array, float],
    span: tuple[int, int, float],
) -> tuple[float, int]:
    """Add a sample to the ring `history`, and give the largest filtered magnitude and its place.

    No sensor gives the angular acceleration, so it is the change in the rates since `state`.
    """
    before, now, step_s = span
    pose, velocity, acceleration = measured
    for axis in range(6):
        change = (velocity[axis] - state[1, axis]) / ((now - before) * step_s)
        state[0, axis], state[1, axis] = pose[axis], velocity[axis]
        state[2, axis] = acceleration[axis] if axis < 3 else change
    size = len(taps)
    for step in range(max(before + 1, now + 1 - size), now + 1):  # missed ticks take this value
        _felt.at_one(state, rider[0], rider[1], history[step % size])
    most, worst = 0.0, 0
    for place in range(history.shape[1]):
        x = y = z = 0.0
        row = now % size
        for tap in taps:
            x += tap * history[row, place, 0]
            y += tap * history[row, place, 1]
            z += tap * history[row, place, 2]
            row -= 1  # below zero, it counts from the end
        felt = math.sqrt(x * x + y * y + z * z)
        if felt > most * _felt.NOTABLY_MORE:
            worst = place
        most = max(most, felt)
    return most, worst
