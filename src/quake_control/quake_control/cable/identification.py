"""A cable table's mass, friction and stiffness, from a run that excited it."""

import numpy as np

from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_control.identification import fit_in_band, in_band
from quake_description.cable import CableRig
from quake_description.log import Log
from quake_description.rig import GRAVITY_M_S2

_WIDE_HZ = (0, 12.0)
_STIFFEST_EA_N = 1e8


def identify(rig: CableRig, log: Log) -> dict[str, float]:
    """Three linear fits, each to sensors alone, so that the controller's beliefs do not enter.

    - The platform: S·T = m·a + drag·v/|v| (N).
    - The cables: q̈ − Sᵀ·ẍ = compliance·T̈ (m/s²), for the winches' positions q.
    - The winches: F − T − b·q̇ = F_dry·sign(q̇) + c₁·q̈ + c₂·Ḟ (N), for the motors' forces F.
    """
    model = cable_model(rig)
    tick_s = log.tick_s
    readings = log.readings
    geometry = [inverse(model.lines_m, pose[0], pose[1], pose[5]) for pose in log.measured.pose]
    lengths_m = np.array([lengths for lengths, _ in geometry])
    structure = np.array([matrix for _, matrix in geometry])
    tensions_n = readings.tensions_n
    velocity = log.measured.velocity[:, :2]
    acceleration = log.measured.acceleration[:, :2]

    # The cables' pull accelerates the platform and drags its casters.
    pull_n = np.einsum("tij,tj->ti", structure[:, :2], tensions_n)
    heading = velocity / np.maximum(np.linalg.norm(velocity, axis=1, keepdims=True), 1e-3)
    mass_kg, drag_n = fit_in_band(pull_n, [acceleration, heading], tick_s, (0.1, 4))

    # What a winch winds in and the platform does not follow is stretch.
    wound_m = readings.servo_position * model.metres_per_rad
    turning = in_band(log.measured.velocity[:, 5:], tick_s, _WIDE_HZ, 1)
    moving = np.hstack([in_band(acceleration, tick_s, _WIDE_HZ), turning])
    winding = in_band(wound_m, tick_s, _WIDE_HZ, 2)
    stretching = winding - np.einsum("tij,ti->tj", structure, moving)
    tightening = in_band(tensions_n, tick_s, _WIDE_HZ, 2)
    (compliance_m_n,) = fit_in_band(stretching, [tightening], tick_s, (2.5, 7))
    own_m_n = max(compliance_m_n - 1 / model.series_n_m, lengths_m.mean() / _STIFFEST_EA_N)

    # What a motor gives and its cable does not get is friction and inertia. The drive's torque is
    # not sampled at the instant that it acts, which the last two terms take up.
    motor_n = readings.servo_effort / model.metres_per_rad
    speed_m_s = readings.servo_velocity * model.metres_per_rad
    terms = [np.sign(speed_m_s), winding, in_band(motor_n, tick_s, _WIDE_HZ, 1)]
    lost_n = motor_n - tensions_n - model.viscous_n_s_m * speed_m_s
    dry_n, *_ = fit_in_band(lost_n, terms, tick_s, (0.1, 1.5))
    return {
        "payload.mass_kg": max(mass_kg - rig.platform.mass_kg, 0.0),
        "platform.floor_friction": float(np.clip(drag_n / (max(mass_kg, 1) * GRAVITY_M_S2), 0, 1)),
        "rope.ea_n": max(float(lengths_m.mean() / own_m_n), 1e3),
        "winch.dry_friction_n": max(dry_n, 0.0),
    }
