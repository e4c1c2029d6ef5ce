"""What the supervisor cannot see on a rig that lacks a sensor, and whether a person may ride it."""

import math

from quake_description.cable import CableRig
from quake_description.errors import LimitError
from quake_description.rig import Occupant, Rig

LOST = (
    "the winches went unread while the platform moved, and with no draw wires its place is lost. "
    "Put it on its home marks, and start the rig again"
)


def counts_from_the_start(rig: Rig) -> bool:
    """Whether only the winches' counts since it was started say where its platform is."""
    return isinstance(rig, CableRig) and not rig.sensors._level_wires_m.size


def notes(rig: Rig) -> list[str]:
    """A note for each sensor that is missing. A rig with all of them has none."""
    if not isinstance(rig, CableRig):
        return []
    found = []
    if counts_from_the_start(rig):
        found.append(
            "With no draw wires, home is where the platform stood when the rig was started: it "
            "must have been on its marks. Only the cables' agreement with each other checks the "
            f"encoders, and {_unseen_start(rig)}"
        )
    if _freedoms(rig) == 1:
        unseen = "" if 1 in rig._wire_axes else ", and no sensor sees it stray"
        found.append(f"These cables do not steer y: rails or fixed wheels must hold it{unseen}")
    if rig.has_lift and not rig.sensors.draw_wire_z_home_m:
        found.append(
            "With no z draw wire, the deck's home is the height at which the rig was started, and "
            "nothing checks the screws' counts but each other"
        )
    if not rig.imu:
        yaw = "" if _freedoms(rig) == 3 else ", yaw,"
        found.append(
            "With no IMU, acceleration is inferred from the encoders and the load cells. Tilt"
            f"{yaw} and jolts that the cables do not feel are not seen"
        )
    return found


def require_enough(rig: Rig, occupant: Occupant) -> None:
    """Raises `LimitError` for a rider, if a fault that could hurt one would go unseen."""
    if occupant != "specimen" and isinstance(rig, CableRig) and (lack := _too_little(rig)):
        raise LimitError(
            f"rig '{rig.name}' may not carry a {occupant} rider: {lack}, "
            "or play with nobody aboard and the occupant 'specimen'"
        )


def _too_little(rig: CableRig) -> str:
    """Why, and what to fit. Empty if enough is left."""
    has_wires = not counts_from_the_start(rig)
    if not (rig.imu or has_wires):
        return (
            "with no IMU and no draw wires, only the winches themselves say how the platform "
            "moves. Fit either"
        )
    if not (rig.imu or _freedoms(rig) == 3):
        return "with no IMU nothing sees yaw, which these cables do not steer. Fit an IMU"
    if rig.has_lift and not rig.sensors.draw_wire_z_home_m:
        return "with no z draw wire nothing tells how near the deck is to its end stops. Fit one"
    # A stop that ends this far past the end stop meets it at the speed that the rig file allows.
    most_m = rig.trips.overtravel_m + rig.limits.end_stop_m_s**2 / (2 * rig.limits.stop_m_s2)
    if not has_wires and _unseen_offset_m(rig) > most_m:
        return (
            f"with no draw wires {_unseen_start(rig)}, and the end stops allow for "
            f"{most_m:.3f} m. Fit draw wires"
        )
    return ""


def _unseen_start(rig: CableRig) -> str:
    if math.isinf(offset_m := _unseen_offset_m(rig)):
        return "these cables cannot tell a start away from home"
    return f"a start up to {offset_m:.3f} m from home goes unseen"


def _unseen_offset_m(rig: CableRig) -> float:
    from quake_control.cable._homing import unseen_offset_m

    return unseen_offset_m(rig)


def _freedoms(rig: CableRig) -> int:
    from quake_control.cable.model import cable_model

    return cable_model(rig).freedoms
