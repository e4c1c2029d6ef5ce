"""The controller: it obeys the supervisor, keeps the reference, and runs the law."""

from collections.abc import Callable

import numpy as np

from quake_control.interfaces import NOW, Caution, Law
from quake_control.mechanism import mechanism
from quake_control.reference import Reference
from quake_description.arrays import Array
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_description.signals import (
    NOTHING,
    Commands,
    ControllerState,
    Mode,
    Phase,
    PlatformState,
    Readings,
    Status,
)

_HOME = np.zeros(6)
_NEAR_HOME_M = 0.001  # close enough for the law to take up without a move
_PLAYING = (Mode.ARMED, Mode.PLAYING)
_JOGGING = (Mode.ARMED, Mode.JOGGING)


def _caution(status: Status) -> Caution:
    if status.release:
        return Caution.RELEASE
    return Caution.ENCODERS_ONLY if status.mode == Mode.FAULTED else Caution.NONE


class Controller:
    """Holds still until the supervisor's status says otherwise.

    `rig` is what the controller believes. `make_law` replaces the law that `options` names.
    """

    def __init__(
        self, rig: Rig, options: RunOptions, make_law: Callable[[], Law] | None = None
    ) -> None:
        machine = mechanism(rig)
        self._rig, self._tick_s = rig, options.tick_s
        self._make_law = make_law or (
            lambda: machine.law(options.law, options.drive_mode, options.tick_s)
        )
        self._reach_m = machine.reach_m
        self._boarding_pose = np.array([0, 0, -machine.reach_m[2], 0, 0, 0])
        self._law: Law | None = None
        self._status = Status()
        self._caution = Caution.NONE
        self._last_s: float | None = None
        self._spare_ticks = 0.0
        self.reference = Reference(options.tick_s, rig.loop.delay_ticks, self._stop_m_s2())

    def obey(self, status: Status) -> None:
        """Take a new status from the supervisor."""
        before, self._status = self._status, status
        self._caution = _caution(status)
        self.reference.stop_m_s2 = self._stop_m_s2()
        carries_on = status.mode in (*_PLAYING, *_JOGGING, Mode.HOMED)
        if status.mode != before.mode and before.powered and not carries_on:
            self.reference.stop(status.cause or f"the rig is {status.mode.name.lower()}")
        if before.powered and not status.powered:
            self._law = None
            self.reference.stop("the drives were switched off")
            self.reference.hold(_HOME)

    def jog(self, velocity_m_s: Array) -> None:
        """Move for a moment, if the rig is armed and at rest or jogging."""
        if self._status.mode in _JOGGING and self._law and np.isfinite(velocity_m_s).all():
            excess = np.linalg.norm(velocity_m_s) / self._rig.limits.jog_m_s
            self.reference.jog(velocity_m_s / max(float(excess), 1.0))

    def step(self, readings: Readings, state: PlatformState) -> tuple[Commands, ControllerState]:
        """One control tick. The reference keeps to the readings' clock, even over missed ticks."""
        ticks = 1
        if self._last_s is not None:
            self._spare_ticks += (readings.time_s - self._last_s) / self._tick_s
            ticks = max(round(self._spare_ticks), 1)
            self._spare_ticks = max(self._spare_ticks - ticks, -1.0)
        self._last_s = readings.time_s
        if not self._status.powered:
            return self._idle(readings, state)
        if self._law is None:
            self._engage(state)
        assert self._law is not None
        reference = self.reference
        if reference.phase == Phase.HOLDING:
            ticks = 1
            self._start_what_is_due()
        window = reference.advance(ticks, self._reach_m)
        commands = self._law.command(window, readings, state, self._caution)
        return commands, self._state(readings.time_s, reference.phase, window.target[NOW])

    def _engage(self, state: PlatformState) -> None:
        self._law = self._make_law()
        pose = state.pose.copy()
        if not self._rig.has_rotations:
            pose[3:] = 0  # it is never asked to turn, whatever yaw it happens to have
        self.reference.hold(_HOME if np.abs(pose).max() < _NEAR_HOME_M else pose)

    def _start_what_is_due(self) -> None:
        mode, reference = self._status.mode, self.reference
        playing = mode in _PLAYING and reference.is_waiting
        if not playing and mode not in (Mode.HOMING, Mode.BOARDING):
            return
        goal = self._boarding_pose if mode == Mode.BOARDING else _HOME
        if not reference.is_at(goal):
            reference.move_to(goal, self._rig.limits.jog_m_s)
        elif playing:
            reference.begin_stream()

    def _idle(self, readings: Readings, state: PlatformState) -> tuple[Commands, ControllerState]:
        """Ask the drives to stay where they are, should they be on."""
        servos, steppers = np.zeros(readings.servo_position.size), readings.stepper_position_rad
        commands = Commands(readings.time_s, NOTHING, servos, steppers, np.zeros(steppers.size))
        target = np.array([state.pose, _HOME, _HOME])
        return commands, self._state(readings.time_s, Phase.IDLE, target)

    def _state(self, time_s: float, phase: Phase, target: Array) -> ControllerState:
        reference = self.reference
        number = reference.stream.number if reference.stream else 0
        index, cause = reference.index, reference.stop_cause
        return ControllerState(time_s, phase, number, index, target[0], target[1], target[2], cause)

    def _stop_m_s2(self) -> float:
        occupant = self._status.occupant
        known = occupant if occupant in ("seated", "specimen") else "standing"
        return self._rig.limits.stopping_m_s2(known)  # type: ignore[arg-type]
