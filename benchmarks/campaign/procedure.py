"""Bringing a rig into a situation, striking it, and judging the twin's true motion.

A rig has `status`, `index` (of the motion), `now_s`, `causes` (when each was first said) and
`truth` (rows of time, pose, velocity and acceleration). It can `wait`, `request`, `play`, `jog`
and `strike`.
"""

import re
from typing import NamedTuple

import numpy as np

from campaign.faults import Fault, Situation, words
from quake_control.plan import Request, make_plan
from quake_description.errors import LimitError
from quake_description.signals import Mode
from quake_seismic.fidelity import low_passed
from quake_seismic.sources import SourceOptions

EL_CENTRO = Request(("el-centro-1940",), fit_by="scale", source_options=SourceOptions(trim=True))
BEAT = Request(("sine-beat-xy",), fit_by="scale")
_CENTRE_M = 0.02
_INTO_A_STOP_S = 0.05
_SHOWS_WITHIN_S = 1.5
_STILL_M_S = 0.005
_FILTER_EDGE_S = 0.1
_REST_S = 0.3


class Record:
    """A fitted motion, and its two ticks to strike at."""

    def __init__(self, options, request=EL_CENTRO):
        self.request, self.plan = request, make_plan(request, options)
        pose, velocity, acceleration = self.plan.target.states[:, :, :2].transpose(1, 0, 2)
        self.centre = int(np.argmax(np.hypot(*velocity.T) * (np.hypot(*pose.T) < _CENTRE_M)))
        # Roughly how far out a quarter of a second unsteered, and then coasting, would end.
        unsteered = velocity + 0.25 * acceleration * (options.drive_mode == "torque")
        ends_m = pose + 0.125 * (velocity + unsteered) + unsteered * np.hypot(*unsteered.T)[:, None]
        self.worst = int((np.abs(ends_m) / options.stated_rig.travel_m[:2]).max(axis=1).argmax())


class Result(NamedTuple):
    """`problems` is empty if all went as it should."""

    problems: list[str]
    cause: str
    detected_s: float
    moved_m: float
    peak_m_s2: float
    end_stop_m_s: float


def reach(rig, situation: Situation, record: Record) -> None:
    """From a disarmed rig."""
    mode = situation.mode

    def until(done, timeout_s=60):
        def has_tripped():
            return rig.status.mode == Mode.FAULTED

        rig.wait(lambda: done() or has_tripped(), timeout_s)
        assert done(), f"{rig.status.mode.name.lower()} at tick {rig.index}: {rig.status.cause}"

    def become(request, wanted, for_s=0.0):
        rig.request(request)
        until(lambda: rig.status.mode == wanted)
        rig.wait(lambda: False, for_s)

    become("arm", Mode.ARMED)
    in_motion = mode in (Mode.PLAYING, Mode.STOPPING, Mode.FAULTED)
    if in_motion or not situation.at_centre:
        tick = record.centre if situation.at_centre else record.worst
        rig.play(record)
        until(lambda: rig.index >= tick)
        if mode == Mode.FAULTED:
            rig.strike("emergency_stop")
            until(lambda: rig.status.mode == mode)
        elif mode != Mode.PLAYING:
            become("stop", Mode.STOPPING, _INTO_A_STOP_S)
        if in_motion:
            return
        until(lambda: rig.status.mode == Mode.HOMED and rig.index < 0)
    if mode in (Mode.ARMED, Mode.JOGGING):
        become("arm", Mode.ARMED)
    if mode == Mode.JOGGING:
        rig.jog(np.array([0.06, 0.06, 0.05]), 0.4)
    elif mode == Mode.HOMED and situation.at_centre:
        become("home", mode)
    elif mode == Mode.LOWERING:
        become("board", mode, 0.6)
    elif mode == Mode.BOARDING:
        become("board", mode)
    elif mode == Mode.DISARMED:
        become("disarm", mode, 0.6)
    elif mode == Mode.HOMING:
        if situation.at_centre:
            become("board", Mode.BOARDING)
        become("disarm", Mode.DISARMED, 0.6)
        become("home", mode, 0.3)
    assert rig.status.mode == mode, f"{situation} was not reached: {rig.status}"


def strike(rig, fault: Fault, situation: Situation, record: Record, options) -> Result:
    """A fault that does not show where it is struck must show when the rig next arms and plays."""
    rig.causes.clear()
    struck_s, first_cause = rig.now_s, rig.status.cause * (situation.mode == Mode.FAULTED)
    rig.strike(words(fault, options.drive_mode))

    def named():
        return [
            at_s for cause, at_s in rig.causes.items() if re.search(fault.cause or "(?!)", cause)
        ]

    def has_ended():
        return named() or rig.status.mode == Mode.FAULTED

    def is_still():
        recent = [row for row in rig.truth[-100:] if row[0] > rig.truth[-1][0] - _REST_S]
        return recent[0][0] > struck_s and max(np.abs(r[2]).max() for r in recent) < _STILL_M_S

    if not rig.wait(has_ended, _SHOWS_WITHIN_S) and fault.cause:
        _carry_on(rig, record, has_ended)
    problems = []
    if fault.cause or first_cause:
        if not rig.wait(is_still, 10):
            problems.append("it did not come to rest")
        rig.wait(lambda: first_cause or named(), _SHOWS_WITHIN_S)
    if first_cause:  # a second fault may go unsaid, but may not hide the first
        if not rig.status.cause.startswith(first_cause):
            problems.append("the first cause was lost")
    elif fault.cause and not named():
        problems.append("the true cause was not given")
    elif not fault.cause and rig.status.mode == Mode.FAULTED:
        problems.append("it was not ridden through")
    if "has broken" in rig.status.cause and not fault.strike.startswith("break"):
        problems.append("a sound cable was called broken")
    said = max(rig.causes, key=len, default="") if fault.cause or problems else ""
    detected_s = min(named(), default=np.nan) - struck_s
    result = _judged(rig.truth, struck_s, fault, options)
    return result._replace(problems=problems + result.problems, cause=said, detected_s=detected_s)


def _carry_on(rig, record, has_ended):
    """As an operator would who has noticed nothing."""
    resting = (Mode.DISARMED, Mode.HOMED, Mode.ARMED, Mode.BOARDING)
    if rig.status.mode != Mode.PLAYING:
        rig.wait(lambda: has_ended() or rig.status.mode in resting, 60)
        try:
            if not has_ended():
                rig.request("arm")
        except LimitError as refusal:
            rig.causes[str(refusal)] = rig.now_s
        rig.wait(lambda: has_ended() or rig.status.mode == Mode.ARMED, 70)
        if not has_ended():
            rig.play(record)
    rig.wait(has_ended, 30)


def _judged(truth, struck_s, fault, options):
    rig = options.stated_rig
    times_s, poses, velocities, accelerations = map(np.array, zip(*truth, strict=True))
    after = times_s >= struck_s
    felt_m_s2 = np.linalg.norm(low_passed(accelerations, np.median(np.diff(times_s))), axis=1)
    felt_m_s2[times_s > times_s[-1] - _FILTER_EDGE_S] = 0  # at its end, the filter removes nothing
    outside = (np.abs(poses) > rig.travel_m).any(axis=1) & after
    end_stop_m_s = float(np.linalg.norm(velocities[outside.argmax()])) * outside.any()
    moved_m = np.linalg.norm(poses[after] - poses[after][0], axis=1).max()
    result = Result([], "", np.nan, moved_m, felt_m_s2[after].max(), end_stop_m_s)
    if end_stop_m_s > rig.limits.end_stop_m_s:
        result.problems.append("it met the end stop too fast")
    if fault.gentle and result.peak_m_s2 > rig.limits.occupant_m_s2(options.occupant):
        result.problems.append("it passed the occupant's limit")
    return result
