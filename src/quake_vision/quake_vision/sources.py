"""Where stereo pairs come from: two cameras, two video files, or a bag."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore

from quake_description.errors import InputError
from quake_description.schema import _named_path
from quake_graph import topics
from quake_graph.messages import NS_PER_S, stamp_ns
from quake_vision._pictures import _is_picture, _require_size, coloured
from quake_vision.cameras import Image, grey
from quake_vision.frames import _in_colour, picture

_UNSTATED_RATE_HZ = 30.0
_SIZE_PROPERTIES = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)


class Frame(NamedTuple):
    """Side 0 is left. The time is the wall clock's for a camera, and else the recording's."""

    side: int
    time_ns: int
    image: Image


def is_camera(name: str) -> bool:
    return name.isdecimal() or name.startswith("/dev/")


def _named(left: str, right: str, bag: str, colour: bool = False) -> Iterator[Frame]:
    if not (bag or (left and right)):
        raise InputError("name the cameras or videos as 'left' and 'right', or an 'images_bag'")
    return recorded(Path(bag), colour=colour) if bag else captured(left, right, colour=colour)


def captured(left: str, right: str, *, colour: bool = False) -> Iterator[Frame]:
    """Each is a camera's number or device, or a video file. Raises `InputError`."""
    captures = []
    for name in (left, right):
        if not (name.isdecimal() or _named_path(name, "a camera or video").exists()):
            raise InputError(f"'{name}': no such camera or video")
        if not is_camera(name) and Path(name).is_file():
            _is_picture(Path(name))  # OpenCV takes one for a video, and decodes it on opening
        captures.append(cv2.VideoCapture(int(name) if name.isdecimal() else name))
        if not captures[-1].isOpened():
            raise InputError(f"'{name}': cannot be opened as a camera or a video")
        _require_size(f"'{name}'", *map(captures[-1].get, _SIZE_PROPERTIES))
    rates_hz = [capture.get(cv2.CAP_PROP_FPS) for capture in captures]
    try:
        for count in itertools.count():
            # Both are exposed before either is decoded, which keeps them close in time.
            grabbed = [(capture.grab(), time.time_ns()) for capture in captures]
            for side, (capture, (got, time_ns)) in enumerate(zip(captures, grabbed, strict=True)):
                if not (got and (image := capture.retrieve()[1]) is not None):
                    if is_camera(left):
                        raise InputError(f"the camera '{(left, right)[side]}' stopped")
                    return
                rate_hz = rates_hz[side] if rates_hz[side] > 0 else _UNSTATED_RATE_HZ
                shown_ns = time_ns if is_camera(left) else round(count * NS_PER_S / rate_hz)
                yield Frame(side, shown_ns, coloured(image) if colour else grey(image))
    finally:
        for capture in captures:
            capture.release()


def recorded(bag: Path, *, colour: bool = False) -> Iterator[Frame]:
    """The images of a bag, in any namespace. Raises `InputError`."""
    try:
        with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
            sides = {
                connection.topic: side
                for connection in reader.connections
                for side, topic in enumerate(topics.IMAGES)
                if connection.topic.endswith(topic.name)
            }
            if sorted(sides.values()) != [0, 1]:
                raise InputError(f"{bag}: needs one {topics.IMAGES[0].name}, and one right")
            wanted = [c for c in reader.connections if c.topic in sides]
            for connection, _, data in reader.messages(wanted):
                message = reader.deserialize(data, connection.msgtype)
                image = _in_colour(message) if colour else picture(message)
                yield Frame(sides[connection.topic], stamp_ns(message), image)
    except (AnyReaderError, OSError) as error:
        raise InputError(f"{bag}: not a readable bag: {error}") from None
