"""What a motion asks of a hexapod, beside what the hexapod allows."""

from dataclasses import replace

import numpy as np

from quake_control.hexapod import dynamics
from quake_control.hexapod.kinematics import condition, inverse
from quake_control.interfaces import Demand, _MotorPower
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig


class Loads:
    """A motion as the legs feel it: a row for each tick, and a column for each leg."""

    def __init__(self, model: dynamics.HexapodModel, states: Array, stops: Array) -> None:
        loads, self.jacobians = dynamics.leg_loads(model, states)
        home_m, self.home_jacobian = inverse(model.joints_m, model.home_m, np.eye(3))
        self.joints_m = model.joints_m
        self.extensions_m = loads[:, 0] - home_m
        self.speeds_m_s = loads[:, 1]
        self.forces_n = loads[:, 2]  # without friction
        self.stopped_extensions_m = dynamics._leg_lengths_m(model, stops) - home_m


def demands(rig: HexapodRig, states: Array, stops: Array, fraction: float) -> list[Demand]:
    """Each allowance is `fraction` of the rig file's. `stops` are where a stop would end."""
    loads = Loads(dynamics.hexapod_model(rig), states, stops)
    asked = [
        nearness_to_a_singularity(rig, loads),
        leg_stroke(rig, loads),
        leg_speed(rig, loads),
        leg_force(rig, loads),
    ]
    return [replace(demand, allowed=fraction * demand.allowed) for demand in asked]


def nearness_to_a_singularity(rig: HexapodRig, loads: Loads) -> Demand:
    """Near a singularity the legs lose their hold on the platform."""
    conditions = condition(loads.joints_m, np.nan_to_num(loads.jacobians))
    # A singularity can lie between two ticks, but it changes the determinant's sign.
    crossed = np.linalg.det(loads.jacobians) * np.linalg.det(loads.home_jacobian) <= 0
    conditions[crossed] = np.inf
    name = "the condition number (nearness to a singularity)"
    return Demand(name, "", conditions, rig.legs.max_condition)


def leg_stroke(rig: HexapodRig, loads: Loads) -> Demand:
    """A stop may begin at any tick, and must also end within the stroke."""
    reach_m = np.maximum(np.abs(loads.extensions_m), np.abs(loads.stopped_extensions_m))
    return _of_the_worst_leg("stroke with room to stop", "m", reach_m, rig.legs.stroke_m)


def leg_speed(rig: HexapodRig, loads: Loads) -> Demand:
    """A leg that is asked for more than its top speed falls behind."""
    return _of_the_worst_leg("speed", "m/s", np.abs(loads.speeds_m_s), rig.legs.max_speed_m_s)


def leg_force(rig: HexapodRig, loads: Loads) -> Demand:
    """A leg must give the motion's force even with friction against it."""
    forces_n = _against_friction_n(rig, loads)
    return _of_the_worst_leg("force", "N", forces_n, rig.legs.max_force_n, of_force=True)


def motor_power(rig: HexapodRig, states: Array) -> _MotorPower:
    """A leg is rated at its most force and its top speed."""
    loads = Loads(dynamics.hexapod_model(rig), states, states[:, 0])
    powers_w = _against_friction_n(rig, loads) * loads.speeds_m_s
    return _MotorPower("leg", powers_w, rig.legs.max_force_n * rig.legs.max_speed_m_s)


def _against_friction_n(rig: HexapodRig, loads: Loads) -> Array:
    return (np.abs(loads.forces_n) + rig.legs.dry_friction_n) / (1 - rig.legs.gear_loss)


def _of_the_worst_leg(
    quantity: str, unit: str, values: Array, allowed: float, *, of_force: bool = False
) -> Demand:
    """The greatest value at each tick, named after the leg that has the greatest of all."""
    leg = np.nan_to_num(values).max(axis=0).argmax()
    return Demand(f"leg {leg + 1}'s {quantity}", unit, values.max(axis=1), allowed, of_force)
