"""Margins against closed forms and the twin, and `quake tune`."""

import json

import numpy as np
import pytest

from quake_control import _loop, _margins
from quake_control.plan import Request, make_plan
from quake_description import _fingerprint
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_runs.headless import Simulation
from quake_seismic.fidelity import score


@pytest.mark.parametrize("gain", [0.1, 0.5, 0.9, 1.1])
def test_a_delayed_integrator_has_its_closed_form_margins(gain):
    """L = k/(z·(z − 1)) crosses 1 at θ = 2·asin(k/2), with the phase −π/2 − 3θ/2."""
    plant = _loop.sampled(np.zeros((1, 1)), np.array([[100.0]]), np.ones((2, 1)), 0.01)
    feedback = _loop.Feedback(np.array([[-gain]]), np.ones(1)).late(1)
    turn_rad = 2 * np.arcsin(gain / 2)
    spare_rad = np.pi / 2 - 1.5 * turn_rad
    expected = -20 * np.log10(gain), np.degrees(spare_rad), 0.01 * spare_rad / turn_rad
    assert _loop.margins(plant, feedback) == pytest.approx(np.maximum(expected, 0), rel=0.01)
    largest = np.abs(np.roots([1, -1, gain])).max()
    assert _loop.growth_rate_1_s(plant, feedback) == pytest.approx(np.log(largest) / 0.01)


@pytest.mark.parametrize(
    ("rig", "more_ticks"), [("reference", 1), ("reference", 2), ("crossed", 1)]
)
def test_the_delay_margin_is_where_the_twin_goes_unstable(rig, more_ticks):
    late = RunOptions(rig, twin=("draw=1", f"delay_ticks={1 + more_ticks}"))
    margin_ticks = _margins.margins(late.stated_rig, late).delay_s / late.tick_s
    simulation = Simulation(late)
    _, info = simulation.play(make_plan(Request(("sine-beat-x",), 0.5), late))
    tensions_n = [simulation.tick()[4].tensions_n for _ in range(400)]
    is_calm = info.outcome == "done" and np.ptp(tensions_n[200:], axis=0).max() < 5
    assert is_calm == (more_ticks < margin_ticks)


@pytest.mark.parametrize("rig", ["reference", "crossed", "hexapod"])
def test_the_built_in_rigs_have_their_margins(quake, rig):
    assert "margin" not in quake("check", "sine-beat-x", "--rig", rig).out


def test_check_and_play_warn_of_the_gains_of_the_first_release(quake, rig_file, tmp_path):
    rig = rig_file({"gains": dict(_fingerprint._CABLE_GAINS)})
    for words in (["check"], ["play", "--headless", "--out", tmp_path / "run"]):
        result = quake(*words, "sine-beat-x", "--rig", rig)
        assert result.status == 0
        assert "a delay margin of 4.6 ms, where 5 ms is the least. `quake tune`" in result.out


def test_a_soft_rig_is_tuned_and_its_file_keeps_the_rest(quake, tmp_path):
    (tmp_path / "base.yaml").write_text("extends: reference\nrope: {ea_n: 50e3}\n")
    own = "# Our läb\nextends: base.yaml\nname: 'no'  # measured\n"
    (tmp_path / "soft.yaml").write_text(own, encoding="utf-16", newline="\r\n")
    out = tmp_path / "new" / "tuned.yaml"
    result = quake("tune", "--rig", tmp_path / "soft.yaml", "--out", out, "--json")
    said, soft, tuned = json.loads(result.out), load_rig(tmp_path / "soft.yaml"), load_rig(out)
    assert tuned == soft.changed({f"gains.{k}": v for k, v in said["gains"].items()}) != soft
    assert "# Our läb" in out.read_text("utf-8") and tuned.fingerprint == soft.fingerprint
    for margins in said["margins"].values():
        assert margins["gain_db"] > 4 and margins["phase_deg"] > 25 and margins["delay_s"] > 0.005

    options = RunOptions(str(out))
    log, info = Simulation(options).play(
        make_plan(Request(("el-centro-1940",), fit_by="scale"), options)
    )
    fidelity = score(log.target.acceleration, log.truth.acceleration, log.tick_s)
    assert info.outcome == "done" and fidelity.error < 0.10

    before = out.read_bytes()
    again = quake("tune", "--rig", out, "--out", out)
    assert (again.status, "never overwritten" in again.err, out.read_bytes()) == (2, True, before)


def test_tuning_makes_an_unstable_hexapod_play(quake, rig_file, tmp_path):
    slow = rig_file({"loop.torque_rate_hz": 100.0, "loop.delay_ticks": 3}, "hexapod")
    refused = quake("check", "sine-beat-z", "--rig", slow)
    assert (refused.status, "Run `quake tune`" in refused.err) == (3, True)
    assert "unstable" in quake("tune", "--rig", slow, "--out", tmp_path / "tuned.yaml").out
    words = "sine-beat-z", "--rig", tmp_path / "tuned.yaml", "--headless", "--out", tmp_path / "run"
    played = quake("play", *words)
    assert (played.status, "margin" in played.out) == (0, False)


@pytest.mark.parametrize("law", ["default", "paper"])
def test_a_late_imu_does_not_upset_a_hexapod(law):
    options = RunOptions("hexapod", law=law, twin=("imu_delay_s=0.014",))
    log, info = Simulation(options).play(make_plan(Request(("sine-beat-x",), 0.5), options))
    assert info.outcome == "done" and np.abs(log.truth.acceleration[-100:, :3]).max() < 0.5
