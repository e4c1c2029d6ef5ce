"""Publishes what the accelerometers on a twin's specimen read."""

from quake_description.signals import Truth
from quake_graph import messages, topics
from quake_graph.nodes import runtime
from quake_sim._accelerometers import Accelerometers
from quake_sim.twin import Plant


class AccelerometerOutlet:
    def __init__(self, node: runtime.RigNode) -> None:
        self._accelerometers = Accelerometers(node.options)
        self._channels = []
        for topic in map(topics._of_accelerometer, self._accelerometers.sensors):
            message = runtime.message_class(topic)()
            messages._label_accelerometer(message, topic)
            self._channels.append((node.publisher(topic), message))

    def send(self, plant: Plant, truth: Truth, stamp_ns: int) -> None:
        if not self._channels:
            return
        forces_m_s2 = self._accelerometers.read(plant, truth).tolist()
        for (publisher, message), force_m_s2 in zip(self._channels, forces_m_s2, strict=True):
            vector = message.linear_acceleration
            vector.x, vector.y, vector.z = force_m_s2
            messages.set_stamp(message, stamp_ns)
            publisher.publish(message)
