"""The control laws of a hexapod, behind the `Law` seam."""

import math

import numpy as np

from quake_control import _losses
from quake_control.hexapod import _default_law, _paper_law, dynamics
from quake_control.hexapod._law_terms import Settings as Settings
from quake_control.hexapod._law_terms import Tick
from quake_control.hexapod.dynamics import HexapodModel, hexapod_model
from quake_control.interfaces import NOW, WINDOW_TICKS, Caution, Window, _Weight
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig
from quake_description.rig import Occupant
from quake_description.signals import NOTHING, Commands, PlatformState, Readings

_MOST_DOUBT = 0.01  # of the platform's mass, in a weight that is given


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
        self._memory = _memory(rig, self._model, tick_s)
        self._payload_kg = rig.payload.mass_kg
        self._last_s: float | None = None

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands:
        last_s, self._last_s = self._last_s, readings.time_s
        tick = Tick(
            first=last_s is None,
            is_next=last_s is not None and readings.time_s - last_s < 1.5 * self._settings.tick_s,
            cautious=caution != Caution.NONE,
            target=window.target,
            drive=window.drive,
            extensions_m=readings.servo_position,
            efforts_n=readings.servo_effort,
        )
        if self._settings.paper:
            measured = np.array([state.pose, np.zeros(6), np.zeros(6)]), readings.servo_velocity
            held = self._memory.held
            forces_n = _paper_law.step(self._model, self._settings, held, tick, *measured)
        else:
            forces_n = _default_law.step(self._model, self._settings, self._memory, tick)
        return Commands(readings.time_s, forces_n, NOTHING, NOTHING, NOTHING)

    def _board(self, occupant: Occupant) -> None:
        """The weight shows as a bias in each leg's loss."""
        losses = self._memory.losses
        losses.covariance[:, _losses.BIAS] = losses.doubt[_losses.BIAS]
        losses.covariance[:, :, _losses.BIAS] = losses.doubt[_losses.BIAS]

    def _weigh(self) -> _Weight | None:
        """Only legs that have slid both ways tell weight from friction."""
        memory, gravity_m_s2 = self._memory, self._model.gravity_m_s2
        variances_n2 = memory.losses.covariance[:, _losses.BIAS, _losses.BIAS]
        sigma_n = np.abs(memory.lifting) @ np.sqrt(np.maximum(variances_n2, 0))
        if self._settings.paper or not sigma_n < _MOST_DOUBT * self._model.mass_kg * gravity_m_s2:
            return None
        payload_kg = self._payload_kg + _default_law.unmodelled_n(memory) / gravity_m_s2
        if not math.isfinite(payload_kg):
            return None
        return _Weight(max(payload_kg, 0.0), float(sigma_n / gravity_m_s2))


def _memory(rig: HexapodRig, model: HexapodModel, tick_s: float) -> _default_law.Memory:
    (at_home,), (jacobian,) = dynamics.leg_loads(model, np.zeros((1, 3, 6)))
    legs, holding_n = rig.legs, float(np.abs(at_home[2]).mean())
    prior = _losses.Prior(
        dry_n=legs.dry_friction_n,
        gear_loss=legs.gear_loss,
        viscous_n_s_m=0.0,
        usual_load_n=holding_n,
        mass_kg=model.mass_kg / 2,
        bias_n=0.02 * legs.max_force_n,
        noise_n=0.005 * legs.max_force_n,
        cogging_n=0.0,
        cog_rad_m=0.0,
        observer_hz=rig.gains.observer_hz,
    )
    return _default_law.Memory(
        history=np.zeros((3, 3, 6)),
        integral=np.zeros(6),
        held=np.zeros(6),
        home_legs_m=at_home[0].copy(),
        lifting=jacobian[:, 2].copy(),
        force_taps=_default_law.force_taps(legs.force_lag_s, tick_s),
        losses=_losses.losses_of(prior, 6, rig, tick_s),
    )
