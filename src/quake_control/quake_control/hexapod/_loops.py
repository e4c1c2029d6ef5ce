"""The hexapod's feedback as independent loops, for its margins and its tuning.

Each of the six freedoms is a mass, pushed by a force that lags its command.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from quake_control import _loop
from quake_control._loop import Feedback, Plant
from quake_control._losses import observer_share
from quake_control.hexapod import _default_law, dynamics
from quake_control.interfaces import _Case
from quake_description._bodies import RIDER_RANGE_KG
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig
from quake_description.options import LawName

_POSITION, _VELOCITY, _FORCE = range(3)  # the sensors


class HexapodLoops:
    """From an empty deck to the heaviest rider, or with `as_stated` for the rig file's load."""

    def __init__(
        self, rig: HexapodRig, law: LawName, tick_s: float, *, as_stated: bool = False
    ) -> None:
        self._rig, self._tick_s, self._paper = rig, tick_s, law == "paper"
        self._masses = _masses(rig, 0.0)
        ratios = {1.0}
        if not as_stated:
            heaviest = _masses(rig, max(RIDER_RANGE_KG[1] - rig.payload.mass_kg, 0.0))
            heaviest[3:5] += RIDER_RANGE_KG[1] * rig._rider_points_m("standing")[0, 2] ** 2
            lightest = _masses(rig, -rig.payload.mass_kg)
            ratios = {(heaviest / self._masses).max(), (lightest / self._masses).min()}
        self._plants = [_plant(rig, ratio, tick_s) for ratio in sorted(ratios)]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least stiffness is what holds the platform in place while friction is not offset."""
        late_s = self._tick_s * (self._rig.loop.delay_ticks + 0.5) + self._rig.legs.force_lag_s
        return {
            "kp_1_s2": (0.04 / late_s**2, 0.2 / late_s**2),
            "kd_1_s": (0.1 / late_s, 1 / late_s),
            "ki_1_s3": (0.001 / late_s**3, 0.01 / late_s**3),
            "observer_hz": (0.0, 0.15 / self._tick_s),
        }

    def cases(self, gains: Mapping[str, Any]) -> list[_Case]:
        """After a fault, the observer is not used."""
        if self._paper:
            pairs = -np.repeat([gains["paper_kp"], gains["paper_kd"], (0, 0)], 3, axis=1)
            feedbacks = [
                (Feedback(taps[:, None], np.ones(1)), False) for taps in (pairs / self._masses).T
            ]
        else:
            blind = self._pid(gains)
            feedbacks = [(blind.plus(self._observer(gains)), False), (blind, True)]
        return [
            _Case(plant, feedback.late(self._rig.loop.delay_ticks), degraded)
            for plant in self._plants
            for feedback, degraded in feedbacks
        ]

    def _pid(self, gains: Mapping[str, Any]) -> Feedback:
        taps, integral = np.zeros((2, 3, 3))
        taps[_POSITION] = -gains["kd_1_s"] / self._tick_s * np.array(_default_law.RATE_TAPS)
        taps[_POSITION, 0] -= gains["kp_1_s2"]
        integral[_POSITION, 0] = -gains["ki_1_s3"] * self._tick_s
        summing = np.array([1.0, -bool(gains["ki_1_s3"])])
        return Feedback(taps, np.ones(1)).plus(Feedback(integral[:, :1], summing))

    def _observer(self, gains: Mapping[str, Any]) -> Feedback:
        share, taps = observer_share(gains["observer_hz"], self._tick_s), np.zeros((3, 3))
        taps[_FORCE] = _default_law.force_taps(self._rig.legs.force_lag_s, self._tick_s)
        taps[_POSITION] = np.array([-1, 2, -1]) / self._tick_s**2
        return Feedback(share * taps, np.array([1, share - 1 if share else 0]))


def _masses(rig: HexapodRig, more_kg: float) -> Array:
    """Along and about each axis, at home."""
    model = dynamics.hexapod_model(rig)
    model = model._replace(mass_kg=model.mass_kg + more_kg)
    return np.diag(dynamics.mass_matrix(model, model.home_m, np.eye(3))).copy()


def _plant(rig: HexapodRig, mass_ratio: float, tick_s: float) -> Plant:
    """Forces are over the mass that the law believes. Friction and the load disturb it alike."""
    lag_1_s = 1 / max(rig.legs.force_lag_s, 1e-5)
    flow = np.array([[0, 1, 0], [0, 0, 1 / mass_ratio], [0, 0, -lag_1_s]])
    inputs = np.array([[0, 0, 0], [0, 1 / mass_ratio, 1 / mass_ratio], [lag_1_s, 0, 0]])
    return _loop.sampled(flow, inputs, np.eye(3)[[0, 1, 2, 0]], tick_s)
