"""Bad files and names get a refusal that names them, in a process whose memory is capped."""

import contextlib
import os
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import yaml

from quake_control.drive import Drive, DriveHeader, load_drive
from quake_control.model import Model, load_model
from quake_control.plan import Request, make_plan
from quake_control.run_info import MotionInfo
from quake_description.errors import InputError
from quake_description.harness import GIMBAL_SETUP, Setup
from quake_description.loading import load_rig, rig_path
from quake_description.options import RunOptions
from quake_description.schema import load_yaml_model, read_yaml
from quake_drivers import registers
from quake_drivers.modbus_servos import ServoMap
from quake_vision import cameras, frames, sources

SPARE_BYTES = 128 << 20
SIDE_PX = 7100  # just over the limit, and 150 MB in colour
PIXEL_LIMIT = "limit of 50000000 pixels"
_RUN_CAPPED = """
import resource, runpy, sys, psutil
from pathlib import Path

module = runpy.run_path(sys.argv[1])
cap_bytes = psutil.Process().memory_info().vms + module["SPARE_BYTES"]
resource.setrlimit(resource.RLIMIT_AS, (cap_bytes, cap_bytes))
module[sys.argv[2]](Path(sys.argv[3]))
"""


def run_capped(check, folder):
    """The cap is on top of what the libraries take, which are imported first."""
    command = [sys.executable, "-c", _RUN_CAPPED, __file__, check.__name__, folder]
    alone = os.environ | {"OPENCV_FFMPEG_THREADS": "1"}  # each thread reserves memory
    done = subprocess.run(command, env=alone, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr


def refusal(read, *arguments):
    with pytest.raises(InputError) as raised:
        read(*arguments)
    return str(raised.value)


def nested(first, form):
    """Twelve anchors, each of which holds the one before nine times."""
    levels = [form.format(", ".join([f"*a{level}"] * 9)) for level in range(11)]
    return ", ".join(f"&a{level} {text}" for level, text in enumerate([first, *levels]))


TOO_LARGE = "limit of 100000 characters"
BAD_VALUES = {
    f"[{nested('[1]', '[{}]')}]": TOO_LARGE,
    f"{{? [{nested('[1]', '[{}]')}] : 1}}": TOO_LARGE,
    f"[{nested('{k: 1}', '{{<<: [{}]}}')}]": TOO_LARGE,
    f"[&text {'x' * 2000}{', *text' * 2000}]": TOO_LARGE,
    "[&list [1], {*list : 1}]": "a key must be a name",
    "&self [*self]": "inside its own anchor",
    "&self {<<: *self}": "inside its own anchor",
    "*nowhere": "undefined alias",
    "{<<: {k: 1, k: 2}}": "'k' is repeated",
    "{<<: 1}": "for merging",
    "!!set {1, 2, 3}": "'!!set'",
    "!!binary aGk=": "'!!binary'",
    "!!timestamp x": "'!!timestamp'",
    "!!python/name:os.getcwd ''": "'!!python/name:os.getcwd'",
    "!!opencv-matrix {rows: 1}": "'!!opencv-matrix'",
    "!mine 1": "'!mine'",
    "!!int ''": "not a valid int",
    "!!float ''": "not a valid float",
    "!!bool x": "not a valid bool",
    "!!map x": "expected a mapping",
    "!!map [1]": "expected a mapping",
    "!!seq x": "expected a sequence",
    "!!str [1]": "expected a scalar",
    "2024-13-01": "not a valid timestamp",
    "1" + ":1" * 200 + ".0": "not a valid float",
    "9" * 400: "limit of 64 bits",
    "0x" + "f" * 5000: "limit of 64 bits",
    "9" * 5000: "not a valid int",
    '"\\UFFFFFFFF"': "not valid YAML",
    ".inf": "{key}",
    "-.inf": "{key}",
    ".nan": "{key}",
    "1e999": "{key}",
}


def write_cameras(folder):
    matrix = np.array([[600, 0, 320], [0, 600, 240], [0, 0, 1.0]])
    left, right = (
        cameras.Camera((640, 480), matrix, np.zeros(5), np.eye(3), np.array([x_m, 0, 0]))
        for x_m in (0.0, -0.1)
    )
    cameras.Stereo(left, right).save(folder)
    cameras.CameraPose(position_m=(0, 0, 1), rotvec_rad=(0, 0, 0)).save(folder / "pose.yaml")


def yaml_files(folder):
    """For each kind of file: its path, sound contents, a key to spoil, and a call that reads it."""
    write_cameras(folder)
    rig, lab, own = folder / "rig.yaml", folder / "lab.yaml", folder / "own.yaml"
    lab.write_text("extends: rig.yaml")
    servo_map = read_yaml(Path(registers.__file__).parent / "maps/a6-rs.yaml")
    yield rig, read_yaml(rig_path("reference")), "band_hz", lambda: load_rig(rig)
    yield rig, {"extends": "hexapod"}, "gravity_m_s2", lambda: load_rig(lab)
    yield own, servo_map, "gap_s", lambda: registers.load_map(ServoMap, str(own))
    yield own, read_yaml(GIMBAL_SETUP), "gimbal", lambda: load_yaml_model(Setup, own)
    for name, key, load in (
        ("left.yaml", "image_width", cameras.load_stereo),
        ("right.yaml", "image_height", cameras.load_stereo),
        ("pose.yaml", "position_m", cameras.load_pose),
    ):
        yield folder / name, read_yaml(folder / name), key, lambda load=load: load(folder)


def check_bad_yaml(folder):
    for path, sound, key, read in yaml_files(folder):
        others = yaml.safe_dump({name: sound[name] for name in sound.keys() - {key}})
        for value, named in BAD_VALUES.items():
            path.write_text(f"{key}: {value}\n{others}")
            said = refusal(read)
            assert named.format(key=key) in said and str(folder) in said, (value[:60], said)
        path.write_text(yaml.safe_dump(sound))
        read()
    path.write_text("k: " + "[" * 2000)
    assert "nested too deeply" in refusal(read_yaml, path)


def test_every_yaml_reader_refuses_alias_bombs_tags_and_wild_numbers(tmp_path):
    run_capped(check_bad_yaml, tmp_path)


def test_small_aliases_merges_and_plain_tags_load(tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "extends: reference\nname: !!str 7\n"
        "limits: {<<: {standing_m_s2: &gentle 1.0, seated_m_s2: 9.0}, seated_m_s2: *gentle}"
    )
    changes = {"name": "7", "limits.standing_m_s2": 1.0, "limits.seated_m_s2": 1.0}
    assert load_rig(tmp_path / "rig.yaml") == load_rig("reference").changed(changes)


def test_a_camera_file_may_have_more_keys_and_rows_but_only_finite_numbers(tmp_path):
    write_cameras(tmp_path)
    left = read_yaml(tmp_path / "left.yaml") | {"image_width": 640.0}
    rows = left["camera_matrix"]["data"] = [[500, 0, 320], [0, 500, 240], [0, 0, 1]]
    (tmp_path / "left.yaml").write_text(yaml.safe_dump(left) + "date: 2024-01-01")
    camera = cameras.load_stereo(tmp_path).left
    assert (camera.size, camera.matrix.tolist()) == ((640, 480), rows)
    rows[0][2] = np.inf
    (tmp_path / "left.yaml").write_text(yaml.safe_dump(left))
    assert "left.yaml: 'camera_matrix.data[2]'" in refusal(cameras.load_stereo, tmp_path)


def small_drive(rig):
    """Its states are longer than zipfile reads ahead, so a shorter shape skips their checksum."""
    source = MotionInfo(name="small")
    header = DriveHeader(tick_s=0.002, payload_range_kg=None, learning_errors=[], source=source)
    bound_to = {"rig_name": rig.name, "rig_fingerprint": rig.fingerprint}
    model = Model(**bound_to, law="default", drive_mode="torque", parameters={})
    return Drive(header, model, np.random.default_rng(0).normal(size=(2, 39, 3, 6)))


def check_damaged_drives(folder):
    rig, path, random = load_rig("reference"), folder / "drive.npz", np.random.default_rng(0)
    drive = small_drive(rig)
    drive.save(path)
    clean = path.read_bytes()
    states_start = clean.index(drive.states.tobytes())
    states_end = states_start + drive.states.nbytes
    around_states = [*range(states_start + 9), *range(states_end - 9, len(clean))]
    damages = [(at, clean[at] ^ random.integers(1, 256)) for at in around_states]
    damages += [(clean.index(b"(2, 39") + 4, ord("1")), (clean.index(b"'<f8'") + 1, ord(">"))]
    for at, byte in damages:
        path.write_bytes(clean[:at] + bytes([byte]) + clean[at + 1 :])
        with contextlib.suppress(InputError):
            assert load_model(path, rig) == drive.model, (at, byte)
        try:
            read = load_drive(path, rig)
        except InputError as error:
            assert re.fullmatch(rf"{re.escape(str(path))}: .{{10,200}}", str(error)), (at, byte)
        else:
            assert (read.header, read.model) == (drive.header, drive.model), (at, byte)
            assert np.array_equal(read.states, drive.states), (at, byte)
    path.write_bytes(clean)
    assert np.array_equal(load_drive(path, rig).states, drive.states)


def test_a_drive_with_one_byte_damaged_is_refused_or_reads_the_same(tmp_path):
    run_capped(check_damaged_drives, tmp_path)


def test_a_sound_archive_of_unsound_states_is_refused(tmp_path):
    rig = load_rig("reference")
    small_drive(rig).save(tmp_path / "clean.npz")
    with (
        zipfile.ZipFile(tmp_path / "clean.npz") as clean,
        zipfile.ZipFile(tmp_path / "drive.npz", "w") as spoilt,
    ):
        for name in clean.namelist():
            spoilt.writestr(name, clean.read(name).replace(b"3, 6), }", b"3, 6(, }"))
    assert "states cannot be read" in refusal(load_drive, tmp_path, rig)


def write_black_png(path, side_px):
    """Row by row, so that the picture is never in memory."""
    packer, row = zlib.compressobj(1), bytes(1 + (side_px + 7) // 8)
    rows = b"".join(packer.compress(row) for _ in range(side_px)) + packer.flush()
    chunks = (
        b"IHDR" + struct.pack(">2I5B", side_px, side_px, 1, 0, 0, 0, 0),
        b"IDAT" + rows,
        b"IEND",
    )
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def first_frame(path):
    return next(sources.captured(str(path), str(path)))


def check_large_pictures(folder):
    for path in folder.iterdir():
        for read in (first_frame,) if path.suffix == ".avi" else (cameras.read_image, first_frame):
            said = refusal(read, path)
            assert str(path) in said and PIXEL_LIMIT in said, said


def test_a_large_picture_or_video_is_refused_before_it_is_decoded(tmp_path):
    for side_px in (SIDE_PX, 12_000, 32_000):  # Pillow is silent, warns, and refuses
        write_black_png(tmp_path / f"left{side_px}.png", side_px)
    black = PIL.Image.new("1", (SIDE_PX, SIDE_PX))
    for suffix in ("jpg", "tif", "bmp", "pbm", "gif"):
        black.save(tmp_path / f"left.{suffix}")
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(tmp_path / "left.avi"), codec, 30, black.size, False)
    video.write(np.zeros(black.size, np.uint8))
    video.release()
    run_capped(check_large_pictures, tmp_path)


def test_a_picture_whose_size_cannot_be_told_is_not_decoded(tmp_path):
    cv2.imwrite(str(tmp_path / "left.hdr"), np.ones((8, 8, 3), np.float32))
    assert "Save it as PNG" in refusal(cameras.read_image, tmp_path / "left.hdr")


def test_a_large_image_message_is_refused():
    from sensor_msgs.msg import Image

    assert PIXEL_LIMIT in refusal(frames.picture, Image(width=SIDE_PX, height=SIDE_PX))


@pytest.mark.parametrize(
    ("suffix", "kind", "channels"),
    [
        *[(suffix, np.uint8, 3) for suffix in ("png", "jpg", "bmp", "ppm", "tif", "webp", "jp2")],
        *[(suffix, np.uint16, 1) for suffix in ("png", "pgm", "tif")],
        *[(suffix, np.uint16, 4) for suffix in ("png", "tif")],
        ("tif", np.float32, 1),
    ],
)
def test_a_picture_of_any_usual_format_and_depth_is_read(tmp_path, suffix, kind, channels):
    pixels = np.zeros((48, 64, channels), kind)
    pixels[:, 32:] = 255
    cv2.imwrite(str(tmp_path / f"left.{suffix}"), pixels)
    image = cameras.read_image(tmp_path / f"left.{suffix}")
    assert (image.shape, image[0, 0], image[0, -1]) == ((48, 64), 0, 255)


@pytest.mark.parametrize("name", ["", " "])
def test_a_blank_name_is_not_the_working_folder(name, quake, short_record, monkeypatch):
    from quake_runs.nodes._client import _goal_for

    monkeypatch.chdir(Path(short_record[0]).parent)
    assert quake("info", ".").status == 0
    for words in (("info", name), ("check", ".", name), ("check", ".", "--rig", name)):
        done = quake(*words)
        assert (done.status, "is empty" in done.err) == (2, True), words
    sent = Request(tuple(_goal_for(Request((name,))).sources))
    assert refusal(make_plan, sent, RunOptions()) == "the name of a source is empty"
    for load in (load_drive, load_model):
        assert "is empty" in refusal(load, name, load_rig("reference"))
    assert "is empty" in refusal(registers.load_map, ServoMap, name)
    assert "is empty" in refusal(first_frame, name)


def test_a_request_needs_a_source():
    assert refusal(make_plan, Request(), RunOptions()).startswith("no source was given. Name")
