"""The controller: it obeys the supervisor, keeps the reference, and runs the law."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

import numpy as np

from quake_control._load_check import LoadCheck
from quake_control._states import STATES, Moves, gentle_speed_m_s, goal_pose
from quake_control.interfaces import NOW, Caution, Law, _Preparer, _Weigher
from quake_control.limits import Limits, Usage, _jog_refusal
from quake_control.mechanism import mechanism
from quake_control.reference import Reference
from quake_description.arrays import Array
from quake_description.options import RunOptions
from quake_description.rig import Occupant, Rig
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
# Close enough for the law to take up without a move. A stepper would take a gap in one tick.
_NEAR_HOME = np.array([2e-4, 2e-4, 2e-5, 1e-4, 1e-4, 1e-4])
_BY_ITSELF = (Moves.TO_THE_CENTRE, Moves.TO_BOARDING)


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
        self._machine = machine = mechanism(rig)
        self._rig, self._tick_s, self._drive_mode = rig, options.tick_s, options.drive_mode
        self._make_law = make_law or (
            lambda: machine.law(options.law, options.drive_mode, options.tick_s)
        )
        self._limits = {
            occupant: Limits(rig, occupant, _options=options) for occupant in get_args(Occupant)
        }
        self._reach_m = machine.reach_m
        self._is_ready = machine.monitor().is_ready
        self._law: Law | None = None
        self._options = options
        self._load_check: LoadCheck | None = None
        self._preparer: _Preparer | None = None
        self._parked_rad: Array | None = None
        self._coasting = range(0)  # the samples of a stream that may pass with the drives off
        self._status = Status()
        self._last_s: float | None = None
        self._spare_ticks = 0.0
        self.reference = Reference(options.tick_s, rig.loop.delay_ticks, 0.0)
        self.obey(self._status)

    def obey(self, status: Status) -> None:
        """Take a new status from the supervisor."""
        before, self._status = self._status, status
        self._moves = STATES[status.mode].moves
        self._caution = _caution(status)
        self._goal = goal_pose(self._moves, self._machine)
        self._gentle_m_s = gentle_speed_m_s(self._rig, self._machine, self._occupant)
        self.reference.stop_m_s2 = self._rig.limits.stopping_m_s2(self._occupant)
        self.reference._has_rider = self._occupant != "specimen"
        is_boarded = before.mode == Mode.BOARDING != status.mode
        if is_boarded or status.occupant != before.occupant:
            self._board()
        if status.mode != before.mode:
            self._parked_rad = None
            if before.powered and self._moves != Moves.ON_REQUEST:
                self.reference.stop(status.cause or f"the rig is {status.mode.name.lower()}")
        if before.powered and not status.powered:
            self._law = self._preparer = self._parked_rad = self._load_check = None
            if (index := self.reference.index) >= 0:
                ticks = round(self._rig._longest_stop_s(self._occupant) / self._tick_s)
                self._coasting = range(index, index + ticks)
            self.reference.stop("the drives were switched off")
            self.reference.hold(_HOME)

    def jog(self, velocity_m_s: Array) -> None:
        """Move for a moment, if the rig is armed and at rest or jogging.

        A jog along an axis that the rig lacks is refused whole.
        """
        if _jog_refusal(self._rig, velocity_m_s):
            return
        if self._moves == Moves.ON_REQUEST and self._law and np.isfinite(velocity_m_s).all():
            excess = math.hypot(*velocity_m_s) / self._gentle_m_s
            self.reference.jog(velocity_m_s / max(excess, 1.0))

    def step(self, readings: Readings, state: PlatformState) -> tuple[Commands, ControllerState]:
        """One control tick. The reference keeps to the readings' clock, even over missed ticks."""
        ticks = 1
        if self._last_s is not None:
            self._spare_ticks += (readings.time_s - self._last_s) / self._tick_s
            ticks = max(round(self._spare_ticks), 1)
            self._spare_ticks = max(self._spare_ticks - ticks, -1.0)
        self._last_s = readings.time_s
        if not self._status.powered:
            self._coasting = self._coasting[ticks:] if self._status.moving else range(0)
            return self._idle(readings, state)
        if self._law is None:
            self._coasting = range(0)
            self._engage(readings, state)
        reference = self.reference
        if reference.phase == Phase.HOLDING:
            ticks = 1
            self._start_what_is_due()
        elif self._load_check and (broken := self._load_check.broken(reference)):
            reference.stop(broken)
        window = reference.advance(ticks, self._reach_m)
        if self._law:
            commands = self._law.command(window, readings, state, self._caution)
            return commands, self._state(readings.time_s, reference.phase, window.target[NOW])
        assert self._preparer is not None
        halted = self._moves == Moves.NOTHING
        caution = max(self._caution, Caution.ENCODERS_ONLY if halted else Caution.NONE)
        commands = self._preparer.command(window, readings, state, caution)
        phase = Phase.HOLDING if halted else Phase.MOVING
        return commands, self._state(readings.time_s, phase, window.target[NOW])

    def _receive(self, number: int, first: int, rows: Array, *, last: bool) -> None:
        """Take a stretch from anyone, as `Reference.receive` does, if it keeps to the limits."""
        self._accept(number, first, rows, last, self._broken_by(first, rows))

    def _broken_by(self, first: int, rows: Array) -> Usage | None:
        """The limit that a stretch breaks, if any. It takes a while, and changes nothing."""
        if not np.isfinite(rows).all():
            return None  # the reference refuses it
        return self._limits[self._occupant]._broken_by(rows[1], first * self._tick_s, self._tick_s)

    def _accept(
        self, number: int, first: int, rows: Array, last: bool, broken: Usage | None
    ) -> None:
        reference = self.reference
        reference.receive(number, first, rows, last=last)
        is_current = reference.stream and reference.stream.number == number
        if broken and is_current and not reference.stop_cause:
            reference._refuse(f"the stream is refused: {broken}")

    def _lose_the_supervisor(self) -> None:
        """Stop as for a fault, until a new status comes."""
        self.obey(replace(self._status, mode=Mode.FAULTED, cause="the supervisor has gone silent"))

    @property
    def _occupant(self) -> Occupant:
        """The frailest, if the supervisor has not said."""
        stated = self._status.occupant
        return stated if stated in ("seated", "specimen") else "standing"  # type: ignore[return-value]

    @property
    def _weighed_kg(self) -> float | None:
        """The payload, once the law has moved it enough to tell."""
        return self._load_check.weighed_kg if self._load_check else None

    def _board(self) -> None:
        """Another load may be aboard, so what was learned of the last is void."""
        if isinstance(self._law, _Weigher):
            self._law._board(self._occupant)
            self._load_check = LoadCheck(self._law, self._rig, self._occupant, self._options)

    def _engage(self, readings: Readings, state: PlatformState) -> None:
        """Start the law from where the platform is. Homing first makes the mechanism ready."""
        if self._preparer is None:
            if self._moves == Moves.TO_THE_CENTRE and not self._is_ready(readings):
                self._preparer = self._machine._preparer(self._drive_mode, self._tick_s)
        elif self._preparer.has_tightened and self._is_ready(readings):
            self._preparer = None
        else:
            return
        if self._preparer is None:
            self._law = self._make_law()
            self._board()
        pose = state.pose.copy()
        if not self._rig.has_rotations:
            pose[3:] = 0  # it is never asked to turn, whatever yaw it happens to have
        self.reference.hold(_HOME if (np.abs(pose) < _NEAR_HOME).all() else pose)

    def _start_what_is_due(self) -> None:
        reference = self.reference
        playing = self._moves == Moves.ON_REQUEST and reference.is_waiting
        if not (self._law and (playing or self._moves in _BY_ITSELF)):
            return
        if not reference.is_at(self._goal):
            reference.move_to(self._goal, self._gentle_m_s)
        elif playing:
            reference.begin_stream()

    def _idle(self, readings: Readings, state: PlatformState) -> tuple[Commands, ControllerState]:
        """Ask the drives to stay where they are, should they be on.

        The steppers' place is read once. A loaded rotor hangs behind its command, so a command that
        followed it would walk the deck down.
        """
        if self._parked_rad is None:
            self._parked_rad = readings.stepper_position_rad.copy()
        servos, steppers = np.zeros(readings.servo_position.size), self._parked_rad
        commands = Commands(readings.time_s, NOTHING, servos, steppers, np.zeros(steppers.size))
        target = np.array([state.pose, _HOME, _HOME])
        return commands, self._state(readings.time_s, Phase.IDLE, target)

    def _state(self, time_s: float, phase: Phase, target: Array) -> ControllerState:
        reference = self.reference
        number = reference.stream.number if reference.stream else 0
        index = self._coasting[0] if self._coasting else reference.index
        cause = reference.stop_cause
        return ControllerState(time_s, phase, number, index, target[0], target[1], target[2], cause)
