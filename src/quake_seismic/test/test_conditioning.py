import numpy as np
import pytest
from scipy import signal

from quake_description.errors import InputError
from quake_seismic import builtin
from quake_seismic.building import floor_motion
from quake_seismic.conditioning import condition, correct_baseline, trim
from quake_seismic.fidelity import score
from quake_seismic.fitting import fit
from quake_seismic.record import Component, Record
from quake_seismic.sources import SourceOptions, load_source

BAND = (0.1, 5.0)


def record_of(values, dt_s):
    return Record("made", (Component("made", "x", dt_s, values),))


@pytest.mark.parametrize("name", builtin.DESCRIPTIONS)
def test_a_motion_is_consistent_and_starts_and_ends_at_rest(name):
    motion = load_source([name]).motion(0.002, BAND)
    assert not motion.states[[0, -1]].any()
    for lower, higher in ((motion.pose, motion.velocity), (motion.velocity, motion.acceleration)):
        assert (
            np.abs(np.gradient(lower, 0.002, axis=0) - higher).max() < 2e-3 * np.abs(higher).max()
        )


def test_the_sine_beat_is_the_formula_between_its_fades():
    motion = load_source(["sine-beat-xy"]).motion(0.005, BAND)
    times_s = motion.times_s[200:-200]
    formula = np.outer(np.sin(np.pi * times_s) * np.sin(0.1 * np.pi * times_s), [0.2, 0.05])
    np.testing.assert_allclose(motion.pose[200:-200, :2], formula, atol=1e-12)


def test_the_target_is_what_scipy_filters_from_the_record():
    record = load_source(["el-centro-1940"]).record
    expected = np.pad(correct_baseline(record).table()[:, 0], 6000)
    for corner_hz, kind in zip(BAND, ("high", "low"), strict=True):
        expected = signal.sosfiltfilt(
            signal.butter(4, corner_hz, kind, fs=100, output="sos"), expected
        )
    found = condition(record, 0.01, BAND).acceleration[400:-400, 0]
    assert np.abs(found - expected[6000 : 6000 + found.size]).max() < 0.01 * found.max()


@pytest.mark.parametrize(("hz", "gain"), [(0.1, 0.5), (0.2, 1), (3.3, 1), (5, 0.5)])
def test_the_band_has_its_corners_where_stated(hz, gain):
    values = np.cos(2 * np.pi * hz * np.arange(20001) * 0.01)
    middle = condition(record_of(values, 0.01), 0.005, BAND).acceleration[16000:24000, 0]
    assert middle.max() == pytest.approx(gain, rel=0.05)


@pytest.mark.parametrize("dt_s", [0.001, 0.02, 0.5])
def test_an_offset_does_not_become_displacement(dt_s):
    motion = condition(record_of(np.full(round(60 / dt_s), 0.01), dt_s), 0.005, BAND)
    assert np.abs(motion.pose).max() < 1e-9


def test_a_period_below_the_band_is_reported_lost_or_kept_on_request():
    times_s = np.arange(20000) * 0.01
    slow = record_of(0.3 * (np.pi / 10) ** 2 * np.sin(np.pi * times_s / 10), 0.01)
    assert (
        "removed 100 % of the acceleration's energy below 0.1 Hz"
        in condition(slow, 0.02, BAND).notes[0]
    )
    assert condition(slow, 0.02, (0.02, 5)).pose[5000:7000].max() == pytest.approx(0.3, rel=0.05)


def test_trimming_keeps_the_strong_part():
    record = load_source(["san-fernando-1971"]).record
    whole, strong = record.table(), trim(record).table()
    assert len(strong) < 0.85 * len(whole)
    assert np.sum(strong**2) > 0.985 * np.sum(whole**2)


@pytest.mark.parametrize(
    ("method", "gave_up"),
    [("scale", "scaled by"), ("high-pass", "filtered out"), ("time", "shortened")],
)
def test_each_way_of_fitting_fits_and_says_what_it_gave_up(method, gave_up):
    source = load_source(["san-fernando-1971"])
    motion = fit(source, 0.02, BAND, lambda m: 0.08 / np.abs(m.pose).max(), method)
    assert 0.05 < np.abs(motion.pose).max() <= 0.08
    assert gave_up in " ".join(motion.notes)
    assert (motion.peak_acceleration_m_s2 > 3) == (method != "scale")


def test_a_floor_moves_as_a_direct_solution_of_the_building_says():
    storeys, floor, damping = 6, 4, 0.03
    stiffness = 2 * np.eye(storeys) - np.eye(storeys, k=1) - np.eye(storeys, k=-1)
    stiffness[-1, -1] = 1
    stiffness *= np.pi**2 / np.linalg.eigvalsh(stiffness)[0]
    squares, shapes = np.linalg.eigh(stiffness)
    restoring = -np.hstack([stiffness, shapes * 2 * damping * np.sqrt(squares) @ shapes.T])
    system = (
        np.vstack([np.eye(storeys, 2 * storeys, storeys), restoring]),
        np.repeat([[0], [-1]], storeys, axis=0),
        restoring[floor - 1 : floor],
        0,
    )
    record = load_source(["el-centro-1940"]).record
    ground = correct_baseline(record).table()
    expected = signal.lsim(system, ground[:, 0], np.arange(len(ground)) * 0.01)[1]
    found = floor_motion(record, floor, storeys, 2.0, damping).table()[: len(ground)]
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-6)
    np.testing.assert_array_equal(found[:, 2], ground[:, 2])


@pytest.mark.parametrize("options", [{"floor": 3}, {"floor": 21, "storeys": 20}, {"low_hz": 9}])
def test_wrong_options_are_refused(options):
    with pytest.raises(InputError):
        load_source(["sine-beat-x"], SourceOptions(**options)).motion(0.005, BAND)


def test_the_synthetic_motion_is_seeded_and_labelled():
    first, again, other = (builtin.named_record(builtin.SYNTHETIC, seed) for seed in (1, 1, 2))
    assert (first.table() == again.table()).all()
    assert (first.table() != other.table()).any()
    assert "Synthetic" in first.notes[0]


def test_options_survive_an_action_goal():
    options = SourceOptions(units="cm/s", dt_s=0.01, axes="x=2,y=1", trim=True, floor=3)
    assert SourceOptions.from_pairs(options.to_pairs()) == options


def test_fidelity_counts_gain_and_delay_but_not_ringing():
    times_s = np.arange(4000)[:, None] * 0.005
    target = np.sin(2 * np.pi * times_s) * [1, 1, 0]
    assert score(target, 0.9 * target, 0.005).error == pytest.approx(0.1)
    late = np.sin(2 * np.pi * (times_s - 0.01)) * [1, 1, 0]
    assert score(target, late, 0.005).error == pytest.approx(2 * np.sin(0.01 * np.pi), rel=0.01)
    ringing = score(target, target + 0.1 * np.sin(30 * np.pi * times_s) * [1, 1, 0], 0.005)
    assert ringing.error < 0.005
    assert (ringing.unfiltered_error, ringing.axis_errors["z"]) == (pytest.approx(0.1), None)
