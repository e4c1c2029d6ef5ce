"""A twin's harness at even steps of simulated time, and which of those its cameras picture."""

from typing import TYPE_CHECKING, Any

from quake_graph.messages import NS_PER_S, SIMULATED_EPOCH_NS

if TYPE_CHECKING:
    from quake_sim.harness.rod import Shape

PAIRS_A_SECOND = 5
_SHAPES_A_SECOND = 20
_POINTS = 100  # a spline through them is within a hundredth of a pixel of the rod


class Beat:
    """Picks the first stamp of each period, so that rounding never makes the rate drift."""

    def __init__(self, rate_hz: int) -> None:
        self._period_ns, self._last = NS_PER_S // rate_hz, -1

    def picks(self, stamp_ns: int) -> bool:
        before, self._last = self._last, max(self._last, stamp_ns // self._period_ns)
        return self._last > before


class ShapeSampler:
    def __init__(self, plant: Any, rate_hz: int = _SHAPES_A_SECOND) -> None:
        self._plant, self._beat = plant, Beat(rate_hz)

    def sample(self) -> "tuple[int, Shape] | None":
        """The stamp of the rod's last step and its shape, if one is due and the twin has a rod."""
        if not self._plant.harness:
            return None
        # To the microsecond, since the twin's time is a sum of rounded steps.
        stamp_ns = SIMULATED_EPOCH_NS + round(round(self._plant._harness_s * NS_PER_S), -3)
        if not self._beat.picks(stamp_ns):
            return None
        return stamp_ns, self._plant.harness.rod.shape(_POINTS)


def harness_note(plant: object) -> str:
    """Why the twin has let go of its harness, if it has."""
    return getattr(plant, "_harness_note", None) or ""
