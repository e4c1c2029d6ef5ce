"""A rig file's harness as a rod whose far end follows a platform or a gimbal."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.harness import Gimbal, Harness
from quake_description.rig import GRAVITY_M_S2
from quake_sim.harness.rod import Clamp, Floor, Material, Rod

# On a floor, `nodes` serve this many bending lengths, (EI / weight)^⅓. A longer harness gets more.
_BENDING_LENGTHS, _MOST_NODES = 5.0, 65


class Specimen:
    """A carrier's position is x, y and yaw of the platform, or the gimbal's two angles.

    A platform's harness has the rig's floor under it.
    """

    def __init__(self, harness: Harness, gimbal: Gimbal | None = None, nodes: int = 17) -> None:
        self._gimbal = gimbal
        first, last = harness.fixed_end, harness.moving_end
        start = Rotation.align_vectors([first.heading], [[0, 0, 1]])[0]
        end = Rotation.align_vectors([last.heading], [first.heading])[0] * start
        twist = Rotation.from_euler("z", harness.twist_rad)
        self._home = Clamp(np.array(last.position_m), end * twist)
        self._centre_m = np.zeros(3)
        self._end_m = self._home.position_m
        material = Material(
            length_m=harness.length_m,
            ei_n_m2=harness.ei_n_m2,
            gj_n_m2=harness.gj_n_m2,
            mass_kg_m=harness.mass_kg_m,
            ea_n=16 * harness.ei_n_m2 / harness.diameter_m**2,  # as of a solid section
            damping_s=harness.damping_s,
            natural_curvature_1_m=harness.natural_curvature_1_m,
        )
        self.rod = Rod(
            material,
            self._home,
            start=Clamp(np.array(first.position_m), start),
            gravity_m_s2=(0, 0, -GRAVITY_M_S2),
            nodes=nodes if gimbal else _enough_nodes(harness, nodes),
            floor=None if gimbal else _floor(harness),
        )
        self._clamp(np.zeros(3))

    def settle(self, position: Array) -> None:
        self.rod.settle(self._clamp(position))

    def advance(self, dt_s: float, position: Array) -> None:
        self.rod.advance(dt_s, self._clamp(position))

    def wrench(self) -> Array:
        """The disturbance force and torque on the carrier, about its centre."""
        force_n, torque_n_m = self.rod.wrenches()[1].reshape(2, 3)
        return np.append(force_n, torque_n_m + np.cross(self._end_m - self._centre_m, force_n))

    def gauge_n(self) -> float:
        """What a gauge must push with, along the platform's x or at the gimbal's lever."""
        wrench = self.wrench()
        return -float(wrench[5] / self._gimbal.gauge_arm_m if self._gimbal else wrench[0])

    def _clamp(self, position: Array) -> Clamp:
        if self._gimbal:
            home_m = self._centre_m = np.array(self._gimbal.centre_m)
            turn = Rotation.from_euler("ZY", position[:2])
        else:
            home_m = np.zeros(3)
            self._centre_m = np.append(position[:2], 0)
            turn = Rotation.from_quat([0, 0, math.sin(position[2] / 2), math.cos(position[2] / 2)])
        self._end_m = self._centre_m + turn.apply(self._home.position_m - home_m)
        return Clamp(self._end_m, turn * self._home.attitude)


def _floor(harness: Harness) -> Floor:
    """The rig's is at z = 0. A clamp below that is taken to stand on the bottom of a pit."""
    level_m = min(0.0, harness.fixed_end.position_m[2], harness.moving_end.position_m[2])
    return Floor(level_m + harness.diameter_m / 2, harness.floor_friction)


def _enough_nodes(harness: Harness, nodes: int) -> int:
    bending_m = math.cbrt(harness.ei_n_m2 / (harness.mass_kg_m * GRAVITY_M_S2))
    wanted = round(nodes * harness.length_m / (_BENDING_LENGTHS * bending_m))
    return max(nodes, min(wanted, _MOST_NODES))
