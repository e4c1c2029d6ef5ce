"""The experiments of Sosa-Méndez et al. (2017), with MuJoCo in the place of ADAMS."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from quake_control.hexapod import dynamics, kinematics
from quake_control.interfaces import NOW, WINDOW_TICKS, Caution, Window
from quake_control.mechanism import mechanism
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig
from quake_description.loading import load_rig
from quake_description.options import LawName
from quake_description.signals import NOTHING, Commands
from quake_sim.twin import Twin

# The irregular hexagon of Taghirad's chapter 3. The platform is the same at 0.6 of the size.
_BASE_6_6_M = np.array(
    [[1.2, 0.8, -0.3, -1.2, -0.7, 0.6], [0, 1.2, 1.0, 0.4, -0.8, -1.2], [0] * 6]
).T
JOINTS_6_6_M = np.ascontiguousarray([_BASE_6_6_M, 0.6 * _BASE_6_6_M])
_TRACKED_PEAK_M = (0.25, 0.5, -0.25)
_IDEAL = {
    "legs.force_lag_s": 0.0,
    "legs.dry_friction_n": 0.0,
    "legs.encoder_step_m": 1e-12,
    "legs.max_force_n": 1e6,
    "loop.delay_ticks": 0,
    "loop.torque_rate_hz": 1000.0,
    "imu": dict.fromkeys(("noise_m_s2", "bias_m_s2", "noise_rad_s", "bias_rad_s"), 0.0),
}
# The paper's gains act in continuous time, which this rate stands in for.
_PAPER_PD = {"gains.paper_kp": (1e4, 1e4), "gains.paper_kd": (1e6, 1e6), "loop.torque_rate_hz": 1e4}


@dataclass(frozen=True)
class Comparison:
    """Two answers for the same poses: position, then rotation as the experiment gives it."""

    times_s: Array
    expected: Array
    found: Array

    @property
    def worst_m(self) -> float:
        return float(np.abs(self.found - self.expected)[:, :3].max())

    @property
    def worst_rad(self) -> float:
        return float(np.abs(self.found - self.expected)[:, 3:].max())


def there_and_back(times_s: Array) -> Array:
    """3u² − 2u³ out in one second and back in the next: columns of it and two derivatives."""
    u, way = np.clip(1 - np.abs(times_s - 1), 0, 1), np.sign(1 - times_s)
    moving = (times_s >= 0) & (times_s < 2)
    return np.column_stack([3 * u**2 - 2 * u**3, way * 6 * u * (1 - u), moving * (6 - 12 * u)])


def round_trip() -> tuple[Comparison, Array]:
    """Inverse, then tracking forward kinematics, of the 6-6 platform. Also returns the legs."""
    times_s = np.linspace(0, 2, 401)
    start, peak = np.array([[0, 0, 1, *np.radians([30] * 3)], [1, 1.5, 1.5, *np.radians([60] * 3)]])
    path = start + there_and_back(times_s)[:, :1] * (peak - start)
    rotations = np.ascontiguousarray(Rotation.from_rotvec(path[:, 3:]).as_matrix())
    legs_m = np.array(
        [
            kinematics.inverse(JOINTS_6_6_M, p[:3], r)[0]
            for p, r in zip(path, rotations, strict=True)
        ]
    )
    position_m, rotation, found = path[0, :3], rotations[0], []
    for lengths_m in legs_m:
        position_m, rotation, _ = kinematics.track(JOINTS_6_6_M, lengths_m, position_m, rotation)
        found.append([*position_m, *Rotation.from_matrix(rotation).as_rotvec()])
    return Comparison(times_s, path, np.array(found)), legs_m


def open_loop(forces_n: Array, duration_s: float, *, gravity: bool) -> Comparison:
    """Constant leg forces from home: the closed form, then MuJoCo. Turns are rotation vectors."""
    rig = _hexapod(_IDEAL if gravity else _IDEAL | {"gravity_m_s2": 0.0})
    model, twin = dynamics.hexapod_model(rig), Twin(rig, 0.001)
    times_s = np.arange(round(duration_s / 0.001) + 1) * 0.001

    def rates(_: float, state: Array) -> Array:
        rotation, velocity = state[3:12].reshape(3, 3).copy(), state[12:].copy()
        acceleration = dynamics.forward_dynamics(
            model, state[:3].copy(), rotation, velocity, forces_n
        )
        return np.concatenate(
            [velocity[:3], np.cross(velocity[3:], rotation.T).T.ravel(), acceleration]
        )

    start = np.concatenate([rig.home_m, np.eye(3).ravel(), np.zeros(6)])
    exact = solve_ivp(rates, times_s[[0, -1]], start, "DOP853", times_s, rtol=1e-11, atol=1e-12).y.T
    poses = []
    for _ in times_s:
        poses.append(twin.plant.truth().pose)
        twin.step(Commands(0.0, forces_n, NOTHING, NOTHING, NOTHING))
    simulated = np.array(poses)
    turned = (
        Rotation.from_matrix(exact[:, 3:12].reshape(-1, 3, 3)),
        Rotation.from_euler("xyz", simulated[:, 3:]),
    )
    return Comparison(
        times_s,
        np.hstack([exact[:, :3], turned[0].as_rotvec()]),
        np.hstack([simulated[:, :3] + rig.home_m, turned[1].as_rotvec()]),
    )


def oscillation_period_s(swing: Comparison) -> tuple[float, float]:
    """Of each answer, between its first and last falls through the base's plane."""
    periods = []
    for height_m in (swing.expected[:, 2], swing.found[:, 2]):
        falls = np.flatnonzero((height_m[:-1] > 0) & (height_m[1:] <= 0))
        times_s = swing.times_s[falls] + 0.001 * height_m[falls] / -np.diff(height_m)[falls]
        periods.append(float(np.diff(times_s).mean()))
    return periods[0], periods[1]


def paper_tracking() -> Comparison:
    """The paper's PD gains on an ideal platform with no gravity."""
    rig = _hexapod(_IDEAL | _PAPER_PD | {"gravity_m_s2": 0.0})
    return _track(rig, rig, "paper")


def default_tracking() -> Comparison:
    """The default law on the built-in rig, which is 10 % heavier than the controller knows."""
    rig = _hexapod({})
    return _track(rig, _hexapod({"payload.mass_kg": 0.1 * rig.platform.mass_kg}), "default")


def _hexapod(changes: dict[str, object]) -> HexapodRig:
    return load_rig("hexapod")._as(HexapodRig, "the paper").changed(changes)


def _track(believed: HexapodRig, actual: HexapodRig, law_name: LawName) -> Comparison:
    tick_s, machine = 1 / believed.loop.torque_rate_hz, mechanism(believed)
    twin, estimator = Twin(actual, tick_s), machine.estimator()
    law = machine.law(law_name, "torque", tick_s)
    times_s = np.arange(-WINDOW_TICKS, round(2 / tick_s) + WINDOW_TICKS) * tick_s
    states = there_and_back(times_s)[:, :, None] * np.pad(_TRACKED_PEAK_M, (0, 3))
    poses = []
    for first in range(len(states) - WINDOW_TICKS + 1):
        readings, ahead = twin.plant.read(), states[first : first + WINDOW_TICKS]
        poses.append(twin.plant.truth().pose)
        twin.step(
            law.command(Window(ahead, ahead), readings, estimator.update(readings), Caution.NONE)
        )
    done = slice(NOW, NOW + len(poses))
    return Comparison(times_s[done], states[done, 0], np.array(poses))
