"""A structural lab's test: its verdict, its specimen's sensors and its report."""

import html
import json
import re
import shlex
import shutil
import tomllib
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from scipy import io, signal

from quake_bringup.cli import main
from quake_description._version import RELEASE
from quake_runs._bags.log import read_run

ROOT = Path(__file__).parent.parent
SPECIMEN = shlex.split("--occupant specimen --headless --twin specimen_kg=30 --twin specimen_hz=2")
SWEEP = shlex.split("sweep --level 0.3 --band 1 3 --duration 8")
G = 9.80665


def text_of(folder):
    page = (folder / "report.html").read_text().partition("</style>")[2]
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def motion_of(folder):
    return np.genfromtxt(folder / "motion.csv", delimiter=",", names=True)


def response_m_s2(acceleration, times_s, frequency_hz, damping):
    """An oscillator's pseudo-acceleration and its absolute acceleration, by SciPy."""
    omega = 2 * np.pi * frequency_hz
    poles = [1, 2 * damping * omega, omega**2]
    return [signal.lsim((top, poles), acceleration, times_s)[1] for top in (poles[2:], poles[1:])]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept") / "run"
    sheet = "--operator", "A. <b>Tester</b>", "--specimen", "=frame & wall", "--mat"
    assert main(["play", *SWEEP, *SPECIMEN, *sheet, "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def its_spectrum(swept):
    """That of the sweep's target, by SciPy, at every twelfth of an octave."""
    motion, path = motion_of(swept), swept.parent / "required.csv"
    frequencies_hz = np.append(2 ** (np.arange(20) / 12), 3)
    target = motion["target_ax_m_s2"], motion["t_s"]
    sa_g = [np.abs(response_m_s2(*target, hz, 0.05)[0]).max() / G for hz in frequencies_hz]
    table = np.column_stack([1 / frequencies_hz, sa_g])
    np.savetxt(path, table, delimiter=",", header="period_s,sa_g", comments="")
    return path


def test_the_manuals_test_runs_on_another_labs_table(shared, quake, tmp_path, monkeypatch):
    (steps,) = re.findall(r"```shell\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.S)
    steps = steps.replace("$test", re.search(r'^test="(.*)"', steps, re.M)[1])
    steps = steps.replace("--rig lab", f"--rig {shared / 'rigs/no-lift.yaml'}")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for step in re.findall(r"^quake (.*)", steps, re.M):
        result = quake(*shlex.split(step))
        assert result.status == 0, (step, result.err)

    before, _, _, full, after = metrics_of(tmp_path / "runs/report").values()
    assert full["verdict"]["passed"]
    assert before["modes"][0]["frequency_hz"] == pytest.approx(2.5, rel=0.01)
    assert after["modes"][0]["frequency_hz"] == pytest.approx(2.3, rel=0.01)
    opening = text_of(tmp_path / "runs/report").partition("The test")[0]
    assert re.search(r"PASS.*2\.50\d* Hz.*2\.30\d* Hz", opening, re.S)
    assert io.loadmat(tmp_path / "runs/report/results.mat").keys() >= set("ABCDE")


def test_the_twins_accelerometer_reads_what_an_oscillator_on_its_deck_would(swept):
    motion = motion_of(swept)
    _, wanted = response_m_s2(motion["true_ax_m_s2"], motion["t_s"], 2.0, 0.02)
    assert np.linalg.norm(motion["specimen_ax_m_s2"] - wanted) < 0.03 * np.linalg.norm(wanted)
    assert np.abs(motion["specimen_az_m_s2"]).max() < 0.1
    from_the_bag = read_run(swept / "bag")[0].accelerometers["specimen"]
    np.testing.assert_allclose(from_the_bag[:, 0], motion["specimen_ax_m_s2"], atol=1e-6)


def test_so_does_the_hexapods(quake, tmp_path):
    words = *SWEEP[:-1], 4, *SPECIMEN, "--along", "y", "--rig", "hexapod", "--payload-kg", 100
    assert quake("play", *words, "--out", tmp_path).status == 0
    motion = motion_of(tmp_path)
    _, wanted = response_m_s2(motion["true_ay_m_s2"], motion["t_s"], 2.0, 0.02)
    assert np.linalg.norm(motion["specimen_ay_m_s2"] - wanted) < 0.05 * np.linalg.norm(wanted)


def test_the_verdict_is_of_each_frequency_within_the_users_tolerance(
    swept, its_spectrum, quake, tmp_path
):
    def verdict(name, *words):
        assert quake(*words, "--spectrum", its_spectrum, "--out", tmp_path / name).status == 0
        return metrics_of(tmp_path / name)["verdict"]

    met, motion = verdict("met", "report", swept), motion_of(swept)
    assert met["passed"] and list(met["ratios"]) == ["x"] and len(met["frequencies_hz"]) == 21
    psa, _ = response_m_s2(motion["true_ax_m_s2"], motion["t_s"], 2.0, 0.05)
    assert met["achieved_m_s2"]["x"][12] == pytest.approx(np.abs(psa).max(), rel=0.002)
    assert not verdict("narrow", "report", swept, "--tolerance", 0.9999, 1.0001)["passed"]

    weak = verdict("weak", "play", *SWEEP, *SPECIMEN, "--scale", 0.7)
    assert not weak["passed"] and np.allclose(weak["ratios"]["x"], 0.7, atol=0.07)
    said = text_of(tmp_path / "weak")
    assert said.index("FAIL") < said.index("Date") and "The target itself is outside" in said
    assert verdict("wide", "report", tmp_path / "weak", "--tolerance", 0.5, 1.3)["passed"]


def test_a_run_that_was_cut_short_never_passes(swept, its_spectrum, quake, tmp_path):
    shutil.copytree(swept, tmp_path / "run")
    info = json.loads((swept / "run.json").read_text()) | {"outcome": "fault", "message": "slack"}
    (tmp_path / "run/run.json").write_text(json.dumps(info))
    said = quake("report", tmp_path / "run", "--spectrum", its_spectrum, "--out", tmp_path / "out")
    assert "FAIL. The run was not played and recorded whole" in said.out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--tolerance", 0.9, 1.3], "Give --spectrum"),
        (["--spectrum", "nowhere.csv"], "no such file"),
        (["--spectrum", "ITS", "--tolerance", 1.3, 0.9], "two rising ratios"),
        (["--spectrum", "ITS", "--band", 4, 5], "outside the band"),
        (["--operator", "x" * 201], "at most 200"),
    ],
)
def test_a_bad_sheet_is_refused_before_anything_moves(words, said, its_spectrum, quake, tmp_path):
    words = [its_spectrum if word == "ITS" else word for word in words]
    result = quake("play", *SWEEP, *SPECIMEN, *words, "--out", tmp_path / "run")
    assert (result.status, said in result.err) == (2, True), result
    assert not (tmp_path / "run").exists()


def test_a_signal_is_checked_like_any_motion(quake):
    for words in (
        ("sweep", "--band", 0.1, 1, "--level", 2),
        ("sine", "--frequency", 8, "--level", 4),
    ):
        result = quake("check", *words, "--duration", 20)
        assert (result.status, "The largest --scale" in result.err) == (3, True), result


def test_fidelity_and_the_spectrum_check_follow_the_band(swept):
    motion, metrics = motion_of(swept), metrics_of(swept)
    sections = signal.butter(6, 3.0, fs=200, output="sos")
    target, true = (
        signal.sosfiltfilt(sections, [motion[f"{name}_a{axis}_m_s2"] for axis in "xyz"])
        for name in ("target", "true")
    )
    error = np.linalg.norm(true - target) / np.linalg.norm(target)
    assert metrics["fidelity_error"] == pytest.approx(error, rel=1e-3)
    assert metrics["spectrum_periods_s"] == pytest.approx([1.25 / 3, 1])
    periods_s = np.array(metrics["target"]["periods_s"])
    ratios = np.divide(*(metrics[name]["psa_m_s2"]["x"] for name in ("achieved", "target")))
    within = ratios[(periods_s > 1.25 / 3) & (periods_s < 1.001)]
    assert metrics["spectrum_ratio"] == pytest.approx([within.min(), within.max()])
    assert "Peak acceleration error, low-passed" in text_of(swept)


def test_the_report_opens_with_the_verdict_and_says_which_test_it_was(swept):
    said, info = text_of(swept), json.loads((swept / "run.json").read_text())
    assert abs(datetime.fromisoformat(info["date"]).timestamp() - swept.stat().st_mtime) < 600
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert version == RELEASE
    in_order = "Verdict", info["date"][:10], "A. <b>Tester</b>", "=frame & wall", "80 kg"
    places = [said.index(words) for words in (*in_order, f"quake {version}", "Result")]
    assert places == sorted(places)
    assert "<b>" not in (swept / "report.html").read_text()


def test_the_mat_file_holds_the_motion_and_the_metrics(swept):
    saved, motion = io.loadmat(swept / "results.mat", simplify_cells=True), motion_of(swept)
    for name in motion.dtype.names:
        np.testing.assert_allclose(saved[name], motion[name], rtol=1e-8, atol=1e-12)
    assert saved["metrics"]["fidelity_error"] == metrics_of(swept)["fidelity_error"]
    assert np.isnan(saved["metrics"]["felt_peak_m_s2"])
    assert saved["run"]["sheet"]["specimen"] == "=frame & wall"
