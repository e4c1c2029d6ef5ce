"""The accelerometers on a specimen. They are recorded, and take no part in control."""

import re
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from quake_description.arrays import Array
from quake_description.schema import Section

_MOST = 32
TABLE_SIGNALS = ("target", "measured", "true")  # these name columns of motion.csv too
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,31}")
_TOPIC = re.compile(r"(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*", re.ASCII)

_Direction = Literal["x", "y", "z", "-x", "-y", "-z"]


class Accelerometer(Section):
    """A `sensor_msgs/Imu` topic. `axes` are where its own x, y and z point in the rig's frame."""

    name: str
    topic: Annotated[str, Field(max_length=200)] | None = None
    axes: tuple[_Direction, _Direction, _Direction] = ("x", "y", "z")

    @field_validator("name")
    @classmethod
    def _names_a_column(cls, name: str) -> str:
        if not _NAME.fullmatch(name) or name in TABLE_SIGNALS:
            raise ValueError(
                "must be a letter and up to 31 more letters, digits or _, and none of "
                + ", ".join(TABLE_SIGNALS)
            )
        return name

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not _TOPIC.fullmatch(self.topic_name):
            raise ValueError("'topic' must be a ROS name, such as roof/imu/data")
        if sorted(direction[-1] for direction in self.axes) != ["x", "y", "z"]:
            raise ValueError("'axes' must name each of x, y and z once, as in [y, -x, z]")
        return self

    @property
    def topic_name(self) -> str:
        return f"accelerometers/{self.name}" if self.topic is None else self.topic

    @property
    def to_rig(self) -> Array:
        """The matrix that takes a vector from the sensor's axes to the rig's."""
        matrix = np.zeros((3, 3))
        for own, direction in enumerate(self.axes):
            matrix["xyz".index(direction[-1]), own] = -1 if direction[0] == "-" else 1
        return matrix


def _distinct(sensors: tuple[Accelerometer, ...]) -> tuple[Accelerometer, ...]:
    names = [sensor.name for sensor in sensors]
    topics = [sensor.topic_name.lstrip("/") for sensor in sensors]
    if len(set(names)) < len(names) or len(set(topics)) < len(topics):
        raise ValueError("each needs a name and a topic of its own")
    if {"imu/data", "imu/data_raw"} & set(topics):
        raise ValueError("imu/data and imu/data_raw are the deck's own. Name another topic")
    return sensors


Accelerometers = Annotated[
    tuple[Accelerometer, ...], Field(max_length=_MOST), AfterValidator(_distinct)
]
ON_THE_TWIN = Accelerometer(name="specimen")  # if the twin has a specimen, and the rig names none
