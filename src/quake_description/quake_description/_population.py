"""One commissioned rig through a day of drills: the nominal twin, and seeded draws around it."""

import random
from typing import Any, NamedTuple

from quake_description._bodies import (
    RIDER_RANGE_KG,
    SEATED,
    STANDING,
    VERTICAL,
)
from quake_description.cable import _MOST_CABLES
from quake_description.rig import Rig

MODE_RANGE = (0.75, 1.25)  # times nominal, as are the next two
FRICTION_RANGE = (0.7, 1.4)
ROPE_RANGE = (0.8, 1.2)
_FLAWS = {
    "stiction_ratio": 1.3,
    "cogging_n": 15.0,
    "floor_slope": 0.003,
    "floor_slope_bearing_deg": 30.0,
    "imu_delay_s": 0.006,
    "load_cell_gain": (1.01,),
    "rope_stiffening": 54.0,
}


class Member(NamedTuple):
    """Changes to dotted keys of the rig file, and the fields of a `Reality`."""

    rig: dict[str, Any]
    reality: dict[str, Any]


def nominal(rig: Rig) -> Member:
    return Member({}, {**_FLAWS, "gear_loss": rig._gear_loss})


def draw(rig: Rig, rider: str, number: int) -> Member:
    """Each value has its own generator, so a draw is the same person on every rig."""

    def uniform(name: str, low: float, high: float) -> float:
        return low + (high - low) * random.Random(f"{number} {name}").random()

    stated, changes = rig.model_dump(), {}
    drawn = {
        "payload.mass_kg": RIDER_RANGE_KG,
        "payload.offset_m": (0.0, 0.1),
        "payload.offset_bearing_deg": (0.0, 360.0),
        "platform.floor_friction": (0.01, 0.03),
    }
    scaled = {
        "winch.dry_friction_n": FRICTION_RANGE,
        "winch.viscous_friction_n_s_m": FRICTION_RANGE,
        "legs.dry_friction_n": FRICTION_RANGE,
        "rope.ea_n": ROPE_RANGE,
    }
    for key, bounds in (drawn | scaled).items():
        section, name = key.split(".")
        if name in stated.get(section, ()):
            changes[key] = uniform(key, *bounds) * (stated[section][name] if key in scaled else 1)
    reality = _FLAWS | {
        "gear_loss": rig._gear_loss * uniform("gear", *FRICTION_RANGE),
        "floor_slope": uniform("slope", 0.0, 0.005),
        "floor_slope_bearing_deg": uniform("downhill", 0.0, 360.0),
        "imu_delay_s": uniform("imu", 0.002, 0.014),
        "load_cell_gain": tuple(uniform(f"cell {i}", 0.98, 1.02) for i in range(_MOST_CABLES)),
    }
    if rider != "rigid":
        modes = SEATED if rider == "seated" else STANDING
        values = {
            "rider_damping": modes[0].damping,
            "rider_vertical_hz": VERTICAL.frequency_hz,
            "rider_vertical_damping": VERTICAL.damping,
        }
        for key, mode in zip(("rider_low_hz", "rider_high_hz"), modes, strict=False):
            values[key] = mode.frequency_hz
        reality |= {key: value * uniform(key, *MODE_RANGE) for key, value in values.items()}
    return Member(changes, reality)
