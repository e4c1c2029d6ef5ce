"""The safety supervisor: which state the rig is in, and how requests and faults change it.

`_states.py` says what each state allows. The rules that find a fault are in `_trips.py` and in the
mechanism's monitor.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from quake_control import _missing_sensors
from quake_control._loop import STABLE_BELOW_1_S
from quake_control._states import STATES, Moves, State, Watch, gentle_speed_m_s, goal_pose
from quake_control._trips import CommonTrips, Drift, MotionSignals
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

_ARRIVED_M = 0.005
_HOMING_S = 60.0
_MOVE_TIMES_OF_THE_LONGEST_PATH = 2  # a move is of half that path, at half its top speed
_LONGEST_CAUSE = 240
_THEN = "; then "
_LETTING_GO_S = 1.0  # in which real drives switch off, and their cables go slack
_STILL_M_S = 0.02
_STILL_FOR_S = 0.2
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
        return growth_1_s < STABLE_BELOW_1_S

    if is_stable(tick_s):
        return
    remedies = []
    for rate_hz in _RATES_TO_SUGGEST_HZ:
        if is_stable(1 / rate_hz):
            remedies.append(f"run the loop at {rate_hz} Hz")
            break
    if options.drive_mode == "torque" and rig.loop.speed_rate_hz:
        remedies.append("use --drive-mode speed")
    remedy = "Run `quake tune`" if options.law == "default" else "Lower the gains"
    late_ms = 1000 * tick_s * (rig.loop.delay_ticks + 0.5)
    raise LimitError(
        f"{options.drive_mode} mode would be unstable at {1 / tick_s:g} Hz: with commands "
        f"{late_ms:.3g} ms late, the {options.law} law's gains feed the rig's vibration. "
        f"{remedy}, or {', or '.join(remedies) or 'lower the delay'}"
    )


class Supervisor:
    """Requests raise `LimitError` when they are refused. A fault latches until `reset`."""

    def __init__(self, rig: Rig, options: RunOptions) -> None:
        self._rig = rig
        self._options = options
        self._mechanism = mechanism(rig)
        self._monitor = self._mechanism.monitor()
        self._freedoms = 6 if rig.has_rotations else 3
        self._latest: MotionSignals | None = None
        self._homed = False
        self._leads_to = Mode.DISARMED  # where the present state ends, if it does so by itself
        self._emergency_stop = False
        self._gate_open = False
        self._drives_are_proved = True  # unless their node says otherwise
        self._time_s = -math.inf
        self._has_lost_its_place = False
        self._moved_s = self._powered_s = -math.inf
        self.status = Status()
        self._enter(Mode.DISARMED)
        self.set_occupant(options.occupant)

    def set_occupant(self, occupant: Occupant) -> None:
        """Choose the limits that apply. The rig must not be armed."""
        if occupant not in CHOICES["occupant"]:
            raise LimitError(f"the occupant must be one of: {', '.join(CHOICES['occupant'])}")
        if "set_occupant" not in self._state.requests:
            raise LimitError(f"cannot change the occupant while {self.status.mode.name.lower()}")
        rig, self._occupant = self._rig, occupant
        self._common_trips = CommonTrips(rig, occupant, self._options.tick_s)
        self._longest_stop_s = rig._longest_stop_s(occupant)
        path_s = rig._longest_path_m / gentle_speed_m_s(rig, self._mechanism, occupant)
        self._longest_move_s = max(_HOMING_S, _MOVE_TIMES_OF_THE_LONGEST_PATH * path_s)
        self.status = replace(self.status, occupant=occupant)

    def home(self) -> None:
        """Power the drives, pretension, and move gently to the centre."""
        self._require("home")
        self._require_enough_sensors()
        self._go_home(then=Mode.HOMED)

    def arm(self) -> None:
        """Allow motions and jogging, homing first if need be."""
        self._require("arm")
        self._require_enough_sensors()
        if self.status.mode == Mode.HOMING:
            self._leads_to = Mode.ARMED
        elif self.status.mode == Mode.HOMED:
            self._enter(Mode.ARMED)
        elif self.status.mode != Mode.ARMED:
            self._go_home(then=Mode.ARMED)

    def board(self) -> None:
        """Lower the deck at the centre. The rig is boarding, and the gate free, once it is down."""
        self._require("board")
        self._require_enough_sensors()
        if self.status.mode not in (Mode.LOWERING, Mode.BOARDING):
            self._enter(Mode.LOWERING, then=Mode.BOARDING)

    def stop(self, cause: str = "stopped by the operator") -> None:
        """Ramp to rest. Stopping is no fault, but the rig must be armed again."""
        if (stops_to := self._state.stops_to) is not None:
            self._enter(Mode.STOPPING, then=stops_to, cause=cause)

    def disarm(self) -> None:
        """Switch the drives off, once the platform is at rest."""
        self._require("disarm")
        if self._state.stops_to is not None and self._is_moving_now():
            self._enter(Mode.STOPPING, then=Mode.DISARMED, cause="disarmed by the operator")
        elif self.status.powered:
            self._enter(Mode.DISARMED)

    def reset(self) -> None:
        """Clear a fault, once the platform is at rest."""
        if "reset" not in self._state.requests:
            return
        if self._emergency_stop:
            raise LimitError("cannot reset: the emergency stop is pressed")
        if self.status.moving:
            raise LimitError("cannot reset: it is still moving")
        self._enter(Mode.DISARMED, release=False)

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
            cause += _THEN + fault.cause
        if harsher or cause != status.cause:
            self.status = replace(status, cause=cause, release=release, powered=powered)

    def read_interlocks(self, *, emergency_stop: bool, gate_open: bool) -> None:
        """The gate may be open only while the drives are off, or the deck is down and held."""
        self._emergency_stop = emergency_stop
        self._gate_open = gate_open
        if emergency_stop:
            self.trip(Fault("the emergency stop was pressed"))
        elif gate_open and Watch.GATE in self._state.watch:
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
        dt_s, self._time_s = readings.time_s - self._time_s, readings.time_s
        if dt_s > self._rig.trips.stale_s and self._latest and self._is_moving_now():
            self._has_lost_its_place = _missing_sensors.counts_from_the_start(self._rig)
        signals = self._latest = MotionSignals(readings, state, target, dt_s, self._freedoms)
        self._note_movement()
        if self._state.moves == Moves.ON_REQUEST:
            self._mirror_the_controller(target)
        if fault := self._first_fault(signals, wire_age_s):
            self.trip(fault)
        if self.status.powered:
            self._powered_s = self._time_s
        elif self.status.mode == Mode.HOMING and not self._awaits_the_drives():
            self.status = replace(self.status, powered=True)
        if Watch.DEADLINE in self._state.watch:
            self._end_if_due(target)
        return self.status

    def go_without_measurements(self, for_s: float) -> None:
        """After a fault, take the platform to be at rest once any stop must be over."""
        if self.status.mode == Mode.FAULTED and for_s > self._longest_stop_s:
            self.status = replace(self.status, moving=False, powered=False)

    def _retell(self, retold: Callable[[list[str]], list[str]]) -> None:
        """Change a fault's list of causes, unless someone tripped an interlock."""
        if self.status.mode == Mode.FAULTED and not (self._emergency_stop or self._gate_open):
            causes = retold(self.status.cause.split(_THEN))
            self.status = replace(self.status, cause=_THEN.join(causes))

    def _first_fault(self, signals: MotionSignals, wire_age_s: float) -> Fault | None:
        """The mechanism's comes first: it is nearer the cause, and may react more harshly."""
        watch, mechanical = self._state.watch, None
        watches_machine = self.status.powered and Watch.MACHINE in watch
        if watches_machine:
            wire_age_s = min(abs(wire_age_s), self._rig.trips.stale_s)
            tick = signals.readings, signals.state, signals.target
            mechanical = self._monitor.check(*tick, self._homed, wire_age_s)
        if not signals.are_finite:  # NaN exceeds no threshold, so it would pass every other rule
            harsher = mechanical if mechanical and mechanical.cut_power else None
            return harsher or Fault("a measurement is not finite")
        common = self._common_trips.check(signals)
        if watches_machine and (mechanical or common):
            return mechanical or common
        if Watch.STILLNESS in watch:
            return self._drift.check(signals, self.status.mode.name.lower())
        return None

    def _is_moving_now(self) -> bool:
        assert self._latest is not None
        return self._latest.target.phase > Phase.HOLDING or not self._latest.speed_m_s <= _STILL_M_S

    def _note_movement(self) -> None:
        if self._is_moving_now():
            self._moved_s = self._time_s
        moving = self._time_s - self._moved_s < _STILL_FOR_S
        if moving != self.status.moving:
            self.status = replace(self.status, moving=moving)

    def _mirror_the_controller(self, target: ControllerState) -> None:
        mode = _ARMED_MODES.get(target.phase, self.status.mode)
        if mode != self.status.mode:
            self._enter(mode)

    def _end_if_due(self, target: ControllerState) -> None:
        """A move ends on arrival, and a stop at rest. Either trips if it takes too long."""
        waited_s, moves = self._time_s - self._entered_s, self._state.moves
        if moves != Moves.NOTHING:
            if self.status.powered and target.phase == Phase.HOLDING and self._has_arrived(moves):
                self._enter(self._leads_to)
            elif waited_s > self._longest_move_s:
                doing = "lowering" if moves == Moves.TO_BOARDING else "homing and pretensioning"
                self.trip(Fault(f"{doing} took over {self._longest_move_s:.0f} s"))
        elif self.status.moving:
            if waited_s > self._longest_stop_s and self.status.powered:
                self.trip(Fault("the platform did not come to rest", cut_power=True))
        elif waited_s > _STILL_FOR_S and self.status.mode != Mode.FAULTED:
            self._enter(self._leads_to)
        elif waited_s > _STILL_FOR_S and self.status.powered:
            self.status = replace(self.status, powered=False)

    def _go_home(self, then: Mode) -> None:
        if self._gate_open:
            raise LimitError("the gate is open: close it first")
        require_stable(self._rig, self._options)
        assert self._latest is not None
        if self._options.law != "default" and not self._monitor.is_ready(self._latest.readings):
            require_stable(self._rig, self._options._changed(law="default"))  # it pretensions
        if not self.status.powered:
            self._monitor._restart()
        if self._awaits_the_drives():
            self._enter(Mode.HOMING, then=then)
        elif self._has_arrived(Moves.TO_THE_CENTRE):
            self._enter(then, powered=True)
        else:
            self._enter(Mode.HOMING, then=then, powered=True)

    def _awaits_the_drives(self) -> bool:
        """Homing waits while their node proves them, or the cables may yet go slack."""
        is_due = self._time_s - self._powered_s >= _LETTING_GO_S and self._drives_are_proved
        return not is_due and not self.status.powered and self._options.hardware != "twin"

    def _has_arrived(self, moves: Moves) -> bool:
        assert self._latest is not None
        readings, pose = self._latest.readings, self._latest.pose
        goal = goal_pose(moves, self._mechanism).tolist()
        near = all(abs(a - b) < _ARRIVED_M for a, b in zip(pose, goal, strict=False))
        return near and not self.status.moving and self._monitor.is_ready(readings)

    def _require_enough_sensors(self) -> None:
        _missing_sensors.require_enough(self._rig, self._occupant)
        if self._has_lost_its_place:
            raise LimitError(_missing_sensors.LOST)

    def _require(self, request: str) -> None:
        status = self.status
        if status.mode == Mode.FAULTED:
            raise LimitError(f"cannot {request}: {status.cause}. Mend that, then reset the fault")
        if request not in self._state.requests:
            remedy = "home" if status.mode == Mode.DISARMED else "stop"
            raise LimitError(f"cannot {request} while {status.mode.name.lower()}: {remedy} first")
        if self._latest is None:
            raise LimitError(f"cannot {request}: no measurements have arrived yet")

    @property
    def _state(self) -> State:
        return STATES[self.status.mode]

    def _enter(
        self, mode: Mode, cause: str = "", then: Mode = Mode.DISARMED, **changes: Any
    ) -> None:
        self._entered_s, self._leads_to = self._time_s, then
        self._drift = Drift(self._rig.trips.drift_m, self._monitor)
        if mode not in (Mode.STOPPING, Mode.FAULTED):
            self._homed = mode not in (Mode.DISARMED, Mode.HOMING)
        if mode == Mode.DISARMED:
            changes["powered"] = False
        self.status = replace(self.status, mode=mode, cause=cause, **changes)
