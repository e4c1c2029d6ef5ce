"""How a rig is run today. The command line, launch file and every node share these options."""

from dataclasses import dataclass
from functools import cached_property

from quake_description._choices import CHOICES, DriveMode, Hardware, LawName, Occupant
from quake_description.errors import InputError
from quake_description.loading import load_rig
from quake_description.rig import Rig


@dataclass(frozen=True)
class RunOptions:
    """Each field is also a node parameter of the same name.

    `payload_kg` is today's load, if not the rig file's. `model` is a file from `quake identify`.
    `twin` holds KEY=VALUE changes to the twin, of which the controller knows nothing.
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

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} is '{value}', but must be one of: {', '.join(choices)}")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"the seed is {self.seed}, but must be from 0 to 2^63 - 1")
        if self.twin and self.hardware == "real":
            raise InputError("--twin changes the twin, so it cannot go with real hardware")

    @cached_property
    def stated_rig(self) -> Rig:
        """The rig file, with today's load."""
        rig = load_rig(self.rig)
        if self.hardware != "twin" and not getattr(rig, "devices", None):
            raise InputError(f"rig '{rig.name}' has no 'devices' section: use --hardware twin")
        if self.payload_kg is None:
            return rig
        return rig.changed({"payload.mass_kg": self.payload_kg}, "--payload-kg")

    @cached_property
    def twin_rig(self) -> Rig:
        """The rig that the twin simulates."""
        keys = self.stated_rig.adjustable_keys
        values: dict[str, object] = {}
        for change in self.twin:
            key, _, text = change.partition("=")
            if key not in keys:
                raise InputError(f"--twin {change}: the keys are {', '.join(keys)}")
            try:
                values[keys[key]] = float(text)
            except ValueError:
                raise InputError(f"--twin {change}: write {key}=NUMBER") from None
        return self.stated_rig.changed(values, "--twin")

    @property
    def tick_s(self) -> float:
        """The control period."""
        loop = self.stated_rig.loop
        rate_hz = loop.torque_rate_hz if self.drive_mode == "torque" else loop.speed_rate_hz
        if rate_hz is None:
            raise InputError(f"rig '{self.rig}' has no speed mode: use --drive-mode torque")
        return 1 / rate_hz
