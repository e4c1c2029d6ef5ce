"""The nodes that measure a rig's harness while it runs. The rig needs none of them."""

import hashlib
from pathlib import Path
from typing import Any

from quake_description.errors import InputError
from quake_description.loading import rig_path
from quake_description.options import RunOptions
from quake_graph._node_spec import NodeSpec
from quake_graph.claim import scratch_path
from quake_runs._bags import views
from quake_runs._output import require_free
from quake_vision import cameras, sources
from quake_vision._hints import load_hints


def require_cameras(options: RunOptions) -> None:
    """Takes a picture with each camera, so that a wrong one is found here. Raises `InputError`."""
    if options.hardware == "twin":
        from quake_sim._harness_shapes import harness_note
        from quake_sim.harness._twin_cameras import placed
        from quake_sim.twin import Twin

        placed(options._watched_rig)
        if note := harness_note(Twin._of(options).plant):
            raise InputError(f"the cameras would see nothing. {note}. Check the rig's 'harness'")
        return
    source, _ = _of_devices(options)
    folder = Path(source["calibration"])
    if not folder.is_dir():
        raise InputError(
            f"{folder}: no such folder, which 'devices.stereo.calibration' names. "
            "Make it with `quake vision calibrate`"
        )
    cameras._required_pose(folder)
    if not source["left"]:
        load_hints(folder)
        return
    stereo, frames = cameras.load_stereo(folder), sources.captured(source["left"], source["right"])
    load_hints(folder, stereo)
    for side, camera in zip(cameras.SIDES, (stereo.left, stereo.right), strict=True):
        if not (frame := next(frames, None)):
            raise InputError(f"'{source[side]}': gives no picture")
        if (size := frame.image.shape[1::-1]) != tuple(camera.size):
            raise InputError(
                f"'{source[side]}': gives {size[0]}×{size[1]} pixels, but {folder} is for "
                f"{camera.size[0]}×{camera.size[1]}. Calibrate the cameras at this size"
            )


def camera_nodes(options: RunOptions, bag: Path | None, shared: dict[str, Any]) -> list[NodeSpec]:
    """Raises `InputError`."""
    measuring: dict[str, Any] = {}
    if bag:
        require_free(views.views_folder(bag))
        measuring = {"overlays": str(views.views_folder(bag)), "overlay_period_s": views.PERIOD_S}
    if options.hardware == "twin":
        measuring["calibration"] = str(_twins_calibration(options, bag))
        nodes = [NodeSpec("quake_sim", "twin_cameras", shared, essential=False)]
    else:
        source, own = _of_devices(options)
        measuring |= own | {"calibration": source["calibration"]}
        stereo = NodeSpec("quake_vision", "stereo", shared | source, essential=False)
        nodes = [stereo] if source["left"] else []
    return [*nodes, NodeSpec("quake_vision", "reconstruction", shared | measuring, essential=False)]


def _of_devices(options: RunOptions) -> tuple[dict[str, str], dict[str, Any]]:
    """The parameters of the stereo node, and those of the reconstruction node alone."""
    devices, folder = options._watched_rig.devices, rig_path(options.rig).parent
    assert devices and devices.stereo
    stereo = devices.stereo
    source = {"calibration": str(folder / stereo.calibration)}
    for side, name in zip(cameras.SIDES, (str(stereo.left), str(stereo.right)), strict=True):
        source[side] = name if not name or sources.is_camera(name) else str(folder / name)
    return source, stereo.model_dump(exclude=set(source))


def _twins_calibration(options: RunOptions, bag: Path | None) -> Path:
    from quake_sim.harness._twin_cameras import placed

    pose = placed(options._watched_rig)[1]
    digest = hashlib.sha256(pose.model_dump_json().encode()).hexdigest()[:16]
    folder = views.views_folder(bag) if bag else scratch_path(f"cameras-{digest}")
    folder.mkdir(parents=True, exist_ok=True)
    pose.save(folder / "pose.yaml")
    return folder
