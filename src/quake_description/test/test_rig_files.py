import re
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from quake_description import _fingerprint
from quake_description.cable import CableRig, Winch
from quake_description.errors import InputError
from quake_description.geometry import actuator_lines_m, tension_colour
from quake_description.loading import load_rig, rig_names, rig_path
from quake_description.options import RunOptions
from quake_description.urdf import joint_positions, urdf

REFERENCE = rig_path("reference").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (
            "seated_m_s2",
            "seatd_m_s2",
            "unknown key 'limits.seatd_m_s2' (did you mean 'seated_m_s2'?)",
        ),
        ("  max_tension_n: 800.0\n", "", "'rope.max_tension_n' is missing"),
        ("max_tension_n: 800.0", "max_tension_n: .inf", "rope.max_tension_n"),
        ("seated_m_s2: 2.5", "seated_m_s2: .nan", "limits.seated_m_s2"),
        ("seated_m_s2: 2.5", "seated_m_s2: yes", "limits.seated_m_s2"),
        ("seated_m_s2: 2.5", "seated_m_s2: 2.5\n  seated_m_s2: 9", "'seated_m_s2' is repeated"),
        ("slack_n: 20.0", "slack_n: 200.0", "trips.slack_n"),
        ("[0.5, 0.5, 0.1]", "[1.0, 1.0, 0.1]", "would reach its anchor"),
        ("format_version: 1", "format_version: 2", "format_version"),
        ("kind: cable", "kind: [cable", "line"),
    ],
)
def test_a_wrong_rig_file_names_the_key(tmp_path, old, new, named):
    path = tmp_path / "rig.yaml"
    path.write_text(REFERENCE.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(named)) as error:
        load_rig(path)
    assert str(path) in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rig_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "rig.yaml").write_text(REFERENCE, encoding=encoding, newline="\r\n")
    assert load_rig(tmp_path / "rig.yaml") == load_rig("reference")


def test_twin_changes_leave_the_stated_rig_alone():
    options = RunOptions(payload_kg=60, twin=("cable_ea_n=1e5",))
    assert (options.twin_rig.rope.ea_n, options.twin_rig.payload.mass_kg) == (1e5, 60)
    assert options.stated_rig.rope.ea_n == 250e3


@pytest.mark.parametrize(
    "change", ["colour=1", "payload_kg=heavy", "payload_kg=-1", "payload_kg=nan"]
)
def test_a_wrong_twin_change_is_refused(change):
    with pytest.raises(InputError, match="--twin"):
        _ = RunOptions(twin=(change,)).twin_rig


def test_a_rig_file_extends_another_by_a_path_from_its_own_folder(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/table.yaml").write_text("extends: Crossed\nrope: {ea_n: 1e5}\ndevices: null")
    (tmp_path / "today.yaml").write_text("extends: lab/table.yaml\nname: mine\nband_hz: [0.2, 4]")
    changes = {"rope.ea_n": 1e5, "devices": None, "name": "mine", "band_hz": (0.2, 4.0)}
    assert load_rig(tmp_path / "today.yaml") == load_rig("crossed").changed(changes)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("extends: rig.yaml", "goes round in a circle"),
        ("extends: referense", "'referense', which is no file in"),
        (f"extends: {'a' * 5000}", "which is no file in"),
        ("extends: [reference, crossed]", "must name one"),
        ("extends:", "must name one"),
        ("extends: reference\nlimits: {seatd_m_s2: 1.0}", "unknown key 'limits.seatd_m_s2'"),
        ("extends: reference\nlimits: {seatd_m_s2: }", "unknown key 'limits.seatd_m_s2'"),
        ("extends: reference\nlimits: {seated_m_s2: }", "'limits.seated_m_s2' is missing"),
        ("extends: reference\nformat_version: 2", "format_version"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_extension_is_named(tmp_path, text, named):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(named)):
        load_rig(tmp_path / "rig.yaml")


def test_options_keep_the_rig_that_they_read(tmp_path):
    path = tmp_path / "rig.yaml"
    path.write_text("extends: reference")
    options = RunOptions(str(path))
    assert options.believed_rig.limits.seated_m_s2 == 2.5
    path.write_text("extends: reference\nlimits: {seated_m_s2: 9.0}")
    heavier = options._changed(payload_kg=90.0).believed_rig
    assert (heavier.limits.seated_m_s2, heavier.payload.mass_kg) == (2.5, 90)


# What release f06fc54 gave.
@pytest.mark.parametrize(
    ("name", "changes", "released"),
    [
        ("reference", {}, "898902a2fc7afc8e"),
        ("crossed", {}, "6c71366067724b5b"),
        ("hexapod", {}, "2dad1b718007c122"),
        ("reference", {"rope.ea_n": 100000.0}, "0e36c54d6d0f27b4"),
        ("crossed", {"winch.gear_ratio": 20.0}, "6c6cef7a94d34e85"),
        (
            "reference",
            {"gains.paper_kd_1_s": 20.0, "gains.paper_kp_1_s2": 80.0, "loop.speed_rate_hz": None},
            "5c93bfdd30e86f0e",
        ),
        ("hexapod", {"gravity_m_s2": 0.0, "gains.kp_1_s2": 800.0}, "e38ee42b9a202024"),
    ],
)
def test_a_released_fingerprint_still_matches_its_rig_alone(name, changes, released):
    rig = load_rig(name)
    if any(key.startswith("gains.") for key in changes):  # a file of the release has its gains
        rig = rig.changed({"gains": dict(_fingerprint._FIXED_GAINS[rig.kind])})
    rig = rig.changed(changes)
    assert _fingerprint.matches(rig, released)
    assert not _fingerprint.matches(rig.changed({"platform.mass_kg": 77.0}), released)
    assert changes or rig.fingerprint == released


def test_tuning_and_new_keys_leave_the_fingerprint_alone():
    class Rougher(Winch):
        cogging_n: float = 0.0

    class Later(CableRig):
        winch: Rougher

    rig = load_rig("reference")
    later = Later(**rig.model_dump())
    assert rig.changed({"gains.winch_kp_1_s2": 500.0}).fingerprint == rig.fingerprint
    assert later.fingerprint == rig.fingerprint
    assert later.changed({"winch.cogging_n": 2.0}).fingerprint != rig.fingerprint


def test_the_fingerprint_follows_the_mechanics_and_not_the_load():
    rig = load_rig("reference")
    assert rig.changed({"payload.mass_kg": 50.0, "name": "mine"}).fingerprint == rig.fingerprint
    assert rig.changed({"winch.gear_ratio": 20.0}).fingerprint != rig.fingerprint


@pytest.mark.parametrize("name", rig_names())
def test_mujoco_puts_the_urdf_where_the_pose_says(name):
    rig = load_rig(name)
    tree = ElementTree.fromstring(urdf(rig))
    for link in tree.iter("link"):
        inertial = ElementTree.SubElement(link, "inertial")
        ElementTree.SubElement(inertial, "mass", value="1")
        ElementTree.SubElement(
            inertial, "inertia", ixx="1", iyy="1", izz="1", ixy="0", ixz="0", iyz="0"
        )
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(tree, encoding="unicode"))
    data = mujoco.MjData(model)
    pose = np.array([0.1, -0.2, 0.05, 0.1, -0.15, 0.3])
    joints = joint_positions(rig, pose, np.zeros(len(rig.servo_names)))
    assert len(joints) == model.njnt
    for joint, position in joints.items():
        data.joint(joint).qpos = position
    mujoco.mj_kinematics(model, data)
    base = data.body("base_link")
    if name == "hexapod":
        own_m = rig.platform_joints_m[0]
    else:
        own_m = (*rig.attachments_m[0], rig.rope.height_m)
    np.testing.assert_allclose(
        base.xpos + base.xmat.reshape(3, 3) @ own_m, actuator_lines_m(rig, pose)[0, 1], atol=1e-9
    )


def test_cables_go_from_blue_through_green_to_red():
    rig = load_rig("reference")
    assert [np.argmax(tension_colour(rig, n)) for n in (0, 300, 900)] == [2, 1, 0]
