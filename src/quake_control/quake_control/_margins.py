"""How far a rig's feedback is from instability over the population, and gains that keep it so."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from quake_control import _loop
from quake_control._loop import Margins
from quake_control.interfaces import _Case, _Loops
from quake_control.mechanism import mechanism
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_seismic.fidelity import _gain

# Less than any of these is too little. A tick is what a busy computer or bus adds.
LEAST_GAIN_DB, LEAST_PHASE_DEG, LEAST_DELAY_TICKS = 3.0, 20.0, 1.0
# The most that tuning lets |1/(1 + L)| be: as it is, with a tick more of delay, and degraded.
_PEAK, _LATE_PEAK, _DEGRADED_PEAK = 2.2, 4.0, 4.0
_SHAKING_HZ = (1.0, 3.0)  # between which an earthquake's spectrum of acceleration is flat
_UNFELT_WEIGHT = 0.05  # of vibration above the band
_DRIFT_HZ = 0.5  # an error of position counts as it would if it swung at this frequency
_PENALTY = 3.0
_UNSTABLE = 1e6
_FIGURES = 3


def margins(rig: Rig, options: RunOptions) -> Margins:
    """The least of each, over the population."""
    cases = _loops(rig, options).cases(dict(rig.model_dump()["gains"]))
    return Margins.least([_loop.margins(c.plant, c.feedback) for c in cases if not c.degraded])


def shortfall(found: Margins, tick_s: float) -> str:
    """Which margins are too little, if any is."""
    if not any(found):
        return "no margin: with some riders the loop is unstable"
    figures = (
        ("gain", found.gain_db, LEAST_GAIN_DB, " dB"),
        ("phase", found.phase_deg, LEAST_PHASE_DEG, "°"),
        ("delay", 1000 * found.delay_s, 1000 * LEAST_DELAY_TICKS * tick_s, " ms"),
    )
    return ", and ".join(
        f"a {name} margin of {value:.1f}{unit}, where {least:g}{unit} is the least"
        for name, value, least, unit in figures
        if value < least
    )


def warnings(rig: Rig, options: RunOptions) -> list[str]:
    if short := shortfall(margins(rig, options), options.tick_s):
        remedy = "Lower them" if options.law == "paper" else "`quake tune` finds better ones"
        return [
            f"The {options.law} law's gains in {options.drive_mode} mode leave {short}. {remedy}"
        ]
    return []


def tuned_gains(rig: Rig, options: RunOptions) -> dict[str, float]:
    """Those that let disturbances shake the platform least, and keep the margins if any can."""
    from scipy.optimize import differential_evolution, minimize

    loops, stated = _loops(rig, options), rig.model_dump()["gains"]

    def gains(values: np.ndarray) -> dict[str, float]:
        return {
            key: float(f"{v:.{_FIGURES}g}") for key, v in zip(loops.ranges, values, strict=True)
        }

    def cost(values: np.ndarray) -> float:
        return _cost(loops, stated | dict(zip(loops.ranges, values, strict=True)))

    bounds = list(loops.ranges.values())
    rough = differential_evolution(cost, bounds, seed=0, maxiter=15, popsize=6, polish=False)
    effort = {"maxfev": 400, "xatol": math.inf, "fatol": 1e-3, "adaptive": True}
    return gains(minimize(cost, rough.x, method="Nelder-Mead", bounds=bounds, options=effort).x)


def _loops(rig: Rig, options: RunOptions) -> _Loops:
    return mechanism(rig)._loops(options.law, options.drive_mode, options.tick_s)


def _cost(loops: _Loops, gains: Mapping[str, Any]) -> float:
    """Any stable gains beat all unstable ones, and margins come before errors."""
    cases = loops.cases(gains)
    for passed, case in enumerate(cases):
        for late_ticks in range(1 if case.degraded else 2):
            growth_1_s = _loop.growth_rate_1_s(case.plant, case.feedback.late(late_ticks))
            if not growth_1_s < _loop.STABLE_BELOW_1_S:
                return _UNSTABLE * (len(cases) - passed) + growth_1_s
    excesses, errors = zip(*map(_excess_and_error, cases), strict=True)
    return math.log(sum(errors)) + _PENALTY * max(excesses)


def _excess_and_error(case: _Case) -> tuple[float, float]:
    """By what share the sensitivity passes its bounds, and how hard disturbances shake the deck.

    Friction's errors are impulses, whose spectrum is flat. The load's have the earthquake's.
    """
    plant, hz = case.plant, case.plant.frequencies_hz
    asked = _loop.commands(plant, case.feedback)
    nearest = np.abs(1 - asked[:, 0]).min()
    if case.degraded:
        return max(1 / (nearest * _DEGRADED_PEAK) - 1, 0.0), 0.0
    nearest_late = np.abs(1 - asked[:, 0] * np.exp(-1j * math.tau * hz * plant.tick_s)).min()
    excess = max(1 / (nearest * _PEAK), 1 / (nearest_late * _LATE_PEAK), 1.0) - 1
    moved = plant.responses[:, -1]
    moved = moved[:, 1:] + moved[:, :1] * asked[:, 1:] / (1 - asked[:, :1])
    felt = np.abs(moved) * ((hz**2 + _DRIFT_HZ**2) * (_gain(hz) + _UNFELT_WEIGHT))[:, None]
    shaking = 1 / (1 + (_SHAKING_HZ[0] / hz) ** 2) / (1 + (hz / _SHAKING_HZ[1]) ** 2)
    weights = np.gradient(hz)
    friction = math.sqrt(weights @ felt[:, 0] ** 2 / (weights @ _gain(hz) ** 2))
    load = math.sqrt(weights @ (felt[:, 1] * shaking) ** 2 / (weights @ (shaking * _gain(hz)) ** 2))
    return excess, friction + load
