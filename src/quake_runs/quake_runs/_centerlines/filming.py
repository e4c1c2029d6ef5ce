"""The cameras of a headless run. Shapes are kept as it plays, and pictured when it is over."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from quake_description.log import _Measurement, _Sightings
from quake_description.options import RunOptions
from quake_graph import messages, topics
from quake_graph.topics import Topic
from quake_runs._bags import views
from quake_runs._bags.from_log import Entry
from quake_runs._bags.sightings import measurement_of, one_of_each_kind
from quake_runs._bags.types import blank, typestore
from quake_sim._harness_shapes import PAIRS_A_SECOND, ShapeSampler
from quake_sim.harness._twin_cameras import TwinCameras
from quake_sim.harness.rod import Shape
from quake_vision import _overlay
from quake_vision._video import Follower
from quake_vision.cameras import Image, VisionError
from quake_vision.centerline import Centerline

_ERROR_LEVEL = 2


class Film:
    """`entries` are what the nodes would have given the recorder."""

    def __init__(self, options: RunOptions, plant: Any) -> None:
        self.entries: list[Entry] = []
        self._cameras = TwinCameras(options._watched_rig, options.seed)
        self._plant, self._sampler = plant, ShapeSampler(plant, PAIRS_A_SECOND)
        self._tick_s, self._origin_ns = (
            options.tick_s,
            messages.simulated_stamp_ns(1, options.tick_s),
        )
        self._latest: tuple[int, Shape] | None = None
        self._shapes: list[tuple[int, Shape]] = []
        self._follower = Follower()
        self._measured: list[_Measurement] = []
        self._warnings: list[str] = []
        self._views: dict[int, Path] = {}

    def look(self, tick: int) -> None:
        """Before each tick, which has this number in the log if it turns out to be kept."""
        self._latest = None
        if sample := self._sampler.sample():
            age_ns = round((self._plant.time_s - self._plant._harness_s) * messages.NS_PER_S)
            self._latest = messages.simulated_stamp_ns(tick + 1, self._tick_s) - age_ns, sample[1]

    def keep(self) -> None:
        if self._latest and self._latest[0] >= self._origin_ns:
            self._shapes.append(self._latest)

    def measure(self, folder: Path | None, interrupted: Callable[[], bool]) -> _Sightings:
        """Pictures of the views go in `folder`."""
        taken, info = 0, self._info()
        for stamp_ns, shape in tqdm(
            self._shapes, "Measuring the harness", unit=" pairs", disable=None
        ):
            if interrupted():
                left = len(self._shapes) - taken
                self._warn(stamp_ns, f"the run was interrupted, with {left} pairs still to picture")
                break
            taken += 1
            self._add(topics.TWIN_HARNESS, stamp_ns, _message(shape, shape.points_m))
            self._add(topics.CAMERA_INFOS[0], stamp_ns, info)
            try:
                self._measure(stamp_ns, shape, folder)
            except VisionError as error:
                self._warn(stamp_ns, str(error))
            except Exception as error:  # as a node's end would be: the run's bag is still to write
                self._warn(stamp_ns, f"the measurement failed: {error!r}")
        warnings = one_of_each_kind(self._warnings)
        return _Sightings(self._origin_ns, self._measured, taken, warnings, self._views)

    def _measure(self, stamp_ns: int, shape: Shape, folder: Path | None) -> None:
        images = self._cameras.pictures(shape.points_m, shape.twist_rad)
        line = self._follower.measure(self._cameras.stereo, images, (stamp_ns, stamp_ns))
        message = _message(line, self._cameras.pose.apply(line.points_m))
        self._add(topics.HARNESS, stamp_ns, message)
        self._measured.append(measurement_of(message))
        for note in line.notes:
            self._warn(stamp_ns, note)
        if folder:
            self._draw(folder / f"{stamp_ns}.jpg", stamp_ns, images, line)

    def _draw(
        self, path: Path, stamp_ns: int, images: tuple[Image, Image], line: Centerline
    ) -> None:
        if not self._views or stamp_ns - max(self._views) >= views.PERIOD_S * messages.NS_PER_S:
            _overlay.write_new(path, _overlay.both_views(self._cameras.stereo, images, line))
            self._views[stamp_ns] = path

    def _info(self) -> Any:
        message = blank(topics.CAMERA_INFOS[0].type_name)
        message.header.frame_id = "left_camera_optical"
        for name, value in self._cameras.stereo.infos()[0].items():
            setattr(message, name, value.ravel() if hasattr(value, "ravel") else value)
        return message

    def _warn(self, stamp_ns: int, text: str) -> None:
        self._warnings.append(text)
        report, count = (
            blank("diagnostic_msgs/msg/DiagnosticStatus"),
            blank("diagnostic_msgs/msg/KeyValue"),
        )
        count.key, count.value = "pairs", str(len(self.entries))
        report.name, report.level, report.message = "/reconstruction", _ERROR_LEVEL, text
        report.values, message = [count], blank(topics.DIAGNOSTICS.type_name)
        message.status = [report]
        self._add(topics.DIAGNOSTICS, stamp_ns, message)

    def _add(self, topic: Topic, stamp_ns: int, message: Any) -> None:
        messages.set_stamp(message, stamp_ns)
        serialized = bytes(typestore().serialize_cdr(message, topic.type_name))
        self.entries.append((topic, stamp_ns, serialized))


def _message(line: Shape | Centerline, points_m: Any) -> Any:
    message = blank(topics.HARNESS.type_name)
    messages.fill_centerline(message, line, points_m)
    message.header.frame_id = topics.HARNESS.frame
    return message
