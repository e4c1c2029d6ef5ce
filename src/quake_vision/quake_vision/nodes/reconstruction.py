"""The reconstruction node: stereo images in, the harness's centerline and its markers out.

With a `pose.yaml` in the folder `calibration`, they are in the rig's frame. Only the newest pair
is measured, so a slow computer drops frames and does not lag.
"""

import re
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy

from quake_description.errors import InputError
from quake_graph import messages, topics
from quake_graph.nodes import drawing, runtime
from quake_graph.nodes._parameters import UNBOUNDED, Parameter
from quake_vision import _overlay
from quake_vision._agreement import SPEED_M_S, Allowance
from quake_vision._errors import _RecurringError
from quake_vision._hints import load_hints
from quake_vision._video import Follower
from quake_vision.cameras import (
    Image,
    Stereo,
    _load_uncertainty,
    _with_uncertainty,
    load_pose,
)
from quake_vision.centerline import Centerline, warm_up
from quake_vision.frames import MAX_SKEW_S, Pairing, _in_colour
from quake_vision.nodes.outlet import IMAGE_QUEUE

_POLL_S, _SILENCE_S = 0.005, 3.0
_ALLOWANCES = ("knock_deg", "skew_ms", "speed_m_s")
_INFO_FIELDS = ("width", "height", "distortion_model", "k", "d", "r", "p")


class ReconstructionNode(runtime.RigNode):
    niceness = 10
    _own_parameters = (
        Parameter("calibration", "", "a folder with pose.yaml, uncertainty.yaml and hints.yaml"),
        Parameter(
            "max_skew_s", MAX_SKEW_S, "how far apart a pair's stamps may be", (0.0, UNBOUNDED)
        ),
        Parameter("best_effort", False, "for a camera driver that publishes that way"),
        Parameter("overlays", "", "a folder for pictures of both views with the measured curve"),
        Parameter("overlay_period_s", 1.0, "between those, by their stamps", (0.0, UNBOUNDED)),
        Parameter("knock_deg", 0.0, "the most that a camera may have turned unseen", (0.0, 2.0)),
        Parameter("skew_ms", 0.0, "the most skew that the stamps may hide", (0.0, 100.0)),
        Parameter("speed_m_s", SPEED_M_S, "the harness's greatest speed", (0.0, 20.0)),
    )

    def __init__(self) -> None:
        super().__init__("reconstruction")
        warm_up()
        self._folder = self._value("calibration")
        self._pairing = Pairing(self._value("max_skew_s"))
        self._infos: list[Any] = [None, None]
        self._pair: tuple[Any, Any] | None = None
        self._problem = self._problem_kind = ""
        hints = load_hints(Path(self._folder)) if self._folder else None
        self._follower = Follower(Allowance(*map(self._value, _ALLOWANCES)), hints)
        self._notes: tuple[str, ...] = ()
        self._noted_kinds: set[str] = set()
        self._overlays = self._value("overlays")
        self._overlay_period_ns = self._value("overlay_period_s") * messages.NS_PER_S
        self._overlaid_ns: int | None = None
        self._heard_s = -np.inf
        self._pairs = self._measured = 0
        self._pose = load_pose(Path(self._folder)) if self._folder else None
        self._uncertainty = _load_uncertainty(Path(self._folder)) if self._folder else None
        # The twin's cameras are exact, and their folder holds their pose alone.
        self._exact = (
            bool(self._pose)
            and not self._uncertainty
            and not Path(self._folder, "left.yaml").exists()
        )
        self._centerlines = self.publisher(topics.HARNESS, 10)
        self._markers = self.publisher(topics.MARKERS, 1)
        lossy = self._value("best_effort")
        reliability = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        quality = QoSProfile(depth=IMAGE_QUEUE, reliability=reliability)
        for both, take in ((topics.CAMERA_INFOS, self._on_info), (topics.IMAGES, self._on_image)):
            for side, topic in enumerate(both):
                kind = runtime.message_class(topic)
                self.create_subscription(kind, topic.name, partial(take, side), quality)

    def health(self) -> runtime.Health:
        problem = self._pairing.problem or self._problem
        if time.monotonic() - self._heard_s > _SILENCE_S:
            problem = "no images arrive"
        counts: dict[str, object] = {"pairs": self._pairs, "measured": self._measured}
        if self._notes:
            counts["notes"] = " ".join(self._notes)
        return runtime.Health(problem, counts)

    def _on_info(self, side: int, message: Any) -> None:
        self._infos[side] = {name: getattr(message, name) for name in _INFO_FIELDS}

    def _on_image(self, side: int, message: Any) -> None:
        self._heard_s = time.monotonic()
        if pair := self._pairing.add(side, message):
            self._pair, self._pairs = pair, self._pairs + 1

    def work(self) -> float:
        if self._pair and not all(self._infos):
            overdue = self._pairs > IMAGE_QUEUE
            self._set_problem("no camera_info arrives: calibrate the cameras" if overdue else "")
        elif self._pair:
            pair, self._pair = self._pair, None
            try:
                self._measure(*pair)
            except _RecurringError as error:
                self._set_problem(str(error), error.kind)
            except InputError as error:
                self._set_problem(str(error))
            else:
                self._set_problem("")
        elif self._pairing.problem:
            self._set_problem(self._pairing.problem, f"unpaired {self._pairing._silent_side}")
        return _POLL_S

    def _set_problem(self, problem: str, kind: str = "") -> None:
        """Warn once of each kind of problem, however its details change."""
        kind = kind or problem
        if problem and kind != self._problem_kind:
            self.get_logger().warning(problem)
        self._problem, self._problem_kind = problem, kind

    def _measure(self, left: Any, right: Any) -> None:
        stereo = Stereo.from_infos(self._infos, "camera_info")
        stereo = stereo if self._exact else _with_uncertainty(stereo, self._uncertainty)
        images = _in_colour(left), _in_colour(right)
        stamps_ns = messages.stamp_ns(left), messages.stamp_ns(right)
        line = self._follower.measure(stereo, images, stamps_ns)
        points_m = self._pose.apply(line.points_m) if self._pose else line.points_m
        message = runtime.message_class(topics.HARNESS)()
        messages.fill_centerline(message, line, points_m, runtime.doubles)
        message.header.stamp = left.header.stamp
        message.header.frame_id = "world" if self._pose else left.header.frame_id
        self._centerlines.publish(message)
        self._markers.publish(drawing.harness(message, "measured harness", 2 * line.radius_m))
        self._measured += 1
        self._notes = line.notes
        for note in line.notes:
            self._warn_once(note, kind=re.sub(r"[-+.\d]+", "", note))
        if self._overlays:
            self._write_overlay(stereo, images, line, stamps_ns[0])

    def _warn_once(self, text: str, kind: str) -> None:
        if kind not in self._noted_kinds:
            self._noted_kinds.add(kind)
            self.get_logger().warning(text)

    def _write_overlay(
        self, stereo: Stereo, images: tuple[Image, Image], line: Centerline, stamp_ns: int
    ) -> None:
        last_ns = self._overlaid_ns
        if last_ns is not None and 0 <= stamp_ns - last_ns < self._overlay_period_ns:
            return
        self._overlaid_ns, path = stamp_ns, Path(self._overlays) / f"{stamp_ns}.jpg"
        try:
            _overlay.write_new(path, _overlay.both_views(stereo, images, line))
        except OSError as error:
            text = f"{path}: not written ({error.strerror}). Name another folder as 'overlays'"
            self._warn_once(text, kind=f"overlay {error.errno}")


def main() -> None:
    runtime.run(ReconstructionNode)


if __name__ == "__main__":
    main()
