"""The model that `quake identify` measures, and what the controller then takes the rig to be."""

from quake_description._model_file import (
    AxisResponse,
    Model,
    Parameter,
    load_model,
    payload_range_kg,
    read_json,
)
from quake_description.options import RunOptions
from quake_description.rig import Rig

__all__ = [
    "AxisResponse",
    "Model",
    "Parameter",
    "believed_rig",
    "load_model",
    "payload_range_kg",
    "read_json",
]


def believed_rig(options: RunOptions) -> Rig:
    """The same as `options.believed_rig`."""
    return options.believed_rig
