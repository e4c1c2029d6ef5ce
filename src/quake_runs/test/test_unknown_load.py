"""First runs under a load that nobody stated. `benchmarks/population.py` has the whole table."""

import functools
import json

import numpy as np
import pytest

from quake_control.hexapod import dynamics
from quake_control.limits import Limits
from quake_control.plan import Plan, Request, make_motion, make_plan
from quake_control.run_info import MotionInfo, RunInfo
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run
from quake_seismic.fidelity import score
from quake_seismic.motion import Motion, eased
from quake_seismic.sources import SourceOptions

SPECIMEN = ["--occupant=specimen", "--twin=specimen_kg=26.7", "--twin=specimen_hz=2"]


@functools.cache
def fitted(source, **options):
    request = Request((source,), fit_by="scale", source_options=SourceOptions(trim=True))
    return make_plan(request, RunOptions(**options))


def error(log):
    return score(log.target.acceleration, log.truth.acceleration, log.tick_s).error


@pytest.mark.parametrize("draw", [100, 101])
@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 0.06),
        ({"drive_mode": "speed"}, 0.09),
        ({"occupant": "standing"}, 0.10),
        ({"rig": "hexapod"}, 0.05),
    ],
)
def test_another_rider_on_another_record_is_reproduced_and_weighed(options, most, draw):
    drawn = RunOptions(**options, twin=(f"draw={draw}",))
    log, info = Simulation(drawn).play(fitted("loma-prieta-1989", **options))
    assert info.outcome == "done" and error(log) < most
    assert log.truth.tensions_n.min(initial=np.inf) > 100
    within_kg = 35 if drawn.occupant == "standing" else 15  # who mostly stays behind
    assert info.weighed_payload_kg == pytest.approx(drawn.twin_rig.payload.mass_kg, abs=within_kg)


def test_weak_motion_is_within_15_percent():
    peak_m_s2 = make_motion(Request(("el-centro-1940",)), RunOptions()).peak_acceleration_m_s2
    plan = make_plan(Request(("el-centro-1940",), 0.3 / peak_m_s2), RunOptions())
    assert error(Simulation(RunOptions()).play(plan)[0]) < 0.15


def test_a_specimen_on_a_spring_is_played_found_and_learned(quake, tmp_path):
    words = "el-centro-1940", "--fit", "--trim", "--headless", *SPECIMEN
    assert quake("play", *words, "--out", tmp_path / "first").status == 0
    assert quake("learn", *words, "--runs=3", "--out", tmp_path / "L").status == 0
    first, model, final = (
        json.loads((tmp_path / name).read_text())
        for name in ("first/metrics.json", "L/identify/model.json", "L/final/metrics.json")
    )
    assert first["fidelity_error"] < 0.10 and final["fidelity_error"] < 0.03
    for key, true in {"sprung_kg": 26.7, "mode_hz": 2, "mode_damping": 0.02, "mass_kg": 80}.items():
        sigma = model["uncertainties"][f"payload.{key}"]
        assert abs(model["parameters"][f"payload.{key}"] - true) < 3 * sigma < 0.7 * true


@pytest.mark.parametrize(("axis", "hz"), [(0, 1.0), (1, 3.0), (2, 5.0)])
def test_a_hexapods_rider_has_the_apparent_mass_in_each_axis(axis, hz):
    twin = "matched=1", "leg_friction_n=0", "rider=seated", "payload_kg=100"
    options = RunOptions("hexapod", occupant="specimen", twin=twin)
    times_s, i_omega = np.arange(0, 9, 0.005), 2j * np.pi * hz
    states = np.zeros((times_s.size, 3, 6))
    states[:, :, axis] = np.outer(np.exp(i_omega * times_s), i_omega ** np.arange(-2, 1)).real
    motion = Motion("sine", 0.005, eased(states, 0.005, 1.0))
    log, _ = Simulation(options).play(
        Plan(motion, motion, RunInfo.of(MotionInfo.of(motion), options))
    )

    truth = np.stack([log.truth.pose, log.truth.velocity, log.truth.acceleration], axis=1)
    empty, jacobians = dynamics.leg_loads(dynamics.hexapod_model(options.stated_rig), truth)
    rider_n = np.einsum("tl,tl->t", jacobians[:, :, axis], log.readings.servo_effort - empty[:, 2])
    steady = np.exp(-i_omega * times_s) * ((times_s >= 5) & (times_s < 7))
    found_kg = (rider_n @ steady) / (log.truth.acceleration[:, axis] @ steady)
    modes = [(88, 5, 0.475)] if axis == 2 else [(31, 0.7, 0.375), (44, 2.3, 0.375)]
    staying_kg = sum(kg * (r := hz / f) ** 2 / (1 - r**2 + 2j * z * r) for kg, f, z in modes)
    assert found_kg == pytest.approx(100 + staying_kg, rel=0.05)


@pytest.mark.parametrize(
    ("changes", "payload_kg", "limit"),
    [({}, 500, "cable tension"), ({"platform.caster_square_m": 0.3}, 250, "the tipping lever")],
)
def test_a_load_that_weighs_too_much_is_stopped_before_the_limit(
    quake, rig_file, tmp_path, changes, payload_kg, limit
):
    rig = rig_file(changes)
    words = ["sine-beat-x", "--occupant=specimen", "--rig", rig, f"--twin=payload_kg={payload_kg}"]
    assert quake("check", *words).status == 0
    result = quake("play", *words, "--headless", "--out", tmp_path / "run")
    assert (result.status, f"not 80, and with it {limit} is" in result.out) == (4, True)
    info = json.loads((tmp_path / "run/run.json").read_text())
    assert info["weighed_payload_kg"] == pytest.approx(payload_kg, rel=0.1)
    table = np.genfromtxt(tmp_path / "run/motion.csv", delimiter=",", names=True)
    states = make_plan(Request(("sine-beat-x",)), RunOptions(rig, occupant="specimen")).states[0]
    follows = np.isclose(table["target_ax_m_s2"], states[: len(table), 2, 0], atol=1e-6)
    states = states[: follows.argmin()]
    limits = Limits._of(RunOptions(rig, occupant="specimen", payload_kg=payload_kg))
    played = limits.usage(Motion("played", 0.005, states))
    assert next(usage.share for usage in played if usage.name == limit) <= 1


def test_fitting_allows_for_the_heaviest_rider_unless_a_mass_is_stated(rig_file):
    rig, request = (
        rig_file({"limits.end_stop_m_s": 0.2}),
        Request(("sine-beat-xy",), fit_by="scale"),
    )
    unstated, stated = (make_plan(request, RunOptions(rig, payload_kg=kg)) for kg in (None, 80))
    heavy = RunOptions(rig, twin=("payload_kg=125",))
    assert Simulation(heavy).play(unstated)[1].outcome == "done"
    shares = [
        Limits._of(RunOptions(rig, payload_kg=125)).usage(plan.target)[0].share
        for plan in (unstated, stated)
    ]
    assert shares[0] <= 1 < shares[1]


def test_the_weight_is_kept_between_motions_and_forgotten_at_boarding():
    rig = Simulation(RunOptions(drive_mode="speed", twin=("payload_kg=120",)))
    rig.play(make_plan(Request(("sine-beat-x",), 0.5), RunOptions(drive_mode="speed")))
    for request, mode, weighed_kg in (
        ("board", Mode.BOARDING, pytest.approx(120, rel=0.1)),
        ("arm", Mode.ARMED, None),
    ):
        getattr(rig.supervisor, request)()
        for _ in range(400):
            rig.tick()
        assert (rig.supervisor.status.mode, rig.controller._weighed_kg) == (mode, weighed_kg)


@pytest.mark.parametrize("mode", ["torque", "speed"])
def test_load_cells_that_make_no_sense_give_no_weight(mode):
    """Two of them are plugged into each other's channels."""
    rig = Simulation(options := RunOptions(drive_mode=mode))
    read = rig.twin.plant.read

    def swapped():
        readings = read()
        readings.tensions_n[[0, 1]] = readings.tensions_n[[1, 0]]
        return readings

    rig.twin.plant.read = swapped
    log, info = rig.play(make_plan(Request(("sine-beat-x",), 0.5), options))
    assert info.weighed_payload_kg is None
    assert measure_run(log, info).felt_peak_m_s2 < 2.5 and log.truth.tensions_n.max() < 800


@pytest.mark.parametrize("mode", ["torque", "speed"])
def test_identify_weighs_a_rider_on_a_rig_with_little_vertical_travel(
    quake, rig_file, tmp_path, mode
):
    words = "--rig", rig_file({"travel_m": (0.5, 0.5, 0.002)}), "--drive-mode", mode
    result = quake(
        "identify", *words, "--twin=payload_kg=150", "--headless", "--out", tmp_path / "M"
    )
    model = json.loads((tmp_path / "M/model.json").read_text())
    assert (result.status, "Uncertainty" in result.out) == (0, True)
    assert model["parameters"]["payload.mass_kg"] == pytest.approx(150, rel=0.03)
    assert model["imu_delay_s"] == pytest.approx(0.006, abs=0.001)
    true = {"rope.ea_n": 250e3, "platform.floor_friction": 0.02, "winch.dry_friction_n": 25}
    for key, value in (true | {"payload.mass_kg": 150, "loop.delay_ticks": 1}).items():
        assert abs(model["parameters"][key] - value) <= 3 * model["uncertainties"][key], key
    assert "payload.mode_hz" not in model["parameters"]


def test_identify_refuses_a_payload_that_it_could_not_determine(quake, rig_file, tmp_path):
    rig = rig_file({"travel_m": (0.002, 0.002, 0.002)})
    result = quake("identify", "--rig", rig, "--headless", "--out", tmp_path / "M")
    assert (result.status, "cannot determine the payload" in result.err) == (3, True)
    assert not (tmp_path / "M/model.json").exists()
