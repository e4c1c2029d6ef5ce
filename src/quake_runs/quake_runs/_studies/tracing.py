"""A cable's path in one picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quake_runs._output import new_file, require_new
from quake_runs._studies.centerline import require_new_overlay
from quake_vision import _overlay
from quake_vision._pictures import read_colour
from quake_vision.cameras import VisionError
from quake_vision.tracing import Cable, find_cables


def write_trace(
    picture: Path,
    out: Path | None,
    overlay: Path | None,
    background: Path | None,
    point_px: Sequence[float] | None,
) -> list[str]:
    """Writes a table with a row for each point, and returns the lines to print."""
    if out:
        require_new(out)
    if overlay:
        require_new_overlay(overlay, out)
    image = read_colour(picture, upright=True)
    empty = read_colour(background, upright=True) if background else None
    try:
        cable, *others = find_cables(image, background=empty, point_px=point_px)
    except VisionError as error:
        raise VisionError(f"{picture}: {error}") from None
    if overlay:
        _overlay.write_new(overlay, _overlay.one_view(image, cable, others))
    if out:
        table = np.column_stack([cable.trace.pixels, cable.trace.widths_px, cable.trace.seen])
        header = "x_px,y_px,width_px,seen"
        np.savetxt(new_file(out), table, "%.2f,%.2f,%.2f,%d", header=header, comments="")
    choices = [f"  --point {_middle(one)} chooses another: {_size(one)}" for one in others]
    return [*cable.notes, f"Traced {_size(cable)}, through {_middle(cable)}", *choices]


def _size(cable: Cable) -> str:
    return f"{cable.length_px:.0f} px long and {cable.width_px:.1f} px wide"


def _middle(cable: Cable) -> str:
    clear_px = cable.trace.pixels[cable.trace.seen]
    return "{:.0f} {:.0f}".format(*clear_px[len(clear_px) // 2])
