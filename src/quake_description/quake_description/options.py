"""How a rig is run today. The command line, launch file and every node share these options."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from quake_description._accelerometers import ON_THE_TWIN, Accelerometer
from quake_description._choices import CHOICES, DriveMode, Hardware, LawName, Occupant
from quake_description._model_file import Model, load_model, measured_rig
from quake_description._twin_keys import twin_of
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.loading import load_rig
from quake_description.reality import Reality
from quake_description.rig import Rig


@dataclass(frozen=True)
class RunOptions:
    """Each field is also a node parameter of the same name.

    `payload_kg` is today's load, if not the rig file's. `model` is a file from `quake identify`.
    `twin` holds KEY=VALUE changes to the twin, of which the controller knows nothing.
    With `cameras`, the harness is measured, and a twin's is attached.

    The rig file and the model are read once, at first use. Hand the options on to share them.
    """

    rig: str = "reference"
    hardware: Hardware = "twin"
    occupant: Occupant = "seated"
    law: LawName = "default"
    drive_mode: DriveMode = "torque"
    payload_kg: float | None = None
    model: str | None = None
    seed: int = 0
    twin: tuple[str, ...] = ()
    cameras: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} is '{value}', but must be one of: {', '.join(choices)}")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"the seed is {self.seed}, but must be from 0 to 2^63 - 1")
        if self.twin and self.hardware == "real":
            raise InputError("--twin changes the twin, so it cannot go with real hardware")

    def _changed(self, **changes: Any) -> Self:
        """A copy that keeps what has been read, so that a file edited since changes nothing."""
        copy = replace(self, **changes)
        if copy.rig == self.rig:
            vars(copy)["_file_rig"] = self._file_rig
            if copy.model == self.model:
                vars(copy)["_model"] = self._model
        return copy

    @classmethod
    def _for_rig(cls, rig: Rig, **fields: Any) -> Self:
        """Options for a rig that is already loaded. They read no rig file."""
        options = cls(rig.name, **fields)
        vars(options)["_file_rig"] = rig
        return options

    @cached_property
    def _file_rig(self) -> Rig:
        return load_rig(self.rig)

    @cached_property
    def _model(self) -> Model | None:
        return None if self.model is None else load_model(self.model, self._file_rig)

    @cached_property
    def stated_rig(self) -> Rig:
        """The rig file, with today's load."""
        rig = self._file_rig
        if self.hardware != "twin" and not rig.has_drivers:
            raise InputError(f"rig '{rig.name}' has no 'devices' section: use --hardware twin")
        if self.payload_kg is None:
            return rig
        return rig.changed({"payload.mass_kg": self.payload_kg}, "--payload-kg")

    @cached_property
    def believed_rig(self) -> Rig:
        """What the controller takes the rig to be: the file, then the model, then today's load."""
        if self._model is None:
            return self.stated_rig
        return measured_rig(self.stated_rig, self._model, self.payload_kg, str(self.model))

    @cached_property
    def _twin(self) -> tuple[Rig, Reality]:
        # Emulators keep to the wall clock, which a rod could make them miss.
        rig = self._watched_rig if self.cameras and self.hardware == "twin" else self.stated_rig
        return twin_of(rig, self.occupant, self.twin, self.payload_kg)

    @cached_property
    def _watched_rig(self) -> CableRig:
        """The stated rig with its harness attached. Raises `InputError` unless it can be seen."""
        rig = self.stated_rig
        if not isinstance(rig, CableRig):
            raise InputError(
                f"the cameras measure a harness, and a {rig.kind} rig such as '{rig.name}' has "
                "none. Leave the cameras off, or name a cable rig"
            )
        lacking = ""
        if not rig.harness:
            lacking = "a 'harness' section"
        elif self.hardware == "twin" and len(rig.cameras) < 2:
            lacking = "'cameras.left' and 'cameras.right', which place the twin's"
        elif self.hardware != "twin" and not (rig.devices and rig.devices.stereo):
            lacking = "'devices.stereo', with 'left', 'right' and the folder 'calibration'"
        if lacking:
            raise InputError(
                f"to use the cameras, rig '{rig.name}' needs {lacking}. See docs/harness-runs.md"
            )
        return rig.changed({"harness.attached": True}, f"rig '{rig.name}' with the cameras")

    @property
    def twin_rig(self) -> Rig:
        """The rig that the twin simulates."""
        return self._twin[0]

    @property
    def twin_reality(self) -> Reality:
        """What else the twin has. A `Twin` takes it as `reality`."""
        return self._twin[1]

    @property
    def _accelerometers(self) -> tuple[Accelerometer, ...]:
        named = self.stated_rig.accelerometers
        if named or self.hardware == "real" or not self.twin_reality.specimen_kg:
            return named
        return (ON_THE_TWIN,)

    @property
    def tick_s(self) -> float:
        """The control period."""
        loop = self.stated_rig.loop
        rate_hz = loop.torque_rate_hz if self.drive_mode == "torque" else loop.speed_rate_hz
        if rate_hz is None:
            raise InputError(f"rig '{self.rig}' has no speed mode: use --drive-mode torque")
        return 1 / rate_hz
