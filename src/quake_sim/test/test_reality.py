"""The load and the flaws of the cable table's twin, each against a closed form."""

import numpy as np
import pytest

from quake_description.loading import load_rig
from quake_description.reality import Reality
from quake_description.signals import NOTHING, Commands
from quake_sim.cable.twin import CableTwin

RIG = load_rig("reference").changed({"payload.offset_m": 0.0})
SMOOTH = RIG.changed({"platform.floor_friction": 0.0})
EXACT = {"imu.noise_m_s2": 0.0, "imu.bias_m_s2": 0.0, "sensors.load_cell_noise_n": 0.0}
STEP_S = 0.001


def adrift(rig=SMOOTH, **reality):
    twin = CableTwin(rig, reality=Reality(**reality))
    for cable in range(4):
        twin.break_cable(cable)
    return twin


def commands(forces_n=None, speeds_m_s=None, lift_m=0.0, lift_m_s=0.0):
    servos = (NOTHING, np.array(speeds_m_s) / 0.002) if speeds_m_s else (0.002 * forces_n, NOTHING)
    return Commands(0, *servos, *(np.full(4, z * 2 * np.pi / 0.01) for z in (lift_m, lift_m_s)))


def transmissibility(hz, mode_hz, damping):
    ratio = hz / mode_hz
    return (1 + 2j * damping * ratio) / (1 - ratio**2 + 2j * damping * ratio)


def phasor(values, hz):
    """Of the last two seconds, with the first sample at 0 s."""
    times_s = np.arange(len(values)) * STEP_S
    return 2 * np.mean((np.array(values) * np.exp(-2j * np.pi * hz * times_s))[-2000:])


@pytest.mark.parametrize(("axis", "hz"), [(0, 0.5), (1, 1.5), (0, 4.0)])
@pytest.mark.parametrize(
    ("reality", "modes"),
    [
        ({"rider": "seated"}, [(24.8, 0.7, 0.375), (35.2, 2.3, 0.375)]),
        (
            {"rider": "seated", "rider_low_hz": 1.0, "rider_high_hz": 3.5, "rider_damping": 0.2},
            [(24.8, 1.0, 0.2), (35.2, 3.5, 0.2)],
        ),
        ({"rider": "standing"}, [(76.0, 0.5, 0.5)]),
        ({"specimen_kg": 20.0, "specimen_hz": 3.0, "specimen_damping": 0.1}, [(20.0, 3.0, 0.1)]),
    ],
)
def test_a_load_has_its_apparent_mass(reality, modes, axis, hz):
    twin, pushes_n, accelerations = adrift(**reality), [], []
    for step in range(8000):
        pushes_n.append(10 * np.cos(2 * np.pi * hz * step * STEP_S))
        twin.push(pushes_n[-1] * np.eye(6)[axis])
        twin.advance(STEP_S)
        accelerations.append(twin.truth().acceleration[axis])
    expected_kg = 110 + sum(kg * (transmissibility(hz, *mode) - 1) for kg, *mode in modes)
    assert phasor(pushes_n, hz) / phasor(accelerations, hz) == pytest.approx(expected_kg, rel=0.02)


@pytest.mark.parametrize("hz", [2.0, 5.0])
def test_a_rider_bounces_and_so_loads_the_screws(hz):
    """A stepper lags its field by its torque over its stiffness."""
    rig = SMOOTH.changed({"screws.efficiency": 1.0, "screws.counts_per_turn": 10**12})
    omega, sags_m = 2 * np.pi * hz, {}
    for rider in ("rigid", "seated"):
        twin, heights_m = adrift(rig, rider=rider), []
        for time_s in np.arange(1, 3001) * STEP_S:
            lift = 1e-4 * (1 - np.cos(omega * time_s)), 1e-4 * omega * np.sin(omega * time_s)
            twin.apply(commands(np.zeros(4), None, *lift))
            twin.advance(STEP_S)
            heights_m.append(twin.truth().pose[2])
        sags_m[rider] = phasor(heights_m, hz)
    stiffness_n_m = 4 * 12 * 50 / (0.01 / (2 * np.pi)) ** 2
    gained_kg = (sags_m["seated"] / sags_m["rigid"] - 1) * stiffness_n_m / omega**2
    assert gained_kg == pytest.approx(70.4 * (transmissibility(hz, 5, 0.475) - 1), abs=2.5)


@pytest.mark.parametrize("speed_m_s", [0.05, -0.1])
def test_a_gear_loses_in_proportion_to_its_load_and_against_the_motion(speed_m_s):
    twin = CableTwin(RIG.changed(EXACT), reality=Reality(gear_loss=0.08))
    twin.apply(commands(speeds_m_s=[speed_m_s, -speed_m_s, -speed_m_s, speed_m_s]))
    twin.advance(1.0)
    readings = twin.read()
    lost_n = readings.servo_effort / 0.002 - readings.tensions_n
    expected_n = 25 + 0.08 * readings.tensions_n + 40 * abs(speed_m_s)
    assert lost_n == pytest.approx(np.sign(readings.servo_velocity) * expected_n, rel=0.03)


def test_a_winch_breaks_away_above_its_running_friction_and_then_runs_against_that():
    twin = adrift(stiction_ratio=1.4)
    twin.apply(commands(np.zeros(4)))
    twin.advance(1.0)
    twin.apply(commands(np.array([34.0, 36.0, -34.0, -36.0])))
    twin.advance(5.0)
    assert twin.read().servo_velocity * 0.002 == pytest.approx([0, 11 / 40, 0, -11 / 40], abs=0.002)


def test_cogging_has_its_force_and_its_period():
    rig = SMOOTH.changed({"winch.dry_friction_n": 0.0, "winch.cogs_per_turn": 12})
    twin, rows = adrift(rig, cogging_n=10.0), []
    twin.apply(commands(speeds_m_s=[0.0002] * 4))
    for _ in range(1200):
        twin.advance(0.01)
        rows.append((twin.read().servo_position[0], twin.read().servo_effort[0] / 0.002))
    angles_rad, forces_n = np.transpose(rows[100:])
    waves = np.column_stack([np.sin(12 * angles_rad), np.cos(12 * angles_rad)])
    parts_n, misfit_n2, *_ = np.linalg.lstsq(waves, forces_n, rcond=None)
    assert np.hypot(*parts_n) == pytest.approx(10, rel=0.02) and misfit_n2 / len(forces_n) < 0.1


def test_a_platform_rolls_down_a_slope_and_its_imu_feels_nothing_of_that():
    twin = adrift(SMOOTH.changed(EXACT), floor_slope=0.005, floor_slope_bearing_deg=90.0)
    twin.advance(1.0)
    assert twin.truth().pose[:2] == pytest.approx([0, 9.81 * 0.005 / 2], abs=1e-5)
    assert twin.read().specific_force_m_s2[:2] == pytest.approx([0, 0], abs=1e-9)


@pytest.mark.parametrize("tick_s", [0.0005, 0.005, 0.02])
@pytest.mark.parametrize("delay_s", [0.002, 0.014])
def test_the_imu_is_late_however_seldom_it_is_read(delay_s, tick_s):
    """The platform swings on its cables, which it does alike with any IMU."""
    rig = SMOOTH.changed(EXACT | {"rope.ea_n": 2e4})
    late, prompt = CableTwin(rig, reality=Reality(imu_delay_s=delay_s)), CableTwin(rig)
    for twin in (late, prompt):
        twin.push(100 * np.eye(6)[0])
    prompt.advance(0.1 - delay_s)
    for _ in range(round(0.1 / tick_s)):
        late.advance(tick_s)
    for _ in range(round(0.3 / tick_s)):
        assert late.read().specific_force_m_s2[0] == pytest.approx(
            prompt.truth().acceleration[0], abs=0.005
        )
        late.advance(tick_s)
        prompt.advance(tick_s)


def test_each_load_cell_has_its_gain():
    twin = CableTwin(RIG.changed(EXACT), reality=Reality(load_cell_gain=(0.98, 1.0, 1.02)))
    assert twin.read().tensions_n == pytest.approx([294, 300, 306, 294])


def test_rope_stiffens_from_its_stated_rigidity_at_the_pretension():
    """With the tangent EA + β·(T − T₀), the strain from T₀ to T is ln(1 + β·(T − T₀)/EA)/β."""
    changes = {"rope.ea_n": 5e4, "rope.series_stiffness_n_m": 1e7, "winch.dry_friction_n": 0.0}
    changes["winch.viscous_friction_n_s_m"] = 2000.0
    twin = CableTwin(RIG.changed(changes), reality=Reality(rope_stiffening=54.0))
    twin.apply(commands(np.full(4, 700.0)))
    twin.advance(1.0)
    expected_m = 0.95 * 2**0.5 * np.log1p(54 * 400 / 5e4) / 54 + 400 / 1e7
    assert twin.read().servo_position * 0.002 == pytest.approx([expected_m] * 4, rel=0.03)
