"""The twin of a hexapod: its MuJoCo model behind the rig's signals."""

import math

import mujoco
import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.hexapod import HexapodRig
from quake_description.reality import Reality
from quake_description.signals import NOTHING, Commands, Readings, Truth
from quake_sim._delay import delay_line, delayed
from quake_sim._friction import sliding_n
from quake_sim.hexapod.mjcf import mjcf

_LONGEST_STEP_S = 0.001
_SPEED_WINDOW_S = 0.001


class HexapodTwin:
    """Starts at rest at home. Until the legs are given forces, their brakes hold them."""

    def __init__(self, rig: HexapodRig, seed: int = 0, *, reality: Reality | None = None) -> None:
        self._reality = reality or Reality()
        tick_s = 1 / rig.loop.torque_rate_hz
        longest_s = min(_LONGEST_STEP_S, rig.legs.force_lag_s / 2 or math.inf)
        self._step_s = tick_s / math.ceil(tick_s / longest_s - 1e-9)
        try:
            self._model = mujoco.MjModel.from_xml_string(mjcf(rig, self._step_s, reality=reality))
        except ValueError as error:
            raise InputError(f"rig '{rig.name}' is not a physical body: {error}") from None
        self._data = mujoco.MjData(self._model)
        sliders = [self._model.joint(name) for name in rig.servo_names]
        self._lengths = [slider.qposadr[0] for slider in sliders]
        self._speeds = [slider.dofadr[0] for slider in sliders]
        self._rig = rig
        self._braked = self._powered = True
        self.time_s = 0.0
        self._random = np.random.default_rng(seed)
        self._spread = np.repeat([rig.imu.noise_m_s2, rig.imu.noise_rad_s], 3)
        self._bias = self._random.normal(0, np.repeat([rig.imu.bias_m_s2, rig.imu.bias_rad_s], 3))
        self._hold()
        self._imu = self._inertial()
        self._imu_line = delay_line(self._imu)

    def apply(self, commands: Commands) -> None:
        self._braked = commands.servo_effort.size == 0 or not self._powered
        if not self._braked:
            self._data.ctrl[:] = commands.servo_effort

    def _switch(self, *, powered: bool, braked: bool) -> None:
        self._powered = powered
        self._braked |= not powered

    def advance(self, dt_s: float) -> None:
        self.time_s += dt_s
        if self._braked:
            self._data.qvel[:] = self._data.qacc[:] = 0
        else:
            self._set_friction()
            mujoco.mj_step(self._model, self._data, round(dt_s / self._step_s))
            mujoco.mj_forward(self._model, self._data)
        self._imu = self._inertial()
        if delay_s := self._reality.imu_delay_s:
            self._imu = delayed(self._imu_line, self._imu, self.time_s, delay_s)

    def read(self) -> Readings:
        data, step_m = self._data, self._rig.legs.encoder_step_m
        imu = self._imu + self._random.normal(self._bias, self._spread)
        step_m_s = step_m / _SPEED_WINDOW_S
        return Readings(
            self.time_s,
            np.rint(data.qpos[self._lengths] / step_m) * step_m,
            np.rint(data.qvel[self._speeds] / step_m_s) * step_m_s,
            data.actuator_force.copy(),
            *(NOTHING, NOTHING, NOTHING),
            imu[:3],
            imu[3:],
        )

    def truth(self) -> Truth:
        """The rates of the angles are given about the platform's own axes."""
        data, turn = self._data, self._rotation()
        roll, yaw = math.atan2(turn[2, 1], turn[2, 2]), math.atan2(turn[1, 0], turn[0, 0])
        pitch = math.atan2(-turn[2, 0], math.hypot(turn[2, 1], turn[2, 2]))
        pose = np.append(data.qpos[:3] - self._rig.home_m, (roll, pitch, yaw))
        return Truth(self.time_s, pose, data.qvel[:6].copy(), data.qacc[:6].copy(), NOTHING)

    def _specimen_m_s2(self) -> Array:
        """Its two sliders come first after the platform's six freedoms."""
        return self._data.qfrc_passive[6:8] / self._reality.specimen_kg

    def _inertial(self) -> Array:
        """What an exact IMU reads."""
        force_m_s2 = self._rotation().T @ (self._data.qacc[:3] - self._model.opt.gravity)
        return np.concatenate([force_m_s2, self._data.qvel[3:6]])

    def _set_friction(self) -> None:
        """For the next tick, from each leg's force and speed."""
        data, reality = self._data, self._reality
        for dof, force_n in zip(self._speeds, data.actuator_force.tolist(), strict=True):
            running_n = self._rig.legs.dry_friction_n + reality.gear_loss * abs(force_n)
            friction_n = sliding_n(running_n, reality.stiction_ratio, data.qvel[dof])
            self._model.dof_frictionloss[dof] = friction_n

    def _rotation(self) -> Array:
        return self._data.xmat[1].reshape(3, 3)

    def _hold(self) -> None:
        """Find the leg forces that balance the weight, from MuJoCo's own equations."""
        model, data = self._model, self._data
        mujoco.mj_forward(model, data)
        ties = []
        end, joint = np.zeros((2, 3, model.nv))  # Jacobians, which MuJoCo fills
        for name in self._rig.servo_names:
            mujoco.mj_jacSite(model, data, end, None, model.site(f"{name}_end").id)
            mujoco.mj_jacSite(model, data, joint, None, model.site(f"{name}_joint").id)
            ties.append(end - joint)
        acting = np.vstack([np.eye(model.nv)[self._speeds], *ties]).T
        data.ctrl[:] = np.linalg.lstsq(acting, data.qfrc_bias, rcond=None)[0][:6]
        data.act[:] = data.ctrl[: model.na]
        mujoco.mj_forward(model, data)
