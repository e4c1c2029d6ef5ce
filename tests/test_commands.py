import csv
import io
import json
import os
import pkgutil
import shutil
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy import signal

from quake_bringup.cli import main


def test_a_run_folder_is_complete_and_its_figure_can_be_recomputed(quake, tmp_path, short_record):
    hostile = tmp_path / "<script>alert(1)$x^$.csv"
    shutil.copy(short_record[0], hostile)
    out = tmp_path / "a run"
    result = quake("play", hostile, *short_record[1:], "--headless", "--seed", 4, "--out", out)
    assert result.status == 0
    assert "simulated" in result.out and str(out / "report.html") in result.out

    run = json.loads((out / "run.json").read_text())
    assert (run["format_version"], run["outcome"], run["seed"]) == (1, "done", 4)
    assert (
        run["rig"]["rope"]["ea_n"] == 250e3 and len(run["source"]["checksums"][hostile.name]) == 64
    )
    rows = list(csv.DictReader((out / "motion.csv").open()))
    kinds = ("target", "measured", "true")
    names = {f"{k}_{p}" for k in kinds for a in "xyz" for p in (f"{a}_m", f"a{a}_m_s2")}
    assert rows[0].keys() == {"t_s", "true_yaw_rad", *names, *(f"tension_{i}_n" for i in "1234")}
    target, true = (
        signal.sosfiltfilt(
            signal.butter(6, 5, fs=200, output="sos"),
            [[float(row[f"{kind}_a{axis}_m_s2"]) for row in rows] for axis in "xyz"],
        )
        for kind in ("target", "true")
    )
    error = json.loads((out / "metrics.json").read_text())["fidelity_error"]
    assert error == pytest.approx(np.linalg.norm(true - target) / np.linalg.norm(target), rel=1e-4)
    page = (out / "report.html").read_text()
    assert (
        "<script" not in page
        and "&lt;script&gt;" in page
        and "http" not in page.replace("base64", "")[:2000]
    )
    with AnyReader([out / "bag"]) as bag:
        assert (
            bag.topics["/servo/state"].msgcount == bag.topics["/imu/data_raw"].msgcount == len(rows)
        )


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["nowhere.AT2"], 2, "nowhere.AT2: no such file"),
        (["sine-beat-x", "--rig", "nowhere"], 2, "no such rig file"),
        (["sine-beat-x", "--scale", "nan"], 2, "the scale is nan"),
        (["sine-beat-x", "--payload-kg", "-1"], 2, "payload.mass_kg"),
        (["sine-beat-x", "--twin", "colour=1"], 2, "the keys are"),
        (["sine-beat-x", "--model", __file__], 2, "not a file that quake wrote"),
        (["sine-beat-x", "--drive", __file__], 2, "not a drive"),
        (["sine-beat-x", "--rig", "hexapod", "--drive-mode", "speed"], 2, "no speed mode"),
        (["sine-beat-x", "--hardware", "real"], 2, "needs --occupant"),
        (["san-fernando-1971"], 3, "The largest --scale that fits is 0.316"),
    ],
)
def test_a_refused_run_says_why_and_leaves_nothing(quake, tmp_path, words, status, cause):
    result = quake("play", *words, "--out", tmp_path / "run")
    assert (result.status, cause in result.err) == (status, True), result.err
    assert not (tmp_path / "run").exists()


def test_a_folder_that_holds_files_is_left_alone(quake, tmp_path):
    (tmp_path / "mine").write_text("kept")
    assert quake("play", "sine-beat-x", "--headless", "--out", tmp_path).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_info_gives_the_record_as_read(quake, tmp_path):
    found = json.loads(
        quake("info", "el-centro-1940", "--json", "--plot", tmp_path / "plot.png").out
    )
    first = found["components"][0]
    assert (first["name"], first["axis"], first["dt_s"], first["samples"]) == (
        "180",
        "y",
        0.01,
        5372,
    )
    assert list(first["psa_m_s2"]) == ["0.2", "0.5", "1", "2", "5", "10"]
    assert (first["pga_m_s2"], first["psa_m_s2"]["1"]) == pytest.approx((2.7537, 4.6074), rel=1e-3)
    assert 5 < found["jma_intensity"] < 5.5 and (tmp_path / "plot.png").stat().st_size
    oblique = json.loads(quake("info", "san-fernando-1971", "--json").out)["components"]
    assert [part["bearing_deg"] for part in oblique] == [164, 254, None]
    assert oblique[0]["pga_m_s2"] == pytest.approx(1.219 * 9.80665, rel=1e-3)
    assert "Rotated '164', '254'" in quake("check", "san-fernando-1971", "--fit").out


def test_check_gives_a_scale_that_is_then_accepted(quake):
    result = quake("check", "el-centro-1940", "--floor", 20, "--storeys", 20, "--json")
    verdict = json.loads(result.out)
    assert (result.status, verdict["fits"]) == (3, False)
    again = quake(
        "check",
        "el-centro-1940",
        "--floor",
        20,
        "--storeys",
        20,
        "--scale",
        verdict["largest_scale"],
    )
    assert again.status == 0


@pytest.mark.parametrize("rig", ["crossed", "hexapod"])
def test_workspace_reports_on_any_rig(quake, tmp_path, rig):
    found = json.loads(
        quake("workspace", "sine-beat-x", "--rig", rig, "--json", "--out", tmp_path).out
    )
    assert found["force_feasible_area_m2"][0] > 0.8
    assert (tmp_path / "report.html").read_text().count("<img") == 2


def test_stewart_fk_lists_the_poses(quake, tmp_path):
    from quake_runs._studies.stewart_paper import JOINTS_6_6_M

    base, platform = JOINTS_6_6_M.tolist()
    (tmp_path / "g.yaml").write_text(f"base_joints_m: {base}\nplatform_joints_m: {platform}")
    words = ["stewart", "fk", tmp_path / "g.yaml", "--json", "--legs"]
    words += [1.096349, 1.483916, 1.555, 1.626315, 1.034874, 0.993706]
    assert len(json.loads(quake(*words, "--all").out)["poses"]) == 8
    (pose,) = json.loads(quake(*words, "--near", 0, 0, 1.05, 0.5, 0.5, 0.5).out)["poses"]
    assert pose["position_m"] + pose["rotvec_rad"] == pytest.approx(
        [0, 0, 1] + [np.pi / 6] * 3, abs=1e-4
    )
    assert np.degrees(pose["rpy_rad"]) == pytest.approx([38.061, 19.074, 38.061], abs=0.01)


def test_the_exported_hexapod_loads_in_mujoco(quake, tmp_path):
    assert quake("export", "mjcf", "--rig", "hexapod", "--out", tmp_path / "model.xml").status == 0
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "model.xml"))
    assert model.body_mass.sum() == pytest.approx(1150 + 6 * (85 + 22))


def test_every_command_has_help_with_an_example(capsys):
    from quake_bringup.cli import _COMMANDS

    for name in _COMMANDS:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        assert f"Example:\n  quake {name}" in capsys.readouterr().out


def test_every_command_module_is_in_the_table():
    from quake_bringup import cli, commands

    assert {module.name for module in pkgutil.iter_modules(commands.__path__)} == {*cli._COMMANDS}


def test_output_that_nobody_reads_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "quake_bringup", "list"]
    ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_a_run_reads_its_rig_file_once(quake, tmp_path, short_record, monkeypatch):
    from quake_description import loading

    read, read_yaml = [], loading.read_yaml
    monkeypatch.setattr(loading, "read_yaml", lambda path: read.append(path) or read_yaml(path))
    assert quake("play", *short_record, "--fit", "--headless", "--out", tmp_path).status == 0
    assert [path.name for path in read] == ["reference.yaml"]


def test_gcode_read_back_by_another_parser_gives_the_target(quake, tmp_path, short_record):
    import pygcode
    from scipy.optimize import least_squares

    from quake_description.loading import load_rig
    from quake_seismic.sources import SourceOptions, load_source

    hostile = shutil.copy(short_record[0], tmp_path / "a)\nG0 X999 (.csv")
    assert (
        quake("export", "gcode", hostile, *short_record[1:], "--out", tmp_path / "m.nc").status == 0
    )
    rig, time_s, path, modes = load_rig("reference"), 0.0, [], set()

    def lengths_m(xy_m):
        return np.linalg.norm(rig.anchors_m - rig.attachments_m - xy_m, axis=1)

    for line in (tmp_path / "m.nc").read_text().splitlines():
        words = pygcode.Line(line).block.words
        modes |= {str(word) for word in words if word.letter == "G"}
        value = {word.letter: word.value for word in words}
        time_s += 60 / value["F"] if "F" in value else value.get("P", 0)
        if "F" in value:
            wanted_m = lengths_m(0) - np.array([value[axis] for axis in "XYAB"]) / 1000
            xy_m = least_squares(lambda xy, m=wanted_m: lengths_m(xy) - m, (0, 0)).x
            path.append((time_s, *xy_m, value["Z"] / 1000))
    target = load_source([hostile], SourceOptions(low_hz=0.3)).motion(0.005, (0.1, 5))
    times_s, *axes = np.transpose(path)
    assert modes == {"G21", "G90", "G64", "G93", "G01", "G04", "G94"}
    assert time_s == pytest.approx(target.duration_s)
    for column, found_m in enumerate(axes):
        assert (
            np.abs(np.interp(target.times_s, times_s, found_m) - target.pose[:, column]).max()
            < 1e-4
        )


def test_a_terminal_that_shows_only_ascii_gets_the_whole_answer(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", terminal)
    assert main(["check", "sine-beat-x"]) == 0
    assert b"m/s?" in terminal.buffer.getvalue()
