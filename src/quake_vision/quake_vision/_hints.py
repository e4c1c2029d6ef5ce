"""What the user can say of each view to help find the cable, and `hints.yaml`, which keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import StrictBool

from quake_description.errors import InputError
from quake_description.schema import NonNegative, Section, load_yaml_model
from quake_vision._pictures import read_colour
from quake_vision.cameras import Image, Stereo, VisionError
from quake_vision.tracing import _require_fitting


@dataclass(frozen=True)
class Hints:
    """For the left and the right view: a picture without the cable, and x and y on the cable."""

    backgrounds: Sequence[Image | None] = (None, None)
    points_px: Sequence[Sequence[float] | None] = (None, None)


class _View(Section):
    background: str | None = None
    point_px: tuple[NonNegative, NonNegative] | None = None


class _File(Section):
    format_version: Literal[1] = 1
    colour: StrictBool = False
    left: _View = _View()
    right: _View = _View()


def wants_colour(folder: Path) -> bool:
    return _read(folder).colour


def load_hints(folder: Path, stereo: Stereo | None = None) -> Hints:
    """Empty with no file. With `stereo`, they must fit its pictures. Raises `InputError`."""
    file = _read(folder)
    views = file.left, file.right
    hints = Hints(
        [read_colour(folder / view.background) if view.background else None for view in views],
        [view.point_px for view in views],
    )
    for side, camera in enumerate((stereo.left, stereo.right) if stereo else ()):
        try:
            _require_fitting(camera.size, hints.backgrounds[side], hints.points_px[side])
        except VisionError as error:
            raise InputError(f"{folder / 'hints.yaml'}: {error}") from None
    return hints


def _read(folder: Path) -> _File:
    path = folder / "hints.yaml"
    return load_yaml_model(_File, path) if path.exists() else _File()
