"""The occupant's limit, from the check to the report, and every way of getting a motion in."""

import io
import json
import re

import numpy as np
import pytest

from quake_control import _trips
from quake_control._consistency import AT_HOME, inconsistency
from quake_control.drive import Drive, DriveHeader
from quake_control.limits import Limits
from quake_control.model import Model
from quake_control.plan import Request, make_plan
from quake_description.errors import LimitError
from quake_description.loading import load_rig
from quake_description.log import stack
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_runs.headless import Simulation
from quake_seismic.conditioning import condition
from quake_seismic.fidelity import low_passed
from quake_seismic.motion import Motion, eased
from quake_seismic.record import Component, Record

STANDING = ["--fit", "--trim", "--headless", "--drive-mode=speed", "--occupant=standing"]
OVERLOADED = ["--twin=payload_kg=200", "--twin=rider=rigid", "--twin=cable_ea_n=60e3"]
TOO_HEAVY = ["san-fernando-1971", *STANDING, "--rig=crossed", *OVERLOADED]


def true_peak_m_s2(folder):
    from scipy.signal import butter, sosfiltfilt

    table = np.genfromtxt(folder / "motion.csv", delimiter=",", names=True)
    sections = butter(6, 5, fs=1 / table["t_s"][1], output="sos")
    smooth = [sosfiltfilt(sections, table[f"true_a{axis}_m_s2"]) for axis in "xyz"]
    return np.linalg.norm(smooth, axis=0).max()


@pytest.mark.parametrize("trips", [True, False], ids=["tripped", "unseen by the supervisor"])
def test_an_excess_stands_in_the_outcome_the_metrics_and_the_report(
    quake, tmp_path, monkeypatch, trips
):
    if not trips:
        monkeypatch.setattr(_trips.OverTheLimit, "check", lambda *_: None)
    result = quake("play", *TOO_HEAVY, "--out", tmp_path / "run")
    assert (result.status, "passed the standing occupant's limit" in result.out) == (4, trips)
    assert quake("report", tmp_path / "run" / "bag", "--out", tmp_path / "again").status == 0
    for folder in (tmp_path / "run", tmp_path / "again"):
        metrics = json.loads((folder / "metrics.json").read_text())
        peak_m_s2 = metrics["felt_peak_m_s2"]
        assert peak_m_s2 == pytest.approx(true_peak_m_s2(folder), rel=0.01) and peak_m_s2 > 1
        assert metrics["occupant_excess_m_s2"] == pytest.approx(peak_m_s2 - 1)
        said = f"the standing rider felt {peak_m_s2:.3f} m/s² on the deck"
        assert (metrics["outcome"], metrics["message"].count(said)) == ("fault", 1)
        assert said in result.out and said in (folder / "report.html").read_text().split("<h2")[0]


@pytest.mark.parametrize(
    ("source", "options", "released_scale"),
    [
        ("san-fernando-1971", [], 0.284),
        ("el-centro-1940", ["--drive-mode=speed"], 0.797),
        ("san-fernando-1971", ["--law=paper"], 0.284),
        ("el-centro-1940", ["--law=paper"], 0.794),
        ("loma-prieta-1989", [*STANDING, "--law=paper"], 0),
        ("loma-prieta-1989", [*STANDING, "--law=paper", "--rig=crossed", "--twin=matched=1"], 0),
    ],
)
def test_fitting_leaves_room_for_the_laws_error(quake, tmp_path, source, options, released_scale):
    result = quake("play", source, "--fit", "--trim", "--headless", *options, "--out", tmp_path)
    limit_m_s2 = 1.0 if "--occupant=standing" in options else 2.5
    assert result.status == 0 and 0.4 * limit_m_s2 < true_peak_m_s2(tmp_path) < limit_m_s2
    scale = json.loads((tmp_path / "run.json").read_text())["source"]["scale"]
    assert scale >= 0.8 * released_scale


def test_the_jolt_ratio_is_optional_and_cannot_widen_the_limit(quake, tmp_path):
    for ratio in ("null", "3.0"):
        (rig := tmp_path / "rig.yaml").write_text(
            f"extends: crossed\ntrips: {{acceleration_ratio: {ratio}}}"
        )
        result = quake("play", *TOO_HEAVY, "--rig", rig, "--out", tmp_path / ratio)
        assert (result.status, "occupant's limit of 1 m/s²" in result.out) == (4, True)


def sine(axis, amplitude, hz):
    times_s, i_omega = np.arange(0, max(8, 8 / hz), 0.005), 2j * np.pi * hz
    states = np.zeros((times_s.size, 3, 6))
    waves = np.outer(np.exp(i_omega * times_s), i_omega ** np.arange(3)).imag
    states[:, :, axis] = amplitude * waves
    return Motion("sine", 0.005, eased(states, 0.005, times_s[-1] / 2.5))


@pytest.mark.parametrize(("axis", "degrees", "hz"), [(4, 19, 0.2), (4, 3, 2), (3, 1, 0.5)])
def test_a_tilt_counts_with_gravity_and_the_swing_of_the_head(axis, degrees, hz):
    motion, rig = sine(axis, np.radians(degrees), hz), load_rig("hexapod")
    for occupant, head_m in (("standing", 1.74), ("seated", 1.34)):
        usages = {usage.name: usage for usage in Limits(rig, occupant).usage(motion)}
        felt = usages[f"acceleration for a {occupant} occupant"]
        expected_m_s2 = np.radians(degrees) * (9.81 + head_m * (2 * np.pi * hz) ** 2)
        assert felt.value == pytest.approx(expected_m_s2, rel=0.02)
        if expected_m_s2 > felt.allowed:
            with pytest.raises(LimitError, match=f"a {occupant} occupant"):
                Limits(rig, occupant).require(motion)


def test_a_tilting_motion_that_is_fitted_can_be_stopped_anywhere_within_the_limit(tmp_path):
    times_s = np.arange(0, 8, 0.01)
    wave = np.sin(0.6 * np.pi * times_s) * np.sin(np.pi * times_s / 8) ** 2
    table = np.column_stack([times_s, 0.1 * wave, 9 * wave])
    np.savetxt(tmp_path / "tilt", table, header="t x[m] pitch[deg]")
    options = RunOptions("hexapod", occupant="standing")
    plan = make_plan(Request((str(tmp_path / "tilt"),), fit_by="scale"), options)
    for stop_s in (7.25, 7.75, 8.25, 8.75):
        _, info = Simulation(options).play(plan, lambda now_s, at_s=stop_s: now_s >= at_s)
        assert (info.outcome, info.message) == ("stopped", "stopped by the operator")


def test_with_no_speed_allowed_at_an_end_stop_the_worst_stop_fits_in_the_travel(quake, rig_file):
    said = quake("check", "sine-beat-xy", "--drive-mode=speed").out
    assert re.search(r"A fault at 5\.\d s could carry the platform into an end stop, at up", said)
    strict = "sine-beat-xy", "--drive-mode=speed", "--rig", rig_file({"limits.end_stop_m_s": 0.0})
    refused = quake("check", *strict)
    assert (refused.status, "speed at an end stop after a fault is" in refused.err) == (3, True)
    fitted = quake("check", *strict, "--fit")
    assert (fitted.status, "could carry" in fitted.out) == (0, False)
    assert quake("check", *strict, "--occupant=specimen").status == 0


def test_a_motion_at_the_very_limit_is_warned_of(quake):
    said = [quake("check", "el-centro-1940", "--scale", scale).out for scale in (0.86, 0.88)]
    assert ["own error may trip it" in each for each in said] == [False, True]


@pytest.mark.parametrize("tick_s", [0.005, 0.02])
def test_motions_that_agree_with_themselves_pass(tick_s):
    """Noise up to the widest band, and steps of acceleration between the ticks."""
    noise = np.random.default_rng(0).normal(size=3000)
    record = Record("noise", (Component("x", "x", 0.002, noise),))
    rough = condition(record, tick_s, (0.1, 0.25 / tick_s))
    assert not inconsistency(
        rough.scaled(10 / rough.peak_acceleration_m_s2).states, tick_s, AT_HOME
    )
    for start_s in np.linspace(0.1, 0.1 + tick_s, 7):
        since_s = np.maximum(np.arange(50) * tick_s - start_s, 0)
        states = np.zeros((50, 3, 6))
        states[:, :, 0] = 2.5 * np.column_stack([since_s**2 / 2, since_s, since_s > 0])
        assert not inconsistency(states, tick_s, AT_HOME)


def spoiled(states, how):
    states = states.copy()
    if how == "a step in the pose":
        states[300:500, 0, 0] += 0.04
    elif how == "a small step in height":
        states[300:500, 0, 2] += 1e-4
    elif how == "one wrong velocity":
        states[400, 1, 0] += 0.1
    elif how == "a chattering acceleration":
        states[300:500, 2, 0] += 0.3 * (-1) ** np.arange(200)
    elif how == "no velocity":
        states[:, 1] = 0
    elif how == "half the acceleration":
        states[:, 2] /= 2
    return states


SPOILS = ["a step in the pose", "a small step in height", "no velocity", "half the acceleration"]
SPOILS += ["one wrong velocity", "a chattering acceleration"]


@pytest.mark.parametrize("how", SPOILS)
@pytest.mark.parametrize("which", [0, 1], ids=["target", "drive"])
def test_a_drive_file_that_disagrees_with_itself_is_refused(quake, tmp_path, which, how):
    options = RunOptions()
    plan, rig = make_plan(Request(("sine-beat-x",), 0.5), options), options.stated_rig
    states = plan.states
    states[which] = spoiled(states[which], how)
    header = DriveHeader(
        tick_s=0.005, payload_range_kg=None, learning_errors=[], source=plan.info.source
    )
    named = {"rig_name": rig.name, "rig_fingerprint": rig.fingerprint}
    model = Model(**named, law="default", drive_mode="torque", parameters={})
    Drive(header, model, states).save(tmp_path / "drive.npz")
    for command in (["check"], ["play", "--headless", "--out", tmp_path / "run"]):
        result = quake(*command, "--drive", tmp_path / "drive.npz")
        assert result.status == 3 and re.search("disagree in [xz] at ", result.err), result.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("how", [*SPOILS, "a start away from home", "too hard", "nothing"])
def test_a_stream_of_setpoints_is_checked_stretch_by_stretch(how):
    rig = Simulation(RunOptions(occupant="standing"))
    states = make_plan(Request(("sine-beat-x",), 0.6 if how == "too hard" else 0.4), RunOptions())
    states = spoiled(states.target.states, how)
    states[:, 0, 1] += 0.04 * (how == "a start away from home")
    rig.supervisor.arm()
    truths = []
    for first in range(0, len(states) + 400, 50):  # each step above falls between two stretches
        if first < len(states):
            rows = np.stack([states[first : first + 50]] * 2)
            rig.controller._receive(1, first, rows, last=first + 50 >= len(states))
        truths += [rig.tick()[4] for _ in range(50 * (first > 200))]
    cause = {"nothing": "^$", "too hard": "a standing occupant is 1"}.get(how, "disagree")
    assert re.search(cause, rig.controller.reference.stop_cause)
    felt_m_s2 = np.linalg.norm(low_passed(stack(truths).acceleration[:, :3], 0.005), axis=1)
    assert felt_m_s2.max() < 1 and rig.supervisor.status.mode == Mode.ARMED


@pytest.mark.parametrize(
    ("typed", "at_a_terminal", "goes_on"),
    [
        ("arm\n", True, True),
        (" ARM\n", True, True),
        ("y\n", True, False),
        ("\n", True, False),
        ("", True, False),
        ("arm\n", False, False),
    ],
)
def test_real_hardware_moves_only_after_arm_is_typed(
    quake, tmp_path, monkeypatch, typed, at_a_terminal, goes_on
):
    class StartedError(Exception):
        pass

    def start(*_, **__):
        raise StartedError

    keyboard = io.StringIO(typed)
    keyboard.isatty = lambda: at_a_terminal
    monkeypatch.setattr("sys.stdin", keyboard)
    monkeypatch.setattr("quake_bringup.running.Runner.run", start)  # no device is ever opened
    words = "play", "sine-beat-x", "--hardware=real", "--occupant=seated", "--out", tmp_path / "run"
    if goes_on:
        with pytest.raises(StartedError):
            quake(*words)
    else:
        result = quake(*words)
        assert (result.status, "needs 'arm' typed" in result.err) == (3, True)
