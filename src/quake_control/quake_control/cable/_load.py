"""The force that the load takes along x and y, learned from the load cells while it moves.

The load is a rigid mass and a bank of damped oscillators. Their weights start as the nominal
occupant's, and the masses among them add up to what is aboard.

The weights are fitted to the measured motion, so the law's own errors cannot mislead them. The
force to feed forward is the same model's on the setpoints, so it is no part of the feedback loop.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.linalg import expm

from quake_control import _regression
from quake_control.cable._law_terms import Tick
from quake_control.interfaces import NOW, _Weight
from quake_description._bodies import SEATED, STANDING, Sway
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2, Occupant

_BODY_HZ, _BODY_DAMPING = (0.4, 1.1, 1.6, 3.3, 5.0), 0.375
_NOISE_ROOT_S = 0.0004  # of the weight: what the model cannot explain of a force
_FORGETTING_S = 300.0
_FORGETS_EVERY = 16  # updates
_JUDGING_S = 1.0
_LEARNING_S = 0.04  # from one update of an axis to the next
_SMOOTHER = Sway(0.0, 5.0, 0.7)
_SMOOTHER_1_S2 = (math.tau * _SMOOTHER.frequency_hz) ** 2
_ROLLING_M_S, _ROLLING_S = 0.002, 0.1  # a caster that sticks takes a force that nothing tells
_REVERSAL_S = 0.006
_CREEP_M_S = 1e-4
_MOST_UNEXPLAINED = 0.3  # of the force, in a model that a weight is taken from
_MOST_DOUBT = 0.15  # of the moving mass
_HEAVIEST = 10.0  # times the rig file's moving mass
# An axis has these coefficients, and then a mass and a damper for each oscillator.
_SLOPE, _DRAG, _RIGID, _FIRST_MODE = range(4)
# Mean squares (N²) of the force and of what each model misses, the learned one's share in the
# feedforward, the ticks that have been watched, and for how long the casters have rolled (s).
_FORCE, _LEARNED_MISS, _NOMINAL_MISS, _TRUST, _TICKS, _ROLLED = range(6)
_PLANNED, _MEASURED = range(2)
_ACCELERATION, _HEADING, _PULL = range(3)


class _Bank(NamedTuple):
    """Lightly damped oscillators, close enough together to stand for any mode between them."""

    frequencies_hz: list[float]
    damping: float
    likelihood: float


_OF_A_STRUCTURE = _Bank(np.geomspace(1.0, 8.0, 32).tolist(), 0.045, 1.0)
_OF_A_SEAT = _Bank(np.geomspace(1.2, 4.5, 14).tolist(), 0.06, 0.3)  # or of what a rider holds


class Load(NamedTuple):
    """`values` has the coefficients of x, then those of y."""

    values: Array
    covariance: Array
    nominal: Array
    doubt: Array  # the covariance before anything is measured
    weighing: Array  # takes `values` to the moving mass
    record: Array
    steps: Array  # for each oscillator, from its state and the inputs at both ends of a tick
    outputs: Array  # for each oscillator, ω², 2ζω and ω
    smoother: Array  # the step of the low-pass that every measurement goes through
    swing: Array  # each axis's oscillators, as the setpoints and as the measurements drive them
    smoothed: Array  # for each axis and measurement, the low-pass's state and its last input
    recent: Array  # for each axis, the last two errors of position (m), and the last pull (N)
    noise_n: float
    every_ticks: int
    tick_s: float


def load_of(rig: CableRig, occupant: Occupant, tick_s: float) -> Load:
    """As it is before anything has moved."""
    payload_kg, weight_n = rig.payload.mass_kg, rig.moving_mass_kg * GRAVITY_M_S2
    modes = list(rig.payload._sways)
    if occupant != "specimen":
        rider_kg = payload_kg - sum(mode.mass_kg for mode in modes)
        modes += [mode.of(rider_kg) for mode in (SEATED if occupant == "seated" else STANDING)]
        modes += [Sway(0.0, hz, _BODY_DAMPING) for hz in _BODY_HZ]
    ringing = _OF_A_STRUCTURE if occupant == "specimen" else _OF_A_SEAT
    likely = np.r_[np.ones(len(modes)), np.full(len(ringing.frequencies_hz), ringing.likelihood)]
    modes += [Sway(0.0, hz, ringing.damping) for hz in ringing.frequencies_hz]
    nominal, is_mass = np.zeros((2, _FIRST_MODE + 2 * len(modes)))
    is_mass[_RIGID] = is_mass[_FIRST_MODE::2] = 1
    nominal[_FIRST_MODE::2] = [mode.mass_kg for mode in modes]
    nominal[_RIGID] = payload_kg - nominal.sum()
    shares = nominal / payload_kg if payload_kg else np.eye(len(nominal))[_RIGID]
    doubt = _doubt(shares, is_mass, likely, max(payload_kg, rig.platform.mass_kg), weight_n)
    nominal[_RIGID] += rig.platform.mass_kg
    nominal[_DRAG] = rig.platform.floor_friction * weight_n
    steps, outputs = zip(*(_oscillator(mode, tick_s) for mode in modes), strict=True)
    every_ticks = max(round(_LEARNING_S / tick_s), 1)
    return Load(
        values=np.tile(nominal, 2),
        covariance=doubt.copy(),
        nominal=np.tile(nominal, 2),
        doubt=doubt,
        weighing=np.tile(is_mass, 2) / 2,
        record=np.array([0.0, 0.0, 0.0, 1.0, 0.0, 0.0]),
        steps=np.array(steps),
        outputs=np.array(outputs),
        smoother=_oscillator(_SMOOTHER, tick_s)[0][None],
        swing=np.zeros((2, 2, len(modes), 2)),
        smoothed=np.zeros((2, 3, 3)),
        recent=np.zeros((2, 3)),
        noise_n=_NOISE_ROOT_S * weight_n / math.sqrt(every_ticks * tick_s),
        every_ticks=every_ticks,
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


def _doubt(shares: Array, is_mass: Array, likely: Array, scale_kg: float, weight_n: float) -> Array:
    """The mass is in doubt, and so is how it is shared out. That may differ between the axes."""
    spread_kg = np.full(len(shares), 0.1 * scale_kg)
    spread_kg[_RIGID] *= 3
    spread_kg[_FIRST_MODE:] *= np.repeat(likely, 2)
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


@functools.lru_cache(256)
def _oscillator(mode: Sway, tick_s: float) -> tuple[Array, Array]:
    """ü + 2ζω·u̇ + ω²·u = a, stepped exactly for an `a` that is straight between ticks.

    Its terms are the mass's own acceleration, ω²·u + 2ζω·u̇, and ω·u̇, which lets its damping differ.
    """
    omega = math.tau * mode.frequency_hz
    damper_1_s = 2 * mode.damping * omega
    flow = np.zeros((4, 4))  # u, u̇, a, and a's change over the tick
    flow[0, 1], flow[1, :3], flow[2, 3] = 1, (-(omega**2), -damper_1_s, 1), 1 / tick_s
    step = expm(flow * tick_s)[:2]
    step[:, 2] -= step[:, 3]
    return step, np.array([omega**2, damper_1_s, omega])


@njit(cache=True)
def forces_n(load: Load, lifted_share: float, tick: Tick, ticks: int) -> Array:
    """Along x and y, at the window's first ticks. The oscillators then move on by one.

    The model is the learned one, or the nominal one as far as that is not credible.
    """
    size, trust = len(load.values) // 2, load.record[_TRUST]
    values = load.nominal + trust * (load.values - load.nominal)
    forces, drive = np.empty((ticks, 2)), tick.drive
    for at in range(ticks):
        # Friction opposes the motion that will result, which is the target's.
        state = tick.target[at]
        heading = _heading(state, state[1, 0], state[1, 1], lifted_share)
        for axis in range(2):
            first = axis * size
            forces[at, axis] = values[first + _SLOPE] + values[first + _DRAG] * heading[axis]
            forces[at, axis] += values[first + _RIGID] * drive[at, 2, axis]
    steps, outputs, swing = load.steps, load.outputs, load.swing[_PLANNED]
    for axis in range(2):
        for mode in range(len(steps)):
            first = axis * size + _FIRST_MODE + 2 * mode
            spring_n_m = values[first] * outputs[mode, 0]
            damper_n_s_m = values[first] * outputs[mode, 1] + values[first + 1] * outputs[mode, 2]
            u, rate = swing[axis, mode, 0], swing[axis, mode, 1]
            for _ in range(tick.missed_ticks):
                u, rate = _stepped(steps, mode, u, rate, drive[0, 2, axis], drive[0, 2, axis])
            for at in range(ticks):
                forces[at, axis] += spring_n_m * u + damper_n_s_m * rate
                u, rate = _stepped(steps, mode, u, rate, drive[at, 2, axis], drive[at + 1, 2, axis])
                if at == 0:
                    swing[axis, mode, 0], swing[axis, mode, 1] = u, rate
    return forces


@njit(cache=True)
def watch(
    load: Load, lifted_share: float, tick: Tick, pulled_n: tuple[float, float], is_sound: bool
) -> None:
    """Take this tick's pose and the cables' pull, and learn from the tick before.

    Its acceleration is the target's, plus the second difference of the error of position. Load
    cells that are not sound make the learned model give way to the nominal one.
    """
    if not math.isfinite(pulled_n[0] + pulled_n[1] + tick.pose[0] + tick.pose[1]):
        return
    recent, record, tick_s, then = load.recent, load.record, load.tick_s, tick.target[NOW - 1]
    errors_m = tick.pose[0] - tick.target[NOW, 0, 0], tick.pose[1] - tick.target[NOW, 0, 1]
    if tick.missed_ticks or not record[_TICKS]:
        record[_ROLLED] = 0.0
        for axis in range(2):
            recent[axis, 0] = recent[axis, 1] = errors_m[axis]
            recent[axis, 2] = pulled_n[axis]
    x_m_s = then[1, 0] + (errors_m[0] - recent[0, 1]) / (2 * tick_s)
    y_m_s = then[1, 1] + (errors_m[1] - recent[1, 1]) / (2 * tick_s)
    heading = _heading(then, x_m_s, y_m_s, lifted_share)
    record[_ROLLED] = record[_ROLLED] + tick_s if math.hypot(x_m_s, y_m_s) > _ROLLING_M_S else 0.0
    record[_TICKS] += 1
    for axis in range(2):
        bend_m = errors_m[axis] - 2 * recent[axis, 0] + recent[axis, 1]
        for _ in range(1 + tick.missed_ticks):
            measured = then[2, axis] + bend_m / tick_s**2, heading[axis], recent[axis, 2]
            _follow(load, axis, measured)
        recent[axis, 1], recent[axis, 0] = recent[axis, 0], errors_m[axis]
        recent[axis, 2] = pulled_n[axis]
        is_due = (record[_TICKS] + axis) % load.every_ticks == 0
        if is_due and record[_ROLLED] > _ROLLING_S:
            _learn(load, axis, is_sound)


@njit(cache=True)
def _heading(state: Array, x_m_s: float, y_m_s: float, lifted_share: float) -> tuple[float, float]:
    """The casters' drag over what it is at rest on a still deck. It is spread as it reverses."""
    blur_m_s = _REVERSAL_S * math.hypot(state[2, 0], state[2, 1]) + _CREEP_M_S
    pressing = 1 + lifted_share * state[2, 2] / GRAVITY_M_S2
    scale_s_m = pressing / math.sqrt(x_m_s**2 + y_m_s**2 + blur_m_s**2)
    return scale_s_m * x_m_s, scale_s_m * y_m_s


@njit(cache=True, inline="always")
def _stepped(
    steps: Array, i: int, u: float, rate: float, before: float, after: float
) -> tuple[float, float]:
    return (
        steps[i, 0, 0] * u
        + steps[i, 0, 1] * rate
        + steps[i, 0, 2] * before
        + steps[i, 0, 3] * after,
        steps[i, 1, 0] * u
        + steps[i, 1, 1] * rate
        + steps[i, 1, 2] * before
        + steps[i, 1, 3] * after,
    )


@njit(cache=True)
def _follow(load: Load, axis: int, measured: tuple[float, float, float]) -> None:
    """Smooth the measurements by one more tick, and drive the oscillators with them."""
    smoothed, swing, steps = load.smoothed[axis], load.swing[_MEASURED, axis], load.steps
    before = smoothed[_ACCELERATION, 0]
    for row, value in enumerate(measured):
        value *= _SMOOTHER_1_S2
        smoothed[row, 0], smoothed[row, 1] = _stepped(
            load.smoother, 0, smoothed[row, 0], smoothed[row, 1], smoothed[row, 2], value
        )
        smoothed[row, 2] = value
    after = smoothed[_ACCELERATION, 0]
    for mode in range(len(steps)):
        swing[mode, 0], swing[mode, 1] = _stepped(
            steps, mode, swing[mode, 0], swing[mode, 1], before, after
        )


@njit(cache=True)
def _learn(load: Load, axis: int, is_sound: bool) -> None:
    smoothed, swing, outputs = load.smoothed[axis], load.swing[_MEASURED, axis], load.outputs
    terms = np.zeros(len(load.values))
    own = terms[axis * len(terms) // 2 :]
    own[_SLOPE], own[_DRAG], own[_RIGID] = 1.0, smoothed[_HEADING, 0], smoothed[_ACCELERATION, 0]
    for mode in range(len(outputs)):
        u, rate = swing[mode, 0], swing[mode, 1]
        own[_FIRST_MODE + 2 * mode] = outputs[mode, 0] * u + outputs[mode, 1] * rate
        own[_FIRST_MODE + 2 * mode + 1] = outputs[mode, 2] * rate

    pulled_n, record = smoothed[_PULL, 0], load.record
    passed_s = load.every_ticks * load.tick_s / 2
    misses_n = (
        pulled_n,
        pulled_n - _regression.predicted(load.values, terms),
        pulled_n - _regression.predicted(load.nominal, terms),
    )
    for which, miss_n in enumerate(misses_n):
        record[which] += passed_s / _JUDGING_S * (miss_n**2 - record[which])
    if record[_TICKS] % (_FORGETS_EVERY * load.every_ticks) < load.every_ticks:
        _regression.forget(load.covariance, load.doubt, _FORGETS_EVERY * passed_s / _FORGETTING_S)
    _regression.observe(load.values, load.covariance, terms, pulled_n, load.noise_n)
    credible = is_sound and record[_LEARNED_MISS] <= 2 * record[_NOMINAL_MISS] and _is_bounded(load)
    record[_TRUST] += 4 * passed_s / _JUDGING_S * (credible - record[_TRUST])


@njit(cache=True)
def _is_bounded(load: Load) -> bool:
    nominal_kg = _regression.predicted(load.nominal, load.weighing)
    return 0 < _regression.predicted(load.values, load.weighing) < _HEAVIEST * nominal_kg
