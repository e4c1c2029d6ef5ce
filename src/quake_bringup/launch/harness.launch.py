"""Measure a harness with stereo cameras, or rerun the validation on synthetic ones.

Neither commands any drive. The synthetic sweep ends by itself, and leaves its report in `out`.
"""

from datetime import datetime
from pathlib import Path

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from quake_bringup import launching
from quake_bringup.graph import NodeSpec
from quake_bringup.harness.recording import load_setup
from quake_bringup.harness.validation import require_sweep_options
from quake_bringup.output import new_folder
from quake_sim.harness.sweep import Sweep

_ARGUMENTS = {
    "left": ("", "the left camera's number or device, or a video file"),
    "right": ("", "the same for the right. With no cameras and no bag, they are synthetic"),
    "images_bag": ("", "a bag to take the images from"),
    "calibration": ("", "a folder with left.yaml, right.yaml and pose.yaml"),
    "max_skew_s": ("0.005", "how far apart a pair's stamps may be"),
    "setup": ("gimbal", "synthetic: gimbal, platform, or a set-up file"),
    "rig": ("reference", "synthetic: the rig whose harness is on the platform"),
    "frames": ("40", "synthetic: how many pairs"),
    "rigidity_ratio": ("1.0", "synthetic: the specimen's over the model's"),
    "out": ("", "synthetic: a new folder for the bag and the report"),
    "namespace": ("", "of every node; when synthetic, 'harness' by default"),
}


def _setup(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    namespace, calibration = given["namespace"], given["calibration"]
    if given["left"] or given["right"] or given["images_bag"]:
        names = ("left", "right", "images_bag", "calibration")
        source = NodeSpec("quake_vision", "stereo", {name: given[name] for name in names})
    else:
        sweep = {"frames": int(given["frames"]), "rigidity_ratio": float(given["rigidity_ratio"])}
        require_sweep_options(int(given["frames"]), sweep["rigidity_ratio"])
        pose = Sweep(load_setup(given["setup"], given["rig"])).pose
        out = new_folder(Path(given["out"] or f"runs/{datetime.now():%Y-%m-%d-%H%M%S}").absolute())
        pose.save(out / "pose.yaml")
        namespace, calibration = namespace or "harness", str(out)
        named = {"setup": given["setup"], "rig": given["rig"], "out": str(out)}
        source = NodeSpec("quake_bringup", "harness_sweep", {**sweep, **named})
    settings = {"calibration": calibration, "max_skew_s": float(given["max_skew_s"])}
    nodes = source, NodeSpec("quake_vision", "reconstruction", settings)
    rviz = launching.viewers(None, namespace, rviz=launching.is_on(context, "launch_rviz"))
    return [*(launching.node(spec, namespace) for spec in nodes), *rviz]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *launching.preamble(_ARGUMENTS),
            launching.switch("launch_rviz", False, "show the harness in RViz"),
            OpaqueFunction(function=_setup),
        ]
    )
