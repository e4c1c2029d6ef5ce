"""The seams between the controller and a kind of rig."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from quake_description.arrays import Array
from quake_description.rig import Occupant
from quake_description.signals import Commands, ControllerState, PlatformState, Readings

if TYPE_CHECKING:
    from quake_control._loop import Feedback, Plant

NOW = 1  # the present tick's place in a window
WINDOW_TICKS = 8


class Window(NamedTuple):
    """Setpoints from the last tick (0) through this one (`NOW`) to six ahead.

    Each has rows of pose, velocity and acceleration. `target` is what the user asked for, and
    `drive` is what to follow: the target, or its learned correction.
    """

    target: Array
    drive: Array


class Caution(IntEnum):
    """After a fault, a law relies on the drives' encoders alone, and may let the tension go."""

    NONE = 0
    ENCODERS_ONLY = 1
    RELEASE = 2


class Law(Protocol):
    """Turns setpoints and measurements into commands. One is made at each arming."""

    def command(
        self, window: Window, readings: Readings, state: PlatformState, caution: Caution
    ) -> Commands: ...


class _Preparer(Law, Protocol):
    """Makes a mechanism ready, at rest, before the law proper takes over."""

    @property
    def has_tightened(self) -> bool: ...


class _Case(NamedTuple):
    """A loop with one load. A `degraded` one has lost a sensor, and need only stay stable."""

    plant: "Plant"
    feedback: "Feedback"
    degraded: bool = False


class _MotorPower(NamedTuple):
    """At the shafts of one kind of motor: a row for each tick, and a column for each motor."""

    kind: str
    powers_w: Array
    rated_w: float


class _Weight(NamedTuple):
    """A payload's mass, and its standard uncertainty."""

    mass_kg: float
    sigma_kg: float


@runtime_checkable
class _Weigher(Protocol):
    """A law that learns its load as it moves it."""

    def _board(self, occupant: Occupant) -> None:
        """Forget the load, since another may be aboard."""

    def _weigh(self) -> _Weight | None:
        """None if the motion tells nothing new. Infinitely uncertain if the sensors are unsound."""


class _Loops(Protocol):
    """A law's feedback, linearised and split into independent loops, over the population."""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The default law's gains, and between what they are sought."""

    def cases(self, gains: Mapping[str, Any]) -> list[_Case]:
        """`gains` are the rig file's, or others."""


class Estimator(Protocol):
    def update(self, readings: Readings) -> PlatformState: ...


class Fault(NamedTuple):
    """`release` lets the tension go. `cut_power` is for when no ramp can be trusted."""

    cause: str
    release: bool = False
    cut_power: bool = False


class Monitor(Protocol):
    """Watches what only one kind of rig has.

    Until it is `homed`, a rig may be slack or past its travel, as long as it is getting better.
    """

    def _restart(self) -> None:
        """The drives have been switched on, after a time in which nothing was checked."""

    def _explain(
        self, then: tuple[Readings, PlatformState], now: tuple[Readings, PlatformState]
    ) -> Fault | None:
        """What let the platform move between these moments, if that can be told."""

    def is_ready(self, readings: Readings) -> bool:
        """Whether the mechanism is fit to move: on a cable rig, whether it is pretensioned."""

    def check(
        self,
        readings: Readings,
        state: PlatformState,
        target: ControllerState,
        homed: bool,
        wire_age_s: float,
    ) -> Fault | None: ...


@dataclass(frozen=True)
class Demand:
    """What a motion asks of the rig at each tick, and the most that is allowed.

    `of_force` marks those that bound the acceleration at an instant. A `_cumulative` one depends
    on the ticks before it too, so it says nothing of a single state.
    """

    name: str
    unit: str
    values: Array
    allowed: float | Array
    of_force: bool = False
    _cumulative: bool = False
