"""Between signals and messages. It serves rclpy's messages and those of `rosbags` alike."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from quake_description.arrays import Array
from quake_description.rig import Rig
from quake_description.signals import NOTHING
from quake_graph.topics import IMU, Topic

Signal = TypeVar("Signal")

NS_PER_S = 1_000_000_000
# ROS takes a time of zero for "not set", so simulated time starts here.
SIMULATED_EPOCH_NS = NS_PER_S


class _Decoded(NamedTuple):
    """It stands for a message in `stamp_ns`, `values` and `signal`."""

    stamp_ns: int
    values: dict[str, Any]


def simulated_stamp_ns(tick: int, tick_s: float) -> int:
    return SIMULATED_EPOCH_NS + round(tick * tick_s * NS_PER_S)


def stamp_ns(message: Any) -> int:
    if isinstance(message, _Decoded):
        return message.stamp_ns
    stamp = message.header.stamp
    return int(stamp.sec) * NS_PER_S + int(stamp.nanosec)


def set_stamp(message: Any, time_ns: int) -> None:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(time_ns, NS_PER_S)


def label(message: Any, topic: Topic, rig: Rig) -> None:
    """Set what is the same in every message of a topic."""
    if hasattr(message, "header"):
        message.header.frame_id = topic.frame
    if topic.joints:
        message.name = list(getattr(rig, topic.joints))
    if topic is IMU:
        message.orientation_covariance[0] = -1.0  # REP-145: no orientation is reported
        message.angular_velocity_covariance[::4] = rig._imu_errors.noise_rad_s**2
        message.linear_acceleration_covariance[::4] = rig._imu_errors.noise_m_s2**2


def _label_accelerometer(message: Any, topic: Topic) -> None:
    message.header.frame_id = topic.frame
    message.orientation_covariance[0] = message.angular_velocity_covariance[0] = -1.0


def fill(
    message: Any, topic: Topic, signal: object, sequence: Callable[[Array], Any] = np.asarray
) -> None:
    """Copy a signal's fields into a message. `sequence` makes the type that its arrays have."""
    for name, source in topic.fields.items():
        value = getattr(signal, source)
        if not isinstance(value, np.ndarray):
            setattr(message, name, value.item() if isinstance(value, np.generic) else value)
        elif topic is IMU:
            vector = getattr(message, name)
            vector.x, vector.y, vector.z = value.tolist()
        elif isinstance(getattr(message, name), np.ndarray):
            setattr(message, name, value)
        else:
            setattr(message, name, sequence(value))


def fill_centerline(
    message: Any, line: object, points_m: Array, sequence: Callable[[Array], Any] = np.asarray
) -> None:
    """What `line` does not have stays empty."""
    message.x_m, message.y_m, message.z_m = (sequence(column.copy()) for column in points_m.T)
    for name in ("arc_m", "sigma_m", "curvature_1_m", "twist_rad"):
        setattr(message, name, sequence(getattr(line, name, NOTHING)))


def values(message: Any, topic: Topic) -> dict[str, Any]:
    """The fields of a signal that a message carries."""
    if isinstance(message, _Decoded):
        return message.values
    found = {}
    for name, target in topic.fields.items():
        value = getattr(message, name)
        if topic is IMU:
            value = np.array([value.x, value.y, value.z])
        elif not isinstance(value, int | float | str):
            value = np.array(value, dtype=float)
        found[target] = value
    return found


def signal(kind: type[Signal], messages: Mapping[Topic, Any], time_s: float) -> Signal:
    """A signal from the messages that carry it. An array that none of them has is empty."""
    found: dict[str, Any] = {"time_s": time_s}
    for topic, message in messages.items():
        found |= values(message, topic)
    return kind(*[found.get(name, NOTHING) for name in field_names(cast(type, kind))])


@cache
def field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))
