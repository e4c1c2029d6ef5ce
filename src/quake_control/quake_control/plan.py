from dataclasses import dataclass
from quake_seismic.motion import Motion


@dataclass(frozen=True)
class Plan:
    target: Motion
    drive: Motion


def believed_rig(options):
    return options.stated_rig
