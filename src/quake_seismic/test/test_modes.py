"""Modes against SciPy's simulation of specimens whose modes are known in closed form."""

import numpy as np
import pytest
from scipy import signal

from quake_seismic._modes import identify

DT_S = 0.02


def shaking(kind, duration_s=30.0, top_hz=5.0, seed=0):
    times_s = np.arange(0, duration_s, DT_S)
    if kind == "sweep":
        values = signal.chirp(times_s, 0.5, duration_s, top_hz, "logarithmic", phi=-90)
    else:
        band = signal.butter(4, (0.5, top_hz), "bandpass", fs=1 / DT_S, output="sos")
        values = signal.sosfiltfilt(band, np.random.default_rng(seed).normal(size=times_s.size))
    if kind == "burst":
        values *= times_s * np.exp(-times_s / 3)
    return 0.5 * values * signal.windows.tukey(values.size, 0.05) / np.abs(values).max()


def simulated(system, base):
    """At five times the rate, since `lsim` joins its samples by straight lines."""
    fine = signal.resample_poly(base, 5, 1)
    return signal.lsim(system, fine, np.arange(fine.size) * DT_S / 5)[1][::5]


def oscillator(frequency_hz, damping):
    rate = 2 * np.pi * frequency_hz
    return [2 * damping * rate, rate**2], [1, 2 * damping * rate, rate**2]


def noisy(values, size_m_s2=0.005, seed=1):
    return values + np.random.default_rng(seed).normal(0, size_m_s2, values.size)


@pytest.mark.parametrize("kind", ["sweep", "noise", "burst"])
@pytest.mark.parametrize(("frequency_hz", "damping"), [(0.7, 0.005), (2.2, 0.1), (4.5, 0.005)])
def test_one_mode_from_a_noisy_and_late_base(kind, frequency_hz, damping):
    base = shaking(kind)
    late = np.interp(np.arange(base.size) - 0.4, np.arange(base.size), base)
    response = simulated(oscillator(frequency_hz, damping), base)
    (mode,) = identify(noisy(late), noisy(response, seed=2), DT_S).modes
    assert mode.frequency_hz == pytest.approx(frequency_hz, rel=0.01)
    assert mode.damping == pytest.approx(damping, rel=0.2)
    assert abs(mode.frequency_hz - frequency_hz) < 3 * mode.frequency_uncertainty_hz


@pytest.mark.parametrize("start", [10, 50])
def test_one_knock_early_in_the_record(start):
    base = np.pad(np.hanning(8), (start, 1000))
    response = simulated(oscillator(2, 0.02), base)
    (mode,) = identify(noisy(base, 0.001), noisy(response, 0.001, seed=2), DT_S).modes
    assert (mode.frequency_hz, mode.damping) == pytest.approx((2, 0.02), rel=0.02)


def test_a_record_cut_from_the_middle_of_a_test_gives_the_closed_form_curve():
    base, system = shaking("noise", 60), oscillator(1.5, 0.01)
    found = identify(base[1000:2000], simulated(system, base)[1000:2000], DT_S, band_hz=(0.6, 4))
    (mode,) = found.modes
    assert (mode.frequency_hz, mode.damping) == pytest.approx((1.5, 0.01), rel=0.01)
    expected = signal.freqresp(system, 2 * np.pi * found.curve.frequencies_hz)[1]
    np.testing.assert_allclose(found.curve.ratio, expected, rtol=0.05)
    assert found.curve.coherence.min() > 0.99


@pytest.mark.parametrize(("storeys", "size_m_s2"), [(2, 0.0), (4, 0.002)])
def test_every_mode_of_a_shear_building(storeys, size_m_s2):
    stiffness = 2 * np.eye(storeys) - np.eye(storeys, k=1) - np.eye(storeys, k=-1)
    stiffness[-1, -1] = 1
    rate, damping = 30.0, 0.015
    squares, shapes = np.linalg.eigh(rate**2 * stiffness)
    damper = shapes @ np.diag(2 * damping * np.sqrt(squares)) @ shapes.T
    forces = np.hstack([-(rate**2) * stiffness, -damper])
    dynamics = np.vstack([np.eye(storeys, 2 * storeys, storeys), forces])
    roof = dynamics, np.repeat([[0.0], [-1.0]], storeys, axis=0), forces[-1:], [[0.0]]
    base = shaking("noise", top_hz=12)
    modes = identify(noisy(base, size_m_s2), noisy(simulated(roof, base), size_m_s2, 2), DT_S).modes
    orders = 2 * np.arange(storeys) + 1
    expected_hz = rate / np.pi * np.sin(orders * np.pi / (4 * storeys + 2))
    assert [mode.frequency_hz for mode in modes] == pytest.approx(expected_hz, rel=0.005)
    assert [mode.damping for mode in modes] == pytest.approx([damping] * storeys, rel=0.2)


SWEEP, NOISE = shaking("sweep"), shaking("noise")
SINE = np.sin(2 * np.pi * 2 * DT_S * np.arange(1500)) * signal.windows.tukey(1500, 0.2)


def swaying(base, frequency_hz=2.0):
    return simulated(oscillator(frequency_hz, 0.02), base)


@pytest.mark.parametrize(
    ("base", "respond", "cause", "conclusive"),
    [
        (SWEEP, noisy, "is rigid", True),
        (SWEEP, lambda base: base, "is rigid", True),
        (NOISE, lambda base: np.roll(base, 1), "is rigid", True),
        (SWEEP, lambda base: noisy(swaying(base, 8)), "may lie above", True),
        (SWEEP, lambda base: swaying(base, 0.2), "may lie below", True),
        (SINE, swaying, "one frequency, 2 Hz", False),
        (NOISE, lambda _: swaying(shaking("noise", seed=5)), "coherence is poor", False),
        (NOISE, lambda base: swaying(base + shaking("noise", seed=5)), "coherence is poor", False),
        (NOISE, lambda base: noisy(swaying(base), 20), "coherence is poor", False),
        (NOISE, np.zeros_like, "response does not move", False),
        (NOISE, lambda base: np.where(base > 0.4, np.nan, base), "not numbers", False),
        (NOISE[:50], noisy, "too few", False),
    ],
)
def test_no_number_is_given_without_a_sound_mode(base, respond, cause, conclusive):
    found = identify(base, respond(base), DT_S)
    assert (found.modes, found.conclusive) == ((), conclusive)
    assert cause in " ".join(found.notes)
