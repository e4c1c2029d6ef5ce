"""Folders, archives and the exports of apps, as people bring them."""

import bz2
import contextlib
import gzip
import io
import lzma
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from quake_description.errors import InputError
from quake_seismic import _archives
from quake_seismic.reading import read

REPORT = b" A report\n\nPeriod (sec),Mean pSa (g)\n0.1,1\n0.2,2\n -- More --\n0.1,1,2\n"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere"
        archive.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


PACKINGS = {
    "report": lambda files: files | {"_SearchResults.csv": REPORT, "stations.csv": b"a,b\n1,2\n"},
    "nested": lambda files: under("event/V2", files) | {"report.csv": REPORT, "read me": b"Hello"},
    "beside its runs": lambda files: files | under("runs/first", files) | {"a.zip": zipped(files)},
    "zip": lambda files: {"a": zipped(under("V2", files) | under("__MACOSX/V2", files))},
    "zip of zips": lambda files: {"a.zip": zipped({"station.zip": zipped(files)})},
    "tar.gz": lambda files: {"a": gzip.compress(tarred(under("../..", files)))},
    "tar.xz": lambda files: {"a": lzma.compress(tarred(under("/", files)))},
    "each bz2": lambda files: {name: bz2.compress(content) for name, content in files.items()},
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_record_however_it_is_packed(samples, tmp_path, known_m_s2, packing):
    folder = saved(tmp_path / "in/download", PACKINGS[packing](samples["peer"]))
    before = set(tmp_path.rglob("*"))
    np.testing.assert_allclose(read(folder).table()[:, :3], known_m_s2, atol=1e-6)
    assert set(tmp_path.rglob("*")) == before


def test_what_lies_under_a_table_is_not_opened(samples, tmp_path):
    record = read(saved(tmp_path, samples["table"] | under("old", samples["afad"])))
    assert [name for name, _ in record.checksums] == ["T.csv"]
    assert record.notes == ("old: not opened, as a record lies beside it",)


def test_the_corrected_volume_is_preferred(samples, tmp_path):
    volumes = under("V1", samples["csmip v1"]) | under("V2", samples["csmip v2"])
    volumes["V3/C.V3"] = b"RESPONSE AND FOURIER AMPLITUDE SPECTRA"
    history = read(saved(tmp_path, {"a.zip": zipped(volumes)}) / "a.zip").history
    assert len(history) == 3 and all("of C.V2" in step for step in history)


def test_one_of_several_records_is_named_within_the_archive(samples, tmp_path, known_m_s2):
    other = {n: c.replace(b"A station", b"Another") for n, c in samples["peer"].items()}
    files = {f"RSN6_{n}": c for n, c in samples["peer"].items()}
    archive = saved(tmp_path, {"a.zip": zipped(files | {f"RSN7_{n}": c for n, c in other.items()})})
    with pytest.raises(InputError, match=r"records of 2 stations.* such as ") as refusal:
        read(archive / "a.zip")
    suggested = str(refusal.value).partition("such as ")[2]
    np.testing.assert_allclose(read(suggested).table()[:, :3], known_m_s2, atol=1e-6)
    with pytest.raises(InputError, match="not in the archive, which has RSN6_164"):
        read(archive / "a.zip/RSN8*")
    mixed = read([archive / "a.zip/RSN6_164.AT2", archive / "a.zip/RSN7_254.AT2"])
    assert "different stations" in " ".join(mixed.notes)


def test_limits_on_what_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(_archives, "_MAX_UNPACKED_BYTES", 1 << 20)
    nested = b"0"
    for _ in range(7):
        nested = gzip.compress(nested)
    for content, cause in (
        (zipped({"a": bytes(2 << 20)}), "over the limit of 1 MiB"),
        (gzip.compress(bytes(2 << 20)), "over the limit of 1 MiB"),
        (zipped({str(number): b"0" for number in range(101)}), "100 files"),
        (nested, "nested over"),
        (zipped({"a": b"0" * 99})[:-30], "a damaged archive"),
        (zipped({}), "holds no time history"),
    ):
        with pytest.raises(InputError, match=cause):
            read(saved(tmp_path, {"a": content}) / "a")


@settings(max_examples=100)
@given(st.data())
def test_a_damaged_archive_gives_a_record_or_the_documented_error(samples, tmp_path_factory, data):
    pack = data.draw(st.sampled_from([zipped, tarred, lambda files: gzip.compress(tarred(files))]))
    content = bytearray(pack(samples["esm"]))
    at = data.draw(st.integers(-200, 1200) | st.integers(0, len(content)))
    content[at : at + 2] = data.draw(st.binary(max_size=3))
    with contextlib.suppress(InputError):
        read(saved(tmp_path_factory.getbasetemp(), {"archive": content}) / "archive")


def log(titles, *columns):
    return (
        titles + "\n" + "\n".join(",".join(map(str, row)) for row in zip(*columns, strict=True))
    ).encode()


def test_phyphox_and_sensor_logger_exports(tmp_path, known_m_s2):
    x, y, z = known_m_s2.T
    times_s = np.arange(x.size) / 100

    def phyphox(sensor, unit, *columns):
        return log(
            '"Time (s)",' + ",".join(f'"{sensor} {a} ({unit})"' for a in "xyz"), times_s, *columns
        )

    def logger(*columns):
        clock_ns = 1_700_000_000 * 10**9 + np.arange(x.size) * 10**7
        return log("time,seconds_elapsed,z,y,x", clock_ns, times_s, *columns)

    with_gravity = {
        "Accelerometer.csv": phyphox("Acceleration", "m/s^2", x, y, z + 9.81),
        "Gyroscope.csv": phyphox("Gyroscope", "rad/s", z, x, y),
        "meta/time.csv": b'"event","experiment time"\n"START",0\n',
    }
    linear = {"Linear.csv": phyphox("Linear Acceleration", "m/s^2", x, y, z)}
    others = {"Gyroscope.csv": logger(x, y, z), "Annotation.csv": b"", "Metadata.csv": b"v\n3\n"}
    for export in (
        with_gravity,
        with_gravity | linear,
        others | {"Accelerometer.csv": logger(z, y, x)},
    ):
        record = read(saved(tmp_path, {"export.zip": zipped(export)}) / "export.zip")
        np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-4)
    with pytest.raises(InputError, match="another sensor"):
        read(tmp_path / "export.zip/Gyroscope.csv", units="m/s2")


def test_matlab_files(tmp_path, known_m_s2):
    times_s = np.arange(len(known_m_s2)) / 100
    path = tmp_path / "record.mat"
    for variables in (
        {"acc": known_m_s2[:, 0], "t": times_s, "periods": np.arange(9.0)},
        {"data": np.column_stack([times_s, known_m_s2])},
        {"data": known_m_s2.T, "Fs": 100},
    ):
        savemat(path, variables, do_compression=True)
        table = read(path, units="m/s2").table()
        moving = 1 if "acc" in variables else 3
        np.testing.assert_allclose(table[:, :moving], known_m_s2[:, :moving])
    for variables, cause in (
        ({"name": "text"}, "no array of numbers"),
        ({"acc": [0, np.nan, 1], "dt": 0.01}, "'acc' has a value that is not a finite"),
        ({"acc": known_m_s2[:, 0]}, "--dt"),
        ({"acc": np.zeros(65 << 20, np.uint8)}, "over the limit of 64 MiB"),
    ):
        savemat(path, variables, do_compression=True)
        with pytest.raises(InputError, match=cause):
            read(path, units="g")
