"""`quake compare` and `quake modes`, on logs with known answers, real logs and our own runs."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal
from scipy.io import loadmat

from quake_runs._bags.log import read_run
from quake_runs._report import modes_page, page
from quake_runs._specimen import SpecimenModes, modes_of
from quake_seismic._modes import Channel, Mode
from quake_seismic.reading import read


def motion(times_s, order=2, seed=0):
    """A burst of 0.5 to 4.5 Hz around 10 s, in closed form: as displacement, or a derivative."""
    random = np.random.default_rng(seed)
    rates, phases = 2 * np.pi * random.uniform((0.5, 0), (4.5, 1), (40, 2)).T
    from_middle_s, narrowing = np.asarray(times_s)[:, None] - 10, 1 / 9
    waves = np.exp(1j * (rates * from_middle_s + phases) - narrowing * from_middle_s**2 / 2)
    slope = 1j * rates - narrowing * from_middle_s
    return ([1, slope, slope**2 - narrowing][order] * waves * 0.2 / rates**2).real.sum(axis=1)


def clock(rate_hz=100, start_s=0.0, end_s=20.0):
    return np.arange(start_s, end_s, 1 / rate_hz)


T = clock()


@pytest.fixture
def log(tmp_path):
    def write(*columns, titles="t_s,ax_m_s2", name=None):
        path = tmp_path / (name or f"log-{len(list(tmp_path.iterdir()))}.csv")
        np.savetxt(path, np.column_stack(columns), "%.9f", ",", header=titles, comments="")
        return path

    return write


@pytest.fixture
def compare(quake, tmp_path):
    def run(*words):
        out = tmp_path / f"out-{len(list(tmp_path.iterdir()))}"
        result = quake("compare", *words, "--out", out, "--json")
        assert result.status == 0, result.err
        found = json.loads(result.out)
        assert found == json.loads((out / "metrics.json").read_text())
        return found | {"said": " ".join(found["notes"]), "out": out}

    return run


@pytest.fixture
def refused(quake, tmp_path):
    def run(*words):
        result = quake(*words, "--json", "--out", tmp_path / "refused")
        assert (result.status, result.out) == (2, "")
        assert not (tmp_path / "refused").exists()
        return result.err

    return run


@pytest.mark.parametrize(
    ("lag_s", "rates_hz", "orders"),
    [
        (0.0137, (100, 100), (2, 2)),
        (-0.0042, (200, 128), (2, 2)),
        (3.2171, (50, 500), (2, 0)),
        (0.031, (25, 100), (0, 2)),
        (-1.2345, (60, 40), (1, 0)),
    ],
)
def test_a_known_lag_and_gain_at_any_rates_and_in_any_quantity(
    log, compare, lag_s, rates_hz, orders
):
    titles = [("t_s,x_m", "t_s,vx_m_s", "t_s,ax_m_s2")[order] for order in orders]
    first_s, second_s = clock(rates_hz[0]), clock(rates_hz[1], end_s=24)
    found = compare(
        log(first_s, motion(first_s, orders[0]), titles=titles[0]),
        log(second_s, 0.95 * motion(second_s - lag_s, orders[1]), titles=titles[1]),
    )
    assert found["lag_s"] == pytest.approx(lag_s, abs=0.1 / max(rates_hz))
    assert (found["error_after_lag"], found["gain"]) == pytest.approx((0.05, 0.95), abs=5e-4)
    smooth = signal.butter(6, 5, fs=100, output="sos")
    target, achieved = signal.sosfiltfilt(smooth, [motion(T), 0.95 * motion(T - lag_s)])
    expected = np.linalg.norm(achieved - target) / np.linalg.norm(target)
    assert found["error"] == pytest.approx(expected, rel=0.01)


def test_hum_does_not_alias_and_noise_is_not_differentiated(log, compare):
    slow_s, fast_s = clock(50), clock(1000)
    target = log(slow_s, motion(slow_s))
    assert compare(target, log(fast_s, motion(fast_s) + np.cos(301 * fast_s)))["error"] < 0.005
    noise_mm = np.random.default_rng(0).normal(0, 0.02, fast_s.size)
    wire = log(fast_s, 1000 * motion(fast_s, 0) + noise_mm + 250, titles="t,displacement [mm]")
    assert compare(target, wire)["error"] < 0.005


def test_the_top_of_the_band_is_the_corner(log, compare):
    rattle = 0.2 * np.sin(2 * np.pi * 10 * T) * signal.windows.hann(T.size)
    logs = log(T, motion(T)), log(T, motion(T) + rattle)
    assert compare(*logs)["error"] < 0.001
    expected = np.linalg.norm(rattle) / np.linalg.norm(motion(T))
    assert compare(*logs, "--band", 0.2, 20)["error"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("origin_s", [0, 1.7e9])
def test_a_log_that_starts_later_is_not_late(log, compare, origin_s):
    late_s = clock(start_s=9.003)
    found = compare(log(origin_s + T, motion(T)), log(origin_s + late_s, motion(late_s)))
    assert abs(found["lag_s"]) < 1e-4 and found["error"] < 0.001
    assert "overlap only from 9.0" in found["said"]


def test_clocks_that_do_not_meet(log, compare, refused):
    target, later = log(T, motion(T)), log(T + 100, motion(T - 0.5))
    assert "do not overlap" in refused("compare", target, later)
    dated = log(T + 1.7e9, motion(T - 0.5))
    for found in compare(target, later, "--separate-clocks"), compare(target, dated):
        assert found["lag_s"] == pytest.approx(0.5, abs=1e-4) and not found["shared_clock"]
        assert found["error_after_lag"] < 0.001 and "aligned by their motion" in found["said"]


def test_a_steady_sine_takes_the_shortest_lag(log, compare):
    found = compare(log(T, np.sin(4 * np.pi * T)), log(T, np.sin(4 * np.pi * (T - 0.033))))
    assert found["lag_s"] == pytest.approx(0.033, abs=0.001)
    assert not found["reversed_axes"] and "repeats" in found["said"]


def test_sign_gravity_and_axes(log, compare, refused):
    x, z, titles = motion(T), motion(T, seed=1), "t,x [m/s2],y [m/s2],z [m/s2]"
    target = log(T, x, 0 * T, z, titles=titles)
    found = compare(target, log(T, 0.1 - x, 0 * T, z + 9.81, titles=titles))
    assert found["error"] < 1e-4 and found["reversed_axes"] == ["x"]
    assert "opposite sign" in found["said"] and "9.81 m/s² in z (gravity)" in found["said"]
    assert "has no z" in compare(target, log(T, x))["said"]
    turned = log(T, 0 * T, x, 0 * T, titles=titles)
    assert "--achieved-axes 'x=y [m/s2]'" in refused("compare", target, turned)
    assert compare(target, turned, "--achieved-axes", "x=y [m/s2]")["error"] < 1e-6


def test_each_file_has_its_own_options(log, compare, refused):
    bare, stated = log(motion(T) / 9.80665, titles=""), log(T, motion(T))
    assert "--target-units" in refused("compare", bare, stated)
    found = compare(bare, stated, "--units", "g", "--dt", 0.01)
    assert found["error"] < 1e-6 and "--units was not used" in found["said"]
    wire = log(100 * motion(clock(50), 0), titles="")
    own = "--achieved-units", "cm", "--achieved-dt", 0.02
    assert compare(bare, wire, "--units", "g", "--dt", 0.01, *own)["error"] < 0.001
    assert "Check the units" in compare(bare, stated, "--units", "m/s2", "--dt", 0.01)["said"]
    assert "another unit" in refused("compare", stated, stated, "--achieved-units", "g")


@pytest.mark.parametrize(
    ("values", "words", "cause"),
    [
        (motion(T, seed=3), [], "share no motion"),
        (np.random.default_rng(0).normal(size=T.size), [], "share no motion"),
        (0 * T + 9.81, [], "does not move"),
        (motion(T)[:50], [], "too short"),
        (motion(T), ["--band", 5, 1], "LOW must be"),
        (motion(T), ["--band", 1, "nan"], "LOW must be"),
        (motion(T), ["--window", 30, 40], "runs from 0 to 19.99 s"),
        (motion(T), ["--achieved-columns", "roof"], "no title starts so"),
    ],
)
def test_what_cannot_be_compared_gets_no_number(log, refused, values, words, cause):
    assert cause in refused("compare", log(T, motion(T)), log(T[: values.size], values), *words)


def test_an_xsens_clock_wraps_and_other_sensors_are_left_out(log, compare):
    def xsens(start_s):
        times_s = clock(120, start_s)
        ticks = (2**32 - 1_000_000 + np.rint(1e6 * times_s)) % 2**32
        columns = np.column_stack([motion(times_s), 0 * times_s, 0 * times_s + 9.8, times_s])
        columns[0] = 0
        titles = "sep=,\nDeviceTag:,a\n\nPacketCounter,SampleTimeFine,Acc_X,Acc_Y,Acc_Z,Gyr_X"
        return log(np.arange(ticks.size), ticks, columns, titles=titles)

    found = compare(xsens(0), xsens(2))
    assert found["shared_clock"] and abs(found["lag_s"]) < 1e-4 and found["error"] < 0.001
    phone = log(T, T, motion(T), T, titles="time,gyro_x [rad/s],acc_x [m/s2],Temp")
    assert [part.name for part in read(phone).components] == ["acc_x [m/s2]"]


@pytest.mark.parametrize("shift_s", [0.0, 2.5])
def test_modes_from_two_logs_and_the_files_that_it_writes(log, quake, tmp_path, shift_s):
    rate, times_s = 2 * np.pi * 2.4, clock(200, end_s=30)
    system = [0.06 * rate, rate**2], [1, 0.06 * rate, rate**2]
    roof = signal.lsim(system, motion(times_s - shift_s), times_s)[1]
    logs = log(T, motion(T, 0), titles="t_s,x_m"), log(times_s, roof, name="=<b>roof.csv")
    result = quake("modes", *logs, "--json", "--mat", "--out", tmp_path / "out")
    (mode,) = json.loads(result.out)["modes"]
    assert (mode["frequency_hz"], mode["damping"]) == pytest.approx((2.4, 0.03), rel=0.01)
    assert ("aligned by their motion" in result.out) == bool(shift_s)
    assert "<b>" not in (tmp_path / "out/report.html").read_text()
    rows = list(csv.DictReader((tmp_path / "out/transfer.csv").read_text().splitlines()))
    assert rows[0]["sensor"] == "'=<b>roof"
    assert max(float(row["gain"]) for row in rows) == pytest.approx(1 / 0.06, rel=0.05)
    saved = loadmat(tmp_path / "out/results.mat", simplify_cells=True)
    assert saved["metrics"]["modes"]["damping"] == mode["damping"]
    assert "never overwritten" in quake("modes", *logs, "--out", tmp_path / "out").err


def test_modes_says_why_it_has_none(log, quake, refused):
    base = log(T, motion(T))
    assert "coherence" in refused("modes", base, log(T, np.random.default_rng(0).normal(size=2000)))
    assert "one log is not enough" in refused("modes", base)
    rigid = json.loads(quake("modes", base, base, "--json").out)
    assert rigid["modes"] == [] and "rigid" in rigid["notes"][0]


def test_the_real_table_and_its_three_storey_model(shared, quake, compare, refused):
    folder = shared / "measured/mini-shake-table"
    result = quake(
        "modes", folder / "northridge-table.csv", folder / "northridge-floor3.csv", "--json"
    )
    first, *higher = (mode["frequency_hz"] for mode in json.loads(result.out)["modes"])
    assert first == pytest.approx(3.69, rel=0.01)
    assert higher == pytest.approx([11.1, 16.6], rel=0.01)
    trials = [folder / f"elcentro-trial{number}-table.csv" for number in (1, 2)]
    assert "give --window 6.2" in compare(*trials)["said"]
    assert compare(*trials, "--window", 6, 18)["error_after_lag"] < 0.1


def test_our_own_run(quake, compare, refused, tmp_path, monkeypatch):
    run = tmp_path / "run"
    words = "noise --level 0.5 --band 0.5 6 --duration 12 --along x --occupant specimen --headless"
    twin = "specimen_kg=40", "specimen_hz=2.6", "specimen_damping=0.03"
    assert quake("play", *words.split(), *(f"--twin={t}" for t in twin), "--out", run).status == 0
    metrics = json.loads((run / "metrics.json").read_text())
    found = compare(run, run, "--mat")
    assert found["error"] == pytest.approx(metrics["fidelity_error"], rel=0.01)
    assert found["spectrum_ratio"] == pytest.approx(metrics["spectrum_ratio"], rel=0.01)
    saved = loadmat(found["out"] / "results.mat", simplify_cells=True)
    assert saved["metrics"]["error"] == found["error"]

    for logs in [run], [run / "motion.csv"] * 2:
        (mode,) = json.loads(quake("modes", *logs, "--json").out)["modes"]
        assert mode["frequency_hz"] == pytest.approx(2.6, rel=0.01)
        assert mode["damping"] == pytest.approx(0.03, rel=0.2)
    played, info = read_run(run)
    bare = replace(played, accelerometers={})
    monkeypatch.setattr("quake_runs._bags.log.read_run", lambda _: (bare, info))
    assert modes_of(bare) is None and "`accelerometers` section" in refused("modes", run)
    for end_s in 0, 0.5, 1, 2:
        brief = modes_of(played, window_s=(0, end_s))
        assert not brief.modes and brief.notes
        assert page.render("", "", modes_page.sections(brief))


def test_a_series_follows_each_mode():
    def found(*frequencies_hz):
        modes = [Mode(f, 0.02, 0.002 * f, 0.001, 0.99, 20 / f, "roof", "x") for f in frequencies_hz]
        return SpecimenModes((Channel("roof", "x", tuple(modes), ("too weak",) * (not modes)),))

    runs = {
        "a": found(2.5, 7.0, 10.0),
        "b": found(),
        "c": None,
        "d": found(6.1),
        "e": found(2.31, 6.0, 10.01),
    }
    headlines, section = modes_page.series(runs)
    assert headlines == [
        "x, mode 1: 2.50 Hz in run 1, 2.31 Hz in run 5, -7.6 %, beyond its uncertainty of 0.3 %",
        "x, mode 2: 7.00 Hz in run 1, 6.00 Hz in run 5, -14.3 %, beyond its uncertainty of 0.3 %",
        "x, mode 3: 10.00 Hz in run 1, 10.01 Hz in run 5, +0.1 %, within its uncertainty of 0.3 %",
    ]
    assert [cell[:5] for cell in section.table[4]] == ["4: d", "–", "6.100", "–"]
    assert section.items == ["Run 2: roof, x: too weak"]
    assert page.render("", "", [section])
    assert modes_page.series({"a": None}) == ([], None)
