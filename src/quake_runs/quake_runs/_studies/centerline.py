"""A cable's centerline and twist, from one pair of pictures."""

import math
from pathlib import Path

import numpy as np

from quake_runs._output import new_file
from quake_vision.cameras import load_stereo, read_image
from quake_vision.centerline import reconstruct


def write_centerline(out: Path, calibration: Path, left: Path, right: Path) -> str:
    """Writes a table with a row for each point, and returns the line to print."""
    line = reconstruct(load_stereo(calibration), read_image(left), read_image(right))
    table = np.column_stack([line.arc_m, line.points_m, line.sigma_m, line.twist_rad])
    rows = [",".join("" if math.isnan(v) else f"{v:.8g}" for v in row) for row in table]
    text = "\n".join(["s_m,x_m,y_m,z_m,sigma_m,twist_rad", *rows, ""])
    new_file(out).write_text(text, encoding="ascii")
    return (
        f"Length {1000 * line.length_m:.1f} mm, diameter {2000 * line.radius_m:.2f} mm, "
        f"sharpest curvature {line.curvature_1_m.max():.3g} 1/m, "
        f"median uncertainty {1000 * np.median(line.sigma_m):.3f} mm"
    )
