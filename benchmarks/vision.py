"""Accuracy and speed of the stereo measurement, on rendered 1392×1040 pairs of a 120 mm field."""

import time

from measuring import head, row

import cv2
import numpy as np

from quake_sim.harness.random_scenes import close_up, compare, random_scene
from quake_sim.harness.render import Renderer
from quake_vision.cameras import VisionError
from quake_vision.centerline import reconstruct, warm_up

CURVES = 50


def measure(hard):
    stereo, found, times_s = close_up(), [], []
    renderer = Renderer(stereo)
    for seed in range(CURVES):
        scene = random_scene(renderer, seed, hard=hard)
        try:
            began_s = time.perf_counter()
            line = reconstruct(stereo, *scene.images)
            times_s.append(time.perf_counter() - began_s)
        except VisionError:
            continue
        found.append((*compare(line.points_m, line.twist_rad, *scene[1:]), line.sigma_m))
    distances_m, twists_rad, sigmas_m = map(np.concatenate, zip(*found, strict=True))
    each_m = [np.sqrt(np.mean(one[0] ** 2)) for one in found]
    row(
        "looped, hidden, glaring" if hard else "plain",
        f"{len(found)} of {CURVES}",
        f"{1000 * np.sqrt(np.mean(distances_m**2)):.3f}",
        f"{1000 * max(each_m):.3f}",
        f"{1000 * distances_m.max():.2f}",
        f"{100 * np.mean(distances_m < 3 * sigmas_m):.1f} %",
        f"{100 * twists_rad.size / distances_m.size:.0f} %",
        f"{np.degrees(np.sqrt(np.mean(twists_rad**2))):.2f}",
        f"{np.degrees(np.abs(twists_rad).max()):.1f}",
        f"{1 / np.median(times_s):.0f}",
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    warm_up()
    head(
        *("Curves", "Measured", "RMS (mm)", "Worst curve's RMS", "Worst point", "Within 3 σ"),
        *("Twist given", "Twist RMS (°)", "Worst twist", "Pairs a second"),
    )
    measure(hard=False)
    measure(hard=True)
