"""The hexapod behind the `Mechanism` seam."""

import math

import numpy as np

from quake_control import stability
from quake_control.hexapod import dynamics
from quake_control.hexapod.estimator import HexapodEstimator
from quake_control.hexapod.kinematics import condition, inverse
from quake_control.hexapod.laws import HexapodLaw, feedback_gains
from quake_control.interfaces import Demand, Fault
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.hexapod import HexapodRig
from quake_description.log import Log
from quake_description.options import LawName
from quake_description.rig import DriveMode
from quake_description.signals import ControllerState, PlatformState, Readings

_JOG_SHARE = 0.4  # of the stroke, along each axis


class HexapodMechanism:
    """It is its own monitor, since it keeps no memory. Raises `InputError` if home is singular."""

    def __init__(self, rig: HexapodRig) -> None:
        self._rig, self._model = rig, dynamics.hexapod_model(rig)
        self._home_legs_m, self._jacobian = inverse(
            self._model.joints_m, self._model.home_m, np.eye(3)
        )
        self._condition = float(condition(self._model.joints_m, self._jacobian))
        if not self._condition < rig.legs.max_condition:
            raise InputError(
                f"rig '{rig.name}' is degenerate, or singular at 'home_m': the condition number is "
                f"{self._condition:.3g}, over 'legs.max_condition' of {rig.legs.max_condition:g}"
            )

    @property
    def reach_m(self) -> Array:
        return np.full(3, _JOG_SHARE * self._rig.legs.stroke_m)

    def estimator(self) -> HexapodEstimator:
        return HexapodEstimator(self._rig)

    def law(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> HexapodLaw:
        return HexapodLaw(self._rig, tick_s, paper=name == "paper")

    def growth_rate_1_s(self, name: LawName, drive_mode: DriveMode, tick_s: float) -> float:
        """The integral is left out: it is slow, and stable if ki < kp·kd."""
        proportional, derivative, integral = feedback_gains(self._rig, paper=name == "paper")
        if (integral > 0.5 * proportional * derivative).any():
            return math.inf
        mass = self._home_mass() if name == "paper" else np.eye(6)
        feedback = -np.hstack([np.diag(proportional), np.diag(derivative)])
        timing = tick_s, self._rig.loop.delay_ticks, self._rig.legs.force_lag_s
        return stability.growth_rate_1_s(mass, 0 * mass, 0 * mass, np.eye(6), feedback, timing)

    def monitor(self) -> "HexapodMechanism":
        return self

    def is_ready(self, readings: Readings) -> bool:
        return True

    def check(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        homed: bool,
        wire_age_s: float,
    ) -> Fault | None:
        leg, stroke_m = int(np.abs(readings.servo_position).argmax()), self._rig.legs.stroke_m
        if (
            abs(extension_m := readings.servo_position[leg])
            > stroke_m + self._rig.trips.overtravel_m
        ):
            return Fault(
                f"leg {leg + 1} is at {extension_m:.3f} m, past its stroke of {stroke_m:g} m"
            )
        if state.residual_m > 0:
            return Fault("no nearby pose has the legs' lengths: a singularity?", cut_power=True)
        return None

    def demands(self, states: Array, stops: Array, fraction: float) -> list[Demand]:
        legs = self._rig.legs
        loads, jacobians = dynamics.leg_loads(self._model, states)
        lengths_m = np.array([loads[:, 0], self.actuator_lengths_m(stops)])
        conditions = condition(self._model.joints_m, np.nan_to_num(jacobians))
        # A singularity can lie between two ticks, but it changes the determinant's sign.
        conditions[np.linalg.det(jacobians) * np.linalg.det(self._jacobian) <= 0] = np.inf
        asked = [
            (
                "stroke with room to stop",
                "m",
                np.abs(lengths_m - self._home_legs_m).max(axis=0),
                legs.stroke_m,
            ),
            ("speed", "m/s", np.abs(loads[:, 1]), legs.max_speed_m_s),
            ("force", "N", np.abs(loads[:, 2]) + legs.dry_friction_n, legs.max_force_n),
        ]
        demands = [
            Demand(
                f"leg {np.nan_to_num(values).max(axis=0).argmax() + 1}'s {name}",
                unit,
                values.max(axis=1),
                fraction * allowed,
                name == "force",
            )
            for name, unit, values, allowed in asked
        ]
        name = "the condition number (nearness to a singularity)"
        return [Demand(name, "", conditions, fraction * legs.max_condition), *demands]

    def warnings(self, states: Array, dt_s: float) -> list[str]:
        return []

    def actuator_lengths_m(self, poses: Array) -> Array:
        states = np.zeros((len(poses), 3, 6))
        states[:, 0] = poses
        return dynamics.leg_loads(self._model, states)[0][:, 0]

    def design_figures(self) -> dict[str, list[float]]:
        holding_n = dynamics.leg_loads(self._model, np.zeros((1, 3, 6)))[0][0, 2]
        return {
            "leg_lengths_m": self._home_legs_m.tolist(),
            "holding_forces_n": holding_n.tolist(),
            "moving_mass_xyz_kg": np.diag(self._home_mass())[:3].tolist(),
            "condition_number": [self._condition],
        }

    def identify(self, log: Log) -> dict[str, float]:
        """The legs' forces are linear in the payload's mass and in the friction."""
        from quake_control.identification import fit_in_band

        measured = log.measured
        states = np.stack([measured.pose, measured.velocity, measured.acceleration], axis=1)
        loads, _ = dynamics.leg_loads(self._model, states)
        heavier, _ = dynamics.leg_loads(
            self._model._replace(mass_kg=self._model.mass_kg + 1), states
        )
        terms = [heavier[:, 2] - loads[:, 2], np.sign(loads[:, 1])]
        extra_kg, friction_n = fit_in_band(
            log.readings.servo_effort - loads[:, 2], terms, log.tick_s, (0, 2)
        )
        return {
            "payload.mass_kg": max(self._rig.payload.mass_kg + extra_kg, 0.0),
            "legs.dry_friction_n": max(friction_n, 0.0),
        }

    def _home_mass(self) -> Array:
        return dynamics.mass_matrix(self._model, self._model.home_m, np.eye(3))
