"""A cable rig's parameters, in the form that compiled code takes."""

from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig

# The least third singular value of the structure matrix at home with which cables can hold yaw.
_LEAST_YAW_LEVER_M = 0.05


class CableModel(NamedTuple):
    """The cables steer the first `freedoms` of x, y and yaw. Winch values are along the cable."""

    lines_m: Array  # a row for each cable: anchor x, y, then attachment x, y
    freedoms: int
    mass_kg: float
    lifted_kg: float
    inertia_kg_m2: float
    centre_x_m: float
    centre_y_m: float
    floor_friction: float
    ea_n: float
    series_n_m: float
    min_tension_n: float
    max_tension_n: float
    pretension_n: float
    winch_kg: float
    viscous_n_s_m: float
    dry_n: float
    metres_per_rad: float


def cable_model(rig: CableRig) -> CableModel:
    spans = rig.anchors_m - rig.attachments_m
    along = spans / np.linalg.norm(spans, axis=1, keepdims=True)
    arms = rig.attachments_m
    levers_m = arms[:, 0] * along[:, 1] - arms[:, 1] * along[:, 0]
    structure = np.column_stack([along, levers_m])
    holds_yaw = len(arms) > 3 and np.linalg.svd(structure)[1][2] > _LEAST_YAW_LEVER_M
    runs_on_rails = not (rig.travel_m[1] or rig._cables_hold(1))
    return CableModel(
        lines_m=np.hstack([rig.anchors_m, rig.attachments_m]),
        freedoms=1 if runs_on_rails else 3 if holds_yaw else 2,
        mass_kg=rig.moving_mass_kg,
        lifted_kg=rig.platform.deck_mass_kg + rig.payload.mass_kg,
        inertia_kg_m2=rig.yaw_inertia_kg_m2,
        centre_x_m=rig.centre_of_mass_m[0],
        centre_y_m=rig.centre_of_mass_m[1],
        floor_friction=rig.platform.floor_friction,
        ea_n=rig.rope.ea_n,
        series_n_m=rig.rope.series_stiffness_n_m,
        min_tension_n=rig.rope.min_tension_n,
        max_tension_n=rig.rope.max_tension_n,
        pretension_n=rig.rope.pretension_n,
        winch_kg=rig.winch.equivalent_mass_kg,
        viscous_n_s_m=rig.winch.viscous_friction_n_s_m,
        dry_n=rig.winch.dry_friction_n,
        metres_per_rad=rig.winch.metres_per_rad,
    )


def draw_wire_lines_m(rig: CableRig) -> Array:
    """Those of the x and y draw wires that the rig has, laid out like `CableModel.lines_m`."""
    return rig.sensors._level_wires_m
