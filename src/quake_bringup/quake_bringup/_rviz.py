"""RViz's layout, aimed at what a launch shows. It runs inside `ros2` too."""

from pathlib import Path
from typing import NamedTuple

import yaml


class View(NamedTuple):
    centre_m: list[float]
    distance_m: float
    frame: str = "world"


def write_aimed(layout: Path, view: View, folder: Path) -> Path:
    """A copy of `layout` in `folder`."""
    settings = yaml.safe_load(layout.read_text())
    manager = settings["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = view.frame
    focus = dict(zip("XYZ", view.centre_m, strict=True))
    manager["Views"]["Current"] |= {"Focal Point": focus, "Distance": view.distance_m}
    copy = folder / layout.name
    copy.write_text(yaml.safe_dump(settings))
    return copy
