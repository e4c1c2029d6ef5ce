"""Measuring a video, in which each pair is helped by those before it."""

from quake_vision.cameras import Image, Stereo
from quake_vision.centerline import Centerline, _from_traces, _traces


class Follower:
    """Give it the pairs of one video, in order."""

    def measure(
        self, stereo: Stereo, images: tuple[Image, Image], stamps_ns: tuple[int, int]
    ) -> Centerline:
        """The centerline at the left image's stamp. Raises `VisionError`."""
        return _from_traces(stereo, images, _traces(stereo, images))
