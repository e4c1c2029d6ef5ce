"""A twin of any kind of rig, stepped by control ticks."""

from collections import deque
from typing import Protocol, Self

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.hexapod import HexapodRig
from quake_description.options import RunOptions
from quake_description.reality import Reality
from quake_description.rig import Rig
from quake_description.signals import Commands, Mode, Readings, Status, Truth

_BRAKE_AFTER_FAULT_S = 0.3


class Plant(Protocol):
    """A mechanism with its drives and sensors. It starts at rest at home, holding its load."""

    def apply(self, commands: Commands) -> None: ...

    def _switch(self, *, powered: bool, braked: bool) -> None:
        """Without power, commands do nothing. `braked` is for a deck on screws."""

    def advance(self, dt_s: float) -> None: ...

    def read(self) -> Readings: ...

    def truth(self) -> Truth: ...

    def _specimen_m_s2(self) -> Array:
        """The acceleration of its specimen's sprung mass along x and y, if it has a specimen."""


def _make_plant(rig: Rig, seed: int, reality: Reality | None) -> Plant:
    if isinstance(rig, CableRig):
        from quake_sim.cable.twin import CableTwin

        return CableTwin(rig, seed, reality=reality)
    from quake_sim.hexapod.twin import HexapodTwin

    return HexapodTwin(rig._as(HexapodRig, "this twin"), seed, reality=reality)


class Twin:
    """A plant behind a bus that delivers each command `loop.delay_ticks` late."""

    def __init__(
        self, rig: Rig, tick_s: float, seed: int = 0, *, reality: Reality | None = None
    ) -> None:
        self.plant = _make_plant(rig, seed, reality)
        self._tick_s = tick_s
        self._on_the_bus: deque[Commands | None] = deque([None] * rig.loop.delay_ticks)
        self._status: Status | None = None
        self._faulted_s = 0.0

    @classmethod
    def _of(cls, options: RunOptions) -> Self:
        return cls(options.twin_rig, options.tick_s, options.seed, reality=options.twin_reality)

    def _obey(self, status: Status) -> None:
        """Switch the drives and the brake from now on, as a rig's safety module does."""
        self._status, self._faulted_s = status, self._faulted_s * (status.mode == Mode.FAULTED)
        self._switch(status)

    def _switch(self, status: Status) -> None:
        braked = not status.powered or self._faulted_s > _BRAKE_AFTER_FAULT_S
        self.plant._switch(powered=status.powered, braked=braked)

    def step(self, commands: Commands | None) -> None:
        """Send commands, if any, and let one tick pass."""
        if self._status and self._status.mode == Mode.FAULTED:
            self._faulted_s += self._tick_s
            self._switch(self._status)
        self._on_the_bus.append(commands)
        if (arrived := self._on_the_bus.popleft()) is not None:
            self.plant.apply(arrived)
        self.plant.advance(self._tick_s)
