"""The safety supervisor: which state the rig is in, and how requests and faults change it.

The rules that find a fault are in `_trips.py` and in the mechanism's monitor.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from quake_control._trips import CommonTrips, MotionSignals
from quake_control.interfaces import Fault
from quake_control.mechanism import mechanism
from quake_description.errors import LimitError
from quake_description.options import CHOICES, RunOptions
from quake_description.rig import Occupant, Rig
from quake_description.signals import (
    ControllerState,
    Mode,
    Phase,
    PlatformState,
    Readings,
    Status,
)

_HOME_TOLERANCE_M = 0.005
_HOMING_S = 60.0
_LONGEST_STOP_S = 3.0
_LONGEST_CAUSE = 240
_STILL_M_S = 0.02
_STILL_FOR_S = 0.2
_STABLE_BELOW_1_S = 1e-6
_RATES_TO_SUGGEST_HZ = (100, 150, 200, 300, 500, 1000, 2000)
_ARMED_MODES: dict[int, Mode] = {
    Phase.FOLLOWING: Mode.PLAYING,
    Phase.MOVING: Mode.PLAYING,
    Phase.JOGGING: Mode.JOGGING,
    Phase.HOLDING: Mode.ARMED,
}


def require_stable(rig: Rig, options: RunOptions) -> None:
    """Raises `LimitError` if the loop would be unstable at its rate."""
    machine = mechanism(rig)
    tick_s = options.tick_s

    def is_stable(period_s: float) -> bool:
        growth_1_s = machine.growth_rate_1_s(options.law, options.drive_mode, period_s)
        return growth_1_s < _STABLE_BELOW_1_S

    if is_stable(tick_s):
        return
    remedies = []
    for rate_hz in _RATES_TO_SUGGEST_HZ:
        if is_stable(1 / rate_hz):
            remedies.append(f"run the loop at {rate_hz} Hz")
            break
    if options.drive_mode == "torque" and rig.loop.speed_rate_hz:
        remedies.append("use --drive-mode speed")
    late_ms = 1000 * tick_s * (rig.loop.delay_ticks + 0.5)
    raise LimitError(
        f"{options.drive_mode} mode would be unstable at {1 / tick_s:g} Hz: with commands "
        f"{late_ms:.3g} ms late, the {options.law} law's gains feed the rig's vibration. "
        f"Lower the gains, or {', or '.join(remedies) or 'the delay'}"
    )


class Supervisor:
    """Requests raise `LimitError` when they are refused. A fault latches until `reset`."""

    def __init__(self, rig: Rig, options: RunOptions) -> None:
        self._rig = rig
        self._options = options
        self._monitor = mechanism(rig).monitor()
        self._common_trips = CommonTrips(rig)
        self._latest: tuple[Readings, PlatformState] | None = None
        self._homed = False
        self._arm_when_homed = False
        self._emergency_stop = False
        self._gate_open = False
        self._time_s = -math.inf
        self._entered_s = -math.inf  # when the present mode began
        self._moved_s = -math.inf
        self.status = Status()
        self.set_occupant(options.occupant)

    def set_occupant(self, occupant: Occupant) -> None:
        """Choose the limits that apply. The rig must not be armed."""
        if occupant not in CHOICES["occupant"]:
            raise LimitError(f"the occupant must be one of: {', '.join(CHOICES['occupant'])}")
        if self.status.mode not in (Mode.DISARMED, Mode.HOMED, Mode.BOARDING):
            raise LimitError(f"cannot change the occupant while {self.status.mode.name.lower()}")
        self._common_trips.set_occupant(occupant)
        self.status = replace(self.status, occupant=occupant)

    def home(self) -> None:
        """Power the drives, pretension, and move gently to the centre."""
        self._require((Mode.DISARMED, Mode.HOMED, Mode.ARMED, Mode.BOARDING), "home")
        if self._gate_open:
            raise LimitError("the gate is open: close it first")
        require_stable(self._rig, self._options)
        self._arm_when_homed = False
        self._enter(Mode.HOMED if self._is_home() else Mode.HOMING, powered=True)

    def arm(self) -> None:
        """Allow motions and jogging, homing first if need be."""
        if self.status.mode == Mode.ARMED:
            return
        if self.status.mode not in (Mode.HOMED, Mode.HOMING):
            self.home()
        self._arm_when_homed = self.status.mode == Mode.HOMING
        if not self._arm_when_homed:
            self._enter(Mode.ARMED)

    def board(self) -> None:
        """Lower the deck at the centre and hold it, so that the gate may be opened."""
        self._require((Mode.HOMED, Mode.ARMED, Mode.BOARDING), "board")
        self._enter(Mode.BOARDING)

    def stop(self, cause: str = "stopped by the operator") -> None:
        """Ramp to rest. Stopping is no fault, but the rig must be armed again."""
        if self.status.powered and self.status.mode not in (Mode.FAULTED, Mode.STOPPING):
            self._enter(Mode.STOPPING, cause=cause)

    def disarm(self) -> None:
        """Switch the drives off. The platform must be at rest."""
        self._require((Mode.DISARMED, Mode.HOMED, Mode.ARMED, Mode.BOARDING), "disarm")
        self._enter(Mode.DISARMED, powered=False)

    def reset(self) -> None:
        """Clear a fault, once the platform is at rest."""
        if self.status.mode != Mode.FAULTED:
            return
        if self._emergency_stop:
            raise LimitError("cannot reset: the emergency stop is pressed")
        if self.status.moving:
            raise LimitError("cannot reset: it is still moving")
        self._monitor = mechanism(self._rig).monitor()
        self._enter(Mode.DISARMED, powered=False, release=False)

    def trip(self, fault: Fault, *, from_a_device: bool = False) -> None:
        """Latch a fault. A later one adds its cause if it calls for a harsher reaction, or comes
        from a device's node: that takes a moment to be sure, but knows the reason."""
        status = self.status
        release = status.release or fault.release
        powered = status.powered and not fault.cut_power
        if status.mode != Mode.FAULTED:
            self._enter(Mode.FAULTED, cause=fault.cause, release=release, powered=powered)
            return
        harsher = release != status.release or powered != status.powered
        is_news = fault.cause not in status.cause
        has_room = len(status.cause) < _LONGEST_CAUSE
        cause = status.cause
        if is_news and has_room and (harsher or from_a_device):
            cause += f"; then {fault.cause}"
        if harsher or cause != status.cause:
            self.status = replace(status, cause=cause, release=release, powered=powered)

    def read_interlocks(self, *, emergency_stop: bool, gate_open: bool) -> None:
        """The gate may be open only while the drives are off, or the deck is down and held."""
        self._emergency_stop = emergency_stop
        self._gate_open = gate_open
        deck_is_held = self.status.mode == Mode.BOARDING and not self.status.moving
        if emergency_stop:
            self.trip(Fault("the emergency stop was pressed"))
        elif gate_open and self.status.powered and not deck_is_held:
            self.trip(Fault("the gate was opened"))

    def observe(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        wire_age_s: float = 0.0,
    ) -> Status:
        """Check one tick's signals, and return the status that follows.

        `wire_age_s` is how far the draw wires' reading is in time from the rest. What the platform
        can have moved meanwhile is allowed for, up to the rig's `trips.stale_s`.
        """
        signals = MotionSignals(readings, state, target, dt_s=readings.time_s - self._time_s)
        self._latest = readings, state
        self._time_s = readings.time_s
        self._note_movement(signals, target)
        common_fault = self._common_trips.check(signals)
        if self.status.powered:
            wire_age_s = min(abs(wire_age_s), self._rig.trips.stale_s)
            mechanism_fault = self._monitor.check(readings, state, target, self._homed, wire_age_s)
            # The mechanism's fault comes first: it is nearer the cause, and may react more harshly.
            fault = mechanism_fault or common_fault
            if fault is not None:
                self.trip(fault)
            self._advance_mode(target)
        return self.status

    def go_without_measurements(self, for_s: float) -> None:
        """After a fault, take the platform to be at rest once any stop must be over."""
        if self.status.mode == Mode.FAULTED and for_s > _LONGEST_STOP_S:
            self.status = replace(self.status, moving=False, powered=False)

    def _note_movement(self, signals: MotionSignals, target: ControllerState) -> None:
        told_to_move = target.phase > Phase.HOLDING
        seen_to_move = signals.are_finite and signals.speed_m_s > _STILL_M_S
        if told_to_move or seen_to_move:
            self._moved_s = self._time_s
        moving = self._time_s - self._moved_s < _STILL_FOR_S
        if moving != self.status.moving:
            self.status = replace(self.status, moving=moving)

    def _advance_mode(self, target: ControllerState) -> None:
        """Make the changes of mode that need no request."""
        mode = self.status.mode
        waited_s = self._time_s - self._entered_s
        if mode in (Mode.ARMED, Mode.PLAYING, Mode.JOGGING):
            self._mirror_the_controller(target)
        elif mode == Mode.HOMING:
            self._finish_homing(target, waited_s)
        elif mode in (Mode.STOPPING, Mode.FAULTED) and waited_s > _STILL_FOR_S:
            self._finish_stopping(waited_s)

    def _mirror_the_controller(self, target: ControllerState) -> None:
        mode = _ARMED_MODES.get(target.phase, self.status.mode)
        if mode != self.status.mode:
            self._enter(mode)

    def _finish_homing(self, target: ControllerState, waited_s: float) -> None:
        if target.phase == Phase.HOLDING and self._is_home():
            self._enter(Mode.ARMED if self._arm_when_homed else Mode.HOMED)
        elif waited_s > _HOMING_S:
            self.trip(Fault(f"homing and pretensioning took over {_HOMING_S:g} s"))

    def _finish_stopping(self, waited_s: float) -> None:
        if self.status.moving:
            if waited_s > _LONGEST_STOP_S:
                self.trip(Fault("the platform did not come to rest", cut_power=True))
        elif self.status.mode == Mode.FAULTED:
            self.status = replace(self.status, powered=False)
        elif self._homed:
            self._enter(Mode.HOMED, powered=True)
        else:
            self._enter(Mode.DISARMED, powered=False)

    def _is_home(self) -> bool:
        assert self._latest is not None
        readings, state = self._latest
        centred = np.abs(state.pose[:3]).max() < _HOME_TOLERANCE_M
        return bool(centred and not self.status.moving and self._monitor.is_ready(readings))

    def _require(self, modes: tuple[Mode, ...], request: str) -> None:
        status = self.status
        if status.mode == Mode.FAULTED:
            raise LimitError(f"cannot {request}: {status.cause}. Mend that, then reset the fault")
        if status.mode not in modes:
            raise LimitError(f"cannot {request} while {status.mode.name.lower()}: stop first")
        if self._latest is None:
            raise LimitError(f"cannot {request}: no measurements have arrived yet")

    def _enter(self, mode: Mode, cause: str = "", **changes: Any) -> None:
        self._entered_s = self._time_s
        if mode not in (Mode.STOPPING, Mode.FAULTED):
            self._homed = mode not in (Mode.DISARMED, Mode.HOMING)
        self.status = replace(self.status, mode=mode, cause=cause, **changes)
