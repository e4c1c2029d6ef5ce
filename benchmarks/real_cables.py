"""Tracing with no hint, on public photographs whose authors labelled the cables.

Usage: real_cables.py MBEST DLOSEG CABLES_DATASET [OVERLAYS]
The first three are clones of StructuresComp/mBEST, rotematari/DLOSeg and m4nh/cables_dataset.
"""

import contextlib
import sys
import time
from pathlib import Path

from measuring import head, row

import cv2
import numpy as np
import yaml
from scipy.spatial import cKDTree

from quake_vision.cameras import Camera, Stereo, VisionError
from quake_vision.centerline import reconstruct
from quake_vision.tracing import find_cables

NEAR_PX, LEAST_NEAR, LEAST_COVERED = 3.0, 0.9, 0.8
SMALLEST_CABLE_PX = 600  # of area: a smaller label is a corner of a cable outside the picture


def mbest(clone, name):
    for path in sorted((clone / "dataset" / name / "images").glob("*.jpg")):
        labels = np.load(path.parents[1] / "gt_labels" / f"{path.stem}.npy")
        yield path.stem, cv2.imread(path), [labels == k for k in np.unique(labels)[1:]]


def dloseg(clone):
    for path in sorted((clone / "DATASETS" / "data_720_15fps").glob("img_*.png")):
        for side, view in zip(("left", "right"), np.hsplit(cv2.imread(path), 2), strict=True):
            mask = clone / "outputs" / "seg_data_720_15fps" / f"{path.stem}_{side}_mask_0.png"
            yield f"{path.stem}_{side}", view.copy(), [cv2.imread(mask, 0) > 127]


def fastdlo(clone):
    for path in sorted((clone / "DATASETS" / "EWD" / "test_imgs").iterdir()):
        labels = cv2.imread(path.parents[1] / "test_labels" / f"{path.stem}.png") @ [1, 256, 65536]
        yield path.stem, cv2.imread(path), [labels == k for k in np.unique(labels)[1:]]


def ariadne(clone):
    for path in sorted(clone.glob("cable_dataset_[sh]*/*.jpg")):
        masks = sorted(path.parent.glob(f"{path.stem}_mask_[0-9]*.png"))
        name = f"{path.parent.name}_{path.stem}"
        yield name, cv2.imread(path), [cv2.imread(mask, 0) > 127 for mask in masks]


def middle_line(mask):
    """The ridge of the distance from the mask's edge, and the mask's half width."""
    depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    depth, ridge = cv2.GaussianBlur(depth, (0, 0), 0.8), np.zeros_like(mask)
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        one, other = (np.roll(depth, way * np.array(step), (0, 1)) for way in (1, -1))
        ridge |= mask & (depth >= np.maximum(one, other)) & (2 * depth - one - other > 0.25)
    return np.argwhere(ridge)[:, ::-1], np.median(depth[ridge])


def is_right(cable, lines):
    """Near one label's middle line, and along most of it."""
    pixels = cable.trace.pixels
    between = np.linspace(0, len(pixels) - 1, 8 * len(pixels))
    dense = cKDTree(np.column_stack([np.interp(between, range(len(pixels)), c) for c in pixels.T]))
    return any(
        np.mean(cKDTree(line).query(pixels)[0] <= NEAR_PX) >= LEAST_NEAR
        and np.mean(dense.query(line)[0] <= max(half_px, NEAR_PX)) >= LEAST_COVERED
        for line, half_px in lines
    )


def is_right_when_chosen(image, line):
    middle = line[0][len(line[0]) // 3]
    try:
        return is_right(find_cables(image, point_px=middle)[0], [line])
    except VisionError:
        return False


def zed(clone):
    """The maker's calibration of the camera that took DLOSeg's pairs."""
    file = clone / "src" / "dloseg" / "zed" / "calibration_data" / "zed_2i_cal_data.yaml"
    data = yaml.safe_load(file.read_text())
    pair = data["STEREO"]
    turn = cv2.Rodrigues(np.array([pair[key] for key in ("RX_HD", "CV_HD", "RZ_HD")]))[0]
    shift_m = np.array([-pair["Baseline"], pair["TY"], pair["TZ"]]) / 1000
    cameras = []
    for side, pose in (("LEFT", (np.eye(3), np.zeros(3))), ("RIGHT", (turn, shift_m))):
        lens = data[f"{side}_CAM_HD"]
        matrix = np.array([[lens["fx"], 0, lens["cx"]], [0, lens["fy"], lens["cy"]], [0, 0, 1]])
        terms = np.array([lens[key] for key in ("k1", "k2", "p1", "p2", "k3")])
        cameras.append(Camera((1280, 720), matrix, terms, *pose))
    return Stereo(*cameras)


def measure_pairs(clone):
    """It is one cable in every pair, so its length and diameter should not change."""
    stereo, views, lines = zed(clone), [image for _, image, _ in dloseg(clone)], []
    for left, right in zip(views[::2], views[1::2], strict=True):
        with contextlib.suppress(VisionError):
            lines.append(reconstruct(stereo, left, right))
    head("Real pairs measured", "Length (mm)", "Diameter (mm)", "Median σ (mm)")
    sizes_mm = 1000 * np.array([(line.length_m, 2 * line.radius_m) for line in lines]).T
    row(
        f"{len(lines)} of {len(views) // 2}",
        *(f"{size.mean():.4g} ± {size.std(ddof=1):.2g}" for size in sizes_mm),
        f"{1000 * np.median([line.sigma_m for line in lines]):.1f}",
    )


def measure(title, photographs, overlays):
    outcomes, chosen, times_s = [], [], []
    for name, image, masks in photographs:
        lines = [middle_line(mask) for mask in masks if mask.sum() > SMALLEST_CABLE_PX]
        if len(lines) > 1:
            chosen += [is_right_when_chosen(image, line) for line in lines]
        began_s = time.process_time()
        try:
            cable = find_cables(image)[0]
        except VisionError:
            outcomes.append("refused")
            continue
        times_s.append(time.process_time() - began_s)
        outcomes.append("right" if is_right(cable, lines) else "warned" if cable.notes else "wrong")
        if overlays:
            cv2.polylines(
                image, [cable.trace.pixels.round().astype(np.int32)], False, (255, 0, 255)
            )
            cv2.imwrite(overlays / f"{outcomes[-1]}_{title.split()[-1]}_{name}.jpg", image)
    row(
        title,
        len(outcomes),
        *(outcomes.count(kind) for kind in ("right", "refused", "warned", "wrong")),
        f"{sum(chosen)} of {len(chosen)}" if chosen else "",
        f"{np.median(times_s):.2f}",
    )


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    cv2.setNumThreads(1)
    first, second, third, *overlays = map(Path, sys.argv[1:])
    sets = {f"mBEST {name}": mbest(first, name) for name in ("S1", "S2", "S3")}
    sets |= {"DLOSeg": dloseg(second), "FASTDLO": fastdlo(second), "Ariadne": ariadne(third)}
    head(
        *("Set", "Photographs", "Right", "Refused", "Wrong, with a note", "Wrong, with none"),
        *("Cables right when chosen", "Seconds each"),
    )
    for title, photographs in sets.items():
        measure(title, photographs, overlays[0] if overlays else None)
    measure_pairs(second)
