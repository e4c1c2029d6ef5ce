"""Finding and reading rig files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.hexapod import HexapodRig
from quake_description.rig import Rig
from quake_description.schema import _named_path, read_yaml, validate

_BUILT_IN = Path(__file__).parent / "rigs"
_KINDS: dict[str, type[Rig]] = {"cable": CableRig, "hexapod": HexapodRig}
_MAX_FILES_EXTENDED = 10
_DEEPEST_SECTION = 5  # past any in the schema; aliases can nest past Python's stack


def rig_names() -> list[str]:
    """The built-in rigs."""
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def rig_path(name_or_file: str | Path) -> Path:
    """The file of a built-in rig, or the given file. Raises `InputError` if there is neither."""
    if name_or_file in rig_names():
        return _BUILT_IN / f"{name_or_file}.yaml"
    if not _named_path(name_or_file, "the rig").exists():
        raise InputError(
            f"{name_or_file}: no such rig file. The built-in rigs are {', '.join(rig_names())}."
        )
    return Path(name_or_file).absolute()


def load_rig(name_or_file: str | Path) -> Rig:
    """Read and validate a rig. Raises `InputError`, naming the file and the key."""
    path = rig_path(name_or_file)
    return parse_rig(_read_rig_file(path), path)


def parse_rig(data: Mapping[str, Any], origin: str | Path) -> Rig:
    """Validate the contents of a rig file, such as the copy in a run's `run.json`."""
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise InputError(f"{origin}: 'kind' must be one of: {', '.join(_KINDS)}")
    return validate(_KINDS[kind], data, origin)


def _read_rig_file(path: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    """The file's keys, laid over those of the rig that it `extends`. Raises `InputError`."""
    own = read_yaml(path)
    if "extends" not in own:
        return own
    base = _extended_file(path, own.pop("extends"))
    chain = (*extended_by, path.resolve())
    if base.resolve() in chain:
        raise InputError(f"{path}: 'extends' goes round in a circle, back to {base}")
    if len(chain) > _MAX_FILES_EXTENDED:
        raise InputError(f"{chain[0]}: 'extends' is over {_MAX_FILES_EXTENDED} files deep")
    return _laid_over(_read_rig_file(base, chain), own)


def _extended_file(path: Path, name: object) -> Path:
    if not isinstance(name, str):
        raise InputError(f"{path}: 'extends' must name one built-in rig or one rig file")
    if name.lower() in rig_names():
        return rig_path(name.lower())
    if not os.path.isfile(path.parent / name):  # noqa: PTH113 (it is False for a name too long)
        raise InputError(
            f"{path}: 'extends' names {name!r}, which is no file in {path.parent}. "
            f"The built-in rigs are {', '.join(rig_names())}."
        )
    return path.parent / name


def _laid_over(base: dict[str, Any], changes: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Sections merge key by key, and null takes a key out. Any other value replaces the whole."""
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        if value is None and key in base:
            del merged[key]
        elif both_sections and depth < _DEEPEST_SECTION:
            merged[key] = _laid_over(base[key], value, depth + 1)
        else:
            merged[key] = value
    return merged
