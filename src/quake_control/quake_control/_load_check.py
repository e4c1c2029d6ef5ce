"""The limit check again, ahead of the motion as it plays, with the load as it is weighed."""

import math

from quake_control.interfaces import _Weigher
from quake_control.limits import Limits
from quake_control.reference import Reference, Stream
from quake_description._model_file import payload_range_kg
from quake_description.options import RunOptions
from quake_description.rig import Occupant, Rig
from quake_description.signals import Phase

_EVERY_S = 0.1
_AHEAD_S = 1.2  # the player sends 1.5 s ahead
_AT_ONCE_S = 0.6  # so that one check takes a small part of a tick
_SIGMAS = 2.0
_TOLD_WITHIN_KG, _TOLD_WITHIN = 8.0, 0.08  # a weight that is less certain is used, but not given


class LoadCheck:
    """A load within its uncertainty of the stated one counts as that, which was checked whole."""

    def __init__(self, law: _Weigher, rig: Rig, occupant: Occupant, options: RunOptions) -> None:
        self.weighed_kg: float | None = None
        self._law, self._rig, self._occupant, self._options = law, rig, occupant, options
        self._tick_s = options.tick_s
        self._limits: Limits | None = None
        self._latest_kg = self._checked_kg = rig.payload.mass_kg
        self._stream: Stream | None = None
        self._checked_to = 0
        self._wait_s = 0.0

    def broken(self, reference: Reference) -> str:
        """Why the motion must stop, if it must. To be called at each tick."""
        self._wait_s -= self._tick_s
        if self._wait_s > 0 or reference.phase != Phase.FOLLOWING:
            return ""
        self._wait_s, index = _EVERY_S, reference.index
        if reference.stream is not self._stream:
            self._stream, self._checked_to = reference.stream, 0
        self._take_the_weight()
        first = max(self._checked_to, index)
        if self._limits is None or (first - index) * self._tick_s > _AHEAD_S:
            return ""
        stretch = reference._ahead(first, round(_AT_ONCE_S / self._tick_s))
        self._checked_to = first + len(stretch)
        usage = len(stretch) and self._limits._broken_by(
            stretch, first * self._tick_s, self._tick_s
        )
        if not usage:
            return ""
        return (
            f"the load weighs {self._latest_kg:.0f} kg, not {self._rig.payload.mass_kg:.0f}, and "
            f"with it {usage}. Give --payload-kg {self._latest_kg:.0f}, and fit the motion again"
        )

    def _take_the_weight(self) -> None:
        if (weight := self._law._weigh()) is None:
            return
        self._latest_kg, stated_kg = round(weight.mass_kg, 0), self._rig.payload.mass_kg
        if weight.sigma_kg < max(_TOLD_WITHIN_KG, _TOLD_WITHIN * weight.mass_kg):
            self.weighed_kg = self._latest_kg
        elif math.isinf(weight.sigma_kg):
            self.weighed_kg = None
        doubt_kg = _SIGMAS * weight.sigma_kg
        sure_kg = min(max(stated_kg, weight.mass_kg - doubt_kg), weight.mass_kg + doubt_kg)
        low_kg, high_kg = payload_range_kg(self._checked_kg)
        if not low_kg <= sure_kg <= high_kg:
            self._checked_kg, self._checked_to = sure_kg, 0
            rig = self._rig._carrying(sure_kg)
            self._limits = Limits(rig, self._occupant, _options=self._options)
