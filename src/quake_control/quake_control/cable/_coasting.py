"""Where the worst fault carries a cable table: to rest, or into an end stop."""

import numpy as np

from quake_control import ramps
from quake_control.cable.model import cable_model
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2

_CUTTING_S = 0.1  # from a silence that has grown too long to the loss of power


def end_stop_speeds_m_s(
    rig: CableRig, states: Array, stop_m_s2: float, *, holds_torque: bool
) -> Array:
    """How fast a fault at each tick would bring the platform to the edge of its travel, or 0.

    The drives keep their last command until a silence is noticed. Then the platform either coasts
    with no power, or is ramped to rest by the drivers.
    """
    speeds_m_s = _after_holding(rig, states[:, 0, :2], states[:, 1, :2], 0.0, stop_m_s2)
    if holds_torque:
        position_m, velocity_m_s, acceleration_m_s2 = states[:, :, :2].transpose(1, 0, 2)
        driven_m_s = _after_holding(rig, position_m, velocity_m_s, acceleration_m_s2, stop_m_s2)
        speeds_m_s = np.maximum(speeds_m_s, driven_m_s)
    return speeds_m_s


def _after_holding(
    rig: CableRig,
    position_m: Array,
    velocity_m_s: Array,
    acceleration_m_s2: Array | float,
    stop_m_s2: float,
) -> Array:
    held_s = rig.trips.stale_s + _CUTTING_S
    position_m = position_m + held_s * (velocity_m_s + held_s * acceleration_m_s2 / 2)
    velocity_m_s = velocity_m_s + held_s * acceleration_m_s2
    speed_m_s = np.hypot(*velocity_m_s.T)
    heading = velocity_m_s / np.maximum(speed_m_s, 1e-12)[:, None]
    to_edges_m = rig.travel_m[:2] - np.sign(heading) * position_m
    room_m = np.maximum((to_edges_m / np.maximum(np.abs(heading), 1e-3)).min(axis=1), 0)
    return np.maximum(
        _coasting_m_s(rig, position_m, heading, speed_m_s, room_m),
        ramps._speed_after_m_s(speed_m_s, room_m, stop_m_s2),
    )


def _coasting_m_s(
    rig: CableRig, position_m: Array, heading: Array, speed_m_s: Array, room_m: Array
) -> Array:
    """The speed v that is left after `room_m`, from v₀² − v² = 2·s·(a + k·(v₀ + v)/2).

    The casters drag, and so do the winches that are pulled round. The others go slack. For those
    cables' cosines c to the path, the mass is m + m_w·Σc², which slows by
    a = (μ·m·g + F_dry·Σc)/mass and k·v = b·Σc²·v/mass.
    """
    model = cable_model(rig)
    span_x_m, span_y_m = position_m.T[:, :, None] + (rig.attachments_m - rig.anchors_m).T[:, None]
    away_m = span_x_m * heading[:, :1] + span_y_m * heading[:, 1:]
    cosines = np.maximum(away_m, 0) / np.hypot(span_x_m, span_y_m)
    squares = (cosines**2).sum(axis=1)
    mass_kg = model.mass_kg + model.winch_kg * squares
    floor_n = model.floor_friction * model.mass_kg * GRAVITY_M_S2
    dry_m2_s2 = room_m * (floor_n + model.dry_n * cosines.sum(axis=1)) / mass_kg
    viscous_m_s = room_m * model.viscous_n_s_m * squares / mass_kg
    left_m2_s2 = np.maximum(speed_m_s * (speed_m_s - viscous_m_s) - 2 * dry_m2_s2, 0)
    return np.sqrt(viscous_m_s**2 / 4 + left_m2_s2) - viscous_m_s / 2
