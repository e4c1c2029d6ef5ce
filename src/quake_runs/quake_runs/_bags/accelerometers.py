"""The accelerometers' messages in a bag. Any driver may have sent them, by any clock."""

import array
from typing import Any

import numpy as np

from quake_control.run_info import RunInfo
from quake_description._accelerometers import ON_THE_TWIN, Accelerometer
from quake_description.arrays import Array
from quake_description.loading import parse_rig
from quake_graph import messages, topics
from quake_runs._accelerometers import Samples
from quake_runs._bags.reading import Bag

_SAME_CLOCK_S = 1.0  # the most between a stamp and its recording


class ImuMessages:
    """Those of every `Imu` topic but the deck's. Which are wanted is known only at the end."""

    def __init__(self) -> None:
        self._rows: dict[str, tuple[array.array, array.array]] = {}

    def add(self, topic: topics.Topic, recorded_ns: int, message: Any) -> None:
        if topic.name not in self._rows:
            self._rows[topic.name] = array.array("q"), array.array("d")
        times_ns, forces_m_s2 = self._rows[topic.name]
        force = message.linear_acceleration
        times_ns.extend((messages.stamp_ns(message), recorded_ns))
        forces_m_s2.extend((force.x, force.y, force.z))

    def samples(self, bag: Bag, info: RunInfo, start_ns: int) -> dict[Accelerometer, Samples]:
        """Of each accelerometer that the run's rig names, or else of the twin's own."""
        named = parse_rig(info.rig, "the run's rig").accelerometers
        found = {}
        for sensor in named or [ON_THE_TWIN]:
            topic = topics._of_accelerometer(sensor)
            sent = (rows for name, rows in self._rows.items() if bag.is_named(topic, name))
            times_ns, forces_m_s2 = next(sent, ([], []))
            if named or times_ns:
                times_s = (np.reshape(times_ns, (-1, 2)) - start_ns) / messages.NS_PER_S
                found[sensor] = Samples(_timed(*times_s.T), np.reshape(forces_m_s2, (-1, 3)))
        return found


def _timed(stamps_s: Array, recorded_s: Array) -> Array:
    """By their stamps, since recording jitters. Those of another clock are moved to the rig's."""
    if stamps_s.size < 2:
        return recorded_s
    if not np.ptp(stamps_s):
        return np.linspace(recorded_s[0], recorded_s[-1], recorded_s.size)
    late_s = recorded_s - stamps_s
    return stamps_s if abs(np.median(late_s)) < _SAME_CLOCK_S else stamps_s + late_s.min()
