"""The most that a run's rider felt, and what an excess does to the outcome."""

from typing import NamedTuple

import numpy as np

from quake_control import _felt
from quake_control._outcome import Ending
from quake_control.run_info import RunInfo
from quake_description.loading import parse_rig
from quake_description.log import Log
from quake_description.rig import Occupant
from quake_seismic.fidelity import low_passed


class Exposure(NamedTuple):
    """Below 5 Hz, of a twin's true motion where there is a twin, and else of the measured one."""

    occupant: Occupant
    limit_m_s2: float
    peak_m_s2: float
    place: str
    time_s: float

    @property
    def excess_m_s2(self) -> float:
        return max(self.peak_m_s2 - self.limit_m_s2, 0.0)

    def __str__(self) -> str:
        return (
            f"the {self.occupant} rider felt {self.peak_m_s2:.3f} m/s² {self.place} at "
            f"{self.time_s:.2f} s, over the limit of {self.limit_m_s2:g} m/s²"
        )


def exposure(log: Log, info: RunInfo) -> Exposure | None:
    """None unless the run is known to have had a rider."""
    occupant = info.options.get("occupant")
    if occupant not in ("standing", "seated") or len(log) < 2:
        return None
    rig, motion = parse_rig(info.rig, "the run's rig"), log.truth or log.measured
    states = np.nan_to_num(np.stack([motion.pose, motion.velocity, motion.acceleration], axis=1))
    # No sensor gives the angles' accelerations, and a twin has them about other axes.
    states[:, 1, 3:] = np.gradient(np.unwrap(states[:, 0, 3:], axis=0), log.tick_s, axis=0)
    states[:, 2, 3:] = np.gradient(states[:, 1, 3:], log.tick_s, axis=0)
    vectors_m_s2 = low_passed(_felt.felt_m_s2(rig, occupant, states), log.tick_s)
    felt_m_s2 = np.linalg.norm(vectors_m_s2, axis=2)
    at_places_m_s2 = felt_m_s2[tick := int(felt_m_s2.max(axis=1).argmax())]
    peak_m_s2 = float(at_places_m_s2.max())
    place = _felt.PLACES[np.argmax(at_places_m_s2 * _felt.NOTABLY_MORE >= peak_m_s2)]
    limit_m_s2 = rig.limits.occupant_m_s2(occupant)
    return Exposure(occupant, limit_m_s2, peak_m_s2, place, tick * log.tick_s)


def judged(log: Log, info: RunInfo) -> RunInfo:
    """A run that passed the occupant's limit says so, and is a fault even if nothing tripped."""
    felt = exposure(log, info)
    if not (felt and felt.excess_m_s2) or f"the {felt.occupant} rider felt" in info.message:
        return info
    message = "; ".join(filter(None, (info.message, str(felt))))
    return info.model_copy(update={"outcome": Ending.FAULT.value, "message": message})
