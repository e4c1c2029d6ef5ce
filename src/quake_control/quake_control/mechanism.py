"""What the rest of the package needs to know of each kind of rig."""

from typing import Protocol

import numpy as np

from quake_control._estimates import Estimate
from quake_control.interfaces import Demand, Estimator, Law, Monitor, _Loops, _MotorPower, _Preparer
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.hexapod import HexapodRig
from quake_description.log import Log
from quake_description.options import LawName
from quake_description.rig import DriveMode, Rig


class Mechanism(Protocol):
    """States have rows of pose, velocity and acceleration for each tick."""

    @property
    def reach_m(self) -> Array:
        """How far from home the platform may be jogged along x, y and z."""

    @property
    def _top_speed_m_s(self) -> float:
        """That the actuators allow in any direction, near home."""

    def _preparer(self, drive_mode: DriveMode, tick_s: float) -> _Preparer | None:
        """For when the monitor says that the mechanism is not ready."""

    def _paper_response(
        self, drive_mode: DriveMode, tick_s: float, frequencies_hz: Array
    ) -> np.ndarray:
        """Achieved over wanted motion with the paper's law, for each frequency and axis."""

    def _end_stop_speeds_m_s(
        self, states: Array, stop_m_s2: float, drive_mode: DriveMode
    ) -> Array | None:
        """After the worst fault at each tick. None if brakes stop it when the power goes."""

    def estimator(self) -> Estimator: ...

    def law(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> Law: ...

    def growth_rate_1_s(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> float:
        """Of the least stable motion of the closed loop. Negative is stable."""

    def _loops(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> _Loops: ...

    def monitor(self) -> Monitor: ...

    def demands(self, states: Array, stops: Array, fraction: float) -> list[Demand]:
        """`stops` are the poses at which a stop from each state would end."""

    def _motor_powers(self, states: Array) -> list[_MotorPower]: ...

    def warnings(self, states: Array, dt_s: float) -> list[str]: ...

    def actuator_lengths_m(self, poses: Array) -> Array:
        """Of each cable or leg, at each pose."""

    def design_figures(self) -> dict[str, list[float]]:
        """Stiffness and the like at home, each under a name that ends in its unit."""

    def identify(self, log: Log) -> dict[str, float]:
        """Values for keys of the rig file, from a run that excited every axis."""

    def _estimates(self, log: Log) -> dict[str, Estimate]:
        """The same with their uncertainties, and with those that the run does not determine."""


def mechanism(rig: Rig) -> Mechanism:
    if isinstance(rig, CableRig):
        from quake_control.cable.mechanism import CableMechanism

        return CableMechanism(rig)
    from quake_control.hexapod.mechanism import HexapodMechanism

    return HexapodMechanism(rig._as(HexapodRig, "this controller"))
