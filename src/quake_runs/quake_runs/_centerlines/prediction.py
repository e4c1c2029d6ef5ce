"""The rod model, driven by a carrier's recorded motion."""

from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.harness import Gimbal, Harness
from quake_sim.harness.rod import RodError, Shape
from quake_sim.harness.specimen import Specimen

MAX_DURATION_S = 1800.0
STEP_S = 0.005
_SHAPE_POINTS = 200


class Prediction(NamedTuple):
    """As far as the rod could be solved. If that is not to the end, `note` says so.

    `shapes` are at the times that were asked for. The others have a row for each of `times_s`.
    """

    times_s: Array
    wrenches: Array
    gauge_n: Array
    shapes: dict[float, Shape]
    note: str


def predict(
    harness: Harness,
    gimbal: Gimbal | None,
    carrier: tuple[Array, Array],
    due_s: Array,
    step_s: float = STEP_S,
) -> Prediction:
    """`carrier` is times from 0, and positions. The harness is taken to be at rest at the first."""
    known_s, known = carrier
    times_s = _step_times_s(min(known_s[-1], MAX_DURATION_S), due_s, step_s)
    positions = np.column_stack([np.interp(times_s, known_s, column) for column in known.T])
    wrenches, gauge_n, shapes, due = list[Array](), [], {}, set(due_s.tolist())
    note = f"The prediction ends at its limit of {MAX_DURATION_S:g} s"
    try:
        specimen = Specimen(harness, gimbal)
        specimen.settle(positions[0])
        for step, (time_s, position) in enumerate(zip(times_s.tolist(), positions, strict=True)):
            if step > 0:
                specimen.advance(time_s - times_s[step - 1], position)
            wrenches.append(specimen.wrench())
            gauge_n.append(specimen.gauge_n())
            if time_s in due:
                shapes[time_s] = specimen.rod.shape(_SHAPE_POINTS)
        note = note if known_s[-1] > MAX_DURATION_S else ""
    except RodError as error:
        ended_s = times_s[len(wrenches)]
        note = f"The prediction ends at {ended_s:.2f} s, and the measurements go on: {error}"
    solved_s = times_s[: len(wrenches)]
    return Prediction(solved_s, np.reshape(wrenches, (-1, 6)), np.array(gauge_n), shapes, note)


def _step_times_s(duration_s: float, pictures_s: Array, step_s: float) -> Array:
    """Even steps and each picture's moment, which replaces a step within half a step of it."""
    steps_s, pictures_s = np.arange(0, duration_s, step_s), pictures_s[pictures_s <= duration_s]
    if not pictures_s.size:
        return np.union1d(steps_s, [0.0])
    following = np.searchsorted(pictures_s, steps_s - step_s / 2)
    nearest_s = pictures_s[np.minimum(following, pictures_s.size - 1)]
    return np.union1d(steps_s[np.abs(nearest_s - steps_s) > step_s / 2], pictures_s)
