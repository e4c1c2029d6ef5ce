"""The cable table behind the `Mechanism` seam."""

import math

import numpy as np

from quake_control._estimates import Estimate, determined
from quake_control.cable import _coasting, demands, linear
from quake_control.cable._loops import CableLoops
from quake_control.cable._pretension import Pretensioner
from quake_control.cable.estimator import CableEstimator
from quake_control.cable.kinematics import inverse
from quake_control.cable.laws import CableLaw
from quake_control.cable.model import cable_model
from quake_control.cable.monitor import CableMonitor
from quake_control.interfaces import Demand, _MotorPower
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.log import Log
from quake_description.options import LawName
from quake_description.rig import DriveMode

_NOTABLE_YAW_DEG = 1.5


class CableMechanism:
    def __init__(self, rig: CableRig) -> None:
        self._rig = rig

    @property
    def reach_m(self) -> Array:
        return np.array(self._rig.travel_m) * self._rig.limits.fit_fraction

    @property
    def _top_speed_m_s(self) -> float:
        winch, screws = self._rig.winch, self._rig.screws
        actuators = (winch, screws) if screws else (winch,)
        return min(one.max_speed_rad_s * one.metres_per_rad for one in actuators)

    def _preparer(self, drive_mode: DriveMode, tick_s: float) -> Pretensioner:
        return Pretensioner(self._rig, tick_s, drive_mode)

    def _paper_response(
        self, drive_mode: DriveMode, tick_s: float, frequencies_hz: Array
    ) -> np.ndarray:
        return linear._paper_response(self._rig, drive_mode, tick_s, frequencies_hz)

    def _end_stop_speeds_m_s(self, states: Array, stop_m_s2: float, drive_mode: DriveMode) -> Array:
        return _coasting.end_stop_speeds_m_s(self._rig, states, stop_m_s2, drive_mode)

    def estimator(self) -> CableEstimator:
        return CableEstimator(self._rig)

    def law(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> CableLaw:
        return CableLaw(self._rig, tick_s, drive_mode, paper=name == "paper")

    def growth_rate_1_s(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> float:
        return linear.growth_rate_1_s(self._rig, tick_s, drive_mode, paper=name == "paper")

    def _loops(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> CableLoops:
        return CableLoops(self._rig, name, drive_mode, tick_s)

    def monitor(self) -> CableMonitor:
        return CableMonitor(self._rig)

    def demands(self, states: Array, stops: Array, fraction: float) -> list[Demand]:
        return demands.demands(self._rig, states, stops, fraction)

    def _motor_powers(self, states: Array) -> list[_MotorPower]:
        return demands._motor_powers(self._rig, states)

    def warnings(self, states: Array, dt_s: float) -> list[str]:
        yaw_deg = math.degrees(np.abs(demands.free_yaw_rad(self._rig, states, dt_s)).max())
        if not yaw_deg > _NOTABLE_YAW_DEG:
            return []
        return [
            f"The platform will yaw by about {yaw_deg:.1f}°, since these cables cannot hold it. "
            "Centre the load, or cross the cables (--rig crossed)"
        ]

    def actuator_lengths_m(self, poses: Array) -> Array:
        lines_m = cable_model(self._rig).lines_m
        return np.array([inverse(lines_m, pose[0], pose[1], pose[5])[0] for pose in poses])

    def design_figures(self) -> dict[str, list[float]]:
        stiffness = np.diag(linear.stiffness_matrix(self._rig)).tolist()
        return {
            "stiffness_xy_n_m": stiffness[:2],
            "yaw_stiffness_n_m_rad": stiffness[2:],
            "natural_frequencies_hz": linear.natural_frequencies_hz(self._rig).tolist(),
        }

    def identify(self, log: Log) -> dict[str, float]:
        return determined(self._estimates(log))

    def _estimates(self, log: Log) -> dict[str, Estimate]:
        from quake_control.cable.identification import _estimates

        return _estimates(self._rig, log)
