"""A drive file: a target, the corrected motion that reproduces it, and what both are bound to.

It is a ZIP archive of `drive.json`, `model.json` and `states.npy` (the target, then the drive).
"""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from quake_control.model import Model, load_model, read_json
from quake_control.run_info import MotionInfo
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.rig import Rig
from quake_description.schema import Section, validate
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
    if path.is_file() and not zipfile.is_zipfile(path):
        raise InputError(f"{path}: not a drive from `quake learn`, or cut short")
    header = validate(DriveHeader, read_json(path, "drive.json"), path)
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo("states.npy").file_size > _MAX_STATES_BYTES:
                raise ValueError(f"over the limit of {_MAX_STATES_BYTES >> 20} MiB")
            states = np.lib.format.read_array(archive.open("states.npy"))
    except (KeyError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: the drive's states cannot be read: {error}") from None
    shaped = states.ndim == 4 and states.shape[0] == 2 and states.shape[2:] == (3, 6)
    if not (shaped and states.size and states.dtype == float and np.isfinite(states).all()):
        raise InputError(f"{path}: the drive's states have the wrong shape, or are not finite")
    return Drive(header, load_model(path, rig), states)


def drive_path(path: str | Path) -> Path:
    return Path(path) / "drive.npz" if Path(path).is_dir() else Path(path)
