"""From the KEY=VALUE pairs of `--twin` to the rig and the reality that a twin simulates."""

from collections.abc import Sequence
from typing import Any

from quake_description import _population
from quake_description._bodies import NOMINAL_RIDER_KG
from quake_description.errors import InputError
from quake_description.reality import Reality
from quake_description.rig import Occupant, Rig
from quake_description.schema import validate

_MOST_DRAWS = 10**9
_WHOLE = {"matched": 1, "draw": _MOST_DRAWS, "delay_ticks": 3}  # each from 0 to this
_OF_A_SPECIMEN = ("specimen_kg", "specimen_hz", "specimen_damping")
_OF_CABLES = ("cogging_n", "load_cell_gain", "rope_stiffening")


def twin_of(
    rig: Rig, occupant: Occupant, pairs: Sequence[str], payload_kg: float | None
) -> tuple[Rig, Reality]:
    """The matched twin, the nominal one or a draw, and over it the other keys.

    Raises `InputError`.
    """
    given = dict(_parsed(rig, pair) for pair in pairs)
    matched, number = given.pop("matched", 0), given.pop("draw", None)
    if matched and number is not None:
        raise InputError("--twin: matched=1 equals the rig file, and a draw does not. Give one")
    rider = given.setdefault("rider", "rigid" if matched or occupant == "specimen" else occupant)
    if matched:
        changes, reality = _population.Member({}, {})
    elif number is None:
        changes, reality = _population.nominal(rig)
        # A person weighs something, even on a rig whose file states no load.
        if rider != "rigid" and payload_kg is None and not rig.payload.mass_kg:
            changes["payload.mass_kg"] = NOMINAL_RIDER_KG
    else:
        changes, reality = _population.draw(rig, rider, number)
    for key, value in given.items():
        if key in rig.adjustable_keys:
            changes[rig.adjustable_keys[key]] = value
        else:
            reality[key] = (value,) if key == "load_cell_gain" else value
    twin_rig = rig.changed(changes, "--twin")
    for sway in twin_rig.payload._sways if occupant == "specimen" else ():
        reality = dict(zip(_OF_A_SPECIMEN, sway, strict=True)) | reality
    real = validate(Reality, reality, "--twin")
    if real.specimen_kg > twin_rig.payload.mass_kg:
        raise InputError(
            f"--twin: specimen_kg={real.specimen_kg:g} is a part of the payload, which is only "
            f"{twin_rig.payload.mass_kg:g} kg. Raise --payload-kg"
        )
    return twin_rig, real


def _parsed(rig: Rig, pair: str) -> tuple[str, Any]:
    own = [key for key in Reality.model_fields if rig.has_cables or key not in _OF_CABLES]
    keys = ["matched", "draw", *rig.adjustable_keys, *own]
    key, _, text = (part.strip().lower() for part in pair.partition("="))
    if key not in keys:
        raise InputError(f"--twin {pair}: the keys are {', '.join(keys)}")
    if key == "rider":
        return key, text
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"--twin {pair}: write {key}=NUMBER, with a decimal point") from None
    if key not in _WHOLE:
        return key, value
    if not (value.is_integer() and 0 <= value <= _WHOLE[key]):
        raise InputError(f"--twin {pair}: {key} must be a whole number from 0 to {_WHOLE[key]}")
    return key, int(value)
