"""The cable table's feedback as independent loops, for its margins and its tuning.

Every winch has the same feedback, so the loop splits by the platform's freedoms. In each, one winch
pulls its share of the load through one cable. In the rest, the winches pull against each other.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from quake_control import _loop
from quake_control._loop import Feedback, Plant
from quake_control._losses import observer_share
from quake_control.cable import dynamics
from quake_control.cable._law_terms import SPEED_LAG_S, late_share
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_control.interfaces import _Case
from quake_description._bodies import RIDER_RANGE_KG, SEATED, STANDING, Sway
from quake_description._population import FRICTION_RANGE, MODE_RANGE, ROPE_RANGE
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.options import LawName
from quake_description.rig import DriveMode

_POSITION, _SPEED, _TENSION, _FORCE = range(4)  # the sensors
_SHORTEST_LAG_S = 1e-5


class _Share(NamedTuple):
    """What one winch moves in one freedom. With no mass, its cable's far end stands still."""

    rigid_kg: float
    sways: list[Sway]
    believed_kg: float


class CableLoops:
    """Over the population's corners, or with `as_stated` for the rig file's own rigid load."""

    def __init__(
        self,
        rig: CableRig,
        law: LawName,
        drive_mode: DriveMode,
        tick_s: float,
        *,
        as_stated: bool = False,
    ) -> None:
        self._rig, self._tick_s, self._paper = rig, tick_s, law == "paper"
        self._speed_mode = drive_mode == "speed"
        shares = _shares(rig, as_stated=as_stated)
        if self._paper and not self._speed_mode:
            shares = [share for share in shares if share.rigid_kg]
        self._plants = [
            (_plant(rig, share, stiffness_n_m, tick_s, speed_mode=self._speed_mode), share)
            for stiffness_n_m in _stiffnesses_n_m(rig, as_stated=as_stated)
            for share in shares
        ]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least stiffness is what holds the platform in place while friction is not offset."""
        rate_hz = 1 / self._tick_s
        reach_1_s = 1.5 * rate_hz / (self._rig.loop.delay_ticks + 0.5)
        if self._speed_mode:
            return {"speed_kp_1_s": (0.1 * reach_1_s, 0.3 * reach_1_s)}
        return {
            "winch_kp_1_s2": (0.0175 * reach_1_s**2, 0.05 * reach_1_s**2),
            "winch_kd_1_s": (0.05 * reach_1_s, 1.2 * reach_1_s),
            "tension": (-0.5, 1.5),
            "tension_rate_s": (-self._tick_s, 3 * self._tick_s),
            "prediction": (0.0, 0.9),
            "observer_hz": (0.0, 0.15 * rate_hz),
        }

    def cases(self, gains: Mapping[str, Any]) -> list[_Case]:
        """Load cells may be a tick late, and after a fault they are not used."""
        delay_ticks = self._rig.loop.delay_ticks
        if self._speed_mode or self._paper:
            return [
                _Case(plant, self._by_encoders(gains, share).late(delay_ticks))
                for plant, share in self._plants
            ]
        whole = self._default(gains).plus(self._observer(gains)).late(delay_ticks)
        blind = self._default({**gains, "tension": 0, "tension_rate_s": 0}).late(delay_ticks)
        feedbacks = whole, whole.late(1, _TENSION), blind
        return [
            _Case(plant, feedback, degraded=feedback is not whole)
            for plant, _ in self._plants
            for feedback in feedbacks
        ]

    def _by_encoders(self, gains: Mapping[str, Any], share: _Share) -> Feedback:
        taps = np.zeros((4, 1))
        if self._speed_mode:
            taps[_POSITION] = -gains["speed_kp_1_s"]
        else:
            mass_kg = share.believed_kg + self._rig.winch.equivalent_mass_kg
            taps[_POSITION] = -mass_kg * gains["paper_kp_1_s2"]
            taps[_SPEED] = -mass_kg * gains["paper_kd_1_s"]
        return Feedback(taps, np.ones(1))

    def _default(self, gains: Mapping[str, Any]) -> Feedback:
        winch_kg, rise = self._rig.winch.equivalent_mass_kg, gains["tension_rate_s"] / self._tick_s
        taps = np.zeros((4, 2))
        taps[_POSITION, 0] = -winch_kg * gains["winch_kp_1_s2"]
        taps[_SPEED, 0] = -winch_kg * gains["winch_kd_1_s"]
        taps[_TENSION] = gains["tension"] + rise, -rise
        return Feedback(taps, np.array([1, gains["prediction"]]))

    def _observer(self, gains: Mapping[str, Any]) -> Feedback:
        share = observer_share(gains["observer_hz"], self._tick_s)
        late = late_share(self._rig, self._tick_s, "torque")
        taps = np.zeros((4, 2))
        taps[_FORCE], taps[_TENSION] = (1 - late, late), -0.5
        taps[_SPEED] = self._rig.winch.equivalent_mass_kg / self._tick_s * np.array([-1, 1])
        return Feedback(share * taps, np.array([1, share - 1 if share else 0]))


def _stiffnesses_n_m(rig: CableRig, *, as_stated: bool) -> list[float]:
    """The mean cable's at home, or with the softest and the stiffest rope."""
    model = cable_model(rig)
    lengths_m, _ = inverse(model.lines_m, 0.0, 0.0, 0.0)
    models = [model._replace(ea_n=k * model.ea_n) for k in ((1,) if as_stated else ROPE_RANGE)]
    return [float(dynamics.stiffness_n_m(each, lengths_m).mean()) for each in models]


def _shares(rig: CableRig, *, as_stated: bool) -> list[_Share]:
    """The lightest and the heaviest rider, who sways least and most, and a rigid load."""
    model, (light_kg, heavy_kg) = cable_model(rig), RIDER_RANGE_KG
    loads: list[tuple[float, list[Sway]]] = [(rig.payload.mass_kg, [])]
    if not as_stated:
        loads = [
            (max(heavy_kg, rig.payload.mass_kg), []),
            (min(light_kg, rig.payload.mass_kg), []),
            (light_kg, [m.of(light_kg, MODE_RANGE[0] * m.frequency_hz) for m in STANDING]),
            (heavy_kg, [m.of(heavy_kg, MODE_RANGE[1] * m.frequency_hz) for m in SEATED]),
        ]
    _, structure = inverse(model.lines_m, 0.0, 0.0, 0.0)
    shares = [_Share(0.0, [], 0.0)] if len(rig.cables) > model.freedoms else []
    forces = structure[: min(model.freedoms, 2)]
    for winches in set(np.linalg.eigvalsh(forces @ forces.T).round(2).tolist()):
        winches = max(winches, 1e-3)
        for payload_kg, sways in loads:
            rigid_kg = rig.platform.mass_kg + payload_kg - sum(sway.mass_kg for sway in sways)
            own = [sway._replace(mass_kg=sway.mass_kg / winches) for sway in sways]
            shares.append(_Share(rigid_kg / winches, own, model.mass_kg / winches))
    if model.freedoms == 3:
        levers_m2 = float(structure[2] @ structure[2])
        for payload_kg in {kg for kg, sways in loads if not sways}:
            inertia_kg_m2 = rig._carrying(payload_kg).yaw_inertia_kg_m2
            shares.append(_Share(inertia_kg_m2 / levers_m2, [], model.inertia_kg_m2 / levers_m2))
    return shares


def _plant(
    rig: CableRig, share: _Share, stiffness_n_m: float, tick_s: float, *, speed_mode: bool
) -> Plant:
    """With the least viscous friction, and no dry friction. It is disturbed by a force on the
    winch, and by one on the platform."""
    winch, winch_kg = rig.winch, rig.winch.equivalent_mass_kg
    size = 4 + 2 * speed_mode + 2 * bool(share.rigid_kg) + 2 * len(share.sways)
    # Each quantity is a row, which takes the states and the inputs to its value.
    *states, command, on_winch, on_platform = np.eye(size + 3)
    take = iter(states).__next__
    wound, speed, force, reported = take(), take(), take(), take()
    position, velocity = (take(), take()) if share.rigid_kg else (0 * wound, 0 * wound)
    tension = stiffness_n_m * (wound - position + rig.rope.damping_s * (speed - velocity))
    pull = tension + on_platform
    later: list[Array] = []
    for mass_kg, frequency_hz, damping in share.sways:
        stretch, own_velocity, omega = take(), take(), math.tau * frequency_hz
        slowing = omega**2 * stretch + 2 * damping * omega * (own_velocity - velocity)
        pull, later = pull + mass_kg * slowing, [*later, own_velocity - velocity, -slowing]
    asked = command
    if speed_mode:
        setpoint, integral = take(), take()
        proportional = math.tau * winch.speed_loop_hz * winch_kg * (setpoint - speed)
        filtering = (command - setpoint) / max(winch.speed_filter_s, _SHORTEST_LAG_S)
        asked, later = proportional + integral, [*later, filtering]
        later.append(proportional / winch.speed_integral_s)
    drag = FRICTION_RANGE[0] * winch.viscous_friction_n_s_m * speed
    rates = [
        speed,
        (force + on_winch - tension - drag) / winch_kg,
        (asked - force) / max(winch.torque_lag_s, _SHORTEST_LAG_S),
        (speed - reported) / SPEED_LAG_S,
        *([velocity, pull / share.rigid_kg] if share.rigid_kg else []),
        *later,
    ]
    outputs = np.array([wound, reported, tension, force, position])[:, :size]
    return _loop.sampled(np.array(rates)[:, :size], np.array(rates)[:, size:], outputs, tick_s)
