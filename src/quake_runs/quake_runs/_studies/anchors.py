"""A cable table's anchors, from a table of measured poses."""

from pathlib import Path

import numpy as np

from quake_control.cable.calibration import fit_anchors
from quake_description.cable import CableRig
from quake_description.rig import Rig
from quake_seismic.columns import read_columns


def fitted_lines(stated: Rig, poses: Path) -> list[str]:
    """The `cables` section of a rig file. Raises `InputError`."""
    rig = stated._as(CableRig, "fitting anchors")
    numbers = range(1, len(rig.cables) + 1)
    table = read_columns(poses, ["x_m", "y_m", *(f"wound_{n}_m" for n in numbers)])
    zeros = np.zeros_like(table["x_m"])
    pretension_n = zeros + rig.rope.pretension_n
    fits = fit_anchors(
        rig,
        np.column_stack([table["x_m"], table["y_m"], table.get("yaw_rad", zeros)]),
        np.column_stack([table[f"wound_{n}_m"] for n in numbers]),
        np.column_stack([table.get(f"tension_{n}_n", pretension_n) for n in numbers]),
    )
    lines = ["cables:"]
    for fit, cable in zip(fits, rig.cables, strict=True):
        lines.append(
            f"  - {{anchor_m: {fit.anchor_m.round(4).tolist()}, "
            f"attachment_m: {list(cable.attachment_m)}}}"
            f"  # ±{1000 * fit.sigma_m:.1f} mm; offset {fit.offset_m:.4f} m; "
            f"residual {1000 * fit.residual_m:.2f} mm"
        )
    return lines
