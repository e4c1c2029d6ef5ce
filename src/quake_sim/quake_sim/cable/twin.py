"""The twin of a cable table: its physics and sensors behind the rig's signals."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import typeof

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.signals import Commands, Readings, Truth
from quake_sim.cable import physics, sensing

if TYPE_CHECKING:
    from quake_sim.harness.specimen import Specimen

_LONGEST_STEP_S = 0.00025
_STEP_PHASE_RAD = 0.3  # of the fastest vibration, for each integration step
_NOISE_BLOCK = 1024
_HARNESS_STEP_S = 0.0099  # just under 10 ms, so that rounding never adds a tick
_HARNESS_NODES = 15
_FULL_STEPS_A_TOOTH = 4
_HOLDS_BELOW_M_S = 0.005
# The mean distance from the centre of nine casters in a grid, over the grid's side.
_CASTER_RADIUS_RATIO = (2 + 2 * math.sqrt(2)) / 9
_CORNERS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])


class CableTwin:
    """Starts at rest at home, pretensioned, with its drives holding."""

    def __init__(self, rig: CableRig, seed: int = 0) -> None:
        self.time_s = 0.0
        self._count = len(rig.cables)
        self._centre_m = np.array(rig.centre_of_mass_m[:2])
        self._metres_per_rad = rig.winch.metres_per_rad
        screws = _screws(rig)
        self._parameters = (_body(rig), _cables(rig), _winches(rig), screws)
        self._sensors = _sensors(rig)
        self._step_s = _integration_step_s(rig)
        self._noise = _noise(rig, np.random.default_rng(seed))

        self._body = np.zeros((3, 3))
        self._body[physics.POSITION, :2] = self._centre_m
        self._winch = _pretensioned_winches(rig)
        self._screw = _settled_screws(screws)
        self._winch_command = np.zeros(self._count)
        self._speed_mode = np.ones(self._count)
        self._screw_goal = np.zeros((2, 4))
        self._outside = np.zeros(3)
        self._powered, self._coasting = True, False
        state = self._body, self._winch, self._screw
        inputs = self._winch_command, self._speed_mode, self._screw_goal, self._outside
        self._advance = _bound(physics.advance, (*self._parameters, *state, *inputs), 0.0, 0)
        self._sample = _bound(sensing.sample, (self._sensors, *state), self._outside)
        self._deck_motion = _bound(sensing.deck_motion, (self._sensors, self._body, self._screw))
        self.harness: Specimen | None = None
        self._harness_s = 0.0
        if rig.harness and rig.harness.attached:
            from quake_sim.harness import specimen  # its solvers are slow to import

            self.harness = specimen.Specimen(rig.harness, nodes=_HARNESS_NODES)

    def apply(self, commands: Commands) -> None:
        """Give the drives new commands, at once. They keep them until the next."""
        if not self._powered:
            return
        speed_mode = commands.servo_velocity.size > 0
        servo = commands.servo_velocity if speed_mode else commands.servo_effort
        if servo.size != self._count:
            raise ValueError(f"{servo.size} commands for {self._count} winches")
        self._speed_mode.fill(speed_mode)
        self._winch_command[:] = servo * self._shaft_to_cable(speed_mode)
        self._screw_goal[physics.POSITION] = commands.stepper_position_rad
        self._screw_goal[physics.VELOCITY] = commands.stepper_velocity_rad_s

    def advance(self, dt_s: float) -> None:
        """Let any length of time pass."""
        if self._coasting:
            self._coast()
        steps = max(math.ceil(dt_s / self._step_s - 1e-9), 1)
        self._advance(float(dt_s), steps)
        self.time_s += dt_s
        if self.harness and self.time_s - self._harness_s > _HARNESS_STEP_S:
            x_y_yaw = self.truth().pose[[0, 1, 5]]
            self.harness.advance(self.time_s - self._harness_s, x_y_yaw)
            self._harness_s = self.time_s
            self.push(self.harness.wrench())

    def read(self) -> Readings:
        """Sample every sensor, with fresh noise."""
        values = self._sample(next(self._noise))
        cables = self._count
        return Readings(
            self.time_s,
            values[:cables],  # the winches' angles,
            values[cables : 2 * cables],  # speeds
            values[2 * cables : 3 * cables],  # and torques
            values[3 * cables : 3 * cables + 4],  # the steppers' angles
            values[3 * cables + 4 : -9],  # the load cells
            values[-9:-6],  # the draw wires
            values[-6:-3],  # the IMU's specific force
            values[-3:],  # and rates of turn
        )

    def truth(self) -> Truth:
        motion = self._deck_motion()
        tensions_n = self._winch[physics.TENSION].copy()
        return Truth(self.time_s, motion[0], motion[1], motion[2], tensions_n)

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


def _body(rig: CableRig) -> physics.Body:
    return physics.Body(
        mass_kg=rig.moving_mass_kg,
        inertia_kg_m2=rig.yaw_inertia_kg_m2,
        friction=rig.platform.floor_friction,
        friction_radius_m=_CASTER_RADIUS_RATIO * rig.platform.caster_square_m,
        lifted_mass_kg=rig.platform.deck_mass_kg + rig.payload.mass_kg,
    )


def _cables(rig: CableRig) -> physics.Cables:
    return physics.Cables(
        anchors_m=rig.anchors_m,
        arms_m=rig.attachments_m - rig.centre_of_mass_m[:2],
        ea_n=rig.rope.ea_n,
        series_n_m=rig.rope.series_stiffness_n_m,
        damping_s=rig.rope.damping_s,
    )


def _winches(rig: CableRig) -> physics.Winches:
    winch = rig.winch
    return physics.Winches(
        mass_kg=winch.equivalent_mass_kg,
        viscous_n_s_m=winch.viscous_friction_n_s_m,
        dry_n=winch.dry_friction_n,
        peak_n=winch.peak_torque_n_m / winch.metres_per_rad,
        max_speed_m_s=winch.max_speed_rad_s * winch.metres_per_rad,
        lag_s=winch.torque_lag_s,
        speed_gain_n_s_m=math.tau * winch.speed_loop_hz * winch.equivalent_mass_kg,
        speed_integral_s=winch.speed_integral_s,
        speed_filter_s=winch.speed_filter_s,
    )


def _screws(rig: CableRig) -> physics.Screws:
    """Each screw carries a quarter of the deck, and more of the payload the nearer that is."""
    shares = 0.25 + _CORNERS @ rig.payload.offset_xy_m / (2 * rig.platform.side_m)
    return physics.Screws(
        loads_kg=rig.platform.deck_mass_kg / 4 + shares * rig.payload.mass_kg,
        metres_per_rad=rig.screws.metres_per_rad,
        inertia_kg_m2=rig.screws.inertia_kg_m2,
        efficiency=rig.screws.efficiency,
        holding_n_m=rig.screws.holding_torque_n_m,
        corner_rad_s=rig.screws.corner_speed_rad_s,
        teeth=rig.screws.steps_per_turn / _FULL_STEPS_A_TOOTH,
    )


def _sensors(rig: CableRig) -> sensing.Sensors:
    wires = (rig.sensors.draw_wire_x, rig.sensors.draw_wire_y)
    return sensing.Sensors(
        centre_of_mass_m=np.array(rig.centre_of_mass_m[:2]),
        lift_m_per_rad=rig.screws.metres_per_rad,
        winch_m_per_rad=rig.winch.metres_per_rad,
        winch_count_rad=math.tau / rig.winch.counts_per_turn,
        screw_count_rad=math.tau / rig.screws.counts_per_turn,
        wires_m=np.array([(*wire.anchor_m, *wire.attachment_m) for wire in wires]),
        wire_z_home_m=rig.sensors.draw_wire_z_home_m,
        wire_step_m=rig.sensors.draw_wire_step_m,
    )


def _integration_step_s(rig: CableRig) -> float:
    """Short enough for the fastest vibration and the cable's damping, however stiff the rig."""
    lightest_kg = min(rig.winch.equivalent_mass_kg, rig.moving_mass_kg / len(rig.cables))
    cable_rad_s = math.sqrt(2 * rig.rope.series_stiffness_n_m / lightest_kg)
    screws = rig.screws
    well_n_m_rad = screws.holding_torque_n_m * screws.steps_per_turn / _FULL_STEPS_A_TOOTH
    stepper_rad_s = math.sqrt(well_n_m_rad / screws.inertia_kg_m2)
    fastest_rad_s = max(cable_rad_s, stepper_rad_s, cable_rad_s**2 * rig.rope.damping_s)
    return min(_LONGEST_STEP_S, _STEP_PHASE_RAD / fastest_rad_s)


def _noise(rig: CableRig, random: np.random.Generator) -> Iterator[Array]:
    imu, cells = rig.imu, len(rig.cables)
    bias = random.normal(0.0, np.repeat([imu.bias_m_s2, imu.bias_rad_s, 0.0], [3, 3, cells]))
    spread = np.repeat(
        [imu.noise_m_s2, imu.noise_rad_s, rig.sensors.load_cell_noise_n], [3, 3, cells]
    )
    while True:
        yield from random.normal(bias, spread, (_NOISE_BLOCK, spread.size))


def _pretensioned_winches(rig: CableRig) -> Array:
    """The balanced tensions nearest the pretension, as homing on the load cells leaves them.

    A span L (m) at a tension T (N) takes L₀ = (L − T / k) / (1 + T / EA) of cable.
    """
    arms_m = rig.attachments_m
    spans_m = rig.anchors_m - arms_m
    lengths_m = np.linalg.norm(spans_m, axis=1)
    along = spans_m / lengths_m[:, None]
    levers_m = arms_m[:, 0] * along[:, 1] - arms_m[:, 1] * along[:, 0]
    balance = np.vstack([along.T, levers_m])
    tensions_n = np.full(len(lengths_m), max(rig.rope.pretension_n, rig.rope.min_tension_n))
    # A layout with almost no hold on yaw settles by turning a little, not by its tensions.
    tensions_n -= np.linalg.pinv(balance, rcond=0.1) @ balance @ tensions_n
    tensions_n = np.maximum(tensions_n, 0.0)

    state = np.zeros((physics.WINCH_ROWS, len(lengths_m)))
    series_stretch_m = tensions_n / rig.rope.series_stiffness_n_m
    state[physics.REST_LENGTH] = (lengths_m - series_stretch_m) / (1 + tensions_n / rig.rope.ea_n)
    state[[physics.FORCE, physics.TENSION, physics.SPEED_INTEGRAL]] = tensions_n
    state[physics.INTACT] = 1.0
    state[physics.FORCE_LIMIT] = np.inf
    return state


def _settled_screws(screws: physics.Screws) -> Array:
    state = np.zeros((physics.SCREW_ROWS, 4))
    state[physics.POSITION] = -physics._sag_rad(screws)
    state[physics.POWERED] = 1.0
    return state
