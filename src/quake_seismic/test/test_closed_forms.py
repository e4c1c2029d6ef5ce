"""What stands in for a slow import gives what that import would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft, integrate, interpolate, signal

from quake_seismic import _numerics, building, spectra
from quake_seismic.fidelity import low_passed

SIZES = (1, 2, 3, 40, 41, 5000)


def noise(*shape):
    return 3 + np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("size", SIZES)
def test_the_running_integral_is_scipys(size):
    expected = integrate.cumulative_trapezoid(noise(size), dx=0.01, initial=0)
    assert_allclose(_numerics.running_integral(noise(size), 0.01), expected, rtol=1e-13)


@pytest.mark.parametrize("size", SIZES)
def test_detrending_is_scipys(size):
    values = noise(size) + 0.01 * np.arange(size)
    assert_allclose(_numerics.detrended(values), signal.detrend(values), rtol=0, atol=1e-12)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("share", [1e-4, 0.0123, 0.025])
def test_the_taper_is_scipys(size, share):
    expected = signal.windows.tukey(size, 2 * share)
    assert_allclose(_numerics.cosine_taper(size, share), expected, rtol=0, atol=1e-11)


def test_fft_sizes_are_scipys():
    for least in (*range(1, 3200), 3**13, 5**9, 5**9 + 1, 4_000_001):
        assert _numerics.fast_fft_size(least) == fft.next_fast_len(least, real=True)


@pytest.mark.parametrize("size", [300, 375, 1000, 4050])
def test_the_spline_is_scipys_whether_the_spectrum_is_cut_or_padded(size):
    spectrum = np.fft.rfft(noise(1000))
    positions = np.linspace(40, size - 40, 777)
    expected = interpolate.CubicSpline(np.arange(size), np.fft.irfft(spectrum, size))(positions)
    found = _numerics.PeriodicSpline(size, positions).through(spectrum)
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("shape", [(25,), (25, 3), (4000, 6), (300, 2, 3)])
@pytest.mark.parametrize("dt_s", [0.0005, 0.005, 0.02, 0.099])
def test_the_low_pass_is_scipys(shape, dt_s):
    sections = signal.butter(6, 5, fs=1 / dt_s, output="sos")
    expected = signal.sosfiltfilt(sections, noise(*shape), axis=0)
    assert_allclose(low_passed(noise(*shape), dt_s), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("size", [1, 2, 3, 1025, 6000, 120_000])
@pytest.mark.parametrize("dt_s", [0.001, 0.02, 2.0])
@pytest.mark.parametrize("damping", [0, 0.05, 0.99])
def test_spectra_are_the_same_compiled_or_not(size, dt_s, damping, monkeypatch):
    acceleration = noise(size) - 3
    velocity = _numerics.running_integral(acceleration, dt_s)
    oscillators = (dt_s, (0.21, 1.1, 10), damping)
    assert_allclose(
        spectra._brief_response_spectrum(acceleration, *oscillators),
        spectra.response_spectrum(acceleration, *oscillators),
        rtol=1e-6 if size < 10 else 1e-8,
    )
    level = np.column_stack([acceleration, -acceleration[::-1]]), np.outer(velocity, (1, 0.5))
    brief = spectra._level_velocity_spectrum(*level, *oscillators)
    monkeypatch.setattr(spectra, "_MOST_UNCOMPILED_STEPS", 0)
    assert_allclose(brief, spectra._level_velocity_spectrum(*level, *oscillators), 1e-8, 1e-12)


@pytest.mark.parametrize("omega", [0.21, 6.0, 3000.0])
@pytest.mark.parametrize("dt_s", [0.001, 0.02])
@pytest.mark.parametrize("damping", [0.001, 0.02, 0.99])
def test_a_buildings_mode_is_scipys(omega, dt_s, damping):
    ground = np.append(0, noise(3000))  # a tapered record starts from zero
    mode = ([-1, 0, 0], [1, 2 * damping * omega, omega**2])
    numerator, denominator, _ = signal.cont2discrete(mode, dt_s, "foh")
    expected = signal.lfilter(numerator[0], denominator, ground)
    found = building._relative_acceleration(ground, dt_s, omega, damping)
    assert_allclose(found, expected, rtol=0, atol=1e-8)
