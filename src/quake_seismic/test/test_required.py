"""The file of a required spectrum, and what is read from it."""

import math

import numpy as np
import pytest

from quake_description.errors import InputError
from quake_seismic._required import RequiredSpectrum, checked_tolerance, read_spectrum

CLEAN = "period_s,sa_g\n0.1,0.25\n0.5,0.3\n2,0.075\n"
G = 9.80665


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (tmp_path / "s.csv").write_text(text, encoding="utf-8")
        return read_spectrum(tmp_path / "s.csv")

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffSite 4, 5 % damping\r\n\r\nPERIOD_S;SA_G\r\n0,1;0,25\r\n;\r\n0,5;0,3\r\n2;0,075\r\n",
        "Sa (g)\tT (s)\n0.075\t2\n0.3\t0.5\n0.3\t0.5\n0.25\t0.1\n",
        "Period,Spectral acceleration\ns,g\n0.1,0.25\n0.5,0.3\n2,0.075\n",
        f"frequency_hz,sa_m_s2\n0.5,{0.075 * G}\n2,{0.3 * G}\n10,{0.25 * G}\n",
        "period_s,frequency_hz,sa_m_s2,sa_g\n0.1,10,2.5,0.25\n0.5,2,2.9,0.3\n2,0.5,0.7,0.075\n",
    ],
)
def test_a_spectrum_reads_the_same_however_it_was_saved(read, text):
    spectrum = read(text)
    assert spectrum.periods_s == pytest.approx((0.1, 0.5, 2))
    assert spectrum.sa_g == pytest.approx((0.25, 0.3, 0.075))
    assert RequiredSpectrum.model_validate_json(spectrum.model_dump_json()) == spectrum


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("0.1,0.25\n0.5,0.3\n", "no titles"),
        ("period_s,sd_m\n0.1,0.25\n0.5,0.3\n", "has the titles"),
        ("period_s,sa\n0.1,0.25\n0.5,0.3\n", "no unit"),
        ("period_s,sa_g,sa_g\n0.1,0.25,1\n0.5,0.3,1\n", "several spectra"),
        ("period_s,sa_g\n0.1,0.25\n", "two or more"),
        (CLEAN + "0.5,0.4\n", "line 5: the period 0.5 s has another acceleration on line 3"),
        (CLEAN + "3,0\n", "line 5: the acceleration is 0 g"),
        (CLEAN + "3,250\n", "line 5: the acceleration is 250 g"),
        (CLEAN + "-3,0.1\n", "line 5: period_s is -3"),
        (CLEAN + "3,nan\n4,0.1\n", "line 5"),
        (CLEAN + "3\n", "line 5"),
        pytest.param(CLEAN + " " * (1 << 20), "limit of 1 MiB", id="large"),
    ],
)
def test_a_bad_spectrum_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_it_is_a_power_law_between_rows_and_straight_from_period_zero(read):
    spectrum = read(CLEAN + "0,0.05\n")
    assert spectrum.m_s2([1, 20]) == pytest.approx([0.15 * G, 0.15 * G])
    assert spectrum.range_hz == (0.5, math.inf)


def test_it_is_judged_at_twelfths_of_an_octave_and_at_both_ends(read):
    spectrum = read(CLEAN)
    assert spectrum.frequencies_hz((0.1, 5)) == pytest.approx([*2 ** (np.arange(-12, 28) / 12), 5])
    assert spectrum.frequencies_hz((1, 2)) == pytest.approx(2 ** (np.arange(13) / 12))
    with pytest.raises(InputError, match=r"covers 0\.5 to 10 Hz.*band of 11 to 20 Hz"):
        spectrum.frequencies_hz((11, 20))


@pytest.mark.parametrize("pair", [(1.3, 0.9), (0, 1.3), (90, 130), (1, 1), (0.9, math.nan)])
def test_a_tolerance_must_hold_the_spectrum_itself(pair):
    with pytest.raises(InputError, match="--tolerance"):
        checked_tolerance(pair)
