"""miniSEED with StationXML, and SAC. Counts are made by SciPy's simulation of each sensor."""

import numpy as np
import obspy
import pytest
from obspy.core import inventory as inv
from scipy import signal

from quake_description.errors import InputError
from quake_seismic.reading import read

DT_S = 0.01
FINE_S = np.arange(0, 12, DT_S / 10)
_BURST = np.exp(-(((FINE_S - 4) / 0.8) ** 2))
MOVED_M = 0.004 * _BURST * (np.sin(5 * FINE_S) + 0.2 * np.sin(19 * FINE_S))
SPEED_M_S = np.gradient(MOVED_M, FINE_S)
GROUND_M_S2 = np.gradient(SPEED_M_S, FINE_S)[::10]
GEOPHONE = [0j, 0j], list(2 * np.pi * 2 * np.array([-0.7 + 0.714j, -0.7 - 0.714j]))


def response(unit="M/S**2", zeros=(), poles=(), gain=2e5, stated=None, at_hz=5.0):
    scale = 1 / abs(signal.freqs_zpk(zeros, poles, 1, [2 * np.pi * at_hz])[1][0])
    stage = inv.PolesZerosResponseStage(
        *(1, gain, at_hz, unit, "COUNTS", "LAPLACE (RADIANS/SECOND)", at_hz),
        *(list(zeros), list(poles), scale),
    )
    sensitivity = inv.InstrumentSensitivity(stated or gain, at_hz, unit, "COUNTS")
    return inv.Response(instrument_sensitivity=sensitivity, response_stages=[stage])


def station(folder, *channels):
    """Each channel is its code, its counts, its response, its azimuth and its dip."""
    listed = []
    for code, counts, its_response, azimuth, dip in channels:
        header = {"network": "XX", "station": "ST", "channel": code, "delta": DT_S}
        obspy.Trace(np.rint(counts).astype(np.int32), header).write(str(folder / code), "MSEED")
        listed.append(inv.Channel(code, "", 0, 0, 0, 0, azimuth, dip, response=its_response))
    network = inv.Network("XX", [inv.Station("ST", 0, 0, 0, channels=listed)])
    inv.Inventory([network]).write(str(folder / "station.xml"), "STATIONXML")
    return folder


def geophone_counts():
    scale = 1e8 / abs(signal.freqs_zpk(*GEOPHONE, 1, [2 * np.pi * 5])[1][0])
    return signal.lsim((*GEOPHONE, scale), SPEED_M_S, FINE_S)[1][::10]


@pytest.mark.parametrize(
    ("counts", "its_response"),
    [
        (2e5 * GROUND_M_S2, response()),
        (-2e5 * GROUND_M_S2, response(gain=-2e5)),
        (2e5 * GROUND_M_S2, response("NM/S**2", gain=2e-4)),
        (2e5 * GROUND_M_S2, response("M", [0j, 0j], gain=2e5 * (10 * np.pi) ** 2)),
        (2e5 * GROUND_M_S2, response("M/S", [0j], gain=2e5 * 10 * np.pi)),
        (1e8 * SPEED_M_S[::10], response("M/S", gain=1e8)),
        (geophone_counts(), response("M/S", *GEOPHONE, gain=1e8)),
    ],
    ids=["flat", "reversed", "per nm", "per metre", "per m/s", "broadband", "geophone"],
)
def test_any_sensor_gives_the_grounds_acceleration(tmp_path, counts, its_response):
    record = read(station(tmp_path, ("HNE", counts + 321, its_response, 90, 0)))
    np.testing.assert_allclose(record.table()[:, 0], GROUND_M_S2, atol=0.005 * GROUND_M_S2.max())
    assert len(record.notes) == 1


def test_stages_with_no_gain_still_give_the_shape(tmp_path):
    bare = response("M/S", *GEOPHONE, gain=1e8)
    bare.response_stages[0].stage_gain = bare.response_stages[0].stage_gain_frequency = None
    record = read(station(tmp_path, ("EHE", geophone_counts(), bare, 90, 0)))
    np.testing.assert_allclose(record.table()[:, 0], GROUND_M_S2, atol=0.005 * GROUND_M_S2.max())
    assert len(record.notes) == 1


@pytest.mark.parametrize(("gain", "stated"), [(2e5, 2e4), (2e11, 2e5)])
def test_stages_that_contradict_the_sensitivity_are_noted(tmp_path, gain, stated):
    channel = "HNE", 2e5 * GROUND_M_S2, response(gain=gain, stated=stated), 90, 0
    record = read(station(tmp_path, channel))
    np.testing.assert_allclose(record.table()[:, 0], GROUND_M_S2, atol=1e-4)
    assert "contradicts itself" in record.notes[0]


@pytest.mark.parametrize(
    "pointings",
    [
        {"HN1": (0, -90), "HN2": (105, 0), "HN3": (15, 0)},
        {"HNE": (270, 0), "HNN": (180, 0), "HNZ": (0, 90)},
        {"HNE": (0, 0), "HNN": (90, 0), "HNZ": (0, -90)},
        {"HNU": (90, -35.26), "HNV": (330, -35.26), "HNW": (210, -35.26)},
    ],
)
def test_dip_and_azimuth_decide_the_axes(tmp_path, known_m_s2, pointings):
    def counts(azimuth, dip):
        azimuth, dip = np.radians([azimuth, dip])
        east, north = np.cos(dip) * np.array([np.sin(azimuth), np.cos(azimuth)])
        return 2e5 * known_m_s2 @ (east, north, -np.sin(dip))

    channels = [(code, counts(*way), response(), *way) for code, way in pointings.items()]
    np.testing.assert_allclose(
        read(station(tmp_path, *channels)).table()[:, :3], known_m_s2, atol=1e-4
    )


def test_angles_that_were_left_at_zero_yield_to_the_names(tmp_path, known_m_s2):
    codes = zip(("HNE", "HNN", "HNZ"), 2e5 * known_m_s2.T, strict=True)
    record = read(station(tmp_path, *((code, counts, response(), 0, 0) for code, counts in codes)))
    np.testing.assert_allclose(record.table()[:, :3], known_m_s2, atol=1e-4)
    assert "the name was followed" in " ".join(record.notes)


def test_an_accelerometer_is_preferred_to_a_seismometer(tmp_path):
    fast = "HNE", 2e5 * GROUND_M_S2, response(), 90, 0
    slow = "HHE", 1e8 * SPEED_M_S[::10], response("M/S", gain=1e8), 90, 0
    assert [part.name for part in read(station(tmp_path, fast, slow)).components] == ["HNE"]


@pytest.mark.parametrize(("limit", "said"), [(2**23 - 1, "24-bit limit"), (2**15, "cut level")])
def test_clipped_counts_are_noted(tmp_path, limit, said):
    counts = GROUND_M_S2 / GROUND_M_S2.max() * limit
    whole = read(station(tmp_path, ("HNE", counts / 2, response(gain=1e7), 90, 0)))
    assert "clipped" not in " ".join(whole.notes)
    clipped = np.clip(3 * counts, -limit, limit)
    assert said in read(station(tmp_path, ("HNE", clipped, response(gain=1e7), 90, 0))).notes[0]


def test_a_response_is_not_removed_twice(tmp_path):
    station(tmp_path, ("HNE", 2e5 * GROUND_M_S2, response(), 90, 0))
    (trace,) = obspy.read(tmp_path / "HNE")
    trace.data = GROUND_M_S2.copy()
    trace.write(str(tmp_path / "HNE"), "MSEED", encoding="FLOAT64")
    with pytest.raises(InputError, match="Give --units"):
        read(tmp_path)
    np.testing.assert_allclose(read(tmp_path, units="m/s2").table()[:, 0], GROUND_M_S2)


def sac(folder, values, name="HN1", kind="SAC", **header):
    obspy.Trace(values, {"channel": name, "delta": DT_S, "sac": header}).write(
        str(folder / name), kind
    )
    return folder / name


@pytest.mark.parametrize("kind", ["SAC", "SACXY"])
def test_sacs_unit_is_a_convention_that_yields(tmp_path, kind):
    in_g = sac(tmp_path, GROUND_M_S2 / 9.80665, kind=kind, idep=8)
    np.testing.assert_allclose(read(in_g, units="g").table()[:, 0], GROUND_M_S2, atol=1e-6)
    with pytest.raises(InputError, match="Give --units"):
        read(in_g)
    record = read(sac(tmp_path, GROUND_M_S2 * 1e9, "HN2", kind=kind, idep=8))
    np.testing.assert_allclose(record.table()[:, 0], GROUND_M_S2, atol=1e-6)
    assert "nm/s² was assumed" in " ".join(record.notes)
    assert "marked as acceleration" in " ".join(read(in_g, units="m/s").notes)


def test_sacs_azimuths_need_no_inclination(tmp_path, known_m_s2):
    for name, bearing in (("HN1", np.radians(200)), ("HN2", np.radians(290))):
        values = known_m_s2 @ (np.sin(bearing), np.cos(bearing), 0)
        sac(tmp_path, values, name, cmpaz=np.degrees(bearing))
    sac(tmp_path, known_m_s2[:, 2].copy(), "HNZ", cmpaz=0)
    np.testing.assert_allclose(read(tmp_path, units="m/s2").table()[:, :3], known_m_s2, atol=1e-6)


def test_sacs_inclination_is_from_the_zenith(tmp_path):
    table = read(sac(tmp_path, GROUND_M_S2, cmpinc=180, cmpaz=0), units="m/s2").table()
    np.testing.assert_allclose(table[:, 2], -GROUND_M_S2, atol=1e-6)
