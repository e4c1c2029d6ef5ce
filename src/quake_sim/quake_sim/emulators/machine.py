"""The twin on the wall clock, with the drives' power, the brake and the watchdog relay."""

import math
import time
from collections.abc import Callable

import numpy as np

from quake_description.cable import CableRig
from quake_description.reality import Reality
from quake_description.signals import Readings
from quake_sim.cable.twin import CableTwin

_SHORTEST_STEP_S, _LONGEST_STEP_S = 0.0005, 0.005
_RELAY_S = 0.25  # without a change of the heartbeat
_STOP_DELAY_S = 1.5  # the emergency stop's timer, which leaves time for a ramp
_BOOT_S = 0.2  # of a drive with one supply
_STALL_S = 0.05  # a longer pause between two steps is this process's, and not the host's


class Winch:
    """A servo drive's power stage. Its values are the drive's own, so `direction` applies."""

    def __init__(self, machine: "Machine", index: int, direction: int) -> None:
        self._machine, self._index, self._direction = machine, index, direction
        self.enabled = self.alarm = False
        self.speed_mode = True
        self.command = 0.0  # rad/s or N m
        self.limit_n_m = math.inf

    @property
    def running(self) -> bool:
        return self.enabled and not self.alarm and self._machine.has_power

    def sense(self) -> tuple[float, float, float]:
        """Position in counts, speed in rad/s, and torque over the rated torque."""
        readings, winch, i = self._machine.readings(), self._machine.rig.winch, self._index
        return (
            self._direction * readings.servo_position[i] * winch.counts_per_turn / math.tau,
            self._direction * readings.servo_velocity[i],
            self._direction * readings.servo_effort[i] / winch.rated_torque_n_m,
        )

    def drive(self, twin: CableTwin) -> None:
        value = self._direction * self.command if self.running else 0.0
        speed_mode = self.speed_mode and self.running
        twin.command_winch(self._index, value, self.limit_n_m, speed_mode=speed_mode)


class Screw:
    """A stepper drive's profile generator: trapezoids to a goal, in the drive's own radians."""

    def __init__(self, machine: "Machine", index: int, direction: int) -> None:
        self._machine, self._index, self._direction = machine, index, direction
        self.enabled = self.alarm = False
        self.strength = 1.0
        self.goal_rad = self.position_rad = self.speed_rad_s = self.top_rad_s = 0.0
        self.rise_rad_s2 = self.fall_rad_s2 = 2000.0

    @property
    def running(self) -> bool:
        return self.enabled and not self.alarm and self._machine.has_power

    def measured_rad(self) -> float:
        return self._direction * self._machine.readings().stepper_position_rad[self._index]

    def drive(self, twin: CableTwin, dt_s: float, readings: Readings) -> None:
        if self.running:
            to_go = self.goal_rad - self.position_rad
            most = min(
                self.top_rad_s, math.sqrt(2 * self.fall_rad_s2 * abs(to_go)), abs(to_go) / dt_s
            )
            change = math.copysign(most, to_go) - self.speed_rad_s
            step = dt_s * (self.fall_rad_s2 if change * self.speed_rad_s < 0 else self.rise_rad_s2)
            change = min(max(change, -step), step)
            self.position_rad += dt_s * (self.speed_rad_s + change / 2)
            self.speed_rad_s += change
        else:
            self.goal_rad = self.position_rad = (
                self._direction * readings.stepper_position_rad[self._index]
            )
            self.speed_rad_s = 0.0
        twin.power_stepper(self._index, self.strength if self.running else 0.0)
        way = self._direction
        twin.command_stepper(self._index, way * self.position_rad, way * self.speed_rad_s)


class Machine:
    """It starts as a rig that was just switched off: at home, and about to lose its tension."""

    def __init__(self, rig: CableRig, seed: int, *, reality: Reality | None = None) -> None:
        assert rig.devices is not None
        self.rig, self.twin = rig, CableTwin(rig, seed, reality=reality)
        self.winches = [Winch(self, *pair) for pair in enumerate(rig.devices.servos.directions)]
        directions = rig.devices.steppers.directions if rig.devices.steppers else ()
        self.screws = [Screw(self, *pair) for pair in enumerate(directions)]
        self.supplied = True
        self.gate_open = self.brake_released = False
        self.emergency_stop_s: float | None = None
        self.heartbeat_s = -math.inf
        self.has_power = self.contactor = False
        self._booted = False  # whether drives with one supply are awake
        self._on_boot: list[Callable[[], None]] = []
        self._on_power_loss: list[Callable[[], None]] = []
        self.twin.advance(_SHORTEST_STEP_S)
        self._readings = self.twin.read()
        self.twin.truth()  # its first call is slow, so it comes before the clock starts
        self.time_s = self._unpowered_s = time.monotonic()

    def readings(self) -> Readings:
        """Bring the twin up to the present. Call it before changing what a drive does."""
        now_s = time.monotonic()
        if now_s - self.time_s >= _SHORTEST_STEP_S:
            stopped = (
                self.emergency_stop_s is not None and now_s - self.emergency_stop_s > _STOP_DELAY_S
            )
            # The host cannot beat while it waits for a stalled emulator's reply.
            self.heartbeat_s += max(now_s - self.time_s - _STALL_S, 0)
            relay = now_s - self.heartbeat_s < _RELAY_S
            self.has_power = self.supplied and self.contactor and relay and not stopped
            self.twin.brake_deck(not (self.brake_released and self.has_power))
            for winch in self.winches:
                winch.drive(self.twin)
            steps = math.ceil((now_s - self.time_s) / _LONGEST_STEP_S)
            dt_s = (now_s - self.time_s) / steps
            for _ in range(steps):
                for screw in self.screws:
                    screw.drive(self.twin, dt_s, self._readings)
                self.twin.advance(dt_s)
            self._readings, self.time_s = self.twin.read(), now_s
            self._follow_the_supply(now_s)
        return self._readings

    def _follow_the_supply(self, now_s: float) -> None:
        if not self.has_power:
            self._unpowered_s = now_s
        booted = now_s - self._unpowered_s > _BOOT_S
        if booted != self._booted:
            self._booted = booted
            for action in self._on_boot if booted else self._on_power_loss:
                action()

    def wire_offsets_m(self) -> np.ndarray:
        return self.readings().rope_lengths_m - self.rig.sensors.home_lengths_m
