"""The safety supervisor: which state the rig is in, and what makes it stop."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from quake_control.interfaces import Fault
from quake_control.mechanism import mechanism
from quake_description.arrays import Array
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
_SMOOTHING_S = 0.03  # of the acceleration that is held against the occupant's limit
_FROZEN_S, _FROZEN_SPAN_M_S2 = 0.2, 0.3
_SMOOTH, _IMU, _LEAST, _MOST, _CHANGED_AT = range(5)
_ARMED_MODES: dict[int, Mode] = {
    Phase.FOLLOWING: Mode.PLAYING,
    Phase.MOVING: Mode.PLAYING,
    Phase.JOGGING: Mode.JOGGING,
    Phase.HOLDING: Mode.ARMED,
}
_CAUSES = (
    "",
    "a measurement is not finite",
    "the platform is {value:.3f} m from its target, and the most is {limit:g} m",
    "the acceleration is {value:.2f} m/s², and the most for this occupant is {limit:.2f} m/s²",
    "the IMU is frozen",
)


def require_stable(rig: Rig, options: RunOptions) -> None:
    """Raises `LimitError` if the loop would be unstable at its rate."""
    machine, tick_s = mechanism(rig), options.tick_s

    def is_stable(period_s: float) -> bool:
        return machine.growth_rate_1_s(options.law, options.drive_mode, period_s) < 1e-6

    if is_stable(tick_s):
        return
    enough = next((hz for hz in (100, 150, 200, 300, 500, 1000, 2000) if is_stable(1 / hz)), None)
    remedies = [f"run the loop at {enough} Hz"] if enough else []
    if options.drive_mode == "torque" and rig.loop.speed_rate_hz:
        remedies.append("use --drive-mode speed")
    raise LimitError(
        f"{options.drive_mode} mode would be unstable at {1 / tick_s:g} Hz: with commands "
        f"{1000 * tick_s * (rig.loop.delay_ticks + 0.5):.3g} ms late, "
        f"the {options.law} law's gains feed the rig's vibration. "
        f"Lower the gains, or {', or '.join(remedies) or 'the delay'}"
    )


class Supervisor:
    """Requests raise `LimitError` when they are refused. A fault latches until `reset`."""

    def __init__(self, rig: Rig, options: RunOptions) -> None:
        self._rig, self._options = rig, options
        self._monitor = mechanism(rig).monitor()
        self._memory = np.zeros((5, 3))
        self._latest: tuple[Readings, PlatformState, ControllerState] | None = None
        self._arm_when_homed = self._homed = False
        self._since_s = self._moved_s = self._time_s = -math.inf
        self._emergency_stop, self._gate_open = False, False
        self.status = Status()
        self.set_occupant(options.occupant)

    def set_occupant(self, occupant: Occupant) -> None:
        """Choose the limits that apply. The rig must not be armed."""
        if occupant not in CHOICES["occupant"]:
            raise LimitError(f"the occupant must be one of: {', '.join(CHOICES['occupant'])}")
        if self.status.mode not in (Mode.DISARMED, Mode.HOMED, Mode.BOARDING):
            raise LimitError(f"cannot change the occupant while {self.status.mode.name.lower()}")
        rig = self._rig
        self._most_m_s2 = rig.trips.acceleration_ratio * rig.limits.occupant_m_s2(occupant)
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
        if self._emergency_stop or self.status.moving:
            why = "the emergency stop is pressed" if self._emergency_stop else "it is still moving"
            raise LimitError(f"cannot reset: {why}")
        self._monitor = mechanism(self._rig).monitor()
        self._enter(Mode.DISARMED, powered=False, release=False)

    def trip(self, fault: Fault, *, from_a_device: bool = False) -> None:
        """Latch a fault. A later one adds its cause if it calls for a harsher reaction, or comes
        from a device's node: that takes a moment to be sure, but knows the reason."""
        status = self.status
        release, powered = status.release or fault.release, status.powered and not fault.cut_power
        if status.mode != Mode.FAULTED:
            self._enter(Mode.FAULTED, cause=fault.cause, release=release, powered=powered)
            return
        harsher = (release, powered) != (status.release, status.powered)
        news = fault.cause not in status.cause and len(status.cause) < _LONGEST_CAUSE
        cause = status.cause + f"; then {fault.cause}" * (news and (harsher or from_a_device))
        if harsher or cause != status.cause:
            self.status = replace(status, cause=cause, release=release, powered=powered)

    def read_interlocks(self, *, emergency_stop: bool, gate_open: bool) -> None:
        """The gate may be open only while the drives are off, or the deck is down and held."""
        self._emergency_stop, self._gate_open = emergency_stop, gate_open
        status = self.status
        if emergency_stop:
            self.trip(Fault("the emergency stop was pressed"))
        elif gate_open and status.powered and (status.mode != Mode.BOARDING or status.moving):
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
        self._latest, dt_s = (readings, state, target), readings.time_s - self._time_s
        self._time_s = readings.time_s
        kind, value, limit, speed_m_s = _check(
            self._memory,
            readings.time_s,
            min(dt_s / _SMOOTHING_S, 1.0),
            self._rig.trips.following_error_m,
            self._most_m_s2,
            readings.specific_force_m_s2,
            state.pose,
            state.velocity,
            state.acceleration,
            target.pose,
            target.acceleration,
        )
        if target.phase > Phase.HOLDING or speed_m_s > _STILL_M_S:
            self._moved_s = readings.time_s
        if (moving := readings.time_s - self._moved_s < _STILL_FOR_S) != self.status.moving:
            self.status = replace(self.status, moving=moving)
        if self.status.powered:
            wire_age_s = min(abs(wire_age_s), self._rig.trips.stale_s)
            fault = self._monitor.check(readings, state, target, self._homed, wire_age_s)
            if fault or kind:
                self.trip(fault or Fault(_CAUSES[kind].format(value=value, limit=limit)))
            self._follow(target)
        return self.status

    def go_without_measurements(self, for_s: float) -> None:
        """After a fault, take the platform to be at rest once any stop must be over."""
        if self.status.mode == Mode.FAULTED and for_s > _LONGEST_STOP_S:
            self.status = replace(self.status, moving=False, powered=False)

    def _follow(self, target: ControllerState) -> None:
        mode, waited_s = self.status.mode, self._time_s - self._since_s
        if mode in (Mode.ARMED, Mode.PLAYING, Mode.JOGGING):
            if _ARMED_MODES.get(target.phase, mode) != mode:
                self._enter(_ARMED_MODES[target.phase])
        elif mode == Mode.HOMING:
            if target.phase == Phase.HOLDING and self._is_home():
                self._enter(Mode.ARMED if self._arm_when_homed else Mode.HOMED)
            elif waited_s > _HOMING_S:
                self.trip(Fault(f"homing and pretensioning took over {_HOMING_S:g} s"))
        elif mode in (Mode.STOPPING, Mode.FAULTED) and waited_s > _STILL_FOR_S:
            if self.status.moving and waited_s > _LONGEST_STOP_S:
                self.trip(Fault("the platform did not come to rest", cut_power=True))
            elif not self.status.moving and mode == Mode.FAULTED:
                self.status = replace(self.status, powered=False)
            elif not self.status.moving:
                ready = self._homed
                self._enter(Mode.HOMED if ready else Mode.DISARMED, powered=ready)

    def _is_home(self) -> bool:
        assert self._latest is not None
        readings, state, _ = self._latest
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

    def _enter(self, mode: Mode, **changes: object) -> None:
        self._since_s = self._time_s
        if mode not in (Mode.STOPPING, Mode.FAULTED):
            self._homed = mode not in (Mode.DISARMED, Mode.HOMING)
        self.status = replace(self.status, **{"mode": mode, "cause": "", **changes})  # type: ignore[arg-type]


@njit(cache=True)
def _check(
    memory: Array,
    time_s: float,
    smoothing: float,
    most_error_m: float,
    most_m_s2: float,
    imu: Array,
    pose: Array,
    velocity: Array,
    acceleration: Array,
    target_pose: Array,
    target_acceleration: Array,
) -> tuple[int, float, float, float]:
    """The index of a cause, its value and limit; and the platform's speed."""
    changed = imu[0] != memory[_IMU, 0] or imu[1] != memory[_IMU, 1] or imu[2] != memory[_IMU, 2]
    speed = error = felt = span = 0.0
    for axis in range(3):
        wanted = target_acceleration[axis]
        if changed:
            memory[_IMU, axis], memory[_CHANGED_AT, axis] = imu[axis], time_s
            memory[_LEAST, axis] = memory[_MOST, axis] = wanted
        memory[_LEAST, axis] = min(memory[_LEAST, axis], wanted)
        memory[_MOST, axis] = max(memory[_MOST, axis], wanted)
        span = max(span, memory[_MOST, axis] - memory[_LEAST, axis])
        if math.isfinite(acceleration[axis]):
            memory[_SMOOTH, axis] += smoothing * (acceleration[axis] - memory[_SMOOTH, axis])
        speed += velocity[axis] ** 2
        error += (pose[axis] - target_pose[axis]) ** 2
        felt += memory[_SMOOTH, axis] ** 2
    speed_m_s, error_m, felt_m_s2 = math.sqrt(speed), math.sqrt(error), math.sqrt(felt)
    if not math.isfinite(speed_m_s + error_m + acceleration[0] + acceleration[1] + acceleration[2]):
        return 1, 0.0, 0.0, 0.0
    if error_m > most_error_m:
        return 2, error_m, most_error_m, speed_m_s
    if felt_m_s2 > most_m_s2:
        return 3, felt_m_s2, most_m_s2, speed_m_s
    if time_s - memory[_CHANGED_AT, 0] > _FROZEN_S and span > _FROZEN_SPAN_M_S2:
        return 4, 0.0, 0.0, speed_m_s
    return 0, 0.0, 0.0, speed_m_s
