"""The whole loop, headless, judged on the twin's true motion."""

import json

import numpy as np
import pytest

from quake_control.mechanism import mechanism
from quake_control.plan import Request, make_plan
from quake_description.options import RunOptions
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run
from quake_seismic.fidelity import score

MISMATCH = ["--twin=payload_kg=112", "--twin=cable_ea_n=150e3", "--twin=floor_friction=0.028"]


def played(source, **options):
    options = RunOptions(**options)
    log, info = Simulation(options).play(make_plan(Request((source,), fit_by="scale"), options))
    assert info.outcome == "done"
    return log, info


def fidelity(log):
    return score(log.target.acceleration, log.truth.acceleration, log.tick_s)


@pytest.mark.parametrize("law", ["default", "paper"])
@pytest.mark.parametrize("source", ["sine-beat-x", "sine-beat-xy", "sine-beat-z"])
def test_the_sine_beats_stay_taut_and_within_5_mm(source, law):
    log, info = played(source, law=law, twin=("matched=1",) * (law == "paper"))
    assert info.source.scale == 1
    assert log.truth.tensions_n.min() > 100
    assert np.linalg.norm((log.truth.pose - log.target.pose)[:, :3], axis=1).max() < 0.005
    assert law == "paper" or fidelity(log).error < 0.04


@pytest.mark.parametrize("source", ["san-fernando-1971", "el-centro-1940"])
def test_the_first_run_of_a_record_beats_the_papers_law(source):
    ours, papers = (fidelity(played(source, law=law)[0]) for law in ("default", "paper"))
    assert ours.error < min(0.10, papers.error / 2)
    assert ours.unfiltered_error < papers.unfiltered_error


@pytest.mark.parametrize(
    "options", [{"rig": "hexapod"}, {"rig": "crossed"}, {"drive_mode": "speed"}]
)
def test_the_other_rigs_and_modes_play_san_fernando(options):
    log, info = played("san-fernando-1971", **options)
    assert measure_run(log, info).fidelity_error < 0.05
    assert np.abs(log.measured.pose - log.truth.pose)[:, :3].max() < 0.0005


def test_a_rig_with_three_uneven_cables_plays(rig_file):
    anchors = [(1.8, 0.2), (-1.0, 1.6), (-0.9, -1.7)]
    cables = [{"anchor_m": a, "attachment_m": (0.2 * a[0], 0.2 * a[1])} for a in anchors]
    log, _ = played("sine-beat-xy", rig=rig_file({"cables": cables, "devices": None}))
    assert fidelity(log).error < 0.04


def test_a_hexapod_follows_rotation_columns(tmp_path):
    times_s = np.arange(600) * 0.01
    wave = np.sin(np.pi * times_s) * np.sin(np.pi * times_s / 6) ** 2
    table = np.column_stack([times_s, 0.05 * wave, 4 * wave, -3 * wave, 5 * wave])
    np.savetxt(tmp_path / "turn", table, header="t x[m] roll[deg] pitch[deg] yaw[deg]")
    log, _ = played(str(tmp_path / "turn"), rig="hexapod")
    assert np.degrees(np.abs(log.truth.pose[:, 5]).max()) == pytest.approx(5 * wave.max(), rel=0.03)
    assert np.degrees(np.abs(log.truth.pose - log.target.pose)[:, 3:].max()) < 0.05


def test_yaw_is_predicted_and_warned_of_and_crossed_cables_hold_it(quake):
    off_centre = ("payload_offset_m=0.2", "rider=rigid")
    yaw_deg = {
        rig: np.degrees(
            np.abs(played("el-centro-1940", rig=rig, twin=off_centre)[0].truth.pose[:, 5]).max()
        )
        for rig in ("reference", "crossed")
    }
    said = quake("check", "el-centro-1940", "--fit", *(f"--twin={c}" for c in off_centre)).out
    assert float(said.partition("yaw by about ")[2].partition("°")[0]) == pytest.approx(
        yaw_deg["reference"], rel=0.2
    )
    assert yaw_deg["crossed"] < yaw_deg["reference"] / 5


@pytest.mark.parametrize(("rate_hz", "stable"), [(200.0, True), (150.0, True), (70.0, False)])
def test_the_stability_check_agrees_with_the_twin(rig_file, rate_hz, stable, monkeypatch):
    options = RunOptions(rig=rig_file({"loop.torque_rate_hz": rate_hz}), twin=("matched=1",))
    assert (
        mechanism(options.stated_rig).growth_rate_1_s("default", "torque", 1 / rate_hz) < 0
    ) == stable
    monkeypatch.setattr("quake_control.supervisor.require_stable", lambda *_: None)
    log, info = Simulation(options).play(make_plan(Request(("sine-beat-x",)), options))
    assert (info.outcome == "done" and fidelity(log).unfiltered_error < 0.1) == stable


def test_torque_mode_refuses_a_slow_loop_and_says_why(quake, rig_file, tmp_path):
    slow = rig_file({"loop.torque_rate_hz": 50.0})
    result = quake("play", "sine-beat-x", "--rig", slow, "--out", tmp_path / "run")
    assert result.status == 3
    assert "unstable at 50 Hz" in result.err and "--drive-mode speed" in result.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("mode", ["torque", "speed"])
def test_learning_identifies_a_mismatched_rig_and_reaches_3_percent(quake, tmp_path, mode):
    common = ["el-centro-1940", "--fit", "--trim", "--headless", *MISMATCH]
    assert (
        quake("learn", *common, "--drive-mode", mode, "--runs", 3, "--out", tmp_path / "L").status
        == 0
    )
    model = json.loads((tmp_path / "L/identify/model.json").read_text())
    true = {"payload.mass_kg": 112, "rope.ea_n": 150e3, "platform.floor_friction": 0.028}
    for key, value in (true | {"loop.delay_ticks": 1}).items():
        assert model["parameters"][key] == pytest.approx(value, rel=0.05), key
    running_n = model["parameters"]["winch.dry_friction_n"]
    running_n += 300 * model["parameters"]["winch.gear_loss"]
    assert running_n == pytest.approx(25 + 300 * 0.06, rel=0.05)
    metrics = json.loads((tmp_path / "L/final/metrics.json").read_text())
    assert metrics["fidelity_error"] < 0.03
    assert 0.9 < metrics["spectrum_ratio"][0] < metrics["spectrum_ratio"][1] < 1.1
    intensities = [
        metrics[which]["intensities"]["jma_intensity"] for which in ("target", "achieved")
    ]
    assert intensities[1] == pytest.approx(intensities[0], abs=0.1)

    drive = ["--drive", tmp_path / "L/drive.npz"]
    assert quake("check", *common, *drive).status == 0
    for words, status, cause in (
        ([*common, "--payload-kg", 60], 3, "learned for a payload of"),
        (["--headless"], 3, "today's is 80 kg"),
        ([*common, "--occupant", "standing"], 3, "standing occupant"),
        ([*common, "--rig", "crossed"], 2, "another rig"),
        (["sine-beat-x", *MISMATCH], 2, "learned for el-centro-1940"),
    ):
        result = quake("play", *words, *drive, "--out", tmp_path / "refused")
        assert (result.status, cause in result.err) == (status, True), result.err
    if mode == "speed":
        assert quake("play", *common, *drive, "--seed", 5, "--out", tmp_path / "again").status == 0
        again = json.loads((tmp_path / "again/metrics.json").read_text())
        assert again["fidelity_error"] == pytest.approx(metrics["fidelity_error"], rel=0.2)
        assert again["target"] == metrics["target"]


def test_learning_keeps_the_best_drive_when_the_error_grows(quake, tmp_path, short_record):
    speed = ["--headless", "--drive-mode", "speed"]
    quake("identify", *speed, "--out", tmp_path / "M")
    model = json.loads((tmp_path / "M/model.json").read_text())
    for response in model["responses"].values():
        response["phase_rad"] = [np.pi] * len(response["phase_rad"])
    (tmp_path / "wrong.json").write_text(json.dumps(model))
    result = quake(
        "learn", *short_record, *speed, "--model", tmp_path / "wrong.json", "--out", tmp_path / "L"
    )
    assert (result.status, "The error grew" in result.out) == (0, True)
    target, drive = np.load(tmp_path / "L/drive.npz")["states"]
    np.testing.assert_array_equal(drive, target)


@pytest.mark.parametrize("words", [["identify"], ["learn", "sine-beat-x"]])
def test_nobody_rides_while_real_hardware_is_tuned(quake, tmp_path, words):
    result = quake(*words, "--hardware", "real", "--occupant", "seated", "--out", tmp_path / "out")
    assert (result.status, "nobody may be aboard" in result.err) == (3, True)
