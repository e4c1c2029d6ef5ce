"""From a bag's messages to the log of one run, with a row for each control tick."""

import array
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from quake_control._outcome import Ending
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.log import Log
from quake_description.options import RunOptions
from quake_description.schema import _validate_json
from quake_description.signals import Commands, ControllerState, PlatformState, Readings, Truth
from quake_graph import messages, topics
from quake_graph.topics import Topic
from quake_runs import _accelerometers
from quake_runs._bags import completeness
from quake_runs._bags.accelerometers import ImuMessages
from quake_runs._bags.reading import Bag
from quake_runs._bags.sightings import CameraMessages
from quake_runs._exposure import judged
from quake_runs._run_file import concluded_info, with_notes

MAX_TICKS = 1_200_000
_SIGNALS: dict[type, list[Topic]] = {
    Readings: [
        *(topics.SERVO_STATE, topics.STEPPER_STATE, topics.CABLE_TENSIONS),
        *(topics.ROPE_LENGTHS, topics.IMU),
    ],
    PlatformState: [topics.PLATFORM_STATE],
    ControllerState: [topics.CONTROLLER_STATE],
    Commands: [topics.SERVO_COMMAND, topics.STEPPER_COMMAND],
    Truth: [topics.TWIN_TRUTH],
}
_VALUES_A_SETPOINT = 18
_IMPOSSIBLE = 1e12  # in any of the signals' units
_COUNTERS = ("phase", "stream", "index")


class _Series:
    """One topic's numbers, packed as they stream past."""

    def __init__(self) -> None:
        self.stamps_ns = array.array("q")
        self._columns: dict[str, array.array] = {}
        self._widths: dict[str, int] = {}

    def add(self, stamp_ns: int, values: dict[str, Any]) -> None:
        if self.stamps_ns and stamp_ns <= self.stamps_ns[-1]:
            return
        rows = len(self.stamps_ns)
        self.stamps_ns.append(stamp_ns)
        for name, value in values.items():
            if isinstance(value, str):
                continue
            column = self._columns.setdefault(name, array.array("d"))
            if not isinstance(value, np.ndarray):
                column.append(value)
                continue
            if not self._widths.get(name):  # a command's unused field is empty
                self._widths[name] = value.size
                column.frombytes(bytes(8 * rows * value.size))
            width = self._widths[name]
            column.frombytes(value.tobytes() if value.size == width else bytes(8 * width))

    def whole(self, name: str) -> Array:
        values = np.frombuffer(self._columns[name])
        if name not in self._widths:
            return values
        return values.reshape(len(self.stamps_ns), self._widths[name])

    def take_at(self, name: str, times_ns: Array) -> Array:
        """Interpolated to these times. The packed copy is let go."""
        values, origin_ns = self.whole(name), self.stamps_ns[0]
        del self._columns[name]
        own_ns = np.frombuffer(self.stamps_ns, dtype=np.int64) - origin_ns
        place = np.interp(times_ns - origin_ns, own_ns, np.arange(own_ns.size))
        taken = values[place.astype(int)]
        between = np.flatnonzero(place % 1)
        if name not in _COUNTERS:
            step = values[place[between].astype(int) + 1] - taken[between]
            taken[between] += (step.T * (place[between] % 1)).T
        return taken

    def clear_impossible(self) -> bool:
        """Whether damage had left any number that no sensor gives. A failed one gives NaN."""
        found = False
        for column in self._columns.values():
            values = np.frombuffer(column)
            impossible = np.isfinite(values) & (np.abs(values) > _IMPOSSIBLE)
            values[impossible] = 0
            found |= bool(impossible.any())
        return found

    def __contains__(self, name: str) -> bool:
        return name in self._columns


@dataclasses.dataclass
class _Contents:
    """What could be read of a bag.

    `planned_ticks` is the length of each stream that has setpoints: None if its last is missing.
    """

    bag: Bag
    series: dict[Topic, _Series]
    imus: ImuMessages = dataclasses.field(default_factory=ImuMessages)
    cameras: CameraMessages = dataclasses.field(default_factory=CameraMessages)
    announced: str | None = None
    planned_ticks: dict[int, int | None] = dataclasses.field(default_factory=dict)


def read_run(path: Path, fallback: RunOptions | None = None) -> tuple[Log, RunInfo]:
    """The last motion in a bag. `fallback` describes the rig if the bag does not.

    If any of it is lost, the outcome's message says so, and the outcome is never done.
    Raises `InputError`.
    """
    concluded = concluded_info(path)
    try:
        contents = _read(path)
    except InputError as error:
        if concluded and concluded.message:
            raise InputError(
                f"{error}\nOutcome: {concluded.outcome}: {concluded.message}"
            ) from None
        raise
    series, bag = contents.series, contents.bag
    target, measured = series[topics.CONTROLLER_STATE], series[topics.PLATFORM_STATE].stamps_ns
    if contents.announced is None and concluded:
        info = concluded
    else:
        period_ns = float(np.median(np.diff(measured)))
        info = _info(path, contents.announced, fallback or RunOptions(), period_ns)
    if concluded:  # a recorder that was killed could not end its bag with the outcome
        ending = {key: getattr(concluded, key) for key in ("outcome", "message", "sheet")}
        info = info.model_copy(update=ending)
    rows = _rows_of_the_motion(target, info)
    times_ns, notes = _tick_times_ns(target, rows, measured, info)
    fell_silent = _controller_fell_silent(contents, info, rows)
    info = _as_far_as_recorded(contents, info, rows, times_ns)

    # A recorder that was far behind when it closed has more of one topic than of another.
    motion = (series[topic].stamps_ns for topic in (topics.PLATFORM_STATE, topics.TWIN_TRUTH))
    ends_ns = [stamps_ns[-1] for stamps_ns in motion if stamps_ns]
    end_ns, untargeted_ns = min(ends_ns), times_ns[:0]
    if times_ns.size > 1 and times_ns[1] <= end_ns < times_ns[-1] - completeness.RAGGED_END_NS:
        lost_s = (times_ns[-1] - end_ns) / messages.NS_PER_S
        notes.append(f"The last {lost_s:.1f} s are left out, as their motion was not recorded")
        times_ns = times_ns[times_ns <= end_ns]
    elif fell_silent:
        untargeted_ns = _further_ticks_ns(times_ns, max(ends_ns), info.tick_s)
    times_ns = np.concatenate([times_ns, untargeted_ns])
    signals = [
        _signal(kind, [series[t] for t in carried], times_ns) for kind, carried in _SIGNALS.items()
    ]
    if not series[topics.TWIN_TRUTH].stamps_ns:
        signals[-1] = None
    log = Log(info.tick_s, *signals)
    if sightings := contents.cameras.sightings(bag, info, int(times_ns[0]), int(times_ns[-1])):
        log = dataclasses.replace(log, _sightings=sightings)
    if held := untargeted_ns.size:
        log.target.velocity[-held:] = log.target.acceleration[-held:] = 0
        notes.append(
            f"The controller is silent for the last {held * info.tick_s:.1f} s, "
            "so the target is held where it was"
        )
    info = with_notes(info, [*bag.notes, *notes, *contents.cameras.twin_notes])
    log, info = _accelerometers.added(log, info, contents.imus.samples(bag, info, int(times_ns[0])))
    return log, judged(log, info)


def _read(path: Path) -> _Contents:
    series = {topic: _Series() for carried in _SIGNALS.values() for topic in carried}
    contents = _Contents(Bag(path), series)
    wanted = [*series, topics.RUN_INFO, topics.SETPOINT, *CameraMessages.TOPICS]
    for topic, recorded_ns, message in contents.bag.messages(wanted, topics.IMU.type_name):
        if topic is topics.RUN_INFO:
            contents.announced = message.data
        elif topic is topics.SETPOINT:
            if not message.stop:
                sent = message.first_index + message.target.size // _VALUES_A_SETPOINT
                contents.planned_ticks[message.stream] = sent if message.last else None
        elif topic in CameraMessages.TOPICS:
            contents.cameras.add(topic, recorded_ns, message)
        elif topic not in series:
            contents.imus.add(topic, recorded_ns, message)
        else:
            series[topic].add(messages.stamp_ns(message), messages.values(message, topic))
            if len(series[topic].stamps_ns) > MAX_TICKS:
                raise InputError(f"{path}: over the limit of {MAX_TICKS} ticks. Split the bag")
    for topic, numbers in series.items():
        if numbers.clear_impossible():
            contents.bag.losses.append(f"a value on {topic.name} is damaged")
    if len(series[topics.PLATFORM_STATE].stamps_ns) < 2:
        why = "".join(f" ({loss})" for loss in contents.bag.losses)
        raise InputError(f"{path}: has no {topics.PLATFORM_STATE.name}{why}, so nothing to report")
    return contents


def _as_far_as_recorded(
    contents: _Contents, info: RunInfo, rows: Array, times_ns: Array
) -> RunInfo:
    """`info`, marked as incomplete if the bag is damaged or lacks any of the motion."""
    losses, read_s, planned_s = [], 0.0, None
    if rows.size:
        target, step_s = contents.series[topics.CONTROLLER_STATE], completeness.longest_step_s(info)
        first_s, last_s = target.whole("index")[rows[[0, -1]]] * info.tick_s
        missing_s, name = max(
            (completeness.missing_s(series.stamps_ns, times_ns, info), topic.name)
            for topic, series in contents.series.items()
            if series.stamps_ns
        )
        read_s = max(last_s - first_s - missing_s, 0)
        if first_s + info.tick_s > step_s:
            losses.append(f"the first {first_s:.2f} s are missing")
        if missing_s:
            losses.append(f"{missing_s:.2f} s of {name} are missing")
        stream = int(target.whole("stream")[rows[-1]])
        if ticks := contents.planned_ticks.get(stream):
            planned_s = (ticks - 1) * info.tick_s
        is_short = planned_s is None or planned_s - last_s + info.tick_s > step_s
        if info.outcome == Ending.DONE and stream in contents.planned_ticks and is_short:
            losses.append("it ends before the motion does")
    elif info.outcome == Ending.DONE:
        losses.append("it holds none of the motion")
    if info.outcome == "running":
        losses.append("it ends before the run does")
    losses = contents.bag.losses or losses  # the cause, rather than what follows from it
    return completeness.marked_incomplete(info, losses, read_s, planned_s) if losses else info


def _controller_fell_silent(contents: _Contents, info: RunInfo, rows: Array) -> bool:
    """Whether its last message is in the midst of the motion, and not for want of a recording."""
    count = len(contents.series[topics.CONTROLLER_STATE].stamps_ns)
    never_ended = rows.size and rows[-1] == count - 1 and info.outcome != Ending.DONE
    return bool(never_ended and not contents.bag.losses)


def _further_ticks_ns(times_ns: Array, end_ns: int, tick_s: float) -> Array:
    if end_ns - times_ns[-1] <= completeness.RAGGED_END_NS:
        return times_ns[:0]
    period_ns = round(tick_s * messages.NS_PER_S)
    count = min((end_ns - times_ns[-1]) // period_ns, MAX_TICKS - times_ns.size)
    return times_ns[-1] + period_ns * np.arange(1, count + 1)


def _info(path: Path, announced: str | None, options: RunOptions, period_ns: float) -> RunInfo:
    if announced is not None:
        return _validate_json(RunInfo, announced, f"{path}, {topics.RUN_INFO.name}")
    note = f"The bag has no {topics.RUN_INFO.name}, so the rig is taken to be '{options.rig}'"
    info = RunInfo.of(MotionInfo(name=path.absolute().name, notes=[note]), options)
    tick_s = 1 / max(round(messages.NS_PER_S / period_ns), 1)
    return info.model_copy(update={"outcome": "unknown", "tick_s": tick_s, "options": {}})


def _rows_of_the_motion(target: _Series, info: RunInfo) -> Array:
    """Which of the controller's messages belong to the last stream. None do if it never began."""
    if target.stamps_ns:
        stream, index = target.whole("stream"), target.whole("index")
        rows = np.flatnonzero((stream == (info.stream or stream[-1])) & (index >= 0))
        if rows.size > 1 and index[rows[0]] < index[rows[-1]] < MAX_TICKS:
            return rows
    return np.zeros(0, dtype=int)


def _tick_times_ns(
    target: _Series, rows: Array, measured: array.array, info: RunInfo
) -> tuple[Array, list[str]]:
    """When each sample of the last stream was due, with ticks that the controller missed."""
    if rows.size:
        index = target.whole("index")[rows]
        stamps_ns = np.frombuffer(target.stamps_ns, dtype=np.int64)[rows]
        due = np.arange(index[0], index[-1] + 1)
        offsets_ns = np.interp(due, index, stamps_ns - stamps_ns[0])
        missed = due.size - rows.size
        note = f"{missed} of {due.size} ticks were missed, and are interpolated"
        return stamps_ns[0] + np.rint(offsets_ns).astype(np.int64), [note] if missed > 0 else []
    period_ns = round(info.tick_s * messages.NS_PER_S)
    end_ns = min(measured[-1] + 1, measured[0] + MAX_TICKS * period_ns)
    return np.arange(measured[0], end_ns, period_ns), ["No motion was played in this recording"]


def _signal(kind: type, series: list[_Series], times_ns: Array) -> Any:
    fields = {}
    for name in messages.field_names(kind):
        if source := next((one for one in series if name in one), None):
            fields[name] = source.take_at(name, times_ns)
        else:
            width = 6 if name in ("pose", "velocity", "acceleration") else 0
            fields[name] = np.zeros((times_ns.size, width))
    return kind(**fields | {"time_s": (times_ns - times_ns[0]) / messages.NS_PER_S})
