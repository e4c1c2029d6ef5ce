"""The control laws of a cable table, behind the `Law` seam."""

import math

import numpy as np
from numba import njit

from quake_control import _losses
from quake_control._compiled import Kernel, plain
from quake_control.cable import _default_law, _load, _paper_law
from quake_control.cable._law_terms import Settings as Settings
from quake_control.cable._law_terms import Tick, late_share
from quake_control.cable._load_model import load_of
from quake_control.cable.model import cable_model
from quake_control.interfaces import NOW, Caution, Window, _Weight
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import DriveMode, Occupant
from quake_description.signals import NOTHING, Commands, PlatformState, Readings

_MOST_MISSED_TICKS = 100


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
            tension_rate_s=gains.tension_rate_s,
            late_share=late_share(rig, tick_s, drive_mode),
        )
        self._rig = rig
        self._step = Kernel(_paper_law.step if paper else _default_law.step)
        self._learned: _default_law.Learned | None = None
        self._offsets_m, self._trim_m = np.zeros(len(rig.cables)), np.zeros(3)
        self._memory = np.zeros(len(rig.cables), _default_law.MEMORY)
        if not paper:
            losses = _losses.losses_of(_winch_prior(rig, drive_mode), len(rig.cables), rig, tick_s)
            self._learned = _default_law.Learned(losses, load_of(rig, "specimen", tick_s))
        self._last_s: float | None = None
        self._screws = len(rig.stepper_names)
        self._lift_rad_m = 1 / rig.screws.metres_per_rad if rig.screws else 0.0
        self._arrival = NOW + rig.loop.delay_ticks + 1

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        last_s, self._last_s = self._last_s, readings.time_s
        ticks = 1 if last_s is None else round((readings.time_s - last_s) / self._settings.tick_s)
        tick = Tick(
            last_s is None,
            min(max(ticks - 1, 0), _MOST_MISSED_TICKS),
            int(caution),
            plain(window.target),
            plain(window.drive),
            plain(readings.servo_position),
            plain(readings.servo_velocity),
            plain(readings.servo_effort),
            plain(readings.tensions_n),
            plain(state.pose),
        )
        kept = (self._memory, self._learned) if self._learned else (self._offsets_m, self._trim_m)
        servo = self._step(self._model, self._settings, *kept, tick)
        lift_rad, lift_rad_s = _lift(window.drive, self._arrival, self._lift_rad_m, self._screws)
        if self._settings.speed_mode:
            return Commands(readings.time_s, NOTHING, servo, lift_rad, lift_rad_s)
        return Commands(readings.time_s, servo, NOTHING, lift_rad, lift_rad_s)

    def _board(self, occupant: Occupant) -> None:
        if self._learned:
            load = load_of(self._rig, occupant, self._settings.tick_s)
            self._learned = self._learned._replace(load=load)

    def _weigh(self) -> _Weight | None:
        if not self._learned:
            return None
        if not _losses.sensors_agree(self._learned.losses):
            return _Weight(self._rig.payload.mass_kg, math.inf)
        return _load.weight(self._learned.load, self._rig)


def _winch_prior(rig: CableRig, drive_mode: DriveMode) -> _losses.Prior:
    """A speed loop hides cogging, and its force is sampled too seldom to be averaged well."""
    winch = rig.winch
    rated_n = winch.rated_torque_n_m / winch.metres_per_rad
    return _losses.Prior(
        dry_n=winch.dry_friction_n,
        gear_loss=winch.gear_loss,
        viscous_n_s_m=winch.viscous_friction_n_s_m,
        usual_load_n=rig.rope.pretension_n,
        mass_kg=winch.equivalent_mass_kg,
        bias_n=0.01 * rated_n,
        noise_n=(0.03 if drive_mode == "speed" else 0.005) * rated_n,
        cogging_n=0.0 if drive_mode == "speed" else 0.015 * rated_n,
        cog_rad_m=winch.cogs_per_turn / winch.metres_per_rad,
        observer_hz=rig.gains.observer_hz,
    )


@njit(cache=True)
def _lift(drive: Array, at: int, rad_m: float, screws: int) -> tuple[Array, Array]:
    """The screws' positions (rad) and speeds (rad/s), which are the same for all."""
    return np.full(screws, drive[at, 0, 2] * rad_m), np.full(screws, drive[at, 1, 2] * rad_m)
