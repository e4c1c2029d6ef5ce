"""What a drive node does by itself when the controller goes silent."""

import numpy as np

from quake_control import ramps
from quake_control.cable.kinematics import winding_rates
from quake_control.cable.model import cable_model
from quake_description.arrays import Array
from quake_description.cable import CableRig

_STEP_S = 0.005
_BY_WINCHES = np.array([1, 1, 0, 0, 0, 0])


class Fallback:
    """The controller's own ramp to rest, from the last target that it sent.

    It starts from where the drives' last command has led since then, and works through the
    geometry, so that all winches stop together with their tension kept.
    """

    def __init__(
        self,
        rig: CableRig,
        state: Array,
        held_s: float,
        stop_m_s2: float,
        *,
        _held_torque: bool = False,
    ) -> None:
        gained_m_s = held_s * state[2] * (_held_torque * _BY_WINCHES)
        pose = state[0] + held_s * (state[1] + gained_m_s / 2)
        coasted = np.array([pose, state[1] + gained_m_s, np.zeros(6)])
        self._ramp = ramps.stop_ramp(coasted, stop_m_s2, _STEP_S)
        self._model = cable_model(rig)

    def state(self, elapsed_s: float) -> Array:
        return self._ramp[min(round(elapsed_s / _STEP_S), len(self._ramp) - 1)]

    def winch_speeds_rad_s(self, elapsed_s: float) -> Array:
        return (
            winding_rates(self._model.lines_m, self.state(elapsed_s))[0]
            / self._model.metres_per_rad
        )
