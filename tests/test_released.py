"""What a release wrote still opens whole, and what was written against it still runs.

`released/` holds an archive of small files that each release wrote on the twin. They are never
made again. The same tests also read the samples in `../shared/released`, where that exists.
"""

import enum
import inspect
import json
import os
import pkgutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from quake_bringup.harness.recording import load_setup
from quake_bringup.nodes.client import connect
from quake_bringup.processes import NodeProcesses

from quake_bringup.nodes import session
from quake_bringup.replay import recorded_rig, replay_nodes
from quake_control.drive import load_drive
from quake_control.plan import Request
from quake_description.errors import InputError
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_description.schema import read_yaml
from quake_drivers.load_cells import TransmitterMap
from quake_drivers.modbus_servos import ServoMap
from quake_drivers.registers import load_map
from quake_graph import topics
from quake_graph._rig_info import RigInfo
from quake_vision.cameras import load_pose, load_stereo

RELEASE = "f06fc54"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parent / "released" / f"{RELEASE}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=["own", "shared"])
def stored(request):
    folder = request.getfixturevalue(request.param)
    return folder if request.param == "own" else folder / "released" / RELEASE


def read(path):
    return json.loads(path.read_text()) if path.suffix == ".json" else read_yaml(path)


def assert_keeps(new, old, where=""):
    """Everything in `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            found = new.get(key, new.get(str(key), KeyError))
            assert_keeps(found, value, f"{where}.{key}")
    elif where.endswith(".long_period_sva_m_s"):
        # The release took the larger axis for the vector of both.
        assert old * (1 - 1e-6) <= new <= old * 2**0.5, where
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_keeps(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, 1e-6, 1e-9) if isinstance(old, float) else old), where


def test_a_run_folder_gives_the_results_that_it_gave(quake, stored, tmp_path):
    assert quake("report", stored / "run", "--out", tmp_path).status == 0
    for name in ("run.json", "metrics.json"):
        assert_keeps(read(tmp_path / name), read(stored / "run" / name), name)
    new, old = (
        np.genfromtxt(folder / "motion.csv", delimiter=",", names=True)
        for folder in (tmp_path, stored / "run")
    )
    for name in old.dtype.names:
        np.testing.assert_allclose(new[name], old[name], rtol=1e-6, atol=1e-9, err_msg=name)


def test_a_run_folder_replays(stored, ros_domain):
    run, poses = stored / "run", []
    nodes = replay_nodes(run, recorded_rig(run, "hexapod"), "replay", 4.0, False)
    with connect("replay") as client, NodeProcesses(nodes[:1], "replay") as processes:
        client.listen(topics.PLATFORM_STATE, lambda message: poses.append(message.pose[0]), 1000)
        assert client.wait(processes.first_ended, 120)
        assert processes.first_ended() == ("replayer", 0), processes.last_words("replayer")
    recorded = np.genfromtxt(run / "motion.csv", delimiter=",", names=True)["measured_x_m"]
    moving = [x_m for x_m in poses if abs(x_m) > 1e-3]
    assert moving and max(np.abs(recorded - x_m).min() for x_m in moving) < 1e-8


def test_a_drive_plays_and_still_matches_its_rig_file(quake, stored, tmp_path):
    load_drive(stored / "drive.npz", load_rig(str(stored / "rigs" / "reference.yaml")))
    words = "play", "--drive", stored / "drive.npz", "--headless"
    assert quake(*words, "--out", tmp_path / "with a rider").status == 0
    tmp_path /= "as it was learned"
    result = quake(*words, "--twin=matched=1", "--occupant=specimen", "--out", tmp_path)
    assert (result.status, "Learn it again" in result.out) == (0, True), result.err
    assert len(read(tmp_path / "run.json")["learning_errors"]) == 2
    assert read(tmp_path / "metrics.json")["fidelity_error"] < 0.02


def test_a_model_plays(quake, stored, tmp_path, short_record):
    words = "--model", stored / "model.json", "--drive-mode=speed", "--headless", "--out", tmp_path
    result = quake("play", *short_record, *words)
    assert result.status == 0, result.err
    parameters = read(stored / "model.json")["parameters"]
    assert read(tmp_path / "run.json")["model_parameters"] == parameters


LOADERS = {
    **dict.fromkeys(("reference", "crossed", "hexapod"), load_rig),
    **dict.fromkeys(("a6-rs", "asda-b2"), lambda name: load_map(ServoMap, name)),
    "dgt4x": lambda name: load_map(TransmitterMap, name),
    "gimbal": lambda name: load_setup(name, "reference"),
}


@pytest.mark.parametrize("name", LOADERS)
def test_rigs_maps_and_set_ups_load_with_every_value(stored, name):
    path = stored / "rigs" / f"{name}.yaml"
    written = read(path)
    assert_keeps(LOADERS[name](str(path)).model_dump(mode="json"), written, name)


def test_camera_files_load(stored):
    stereo = load_stereo(stored / "cameras")
    left, right = (read(stored / "cameras" / f"{side}.yaml") for side in ("left", "right"))
    for camera, written in ((stereo.left, left), (stereo.right, right)):
        assert camera.matrix.ravel().tolist() == written["camera_matrix"]["data"]
        assert camera.distortion.tolist() == written["distortion_coefficients"]["data"]
    focal_px, _, _, shift_px_m = right["projection_matrix"]["data"][:4]
    assert stereo.baseline_m == pytest.approx(abs(shift_px_m) / focal_px)


def test_a_cameras_pose_loads(own):
    pose = load_pose(own / "cameras")
    assert (pose.position_m, pose.rotvec_rad) == ((1, 2, 3), (0, 0, 0.5))


def test_a_harness_recording_gives_the_forces_that_it_gave(quake, own, tmp_path):
    folder = own / "harness"
    gauges = [f"--{way}-harness={folder / way}_harness.csv" for way in ("with", "without")]
    assert quake("harness", "validate", "--bag", folder, *gauges, "--out", tmp_path).status == 0
    assert_keeps(read(tmp_path / "metrics.json"), read(folder / "metrics.json"))


def test_an_old_import_path_gives_the_module_itself():
    import quake_bringup.report.page
    from quake_bringup.console import desk

    from quake_console import _desk
    from quake_runs._report import page

    assert desk is _desk and quake_bringup.report.page is page
    with pytest.raises(ModuleNotFoundError):
        import quake_bringup.report.nowhere


@pytest.mark.skipif("ROS_DISTRO" not in os.environ, reason="run it with scripts/test")
def test_a_moved_node_starts_by_its_old_names(ros_domain):
    from ament_index_python import get_package_prefix

    script = Path(get_package_prefix("quake_bringup"), "lib/quake_bringup/recorder")
    for start in ([script], ["-m", "quake_bringup.nodes.recorder"]):
        command = [sys.executable, *start, "--ros-args", "-p", "bag:=."]
        ended = subprocess.run(command, capture_output=True, text=True)
        assert (ended.returncode, "never overwritten" in ended.stderr) == (2, True), ended.stderr


def test_a_rig_info_with_no_version_is_read_whole(stored):
    run = read(stored / "run" / "run.json")
    sent = {"rig": run["rig"], "options": run["options"]}
    assert_keeps(json.loads(RigInfo.from_json(json.dumps(sent), "rig/info").to_json()), sent)
    with pytest.raises(InputError, match="rig/info: 'format_version'"):
        RigInfo.from_json(json.dumps(sent | {"format_version": 2}), "rig/info")


def test_the_released_way_to_play_through_ros_gives_a_cause(ros_domain, tmp_path):
    request, bag = Request(("sine-beat-x",)), tmp_path / "mine"
    ended = session.play(request, RunOptions(), bag, None, lambda elapsed_s: elapsed_s > 1)
    assert ended == ("stopped by the operator", False) and (bag / "metadata.yaml").exists()


def broken_calls(function, old_parameters):
    """Why a call that suited the old parameters would now fail, or mean something else."""
    now = inspect.signature(function)
    kinds = {parameter.kind.name for parameter in now.parameters.values()}
    named = [row for row in old_parameters if not row[1].startswith("VAR_")]
    yield from (
        f"no {kind}" for _, kind, _ in old_parameters if kind not in kinds and "VAR" in kind
    )
    in_order = [name for name, kind, _ in named if kind != "KEYWORD_ONLY"]
    by_name = {name: name for name, kind, _ in named if kind == "KEYWORD_ONLY"}
    try:
        now.bind(**{name: name for name, _, optional in named if not optional})
        bound = now.bind(*in_order, **by_name).arguments
    except TypeError as error:
        yield str(error)
    else:
        yield from (f"{name} has moved" for name in in_order if bound.get(name) != name)


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (lambda a, b=0, new=0, *, c=0: 0, False),
        (lambda b, a=0, *, c=0: 0, True),
        (lambda a, b, *, c=0: 0, True),
        (lambda a, new=0, b=0, *, c=0: 0, True),
        (lambda a, *, b=0, c=0: 0, True),
        (lambda a, b=0: 0, True),
    ],
)
def test_a_changed_signature_is_noticed(changed, broken):
    either = "POSITIONAL_OR_KEYWORD"
    old = [["a", either, False], ["b", either, True], ["c", "KEYWORD_ONLY", True]]
    assert any(broken_calls(changed, old)) == broken


def test_every_released_name_takes_its_old_arguments(shared):
    names, broken = read(shared / "released" / RELEASE / "api.json"), {}
    for name, parameters in names.items():
        found = pkgutil.resolve_name(name)
        if isinstance(found, enum.EnumType):  # whose signature Python 3.12 shows as (*values)
            found = enum.EnumType.__call__.__get__(found)
        if parameters is not None and (reasons := list(broken_calls(found, parameters))):
            broken[name] = reasons
    assert len(names) > 900 and not broken
