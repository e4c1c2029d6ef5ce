"""The control laws of a cable table. docs/method.md derives them.

A winch's position q (m), speed and force F (N) are along its cable, and positive winding in.
"""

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

_OFFSET_S = 0.7  # how quickly the load cells correct the pretension
_START_S = 0.5  # how quickly the law takes over from wherever it finds the rig
_REVERSAL_S = 0.006
_CREEP_M_S = 2e-4
_SCREWS = 4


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


# What a law keeps between ticks, with a record for each winch.
_MEMORY = np.dtype(
    [
        ("offset_m", float),  # the winch's position plus the cable that it has paid out
        ("start_error_m", float),  # what the law found when it took over, fading away
        ("start_shortfall_n", float),
        ("feedback_n", float),  # the last correction
        ("load_n", float),  # in speed mode, what the servo drive's integral carries
        ("lead_m", float),  # in speed mode, how far the commands so far lead the path
    ]
)


class _Tick(NamedTuple):
    """What a law is given at one tick."""

    first: bool
    caution: int
    target: Array
    drive: Array
    position_rad: Array
    speed_rad_s: Array
    tensions_n: Array
    pose: Array


class _Path(NamedTuple):
    """One winch's plan, at each tick of the window."""

    wound_m: Array
    tension_n: Array


class CableLaw:
    """The default law, or with `paper` the computed-torque PD law of Jomartov et al."""

    def __init__(
        self, rig: CableRig, tick_s: float, drive_mode: DriveMode, *, paper: bool = False
    ) -> None:
        winch = rig.winch
        gains = rig.gains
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
        self._memory = np.zeros(len(rig.cables), _MEMORY)
        self._started = False
        self._lift_rad_m = 1 / rig.screws.metres_per_rad
        self._arrival = NOW + rig.loop.delay_ticks + 1

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        first = not self._started
        tick = _Tick(
            first,
            int(caution),
            window.target,
            window.drive,
            readings.servo_position,
            readings.servo_velocity,
            readings.tensions_n,
            state.pose,
        )
        servo = self._step(self._model, self._settings, self._memory, tick)
        self._started = True
        lift_rad, lift_rad_s = _lift(window.drive, self._arrival, self._lift_rad_m)
        if self._settings.speed_mode:
            return Commands(readings.time_s, NOTHING, servo, lift_rad, lift_rad_s)
        return Commands(readings.time_s, servo, NOTHING, lift_rad, lift_rad_s)


@njit(cache=True)
def _lift(drive: Array, at: int, rad_m: float) -> tuple[Array, Array]:
    """The screws' positions (rad) and speeds (rad/s), which are the same for all."""
    return np.full(_SCREWS, drive[at, 0, 2] * rad_m), np.full(_SCREWS, drive[at, 1, 2] * rad_m)


@njit(cache=True)
def _to_motor(model: CableModel, settings: Settings, command: Array) -> Array:
    """From m/s or N along the cable to rad/s or N m at the shaft, within the motor's limit."""
    if settings.speed_mode:
        bound = settings.max_speed_m_s
        scale = 1 / model.metres_per_rad
    else:
        bound = settings.peak_n
        scale = model.metres_per_rad
    return np.minimum(np.maximum(command, -bound), bound) * scale


@njit(cache=True)
def _preferred_and_least_n(model: CableModel, caution: int) -> tuple[float, float]:
    if caution == Caution.RELEASE:
        return 0.0, 0.0
    return model.pretension_n, model.min_tension_n


@njit(cache=True)
def _learn_offsets(model: CableModel, offsets_m: Array, tick: _Tick, share: float) -> None:
    """Encoder zero, creep and errors of geometry: what the model leaves of each winch's angle.

    Each offset moves by `share` towards q + l₀, for the unstretched length l₀ (m).
    """
    lengths_m, _ = inverse(model.lines_m, tick.pose[0], tick.pose[1], tick.pose[5])
    for i in range(len(offsets_m)):
        wound_m = tick.position_rad[i] * model.metres_per_rad
        offset_m = wound_m + dynamics.unstretched_m(model, lengths_m[i], tick.tensions_n[i])
        offsets_m[i] += share * (offset_m - offsets_m[i])


@njit(cache=True)
def _winch_paths(model: CableModel, tick: _Tick, ticks: int) -> tuple[Array, Array]:
    """Positions q = −l₀(l, T) (m) and tensions T (N), with a row for each winch."""
    wound_m = np.empty((len(model.lines_m), ticks))
    planned_n = np.empty_like(wound_m)
    preferred_n, low_n = _preferred_and_least_n(model, tick.caution)
    high_n = model.max_tension_n
    for at in range(ticks):
        pose = tick.drive[at, 0]
        lengths_m, structure = inverse(model.lines_m, pose[0], pose[1], pose[5])
        # Friction opposes the motion that will result, which is the target's.
        drag = dynamics.floor_drag(model, tick.target[at], _REVERSAL_S)
        wrench = dynamics.platform_wrench(model, tick.drive[at, 2], drag)
        tensions_n, _ = dynamics.tensions_for(structure, wrench, preferred_n, low_n, high_n)
        for i in range(len(tensions_n)):
            planned_n[i, at] = min(max(tensions_n[i], low_n), high_n)
            wound_m[i, at] = -dynamics.unstretched_m(model, lengths_m[i], planned_n[i, at])
    return wound_m, planned_n


@njit(cache=True)
def _speed_m_s(wound_m: Array, at: int, tick_s: float) -> float:
    return (wound_m[at + 1] - wound_m[at - 1]) / (2 * tick_s)


@njit(cache=True)
def _bend_m(wound_m: Array, at: int) -> float:
    """The second difference, which is q̈·Δt²."""
    return wound_m[at + 1] - 2 * wound_m[at] + wound_m[at - 1]


@njit(cache=True)
def _smooth_force_n(model: CableModel, path: _Path, at: int, tick_s: float) -> float:
    """T + m_w·q̈ + b·q̇: the motor's force without dry friction."""
    speed_m_s = _speed_m_s(path.wound_m, at, tick_s)
    rate_m_s2 = _bend_m(path.wound_m, at) / tick_s**2
    return path.tension_n[at] + model.winch_kg * rate_m_s2 + model.viscous_n_s_m * speed_m_s


@njit(cache=True)
def _feedforward_n(model: CableModel, settings: Settings, path: _Path) -> float:
    """T + m_w·q̈ + b·q̇ + F_dry·sign(q̇), over the tick in which this command will act."""
    at = NOW + settings.delay_ticks
    late = 0.5 + settings.lag_s / settings.tick_s
    force_n = (1 - late) * _smooth_force_n(model, path, at, settings.tick_s)
    force_n += late * _smooth_force_n(model, path, at + 1, settings.tick_s)
    # Friction's mean over the tick, as the speed goes from one value to the next.
    before = _speed_m_s(path.wound_m, at, settings.tick_s)
    after = _speed_m_s(path.wound_m, at + 1, settings.tick_s)
    return force_n + model.dry_n * (before + after) / (abs(before) + abs(after) + 2 * _CREEP_M_S)


@njit(cache=True)
def _lead_m(settings: Settings, path: _Path, force_n: float, load_n: float) -> float:
    """Lead the path by what the servo drive's filter delays it and its PI loop yields under load.

    That is τ_f·q̇ − q̈·Δt²/12 + F/k_drive, for the filter's time τ_f and the loop's stiffness.
    """
    at = NOW + settings.delay_ticks + 1
    carried_n = load_n + settings.drive_filter_s / settings.drive_integral_s * (force_n - load_n)
    delayed_m = settings.drive_filter_s * _speed_m_s(path.wound_m, at, settings.tick_s)
    # Straight lines between ticks cut the corners of the path, by a twelfth of its bend.
    return delayed_m - _bend_m(path.wound_m, at) / 12 + carried_n / settings.drive_stiffness_n_m


@njit(cache=True)
def _feedforward_m_s(
    model: CableModel, settings: Settings, kept: np.void, path: _Path, first: bool
) -> float:
    """(Δq + Δlead)/Δt, over the tick in which this command will act."""
    force_n = _feedforward_n(model, settings, path)
    share = 1.0 if first else 1 - math.exp(-settings.tick_s / settings.drive_integral_s)
    kept["load_n"] += share * (force_n - kept["load_n"])
    lead_m = _lead_m(settings, path, force_n, kept["load_n"])
    change_m = 0.0 if first else lead_m - kept["lead_m"]
    kept["lead_m"] = lead_m
    at = NOW + settings.delay_ticks
    return (path.wound_m[at + 1] - path.wound_m[at] + change_m) / settings.tick_s


@njit(cache=True)
def _default_step(model: CableModel, settings: Settings, memory: np.ndarray, tick: _Tick) -> Array:
    """Feedforward along each winch's path, and feedback on its error of position e (m).

    Torque mode adds u = m_w·(kp·e + kd·ė) + k_T·(T − T_planned) − k_u·u_last, in N.
    Speed mode adds k_v·e, in m/s.
    """
    trusts_load_cells = tick.caution == Caution.NONE
    if tick.first:
        _learn_offsets(model, memory["offset_m"], tick, 1.0)
    elif trusts_load_cells:
        _learn_offsets(model, memory["offset_m"], tick, settings.tick_s / _OFFSET_S)
    paths_m, paths_n = _winch_paths(model, tick, NOW + settings.delay_ticks + 3)
    fading = 1 - settings.tick_s / _START_S
    command = np.empty(len(paths_m))
    for i in range(len(command)):
        kept = memory[i]
        wound_m = tick.position_rad[i] * model.metres_per_rad
        error_m = paths_m[i, NOW] + kept["offset_m"] - wound_m
        if tick.first:
            kept["start_error_m"] = error_m
            kept["start_shortfall_n"] = paths_n[i, NOW] - tick.tensions_n[i]
        kept["start_error_m"] *= fading
        kept["start_shortfall_n"] *= fading
        error_m -= kept["start_error_m"]
        path = _Path(paths_m[i], paths_n[i] - kept["start_shortfall_n"])

        if settings.speed_mode:
            command[i] = _feedforward_m_s(model, settings, kept, path, tick.first)
            command[i] += settings.speed_kp_1_s * error_m
        else:
            error_m_s = _speed_m_s(path.wound_m, NOW, settings.tick_s)
            error_m_s -= tick.speed_rad_s[i] * model.metres_per_rad
            surplus_n = tick.tensions_n[i] - path.tension_n[NOW] if trusts_load_cells else 0.0
            feedback_n = model.winch_kg * (settings.kp_1_s2 * error_m + settings.kd_1_s * error_m_s)
            # The last correction is still on its way, so it is not asked for twice.
            pending_n = settings.prediction * kept["feedback_n"]
            feedback_n += settings.tension_gain * surplus_n - pending_n
            kept["feedback_n"] = feedback_n
            command[i] = _feedforward_n(model, settings, path) + feedback_n
    return _to_motor(model, settings, command)


@njit(cache=True)
def _paper_step(model: CableModel, settings: Settings, memory: np.ndarray, tick: _Tick) -> Array:
    """Rigid cables, no delay and no dry friction in the winches, as in the paper's Eqs. 27-32.

    For the error of pose e, the correction is c = kp·e + kd·ė (m/s²). The motors' forces F (N) meet
    S·F = W(ẍ + c) + S·(m_w·(q̈ + Sᵀ·c) + b·q̇), where W is the wrench that the platform takes.
    """
    wound_m = tick.position_rad * model.metres_per_rad
    offsets_m = memory["offset_m"]
    wanted = tick.drive[NOW]
    count = len(wound_m)
    preferred_n, low_n = _preferred_and_least_n(model, tick.caution)
    if tick.first:
        found_m, _ = inverse(model.lines_m, tick.pose[0], tick.pose[1], tick.pose[5])
        for i in range(count):
            offsets_m[i] = wound_m[i] + found_m[i]
    lengths_m, structure = inverse(model.lines_m, wanted[0, 0], wanted[0, 1], wanted[0, 5])
    speeds_m_s, rates_m_s2 = winding_rates(model.lines_m, wanted)
    if settings.speed_mode:
        behind_m = offsets_m - lengths_m - wound_m
        released_n = model.pretension_n - preferred_n
        behind_m -= released_n * (lengths_m / model.ea_n + 1 / model.series_n_m)
        return _to_motor(model, settings, speeds_m_s + settings.speed_kp_1_s * behind_m)

    planar = np.array([0, 1, 5])  # x, y and yaw
    pose, _ = forward(model.lines_m, offsets_m - wound_m, wanted[0][planar], model.freedoms)
    velocity = pose_change(structure, tick.speed_rad_s * model.metres_per_rad, model.freedoms)
    correction = settings.kp_1_s2 * (wanted[0][planar] - pose)
    correction += settings.kd_1_s * (wanted[1][planar] - velocity)
    acceleration = wanted[2].copy()
    acceleration[planar] += correction
    own_n = model.winch_kg * rates_m_s2 + model.viscous_n_s_m * speeds_m_s
    wrench = dynamics.platform_wrench(model, acceleration, dynamics.floor_drag(model, wanted, 0.0))
    for i in range(count):
        along_m_s2 = np.sum(structure[:, i] * correction)
        wrench += structure[: model.freedoms, i] * (own_n[i] + model.winch_kg * along_m_s2)
    # The dynamic minimum torque: what the winch itself takes, plus the least tension.
    least_n = np.maximum(own_n, 0.0) + low_n
    peak_n = np.full(count, settings.peak_n)
    command, _ = distribute(structure, wrench, np.full(count, preferred_n), least_n, peak_n)
    return _to_motor(model, settings, np.maximum(command, least_n))
