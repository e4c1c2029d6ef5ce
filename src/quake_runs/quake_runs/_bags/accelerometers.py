"""The accelerometers' messages in a bag. Any driver may have sent them, by any clock."""

import array

import numpy as np

from quake_control.run_info import RunInfo
from quake_description._accelerometers import ON_THE_TWIN, Accelerometer
from quake_description.arrays import Array
from quake_description.loading import parse_rig
from quake_graph import messages, topics
from quake_runs._accelerometers import Samples
from quake_runs._bags.reading import Bag

_SAME_CLOCK_S = 1.0  # the most between a stamp and its recording


def read_accelerometers(bag: Bag, info: RunInfo, start_ns: int) -> dict[Accelerometer, Samples]:
    """Each that the run's rig names, or else the twin's own if `bag`, once read, has shown it."""
    sensors = parse_rig(info.rig, "the run's rig").accelerometers
    if not sensors and any(name.endswith(ON_THE_TWIN.topic_name) for name in bag.topic_names):
        sensors = (ON_THE_TWIN,)
    rows = {topics._of_accelerometer(sensor): array.array("d") for sensor in sensors}
    for topic, recorded_ns, message in bag.messages(rows) if sensors else ():
        force = message.linear_acceleration
        stamp_ns = messages.stamp_ns(message)
        rows[topic].extend((stamp_ns - start_ns, recorded_ns - start_ns, force.x, force.y, force.z))
    tables = (np.frombuffer(values).reshape(-1, 5) for values in rows.values())
    return dict(zip(sensors, map(_samples, tables), strict=True))


def _samples(rows: Array) -> Samples:
    """Timed by their stamps, since recording jitters. Another clock's are moved to the rig's."""
    stamps_s, recorded_s = rows[:, :2].T / messages.NS_PER_S
    if len(rows) < 2:
        return Samples(recorded_s, rows[:, 2:])
    if not np.ptp(stamps_s):
        return Samples(np.linspace(recorded_s[0], recorded_s[-1], len(rows)), rows[:, 2:])
    late_s = recorded_s - stamps_s
    is_our_clock = abs(np.median(late_s)) < _SAME_CLOCK_S
    return Samples(stamps_s if is_our_clock else stamps_s + late_s.min(), rows[:, 2:])
