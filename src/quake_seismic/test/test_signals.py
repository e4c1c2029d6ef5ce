"""Test signals and similitude, against SciPy's chirp and plain integration."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, signal

from quake_description.errors import InputError, LimitError
from quake_seismic.fitting import fit
from quake_seismic.sources import SourceOptions, load_source

DT_S, BAND_HZ = 0.005, (0.1, 5.0)


def made(name, tick_s=DT_S, **options):
    return load_source([name], SourceOptions(**options)).motion(tick_s, BAND_HZ)


def test_a_sweep_is_a_logarithmic_chirp_of_constant_acceleration():
    sweep = made("sweep", level_m_s2=0.8, low_hz=1, high_hz=4, duration_s=40, along="y")
    chirp = 0.8 * signal.chirp(sweep.times_s, 1, 40, 4, "logarithmic", phi=-90)
    steady = (sweep.times_s > 3) & (sweep.times_s < 39.2)
    np.testing.assert_allclose(sweep.acceleration[steady, 1], chirp[steady], atol=0.02)
    assert not sweep.states[:, :, [0, 2, 3, 4, 5]].any()


def test_a_sine_keeps_its_level_at_the_top_of_the_band():
    sine = made("sine", level_m_s2=1.5, frequency_hz=5, duration_s=10)
    wanted = 1.5 * np.sin(2 * np.pi * 5 * sine.times_s)
    np.testing.assert_allclose(sine.acceleration[200:-200, 0], wanted[200:-200], atol=0.02)
    assert not sine.notes


def test_noise_is_even_over_its_band_and_follows_its_seed():
    noise = made("noise", low_hz=1, high_hz=4, duration_s=200, seed=3).acceleration[:, 0]
    hz, power = signal.welch(noise, 1 / DT_S, nperseg=2048, detrend=False)
    within = power[(hz > 1.2) & (hz < 3.8)]
    assert within.max() / within.min() < 2.5
    assert power[(hz < 0.7) | (hz > 4.3)].max() < 1e-3 * within.mean()
    same, other = (made("noise", low_hz=1, high_hz=4, duration_s=200, seed=n) for n in (3, 4))
    np.testing.assert_array_equal(same.acceleration[:, 0], noise)
    assert abs(np.corrcoef(other.acceleration[:, 0], noise)[0, 1]) < 0.15
    coarse = made("noise", 0.02, low_hz=1, high_hz=4, duration_s=200, seed=3)
    assert np.corrcoef(coarse.acceleration[:, 0], noise[::4])[0, 1] > 0.9999


@settings(max_examples=30)
@given(
    st.sampled_from(["sweep", "noise", "sine"]),
    st.floats(0.3, 2),
    st.floats(1.3, 2.5),
    st.floats(0.01, 5),
    st.floats(25, 40),
)
def test_any_signal_has_its_peak_is_consistent_and_ends_at_rest(name, low, ratio, level, duration):
    band = {"frequency_hz": low} if name == "sine" else {"low_hz": low, "high_hz": low * ratio}
    motion = made(name, level_m_s2=level, duration_s=duration, **band)
    assert motion.peak_acceleration_m_s2 == pytest.approx(level)
    assert motion.duration_s == pytest.approx(duration, abs=DT_S)
    assert np.abs(motion.states[[0, -1]]).max() < 1e-12
    for value, rate in ((motion.pose, motion.velocity), (motion.velocity, motion.acceleration)):
        integral = integrate.cumulative_trapezoid(rate[:, 0], dx=DT_S, initial=0)
        np.testing.assert_allclose(integral, value[:, 0], atol=0.005 * np.abs(value).max())


def test_similitude_shrinks_time_by_its_root_and_displacement_by_itself():
    whole = made("el-centro-1940", low_hz=0.2, high_hz=2)
    model = made("el-centro-1940", low_hz=0.4, high_hz=4, similitude=4)
    assert model.original.components[0].end_s == whole.original.components[0].end_s / 2
    assert model.peak_acceleration_m_s2 == pytest.approx(whole.peak_acceleration_m_s2, rel=0.01)
    assert np.abs(model.pose).max() == pytest.approx(np.abs(whole.pose).max() / 4, rel=0.01)
    assert any("1:4 model" in step for step in model.history)

    sine = made("sine", frequency_hz=1, duration_s=20, similitude=4)
    np.testing.assert_allclose(sine.states, made("sine", frequency_hz=2, duration_s=10).states)


@pytest.mark.parametrize("name", ["el-centro-1940", "sine-beat-x", "sweep"])
def test_a_unit_or_a_step_that_a_named_motion_ignores_gets_a_note(name):
    notes = made(name, units="gal", dt_s=0.02).notes
    assert [note.split()[0] for note in notes if "is ignored" in note] == ["--units", "--dt"]


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("sine", {}, "needs --frequency"),
        ("sine", {"frequency_hz": 1, "low_hz": 1, "high_hz": 2}, "no --band"),
        ("sine", {"frequency_hz": 0}, "frequency is 0 Hz"),
        ("sine", {"frequency_hz": 80}, "can follow only 50 Hz"),
        ("sweep", {"frequency_hz": 1}, "only for a sine"),
        ("sweep", {"low_hz": 3, "high_hz": 1}, "must rise"),
        ("sweep", {"level_m_s2": -1}, "--level is -1"),
        ("sweep", {"duration_s": 1}, "must be from 4 to 3600"),
        ("sweep", {"duration_s": 1e9}, "must be from 4 to 3600"),
        ("sweep", {"axes": "x=1"}, "--along"),
        ("noise", {"low_hz": 1, "high_hz": 1.001}, "too narrow"),
        ("noise", {"trim": True}, "for a record"),
        ("el-centro-1940", {"level_m_s2": 1}, "--level is only for"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(name, options, said):
    with pytest.raises(InputError, match=said):
        made(name, **options)


def test_fitting_never_changes_a_signals_frequencies():
    with pytest.raises(InputError, match="keeps its frequencies"):
        fit(load_source(["sweep"]), DT_S, BAND_HZ, lambda _: 0.5, "time")


@pytest.mark.parametrize("name", ["el-centro-1940", "sine-beat-xy"])
def test_an_axis_that_a_rig_lacks_is_left_out_with_a_note(name):
    motion = load_source([name])._within(["y"], "slider").motion(DT_S, BAND_HZ)
    whole = made(name).acceleration[: len(motion.states), 1]
    np.testing.assert_allclose(motion.acceleration[:, 1], whole, atol=0.002)
    assert not motion.states[:, :, [0, 2]].any()
    assert any("'slider' does not move in x" in note for note in motion.notes)


def test_a_signal_takes_the_rigs_axis_unless_it_is_told_another():
    assert load_source(["sweep"])._within(["y"], "slider").motion(DT_S, BAND_HZ).pose[:, 1].any()
    with pytest.raises(LimitError, match="--along y"):
        load_source(["sweep"], SourceOptions(along="x"))._within(["y"], "slider")


def test_a_file_with_a_signals_name_is_not_passed_over_in_silence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("noise").write_text("t_s,ax_m_s2\n" + "".join(f"{i / 50},{i % 3}\n" for i in range(99)))
    assert "write ./noise" in made("noise").notes[0]
    assert load_source(["./noise"]).record.checksums
