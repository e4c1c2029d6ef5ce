"""Spectral matching, judged by SciPy's own oscillators."""

import math

import numpy as np
import pytest
from scipy import integrate, signal

from quake_seismic._match_goal import Goal, as_record
from quake_seismic._matching import match
from quake_seismic._required import TOLERANCE, RequiredSpectrum
from quake_seismic._rest import at_rest
from quake_seismic.conditioning import condition
from quake_seismic.sources import load_source

TICK_S = 0.005


def eurocode_8(ground_g, corner_s=0.5):
    periods_s = np.array([0.05, 0.15, corner_s, 2, 4])
    shape = np.array([1.5, 2.5, 2.5, 2.5 * corner_s / 2, 2.5 * corner_s / 8])
    return RequiredSpectrum(
        name="ec8", checksum="", periods_s=periods_s, sa_g=1.2 * ground_g * shape
    )


def ratios(acceleration, dt_s, spectrum, frequencies_hz):
    peaks = []
    for omega in math.tau * frequencies_hz:
        top, bottom, _ = signal.cont2discrete(([omega**2], [1, omega / 10, omega**2]), dt_s, "foh")
        peaks.append(np.abs(signal.lfilter(top[0], bottom, acceleration)).max())
    return np.array(peaks) / spectrum.m_s2(frequencies_hz)


def integrals(acceleration, dt_s):
    velocity = integrate.cumulative_trapezoid(acceleration, dx=dt_s, initial=0)
    return velocity, integrate.cumulative_trapezoid(velocity, dx=dt_s, initial=0)


def assert_met(acceleration, dt_s, goal, filter_hz):
    low, high = goal.tolerance
    written = ratios(acceleration, dt_s, goal.spectrum, np.geomspace(*goal.band_hz, 101))
    assert low < written.min() < written.max() < high
    motion = condition(as_record(acceleration, dt_s), TICK_S, filter_hz)
    played = ratios(motion.acceleration[:, 0], TICK_S, goal.spectrum, goal.judged_hz)
    assert low < played.min() < played.max() < high
    for values in integrals(acceleration, dt_s):
        assert abs(values[-1]) < 1e-9


@pytest.mark.parametrize(
    ("name", "band_hz"),
    [
        ("san-fernando-1971", (0.5, 5)),
        ("el-centro-1940", (0.5, 5)),
        ("loma-prieta-1989", (0.5, 5)),
        ("el-centro-1940", (0.1, 5)),
    ],
)
def test_the_named_records_meet_eurocode_8_as_written_and_as_played(name, band_hz):
    record = load_source([name]).record
    originals = dict(zip("xyz", record.table().T, strict=False))
    goal = Goal(eurocode_8(0.25), TOLERANCE, band_hz, TICK_S)
    matches = match(originals, record.dt_s, goal)
    assert matches.filter_hz == band_hz
    for axis, matched in matches.by_axis.items():
        assert_met(matched.acceleration, record.dt_s, goal, band_hz)
        assert np.corrcoef(matched.acceleration, originals[axis])[0, 1] > 0.7


@pytest.mark.parametrize("seed", range(4))
def test_any_burst_of_noise_meets_any_spectrum_in_the_band_that_is_named(seed):
    random = np.random.default_rng(seed)
    dt_s = random.choice([0.005, 0.01, 0.02])
    times_s = np.arange(0, random.uniform(12, 25), dt_s)
    noise = signal.lfilter(*signal.butter(2, 6, fs=1 / dt_s), random.normal(size=times_s.size))
    original = (noise * times_s**2 * np.exp(-times_s / 2) + 0.1) * 10 ** random.uniform(-4, 2)
    spectrum = eurocode_8(10 ** random.uniform(-2, 0), random.uniform(0.3, 0.8))
    goal = Goal(spectrum, TOLERANCE, (random.uniform(0.1, 0.8), random.uniform(3, 8)), TICK_S)
    matches = match({"x": original}, dt_s, goal)
    assert_met(matches.by_axis["x"].acceleration, dt_s, goal, matches.filter_hz)


def test_a_record_that_is_cut_off_at_full_swing_comes_to_rest_without_drift():
    times_s = np.arange(0, 40, 0.01)
    omega = math.tau * 2
    rested = at_rest(np.cos(omega * times_s + 1) + 0.01, 0.01, 0.2)
    velocity, displacement = integrals(rested, 0.01)
    assert [rested[0], rested[-1], velocity[-1], displacement[-1]] == pytest.approx([0] * 4)
    middle = slice(1000, 3000)
    steady = -np.cos(omega * times_s + 1) / omega**2
    assert displacement[middle] == pytest.approx(steady[middle], abs=0.1 / omega**2)
