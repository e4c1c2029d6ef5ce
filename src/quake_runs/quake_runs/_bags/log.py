"""From a bag's messages to the log of one run, with a row for each control tick."""

import array
from pathlib import Path
from typing import Any

import numpy as np

from quake_control._outcome import Outcome
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.log import Log
from quake_description.options import RunOptions
from quake_description.schema import _validate_json
from quake_description.signals import Commands, ControllerState, PlatformState, Readings, Truth
from quake_graph import messages, topics
from quake_graph.topics import Topic
from quake_runs._bags.reading import Bag
from quake_runs._run_file import concluded_info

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
_RAGGED_END_NS = 100_000_000  # topics of a whole recording end this close together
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

    def __contains__(self, name: str) -> bool:
        return name in self._columns


def read_run(path: Path, fallback: RunOptions | None = None) -> tuple[Log, RunInfo]:
    """The last motion in a bag. `fallback` describes the rig if the bag does not.

    Raises `InputError`.
    """
    bag = Bag(path)
    series = {topic: _Series() for carried in _SIGNALS.values() for topic in carried}
    announced: str | None = None
    for topic, _, message in bag.messages([*series, topics.RUN_INFO]):
        if topic is topics.RUN_INFO:
            announced = message.data
            continue
        series[topic].add(messages.stamp_ns(message), messages.values(message, topic))
        if len(series[topic].stamps_ns) > MAX_TICKS:
            raise InputError(f"{path}: over the limit of {MAX_TICKS} ticks. Split the bag")
    measured = series[topics.PLATFORM_STATE].stamps_ns
    if len(measured) < 2:
        raise InputError(f"{path}: has no {topics.PLATFORM_STATE.name}, so nothing to report")

    info = _info(path, announced, fallback or RunOptions(), float(np.median(np.diff(measured))))
    if info.outcome == "running" and (concluded := concluded_info(path)):
        # A recorder that was killed could not end its bag with the outcome.
        info = Outcome.of(concluded).written_into(info)
    times_ns, notes = _tick_times_ns(series[topics.CONTROLLER_STATE], measured, info)
    # A recorder that was far behind when it closed has more of one topic than of another.
    motion = (series[topic].stamps_ns for topic in (topics.PLATFORM_STATE, topics.TWIN_TRUTH))
    end_ns = min(stamps_ns[-1] for stamps_ns in motion if stamps_ns)
    if times_ns.size > 1 and times_ns[1] <= end_ns < times_ns[-1] - _RAGGED_END_NS:
        lost_s = (times_ns[-1] - end_ns) / messages.NS_PER_S
        notes.append(f"The last {lost_s:.1f} s are left out, as their motion was not recorded")
        times_ns = times_ns[times_ns <= end_ns]
    signals = [
        _signal(kind, [series[t] for t in carried], times_ns) for kind, carried in _SIGNALS.items()
    ]
    if not series[topics.TWIN_TRUTH].stamps_ns:
        signals[-1] = None
    source = info.source.model_copy(update={"notes": [*info.source.notes, *bag.notes, *notes]})
    if info.outcome == "running":
        info = info.model_copy(update={"outcome": "unknown", "message": "the recording ends early"})
    return Log(info.tick_s, *signals), info.model_copy(update={"source": source})


def _info(path: Path, announced: str | None, options: RunOptions, period_ns: float) -> RunInfo:
    if announced is not None:
        return _validate_json(RunInfo, announced, f"{path}, {topics.RUN_INFO.name}")
    note = f"The bag has no {topics.RUN_INFO.name}, so the rig is taken to be '{options.rig}'"
    info = RunInfo.of(MotionInfo(name=path.absolute().name, notes=[note]), options)
    tick_s = 1 / max(round(messages.NS_PER_S / period_ns), 1)
    return info.model_copy(update={"outcome": "unknown", "tick_s": tick_s, "options": {}})


def _tick_times_ns(
    target: _Series, measured: array.array, info: RunInfo
) -> tuple[Array, list[str]]:
    """When each sample of the last stream was due, with ticks that the controller missed."""
    if target.stamps_ns:
        stream, index = target.whole("stream"), target.whole("index")
        rows = np.flatnonzero((stream == (info.stream or stream[-1])) & (index >= 0))
        if rows.size > 1 and index[rows[-1]] < MAX_TICKS:
            stamps_ns = np.frombuffer(target.stamps_ns, dtype=np.int64)[rows]
            due = np.arange(index[rows[0]], index[rows[-1]] + 1)
            offsets_ns = np.interp(due, index[rows], stamps_ns - stamps_ns[0])
            missed = due.size - rows.size
            note = f"{missed} of {due.size} ticks were missed, and are interpolated"
            notes = [note] if missed > 0 else []
            return stamps_ns[0] + np.rint(offsets_ns).astype(np.int64), notes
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
