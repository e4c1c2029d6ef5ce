"""A motion as inverse-time G-code, for a machine controller such as Mach3."""

import re

import numpy as np

from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_seismic.motion import Motion

_WINCH_AXES = "XYABCUVW"
_LONGEST_STEP_S = 0.1


def gcode(rig: CableRig, motion: Motion, step_s: float) -> str:
    """X, Y, A, B (and C, U, V, W) are millimetres of cable wound in from home. Z is any lift.

    Cables are taken to be rigid. A step with no movement is a dwell, since it would take no time.
    """
    ticks = round(step_s / motion.dt_s) if 0 < step_s <= _LONGEST_STEP_S else 0
    if not ticks or abs(ticks * motion.dt_s - step_s) > 1e-9:
        raise InputError(
            f"--step {step_s:g}: must be a multiple of {motion.dt_s:g} s, up to {_LONGEST_STEP_S} s"
        )
    lines_m = cable_model(rig).lines_m
    kept = np.unique(np.append(np.arange(0, len(motion.pose), ticks), len(motion.pose) - 1))
    poses = motion.pose[kept]
    lengths_m = np.array([inverse(lines_m, x_m, y_m, 0.0)[0] for x_m, y_m in poses[:, :2]])
    positions_m = np.column_stack([lengths_m[0] - lengths_m, poses[:, 2]])
    positions_mm = (1000 * positions_m).round(3) + 0.0  # the sum turns −0 into 0
    winches = _WINCH_AXES[: len(rig.cables)]
    letters = winches + "Z" * rig.has_lift

    def words(row: int) -> str:
        return " ".join(f"{a}{mm:.3f}" for a, mm in zip(letters, positions_mm[row], strict=False))

    # A comment that starts with MSG or the like is a command, and a bracket would end it.
    name = re.sub(r"[^A-Za-z0-9 ._-]", "_", motion.name)[:60]
    rotary = [letter for letter in letters if letter in "ABC"]
    lift = ". Z: mm of lift" * rig.has_lift
    program = [
        f"(quake: {name}, scale {motion.scale:.4g}, {motion.duration_s:.3f} s)",
        f"({' '.join(winches)}: mm of cable wound in by each winch{lift})",
        *(["(Mach3 has no U, V or W: this needs a nine-axis controller)"] * ("U" in winches)),
        *(
            [f"(Set {' '.join(rotary)} to linear: Mach3 takes them for rotary axes)"]
            if rotary
            else []
        ),
        "(Zero every axis at home, pretensioned. G4 P is in seconds)",
        "G21 G90 G64 G93",
    ]
    for row, duration_s in enumerate(np.diff(kept) * motion.dt_s, 1):
        if (positions_mm[row] != positions_mm[row - 1]).any():
            program.append(f"G1 {words(row)} F{60 / duration_s:.3f}")
        else:
            program.append(f"G4 P{duration_s:.4f}")
    return "\n".join([*program, "G94", "M30", ""])
