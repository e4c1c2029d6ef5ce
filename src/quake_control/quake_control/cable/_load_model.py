"""A model of the force that the load takes along x and y, as it is before anything has moved.

It is a rigid mass and a bank of damped oscillators. Their weights start as the nominal occupant's,
and the masses among them add up to what is aboard. `_load.py` fits and uses it.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from quake_description._bodies import SEATED, STANDING, Sway
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2, Occupant

_BODY_HZ, _BODY_DAMPING = (0.4, 1.1, 1.6, 3.3, 5.0), 0.375
_NOISE_ROOT_S = 0.0004  # of the weight: what the model cannot explain of a force
_LEARNING_S = 0.04  # from one update of an axis to the next
SMOOTHER = Sway(0.0, 5.0, 0.7)
# An axis has these coefficients, and then a mass and a damper for each oscillator.
SLOPE, DRAG, RIGID, FIRST_MODE = range(4)
# Mean squares (N²) of the force and of what each model misses, the learned one's share in the
# feedforward, the ticks that have been watched, and for how long the casters have rolled (s).
FORCE, LEARNED_MISS, NOMINAL_MISS, TRUST, TICKS, ROLLED = range(6)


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
    nominal, is_mass = np.zeros((2, FIRST_MODE + 2 * len(modes)))
    is_mass[RIGID] = is_mass[FIRST_MODE::2] = 1
    nominal[FIRST_MODE::2] = [mode.mass_kg for mode in modes]
    nominal[RIGID] = payload_kg - nominal.sum()
    shares = nominal / payload_kg if payload_kg else np.eye(len(nominal))[RIGID]
    doubt = _doubt(shares, is_mass, likely, max(payload_kg, rig.platform.mass_kg), weight_n)
    nominal[RIGID] += rig.platform.mass_kg
    nominal[DRAG] = rig.platform.floor_friction * weight_n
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
        smoother=_oscillator(SMOOTHER, tick_s)[0][None],
        swing=np.zeros((2, 2, len(modes), 2)),
        smoothed=np.zeros((2, 3, 3)),
        recent=np.zeros((2, 3)),
        noise_n=_NOISE_ROOT_S * weight_n / math.sqrt(every_ticks * tick_s),
        every_ticks=every_ticks,
        tick_s=tick_s,
    )


def _doubt(shares: Array, is_mass: Array, likely: Array, scale_kg: float, weight_n: float) -> Array:
    """The mass is in doubt, and so is how it is shared out. That may differ between the axes."""
    spread_kg = np.full(len(shares), 0.1 * scale_kg)
    spread_kg[RIGID] *= 3
    spread_kg[FIRST_MODE:] *= np.repeat(likely, 2)
    spread_kg[FIRST_MODE + 1 :: 2] *= 0.5
    spread_kg[[SLOPE, DRAG]] = 0.0
    keeping_the_sum = np.eye(len(shares)) - np.outer(is_mass, is_mass) / is_mass.sum()
    sharing = keeping_the_sum @ np.diag(spread_kg**2) @ keeping_the_sum.T
    common = sharing + np.outer(shares, shares) * (0.5 * scale_kg) ** 2
    common[DRAG, DRAG] = (0.01 * weight_n) ** 2
    own = 0.25 * sharing
    own[SLOPE, SLOPE] = (0.005 * weight_n) ** 2
    own[DRAG, DRAG] = (0.001 * weight_n) ** 2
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
