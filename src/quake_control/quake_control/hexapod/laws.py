"""The control laws of a hexapod."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control.hexapod import algebra, dynamics
from quake_control.hexapod.dynamics import HexapodModel, hexapod_model
from quake_control.hexapod.kinematics import inverse
from quake_control.interfaces import NOW, WINDOW_TICKS, Caution, Window
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig
from quake_description.signals import NOTHING, Commands, PlatformState, Readings

_CREEP_M_S = 1e-5


class Settings(NamedTuple):
    paper: bool
    tick_s: float
    lead_ticks: float  # to the middle of the time in which a command's force acts
    most_n: float
    gains: Array  # rows of proportional, derivative and integral gain


class _Memory(NamedTuple):
    """What a law keeps between ticks, for each of the six freedoms."""

    error_integral: Array
    held_wrench: Array  # what held the platform when the law took over, beyond the model


class _Tick(NamedTuple):
    """What a law is given at one tick."""

    first: bool
    target: Array
    drive: Array
    measured: Array  # rows of pose and velocity, and zeros
    efforts_n: Array


def feedback_gains(rig: HexapodRig, *, paper: bool) -> Array:
    """The paper's give a wrench, and the default law's an acceleration."""
    gains = rig.gains
    if paper:
        return np.repeat([gains.paper_kp, gains.paper_kd, (0.0, 0.0)], 3, axis=1)
    return np.outer([gains.kp_1_s2, gains.kd_1_s, gains.ki_1_s3], np.ones(6))


class HexapodLaw:
    """Inverse dynamics with PID feedback, or with `paper` a task-space PD through the Jacobian.

    Each adds whatever further wrench held the platform when it took over, so nothing sags.
    """

    def __init__(self, rig: HexapodRig, tick_s: float, *, paper: bool = False) -> None:
        lead_ticks = rig.loop.delay_ticks + 0.5 + rig.legs.force_lag_s / tick_s
        self._model = hexapod_model(rig)
        self._settings = Settings(
            paper=paper,
            tick_s=tick_s,
            lead_ticks=min(lead_ticks, WINDOW_TICKS - NOW - 2.5),
            most_n=rig.legs.max_force_n,
            gains=feedback_gains(rig, paper=paper),
        )
        self._memory = _Memory(error_integral=np.zeros(6), held_wrench=np.zeros(6))
        self._started = False

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        tick = _Tick(
            first=not self._started,
            target=window.target,
            drive=window.drive,
            measured=np.array([state.pose, state.velocity, np.zeros(6)]),
            efforts_n=readings.servo_effort,
        )
        forces_n = _step(self._model, self._settings, self._memory, tick)
        self._started = True
        return Commands(readings.time_s, forces_n, NOTHING, NOTHING, NOTHING)


@njit(cache=True)
def _between(states: Array, ticks: float) -> Array:
    """The state at a fractional tick, by linear interpolation."""
    first = int(ticks)
    return states[first] + (ticks - first) * (states[first + 1] - states[first])


@njit(cache=True)
def _step(model: HexapodModel, settings: Settings, memory: _Memory, tick: _Tick) -> Array:
    """The legs' forces f (N), for the feedback u.

    The paper's law is Jᵀ·f = u + held, at the measured pose. The default law is
    Jᵀ·f = M·(ẍ + u) + N + held, at the setpoint for which the force will act, plus friction.
    """
    position_m, rotation, velocity, _ = dynamics.spatial(model, tick.measured)
    _, jacobian = inverse(model.joints_m, position_m, rotation)
    wanted_m, wanted_rotation, wanted_velocity, _ = dynamics.spatial(model, tick.drive[NOW])
    shift_m = algebra.add(algebra.vector(wanted_m), algebra.vector(position_m), -1.0)
    error = shift_m + _turn_rad(rotation, wanted_rotation)
    feedback = np.empty(6)
    for i in range(6):
        proportional, derivative, integral = algebra.vector(settings.gains[:, i])
        memory.error_integral[i] += settings.tick_s * error[i]
        feedback[i] = proportional * error[i] + integral * memory.error_integral[i]
        feedback[i] += derivative * (wanted_velocity[i] - velocity[i])

    if tick.first:
        modelled = np.zeros(6)
        if not settings.paper:
            modelled = dynamics.wrench(model, position_m, rotation, np.zeros(6), np.zeros(6))
        for i in range(6):
            memory.held_wrench[i] = _dot_over_legs(jacobian[:, i], tick.efforts_n) - modelled[i]

    if settings.paper:
        forces_n = dynamics.leg_forces(jacobian, feedback + memory.held_wrench)
    else:
        ahead = _between(tick.drive, NOW + settings.lead_ticks)
        position_m, rotation, velocity, acceleration = dynamics.spatial(model, ahead)
        _, jacobian = inverse(model.joints_m, position_m, rotation)
        needed = dynamics.wrench(model, position_m, rotation, velocity, acceleration + feedback)
        forces_n = dynamics.leg_forces(jacobian, needed + memory.held_wrench)
        _add_friction(model, forces_n, jacobian, tick.target, NOW + settings.lead_ticks)

    for i in range(6):
        if math.isfinite(forces_n[i]):
            forces_n[i] = min(max(forces_n[i], -settings.most_n), settings.most_n)
        else:
            forces_n[i] = tick.efforts_n[i]  # at a singularity, keep the force that the leg has
    return forces_n


@njit(cache=True)
def _turn_rad(rotation: Array, wanted: Array) -> algebra.Vector:
    """½·Σ rⱼ × wⱼ over the columns: the rotation vector from one to the other, while small."""
    turn = (0.0, 0.0, 0.0)
    for j in range(3):
        across = algebra.cross(algebra.vector(rotation[:, j]), algebra.vector(wanted[:, j]))
        turn = algebra.add(turn, across, 0.5)
    return turn


@njit(cache=True)
def _dot_over_legs(a: Array, b: Array) -> float:
    first_three = algebra.dot(algebra.vector(a), algebra.vector(b))
    return first_three + algebra.dot(algebra.vector(a, 3), algebra.vector(b, 3))


@njit(cache=True)
def _add_friction(
    model: HexapodModel, forces_n: Array, jacobian: Array, target: Array, middle_ticks: float
) -> None:
    """Friction's mean over a tick, f_dry·(v₀ + v₁)/(|v₀| + |v₁|), as a leg's speed changes."""
    _, _, first_velocity, _ = dynamics.spatial(model, _between(target, middle_ticks - 0.5))
    _, _, last_velocity, _ = dynamics.spatial(model, _between(target, middle_ticks + 0.5))
    before = dynamics.leg_speeds(jacobian, first_velocity)
    after = dynamics.leg_speeds(jacobian, last_velocity)
    for i in range(6):
        sliding = (before[i] + after[i]) / (abs(before[i]) + abs(after[i]) + _CREEP_M_S)
        forces_n[i] += model.friction_n * sliding
