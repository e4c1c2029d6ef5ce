import mujoco
import numpy as np
import pytest

from quake_description.loading import load_rig
from quake_description.signals import NOTHING, Commands
from quake_sim.cable.twin import CableTwin
from quake_sim.twin import Twin

RIG = load_rig("reference")
LOSSLESS = {
    "platform.floor_friction": 0.0,
    "rope.damping_s": 0.0,
    "winch.dry_friction_n": 0.0,
    "winch.viscous_friction_n_s_m": 0.0,
    "winch.torque_lag_s": 0.0,
}
LOCKED = LOSSLESS | {"winch.rotor_inertia_kg_m2": 1e3, "payload.offset_m": 0.0}
LENGTH_M = 0.95 * 2**0.5
STIFFNESS_N_M = 1 / (LENGTH_M / 250e3 + 1 / 400e3)


def pulling(forces_n, lift_rad=0.0, lift_rad_s=0.0):
    return Commands(
        0, 0.002 * np.array(forces_n, float), NOTHING, np.full(4, lift_rad), np.full(4, lift_rad_s)
    )


def history(twin, steps, dt_s=0.001):
    rows = []
    for _ in range(steps):
        twin.advance(dt_s)
        rows.append((twin.truth(), twin.read()))
    return rows


def frequency_hz(values, dt_s):
    values = np.array(values)
    rises = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    return 1 / np.diff(rises - values[rises] / np.diff(values)[rises]).mean() / dt_s


@pytest.mark.parametrize("axis", [0, 5])
def test_it_rings_at_the_cable_and_yaw_frequencies(axis):
    rig = RIG.changed(LOCKED)
    twin = CableTwin(rig)
    twin.apply(pulling([300] * 4))
    twin.push(np.eye(6)[axis])
    arm_m = 0.4 * 2**0.5
    sway = (2 * STIFFNESS_N_M + 600 / LENGTH_M) / 110
    yaw = 1200 * arm_m * (1 + arm_m / LENGTH_M) / rig.yaw_inertia_kg_m2
    found_hz = frequency_hz([truth.velocity[axis] for truth, _ in history(twin, 3000)], 0.001)
    assert found_hz == pytest.approx(np.sqrt(yaw if axis else sway) / (2 * np.pi), rel=0.003)


def test_the_motors_work_becomes_kinetic_and_elastic_energy():
    rig = RIG.changed(LOSSLESS | {"payload.offset_m": 0.0, "winch.counts_per_turn": 10**10})
    twin, forces_n = CableTwin(rig), np.array([340, 290, 260, 310])
    twin.apply(pulling(forces_n))
    truth, readings = history(twin, 600)[-1]
    lengths_m = np.linalg.norm(rig.anchors_m - rig.attachments_m - truth.pose[:2], axis=1)
    elastic_j = (
        truth.tensions_n**2 @ (lengths_m / 250e3 + 1 / 400e3) / 2 - 2 * 300**2 / STIFFNESS_N_M
    )
    kinetic_j = 55 * np.sum(truth.velocity[:2] ** 2) + 1e-4 / 2 * np.sum(readings.servo_velocity**2)
    kinetic_j += rig.yaw_inertia_kg_m2 / 2 * truth.velocity[5] ** 2
    assert kinetic_j + elastic_j == pytest.approx(
        0.002 * forces_n @ readings.servo_position, rel=0.005
    )


def test_the_cables_moment_is_r_cross_f_over_2_375():
    rig = RIG.changed(LOSSLESS | {"payload.offset_m": 0.0, "platform.yaw_inertia_kg_m2": 1e6})
    twin = CableTwin(rig)
    twin.apply(pulling([330, 270, 270, 330]))
    history(twin, 700)
    twin.apply(pulling([380, 380, 220, 220]))
    truth = history(twin, 100)[-1][0]
    (x_m, y_m), (force_x, force_y) = truth.pose[:2], 110 * truth.acceleration[:2]
    moment_n_m = rig.yaw_inertia_kg_m2 * truth.acceleration[5]
    assert moment_n_m == pytest.approx((x_m * force_y - y_m * force_x) / 2.375, rel=0.005)


@pytest.mark.parametrize("name", ["reference", "crossed"])
def test_it_moves_as_a_mujoco_model_of_the_same_rig(name):
    rig = load_rig(name).changed(
        LOSSLESS | {"winch.viscous_friction_n_s_m": 40.0, "payload.offset_m": 0.1}
    )
    centre_x, centre_y, _ = rig.centre_of_mass_m
    parts = dict.fromkeys(("sites", "world", "tendons", "motors"), "")
    for i, ((anchor_x, anchor_y), (x, y)) in enumerate(
        zip(rig.anchors_m, rig.attachments_m, strict=True)
    ):
        parts["sites"] += f'<site name="b{i}" pos="{x} {y} 0"/>'
        parts["world"] += (
            f'<site name="a{i}" pos="{anchor_x} {anchor_y} 0"/>'
            '<body><joint type="slide" damping="40"/>'
            '<inertial pos="0 0 0" mass="25" diaginertia="1 1 1"/></body>'
        )
        parts["tendons"] += f'<spatial name="c{i}"><site site="a{i}"/><site site="b{i}"/></spatial>'
        parts["motors"] += f'<motor tendon="c{i}" gear="-1"/>'
    inertia = f"{rig.yaw_inertia_kg_m2} " * 3
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><option timestep="2e-5" gravity="0 0 0"/><worldbody><body>'
        '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint axis="0 0 1"/>'
        f'<inertial pos="{centre_x} {centre_y} 0" mass="110" diaginertia="{inertia}"/>'
        f"{parts['sites']}</body>"
        f"{parts['world']}</worldbody><tendon>{parts['tendons']}</tendon>"
        f"<actuator>{parts['motors']}</actuator></mujoco>"
    )
    data, twin = mujoco.MjData(model), CableTwin(rig)
    mujoco.mj_forward(model, data)
    rest_m = (data.ten_length - 300 / 400e3) / (1 + 300 / 250e3)
    poses = []
    for tick in range(200):
        forces_n = 300 + 60 * np.sin(0.03 * tick + np.array([0, 1.4, np.pi, 1.4 + np.pi]))
        twin.apply(pulling(forces_n))
        twin.advance(0.005)
        for _ in range(250):
            mujoco.mj_step1(model, data)
            free_m = rest_m - data.qpos[3:]
            data.ctrl[:] = np.maximum(data.ten_length - free_m, 0) / (free_m / 250e3 + 1 / 400e3)
            data.qfrc_applied[3:] = forces_n - data.ctrl
            mujoco.mj_step2(model, data)
        poses.append((twin.truth().pose[[0, 1, 5]], data.qpos[:3].copy()))
    ours, theirs = np.transpose(poses, (1, 0, 2))
    assert (np.abs(ours - theirs).max(axis=0) < 0.002 * np.abs(theirs).max(axis=0)).all()


def test_a_cable_goes_slack_and_never_pushes():
    twin = CableTwin(RIG)
    twin.apply(pulling([-100, 300, 0, 300]))
    assert min(truth.tensions_n.min() for truth, _ in history(twin, 300)) == 0


def test_friction_holds_against_a_small_pull_and_torque_is_limited():
    twin = CableTwin(RIG)
    twin.apply(pulling([320, 300, 300, 300]))
    assert not history(twin, 300)[-1][0].pose[:2].any()
    twin.apply(pulling([1e5] * 4))
    assert max(r.servo_effort.max() for _, r in history(twin, 20)) == pytest.approx(5.7, abs=0.01)


@pytest.mark.parametrize(("rate_m_s2", "keeps_step"), [(2.0, True), (60.0, False)])
def test_an_overloaded_stepper_loses_steps(rate_m_s2, keeps_step):
    twin, rate_rad_s2 = CableTwin(RIG), rate_m_s2 / RIG.screws.metres_per_rad
    for time_s in np.arange(1, 11) * 0.005:
        twin.apply(pulling([300] * 4, rate_rad_s2 * time_s**2 / 2, rate_rad_s2 * time_s))
        twin.advance(0.005)
    assert (twin.truth().pose[2] == pytest.approx(rate_m_s2 * 0.05**2 / 2, rel=0.01)) == keeps_step


def test_sensors_have_their_stated_noise_and_steps_and_follow_the_seed():
    def samples(seed):
        return [readings for _, readings in history(CableTwin(RIG, seed), 2000)]

    first = samples(1)
    forces = np.array([r.specific_force_m_s2 for r in first])
    assert forces.std(axis=0) == pytest.approx([0.02] * 3, rel=0.1)
    assert forces.mean(axis=0) == pytest.approx([0, 0, 9.81], abs=0.08)
    assert np.std([r.tensions_n for r in first]) == pytest.approx(0.5, rel=0.1)
    counts = first[-1].rope_lengths_m / 0.000146
    assert counts == pytest.approx(np.rint(counts))
    assert (samples(1)[-1].tensions_n == first[-1].tensions_n).all()
    assert (samples(2)[-1].tensions_n != first[-1].tensions_n).all()


def test_commands_arrive_one_tick_late():
    twin, efforts = Twin(RIG, 0.005), []
    for _ in range(2):
        twin.step(pulling([400] * 4))
        efforts.append(twin.plant.read().servo_effort[0] / 0.002)
    assert efforts == pytest.approx([300, 400], abs=1)
