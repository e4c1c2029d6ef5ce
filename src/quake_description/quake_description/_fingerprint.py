"""What binds a model or a learned drive to its rig.

Release f06fc54 hashed a rig's gains, and every key whether it was stated or not. The hash is still
that one, but with fixed gains in place of the rig's, and without later keys at their defaults. So
neither tuning a rig nor adding a key to the schema changes it.
"""

import hashlib
from typing import Any

from pydantic import BaseModel, TypeAdapter

_INCIDENTAL = (
    *("name", "payload", "limits", "trips", "devices", "travel_m"),
    *("cameras", "harness", "accelerometers"),
)
_HASHED_EVEN_AT_DEFAULT = ("speed_rate_hz", "gravity_m_s2")

# The gains that the release shipped. They stay as they are when a rig is tuned.
_CABLE_GAINS = {
    "paper_kp_1_s2": 100.0,
    "paper_kd_1_s": 35.0,
    "winch_kp_1_s2": 700.0,
    "winch_kd_1_s": 80.0,
    "tension": 0.15,
    "prediction": 0.15,
    "speed_kp_1_s": 5.0,
}
_CROSSED_GAINS = _CABLE_GAINS | {"paper_kd_1_s": 10.0}
_HEXAPOD_GAINS = {
    "paper_kp": [1.2e6, 3.5e5],
    "paper_kd": [7.0e4, 2.0e4],
    "kp_1_s2": 900.0,
    "kd_1_s": 50.0,
    "ki_1_s3": 5000.0,
}
_FIXED_GAINS = {"cable": _CABLE_GAINS, "hexapod": _HEXAPOD_GAINS}
_CROSSED_AS_RELEASED = "6c71366067724b5b"


def fingerprint(rig: BaseModel) -> str:
    keys = _hashed_keys(rig)
    if _digest(keys, _CROSSED_GAINS) == _CROSSED_AS_RELEASED:
        return _CROSSED_AS_RELEASED
    return _digest(keys, _FIXED_GAINS.get(keys["kind"]))


def matches(rig: BaseModel, stored: str) -> bool:
    """Whether a file with this fingerprint is for the rig, even if the release wrote it."""
    keys = _hashed_keys(rig)
    as_released = _digest(keys, keys.get("gains")), _digest(keys, _CROSSED_GAINS)
    return stored == fingerprint(rig) or stored in as_released


def _hashed_keys(rig: BaseModel) -> dict[str, Any]:
    return {key: value for key, value in _stated(rig).items() if key not in _INCIDENTAL}


def _stated(value: Any) -> Any:
    """As plain data in the schema's order, without the keys that are at their defaults."""
    if isinstance(value, tuple):
        return [_stated(each) for each in value]
    if not isinstance(value, BaseModel):
        return value
    stated = {}
    for key, field in type(value).model_fields.items():
        is_default = getattr(value, key) == field.get_default(call_default_factory=True)
        if not is_default or key in _HASHED_EVEN_AT_DEFAULT:
            stated[key] = _stated(getattr(value, key))
    return stated


def _digest(keys: dict[str, Any], gains: object) -> str:
    content = TypeAdapter(dict).dump_json(keys | {"format_version": 1, "gains": gains})
    return hashlib.sha256(content).hexdigest()[:16]
