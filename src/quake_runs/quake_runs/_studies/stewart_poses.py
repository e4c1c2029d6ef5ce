"""The poses that six leg lengths allow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from quake_control.hexapod import kinematics
from quake_control.hexapod.algebra import to_rpy
from quake_control.hexapod.assembly import Pose, all_poses
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.hexapod import Geometry
from quake_description.loading import _read_rig_file, rig_path
from quake_description.schema import validate
from quake_runs._output import table_lines

_SINGULAR = 1e300  # stands for an infinite condition number, which JSON cannot hold


def solve(
    geometry: str, legs_m: list[float], near: Sequence[float] | None, *, every: bool
) -> list[dict[str, Any]]:
    """The most upright pose, `every` one, or the one that is reached from `near`."""
    joints_m = _joints_m(geometry)
    poses = all_poses(joints_m[0], joints_m[1], legs_m)
    if near:
        poses = [_followed(joints_m, legs_m, near)]
    return [_row(joints_m, pose) for pose in (poses if every else poses[:1])]


def lines(rows: Sequence[dict[str, Any]]) -> list[str]:
    table = [["Position (m)", "Rotation vector (rad)", "Roll, pitch, yaw (rad)", "Condition"]]
    for row in rows:
        table.append([" ".join(f"{v: .6f}" for v in np.atleast_1d(cell)) for cell in row.values()])
    return table_lines(table)


def _joints_m(name: str) -> Array:
    """From a rig, or a file of its joints alone."""
    path = rig_path(name)
    data = _read_rig_file(path)
    if "kind" in data:
        data = {key: value for key, value in data.items() if key in Geometry.model_fields}
    geometry = validate(Geometry, data, path)
    return np.array([geometry.base_joints_m, geometry.platform_joints_m])


def _followed(joints_m: Array, legs_m: list[float], near: Sequence[float]) -> Pose:
    if not np.isfinite(near).all():
        raise InputError("--near must be six finite numbers")
    turn = np.ascontiguousarray(Rotation.from_rotvec(near[3:]).as_matrix())
    position_m, turn, found = kinematics.track(joints_m, np.array(legs_m), np.array(near[:3]), turn)
    if not found:
        raise InputError("the way from --near to these legs crosses a singularity. See --all")
    return Pose(position_m, Rotation.from_matrix(turn))


def _row(joints_m: Array, pose: Pose) -> dict[str, Any]:
    position_m, rotation = pose
    turn = np.ascontiguousarray(rotation.as_matrix())
    _, jacobian = kinematics.inverse(joints_m, position_m, turn)
    return {
        "position_m": position_m,
        "rotvec_rad": rotation.as_rotvec(),
        "rpy_rad": np.array(to_rpy(turn)),
        "condition": min(float(kinematics.condition(joints_m, jacobian)), _SINGULAR),
    }
