"""Where the worst fault carries a cable table: to rest, or into an end stop.

Positions, velocities and accelerations have a row of x and y for each tick.
"""

import math

import numpy as np

from quake_control import ramps
from quake_control.cable.model import CableModel, cable_model
from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import GRAVITY_M_S2, DriveMode

_CUTTING_S = 0.1  # from a silence that has grown too long to the loss of power
# Winches that keep their speeds stretch the cables, which then throw the platform on. This much
# covers what the twin does.
_THROWN = 1.2
_RELEASING_S = 0.05  # for which a broken cable's pull is unopposed


def end_stop_speeds_m_s(
    rig: CableRig, states: Array, stop_m_s2: float, drive_mode: DriveMode
) -> Array:
    """How fast a fault at each tick would bring the platform to the edge of its travel, or 0.

    The drives keep their last command until a silence is noticed. Then the platform either coasts
    with no power, or is ramped to rest by the drivers.
    """
    model, held_s = cable_model(rig), rig.trips.stale_s + _CUTTING_S
    position_m, velocity_m_s, acceleration_m_s2 = states[:, :, :2].transpose(1, 0, 2)
    if drive_mode == "torque":
        moved_m, left_m_s = _at_constant_torque(model, velocity_m_s, acceleration_m_s2, held_s)
    else:
        moved_m, left_m_s = held_s * velocity_m_s, _THROWN * velocity_m_s
    path = _Path(rig, position_m + moved_m, left_m_s)
    speeds_m_s = [
        _coasting_m_s(model, path),
        ramps._speed_after_m_s(path.speed_m_s, path.room_m, stop_m_s2),
    ]
    if len(rig.cables) - 1 <= model.freedoms:  # with one cable gone, the rest hold nothing
        speeds_m_s.append(_adrift_m_s(model, _Path(rig, position_m, velocity_m_s)))
    return np.max(speeds_m_s, axis=0)


class _Path:
    """Straight on from each position, with `room_m` to the edge of the travel."""

    def __init__(self, rig: CableRig, position_m: Array, velocity_m_s: Array) -> None:
        self.position_m, self.speed_m_s = position_m, np.hypot(*velocity_m_s.T)
        self.heading = velocity_m_s / np.maximum(self.speed_m_s, 1e-12)[:, None]
        to_edges_m = rig.travel_m[:2] - np.sign(self.heading) * position_m
        to_edges_m /= np.maximum(np.abs(self.heading), 1e-3)
        self.room_m = np.maximum(to_edges_m.min(axis=1), 0)


def _at_constant_torque(
    model: CableModel, velocity_m_s: Array, acceleration_m_s2: Array, held_s: float
) -> tuple[Array, Array]:
    """The distance covered and the velocity left, from ẍ = a − ω²·x.

    Cables at constant tension T pull back as they swing: ω² = Σ(T/2l)/(m + Σm_w/2).
    """
    lengths_m = np.hypot(*(model.lines_m[:, :2] - model.lines_m[:, 2:]).T)
    spring_n_m = (max(model.pretension_n, model.min_tension_n) / (2 * lengths_m)).sum()
    omega = math.sqrt(spring_n_m / (model.mass_kg + model.winch_kg * len(lengths_m) / 2))
    cos, sin = math.cos(omega * held_s), math.sin(omega * held_s)
    moved_m = velocity_m_s * sin / omega + acceleration_m_s2 * (1 - cos) / omega**2
    return moved_m, velocity_m_s * cos + acceleration_m_s2 * sin / omega


def _coasting_m_s(model: CableModel, path: _Path) -> Array:
    """The speed v that is left at the edge, from v₀² − v² = 2·s·(a + k·(v₀ + v)/2).

    The casters drag, and so do the winches that are pulled round. The others go slack. For those
    cables' cosines c to the path, the mass is m + m_w·Σc², which slows by
    a = (μ·m·g + F_dry·Σc)/mass and k·v = b·Σc²·v/mass.
    """
    from_anchors_m = model.lines_m[:, 2:] - model.lines_m[:, :2]
    span_x_m, span_y_m = path.position_m.T[:, :, None] + from_anchors_m.T[:, None]
    away_m = span_x_m * path.heading[:, :1] + span_y_m * path.heading[:, 1:]
    cosines = np.maximum(away_m, 0) / np.hypot(span_x_m, span_y_m)
    squares = (cosines**2).sum(axis=1)
    mass_kg = model.mass_kg + model.winch_kg * squares
    floor_n = model.floor_friction * model.mass_kg * GRAVITY_M_S2
    dry_m2_s2 = path.room_m * (floor_n + model.dry_n * cosines.sum(axis=1)) / mass_kg
    viscous_m_s = path.room_m * model.viscous_n_s_m * squares / mass_kg
    left_m2_s2 = np.maximum(path.speed_m_s * (path.speed_m_s - viscous_m_s) - 2 * dry_m2_s2, 0)
    return np.sqrt(viscous_m_s**2 / 4 + left_m2_s2) - viscous_m_s / 2


def _adrift_m_s(model: CableModel, path: _Path) -> Array:
    """After a cable breaks, with the casters alone to slow it: v² = v₀² − 2·μ·g·s."""
    speed_m_s = path.speed_m_s + _RELEASING_S * model.pretension_n / model.mass_kg
    braking_m2_s2 = 2 * model.floor_friction * GRAVITY_M_S2 * path.room_m
    return np.sqrt(np.maximum(speed_m_s**2 - braking_m2_s2, 0))
