"""A run folder's `run.json`."""

from pathlib import Path

from quake_control.model import read_json
from quake_control.run_info import RunInfo
from quake_description.errors import InputError
from quake_description.schema import validate


def write_info(folder: Path, info: RunInfo) -> None:
    (folder / "run.json").write_text(info.model_dump_json(indent=1) + "\n", encoding="utf-8")


def concluded_info(folder: Path) -> RunInfo | None:
    """None unless the folder has a sound `run.json` with an outcome."""
    try:
        info = validate(RunInfo, read_json(folder / "run.json"), folder)
    except InputError:
        return None
    return None if info.outcome == "running" else info
