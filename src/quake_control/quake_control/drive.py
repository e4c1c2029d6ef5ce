"""A drive file: a target, the corrected motion that reproduces it, and what both are bound to.

It is a ZIP archive of `drive.json`, `model.json` and `states.npy` (the target, then the drive).
"""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from quake_control.model import Model, load_model, read_json
from quake_control.run_info import MotionInfo
from quake_description._model_file import _read_member
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.rig import Rig
from quake_description.schema import Section, _named_path, validate
from quake_seismic.motion import Motion

_MAX_STATES_BYTES = 512 << 20


class DriveHeader(Section):
    """With no `payload_range_kg`, the drive is uncorrected, and suits any load."""

    format_version: Literal[1] = 1
    tick_s: float = Field(gt=0)
    payload_range_kg: tuple[float, float] | None
    learning_errors: list[float]
    source: MotionInfo


@dataclass(frozen=True)
class Drive:
    header: DriveHeader
    model: Model
    states: Array

    @classmethod
    def of(cls, header: DriveHeader, model: Model, target: Motion, drive: Motion) -> "Drive":
        return cls(header, model, np.stack([target.states, drive.states]))

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "x") as archive:
            archive.writestr("drive.json", self.header.model_dump_json(indent=1))
            archive.writestr("model.json", self.model.model_dump_json(indent=1))
            with archive.open("states.npy", "w") as file:
                np.save(file, self.states)


def load_drive(path: str | Path, rig: Rig) -> Drive:
    """From a drive file, or the folder that `quake learn` wrote. Raises `InputError`."""
    path = drive_path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such drive. `quake learn` writes one")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: not a drive from `quake learn`, or cut short")
    content = _read_member(path, "states.npy", _MAX_STATES_BYTES)
    header = validate(DriveHeader, read_json(path, "drive.json"), path)
    try:
        states = np.lib.format.read_array(io.BytesIO(content))
    except Exception as error:  # NumPy lets through whatever Python's parser makes of the header
        raise InputError(f"{path}: the drive's states cannot be read: {error}") from None
    shaped = states.ndim == 4 and states.shape[0] == 2 and states.shape[2:] == (3, 6)
    if not (shaped and states.size and states.dtype == float and np.isfinite(states).all()):
        raise InputError(f"{path}: the drive's states have the wrong shape, or are not finite")
    return Drive(header, load_model(path, rig), states)


def drive_path(path: str | Path) -> Path:
    path = _named_path(path, "the drive")
    return path / "drive.npz" if path.is_dir() else path
