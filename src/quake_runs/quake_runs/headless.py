"""The controller, supervisor and twin in one loop, with no ROS."""

import contextlib
import gc
from collections.abc import Callable, Iterator

from quake_control.controller import Controller
from quake_control.interfaces import Law
from quake_control.mechanism import mechanism
from quake_control.plan import Plan
from quake_control.run_info import RunInfo
from quake_control.supervisor import Supervisor
from quake_description.log import Log, stack
from quake_description.options import RunOptions
from quake_description.signals import (
    Commands,
    ControllerState,
    Mode,
    PlatformState,
    Readings,
    Truth,
)
from quake_sim.twin import Twin

_TICKS_BETWEEN_REPORTS = 50

Tick = tuple[Readings, PlatformState, ControllerState, Commands, Truth]


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """A run keeps every tick's objects, so the garbage collector would only walk them in vain."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Simulation:
    """The objects that the nodes hold, wired directly. `make_law` puts in a law of your own."""

    def __init__(self, options: RunOptions, make_law: Callable[[], Law] | None = None) -> None:
        rig = options.believed_rig
        self.twin = Twin(options.twin_rig, options.tick_s, options.seed)
        self.controller = Controller(rig, options, make_law)
        self.supervisor = Supervisor(rig, options)
        self._estimator = mechanism(rig).estimator()
        self._tick_s = options.tick_s
        self._obeyed = self.supervisor.status
        self.tick()

    def tick(self) -> Tick:
        """Measure, control and supervise, then let the twin move for one tick."""
        if self.supervisor.status is not self._obeyed:
            self._obeyed = self.supervisor.status
            self.controller.obey(self._obeyed)
        readings, truth = self.twin.plant.read(), self.twin.plant.truth()
        state = self._estimator.update(readings)
        commands, target = self.controller.step(readings, state)
        self.supervisor.observe(readings, state, target)
        self.twin.step(commands)
        return readings, state, target, commands, truth

    @_without_collecting()
    def play(
        self, plan: Plan, progress: Callable[[float], bool | None] = lambda _: False
    ) -> tuple[Log, RunInfo]:
        """Arm and play. Raises `LimitError` if arming is refused.

        `progress` is told the time played, and stops the motion by returning true.
        """
        self.supervisor.arm()
        reference = self.controller.reference
        number = reference.stream.number + 1 if reference.stream else 1
        reference.receive(number, 0, plan.states, last=True)
        ticks: list[Tick] = []
        while True:
            tick = self.tick()
            target = tick[2]
            if target.index >= 0:
                ticks.append(tick)
                if len(ticks) % _TICKS_BETWEEN_REPORTS == 0 and progress(len(ticks) * self._tick_s):
                    self.supervisor.stop("interrupted")
            elif ticks or target.stop_cause:
                break
        status = self.supervisor.status
        info = plan.info.model_copy(update={"stream": number})
        info = info.ended(status.cause or target.stop_cause, fault=status.mode == Mode.FAULTED)
        return Log(self._tick_s, *map(stack, zip(*ticks or [tick], strict=True))), info
