"""The controller, supervisor and twin in one loop, with no ROS."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from quake_control._outcome import Outcome
from quake_control.controller import Controller
from quake_control.interfaces import Law
from quake_control.mechanism import mechanism
from quake_control.plan import Plan
from quake_control.run_info import RunInfo
from quake_control.supervisor import Supervisor
from quake_description.arrays import Array
from quake_description.log import Log, _joined, stack
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_description.signals import (
    NOTHING,
    Commands,
    ControllerState,
    Mode,
    PlatformState,
    Readings,
    Status,
    Truth,
)
from quake_runs import _accelerometers, _sequence
from quake_runs._bags.views import views_folder
from quake_runs._exposure import judged
from quake_runs._run_file import concluded_info, with_notes
from quake_sim._accelerometers import Accelerometers
from quake_sim._harness_shapes import harness_note
from quake_sim.twin import Twin

if TYPE_CHECKING:
    from quake_runs._centerlines.filming import Film

_TICKS_BETWEEN_REPORTS = 50
_TICKS_A_STACK = 100  # few enough that their memory is used again while it is in the cache

Tick = tuple[Readings, PlatformState, ControllerState, Commands, Truth]


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """A tick makes no cycles, so the garbage collector would only walk its objects in vain."""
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
        self.twin = Twin._of(options)
        self.controller = Controller(rig, options, make_law)
        self.supervisor = Supervisor(rig, options)
        self._estimator = mechanism(rig).estimator()
        self._options, self._tick_s = options, options.tick_s
        self._obeyed: Status | None = None
        self._accelerometers = Accelerometers(options)
        self._forces_m_s2 = NOTHING  # that they read at the last tick
        self.tick()

    def tick(self) -> Tick:
        """Measure, control and supervise, then let the twin move for one tick."""
        if self.supervisor.status is not self._obeyed:
            self._obeyed = self.supervisor.status
            self.controller.obey(self._obeyed)
            self.twin._obey(self._obeyed)
        readings, truth = self.twin.plant.read(), self.twin.plant.truth()
        if self._accelerometers.sensors:
            self._forces_m_s2 = self._accelerometers.read(self.twin.plant, truth)
        state = self._estimator.update(readings)
        commands, target = self.controller.step(readings, state)
        self.supervisor.observe(readings, state, target)
        self.twin.step(commands)
        return readings, state, target, commands, truth

    def play(
        self, plan: Plan, progress: Callable[[float], bool | None] = lambda _: False
    ) -> tuple[Log, RunInfo]:
        """Arm and play. Raises `LimitError` if arming is refused.

        `progress` is told the time played, and stops the motion by returning true.
        """
        table = _InProcess(self, plan)
        with _without_collecting():
            outcome = _sequence.play(table, progress)
        table.measure_the_harness(None, progress)
        with _without_collecting():
            return table.log(), outcome.written_into(table.info)


class _InProcess:
    """A simulation as a run's `Table`. It leaves a bag only if it is given the `recorded` rig."""

    def __init__(self, simulation: Simulation, plan: Plan, recorded: Rig | None = None) -> None:
        self.info = plan.info
        self.was_stopped = False
        self._simulation, self._plan, self._recorded = simulation, plan, recorded
        self._has_begun = False
        self._ticks: list[Tick] = []
        self._stacks: list[list[Any]] = []
        self._forces_m_s2: list[Array] = []
        self._count = 0
        self._log: Log | None = None
        self._film: Film | None = None
        if simulation._options.cameras:
            from quake_runs._centerlines import filming  # slow to import

            self._film = filming.Film(simulation._options, simulation.twin.plant)

    @property
    def status(self) -> Status:
        return self._simulation.supervisor.status

    @property
    def elapsed_s(self) -> float:
        return self._count * self._simulation._tick_s

    @contextlib.contextmanager
    def recording(self, bag: Path, progress: _sequence.Progress) -> Iterator[None]:
        with _without_collecting():
            yield
        self.measure_the_harness(views_folder(bag) if self._recorded else None, progress)
        if self._recorded and (info := concluded_info(bag.parent)):
            from quake_runs._bags.from_log import write_log

            seen = self._film.entries if self._film else ()
            with _without_collecting():
                write_log(bag, self.log(), info, self._recorded, self._plan.states, seen)

    def measure_the_harness(self, views: Path | None, progress: _sequence.Progress) -> None:
        """Once the motion is over, so that the cameras can take nothing from it."""
        if self._film:
            seen = self._film.measure(views, lambda: bool(progress(self.elapsed_s)))
            self._log = replace(self.log(), _sightings=seen)

    def arm(self) -> None:
        self._simulation.supervisor.arm()

    def begin(self) -> None:
        reference = self._simulation.controller.reference
        number = reference.stream.number + 1 if reference.stream else 1
        reference.receive(number, 0, self._plan.states, last=True)
        self.info = self.info.model_copy(update={"stream": number})
        self._has_begun = True

    def stop(self) -> None:
        self._simulation.supervisor.stop()

    def advance(self) -> Outcome | None:
        for _ in range(_TICKS_BETWEEN_REPORTS):
            if self._film:
                self._film.look(self._count)
            tick = self._simulation.tick()
            status, target = self.status, tick[2]
            self.was_stopped |= status.mode == Mode.STOPPING
            if not self._has_begun:
                continue
            if target.index >= 0:
                self._keep(tick)
            elif self._count or target.stop_cause:
                weighed = {"weighed_payload_kg": self._simulation.controller._weighed_kg}
                self.info = self.info.model_copy(update=weighed)
                if note := harness_note(self._simulation.twin.plant):
                    self.info = with_notes(self.info, [note])
                ended = Outcome.judged(status, target.stop_cause, stop_was_asked=self.was_stopped)
                return Outcome.of(judged(self.log(), ended.written_into(self.info)))
        return None

    def log(self) -> Log:
        """Of the motion, or of one tick if it never began."""
        if self._log is None:
            if not self._count:
                self._ticks.append(self._simulation.tick())
            self._stack()
            signals = zip(*self._stacks, strict=True)
            self._log = Log(self._simulation._tick_s, *map(_joined, signals))
            if (sensors := self._simulation._accelerometers.sensors) and self._count > 1:
                times_s = np.arange(self._count) * self._log.tick_s
                forces_m_s2 = np.stack(self._forces_m_s2, axis=1)
                sent = {
                    sensor: _accelerometers.Samples(times_s, own_m_s2)
                    for sensor, own_m_s2 in zip(sensors, forces_m_s2, strict=True)
                }
                self._log, _ = _accelerometers.added(self._log, self.info, sent)
        return self._log

    def _keep(self, tick: Tick) -> None:
        if self._film:
            self._film.keep()
        self._ticks.append(tick)
        self._forces_m_s2.append(self._simulation._forces_m_s2)
        self._count += 1
        if len(self._ticks) == _TICKS_A_STACK:
            self._stack()

    def _stack(self) -> None:
        if self._ticks:
            self._stacks.append([stack(signals) for signals in zip(*self._ticks, strict=True)])
            self._ticks.clear()
