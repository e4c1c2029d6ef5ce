"""Images as messages carry them, and pairing two cameras' frames by their stamps."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from quake_graph.messages import NS_PER_S, stamp_ns
from quake_vision._pictures import _require_size, coloured
from quake_vision.cameras import Image, VisionError, grey

MAX_SKEW_S = 0.005
_KEPT, _PATIENCE = 8, 16
_CHANNELS = {"mono": 1, "8uc1": 1, "16uc1": 1, "bayer": 1, "rgba": 4, "bgra": 4, "rgb": 3, "bgr": 3}
_CHANNELS |= {"8uc3": 3, "yuv422": 2, "yuyv": 2, "uyvy": 2}


def picture(message: Any) -> Image:
    """The brightness of a `sensor_msgs/Image`. Raises `VisionError`."""
    return grey(_in_colour(message))


def _in_colour(message: Any) -> Image:
    """BGR if the image is RGB or BGR. Bayer's and YUV's give their brightness."""
    _require_size("an image", message.width, message.height)
    encoding = message.encoding.lower()
    channels = next((n for name, n in _CHANNELS.items() if encoding.startswith(name)), 0)
    kind = np.dtype(f"{'>' if message.is_bigendian else '<'}u{2 if '16' in encoding else 1}")
    used, data = message.width * channels * kind.itemsize, np.frombuffer(message.data, np.uint8)
    if not 0 < used <= message.step or not 0 < data.size == message.height * message.step:
        raise VisionError(
            f"an image is damaged, or its encoding '{encoding[:20]}' is not supported"
        )
    rows = np.ascontiguousarray(data.reshape(message.height, -1)[:, :used]).view(kind)
    image = rows.astype(kind.newbyteorder("=")).reshape(message.height, message.width, channels)
    if channels <= 2:
        level = grey(np.ascontiguousarray(image[:, :, int(encoding in ("yuv422", "uyvy"))]))
        return cv2.GaussianBlur(level, (3, 3), 0) if "bayer" in encoding else level  # type: ignore[return-value]
    return coloured(image[:, :, 2::-1] if "rgb" in encoding else image[:, :, :3])


class Pairing:
    """Keeps a few frames of each side. Those older than the last pair are dropped."""

    def __init__(self, max_skew_s: float = MAX_SKEW_S) -> None:
        self._max_skew_s = max_skew_s
        self._waiting: tuple[deque[Any], ...] = deque(maxlen=_KEPT), deque(maxlen=_KEPT)
        self._unpaired, self._nearest_s = 0, float("inf")

    def add(self, side: int, message: Any) -> tuple[Any, Any] | None:
        """The left and right message, if this one completes a pair."""
        others = self._waiting[1 - side]
        skews_s = [abs(stamp_ns(other) - stamp_ns(message)) / NS_PER_S for other in others]
        self._nearest_s = min(skews_s, default=self._nearest_s)
        if not skews_s or self._nearest_s > self._max_skew_s:
            self._waiting[side].append(message)
            self._unpaired += 1
            return None
        other = [others.popleft() for _ in range(skews_s.index(self._nearest_s) + 1)][-1]
        self._waiting[side].clear()
        self._unpaired = 0
        return (other, message) if side else (message, other)

    @property
    def _silent_side(self) -> str:
        if all(self._waiting):
            return ""
        return "right" if self._waiting[0] else "left"

    @property
    def problem(self) -> str:
        if self._unpaired < _PATIENCE:
            return ""
        if self._silent_side:
            return f"the {self._silent_side} camera sends no images"
        return (
            f"the cameras are not synchronised: their frames are {1000 * self._nearest_s:.0f} ms "
            f"apart, and the most is {1000 * self._max_skew_s:g} ms. Trigger them together"
        )
