"""The motion of one floor of a tall building."""

import math
from dataclasses import replace

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic.conditioning import correct_baseline
from quake_seismic.record import Record
from quake_seismic.spectra import _response

_MAX_STOREYS = 200
_PERIOD_PER_STOREY_S = 0.1
_DECAYS_KEPT = 3.0  # time constants of the first mode: down to 5 %
_LONGEST_TAIL_S = 120.0


def floor_motion(
    record: Record, floor: int, storeys: int, period_s: float | None = None, damping: float = 0.02
) -> Record:
    """The absolute acceleration of a floor (0 is the ground) of a uniform linear shear building.

    Every mode has the same damping ratio, and the building is rigid vertically. The first period
    is 0.1 s a storey unless given. Raises `InputError`.

    Of N storeys, mode j (from 0) has the shape φ(n) = sin(n·θ) at floor n, with
    θ = (2j + 1)·π / (2N + 1), and a frequency ω in proportion to sin(θ / 2). For the ground's
    acceleration a it moves by q̈ + 2ζω·q̇ + ω²·q = −a, and adds φ(floor)·Σφ / Σφ² · q̈ to a.
    """
    period_s = _PERIOD_PER_STOREY_S * storeys if period_s is None else period_s
    if not (1 <= storeys <= _MAX_STOREYS and 0 <= floor <= storeys):
        raise InputError(
            f"floor {floor} of {storeys} storeys: a building has 1 to {_MAX_STOREYS} storeys, "
            "and the floor is from 0 to that number"
        )
    if not (0.05 <= period_s <= 30 and 0 < damping < 1):
        raise InputError(
            f"the building's period is {period_s:g} s and its damping {damping:g}, but they must "
            "be from 0.05 to 30 s and between 0 and 1"
        )
    angles = (2 * np.arange(storeys) + 1) * math.pi / (2 * storeys + 1)
    omegas = math.tau / period_s * np.sin(angles / 2) / math.sin(angles[0] / 2)
    shapes = np.sin(np.outer(np.arange(storeys + 1), angles))
    shares = shapes[floor] * shapes.sum(axis=0) / (shapes**2).sum(axis=0)
    tail_s = min(_DECAYS_KEPT / (damping * omegas[0]), _LONGEST_TAIL_S) if floor else 0.0

    level = correct_baseline(record)
    components = []
    for part in level.components:
        ground = np.pad(part.acceleration, (0, round(tail_s / part.dt_s)))
        moved = ground.copy()
        modes = zip(omegas, shares, strict=True) if part.axis in ("x", "y") else ()
        for omega, share in modes:
            moved += share * _relative_acceleration(ground, part.dt_s, omega, damping)
        components.append(replace(part, acceleration=moved))
    step = (
        f"Found the motion of floor {floor} of a {storeys}-storey shear building "
        f"(period {period_s:.3g} s, damping {100 * damping:g} %)"
    )
    return replace(level.after(step, components), name=f"{record.name}, floor {floor} of {storeys}")


def _relative_acceleration(ground: Array, dt_s: float, omega: float, damping: float) -> Array:
    """q̈ = −a − 2ζω·q̇ − ω²·q of one mode that starts from rest, in the unit of `ground`."""
    displacement, velocity = _response(ground, dt_s, omega, damping)
    relative = -ground
    relative[1:] -= 2 * damping * omega * velocity + omega**2 * displacement
    return relative
