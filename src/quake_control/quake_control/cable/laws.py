"""The control laws of a cable table. docs/method.md derives them."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from quake_control.cable import dynamics
from quake_control.cable.kinematics import forward, inverse, pose_change, winding_rates
from quake_control.cable.model import CableModel, cable_model
from quake_control.cable.tension import distribute
from quake_control.interfaces import NOW, Caution, Window
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import DriveMode
from quake_description.signals import NOTHING, Commands, PlatformState, Readings

# Rows of a law's memory, which has a column for each winch.
_OFFSET, _START_POSITION, _START_TENSION, _FEEDBACK, _LOAD, _COMMANDED = range(6)
_OFFSET_S = 0.7  # how quickly the load cells correct the pretension
_START_S = 0.5  # how quickly the law takes over from wherever it finds the rig
_REVERSAL_S = 0.006
_CREEP_M_S = 2e-4


class Settings(NamedTuple):
    tick_s: float
    delay_ticks: int
    speed_mode: bool
    lag_s: float
    peak_n: float
    max_speed_m_s: float
    kp_1_s2: float
    kd_1_s: float
    tension_gain: float
    prediction: float
    speed_kp_1_s: float
    drive_stiffness_n_m: float
    drive_integral_s: float
    drive_filter_s: float


class CableLaw:
    """The default law, or with `paper` the computed-torque PD law of Jomartov et al."""

    def __init__(
        self, rig: CableRig, tick_s: float, drive_mode: DriveMode, *, paper: bool = False
    ) -> None:
        winch, gains = rig.winch, rig.gains
        speed_gain_n_s_m = math.tau * winch.speed_loop_hz * winch.equivalent_mass_kg
        self._model = cable_model(rig)
        self._settings = Settings(
            tick_s=tick_s,
            delay_ticks=rig.loop.delay_ticks,
            speed_mode=drive_mode == "speed",
            lag_s=min(winch.torque_lag_s, tick_s / 2),
            peak_n=winch.peak_torque_n_m / winch.metres_per_rad,
            max_speed_m_s=winch.max_speed_rad_s * winch.metres_per_rad,
            kp_1_s2=gains.paper_kp_1_s2 if paper else gains.winch_kp_1_s2,
            kd_1_s=gains.paper_kd_1_s if paper else gains.winch_kd_1_s,
            tension_gain=gains.tension,
            prediction=gains.prediction,
            speed_kp_1_s=gains.speed_kp_1_s,
            drive_stiffness_n_m=speed_gain_n_s_m / winch.speed_integral_s,
            drive_integral_s=winch.speed_integral_s,
            drive_filter_s=winch.speed_filter_s,
        )
        self._step = _paper_step if paper else _default_step
        self._memory = np.zeros((6, len(rig.cables)))
        self._started = False
        self._lift_rad_m = 1 / rig.screws.metres_per_rad
        self._arrival = NOW + rig.loop.delay_ticks + 1

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        servo = self._step(
            self._model,
            self._settings,
            self._memory,
            not self._started,
            int(caution),
            window.target,
            window.drive,
            readings.servo_position,
            readings.servo_velocity,
            readings.tensions_n,
            state.pose,
        )
        self._started = True
        lift = _lift(window.drive, self._arrival, self._lift_rad_m)
        effort, speed = (NOTHING, servo) if self._settings.speed_mode else (servo, NOTHING)
        return Commands(readings.time_s, effort, speed, lift[0], lift[1])


@njit(cache=True)
def _lift(drive: Array, tick: int, rad_m: float) -> Array:
    """Rows of position and speed, the same for the four screws."""
    lift = np.empty((2, 4))
    lift[0], lift[1] = drive[tick, 0, 2] * rad_m, drive[tick, 1, 2] * rad_m
    return lift


@njit(cache=True)
def _to_motor(p: CableModel, s: Settings, command: Array) -> Array:
    bound = s.max_speed_m_s if s.speed_mode else s.peak_n
    scale = 1 / p.metres_per_rad if s.speed_mode else p.metres_per_rad
    return np.minimum(np.maximum(command, -bound), bound) * scale


@njit(cache=True)
def _learn_offsets(
    p: CableModel, memory: Array, wound_m: Array, tensions_n: Array, pose: Array, share: float
) -> None:
    """Encoder zero, creep and errors of geometry: what the model leaves of each winch's angle."""
    lengths_m, _ = inverse(p.lines_m, pose[0], pose[1], pose[5])
    for i in range(len(wound_m)):
        offset_m = wound_m[i] + dynamics.unstretched_m(p, lengths_m[i], tensions_n[i])
        memory[_OFFSET, i] += share * (offset_m - memory[_OFFSET, i])


@njit(cache=True)
def _winch_path(p: CableModel, target: Array, drive: Array, ticks: int, release: bool) -> Array:
    """Winch position and tension at each tick, with the stretch that each tension needs."""
    path = np.empty((2, ticks, len(p.lines_m)))
    preferred_n, low_n = (0.0, 0.0) if release else (p.pretension_n, p.min_tension_n)
    for tick in range(ticks):
        pose = drive[tick, 0]
        lengths_m, structure = inverse(p.lines_m, pose[0], pose[1], pose[5])
        # Friction opposes the motion that will result, which is the target's.
        drag = dynamics.floor_drag(p, target[tick], _REVERSAL_S)
        wrench = dynamics.platform_wrench(p, drive[tick, 2], drag)
        tensions, _ = dynamics.tensions_for(structure, wrench, preferred_n, low_n, p.max_tension_n)
        for i in range(len(tensions)):
            path[1, tick, i] = min(max(tensions[i], low_n), p.max_tension_n)
            path[0, tick, i] = -dynamics.unstretched_m(p, lengths_m[i], path[1, tick, i])
    return path


@njit(cache=True)
def _smooth_force(p: CableModel, wound: Array, tension: Array, tick: int, tick_s: float) -> float:
    speed = (wound[tick + 1] - wound[tick - 1]) / (2 * tick_s)
    rate = (wound[tick + 1] - 2 * wound[tick] + wound[tick - 1]) / tick_s**2
    return tension[tick] + p.winch_kg * rate + p.viscous_n_s_m * speed


@njit(cache=True)
def _force_over_tick(p: CableModel, s: Settings, wound: Array, tension: Array, tick: int) -> float:
    """The motor force that carries a winch along its path from `tick` to the next."""
    late = 0.5 + s.lag_s / s.tick_s
    force = (1 - late) * _smooth_force(p, wound, tension, tick, s.tick_s)
    force += late * _smooth_force(p, wound, tension, tick + 1, s.tick_s)
    before = (wound[tick + 1] - wound[tick - 1]) / (2 * s.tick_s)
    after = (wound[tick + 2] - wound[tick]) / (2 * s.tick_s)
    return force + p.dry_n * (before + after) / (abs(before) + abs(after) + 2 * _CREEP_M_S)


@njit(cache=True)
def _speed_command(
    p: CableModel, s: Settings, memory: Array, wound: Array, tension: Array, first: bool
) -> float:
    """Lead the path by what the drive's filter delays it and its PI loop yields under load."""
    tick = NOW + s.delay_ticks
    force = _force_over_tick(p, s, wound, tension, tick)
    share = 1.0 if first else 1 - math.exp(-s.tick_s / s.drive_integral_s)
    memory[_LOAD] += share * (force - memory[_LOAD])
    load = memory[_LOAD] + s.drive_filter_s / s.drive_integral_s * (force - memory[_LOAD])
    speed = (wound[tick + 2] - wound[tick]) / (2 * s.tick_s)
    # Straight lines between ticks cut the corners of the path, by a twelfth of its bend.
    bend = wound[tick + 2] - 2 * wound[tick + 1] + wound[tick]
    lead = s.drive_filter_s * speed - bend / 12 + load / s.drive_stiffness_n_m
    change = 0.0 if first else lead - memory[_COMMANDED]
    memory[_COMMANDED] = lead
    return (wound[tick + 1] - wound[tick] + change) / s.tick_s


@njit(cache=True)
def _default_step(
    p: CableModel,
    s: Settings,
    memory: Array,
    first: bool,
    caution: int,
    target: Array,
    drive: Array,
    position_rad: Array,
    speed_rad_s: Array,
    tensions_n: Array,
    pose: Array,
) -> Array:
    wound_m = position_rad * p.metres_per_rad
    if first or caution == Caution.NONE:
        _learn_offsets(p, memory, wound_m, tensions_n, pose, 1.0 if first else s.tick_s / _OFFSET_S)
    path = _winch_path(p, target, drive, NOW + s.delay_ticks + 3, caution == Caution.RELEASE)
    command = np.empty(len(wound_m))
    for i in range(len(wound_m)):
        wound, tension = path[0, :, i], path[1, :, i]
        error_m = wound[NOW] + memory[_OFFSET, i] - wound_m[i]
        if first:
            memory[_START_POSITION, i] = error_m
            memory[_START_TENSION, i] = tension[NOW] - tensions_n[i]
        for row in (_START_POSITION, _START_TENSION):
            memory[row, i] *= 1 - s.tick_s / _START_S
        error_m -= memory[_START_POSITION, i]
        tension -= memory[_START_TENSION, i]
        if s.speed_mode:
            command[i] = _speed_command(p, s, memory[:, i], wound, tension, first)
            command[i] += s.speed_kp_1_s * error_m
            continue
        speed_error = (wound[NOW + 1] - wound[NOW - 1]) / (2 * s.tick_s)
        speed_error -= speed_rad_s[i] * p.metres_per_rad
        surplus_n = tensions_n[i] - tension[NOW] if caution == Caution.NONE else 0.0
        feedback_n = p.winch_kg * (s.kp_1_s2 * error_m + s.kd_1_s * speed_error)
        # The last correction is still on its way, so it is not asked for twice.
        feedback_n += s.tension_gain * surplus_n - s.prediction * memory[_FEEDBACK, i]
        memory[_FEEDBACK, i] = feedback_n
        command[i] = _force_over_tick(p, s, wound, tension, NOW + s.delay_ticks) + feedback_n
    return _to_motor(p, s, command)


@njit(cache=True)
def _paper_step(
    p: CableModel,
    s: Settings,
    memory: Array,
    first: bool,
    caution: int,
    target: Array,
    drive: Array,
    position_rad: Array,
    speed_rad_s: Array,
    tensions_n: Array,
    pose: Array,
) -> Array:
    """Rigid cables, no delay and no dry friction in the winches, as in the paper's Eqs. 27-32."""
    wound_m, wanted = position_rad * p.metres_per_rad, drive[NOW]
    count, planar = len(wound_m), np.array([0, 1, 5])
    preferred_n, low_n = (0.0, 0.0) if caution == 2 else (p.pretension_n, p.min_tension_n)
    if first:
        memory[_OFFSET] = wound_m + inverse(p.lines_m, pose[0], pose[1], pose[5])[0]
    lengths_m, structure = inverse(p.lines_m, wanted[0, 0], wanted[0, 1], wanted[0, 5])
    speeds, rates = winding_rates(p.lines_m, wanted)
    if s.speed_mode:
        behind_m = memory[_OFFSET] - lengths_m - wound_m
        behind_m -= (p.pretension_n - preferred_n) * (lengths_m / p.ea_n + 1 / p.series_n_m)
        return _to_motor(p, s, speeds + s.speed_kp_1_s * behind_m)

    found, _ = forward(p.lines_m, memory[_OFFSET] - wound_m, wanted[0][planar], p.freedoms)
    found_velocity = pose_change(structure, speed_rad_s * p.metres_per_rad, p.freedoms)
    correction = s.kp_1_s2 * (wanted[0][planar] - found)
    correction += s.kd_1_s * (wanted[1][planar] - found_velocity)
    acceleration = wanted[2].copy()
    acceleration[planar] += correction
    own_n = p.winch_kg * rates + p.viscous_n_s_m * speeds
    force = dynamics.platform_wrench(p, acceleration, dynamics.floor_drag(p, wanted, 0.0))
    for i in range(count):
        along = np.sum(structure[:, i] * correction)
        force += structure[: p.freedoms, i] * (own_n[i] + p.winch_kg * along)
    # The dynamic minimum torque: what the winch itself takes, plus the least tension.
    least_n = np.maximum(own_n, 0.0) + low_n
    preferred, peak = np.full(count, preferred_n), np.full(count, s.peak_n)
    command, _ = distribute(structure, force, preferred, least_n, peak)
    return _to_motor(p, s, np.maximum(command, least_n))
