"""The twin of a cable table: its physics and sensors behind the rig's signals."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import typeof

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.reality import Reality
from quake_description.signals import Commands, Readings, Truth
from quake_sim import _sway
from quake_sim._delay import delay_line
from quake_sim.cable import _building, physics, sensing

if TYPE_CHECKING:
    from quake_sim.harness.specimen import Specimen

_HARNESS_STEP_S = 0.0099  # just under 10 ms, so that rounding never adds a tick
_IMU_STEP_S = 0.005  # at most, between the values that a late IMU interpolates
_HARNESS_NODES = 15
_HOLDS_BELOW_M_S = 0.005


class CableTwin:
    """Starts at rest at home, pretensioned, with its drives holding.

    With no `reality`, it is the rig file and nothing more.
    """

    def __init__(self, rig: CableRig, seed: int = 0, *, reality: Reality | None = None) -> None:
        reality = reality or Reality()
        self.time_s = 0.0
        self._count = len(rig.cables)
        ends = np.cumsum(Readings.sizes(rig)).tolist()
        self._reading_places = list(map(slice, [0, *ends], ends))
        self._parts = parts = _sway.parts_of(reality, rig.payload.mass_kg)
        rigid = _building.rigid_part(rig, parts)
        self._centre_m = np.array(rigid.centre_of_mass_m[:2])
        self._metres_per_rad = rig.winch.metres_per_rad
        screws = _building.screws(rig, parts)
        self._parameters = (
            _building.body(rig, rigid, reality, parts),
            _building.cables(rigid, reality),
            _building.winches(rig, reality),
            screws,
        )
        self._sensors = _building.sensors(rigid, reality)
        self._step_s = _building.integration_step_s(rigid, parts)
        self._noise = _building.noise(rig, np.random.default_rng(seed))

        self._body = np.zeros((3, 3))
        self._body[physics.POSITION, :2] = self._centre_m
        self._winch = _building.pretensioned_winches(rig, reality)
        self._screw = _building.settled_screws(screws)
        self._winch_command = np.zeros(self._count)
        self._speed_mode = np.ones(self._count)
        self._screw_goal = np.zeros((2, len(rig.stepper_names)))
        self._outside = np.zeros(3)
        self._powered, self._coasting = True, False
        state = self._body, self._winch, self._screw
        inputs = self._winch_command, self._speed_mode, self._screw_goal, self._outside
        constant = *self._parameters, *state, *inputs
        self._advance = _bound(physics.advance, constant, 0.0, 0, parts)
        deck = self._sensors, self._body, self._screw
        self._deck_motion = _bound(sensing.deck_motion, deck)
        line = delay_line(sensing._inertial(self._sensors, self._deck_motion()))
        late = self._sensors, *state, line, reality.imu_delay_s
        self._imu_is_late = reality.imu_delay_s > 0
        self._no_noise, self._is_sampled = np.zeros(6 + self._count), True
        self._sample = _bound(sensing._sample_late, late, self._no_noise, 0.0)
        self.harness: Specimen | None = None
        self._harness_s = 0.0
        self._harness_note: str | None = None  # why `harness` has become None, for the user
        if rig.harness and rig.harness.attached:
            from quake_sim.harness import specimen  # its solvers are slow to import

            try:
                self.harness = specimen.Specimen(rig.harness, nodes=_HARNESS_NODES)
            except InputError as error:
                self._drop_harness(error)

    def apply(self, commands: Commands) -> None:
        """Give the drives new commands, at once. They keep them until the next."""
        if not self._powered:
            return
        speed_mode = commands.servo_velocity.size > 0
        servo = commands.servo_velocity if speed_mode else commands.servo_effort
        if servo.size != self._count:
            raise ValueError(f"{servo.size} commands for {self._count} winches")
        self._speed_mode.fill(speed_mode)
        np.multiply(servo, self._shaft_to_cable(speed_mode), self._winch_command)
        self._screw_goal[physics.POSITION] = commands.stepper_position_rad
        self._screw_goal[physics.VELOCITY] = commands.stepper_velocity_rad_s

    def advance(self, dt_s: float) -> None:
        """Let any length of time pass."""
        if self._coasting:
            self._coast()
        pieces = math.ceil(dt_s / _IMU_STEP_S - 1e-9) if self._imu_is_late else 1
        if pieces > 1:
            for goal in physics._on_the_way(self._screw, self._screw_goal, dt_s, pieces):
                self._screw_goal[:] = goal
                self._integrate(dt_s / pieces)
        else:
            self._integrate(dt_s)
        if self.harness and self.time_s - self._harness_s > _HARNESS_STEP_S:
            self._pull(self.harness)

    def read(self) -> Readings:
        """Sample every sensor, with fresh noise."""
        values = self._sample(next(self._noise), self.time_s)
        self._is_sampled = True
        return Readings(self.time_s, *[values[place] for place in self._reading_places])

    def truth(self) -> Truth:
        motion = self._deck_motion()
        tensions_n = self._winch[physics.TENSION].copy()
        return Truth(self.time_s, motion[0], motion[1], motion[2], tensions_n)

    def _specimen_m_s2(self) -> Array:
        return _sway.first_parts_m_s2(self._parts, self._body[physics.VELOCITY])

    def push(self, wrench: Array) -> None:
        """Hold an outside force and torque on the platform (rig frame, about its centre)."""
        arm_x_m, arm_y_m = self._centre_m
        force_x_n, force_y_n = wrench[0], wrench[1]
        about_centre_of_mass_n_m = wrench[5] - arm_x_m * force_y_n + arm_y_m * force_x_n
        self._outside[:] = force_x_n, force_y_n, about_centre_of_mass_n_m

    def command_winch(
        self, index: int, value: float, limit_n_m: float, *, speed_mode: bool
    ) -> None:
        """Give one drive a speed (rad/s) or a torque (N m), and a limit on its torque."""
        self._winch[physics.FORCE_LIMIT, index] = limit_n_m / self._metres_per_rad
        self._speed_mode[index] = speed_mode
        self._winch_command[index] = value * self._shaft_to_cable(speed_mode)

    def command_stepper(self, index: int, position_rad: float, speed_rad_s: float) -> None:
        """Where one stepper's field is to be at the end of the next `advance`."""
        self._screw_goal[:, index] = position_rad, speed_rad_s

    def brake_deck(self, applied: bool) -> None:
        self._screw[physics.BRAKED] = applied

    def break_cable(self, index: int) -> None:
        self._winch[physics.INTACT, index] = 0.0

    def power_stepper(self, index: int, fraction: float) -> None:
        """Leave a stepper this share of its torque. With too little, its screw back-drives."""
        self._screw[physics.POWERED, index] = fraction

    def _switch(self, *, powered: bool, braked: bool) -> None:
        self.brake_deck(braked)
        if powered == self._powered:
            return
        self._powered, self._coasting = powered, not powered
        self._screw[physics.POWERED] = powered
        if powered:
            physics._align_fields(self._parameters[3], self._screw, self._screw_goal)

    def _integrate(self, dt_s: float) -> None:
        if self._imu_is_late and not self._is_sampled:  # its delay needs its past, read or not
            self._sample(self._no_noise, self.time_s)
        self._advance(float(dt_s), max(math.ceil(dt_s / self._step_s - 1e-9), 1), self._parts)
        self.time_s += dt_s
        self._is_sampled = False

    def _pull(self, harness: "Specimen") -> None:
        try:
            harness.advance(self.time_s - self._harness_s, self.truth().pose[[0, 1, 5]])
        except InputError as error:
            self._drop_harness(error)
        else:
            self._harness_s = self.time_s
            self.push(harness.wrench())

    def _drop_harness(self, error: InputError) -> None:
        """A rod that cannot be solved is a failure of the model, so the rig runs on."""
        self.harness = None
        self._outside.fill(0.0)
        self._harness_note = (
            f"The twin ran without its harness from {self.time_s:.2f} s after it started: {error}"
        )

    def _coast(self) -> None:
        """With no power the winches run free. Once the rig is still, their brakes close."""
        speeds_m_s = *self._winch[physics.VELOCITY], *self._body[physics.VELOCITY, :2]
        self._coasting = max(map(abs, speeds_m_s)) > _HOLDS_BELOW_M_S
        self._speed_mode.fill(not self._coasting)
        self._winch_command.fill(0.0)

    def _shaft_to_cable(self, speed_mode: bool) -> float:
        """The factor from rad/s to m/s, or from N m to N."""
        return self._metres_per_rad if speed_mode else 1 / self._metres_per_rad


def _bound(kernel: Any, fixed: tuple[Any, ...], *like: Any) -> Callable[..., Any]:
    """A kernel whose later arguments must be `like` these. Finding their types at every call
    would cost as much as the kernel."""
    return partial(kernel.compile(tuple(map(typeof, (*fixed, *like)))), *fixed)
