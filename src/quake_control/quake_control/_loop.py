"""One sampled feedback loop, cut at the command: its poles, its margins and its errors."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from quake_description.arrays import Array

STABLE_BELOW_1_S = 1e-6
_LOWEST_HZ = 0.05
_FREQUENCIES = 400


class Plant(NamedTuple):
    """x⁺ = `step`·x + `inputs`·u and y = `outputs`·x.

    The first input is the command, and the others are disturbances. The last output is the
    platform's position, and the others are sensors.
    """

    step: Array
    inputs: Array
    outputs: Array
    tick_s: float
    frequencies_hz: Array
    responses: np.ndarray  # for each frequency, output and input


class Feedback(NamedTuple):
    """u = Σ taps_j(z⁻¹)·y_j / echo(z⁻¹), with a row of taps for each sensor. `echo[0]` is 1."""

    taps: Array
    echo: Array

    def late(self, ticks: int, sensor: int | None = None) -> "Feedback":
        """With one sensor, or all, so many ticks late."""
        count, length = self.taps.shape
        taps = np.zeros((count, length + ticks))
        for row in range(count):
            first = ticks if sensor in (None, row) else 0
            taps[row, first : first + length] = self.taps[row]
        return Feedback(taps, self.echo)

    def plus(self, other: "Feedback") -> "Feedback":
        own = [np.convolve(row, other.echo) for row in self.taps]
        others = [np.convolve(row, self.echo) for row in other.taps]
        taps = np.zeros((len(own), max(len(own[0]), len(others[0]))))
        taps[:, : len(own[0])] += own
        taps[:, : len(others[0])] += others
        return Feedback(taps, np.convolve(self.echo, other.echo))


class Margins(NamedTuple):
    """How much more or less gain, how much phase, and how much more delay leave a loop stable.

    They are zero for an unstable loop, and infinite where no such change upsets it.
    """

    gain_db: float
    phase_deg: float
    delay_s: float

    @classmethod
    def least(cls, margins: Sequence["Margins"]) -> "Margins":
        return cls(*map(float, np.min(margins, axis=0)))


def sampled(flow: Array, inputs: Array, outputs: Array, tick_s: float) -> Plant:
    """From ẋ = `flow`·x + `inputs`·u, with each input held for a tick."""
    size, count = inputs.shape
    held = expm(np.block([[flow, inputs], [np.zeros((count, size + count))]]) * tick_s)[:size]
    frequencies_hz = _frequencies_hz(tick_s)
    z = np.exp(1j * math.tau * frequencies_hz * tick_s)
    states = np.linalg.solve(z[:, None, None] * np.eye(size) - held[:, :size], held[None, :, size:])
    return Plant(held[:, :size], held[:, size:], outputs, tick_s, frequencies_hz, outputs @ states)


def growth_rate_1_s(plant: Plant, feedback: Feedback) -> float:
    """ln|z|/Δt for the closed loop's largest pole z. Negative is stable."""
    size, order = len(plant.step), max(feedback.taps.shape[1], len(feedback.echo), 2)
    sensed, echo = np.zeros((order, size)), np.zeros(order)
    sensed[: feedback.taps.shape[1]] = feedback.taps.T @ plant.outputs[:-1]
    echo[: len(feedback.echo)] = feedback.echo
    # The feedback is in transposed direct form: its first state adds to the command.
    command = np.concatenate([sensed[0], np.eye(order - 1)[0]])
    closed = np.zeros((len(command), len(command)))
    closed[:size, :size], closed[size:, :size] = plant.step, sensed[1:]
    closed[size:, size:] = np.eye(order - 1, k=1)
    closed += np.outer(np.concatenate([plant.inputs[:, 0], -echo[1:]]), command)
    return math.log(np.abs(np.linalg.eigvals(closed)).max()) / plant.tick_s


def commands(plant: Plant, feedback: Feedback) -> np.ndarray:
    """What the feedback asks for, at each frequency, for a unit of each input with the loop cut."""
    delays = _delays(plant.tick_s, max(feedback.taps.shape[1], len(feedback.echo)))
    gains = delays[:, : feedback.taps.shape[1]] @ feedback.taps.T
    gains /= (delays[:, : len(feedback.echo)] @ feedback.echo)[:, None]
    return np.einsum("fs,fsi->fi", gains, plant.responses[:, :-1])


def margins(plant: Plant, feedback: Feedback) -> Margins:
    if not growth_rate_1_s(plant, feedback) < STABLE_BELOW_1_S:
        return Margins(0.0, 0.0, 0.0)
    loop = -commands(plant, feedback)[:, 0]
    levels_db = 20 * np.log10(np.abs(loop) + 1e-300)
    past_half_a_turn_rad = np.unwrap(np.angle(-loop))
    # The highest frequency is all but Nyquist's, where the loop's gain is real.
    opposed_db = [levels_db[-1]] if loop[-1].real < 0 else []
    sines = np.sin(past_half_a_turn_rad / 2)
    opposed_db += _where_zero(sines, levels_db).tolist()
    leads_rad = _where_zero(levels_db, past_half_a_turn_rad) % math.tau
    omegas = math.tau * _where_zero(levels_db, plant.frequencies_hz)
    return Margins(
        gain_db=float(np.abs(opposed_db).min(initial=np.inf)),
        phase_deg=math.degrees(np.minimum(leads_rad, math.tau - leads_rad).min(initial=np.inf)),
        delay_s=float((leads_rad / omegas).min(initial=np.inf)),
    )


def _frequencies_hz(tick_s: float) -> Array:
    return np.geomspace(_LOWEST_HZ, 0.4999 / tick_s, _FREQUENCIES)


@functools.cache
def _delays(tick_s: float, count: int) -> np.ndarray:
    """The powers of z⁻¹, at each frequency."""
    return np.exp(np.outer(-1j * math.tau * tick_s * _frequencies_hz(tick_s), np.arange(count)))


def _where_zero(crossing: Array, values: Array) -> Array:
    """`values`, interpolated wherever `crossing` changes its sign."""
    before = np.flatnonzero(crossing[:-1] * crossing[1:] < 0)
    shares = crossing[before] / (crossing[before] - crossing[before + 1])
    return values[before] + shares * (values[before + 1] - values[before])
