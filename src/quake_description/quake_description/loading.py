"""Finding and reading rig files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.hexapod import HexapodRig
from quake_description.rig import Rig
from quake_description.schema import read_yaml, validate

_BUILT_IN = Path(__file__).parent / "rigs"
_KINDS: dict[str, type[Rig]] = {"cable": CableRig, "hexapod": HexapodRig}


def rig_names() -> list[str]:
    """The built-in rigs."""
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def rig_path(name_or_file: str | Path) -> Path:
    """The file of a built-in rig, or the given file. Raises `InputError` if there is neither."""
    if name_or_file in rig_names():
        return _BUILT_IN / f"{name_or_file}.yaml"
    if not Path(name_or_file).exists():
        raise InputError(
            f"{name_or_file}: no such rig file. The built-in rigs are {', '.join(rig_names())}."
        )
    return Path(name_or_file).absolute()


def load_rig(name_or_file: str | Path) -> Rig:
    """Read and validate a rig. Raises `InputError`, naming the file and the key."""
    path = rig_path(name_or_file)
    return parse_rig(read_yaml(path), path)


def parse_rig(data: Mapping[str, Any], origin: str | Path) -> Rig:
    """Validate the contents of a rig file, such as the copy in a run's `run.json`."""
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise InputError(f"{origin}: 'kind' must be one of: {', '.join(_KINDS)}")
    return validate(_KINDS[kind], data, origin)
