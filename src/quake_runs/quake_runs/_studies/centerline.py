"""A cable's centerline and twist, from one pair of pictures."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quake_description.errors import InputError
from quake_runs._output import new_file, require_new
from quake_vision import _overlay
from quake_vision._agreement import Allowance
from quake_vision._hints import Hints, load_hints
from quake_vision._pictures import read_colour
from quake_vision.cameras import load_stereo
from quake_vision.centerline import reconstruct


def require_new_overlay(overlay: Path, out: Path | None) -> None:
    require_new(overlay)
    if overlay.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"--overlay {overlay}: its name must end in .png or .jpg")
    if out and overlay.resolve() == out.resolve():
        raise InputError(f"--overlay {overlay}: is also --out. Name another")


def write_centerline(
    out: Path,
    calibration: Path,
    left: Path,
    right: Path,
    overlay: Path | None = None,
    allowance: Allowance | None = None,
    *,
    backgrounds: Sequence[Path] = (),
    points_px: Sequence[Sequence[float] | None] = (),
) -> str:
    """Writes a table with a row for each point, and returns the lines to print."""
    require_new(out)
    if overlay:
        require_new_overlay(overlay, out)
    stereo, images = load_stereo(calibration), (read_colour(left), read_colour(right))
    kept = load_hints(calibration, stereo)
    hints = Hints(
        [read_colour(path) for path in backgrounds] or kept.backgrounds,
        points_px if any(points_px) else kept.points_px,
    )
    line = reconstruct(stereo, *images, allowance=allowance, hints=hints)
    if overlay:
        _overlay.write_new(overlay, _overlay.both_views(stereo, images, line))
    table = np.column_stack([line.arc_m, line.points_m, line.sigma_m, line.twist_rad])
    rows = [",".join("" if math.isnan(v) else f"{v:.8g}" for v in row) for row in table]
    text = "\n".join(["s_m,x_m,y_m,z_m,sigma_m,twist_rad", *rows, ""])
    new_file(out).write_text(text, encoding="ascii")
    summary = (
        f"Length {1000 * line.length_m:.1f} mm, diameter {2000 * line.radius_m:.2f} mm, "
        f"sharpest curvature {line.curvature_1_m.max():.3g} 1/m, "
        f"median uncertainty {1000 * np.median(line.sigma_m):.3f} mm"
    )
    if not (allowance and allowance.knock_deg):
        # A turn changes the disparity by its angle, and the depth by that times range² / baseline.
        depth_m = math.radians(0.1) * np.median(line.points_m[:, 2]) ** 2 / stereo.baseline_m
        summary += f". A knock of 0.1° may not show, and can add {1000 * depth_m:.1f} mm"
    return "\n".join([*line.notes, summary])
