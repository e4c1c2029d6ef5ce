"""Whether `sigma_m` holds under calibration error, a knock and skew, on rendered pairs.

Name geometries as arguments to measure only those. `real` checks calibrations of the photographed
boards in ../shared/images against one another.
"""

import argparse
import functools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measuring import head, row

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.options import RunOptions
from quake_sim.harness._boards import Chessboard, write_pairs
from quake_sim.harness._mishaps import Mishap, Shaken, Studio, random_cable
from quake_sim.harness._twin_cameras import placed
from quake_sim.harness.random_scenes import close_up, compare
from quake_sim.harness.render import aimed_pair
from quake_sim.harness.specimen import Specimen
from quake_vision import _geometry
from quake_vision._agreement import Allowance
from quake_vision._hints import Hints
from quake_vision._video import Follower
from quake_vision.boards import Board
from quake_vision.calibration import LEAST_PAIRS, calibrate, image_pairs
from quake_vision.cameras import VisionError, load_stereo, read_image
from quake_vision.centerline import reconstruct, warm_up

PAIRS, FILMS, FRAMES, CALIBRATIONS = 24, 6, 12, 4
KNOCK_DEG, SKEW_S, FRAME_S, KNOCKED_FRAME = 0.1, 0.005, 1 / 30, 6
BOARDS = {
    "calib_opencv": Board(9, 6, 0.025),
    "calib_boofcv_bumblebee2": Board(4, 6, 0.03),
    "calib_charuco_wide": Board(31, 16, 0.04933, 0.03846),
}


class Case(NamedTuple):
    """`knock` is an axis, or "any". `skew` is "stamped" or "hidden"; `bow` is in squares."""

    name: str
    film: bool = False
    bow: float | None = None
    knock: str = ""
    skew: str = ""
    room: bool = False
    stated: bool = False

    @property
    def scenes(self):
        return FILMS if self.film else PAIRS


CASES = (
    Case("exact cameras"),
    Case("bowed board", bow=0.08),
    Case("knock about any axis", knock="any"),
    *(Case(f"knock about {axis}", knock=axis) for axis in "xyz"),
    Case("knock about y, with `--knock-deg`", knock="y", stated=True),
    Case("skew", skew="hidden"),
    Case("skew, with `--skew-ms`", skew="hidden", stated=True),
    Case("bowed board, knock and skew", bow=0.08, knock="any", skew="hidden"),
    Case("the same, all stated", bow=0.08, knock="any", skew="hidden", stated=True),
    Case("knock about any axis, in a room pictured before", knock="any", room=True),
    Case("video: skew", film=True, skew="stamped"),
    Case("video: skew not in the stamps", film=True, skew="hidden"),
    Case("video: knock about y", film=True, knock="y"),
    Case("video: bowed board, knock and skew", film=True, bow=0.08, knock="any", skew="stamped"),
    Case("the same, in a room", film=True, bow=0.08, knock="any", skew="stamped", room=True),
)


class Geometry:
    def __init__(self, name):
        self.name, self.rig = name, None
        if name == "close-up":
            stereo, self.field_m, self.speed_m_s = close_up(), 0.12, 0.25
        elif name == "metre":
            places_m = np.array([[-0.15, -1, 0], [0.15, -1, 0]])
            stereo, self.field_m, self.speed_m_s = (
                aimed_pair(places_m, np.zeros(3), 0.55)[0],
                0.55,
                1,
            )
        else:
            self.rig = RunOptions().stated_rig
            stereo, self.pose = placed(self.rig)
            self.field_m, self.speed_m_s = self.rig.cameras["left"].field_m, 1.0
        self.studio = Studio(stereo)
        self.target_m = np.array([0, 0, self.field_m * stereo.left.focal_px / stereo.left.size[0]])
        self.cable, self.calibrated = map(functools.cache, (self._cable, self._calibrated))

    @functools.cached_property
    def backgrounds(self):
        return self.studio.empty_room()

    def _cable(self, seed):
        random = np.random.default_rng(seed)
        if not self.rig:
            return random_cable(self.target_m, self.field_m, random)
        specimen = Specimen(self.rig.harness)
        specimen.settle(random.uniform(-0.3, 0.3, 3) * [1, 1, 0])
        points_m = specimen.rod.shape(400).points_m - self.pose.position_m
        seen_m = Rotation.from_rotvec(self.pose.rotvec_rad).inv().apply(points_m)
        return Shaken(seen_m, self.rig.harness.diameter_m / 2)

    def _calibrated(self, bow, seed):
        """Through the files, from twelve pairs of a board that is half as wide as the field."""
        square_m = self.field_m / 20
        board = Chessboard(square_m, (bow * square_m, bow * square_m / 4))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_pairs(folder, self.studio.stereo, board, self.target_m, 12, seed)
            calibrate(image_pairs(folder), Board(9, 6, square_m)).stereo.save(folder)
            return load_stereo(folder)


def spread_axis(index, count):
    """Evenly over the sphere, which a few random ones are not."""
    x, way = (2 * (index % count) + 1) / count - 1, np.pi * (3 - np.sqrt(5)) * index
    return np.array([x, np.sqrt(1 - x**2) * np.cos(way), np.sqrt(1 - x**2) * np.sin(way)])


def takes(geometry, case, seed):
    """Each pair's truth, and the call that measures it."""
    random = np.random.default_rng([seed, 1])
    axis = (
        np.eye(3)["xyz".index(case.knock)]
        if case.knock in tuple("xyz")
        else spread_axis(seed, case.scenes)
    )
    knock_rad = axis * np.radians(KNOCK_DEG) * bool(case.knock) * random.choice([-1, 1])
    mishap = Mishap(seed % 2, knock_rad, SKEW_S * bool(case.skew) * random.choice([-1, 1]))
    cable, stereo = geometry.cable(seed), geometry.studio.stereo
    if case.skew or case.film:
        cable = cable.moving(geometry.speed_m_s, random)
    if case.bow is not None:
        stereo = geometry.calibrated(case.bow, seed % CALIBRATIONS)
    allowance = Allowance()
    if case.stated:
        allowance = Allowance(
            KNOCK_DEG * bool(case.knock), 1000 * abs(mishap.skew_s), geometry.speed_m_s
        )
    follower = Follower(allowance)
    hints = Hints(geometry.backgrounds) if case.room and not case.film else None
    for frame in range(FRAMES if case.film else 1):
        time_s, early = frame * FRAME_S, case.film and frame < KNOCKED_FRAME
        now = Mishap(skew_s=mishap.skew_s) if early else mishap
        images = geometry.studio.pictures(cable, time_s, now, room=case.room)
        stamps_ns = (
            round(1e9 * time_s),
            round(1e9 * (time_s + now.skew_s * (case.skew == "stamped"))),
        )
        if case.film:
            call = functools.partial(follower.measure, stereo, images, stamps_ns)
        else:
            call = functools.partial(reconstruct, stereo, *images, allowance=allowance, hints=hints)
        yield cable.points_m(time_s), call, not early


def measure(geometry, case, first_seed):
    errors_m, sigmas_m, warned, times_s, offered = [], [], [], [], 0
    for seed in range(first_seed, first_seed + case.scenes):
        for true_m, call, counted in takes(geometry, case, seed):
            offered, began_s = offered + counted, time.process_time()
            try:
                line = call()
            except VisionError:
                continue
            times_s.append(time.process_time() - began_s)
            if counted:
                errors_m.append(compare(line.points_m, line.twist_rad, true_m, 0 * true_m[:, 0])[0])
                sigmas_m.append(line.sigma_m)
                warned.append(bool(line.notes))
    error_m, sigma_m = rms(errors_m), rms(sigmas_m)
    row(
        *(geometry.name, case.name, f"{len(warned)} of {offered}", sum(warned)),
        *(f"{1000 * error_m:.3g}", f"{1000 * sigma_m:.3g}", f"{sigma_m / error_m:.1f}"),
        f"{100 * np.mean(np.less(errors_m, 2 * np.array(sigmas_m))):.1f} %",
        f"{1000 * np.mean(times_s):.0f}",
    )


def halves(name, board):
    """Two calibrations, each from every other pair, place the same corners."""
    files = image_pairs(Path(__file__).parents[2] / "shared" / "images" / name)
    names, gaps_m, sigmas_m = list(files), [], []
    parts = names[::2], names[1::2]
    parts[1].extend(names[: max(LEAST_PAIRS - len(parts[1]), 0)])  # seven pairs must share one
    one, other = (calibrate({n: files[n] for n in part}, board, 0).stereo for part in parts)
    for paths in files.values():
        left, right = (board.refined(i, board.find(i), 0.22) for i in map(read_image, paths))
        _, in_left, in_right = np.intersect1d(left.ids, right.ids, return_indices=True)
        first, second = (
            placed_m(s, left.pixels[in_left], right.pixels[in_right]) for s in (one, other)
        )
        kept = np.isfinite(first + second).all(axis=1)
        spread = _geometry.spread(one, first[kept])[0] + _geometry.spread(other, second[kept])[0]
        gaps_m += [*np.linalg.norm(first - second, axis=1)[kept]]
        sigmas_m += [*np.sqrt(np.trace(spread, axis1=1, axis2=2))]
    row(
        *(name, f"{1000 * np.median(gaps_m):.2f}", f"{1000 * np.median(sigmas_m):.2f}"),
        f"{100 * np.mean(np.less(gaps_m, 2 * np.array(sigmas_m))):.1f} %",
    )


def placed_m(stereo, left_px, right_px):
    pose = np.column_stack([stereo.right.rotation, stereo.right.translation_m])
    rays = stereo.left.rays(left_px).T, stereo.right.rays(right_px).T
    points = cv2.triangulatePoints(np.eye(3, 4), pose, *rays)
    return (points[:3] / points[3]).T


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("geometries", nargs="*", default=["close-up", "metre", "rig"])
    parser.add_argument("--seed", type=int, default=0, help="that of the first scene")
    asked = parser.parse_args()
    cv2.setNumThreads(1)
    warm_up()
    for wanted in asked.geometries:
        if wanted == "real":
            head("Boards", "Median gap (mm)", "Median σ (mm)", "Within 2 σ")
            for item in BOARDS.items():
                halves(*item)
            continue
        head(
            *("Cameras", "Case", "Measured", "Warned", "Error (mm)", "σ (mm)", "σ / error"),
            *("Within 2 σ", "CPU (ms)"),
        )
        chosen = Geometry(wanted)
        for each in CASES:
            measure(chosen, each, asked.seed)
