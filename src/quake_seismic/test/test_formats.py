import contextlib
import csv
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quake_description.errors import InputError
from quake_seismic import reading
from quake_seismic.reading import read


def test_every_format_gives_the_motion_that_was_written(record_folder, known_m_s2):
    record = read(record_folder)
    assert record.dt_s == pytest.approx(0.01)
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-3)
    expected = r"Rotated|raw counts|better channel|nm/s² was assumed|A title"
    assert [note for note in record.notes if not re.search(expected, note)] == []


def test_every_format_plays_on_the_twin(record_folder):
    from quake_control.plan import Request, make_plan
    from quake_description.options import RunOptions
    from quake_runs.headless import Simulation

    plan = make_plan(Request((str(record_folder),), fit_by="scale"), RunOptions())
    log, info = Simulation(RunOptions()).play(plan)
    assert info.outcome == "done"
    assert np.abs(log.truth.pose - log.target.pose)[:, :3].max() < 0.002 < log.target.pose.max()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode("cp1252"),
        lambda text: f"\n\n{text}\n\n".encode(),
        lambda text: text.lower().encode(),
        lambda text: text.upper().encode(),
    ],
)
def test_how_a_file_was_saved_makes_no_difference(samples, tmp_path, known_m_s2, save):
    for kind in samples.keys() - {"jma"}:
        (folder := tmp_path / kind).mkdir()
        for name, content in samples[kind].items():
            (folder / f"{name}.dat").write_bytes(save(content.decode()))
        np.testing.assert_allclose(read(folder).table()[:, :3], known_m_s2, atol=1e-3, err_msg=kind)


@settings(max_examples=600)
@given(st.data())
def test_a_damaged_file_gives_a_record_or_the_documented_error(samples, tmp_path_factory, data):
    content = next(iter(samples[data.draw(st.sampled_from(sorted(samples)))].values()))
    junk = st.sampled_from([b"", b"nan", b"-", b"0", b"\n", b",", b"9e999", b'"', b"99999999999"])
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, 700) | st.integers(0, len(content)))
        cut = data.draw(st.sampled_from([0, 1, 5, 80, len(content)]))
        content = content[:at] + data.draw(junk | st.binary(max_size=4)) + content[at + cut :]
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert np.isfinite(read(path).table()).all()


@pytest.mark.parametrize(
    "kind",
    [
        *("peer", "knet", "afad", "esm", "csmip v2", "cosmos", "smc", "geonet", "asa", "bhrc"),
        *("usc v1", "usc v2", "csmnc", "itaca", "before smc", "saf", "iris", "cwa", "pesmos"),
    ],
)
def test_a_truncated_file_is_refused_with_both_counts(samples, tmp_path, kind):
    lines = next(iter(samples[kind].values())).splitlines(keepends=True)
    keep = {"csmip v2": 20, "knet": 37}.get(kind, 40)
    (tmp_path / "cut").write_bytes(b"".join(lines[:keep]))
    with pytest.raises(InputError, match=r"states 400 values.*but there are \d+"):
        read(tmp_path / "cut")


def peer_file(tmp_path, body, count, unit="G"):
    path = tmp_path / "one.AT2"
    path.write_text(
        f"PEER NGA\nX, 90\nSERIES IN UNITS OF {unit}\nNPTS= {count}, DT= .01 SEC\n{body}\n"
    )
    return path


def test_numbers_that_run_together_are_parted(tmp_path):
    record = read(peer_file(tmp_path, "-1.0000E+0-2.0000E+0 3.0000E+0", 3, "M/S2"))
    assert record.components[0].acceleration.tolist() == [-1, -2, 3]


@pytest.mark.parametrize(
    ("unit", "m_s2"), [("G/10", 0.980665), ("g", 9.80665), ("cm/sec2", 0.01), ("gal", 0.01)]
)
def test_units(tmp_path, unit, m_s2):
    assert read(peer_file(tmp_path, "1.0 0", 2, unit)).table()[0, 0] == pytest.approx(m_s2)


@pytest.mark.parametrize(("last", "size"), [("0", 5), ("9", 4), ("0 0", 4), ("0\n\0\0 END", 5)])
def test_of_values_beyond_the_count_only_a_harmless_last_one_is_read(tmp_path, last, size):
    record = read(peer_file(tmp_path, f"0 .1 .2 .1 {last}", 4))
    assert record.components[0].acceleration.size == size
    assert "states 4 values, but there are" in record.notes[0]


@pytest.mark.parametrize(
    "kind", ["peer", "afad", "esm", "smc", "asa", "usc v1", "csmnc", "itaca", "saf", "before smc"]
)
def test_stale_lines_are_left_out(samples, tmp_path, known_m_s2, kind):
    for name, content in samples[kind].items():
        lines = content.removesuffix(b"VLEE $\n").splitlines(keepends=True)
        (tmp_path / name).write_bytes(b"".join(lines + lines[-30:-27]))
    record = read(tmp_path)
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-3)
    assert "past the count were left out" in " ".join(record.notes)


@pytest.mark.parametrize(
    "kind",
    [
        *("afad", "esm", "csmip v2", "csmip even v1", "smc", "geonet", "cwa", "asa", "usc v2"),
        *("csmnc", "itaca", "pesmos", "knet"),
    ],
)
def test_a_peak_that_is_not_the_headers_is_noted(samples, tmp_path, kind):
    stated = rb"(?im)^(.*(PGA|PEAK|pk|MAX)[^\n\d]*(C1-C6 : /|2: | )-?)(\d+\.\d)"
    for name, content in samples[kind].items():
        (tmp_path / name).write_bytes(re.sub(stated, rb"\g<1>7\4", content))
    assert "the header states a peak of" in " ".join(read(tmp_path).notes)


@pytest.mark.parametrize("kind", ["csmip v2", "cosmos", "geonet", "knet", "usc v2", "bhrc", "esm"])
def test_an_unknown_header_is_not_called_cut_short(samples, tmp_path, kind):
    content = next(iter(samples[kind].values()))
    reworded = re.sub(rb"(?i)points|pts|Scale Factor|UNITS:", b"other", content)
    (tmp_path / "odd").write_bytes(reworded)
    with pytest.raises(InputError, match="a variant that is not known"):
        read(tmp_path / "odd")
    (tmp_path / "odd").write_bytes(b"".join(content.splitlines(keepends=True)[:2]))
    with pytest.raises(InputError, match=r"cut short|no rows"):
        read(tmp_path / "odd")


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (b"\x89HDF\r\n\x1a\n", "ASDF"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (b"K\1\1\x14\0\0\0\1\7\xf8\0\0\x12\x2f\0\0KMI", "Kinemetrics"),
        (b"%PDF-1.4", "a document"),
        (b"Rar!\x1a\7", "RAR"),
        (b"\n<!DOCTYPE html>", "a web page"),
        (b"\xfe\3\xa1\7", "nor text"),
    ],
)
def test_a_file_of_another_kind_is_named(tmp_path, start, kind):
    (tmp_path / "file").write_bytes(start + np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match=kind) as refusal:
        read(tmp_path / "file")
    assert str(refusal.value).isprintable()


def test_a_nan_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"one\.AT2, line 6: .*not a finite"):
        read(peer_file(tmp_path, "0 1\n2 NaN", 4))


def test_velocity_is_differentiated_and_left_out_beside_acceleration(tmp_path):
    times_s = np.arange(200) * 0.01
    speeds = " ".join(map(str, 100 * np.sin(6 * times_s)))
    velocity = peer_file(tmp_path, speeds, 200, "CM/S").rename(tmp_path / "one.VT2")
    np.testing.assert_allclose(read(velocity).table()[:, 0], 6 * np.cos(6 * times_s), atol=1e-3)
    peer_file(tmp_path, "0 1 0", 3)
    assert [c.acceleration.size for c in read(tmp_path).components] == [3]


def test_the_mapping_is_stated_and_can_be_overridden(samples, tmp_path, known_m_s2):
    for name, content in samples["peer"].items():
        (tmp_path / name).write_bytes(content)
    assert "Read 'DWN' of DWN.AT2 (PEER) as z, negated" in read(tmp_path).history
    table = read(tmp_path, axes="x=254,y=-1").table()
    towards = [[np.sin(turn), np.cos(turn), 0] for turn in np.radians([254, 164 + 180])]
    np.testing.assert_allclose(table[:, :2], known_m_s2 @ np.transpose(towards), atol=1e-4)
    assert not table[:, 2].any()
    with pytest.raises(InputError, match="no such channel"):
        read(tmp_path, axes="x=north")


def test_components_are_aligned_by_their_start_times(tmp_path):
    for name, start, values in (("HNE", "00.000001", "1\n2\n3"), ("HNN", "00.01", "5\n6\n7\n8")):
        (tmp_path / name).write_text(
            f"EVENT_NAME:\nDATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS: 20030102_0304{start}\n"
            f"SAMPLING_INTERVAL_S: 0.01\nNDATA: {len(values.split())}\n"
            f"STREAM: {name}\nUNITS: m/s^2\n{values}"
        )
    record = read(tmp_path)
    assert record.table()[:, :2].T.tolist() == [[1, 2, 3, 0, 0], [0, 5, 6, 7, 8]]
    assert "aligned and padded" in record.notes[0]


def test_limits_on_size_and_duration(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 64 MiB"):
        read(tmp_path / "huge")
    (tmp_path / "long").write_text("0\n" * 4000)
    with pytest.raises(InputError, match="over the limit of 3600 s"):
        read(tmp_path / "long", units="g", dt_s=1)


def test_a_record_cannot_be_changed(tmp_path):
    with pytest.raises(ValueError, match="read-only"):
        read(peer_file(tmp_path, "0 1", 2)).components[0].acceleration[0] = 1


def test_the_reference_files_give_their_stated_values(shared):
    folder = shared / "records"
    for row in csv.DictReader((folder / "expected.csv").open()):
        path = folder / row["path"]
        if not row["component"]:
            with pytest.raises(InputError, match=r"response spectrum|no time history"):
                read(path)
            continue
        record = read([path, *path.parent.glob("*.xml")])
        (part,) = (c for c in record.components if c.name == " ".join(row["component"].split()))
        if row["pga_m_s2"]:
            assert np.abs(part.acceleration).max() == pytest.approx(
                float(row["pga_m_s2"]), rel=0.005
            )
        if row["dt_s"]:
            assert (part.dt_s, part.acceleration.size) == (float(row["dt_s"]), int(row["npts"]))
