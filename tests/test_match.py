"""`quake match`: what it writes, what it says, and what it refuses."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from quake_seismic._required import read_spectrum
from quake_seismic.sources import SourceOptions, load_source

EXAMPLE = Path(__file__).parents[1] / "examples" / "ec8-type1-soil-b.csv"
ONE_AXIS = "el-centro-1940", "--axes", "x=1", "--trim", "--similitude", 6  # short, to be quick


@pytest.fixture
def out(tmp_path):
    return tmp_path / "matched.csv"


@pytest.fixture
def match(quake, out):
    def run(*words, spectrum=EXAMPLE):
        return quake("match", *words, "--spectrum", spectrum, "--out", out)

    return run


@pytest.fixture
def spectrum_file(tmp_path):
    def write(periods_s, sa_g):
        path = tmp_path / "required.csv"
        table = np.column_stack([periods_s, sa_g])
        np.savetxt(path, table, delimiter=",", header="period_s,sa_g", comments="")
        return path

    return write


def test_the_example_is_eurocode_8_type_1_on_soil_b():
    spectrum = read_spectrum(EXAMPLE)
    periods_s = np.array(spectrum.periods_s)
    branches = 1 + 1.5 * periods_s / 0.15, 2.5 + 0 * periods_s, 1.25 / periods_s, 2.5 / periods_s**2
    assert spectrum.sa_g == pytest.approx(0.1 * 1.2 * np.min(branches, axis=0), rel=1e-5)


def test_it_writes_a_record_on_the_originals_times(match, out):
    done = match("san-fernando-1971", "--trim", "--json")
    summary = json.loads(done.out)
    assert (done.status, summary["band_hz"], summary["fits"]) == (0, [0.25, 5], True)
    assert out.read_text().startswith("t_s,ax_m_s2,ay_m_s2,az_m_s2\n")
    original = load_source(["san-fernando-1971"], SourceOptions(trim=True)).prepared()
    written = load_source([out]).record
    assert written.dt_s == pytest.approx(original.dt_s)
    for column, figures in enumerate(summary["axes"].values()):
        correlation = np.corrcoef(original.table()[:, column], written.table()[:, column])[0, 1]
        assert figures["correlation"] == pytest.approx(correlation)


def test_what_is_still_or_turns_is_left_out_with_a_note(match, out, tmp_path):
    shaking = load_source(["san-fernando-1971"]).record.table()[:1500, 0]
    table = np.column_stack([np.arange(1500) / 100, 0 * shaking, shaking, shaking])
    header = "t_s,ax_m_s2,ay_m_s2,yaw (rad/s2)"
    np.savetxt(tmp_path / "in.csv", table, delimiter=",", header=header, comments="")
    done = match(tmp_path / "in.csv")
    assert "x is left out" in done.out
    assert "yaw is left out" in done.out
    assert [part.axis for part in load_source([out]).record.components] == ["y"]


def test_a_spectrum_beyond_a_named_rig_is_refused_with_a_share_that_fits(match, out, spectrum_file):
    example = read_spectrum(EXAMPLE)
    strong = spectrum_file(example.periods_s, np.multiply(example.sa_g, 10))
    refused = match(*ONE_AXIS, "--rig", "reference", "--json", spectrum=strong)
    assert (refused.status, json.loads(refused.out)["fits"], out.exists()) == (3, False, False)
    percent = float(re.search(r"the limit is .* ([\d.]+) % of the spectrum", refused.err)[1])

    noted = match(*ONE_AXIS, spectrum=strong)
    assert (noted.status, "cannot reach" in noted.out) == (0, True)
    out.unlink()
    gentler = spectrum_file(example.periods_s, np.multiply(example.sa_g, percent / 10))
    assert match(*ONE_AXIS, "--rig", "reference", spectrum=gentler).status == 0


def test_a_stroke_that_is_too_short_gets_a_band_that_fits(match, rig_file):
    rig = "--rig", rig_file({"travel_m": [0.023, 0.023, 0.1]})
    refused = match(*ONE_AXIS, *rig)
    assert refused.status == 3
    assert match(*ONE_AXIS, *rig, *re.search(r"--band \S+ \d+", refused.err)[0].split()).status == 0


def test_a_band_too_narrow_to_play_gets_one_that_keeps_the_match(match):
    done = match(*ONE_AXIS, "--band", 2, 2.5)
    assert done.status == 0
    assert re.search(r"`play --band 1 [\d.]+` keeps it.*periods of 0\.4 to 0\.5 s", done.out)


def test_a_spectrum_that_no_motion_has_is_refused_with_the_place(match, out, spectrum_file):
    notched = spectrum_file([0.8, 0.99, 1, 1.01, 1.2], [0.2, 0.2, 0.02, 0.2, 0.2])
    done = match(*ONE_AXIS, spectrum=notched)
    assert (done.status, out.exists()) == (3, False)
    assert re.search(r"could not be matched .* x is [\d.]+ at [\d.]+ Hz", done.err)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("el-centro-1940", "--band", 5, 1), "must rise"),
        (("el-centro-1940", "--band", 30, 40), "covers 0.25 to 20 Hz"),
        (("el-centro-1940", "--tolerance", 90, 130), "the tolerance is"),
        (("el-centro-1940", "--tolerance", 0.99, 1.01), "0.05 apart"),
        (("noise", "--duration", 6), "needs 8 s"),
    ],
)
def test_bad_input_is_refused_with_its_cause(match, out, words, cause):
    done = match(*words)
    assert (done.status, cause in done.err, out.exists()) == (2, True, False)


@pytest.mark.parametrize(("dt_s", "cause"), [(0.1, "up to 4 Hz"), (0.08, "8000 cycles")])
def test_a_record_that_is_too_coarse_or_too_large_is_refused(match, tmp_path, dt_s, cause):
    np.savetxt(tmp_path / "in.txt", np.sin(np.arange(20_000)), "%.2f")
    done = match(tmp_path / "in.txt", "--units", "g", "--dt", dt_s)
    assert (done.status, cause in done.err) == (2, True)


def test_nothing_is_overwritten(match, out):
    out.write_text("mine")
    assert (match("el-centro-1940").status, out.read_text()) == (2, "mine")
