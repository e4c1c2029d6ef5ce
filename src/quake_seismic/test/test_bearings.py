"""Which way each channel points, and that the motion does not depend on it."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quake_description.errors import InputError
from quake_seismic import _logs, axes
from quake_seismic.measures import measure_intensities
from quake_seismic.reading import read
from quake_seismic.sources import SourceOptions, load_source


def write(folder, ground_m_s2, towards):
    """A PEER file for each name, of the motion along that vector."""
    folder.mkdir(exist_ok=True)
    for number, (name, toward) in enumerate(towards.items()):
        values = "\n".join(f"{value:.12e}" for value in ground_m_s2 @ toward)
        head = f"PEER NGA\nX, {name}\nIN UNITS OF M/S2\nNPTS= {len(ground_m_s2)}, DT= .01 SEC\n"
        (folder / f"{number}.AT2").write_text(head + values, encoding="utf-8")
    return folder


def level(bearing_deg):
    return np.array([np.sin(np.radians(bearing_deg)), np.cos(np.radians(bearing_deg)), 0])


def turned(folder, ground_m_s2, *bearings_deg):
    towards = {f"{bearing % 360:g}": level(bearing) for bearing in bearings_deg}
    return write(folder, ground_m_s2, towards | {"UP": (0, 0, 1)})


@settings(max_examples=20)
@given(
    st.integers(0, 3599).map(lambda tenths: tenths / 10) | st.sampled_from([45, 90, 180, 270]),
    st.sampled_from([90, -90]),
    st.sampled_from([{}, {"trim": True}, {"duration_s": 2.5}, {"floor": 3, "storeys": 5}]),
)
def test_turning_the_horizontals_changes_neither_motion_nor_intensity(
    tmp_path_factory, known_m_s2, bearing_deg, apart_deg, options
):
    def played(*bearings_deg):
        folder = turned(tmp_path_factory.getbasetemp() / "turned", known_m_s2, *bearings_deg)
        source = load_source([folder], SourceOptions(**options))
        felt = measure_intensities(source.prepared().table(), 0.01)
        along_x = source._within("xz", "a rig").prepared().table()
        return source.motion(0.02, (0.3, 5)).states, along_x, dataclasses.asdict(felt)

    *motions, felt = played(bearing_deg, bearing_deg + apart_deg)
    *expected, expected_felt = played(90, 0)
    assert felt == pytest.approx(expected_felt, rel=1e-6)
    for motion, its_expected in zip(motions, expected, strict=True):
        np.testing.assert_allclose(motion, its_expected, atol=1e-8)


@pytest.mark.parametrize(
    ("names", "bearings_deg"),
    [
        (("270", "180"), (270, 180)),
        (("000", "090"), (0, 90)),
        (("-20", "70"), (340, 70)),
        (("N28W", "S62W"), (332, 242)),
        (("N 10.5 E", "S79.5E"), (10.5, 100.5)),
        (("W", "S"), (270, 180)),
        (("South", "West"), (180, 270)),
        (("S-N", "W-E"), (0, 90)),
        (("North-South", "East/West"), (0, 90)),
        (("Север", "Запад"), (0, 270)),
        (("HNN00", "HNE00"), (0, 90)),
        (("NS2", "EW2"), (0, 90)),
        (("CHAN 2: 10 DEG", "CHAN 1: 280 DEG"), (10, 280)),
        (("160", "240"), (160, 240)),
    ],
)
def test_names_that_are_bearings(tmp_path, known_m_s2, names, bearings_deg):
    record = read(
        write(tmp_path, known_m_s2, dict(zip(names, map(level, bearings_deg), strict=True)))
    )
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2 * [1, 1, 0], atol=1e-9)
    said = " ".join(record.notes)
    assert ("Rotated" in said) == (bearings_deg != (0, 90))
    assert ("right angles" in said) == (names[0] == "160")


@pytest.mark.parametrize(
    "name", ["V", "U", "Z", "BHZ00", "HNZ.10", "V1", "UD2", "Up-Down", "Vert.", "Вертикальная"]
)
def test_a_vertical_under_any_name(tmp_path, known_m_s2, name):
    table = read(write(tmp_path, known_m_s2, {name: (0, 0, 1)})).table()
    np.testing.assert_allclose(table[:, :3], known_m_s2 * [0, 0, 1], atol=1e-9)


@pytest.mark.parametrize(
    "names", ["1 2 3", "ch0 ch1 ch2", "v1 v2 v3", "x1 x2 x3", "H1 H2", "Other"]
)
def test_axes_by_order_alone_are_said_to_be(tmp_path, known_m_s2, names):
    record = read(write(tmp_path, known_m_s2, dict(zip(names.split(), np.eye(3), strict=False))))
    assert [part.axis for part in record.components] == list("xyz"[: len(names.split())])
    assert "by order alone" in record.notes[0]


@pytest.mark.parametrize("bearings_deg", [(135, 315), (135, 140), (10, 100, 190)])
def test_horizontals_that_are_not_one_instruments_are_refused(tmp_path, known_m_s2, bearings_deg):
    write(tmp_path, known_m_s2, {str(bearing): level(bearing) for bearing in bearings_deg})
    with pytest.raises(InputError, match=r"cannot tell which .* of 1\.AT2"):
        read(tmp_path)


@pytest.mark.parametrize(("name", "sign", "note"), [("270", -1, "Rotated"), ("164", 1, "the only")])
def test_a_lone_horizontal_is_played_along_x(tmp_path, known_m_s2, name, sign, note):
    record = read(write(tmp_path, known_m_s2, {name: (1, 0, 0)}))
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2 * [sign, 0, 0], atol=1e-9)
    assert note in record.notes[0]


def test_components_stay_as_recorded_and_axes_takes_them_so(tmp_path, known_m_s2):
    folder = turned(tmp_path, known_m_s2, 164, 254)
    recorded = known_m_s2 @ np.column_stack([level(164), level(254)])
    parts = read(folder).components
    assert [(part.name, part._label) for part in parts[:2]] == [("164", "164°"), ("254", "254°")]
    np.testing.assert_allclose([part.acceleration for part in parts[:2]], recorded.T, atol=1e-9)
    chosen = read(folder, axes="x=164,y=254")
    np.testing.assert_allclose(chosen.table()[:, :2], recorded, atol=1e-9)
    assert not chosen.notes


def test_a_log_is_compared_along_the_same_axes(tmp_path, known_m_s2):
    options = _logs.LogOptions()
    log = _logs.read_log(turned(tmp_path, known_m_s2, 164, 254), "target", options, options)
    np.testing.assert_allclose([log.series[a].values for a in "xyz"], known_m_s2.T, atol=1e-9)


def test_the_released_functions_still_name_the_nearest_axis():
    assert [axes.direction(name) for name in ("90", "360", "0", "DWN", "164", "column 2")] == [
        *("x", "y", "y", "down", None, None)
    ]
    assert axes.assign(["180", "270", "DWN"]) == [(0, "y", -1), (1, "x", -1), (2, "z", -1)]
