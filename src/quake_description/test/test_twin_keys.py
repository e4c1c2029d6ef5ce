import numpy as np
import pytest

from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_description.reality import Reality


@pytest.mark.parametrize("rig", ["reference", "hexapod"])
def test_the_matched_twin_is_the_rig_file_and_nothing_more(rig):
    options = RunOptions(rig, twin=("matched=1",))
    assert (options.twin_rig, options.twin_reality) == (options.stated_rig, Reality())


@pytest.mark.parametrize(
    ("occupant", "rider"), [("seated", "seated"), ("standing", "standing"), ("specimen", "rigid")]
)
def test_by_default_the_rider_follows_the_occupant_on_a_flawed_machine(occupant, rider):
    real = RunOptions(occupant=occupant).twin_reality
    flaws = real.gear_loss, real.stiction_ratio, real.cogging_n, real.floor_slope, real.imu_delay_s
    assert (real.rider, flaws) == (rider, (0.06, 1.3, 15, 0.003, 0.006))


@pytest.mark.parametrize(
    ("options", "payload_kg"),
    [
        ({"payload_kg": 60}, 60),
        ({"payload_kg": 60, "twin": ("payload_kg=70", "draw=3")}, 70),
        ({"rig": "hexapod"}, 80),
        ({"rig": "hexapod", "payload_kg": 0}, 0),
        ({"rig": "hexapod", "occupant": "specimen"}, 0),
    ],
)
def test_what_sets_the_twins_load(options, payload_kg):
    assert RunOptions(**options).twin_rig.payload.mass_kg == payload_kg


def test_draws_fill_the_populations_ranges_and_leave_the_controller_alone():
    drawn = [RunOptions(twin=(f"draw={number}",)) for number in range(200)]
    for value, low, high in (
        (lambda rig, _: rig.payload.mass_kg, 45, 125),
        (lambda rig, _: rig.payload.offset_m, 0, 0.1),
        (lambda rig, _: rig.winch.dry_friction_n, 17.5, 35),
        (lambda rig, _: rig.winch.viscous_friction_n_s_m, 28, 56),
        (lambda rig, _: rig.rope.ea_n, 200e3, 300e3),
        (lambda rig, _: rig.platform.floor_friction, 0.01, 0.03),
        (lambda _, real: real.rider_low_hz, 0.525, 0.875),
        (lambda _, real: real.rider_high_hz, 1.725, 2.875),
        (lambda _, real: real.rider_damping, 0.28125, 0.46875),
        (lambda _, real: real.gear_loss, 0.042, 0.084),
        (lambda _, real: real.floor_slope, 0, 0.005),
        (lambda _, real: real.load_cell_gain[3], 0.98, 1.02),
        (lambda _, real: real.imu_delay_s, 0.002, 0.014),
    ):
        values = [value(options.twin_rig, options.twin_reality) for options in drawn]
        shares = (np.quantile(values, [0, 0.5, 1]) - low) / (high - low)
        assert 0 <= shares[0] < 0.05 and 0.35 < shares[1] < 0.65 and 0.95 < shares[2] <= 1
    assert drawn[7].believed_rig == RunOptions().believed_rig
    again = RunOptions("hexapod", twin=("Draw = 7",), seed=4)
    assert again.twin_rig.payload.mass_kg == drawn[7].twin_rig.payload.mass_kg


def test_a_rig_files_specimen_sways_in_its_twin(rig_file):
    rig = rig_file({"payload.sprung_kg": 20.0, "payload.mode_hz": 3.0})
    real = RunOptions(rig, occupant="specimen").twin_reality
    assert (real.specimen_kg, real.specimen_hz) == (20, 3)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (["draw=1.5"], "whole number"),
        (["draw=-1"], "whole number"),
        (["draw=inf"], "whole number"),
        (["matched=2"], "from 0 to 1"),
        (["matched=1", "draw=1"], "Give one"),
        (["rider=lying"], "'seated', 'standing' or 'rigid'"),
        (["rider=rigid", "rider_low_hz=1"], "a rigid rider has no 'rider_low_hz'"),
        (["gear_loss=6"], "less than or equal to 0.5"),
        (["gear_loss=0,06"], "decimal point"),
        (["imu_delay_s=nan"], "imu_delay_s"),
        (["specimen_kg=81"], "only 80 kg"),
    ],
)
def test_a_wrong_key_is_refused_with_its_cause(pairs, cause):
    with pytest.raises(InputError, match=f"--twin.*{cause}"):
        _ = RunOptions(twin=tuple(pairs)).twin_rig
