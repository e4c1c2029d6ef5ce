"""The file that `quake identify` writes: measured parameters, and the frequency response."""

import json
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from quake_description import _fingerprint
from quake_description._choices import DriveMode, LawName
from quake_description.errors import InputError
from quake_description.rig import Rig
from quake_description.schema import Section, _named_path, validate

_MAX_JSON_BYTES = 8 << 20
_CAUSE_CHARACTERS = 100  # zipfile quotes all that it takes for a name
# The keys of a rig file that a model may replace. It cannot touch a limit.
Parameter = Literal[
    "payload.mass_kg",
    "platform.floor_friction",
    "rope.ea_n",
    "winch.dry_friction_n",
    "legs.dry_friction_n",
    "loop.delay_ticks",
    "winch.gear_loss",
    "legs.gear_loss",
    "payload.sprung_kg",
    "payload.mode_hz",
    "payload.mode_damping",
]


class AxisResponse(Section):
    """Measured over driven acceleration, at each frequency."""

    gain: list[float]
    phase_rad: list[float]
    coherence: list[Annotated[float, Field(ge=0, le=1)]]


class Model(Section):
    """The response is that of the closed loop, with this law, drive mode and these parameters.

    `uncertainties` are standard deviations. A key that has one but is no parameter was measured too
    poorly to be used. Version 1 has none.
    """

    format_version: Literal[1, 2] = 2
    rig_name: str
    rig_fingerprint: str
    law: LawName
    drive_mode: DriveMode
    parameters: dict[Parameter, int | float]
    uncertainties: dict[Parameter, float] = Field(default_factory=dict)
    delay_s: float = 0.0
    delay_uncertainty_s: float = 0.0
    imu_delay_s: float = 0.0
    imu_delay_uncertainty_s: float = 0.0
    frequencies_hz: list[float] = Field(default_factory=list)
    responses: dict[Literal["x", "y", "z"], AxisResponse] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _responses_match_the_frequencies(self) -> Self:
        for axis, r in self.responses.items():
            if {len(r.gain), len(r.phase_rad), len(r.coherence)} != {len(self.frequencies_hz)}:
                raise ValueError(f"'responses.{axis}' must have a value for each frequency")
        return self

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def _read_member(path: Path, member: str, max_bytes: int) -> bytes:
    """The whole of it, since only then is its checksum checked. Raises `InputError`."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            if (size_bytes := archive.getinfo(member).file_size) <= max_bytes:
                return file.read(size_bytes + 1)
    except Exception as error:  # zipfile and its decompressors raise many kinds, with no base
        cause = str(error)[:_CAUSE_CHARACTERS] or "it ends early"
        raise InputError(f"{path}: damaged, or not a file that quake wrote: {cause}") from None
    raise InputError(f"{path}: {member} is damaged, or over the limit of {max_bytes >> 20} MiB")


def read_json(path: Path, member: str = "") -> dict[str, Any]:
    """The object in a JSON file, or in `member` if the file is an archive. Raises `InputError`."""
    try:
        if member and zipfile.is_zipfile(path):
            content = _read_member(path, member, _MAX_JSON_BYTES)
        else:
            with path.open("rb") as file:
                content = file.read(_MAX_JSON_BYTES + 1)
        if len(content) > _MAX_JSON_BYTES:
            raise InputError(f"{path}: over the limit of {_MAX_JSON_BYTES >> 20} MiB")
        data = json.loads(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, zipfile.BadZipFile, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a file that quake wrote: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: not a file that quake wrote")
    return data


def load_model(path: str | Path, rig: Rig) -> Model:
    """From `model.json`, the folder that holds it, or a learned drive. Raises `InputError`."""
    path = _named_path(path, "the model")
    path = path / "model.json" if path.is_dir() else path
    model = validate(Model, read_json(path, "model.json"), path)
    if not _fingerprint.matches(rig, model.rig_fingerprint):
        raise InputError(
            f"{path}: made for another rig ('{model.rig_name}'), or the rig file's mechanics have "
            f"changed since. Give its --rig, or identify '{rig.name}' again"
        )
    return model


def measured_rig(rig: Rig, model: Model, payload_kg: float | None, origin: str) -> Rig:
    """`rig` with the model's parameters. `payload_kg` is today's load, if it was stated."""
    values: dict[str, float] = dict(model.parameters.items())
    if model.format_version == 1:  # its dry friction has the gear's loss in it
        dry = [key for key in values if key.endswith(".dry_friction_n")]
        values |= {key.replace("dry_friction_n", "gear_loss"): 0.0 for key in dry}
    if payload_kg is not None and "payload.mass_kg" in values:
        # Within this, the measured load is the stated one, and the more exact of the two.
        low_kg, high_kg = payload_range_kg(values["payload.mass_kg"])
        if not low_kg <= payload_kg <= high_kg:
            values = {key: v for key, v in values.items() if not key.startswith("payload.")}
            values["payload.mass_kg"] = payload_kg
    return rig.changed(values, origin)


def payload_range_kg(payload_kg: float) -> tuple[float, float]:
    """The loads that count as the same: within 5 kg, or 5 % if that is more."""
    margin_kg = max(5.0, 0.05 * payload_kg)
    return max(payload_kg - margin_kg, 0.0), payload_kg + margin_kg
