"""The cameras of a rig file, picturing a harness of which only centerline and twist are known."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.harness import Cameras
from quake_sim.harness.render import Look, Renderer, aimed_pair
from quake_vision.cameras import CameraPose, Image, Stereo

_POINTS = 400
_LEAST_M = 1e-3


def placed(rig: CableRig) -> tuple[Stereo, CameraPose]:
    """Raises `InputError` if the cameras cannot stand as the rig file says."""
    left = rig.cameras["left"]
    positions_m = np.array([left.position_m, rig.cameras["right"].position_m])
    target_m = np.array(left.looks_at_m)
    apart_m = [
        np.linalg.norm(np.diff(positions_m, axis=0)),
        *np.hypot(*(positions_m - target_m).T[:2]),
    ]
    if min(apart_m) < _LEAST_M:
        raise InputError(
            f"rig '{rig.name}': the twin's 'cameras' stand upright, so they must be apart, and "
            "neither straight above 'cameras.left.looks_at_m'. Move one"
        )
    return aimed(rig.cameras)[:2]


def aimed(cameras: Cameras) -> tuple[Stereo, CameraPose, Array]:
    """And the left one's rotation as a matrix."""
    left = cameras["left"]
    positions_m = np.array([left.position_m, cameras["right"].position_m])
    stereo, turn = aimed_pair(positions_m, np.array(left.looks_at_m), left.field_m)
    rotvec_rad = Rotation.from_matrix(turn).as_rotvec().tolist()
    return stereo, CameraPose(position_m=left.position_m, rotvec_rad=rotvec_rad), turn


class TwinCameras:
    def __init__(self, rig: CableRig, seed: int) -> None:
        assert rig.harness is not None
        self.stereo, self.pose = placed(rig)
        self._turn = Rotation.from_rotvec(self.pose.rotvec_rad).as_matrix()
        self._renderer, self._radius_m = Renderer(self.stereo, seed), rig.harness.diameter_m / 2

    def pictures(self, points_m: Array, twist_rad: Array) -> tuple[Image, Image]:
        """Of evenly spaced points in the rig's frame, from the fixed end."""
        seen_m = (points_m - self.pose.position_m) @ self._turn
        curve = CubicSpline(np.linspace(0, 1, len(seen_m)), np.column_stack([seen_m, twist_rad]))
        places = np.linspace(0, 1, _POINTS)
        fine, headings = curve(places), curve(places, 1)[:, :3]
        marks = stripe_marks(headings / np.linalg.norm(headings, axis=1)[:, None], fine[:, 3])
        left, right = self._renderer.render(fine[:, :3].copy(), marks, self._radius_m, Look())
        return left, right


def stripe_marks(headings: Array, twist_rad: Array) -> Array:
    """Toward a stripe that starts facing the left camera: carried along unturned, then twisted."""
    mark = np.array([0.0, 1e-3, -1.0])  # a little aside, for a clamp that points at the camera
    carried = np.empty_like(headings)
    for index, heading in enumerate(headings):
        mark = mark - (mark @ heading) * heading
        carried[index] = mark = mark / np.sqrt(mark @ mark)
    cosine, sine = np.cos(twist_rad)[:, None], np.sin(twist_rad)[:, None]
    return cosine * carried + sine * np.cross(headings, carried)
