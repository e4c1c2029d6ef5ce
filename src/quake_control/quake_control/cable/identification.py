"""A cable table's load, friction and stiffness, from a run that excited it.

Each fit is to sensors alone, so that the controller's beliefs do not enter.
"""

import numpy as np

from quake_control import _apparent_mass
from quake_control._estimates import Estimate, determined, linear_fit
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_control.identification import _friction, _prompt_m_s2, in_band
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.log import Log
from quake_description.rig import GRAVITY_M_S2

_STRETCH_HZ, _LOAD_HZ = (2.0, 7.0), (0.08, 8.0)
_LOAD_SAMPLE_S = 0.02
_CELL_GAIN_SIGMA = 0.012  # assumed: within 2 %
_MODEL_SIGMA = 0.03  # assumed, of a friction or a stiffness: neither is a single number
_ROLLING_M_S = 0.01
_LIGHT_DAMPING = 0.15  # a person's modes have more, and the law expects those anyway
_LEAST_SPRUNG = 0.02  # of the moving mass


def identify(rig: CableRig, log: Log) -> dict[str, float]:
    """Values for keys of the rig file. One that the run does not determine is left out."""
    return determined(_estimates(rig, log))


def _estimates(rig: CableRig, log: Log) -> dict[str, Estimate]:
    model, readings = cable_model(rig), log.readings
    geometry = [inverse(model.lines_m, pose[0], pose[1], pose[5]) for pose in log.measured.pose]
    length_m = float(np.mean([lengths for lengths, _ in geometry]))
    structure = np.array([matrix for _, matrix in geometry])
    wound_m = readings.servo_position * model.metres_per_rad

    compliance = _compliance_m_n(log, structure, wound_m) if rig.imu else Estimate(0.0, 0.0)
    own_m_n = max(compliance.value - 1 / model.series_n_m, 1e-12)
    ea_n = length_m / own_m_n
    floor_n = ea_n * np.hypot(_MODEL_SIGMA, _CELL_GAIN_SIGMA) * compliance.value / own_m_n
    rope = Estimate(ea_n, ea_n * compliance.sigma / own_m_n).judged(floor_n, 0.2 * ea_n, 1e3, 1e8)
    stated_m_n = length_m / model.ea_n + 1 / model.series_n_m
    # With no IMU, the platform's motion is known only through the stated stiffness.
    is_measured = rig.imu and rope.is_determined
    stretch_m = readings.tensions_n * (compliance.value if is_measured else stated_m_n)

    # What a motor gives and its cable does not get is friction, and the winch's own inertia.
    motor_n = readings.servo_effort / model.metres_per_rad
    lost_n = motor_n - readings.tensions_n
    winch = _friction(lost_n, motor_n, readings.tensions_n, wound_m, log.tick_s)
    return {
        **_load(rig, log, structure[:, : model.freedoms], wound_m - stretch_m),
        **({"rope.ea_n": rope} if rig.imu else {}),
        "winch.dry_friction_n": winch[0],
        "winch.gear_loss": winch[1],
    }


def _compliance_m_n(log: Log, structure: Array, wound_m: Array) -> Estimate:
    """What a winch winds in and the platform does not follow is stretch: q̈ − Sᵀ·ẍ = c·T̈."""

    def along_the_cables(planar: Array, derivative: int) -> Array:
        passed = in_band(planar, log.tick_s, _STRETCH_HZ, derivative)
        return np.einsum("tij,ti->tj", structure[:, : planar.shape[1]], passed)

    felt_m_s2, wanted_m_s2 = _prompt_m_s2(log)[:, :2], log.target.acceleration[:, :2]
    turning = structure[:, 2] * in_band(log.measured.velocity[:, 5:], log.tick_s, _STRETCH_HZ, 1)
    winding = in_band(wound_m, log.tick_s, _STRETCH_HZ, 2)
    tightening = in_band(log.readings.tensions_n, log.tick_s, _STRETCH_HZ, 2)
    # The second term takes up what is left of the IMU's delay.
    return linear_fit(
        winding - along_the_cables(felt_m_s2, 0) - turning,
        [tightening, along_the_cables(felt_m_s2, 1)],
        [along_the_cables(wanted_m_s2, 2), along_the_cables(wanted_m_s2, 1)],
    )[0]


def _load(rig: CableRig, log: Log, structure: Array, closing_m: Array) -> dict[str, Estimate]:
    """The cables' pull S·T accelerates the load, drags the casters, and holds it on a slope."""
    tick_s, every = log.tick_s, max(round(_LOAD_SAMPLE_S / log.tick_s), 1)
    driven = np.flatnonzero(rig.travel_m[:2])
    spread = np.linalg.pinv(structure.transpose(0, 2, 1))[:, driven]
    velocity = np.einsum("tij,tj->ti", spread, np.gradient(closing_m, tick_s, axis=0))
    heading = velocity / np.maximum(np.linalg.norm(velocity, axis=1, keepdims=True), 1e-3)
    # A caster that sticks takes a force that nothing tells.
    rolling = np.mean(np.linalg.norm(velocity, axis=1) > _ROLLING_M_S)
    acceleration = np.einsum("tij,tj->ti", spread, in_band(closing_m, tick_s, _LOAD_HZ, 2))
    pull_n = np.einsum("tij,tj->ti", structure[:, driven], log.readings.tensions_n)
    turning = in_band(log.measured.velocity[:, 5:], tick_s, _LOAD_HZ, 1)
    others = [in_band(heading, tick_s, _LOAD_HZ), *(turning * one for one in np.eye(len(driven)))]
    found = _apparent_mass.fit(
        in_band(pull_n, tick_s, _LOAD_HZ)[::every],
        acceleration[::every],
        [term[::every] for term in others],
        every * tick_s,
    )

    moving, drag_n = found.mass_kg, found.others[0]
    moving_kg = max(moving.value, rig.platform.mass_kg)
    stuck_kg = (1 - rolling) ** 2 * abs(drag_n.value) / max(acceleration.std(), 1e-9)
    floor_kg = np.hypot(_CELL_GAIN_SIGMA * moving_kg, stuck_kg)
    payload = moving._replace(value=moving.value - rig.platform.mass_kg)
    payload = payload.judged(floor_kg, 0.05 * moving_kg, 0.0, np.inf)
    weight_n = moving_kg * GRAVITY_M_S2
    friction = Estimate(drag_n.value / weight_n, drag_n.sigma / weight_n)
    floor = friction.value * np.hypot(_MODEL_SIGMA + (1 - rolling) ** 2, payload.sigma / moving_kg)
    estimates = {
        "payload.mass_kg": payload,
        "platform.floor_friction": friction.judged(floor, 0.002 + 0.1 * friction.value, 0, 1),
    }
    ringing = [
        mode
        for mode in found.modes
        if mode.damping.value < _LIGHT_DAMPING and mode.frequency_hz.value < _LOAD_HZ[1]
    ]
    mode = max(ringing, key=lambda each: each.mass_kg.value, default=None)
    if mode and mode.mass_kg.value > _LEAST_SPRUNG * moving_kg:
        estimates |= _of_the_specimen(mode)
    return estimates


def _of_the_specimen(mode: _apparent_mass.Mode) -> dict[str, Estimate]:
    """The three are of use only together."""
    (mass_kg, *_), (hz, *_), (damping, *_) = mode
    estimates = {
        "payload.sprung_kg": mode.mass_kg.judged(0.02 * mass_kg, 0.2 * mass_kg, 0, np.inf),
        "payload.mode_hz": mode.frequency_hz.judged(0.002 * hz, 0.03 * hz, 0.05, 30),
        "payload.mode_damping": mode.damping.judged(
            0.001 + 0.15 * damping, 0.005 + 0.3 * damping, 0, 2
        ),
    }
    if all(each.is_determined for each in estimates.values()):
        return estimates
    return {key: each._replace(most_sigma=0.0) for key, each in estimates.items()}
