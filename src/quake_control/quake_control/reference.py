"""The setpoints that the controller follows: a stream, a move, a jog, or a ramp to rest."""

import math
from dataclasses import dataclass, field

import numpy as np

from quake_control import ramps
from quake_control._consistency import AT_HOME, inconsistency
from quake_control.interfaces import NOW, WINDOW_TICKS, Window
from quake_description.arrays import Array
from quake_description.signals import Phase

_AHEAD = WINDOW_TICKS - NOW - 1
_TARGET, _DRIVE = range(2)
_AT_HOME = 1e-9
_AT_REST = 1e-6
_JOG_TIMEOUT_S = 0.3
_JOG_RESPONSE_RAD_S = 8.0
# A jog at speed v that is reversed accelerates by up to 2·ω·v/e, and a move by less.
_JOG_M_S2_PER_M_S = 2 * _JOG_RESPONSE_RAD_S / math.e


@dataclass
class Stream:
    """Setpoints that arrive in stretches. Each has a target and a drive for every tick."""

    number: int
    stretches: list[Array] = field(default_factory=list)
    received: int = 0
    complete: bool = False


class Reference:
    """A timeline of setpoints. Whatever runs out ends in a ramp to rest, and then holds."""

    def __init__(self, tick_s: float, delay_ticks: int, stop_m_s2: float) -> None:
        self.stop_cause = ""
        self.stream: Stream | None = None
        self.stop_m_s2 = stop_m_s2
        self._has_rider = False
        self._received_last = np.stack([AT_HOME, AT_HOME])
        self._tick_s = tick_s
        self._committed = delay_ticks + 1  # ticks ahead that commands on their way depend on
        self._jog_m_s = np.zeros(3)
        self._jog_until = 0
        self.hold(np.zeros(6))

    def hold(self, pose: Array) -> None:
        """Start afresh, at rest at this pose."""
        self.phase = Phase.HOLDING
        self._rows = np.zeros((2, WINDOW_TICKS, 3, 6))  # targets, then drives, from tick `_first`
        self._rows[:, :, 0] = pose
        self._first = self._tick = 0
        self._ends = 0  # the tick at which the present phase is over
        self._stream_start: int | None = None

    @property
    def index(self) -> int:
        """The sample of the stream that is due, counting on through a stop. Otherwise −1."""
        return -1 if self._stream_start is None else self._tick - self._stream_start

    @property
    def is_waiting(self) -> bool:
        """Whether a stream has arrived that has not begun."""
        return bool(self.stream and self.stream.stretches and self._stream_start is None)

    def is_starved(self, ticks: int = 1) -> bool:
        """Whether advancing would reach past the setpoints that have arrived."""
        if self.phase != Phase.FOLLOWING or not self.stream or self.stream.complete:
            return False
        return self.index + ticks + _AHEAD >= self.stream.received

    def is_at(self, pose: Array) -> bool:
        return self.phase == Phase.HOLDING and np.abs(self._final_pose() - pose).max() < _AT_HOME

    def receive(self, number: int, first: int, rows: Array, *, last: bool) -> None:
        """Take a stretch of a stream: `rows[0]` are its targets and `rows[1]` its drives."""
        if first == 0 and self._stream_start is None:
            self.stream = Stream(number)
            self.stop_cause = ""
            self._received_last = np.stack([AT_HOME, AT_HOME])
        stream = self.stream
        if stream is None or stream.number != number or self.stop_cause:
            return
        if first != stream.received or not np.isfinite(rows).all():
            self._refuse("a stretch of setpoints was lost, or was not finite")
            return
        for states, before in zip(rows, self._received_last, strict=True):
            if problem := inconsistency(states, self._tick_s, before, first):
                self._refuse(f"the stream is refused: {problem}")
                return
        self._received_last = np.concatenate([self._received_last, rows[:, -2:]], axis=1)[:, -2:]
        stream.stretches.append(rows)
        stream.received += rows.shape[1]
        stream.complete = last

    def begin_stream(self) -> None:
        """Start the waiting stream at the next tick. The platform must be holding at home."""
        self._stream_start = self._ends = self._tick + 1
        self.phase = Phase.FOLLOWING
        self._take_stretches()

    def move_to(self, pose: Array, speed_m_s: float) -> None:
        """Start a gentle move. The platform must be holding."""
        states = ramps.move(self._final_pose(), pose, speed_m_s, self._tick_s)
        self._write(self._tick + self._committed + 1, np.stack([states, states]))
        self.phase = Phase.MOVING

    def jog(self, velocity_m_s: Array) -> None:
        """Move at this velocity for a moment; it stops unless asked again."""
        if self.phase in (Phase.HOLDING, Phase.JOGGING) and not self.is_waiting:
            self._jog_m_s = velocity_m_s
            self._jog_until = self._tick + round(_JOG_TIMEOUT_S / self._tick_s)
            self.phase = Phase.JOGGING

    def stop(self, cause: str) -> None:
        """Abandon any stream, and ramp to rest."""
        if self.stream and (self.is_waiting or self.phase == Phase.FOLLOWING):
            self.stream.stretches.clear()
            self.stop_cause = cause
        if self.phase not in (Phase.HOLDING, Phase.STOPPING):
            self._ramp_from(self._tick + self._committed)

    def advance(self, ticks: int, reach_m: Array) -> Window:
        """Let time pass, and return the window of setpoints about the new present."""
        if self.phase == Phase.FOLLOWING:
            self._take_stretches()
            if self.is_starved(ticks):
                self.stop("the setpoints stopped coming")
        elif self.phase == Phase.JOGGING:
            self._extend_jog(ticks, reach_m)
        self._tick += ticks
        if self.phase not in (Phase.HOLDING, Phase.JOGGING) and self._tick >= self._ends:
            self.phase = Phase.HOLDING
            self._stream_start = None
        start = min(self._tick - NOW - self._first, self._rows.shape[1] - WINDOW_TICKS)
        start = max(start, 0)
        window = self._rows[:, start : start + WINDOW_TICKS]
        return Window(window[_TARGET], window[_DRIVE])

    def _ahead(self, first_index: int, most: int) -> Array:
        """Up to `most` drives of the stream from this sample, as far as they have arrived."""
        assert self._stream_start is not None
        start = self._stream_start + first_index - self._first
        return self._rows[_DRIVE, start : min(start + most, self._ends - self._first)]

    def _refuse(self, cause: str) -> None:
        """Give the stream up, even if none of it has been taken."""
        self.stop(cause)
        self.stop_cause = cause

    def _final_pose(self) -> Array:
        return self._rows[_TARGET, -1, 0]

    def _state_at(self, tick: int) -> Array:
        """The target and the drive, at the nearest tick that the timeline has."""
        row = min(max(tick - self._first, 0), self._rows.shape[1] - 1)
        return self._rows[:, row]

    def _write(self, tick: int, rows: Array) -> None:
        """Replace everything from `tick` on. The last pose is then held."""
        first = self._tick - NOW
        kept = np.clip(np.arange(first, tick) - self._first, 0, self._rows.shape[1] - 1)
        held = np.zeros((2, WINDOW_TICKS, 3, 6))
        held[:, :, 0] = rows[:, -1:, 0]
        self._rows = np.ascontiguousarray(np.concatenate([self._rows[:, kept], rows, held], axis=1))
        self._first = first
        self._ends = tick + rows.shape[1]

    def _take_stretches(self) -> None:
        assert self.stream is not None
        if not self.stream.stretches:
            return
        self._write(self._ends, np.concatenate(self.stream.stretches, axis=1))
        self.stream.stretches.clear()
        last = self._state_at(self._ends - 1)
        if self.stream.complete and np.abs(last[:, 1:]).max() > _AT_REST:
            self.stop_cause = "the setpoints ended in motion"
            self._write(self._ends - 1, self._ramps(last))

    def _ramps(self, states: Array) -> Array:
        ramp = ramps.stop_ramp(states[_DRIVE], self.stop_m_s2, self._tick_s, _rider=self._has_rider)
        return np.stack([ramp, ramp])

    def _ramp_from(self, tick: int) -> None:
        self._write(tick, self._ramps(self._state_at(tick)))
        self.phase = Phase.STOPPING

    def _extend_jog(self, ticks: int, reach_m: Array) -> None:
        """Plan the jog up to the end of the next window, or stop it if it was not renewed."""
        if self._tick >= self._jog_until:
            self._ramp_from(self._tick + self._committed)
            return
        start = self._tick + self._committed
        state = self._state_at(start)[_DRIVE].copy()
        states = []
        for _ in range(ticks + WINDOW_TICKS):
            states.append(state.copy())
            _step_jog(state, self._jog_m_s, reach_m, self._tick_s)
        self._write(start, np.stack([states, states]))


def _step_jog(state: Array, request_m_s: Array, reach_m: Array, dt_s: float) -> None:
    """Advance a state in place, critically damped: the jerk is ω²·(v_wanted − v) − 2·ω·a (m/s³)."""
    omega = _JOG_RESPONSE_RAD_S
    position_m, velocity_m_s, acceleration_m_s2 = state[:, :3]
    # Slower than the filter, so that the edge is approached and never crossed.
    least_m_s = np.minimum((-reach_m - position_m) * omega / 8, 0)
    most_m_s = np.maximum((reach_m - position_m) * omega / 8, 0)
    wanted_m_s = np.clip(request_m_s, least_m_s, most_m_s)
    jerk_m_s3 = omega**2 * (wanted_m_s - velocity_m_s) - 2 * omega * acceleration_m_s2
    position_m += dt_s * (velocity_m_s + dt_s * (acceleration_m_s2 / 2 + dt_s * jerk_m_s3 / 6))
    velocity_m_s += dt_s * (acceleration_m_s2 + dt_s * jerk_m_s3 / 2)
    acceleration_m_s2 += dt_s * jerk_m_s3
