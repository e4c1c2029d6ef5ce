"""Taking calibration pictures from live topics."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rclpy.node import Node

from quake_graph import topics
from quake_graph.nodes import runtime
from quake_vision.boards import Board
from quake_vision.cameras import SIDES, VisionError
from quake_vision.frames import Pairing, picture

_PATIENCE_S = 60.0
_LOOSE_SKEW_S = 0.05  # enough, since the board must be still
_STILL_PX, _NEW_SHARE = 1.0, 0.03


def capture(folder: Path, board: Board, count: int, namespace: str) -> Iterator[int]:
    """Save a pair whenever the board is held still in a new place, and yield how many there are.

    Raises `VisionError` after a minute with no new pair.
    """
    pairing, latest, kept = Pairing(_LOOSE_SKEW_S), list[Any](), list[np.ndarray]()
    previous = np.full(8, np.inf)

    def on_image(side: int, message: Any) -> None:
        if pair := pairing.add(side, message):
            latest[:] = pair

    with runtime.ros_context(["--ros-args", "--disable-external-lib-logs"]) as executor:
        node = Node("quake_calibration", namespace=f"/{namespace.strip('/')}")
        for side, topic in enumerate(topics.IMAGES):
            kind, quality = runtime.message_class(topic), runtime.quality(topic, 2)
            node.create_subscription(kind, topic.name, partial(on_image, side), quality)
        executor.add_node(node)
        cause, saved_s = f"no images arrive on {topics.IMAGES[0].name}", time.monotonic()
        try:
            while len(kept) < count:
                if time.monotonic() - saved_s > _PATIENCE_S:
                    raise VisionError(f"{pairing.problem or cause}. {len(kept)} pairs are saved")
                executor.spin_once(0.05)
                if not latest:
                    continue
                images = [picture(latest.pop(0)) for _ in SIDES]
                left, right = map(board.find, images)
                cause = "the board is not held still in a new place, in both views"
                if left is None or right is None:
                    continue
                spread = np.cov(left.pixels.T).ravel() / left.pixels.std(axis=0).sum()
                place = np.concatenate(
                    [left.pixels.mean(axis=0), right.pixels.mean(axis=0), spread]
                )
                still, previous = np.abs(place - previous).max() < _STILL_PX, place
                least_px = _NEW_SHARE * images[0].shape[1]
                if still and all(np.abs(place - other).max() > least_px for other in kept):
                    kept.append(place)
                    for name, image in zip(SIDES, images, strict=True):
                        cv2.imencode(".png", image)[1].tofile(folder / f"{name}{len(kept):02}.png")
                    saved_s = time.monotonic()
                    yield len(kept)
        finally:
            executor.shutdown()
            node.destroy_node()
