"""Publishing a stereo pair's images and calibration."""

import array

import numpy as np

from quake_graph import messages, topics
from quake_graph.nodes import runtime
from quake_vision.cameras import SIDES, Image, Stereo

IMAGE_QUEUE = 2


class StereoOutlet:
    """With no calibration, as while one is being made, only the images go out."""

    def __init__(self, node: runtime.RigNode, stereo: Stereo | None) -> None:
        self._images = [node.publisher(topic, IMAGE_QUEUE) for topic in topics.IMAGES]
        self._info_publishers = [
            node.publisher(topic, IMAGE_QUEUE) for topic in topics.CAMERA_INFOS
        ]
        self._infos = [
            runtime.message_class(topics.CAMERA_INFOS[0])(
                **{
                    k: v.ravel().tolist() if isinstance(v, np.ndarray) else v
                    for k, v in info.items()
                }
            )
            for info in (stereo.infos() if stereo else [])
        ]

    @property
    def is_heard(self) -> bool:
        used = self._images + self._info_publishers * bool(self._infos)
        return all(publisher.get_subscription_count() for publisher in used)

    def send(self, side: int, image: Image, stamp_ns: int) -> None:
        (height, width), encoding = image.shape[:2], "bgr8" if image.ndim == 3 else "mono8"
        message = runtime.message_class(topics.IMAGES[side])(
            height=height, width=width, step=image[0].size, encoding=encoding
        )
        message.data = array.array("B", image.tobytes())
        message.header.frame_id = f"{SIDES[side]}_camera_optical"
        messages.set_stamp(message, stamp_ns)
        if self._infos:
            self._infos[side].header = message.header
            self._info_publishers[side].publish(self._infos[side])
        self._images[side].publish(message)
