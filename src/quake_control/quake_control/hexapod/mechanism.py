"""The hexapod behind the `Mechanism` seam."""

import math

import numpy as np

from quake_control import _loop
from quake_control._estimates import Estimate, determined
from quake_control.hexapod import _demands, dynamics
from quake_control.hexapod._loops import HexapodLoops
from quake_control.hexapod._monitor import HexapodMonitor
from quake_control.hexapod.estimator import HexapodEstimator
from quake_control.hexapod.kinematics import condition, inverse
from quake_control.hexapod.laws import HexapodLaw, feedback_gains
from quake_control.interfaces import Demand, Fault, _MotorPower
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.hexapod import HexapodRig
from quake_description.log import Log
from quake_description.options import LawName
from quake_description.rig import DriveMode
from quake_description.signals import ControllerState, PlatformState, Readings

_JOG_SHARE = 0.4  # of the stroke, along each axis


class HexapodMechanism:
    """Raises `InputError` if home is singular."""

    def __init__(self, rig: HexapodRig) -> None:
        self._rig = rig
        self._model = dynamics.hexapod_model(rig)
        self._monitor = HexapodMonitor(rig)
        self._home_legs_m, jacobian = inverse(self._model.joints_m, self._model.home_m, np.eye(3))
        self._condition = float(condition(self._model.joints_m, jacobian))
        if not self._condition < rig.legs.max_condition:
            raise InputError(
                f"rig '{rig.name}' is degenerate, or singular at 'home_m': the condition number is "
                f"{self._condition:.3g}, over 'legs.max_condition' of {rig.legs.max_condition:g}"
            )

    @property
    def reach_m(self) -> Array:
        return np.full(3, _JOG_SHARE * self._rig.legs.stroke_m)

    @property
    def _top_speed_m_s(self) -> float:
        return self._rig.legs.max_speed_m_s

    def _preparer(self, drive_mode: DriveMode, tick_s: float) -> None:
        return None

    def _paper_response(
        self, drive_mode: DriveMode, tick_s: float, frequencies_hz: Array
    ) -> np.ndarray:
        """C/(M·s² + C) along each axis by itself, for the delayed feedback C = kp + kd·s."""
        proportional, derivative, _ = feedback_gains(self._rig, paper=True)
        s = 1j * math.tau * np.maximum(frequencies_hz, 1e-6)[:, None]
        late_s = tick_s * (self._rig.loop.delay_ticks + 0.5) + self._rig.legs.force_lag_s
        feedback = (proportional + derivative * s) * np.exp(-s * late_s)
        return feedback / (np.diag(self._home_mass()) * s**2 + feedback)

    def _end_stop_speeds_m_s(self, states: Array, stop_m_s2: float, drive_mode: DriveMode) -> None:
        return None

    def estimator(self) -> HexapodEstimator:
        return HexapodEstimator(self._rig)

    def law(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> HexapodLaw:
        return HexapodLaw(self._rig, tick_s, paper=name == "paper")

    def growth_rate_1_s(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> float:
        loops = HexapodLoops(self._rig, name, tick_s, as_stated=True)
        cases = loops.cases(self._rig.gains.model_dump())
        return max(_loop.growth_rate_1_s(case.plant, case.feedback) for case in cases)

    def _loops(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> HexapodLoops:
        return HexapodLoops(self._rig, name, tick_s)

    def monitor(self) -> HexapodMonitor:
        return HexapodMonitor(self._rig)

    def is_ready(self, readings: Readings) -> bool:
        return self._monitor.is_ready(readings)

    def check(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        homed: bool,
        wire_age_s: float,
    ) -> Fault | None:
        return self._monitor.check(readings, state, target, homed, wire_age_s)

    def demands(self, states: Array, stops: Array, fraction: float) -> list[Demand]:
        return _demands.demands(self._rig, states, stops, fraction)

    def _motor_powers(self, states: Array) -> list[_MotorPower]:
        return [_demands.motor_power(self._rig, states)]

    def warnings(self, states: Array, dt_s: float) -> list[str]:
        return []

    def actuator_lengths_m(self, poses: Array) -> Array:
        return dynamics._leg_lengths_m(self._model, poses)

    def design_figures(self) -> dict[str, list[float]]:
        loads_at_rest, _ = dynamics.leg_loads(self._model, np.zeros((1, 3, 6)))
        holding_n = loads_at_rest[0, 2]
        return {
            "leg_lengths_m": self._home_legs_m.tolist(),
            "holding_forces_n": holding_n.tolist(),
            "moving_mass_xyz_kg": np.diag(self._home_mass())[:3].tolist(),
            "condition_number": [self._condition],
        }

    def identify(self, log: Log) -> dict[str, float]:
        return determined(self._estimates(log))

    def _estimates(self, log: Log) -> dict[str, Estimate]:
        from quake_control.hexapod._identification import estimates

        return estimates(self._rig, log)

    def _home_mass(self) -> Array:
        return dynamics.mass_matrix(self._model, self._model.home_m, np.eye(3))
