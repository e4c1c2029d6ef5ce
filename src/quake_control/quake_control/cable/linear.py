"""The cable table for small motions about a point: stiffness, modes and stability."""

import math

import numpy as np
from scipy.linalg import block_diag, eigh

from quake_control import _loop, stability
from quake_control.cable import dynamics
from quake_control.cable._loops import CableLoops
from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import DriveMode

_NUDGE = 1e-6


def stiffness_matrix(rig: CableRig, x_m: float = 0.0, y_m: float = 0.0) -> Array:
    """In x, y and yaw with the winches locked: from the cables' stretch, and from their tension.

    K = S·diag(k)·Sᵀ − (∂S/∂pose)·T, in N/m along x and y, and N m/rad in yaw.
    """
    model = cable_model(rig)
    pose = np.array([x_m, y_m, 0.0])
    lengths_m, structure = inverse(model.lines_m, *pose)
    at_rest = np.zeros(model.freedoms)
    bounds_n = model.min_tension_n, model.max_tension_n
    tensions_n, _ = dynamics.tensions_for(structure, at_rest, model.pretension_n, *bounds_n)
    structure_changes = []
    for axis in np.eye(3):
        _, nudged = inverse(model.lines_m, *(pose + _NUDGE * axis))
        structure_changes.append(nudged - structure)
    geometric = -np.array(structure_changes) @ tensions_n / _NUDGE
    elastic = structure * dynamics.stiffness_n_m(model, lengths_m) @ structure.T
    return elastic + geometric


def natural_frequencies_hz(rig: CableRig, x_m: float = 0.0, y_m: float = 0.0) -> Array:
    """Of the loaded platform with the winches locked, from the lowest: det(K − ω²·M) = 0."""
    squares = eigh(stiffness_matrix(rig, x_m, y_m), dynamics.mass_matrix(cable_model(rig)))[0]
    return np.sqrt(np.maximum(squares, 0)) / math.tau


def growth_rate_1_s(rig: CableRig, tick_s: float, drive_mode: DriveMode, *, paper: bool) -> float:
    """Of the loop at home, with no help from dry friction. Negative is stable."""
    if drive_mode == "speed":
        return _speed_mode_growth_1_s(rig, tick_s)
    if paper:
        return _paper_growth_1_s(rig, tick_s)
    loops = CableLoops(rig, "default", drive_mode, tick_s, as_stated=True)
    cases = [case for case in loops.cases(rig.gains.model_dump()) if not case.degraded]
    return max(_loop.growth_rate_1_s(case.plant, case.feedback) for case in cases)


def _paper_response(
    rig: CableRig, drive_mode: DriveMode, tick_s: float, frequencies_hz: Array
) -> np.ndarray:
    """Achieved over wanted motion at home, along each axis by itself.

    The platform M hangs on the cables' spring k from winches of mass m, so x = k·q/(M·s² + k). The
    motors give F = A·x_wanted − B·q, which meets (m·s² + b·s)·q + M·s²·x.
    """
    model, winch, gains = cable_model(rig), rig.winch, rig.gains
    lengths_m, structure = inverse(model.lines_m, 0.0, 0.0, 0.0)
    shares = structure[: min(model.freedoms, 2)] ** 2
    s = 1j * math.tau * np.maximum(frequencies_hz, 1e-6)[:, None]
    spring_n_m = shares @ dynamics.stiffness_n_m(model, lengths_m) * (1 + rig.rope.damping_s * s)
    winches_kg = model.winch_kg * shares.sum(axis=1)
    viscous_n_m = model.viscous_n_s_m * shares.sum(axis=1) * s
    late = np.exp(-s * tick_s * (rig.loop.delay_ticks + 0.5))
    if drive_mode == "speed":
        speed_loop = math.tau * winch.speed_loop_hz * (1 + 1 / (winch.speed_integral_s * s))
        asked = winches_kg * speed_loop * late / (1 + winch.speed_filter_s * s)
        forward = asked * (s + gains.speed_kp_1_s)
        back = asked * gains.speed_kp_1_s + winches_kg * speed_loop * s
    else:
        all_kg = winches_kg + model.mass_kg
        back = late * all_kg * (gains.paper_kp_1_s2 + gains.paper_kd_1_s * s)
        forward = back + late * (all_kg * s**2 + viscous_n_m)
    lag = 1 + winch.torque_lag_s * s
    carried = spring_n_m / (model.mass_kg * s**2 + spring_n_m)
    load = (winches_kg + model.mass_kg * carried) * s**2 + viscous_n_m
    response = np.ones((len(s), 6), complex)
    response[:, : len(shares)] = carried * forward / (load * lag + back)
    return response


def _speed_mode_growth_1_s(rig: CableRig, tick_s: float) -> float:
    """ln|z|/Δt for the largest root of z^(d+2) − z^(d+1) + k_v·Δt, with d ticks of delay.

    The servo drive counts as a further tick.
    """
    polynomial = np.zeros(rig.loop.delay_ticks + 3)
    polynomial[:2] = 1, -1
    polynomial[-1] += max(rig.gains.speed_kp_1_s, 1e-3) * tick_s
    return float(np.log(np.abs(np.roots(polynomial)).max()) / tick_s)


def _paper_growth_1_s(rig: CableRig, tick_s: float) -> float:
    """The coordinates are the platform's freedoms, then the winches' positions.

    `stretch`, `winches` and `tension` are the matrices that take the coordinates to each of those.
    """
    model = cable_model(rig)
    gains = rig.gains
    count = len(rig.cables)
    free = model.freedoms
    lengths_m, structure = inverse(model.lines_m, 0.0, 0.0, 0.0)
    structure = structure[:free]
    stretch = np.hstack([-structure.T, np.eye(count)])
    winches = np.hstack([np.zeros((count, free)), np.eye(count)])
    tension = dynamics.stiffness_n_m(model, lengths_m)[:, None] * stretch
    platform = dynamics.mass_matrix(model)[:free, :free]
    spread = np.linalg.pinv(structure)
    inertia = spread @ (platform + model.winch_kg * structure @ structure.T) @ spread.T
    feedback = -np.kron([gains.paper_kp_1_s2, gains.paper_kd_1_s], inertia @ winches)
    stiffness = stretch.T @ tension
    return stability.growth_rate_1_s(
        mass=block_diag(platform, model.winch_kg * np.eye(count)),
        damping=rig.rope.damping_s * stiffness + model.viscous_n_s_m * winches.T @ winches,
        stiffness=stiffness,
        inputs=winches.T,
        feedback=feedback,
        timing=(tick_s, rig.loop.delay_ticks, rig.winch.torque_lag_s),
    )
