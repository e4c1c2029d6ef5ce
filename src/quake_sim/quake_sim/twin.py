"""A twin of any kind of rig, stepped by control ticks."""

from collections import deque
from typing import Protocol

from quake_description.cable import CableRig
from quake_description.hexapod import HexapodRig
from quake_description.rig import Rig
from quake_description.signals import Commands, Readings, Truth


class Plant(Protocol):
    """A mechanism with its drives and sensors. It starts at rest at home, holding its load."""

    def apply(self, commands: Commands) -> None: ...

    def advance(self, dt_s: float) -> None: ...

    def read(self) -> Readings: ...

    def truth(self) -> Truth: ...


def _make_plant(rig: Rig, seed: int) -> Plant:
    if isinstance(rig, CableRig):
        from quake_sim.cable.twin import CableTwin

        return CableTwin(rig, seed)
    from quake_sim.hexapod.twin import HexapodTwin

    return HexapodTwin(rig._as(HexapodRig, "this twin"), seed)


class Twin:
    """A plant behind a bus that delivers each command `loop.delay_ticks` late."""

    def __init__(self, rig: Rig, tick_s: float, seed: int = 0) -> None:
        self.plant = _make_plant(rig, seed)
        self._tick_s = tick_s
        self._on_the_bus: deque[Commands | None] = deque([None] * rig.loop.delay_ticks)

    def step(self, commands: Commands) -> None:
        """Send commands, and let one tick pass."""
        self._on_the_bus.append(commands)
        if (arrived := self._on_the_bus.popleft()) is not None:
            self.plant.apply(arrived)
        self.plant.advance(self._tick_s)
