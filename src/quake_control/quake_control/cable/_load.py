"""The force that the load takes along x and y, learned from the load cells while it moves.

The load is a rigid mass and a bank of damped oscillators that the setpoints drive. Their weights
start as the nominal occupant's, and the masses among them add up to what is aboard.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.linalg import expm

from quake_control import _regression
from quake_control.interfaces import _Weight
from quake_description._bodies import SEATED, STANDING, Sway
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2, Occupant

_BODY_HZ, _BODY_DAMPING = (0.4, 1.1, 1.6, 3.3, 5.0), 0.375
_STRUCTURE_HZ, _STRUCTURE_DAMPING = np.geomspace(1.0, 8.0, 12), 0.12
_NOISE_ROOT_S = 0.002  # of the weight: what the model cannot explain of a force
_FORGETTING_S = 300.0
_JUDGING_S = 1.0
_MOST_UNEXPLAINED = 0.3  # of the force, in a model that a weight is taken from
_MOST_DOUBT = 0.1  # of the moving mass
_HEAVIEST = 10.0  # times the rig file's moving mass
# An axis has these coefficients, and then a mass and a damper for each oscillator.
_SLOPE, _DRAG, _RIGID, _FIRST_MODE = range(4)
# Mean squares (N²) of the force and of what each model misses, and the learned one's share.
_FORCE, _LEARNED_MISS, _NOMINAL_MISS, _TRUST = range(4)


class Load(NamedTuple):
    """`values` has the coefficients of x, then those of y."""

    values: Array
    covariance: Array
    nominal: Array
    doubt: Array  # the covariance before anything is measured
    weighing: Array  # takes `values` to the moving mass
    record: Array
    steps: Array  # for each oscillator, from its state and the inputs at both ends of a tick
    outputs: Array  # for each oscillator, from its state to its two terms
    swing: Array  # each axis's oscillators, at the window's first tick
    noise_n: float
    tick_s: float


def load_of(rig: CableRig, occupant: Occupant, tick_s: float) -> Load:
    """As it is before anything has moved."""
    payload_kg, weight_n = rig.payload.mass_kg, rig.moving_mass_kg * GRAVITY_M_S2
    if occupant == "specimen":
        modes = rig.payload._sways + [Sway(0.0, hz, _STRUCTURE_DAMPING) for hz in _STRUCTURE_HZ]
    else:
        modes = [mode.of(payload_kg) for mode in (SEATED if occupant == "seated" else STANDING)]
        modes += [Sway(0.0, hz, _BODY_DAMPING) for hz in _BODY_HZ]
    nominal, is_mass = np.zeros((2, _FIRST_MODE + 2 * len(modes)))
    is_mass[_RIGID] = is_mass[_FIRST_MODE::2] = 1
    nominal[_FIRST_MODE::2] = [mode.mass_kg for mode in modes]
    nominal[_RIGID] = payload_kg - nominal.sum()
    shares = nominal / payload_kg if payload_kg else np.eye(len(nominal))[_RIGID]
    doubt = _doubt(shares, is_mass, max(payload_kg, rig.platform.mass_kg), weight_n)
    nominal[_RIGID] += rig.platform.mass_kg
    nominal[_DRAG] = rig.platform.floor_friction * weight_n
    steps, outputs = zip(*(_oscillator(mode, tick_s) for mode in modes), strict=True)
    return Load(
        values=np.tile(nominal, 2),
        covariance=doubt.copy(),
        nominal=np.tile(nominal, 2),
        doubt=doubt,
        weighing=np.tile(is_mass, 2) / 2,
        record=np.array([0.0, 0.0, 0.0, 1.0]),
        steps=np.array(steps),
        outputs=np.array(outputs),
        swing=np.zeros((2, len(modes), 2)),
        noise_n=_NOISE_ROOT_S * weight_n / math.sqrt(tick_s),
        tick_s=tick_s,
    )


def weight(load: Load, rig: CableRig) -> _Weight | None:
    """None unless the model explains the force well, and the motion so far determines its mass."""
    mass_kg = float(load.weighing @ load.values)
    sigma_kg = math.sqrt(max(load.weighing @ load.covariance @ load.weighing, 0.0))
    explains = load.record[_LEARNED_MISS] < _MOST_UNEXPLAINED**2 * load.record[_FORCE]
    if not (explains and sigma_kg < _MOST_DOUBT * mass_kg and _is_bounded(load)):
        return None
    return _Weight(max(mass_kg - rig.platform.mass_kg, 0.0), sigma_kg)


def _doubt(shares: Array, is_mass: Array, scale_kg: float, weight_n: float) -> Array:
    """The mass is in doubt, and so is how it is shared out. That may differ between the axes."""
    spread_kg = np.full(len(shares), 0.1 * scale_kg)
    spread_kg[_RIGID] *= 3
    spread_kg[_FIRST_MODE + 1 :: 2] *= 0.5
    spread_kg[[_SLOPE, _DRAG]] = 0.0
    keeping_the_sum = np.eye(len(shares)) - np.outer(is_mass, is_mass) / is_mass.sum()
    sharing = keeping_the_sum @ np.diag(spread_kg**2) @ keeping_the_sum.T
    common = sharing + np.outer(shares, shares) * (0.5 * scale_kg) ** 2
    common[_DRAG, _DRAG] = (0.01 * weight_n) ** 2
    own = 0.25 * sharing
    own[_SLOPE, _SLOPE] = (0.005 * weight_n) ** 2
    own[_DRAG, _DRAG] = (0.001 * weight_n) ** 2
    return np.block([[common + own, common], [common, common + own]])


def _oscillator(mode: Sway, tick_s: float) -> tuple[Array, Array]:
    """ü + 2ζω·u̇ + ω²·u = a, stepped exactly for an `a` that is straight between ticks.

    Its terms are the mass's own acceleration, ω²·u + 2ζω·u̇, and the damper's part of that.
    """
    omega = math.tau * mode.frequency_hz
    damper_1_s = 2 * mode.damping * omega
    flow = np.zeros((4, 4))  # u, u̇, a, and a's change over the tick
    flow[0, 1], flow[1, :3], flow[2, 3] = 1, (-(omega**2), -damper_1_s, 1), 1 / tick_s
    step = expm(flow * tick_s)[:2]
    step[:, 2] -= step[:, 3]
    return step, np.array([[omega**2, damper_1_s], [0, omega]])


@njit(cache=True)
def terms_ahead(load: Load, drive: Array, headings: Array, missed_ticks: int) -> Array:
    """For each tick of `headings` and each axis, the terms of the force. Time then moves on."""
    ticks, size = len(headings), len(load.values) // 2
    terms = np.empty((ticks, 2, size))
    for axis in range(2):
        for at in range(ticks):
            terms[at, axis, _SLOPE] = 1.0
            terms[at, axis, _DRAG] = headings[at, axis]
            terms[at, axis, _RIGID] = drive[at, 2, axis]
        for mode in range(len(load.steps)):
            step, output = load.steps[mode], load.outputs[mode]
            u, rate = load.swing[axis, mode, 0], load.swing[axis, mode, 1]
            for at in range(-missed_ticks, ticks):
                if at == 1:
                    load.swing[axis, mode, 0], load.swing[axis, mode, 1] = u, rate
                for row in range(2 * (at >= 0)):
                    term = output[row, 0] * u + output[row, 1] * rate
                    terms[at, axis, _FIRST_MODE + 2 * mode + row] = term
                now, then = drive[max(at, 0), 2, axis], drive[max(at + 1, 0), 2, axis]
                u, rate = (
                    step[0, 0] * u + step[0, 1] * rate + step[0, 2] * now + step[0, 3] * then,
                    step[1, 0] * u + step[1, 1] * rate + step[1, 2] * now + step[1, 3] * then,
                )
    return terms


@njit(cache=True)
def forces_n(load: Load, terms: Array) -> Array:
    """For each tick and axis: the learned model's, or the nominal one's as far as it is better."""
    ticks, _, size = terms.shape
    values = load.nominal + load.record[_TRUST] * (load.values - load.nominal)
    forces = np.empty((ticks, 2))
    for at in range(ticks):
        for axis in range(2):
            forces[at, axis] = _regression.predicted(values[axis * size :], terms[at, axis])
    return forces


@njit(cache=True)
def learn(load: Load, terms: Array, pulled_n: tuple[float, float]) -> None:
    """From the cables' pull along x and y at the tick of these terms."""
    if not math.isfinite(pulled_n[0] + pulled_n[1]):
        return
    size, record, share = terms.shape[1], load.record, load.tick_s / _JUDGING_S
    _regression.forget(load.covariance, load.doubt, load.tick_s / _FORGETTING_S)
    for axis in range(2):
        both = np.zeros(2 * size)
        for i in range(size):
            both[axis * size + i] = terms[axis, i]
        misses_n = (
            pulled_n[axis],
            pulled_n[axis] - _regression.predicted(load.values, both),
            pulled_n[axis] - _regression.predicted(load.nominal, both),
        )
        for which, miss_n in enumerate(misses_n):
            record[which] += share / 2 * (miss_n**2 - record[which])
        _regression.observe(load.values, load.covariance, both, pulled_n[axis], load.noise_n)
    credible = record[_LEARNED_MISS] <= 2 * record[_NOMINAL_MISS] and _is_bounded(load)
    record[_TRUST] += 4 * share * (credible - record[_TRUST])


@njit(cache=True)
def _is_bounded(load: Load) -> bool:
    nominal_kg = _regression.predicted(load.nominal, load.weighing)
    return 0 < _regression.predicted(load.values, load.weighing) < _HEAVIEST * nominal_kg
