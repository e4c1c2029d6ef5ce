"""The twin's cameras: they picture `twin/harness`, and publish as the stereo node does.

The twin never waits for them. They keep each shape that is due, and send a pair only when the last
has been dealt with. So on a slow computer they fall behind, but drop none.
"""

import time
from collections import deque
from typing import Any

import numpy as np

from quake_description.arrays import Array
from quake_graph import _priority, messages, topics
from quake_graph.nodes import runtime
from quake_sim._harness_shapes import PAIRS_A_SECOND, Beat
from quake_sim.harness._twin_cameras import TwinCameras
from quake_vision.cameras import Image
from quake_vision.nodes.outlet import StereoOutlet

_POLL_S, _SETTLE_S = 0.02, 1.0
_ANSWER_S = 20.0
_MOST_WAITING = 20_000


class TwinCamerasNode(runtime.RigNode):
    niceness = 10
    _sends_images = True
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("twin_cameras")
        self._cameras = TwinCameras(self.options._watched_rig, self.options.seed)
        self._outlet = StereoOutlet(self, self._cameras.stereo)
        self._beat = Beat(PAIRS_A_SECOND)
        self._shapes: deque[tuple[int, Array]] = deque(maxlen=_MOST_WAITING)
        self._rendered: tuple[int, tuple[Image, Image]] | None = None
        self._awaited_ns = 0  # the stamp of the pair that is being measured
        self._due_s = 0.0
        self._sent = self._lost = self._shape_ns = 0
        self._for_one_goal = self._value("hold_until_goal")
        self._measurer = f"{self.get_namespace().rstrip('/')}/reconstruction"
        self.listen(topics.TWIN_HARNESS, self._on_shape, runtime.DEEP_QUEUE)
        self.listen(topics.HARNESS, self._on_centerline, 10)
        self.listen(topics.DIAGNOSTICS, self._on_diagnostics, 50)
        if self._value("real_time"):  # then the twin has the wall clock to keep up with
            _priority.take(self.niceness)

    @property
    def _waiting(self) -> int:
        return len(self._shapes) + bool(self._rendered) + bool(self._awaited_ns)

    def health(self) -> runtime.Health:
        return runtime.Health(
            values={"sent": self._sent, "waiting": self._waiting, "shape_ns": self._shape_ns}
        )

    def _on_shape(self, message: Any) -> None:
        self._shape_ns = stamp_ns = messages.stamp_ns(message)
        # A rig that stands for hours must not leave its next motion behind a queue.
        is_wanted = self._for_one_goal or self.status.moving or not self._shapes
        if self._beat.picks(stamp_ns) and is_wanted:
            columns = message.x_m, message.y_m, message.z_m, message.twist_rad
            self._shapes.append((stamp_ns, np.column_stack(columns)))

    def _on_centerline(self, message: Any) -> None:
        if messages.stamp_ns(message) == self._awaited_ns:
            self._release()

    def _on_diagnostics(self, message: Any) -> None:
        """A pair that cannot be measured has no other answer than its being counted."""
        for report in message.status:
            if report.name != self._measurer or not self._awaited_ns:
                continue
            counts = [int(each.value) for each in report.values if each.key == "pairs"]
            if not counts:  # it is busy, as in compiling its loops
                self._due_s = time.monotonic() + _ANSWER_S
                continue
            self._lost = min(self._lost, self._sent - counts[0])
            if counts[0] >= self._sent - self._lost:
                self._release()

    def _release(self) -> None:
        self._awaited_ns, self._due_s = 0, 0.0

    def work(self) -> float:
        if not self._outlet.is_heard:
            self._due_s = time.monotonic() + _SETTLE_S
        elif time.monotonic() >= self._due_s:
            self._lost += bool(self._awaited_ns)
            self._release()
            if self._rendered:
                self._send(*self._rendered)
        if self._shapes and not self._rendered:  # while the last is measured
            stamp_ns, shape = self._shapes[0]
            self._rendered = stamp_ns, self._cameras.pictures(shape[:, :3], shape[:, 3])
            self._shapes.popleft()
        return _POLL_S

    def _send(self, stamp_ns: int, images: tuple[Image, Image]) -> None:
        for side, image in enumerate(images):
            self._outlet.send(side, image, stamp_ns)
        self._rendered, self._sent = None, self._sent + 1
        self._awaited_ns, self._due_s = stamp_ns, time.monotonic() + _ANSWER_S


def main() -> None:
    runtime.run(TwinCamerasNode)


if __name__ == "__main__":
    main()
