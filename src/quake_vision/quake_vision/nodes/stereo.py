"""The stereo source node. A recording starts when someone listens, at its own pace."""

import time
from pathlib import Path

from quake_graph.messages import NS_PER_S
from quake_graph.nodes import runtime
from quake_graph.nodes._parameters import Parameter
from quake_vision import sources
from quake_vision._hints import wants_colour
from quake_vision.cameras import load_stereo
from quake_vision.nodes.outlet import StereoOutlet

_POLL_S = 0.002


class StereoNode(runtime.RigNode):
    linger_s = 0.5
    niceness = 5
    _sends_images = True
    _own_parameters = (
        Parameter("left", "", "the left camera's number or device, or a video file"),
        Parameter("right", "", "the same for the right"),
        Parameter("images_bag", "", "a bag to take the images from, in place of those"),
        Parameter("calibration", "", "a folder with left.yaml, right.yaml and any hints.yaml"),
    )

    def __init__(self) -> None:
        super().__init__("stereo")
        left, right, bag, folder = map(self._value, ("left", "right", "images_bag", "calibration"))
        self._frames = sources._named(left, right, bag, bool(folder) and wants_colour(Path(folder)))
        self._outlet = StereoOutlet(self, load_stereo(Path(folder)) if folder else None)
        self._live = not bag and sources.is_camera(left)
        self._next = next(self._frames, None)
        self._offset_ns = 0 if self._live else None
        self._sent = 0

    def health(self) -> runtime.Health:
        return runtime.Health(values={"frames": self._sent})

    def work(self) -> float:
        if self._next is None:
            self.finished = True
        elif self._offset_ns is None:
            if self._outlet.is_heard:
                self._offset_ns = time.time_ns() - self._next.time_ns + NS_PER_S // 5
        elif (stamp_ns := self._next.time_ns + self._offset_ns) <= time.time_ns():
            self._outlet.send(self._next.side, self._next.image, stamp_ns)
            self._next, self._sent = next(self._frames, None), self._sent + 1
        return _POLL_S


def main() -> None:
    runtime.run(StereoNode)


if __name__ == "__main__":
    main()
