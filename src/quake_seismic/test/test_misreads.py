"""Tables that hold more, or other, than a motion, and the last look that every record gets."""

import csv
import re
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from quake_description.errors import InputError
from quake_seismic.builtin import named_record
from quake_seismic.reading import read

ROWS = np.arange(400)
T = ROWS / 100
XYZ = "x [m/s2],y [m/s2],z [m/s2]"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    def write_and_read(titles, *columns, encoding="utf-8", **options):
        path = tmp_path_factory.getbasetemp() / "log.csv"
        rows = np.column_stack(columns)
        np.savetxt(path, rows, "%.15g", ",", header=titles, comments="", encoding=encoding)
        return read(path, **options)

    return write_and_read


def said(record):
    return " ".join(record.notes)


@settings(max_examples=30)
@given(st.integers(0, 2**31))
def test_a_sensor_at_any_attitude_gives_the_vertical_and_the_level_motion(table, known_m_s2, seed):
    felt = Rotation.random(random_state=seed).apply(known_m_s2 + np.array([0, 0, 9.81]))
    record = table(f"t,{XYZ}", T, felt)
    x, y, z = record.table()[:, :3].T
    # A tilt of under 3° is left in.
    np.testing.assert_allclose(z, known_m_s2[:, 2], atol=1e-6 if "tilt" in said(record) else 0.08)
    np.testing.assert_allclose(np.hypot(x, y), np.hypot(*known_m_s2.T[:2]), atol=0.03)
    assert "carries gravity" in said(record)


@pytest.mark.parametrize("turn_deg", [0, 90, 180, -90])
def test_a_phone_on_any_side(table, known_m_s2, turn_deg):
    turn = Rotation.from_euler("x", turn_deg, degrees=True)
    felt = turn.apply(known_m_s2 + np.array([0, 0, 9.81]))
    record = table(f"t,{XYZ}", T, felt)
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-9)
    assert ("--axes" in said(record)) == bool(turn_deg)
    chosen = table(f"t,{XYZ}", T, felt, axes="x=1,y=2,z=3")
    np.testing.assert_allclose(chosen.table()[:, :3], turn.apply(known_m_s2), atol=1e-9)
    assert ("but it is played as y" in said(chosen)) == (abs(turn_deg) == 90)


def test_a_lone_column_with_gravity_is_the_vertical(table, known_m_s2):
    record = table("t,a [g]", T, 1 + known_m_s2[:, 2] / 9.80665)
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2 * [0, 0, 1], atol=1e-9)
    assert "If that is gravity" in said(table("t,a", T, 1 + known_m_s2[:, 2] / 9.8, units="m/s2"))


@pytest.mark.parametrize(
    ("titles", "clocks", "dt_s"),
    [
        ("timestamp", [1.6e12 + 10 * ROWS], None),
        ("time", [1.6e15 + 1e4 * ROWS], None),
        ("millis", [777 + 10 * ROWS], None),
        ("time (ns)", [1e7 * ROWS], None),
        ("Время [мс]", [10 * ROWS], None),
        ("time,seconds_elapsed", [5e6 + 10 * ROWS, T], None),
        ("timestamp,time", [1.6e9 + ROWS // 100, T], None),
        ("Sample count,time", [5000 + ROWS, T], None),
        ("PacketCounter", [(65400 + ROWS) % 65536], 0.01),
        ("tick", [ROWS], 0.01),
        ("time", [1 + ROWS], 0.01),
        ("time", [10 * ROWS], 0.01),
    ],
)
def test_clocks_and_counters(table, known_m_s2, titles, clocks, dt_s):
    record = table(f"{titles},{XYZ}", *clocks, known_m_s2, dt_s=dt_s)
    assert record.dt_s == pytest.approx(0.01, rel=1e-6)
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-6)
    if dt_s:
        with pytest.raises(InputError, match=r"--dt|time \[ms\]"):
            table(f"{titles},{XYZ}", *clocks, known_m_s2)


def test_packets_that_a_counter_skips_keep_their_time(table, known_m_s2):
    kept = np.delete(ROWS, [100, 200, 201])
    record = table(f"packet,{XYZ}", kept, known_m_s2[kept], dt_s=0.01)
    np.testing.assert_allclose(record.table()[:400, :3], known_m_s2, atol=0.01)


@pytest.mark.parametrize(
    ("title", "of"),
    [
        ("Arias Intensity (m/s)", lambda x: np.cumsum(x**2)),
        ("Ia [m/s]", lambda x: np.cumsum(x**2)),
        ("other", lambda x: np.cumsum(x**2)),
        ("other", lambda x: ROWS),
        ("other", lambda x: np.cumsum(x) - x / 2),
        ("Absolute acceleration (m/s2)", np.abs),
        ("Gravity z (m/s2)", lambda x: 9.81 + 0 * x),
        ("rotationRateX", lambda x: x[::-1]),
        ("Temperature", lambda x: 20 + x),
    ],
)
def test_a_column_that_is_no_motion_drives_no_axis(table, title, of):
    x = named_record("el-centro-1940").components[0].acceleration[:400]
    record = table(f"t,acc,{title}", T, x, of(x), units="m/s2")
    assert [part.name for part in record.components] == ["acc"]
    assert f"'{title}'" in said(record)


def test_v_and_u_beside_a_are_its_integrals_and_no_verticals(table):
    a, v, u = -49 * np.sin(7 * T), 7 * np.cos(7 * T), np.sin(7 * T)
    record = table("t,a (cm/s2),v (cm/s),u (cm)", T, a, v, u)
    assert [(part.name, part.axis) for part in record.components] == [("a (cm/s2)", "x")]


def test_columns_that_only_resemble_such_are_kept(table, known_m_s2):
    circle = np.cos(7 * T), np.sin(7 * T)
    assert len(table("t,a,b", T, *circle, units="m/s2").components) == 2
    assert table("t,Absolute acceleration [m/s2]", T, known_m_s2[:, 0]).notes == ()
    with_length = table(
        "t,a,b,c,d", T, known_m_s2, np.linalg.norm(known_m_s2, axis=1), units="m/s2"
    )
    np.testing.assert_allclose(with_length.table()[:, :3], known_m_s2)


SPECTRUM = 0.3 + T * np.exp(1 - 2 * T)


@pytest.mark.parametrize(
    ("titles", "values", "cause"),
    [
        ("T (s),Sa (g)", SPECTRUM, "spectrum"),
        ("T,PSV [cm/s]", SPECTRUM - 0.3, "spectrum"),
        ("f [Hz],amplitude [g]", SPECTRUM, "spectrum"),
        ("Период (с),a [g]", SPECTRUM, "spectrum"),
        ("a,b [g]", SPECTRUM, "spectrum"),
        ("t,Arias [m/s]", T**2, "holds no motion"),
        ("t,a [g]", T**2, "only rises"),
    ],
)
def test_what_is_no_time_history_is_refused(table, titles, values, cause):
    with pytest.raises(InputError, match=cause):
        table(titles, T, values)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_russian_titles(table, known_m_s2, encoding):
    titles = "Время (с),Вертикальная (см/с2),С-Ю (см/сек2),Ускорение Восток-Запад (гал)"
    record = table(titles, T, 100 * known_m_s2[:, ::-1], encoding=encoding)
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-9)
    assert not record.notes


@pytest.mark.parametrize(
    ("gains", "dt_s", "rows", "note"),
    [
        (100, 0.01, 400, "beyond any recorded"),
        (1e-3, 0.01, 400, "too small"),
        (1, 0.5, 400, "step of 0.5 s"),
        (1, 2e-5, 400, "step of 2e-05 s"),
        (1, 0.001, 400, "duration of 0.399 s"),
        (1, 0.1, 16000, "duration of 1600 s"),
        ((1, 1, 15), 0.01, 400, "vertical is 5.1"),
        ((1, 1, 0.01), 0.01, 400, "vertical is 0.003"),
    ],
)
def test_what_no_earthquake_has_is_noted(table, known_m_s2, gains, dt_s, rows, note):
    assert note in said(table(XYZ, np.resize(known_m_s2 * gains, (rows, 3)), dt_s=dt_s))


@pytest.mark.parametrize("name", ["el-centro-1940", "san-fernando-1971", "loma-prieta-1989"])
def test_the_named_records_are_not_doubted(name):
    assert not named_record(name)._is_doubted


def test_a_real_record_is_doubted_only_once_it_is_spoilt(table):
    ground = named_record("loma-prieta-1989").table()[:2000, :3]
    assert table(XYZ, ground, dt_s=0.005).notes == ()
    assert "clipped" in said(table(XYZ, ground.clip(-3, 3), dt_s=0.005))
    assert "never negative" in said(table("a [m/s2]", np.linalg.norm(ground, axis=1), dt_s=0.005))
    titled = f"PGA = {np.abs(ground[:, 0]).max() / 9.80665:.2f} g\nacc"
    assert table(titled, ground[:, 0], dt_s=0.005, units="m/s2").notes == ()
    assert "header states a peak" in said(table(titled, ground[:, 0], dt_s=0.005, units="gal"))


_WITH_NO_PEAKS = {
    "sac_flag_acc_values_in_g.sac": "Give --units",
    "phone_upright_with_gravity.csv": r"y \(m/s\^2\)' carries gravity.*vertical.*--axes",
    "imu_packet_counter.csv": "^$",
    "itaca_old.acc": "no such channel",
    "spectrum_export.txt": "is a spectrum",
    "design_spectrum.csv": "is a spectrum",
    "seed_clipped": "24-bit limit.*clipped",
    "first_cell_empty.csv": "line 2: the cell in column 1 is empty",
}
_WITH_PEAKS = {
    "phone_flat_with_gravity.csv": "gravity",
    "phone_with_magnitude_column.csv": "magnitude, and was left out",
    "peer_download": "_SearchResults.csv",
    "bearing_270": "Rotated '270'",
}


def test_the_awkward_reference_files(shared):
    folder = shared / "records/awkward"
    rows = list(csv.DictReader((folder / "expected.csv").read_text("utf-8").splitlines()))
    assert rows
    for row in rows:
        words = shlex.split(row["options"])
        given = dict(zip(words[::2], words[1::2], strict=True))
        dt_s = float(given["--dt"]) if "--dt" in given else None
        peaks = dict(pair.split("=") for pair in row["expected_pga_m_s2"].split())
        try:
            record = read(
                folder / row["file"],
                units=given.get("--units"),
                dt_s=dt_s,
                axes=given.get("--axes"),
            )
        except InputError as refusal:
            assert not peaks and re.search(_WITH_NO_PEAKS[row["file"]], str(refusal)), row
            continue
        pattern = _WITH_PEAKS.get(row["file"], "") if peaks else _WITH_NO_PEAKS[row["file"]]
        assert re.search(pattern, said(record)), row
        assert (record.dt_s, len(record.table())) == (pytest.approx(0.01), 200), row
        if peaks:
            expected = [float(peaks.get(axis, 0)) for axis in "xyz"]
            assert record.table()[:, :3].max(axis=0) == pytest.approx(expected, abs=0.002), row
