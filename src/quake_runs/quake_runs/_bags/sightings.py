"""What a bag holds of the cameras: centerlines, the count of pairs, and warnings."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from quake_control.run_info import RunInfo
from quake_description.log import _Measurement, _Sightings
from quake_graph import messages, topics
from quake_graph.topics import Topic
from quake_runs._bags.reading import Bag
from quake_runs._bags.views import views_between

MOST_SHAPES = 20_000
_MOST_WARNINGS = 10
_FARTHEST_M = 1e3
_CAMERAS_ON = re.compile(rb'"cameras":\s*true')


class Unusable(Exception):
    """A centerline that cannot be compared with the rod."""


def measurement_of(message: Any) -> _Measurement:
    """Raises `Unusable`."""
    if message.header.frame_id != "world":
        raise Unusable("the centerline is not in the rig's frame. Locate the cameras")
    columns = [message.x_m, message.y_m, message.z_m, message.sigma_m, message.twist_rad]
    if (
        len({len(c) for c in columns}) > 1
        or len(columns[0]) < 2
        or not (np.abs(columns[:4]) < _FARTHEST_M).all()
    ):
        raise Unusable(f"a message on {topics.HARNESS.name} is incomplete")
    twist_rad = np.where(np.isfinite(columns[4]), columns[4], np.nan)
    points_m = np.column_stack(columns[:3])
    return _Measurement(messages.stamp_ns(message), points_m, np.array(columns[3]), twist_rad)


class _Warning(NamedTuple):
    """`is_fresh` if the node has been given a pair since it last spoke."""

    recorded_ns: int
    text: str
    is_fresh: bool


class CameraMessages:
    """Gathers them as a bag streams past. `twin_notes` say if the twin let go of its harness."""

    TOPICS = (topics.HARNESS, topics.CAMERA_INFOS[0], topics.DIAGNOSTICS)

    def __init__(self) -> None:
        self.twin_notes: set[str] = set()
        self._measured: dict[int, _Measurement] = {}
        self._unusable: dict[int, str] = {}
        self._taken_ns: set[int] = set()
        self._reports: list[tuple[int, Any]] = []

    def add(self, topic: Topic, recorded_ns: int, message: Any) -> None:
        if topic is topics.DIAGNOSTICS:
            for report in message.status:
                name = report.name.rpartition("/")[2]
                if name == "reconstruction" or (name == "twin" and "note" in _values(report)):
                    self._reports.append((recorded_ns, report))
            return
        self._taken_ns.add(stamp_ns := messages.stamp_ns(message))
        if topic is topics.HARNESS:
            try:
                self._measured[stamp_ns] = measurement_of(message)
            except Unusable as error:
                self._unusable[stamp_ns] = str(error)
            if len(self._measured) > MOST_SHAPES:  # a report is of the last motion
                oldest_ns = next(iter(self._measured))
                del self._measured[oldest_ns]
                self._unusable[oldest_ns] = f"only the last {MOST_SHAPES} shapes of a bag are read"

    def sightings(self, bag: Bag, info: RunInfo, first_ns: int, last_ns: int) -> _Sightings | None:
        """Of the motion between these stamps. None if it had no cameras."""
        warnings = list(self._warnings(bag))
        if not (info.options.get("cameras") or self._measured or self._unusable):
            return None

        def during(stamps_ns: Iterable[int]) -> list[int]:
            return sorted(each for each in stamps_ns if first_ns <= each <= last_ns)

        if info.options.get("hardware") == "twin":  # whose cameras work on after the motion
            said = [w.text for w in warnings if w.is_fresh and w.recorded_ns >= first_ns]
        else:
            said = [w.text for w in warnings if 0 <= w.recorded_ns - first_ns <= last_ns - first_ns]
        said += [self._unusable[each] for each in during(self._unusable)]
        if self._measured and not during(self._taken_ns) and info.options.get("hardware") != "twin":
            said.append("no pair's stamp is within the motion: stamp them by the rig's clock")
        return _Sightings(
            origin_ns=first_ns,
            measurements=[self._measured[each] for each in during(self._measured)],
            taken=len(during(self._taken_ns)),
            warnings=one_of_each_kind(said),
            views=views_between(bag.folder, first_ns, last_ns),
        )

    def _warnings(self, bag: Bag) -> Iterator[_Warning]:
        pairs = "0"
        for recorded_ns, report in self._reports:
            namespace, _, name = report.name.rpartition("/")
            if bag.namespace and namespace != bag.namespace:
                continue
            values = _values(report)
            if name == "twin":
                self.twin_notes.add(values["note"])
            elif "pairs" in values:  # else it only says that it is busy
                is_fresh, pairs = values["pairs"] != pairs, values["pairs"]
                for text in (report.message if report.level else "", values.get("notes")):
                    if text:
                        yield _Warning(recorded_ns, text, is_fresh)


def _values(report: Any) -> dict[str, str]:
    return {each.key: each.value for each in report.values}


def one_of_each_kind(texts: Sequence[str]) -> list[str]:
    """The first of those that differ only in their numbers. The commonest kinds come first."""
    kinds = [re.sub(r"[-+.\d]+", "", text) for text in texts]
    return [texts[kinds.index(kind)] for kind, _ in Counter(kinds).most_common(_MOST_WARNINGS)]


def in_time_order(bag: Bag, wanted: Sequence[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
    """As `Bag.serialized`. A twin's centerlines are recorded late, so they are read apart."""
    described = next(bag.serialized([topics.RIG_INFO, topics.RUN_INFO]), None)
    if not (described and _CAMERAS_ON.search(described[2])):
        return bag.serialized(wanted)
    others = bag.serialized(topic for topic in wanted if topic is not topics.HARNESS)
    return heapq.merge(others, bag.serialized([topics.HARNESS]), key=lambda row: row[1])
