"""Measure a harness with stereo cameras, or rerun the validation on synthetic ones.

Neither commands any drive. The synthetic sweep ends by itself, and leaves its report in `out`.
"""

from launch import LaunchDescription
from quake_bringup import launching

_ARGUMENTS = {
    "left": ("", "the left camera's number or device, or a video file"),
    "right": ("", "the same for the right. With no cameras and no bag, they are synthetic"),
    "images_bag": ("", "a bag to take the images from"),
    "calibration": ("", "a folder with left.yaml, right.yaml and pose.yaml"),
    "max_skew_s": ("0.005", "how far apart a pair's stamps may be"),
    "overlays": ("", "a new folder for a picture each second of both views, with the curve"),
    "setup": ("gimbal", "synthetic: gimbal, platform, or a set-up file"),
    "rig": ("reference", "synthetic: the rig whose harness is on the platform"),
    "frames": ("40", "synthetic: how many pairs"),
    "rigidity_ratio": ("1.0", "synthetic: the specimen's over the model's"),
    "out": ("", "synthetic: a new folder for the bag and the report"),
    "namespace": ("", "of every node; when synthetic, 'harness' by default"),
}


def generate_launch_description() -> LaunchDescription:
    return launching._describe(
        __file__,
        *launching.preamble(_ARGUMENTS),
        launching.switch("launch_rviz", False, "show the harness in RViz"),
    )
