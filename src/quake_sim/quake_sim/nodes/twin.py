"""The twin node. It owns simulated time: each tick passes when the controller has answered."""

import time
from dataclasses import replace
from typing import Any

from quake_description.signals import Commands
from quake_graph import messages, topics
from quake_graph.nodes import runtime
from quake_sim._harness_shapes import ShapeSampler, harness_note
from quake_sim.nodes._accelerometers import AccelerometerOutlet
from quake_sim.twin import Twin

_CLOCK_PERIOD_NS = 20_000_000
_REPEAT_S = 0.1
_MOST_REPEATS = 20  # with no sign of life from the controller
_HARNESS_PERIOD_S = 0.05
_MOST_CATCHING_UP_S = 0.1


class TwinNode(runtime.RigNode):
    """With `real_time`, it runs no faster than the wall clock.

    If the commands stop or are unusable, it switches its drives off and coasts to rest.
    """

    linger_s = 0.2
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("twin")
        options = self.options
        Twin._of(options).plant.advance(options.tick_s)  # loads compiled code
        self._twin = Twin._of(options)
        self._twin._obey(self.status)
        self._repeats, self._is_cut = 0, False
        self._real_time = self._value("real_time")
        self._readings = runtime.Outlet(self, topics.sensors(self.rig))
        self._truth = runtime.Outlet(self, [topics.TWIN_TRUTH])
        self._accelerometers = AccelerometerOutlet(self)
        self._clock_publisher = self.publisher(topics.CLOCK, depth=1)
        self._sampler, self._shape_message = ShapeSampler(self._twin.plant), None
        self._said_note = ""
        self._outlives_its_run = options.cameras and self._value("hold_until_goal")
        if options.cameras:  # they need every shape, at even steps of simulated time
            self._shapes = self.publisher(topics.TWIN_HARNESS)
        elif getattr(self._twin.plant, "harness", None):
            self._shapes = self.publisher(topics.TWIN_HARNESS, depth=1)
            self.create_timer(_HARNESS_PERIOD_S, self._publish_harness)
        self._tick, self._watched_tick, self._stamp_ns, self._clock_ns = 0, -1, 0, 0
        self._due_s = time.monotonic()
        runtime.Inlet(self, topics.commands(self.rig), (), self._on_commands, _for_signals=True)
        self.create_timer(_REPEAT_S, self._repeat_if_unanswered)
        self._publish()

    def health(self) -> runtime.Health:
        values: dict[str, object] = {"simulated_s": f"{self._tick * self.options.tick_s:.2f}"}
        if self._shape_message:
            values["shape_ns"] = messages.stamp_ns(self._shape_message)
        self._said_note = harness_note(self._twin.plant)
        if self._said_note:
            values["note"] = self._said_note
        return runtime.Health(values=values)

    def on_status(self) -> None:
        self._is_cut &= self.status.powered
        self._twin._obey(replace(self.status, powered=self.status.powered and not self._is_cut))

    def work(self) -> float:
        """With no controller, time passes by itself until the platform is at rest."""
        if (
            self._repeats <= _MOST_REPEATS
            or not self._twin.plant.truth().velocity[:3].round(4).any()
        ):
            return super().work()
        self._step(None, real_time=True)
        return 0.0

    def _cut_power(self, cause: str) -> None:
        self.report_fault(cause, cut_power=True)
        self._is_cut = True
        self.on_status()

    def _on_commands(self, stamp_ns: int, tick: dict[topics.Topic, Any]) -> None:
        self._repeats = 0
        if stamp_ns != self._stamp_ns:
            return
        commands = messages.signal(Commands, tick, self._tick * self.options.tick_s)
        if problem := commands.problem(self.rig):
            self._cut_power(problem)
        self._step(None if problem else commands, real_time=self._real_time)

    def _step(self, commands: Commands | None, *, real_time: bool) -> None:
        self._twin.step(commands)
        self._tick += 1
        if real_time:
            now_s = time.monotonic()
            self._due_s = max(self._due_s + self.options.tick_s, now_s - _MOST_CATCHING_UP_S)
            time.sleep(max(self._due_s - now_s, 0))
        self._publish()

    def _publish(self) -> None:
        self._stamp_ns = messages.simulated_stamp_ns(self._tick, self.options.tick_s)
        self._readings.send(self._twin.plant.read(), self._stamp_ns)
        self._truth.send(truth := self._twin.plant.truth(), self._stamp_ns)
        self._accelerometers.send(self._twin.plant, truth, self._stamp_ns)
        if self.options.cameras:
            self._publish_harness()
        if harness_note(self._twin.plant) != self._said_note:
            self.publish_health()  # at once, as the run may end within the second
        if self._stamp_ns - self._clock_ns >= _CLOCK_PERIOD_NS:
            self._clock_ns = self._stamp_ns
            message = runtime.message_class(topics.CLOCK)()
            message.clock.sec, message.clock.nanosec = divmod(self._stamp_ns, messages.NS_PER_S)
            self._clock_publisher.publish(message)

    def _publish_harness(self) -> None:
        if not (sample := self._sampler.sample()):
            return
        stamp_ns, shape = sample
        self._shape_message = message = runtime.message_class(topics.TWIN_HARNESS)()
        messages.fill_centerline(message, shape, shape.points_m, runtime.doubles)
        messages.set_stamp(message, stamp_ns)
        message.header.frame_id = topics.TWIN_HARNESS.frame
        self._shapes.publish(message)

    def _repeat_if_unanswered(self) -> None:
        """A message sent before its subscriber has matched is lost, which would stall the loop."""
        if self._tick == self._watched_tick:
            self._readings.repeat()
            self._truth.repeat()
            if self._shape_message:
                self._shapes.publish(self._shape_message)
            # At rest after its one motion, it is left without a controller while cameras catch up.
            is_left = self._outlives_its_run and not self.status.moving
            if self._tick and self.status.powered and not (self._is_cut or is_left):
                self._repeats += 1
                if self._repeats > _MOST_REPEATS:
                    self._cut_power("no command comes from the controller")
        self._watched_tick = self._tick


def main() -> None:
    runtime.run(TwinNode)


if __name__ == "__main__":
    main()
