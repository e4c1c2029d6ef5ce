"""What the options of a run mean and may be. Launch files import it, so it needs no library."""

from typing import Literal, get_args

Hardware = Literal["twin", "emulated", "real"]
Occupant = Literal["standing", "seated", "specimen"]
LawName = Literal["default", "paper"]
DriveMode = Literal["torque", "speed"]

CHOICES = {
    "hardware": get_args(Hardware),
    "occupant": get_args(Occupant),
    "law": get_args(LawName),
    "drive_mode": get_args(DriveMode),
}

MEANINGS = {
    "hardware": "what stands behind the topics",
    "rig": "a built-in rig's name, or a rig file",
    "occupant": "standing, seated or specimen. Real hardware needs it; the twin is seated",
    "law": "the control law",
    "drive_mode": "what the servo drives are sent",
    "payload_kg": "today's load, if not the rig file's",
    "model": "a file from `quake identify` or `quake learn`",
    "seed": "the seed of the twin's sensor noise",
    "twin": "KEY=VALUE changes to the twin, of which the controller knows nothing",
    "cameras": "measure the harness with the stereo cameras",
}
