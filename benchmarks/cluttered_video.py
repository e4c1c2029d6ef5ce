"""The reference harness, shaken in front of photographs from ../shared/images."""

import time
from pathlib import Path

from measuring import head, row

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from quake_description.options import RunOptions
from quake_sim.harness._backdrop import Backdrop
from quake_sim.harness._twin_cameras import placed, stripe_marks
from quake_sim.harness.random_scenes import compare
from quake_sim.harness.render import Look
from quake_sim.harness.specimen import Specimen
from quake_vision._video import Follower
from quake_vision.cameras import VisionError, read_image
from quake_vision.centerline import Hints, warm_up

FRAMES, STEPS, FRAME_S, WALL_M = 45, 7, 1 / 30, 5.0
ROOMS = {
    "carpet, with letters": "cable_real/COCOpen-OpenCV/background_raw.jpg",
    "desk, with a board": "calib_boofcv_bumblebee2/left07.jpg",
    "office, with a person and a board": "calib_opencv/left07.jpg",
}


def shapes(rig, pose):
    """In the left camera's frame, while the platform swings 0.3 m at up to 1.1 m/s."""
    specimen, turn = Specimen(rig.harness), Rotation.from_rotvec(pose.rotvec_rad).inv()
    for step in range(FRAMES * STEPS):
        time_s = step * FRAME_S / STEPS
        specimen.advance(FRAME_S / STEPS, [0.15, -0.1, 0] * (1 - np.cos([7, 5, 0] * np.r_[time_s])))
        if step % STEPS == 0:
            shape = specimen.rod.shape(400)
            yield turn.apply(shape.points_m - pose.position_m), shape.twist_rad


def film(backdrop, truths, radius_m):
    for points_m, twist_rad in truths:
        headings = np.gradient(points_m, axis=0)
        marks = stripe_marks(headings / np.linalg.norm(headings, axis=1)[:, None], twist_rad)
        yield backdrop.render(points_m, marks, radius_m, Look())


def measure(title, stereo, pairs, truths, hints):
    follower, errors_m, sigmas_m, lengths_m, times_s = Follower(hints=hints), [], [], [], []
    for frame, (images, truth) in enumerate(zip(pairs, truths, strict=True)):
        stamp_ns, began_s = round(1e9 * FRAME_S * frame), time.process_time()
        try:
            line = follower.measure(stereo, images, (stamp_ns, stamp_ns))
        except VisionError:
            continue
        finally:
            times_s.append(time.process_time() - began_s)
        errors_m += [*compare(line.points_m, line.twist_rad, *truth)[0]]
        sigmas_m += [*line.sigma_m]
        lengths_m.append(line.length_m)
    row(
        *(title, "yes" if hints else "no", f"{len(lengths_m)} of {FRAMES}"),
        f"{np.median(lengths_m):.2f}",
        *(f"{1000 * np.sqrt(np.mean(np.square(values))):.2f}" for values in (errors_m, sigmas_m)),
        f"{100 * np.mean(np.less(errors_m, 2 * np.array(sigmas_m))):.1f} %",
        f"{times_s[0]:.2f}",
        f"{1 / np.mean(times_s[1:]):.0f}",
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    warm_up()
    rig = RunOptions().stated_rig
    stereo, pose = placed(rig)
    truths = list(shapes(rig, pose))
    head(
        *("Behind it", "Background given", "Measured", "Length (m)", "Error (mm)", "σ (mm)"),
        *("Within 2 σ", "First pair (s)", "Then, pairs a second"),
    )
    for title, name in ROOMS.items():
        photograph = read_image(Path(__file__).parents[2] / "shared" / "images" / name)
        backdrop = Backdrop(stereo, photograph, WALL_M)
        pairs = list(film(backdrop, truths, rig.harness.diameter_m / 2))
        for hints in (None, Hints(backdrop.empty(Look()))):
            measure(title, stereo, pairs, truths, hints)
