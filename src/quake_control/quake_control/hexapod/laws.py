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
            paper,
            tick_s,
            min(lead_ticks, WINDOW_TICKS - NOW - 2.5),
            rig.legs.max_force_n,
            feedback_gains(rig, paper=paper),
        )
        self._memory = np.zeros((2, 6))
        self._started = False

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        measured = np.array([state.pose, state.velocity, np.zeros(6)])
        forces_n = _step(
            self._model,
            self._settings,
            self._memory,
            not self._started,
            window.target,
            window.drive,
            measured,
            readings.servo_effort,
        )
        self._started = True
        return Commands(readings.time_s, forces_n, NOTHING, NOTHING, NOTHING)


@njit(cache=True)
def _between(states: Array, ticks: float) -> Array:
    first = int(ticks)
    return states[first] + (ticks - first) * (states[first + 1] - states[first])


@njit(cache=True)
def _step(
    p: HexapodModel,
    s: Settings,
    memory: Array,
    first: bool,
    target: Array,
    drive: Array,
    measured: Array,
    efforts_n: Array,
) -> Array:
    integral, held = memory[0], memory[1]
    position_m, rotation, velocity, still = dynamics.spatial(p, measured)
    wanted_m, wanted_rotation, wanted_velocity, _ = dynamics.spatial(p, drive[NOW])
    jacobian = inverse(p.joints_m, position_m, rotation)[1]
    turn = (0.0, 0.0, 0.0)
    for j in range(3):
        axes = algebra.vector(rotation[:, j]), algebra.vector(wanted_rotation[:, j])
        turn = algebra.add(turn, algebra.cross(*axes), 0.5)
    feedback = np.empty(6)
    for i in range(6):
        error = wanted_m[i] - position_m[i] if i < 3 else turn[i - 3]
        integral[i] += s.tick_s * error
        feedback[i] = s.gains[0, i] * error + s.gains[2, i] * integral[i]
        feedback[i] += s.gains[1, i] * (wanted_velocity[i] - velocity[i])
    if first:
        weight = (
            np.zeros(6)
            if s.paper
            else dynamics.wrench(p, position_m, rotation, still * 0, still * 0)
        )
        for i in range(6):
            held[i] = algebra.dot(algebra.vector(jacobian[:, i]), algebra.vector(efforts_n))
            held[i] += algebra.dot(algebra.vector(jacobian[:, i], 3), algebra.vector(efforts_n, 3))
            held[i] -= weight[i]

    needed = feedback
    if not s.paper:
        position_m, rotation, velocity, acceleration = dynamics.spatial(
            p, _between(drive, NOW + s.lead_ticks)
        )
        jacobian = inverse(p.joints_m, position_m, rotation)[1]
        needed = dynamics.wrench(p, position_m, rotation, velocity, acceleration + feedback)
    forces_n = dynamics.leg_forces(jacobian, needed + held)
    # Friction's mean over the tick, as each leg's speed goes from one value to the next.
    before = dynamics.spatial(p, _between(target, NOW + s.lead_ticks - 0.5))[2]
    after = dynamics.spatial(p, _between(target, NOW + s.lead_ticks + 0.5))[2]
    before, after = dynamics.leg_speeds(jacobian, before), dynamics.leg_speeds(jacobian, after)
    for i in range(6):
        sliding = (before[i] + after[i]) / (abs(before[i]) + abs(after[i]) + _CREEP_M_S)
        force_n = forces_n[i] + (0.0 if s.paper else p.friction_n * sliding)
        forces_n[i] = (
            min(max(force_n, -s.most_n), s.most_n) if math.isfinite(force_n) else efforts_n[i]
        )
    return forces_n
