"""The twin node. It owns simulated time: each tick passes when the controller has answered."""

import time
from typing import Any

import numpy as np

from quake_description.signals import Commands
from quake_graph import messages, topics
from quake_graph.nodes import runtime
from quake_sim.twin import Twin

_CLOCK_PERIOD_NS = 20_000_000
_REPEAT_S = 0.1
_HARNESS_PERIOD_S = 0.05
_MOST_CATCHING_UP_S = 0.1


class TwinNode(runtime.RigNode):
    """With `real_time`, it runs no faster than the wall clock."""

    linger_s = 0.2
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("twin")
        options = self.options
        Twin(options.twin_rig, options.tick_s).plant.advance(options.tick_s)  # loads compiled code
        self._twin = Twin(options.twin_rig, options.tick_s, options.seed)
        self._real_time = self._value("real_time")
        self._readings = runtime.Outlet(self, topics.sensors(self.rig))
        self._truth = runtime.Outlet(self, [topics.TWIN_TRUTH])
        self._clock_publisher = self.publisher(topics.CLOCK, depth=1)
        self._harness = getattr(self._twin.plant, "harness", None)
        if self._harness:
            self._shapes = self.publisher(topics.TWIN_HARNESS, depth=1)
            self.create_timer(_HARNESS_PERIOD_S, self._publish_harness)
        self._tick, self._watched_tick, self._stamp_ns, self._clock_ns = 0, -1, 0, 0
        self._due_s = time.monotonic()
        runtime.Inlet(self, topics.commands(self.rig), (), self._on_commands)
        self.create_timer(_REPEAT_S, self._repeat_if_unanswered)
        self._publish()

    def health(self) -> runtime.Health:
        return runtime.Health(values={"simulated_s": f"{self._tick * self.options.tick_s:.2f}"})

    def _on_commands(self, stamp_ns: int, tick: dict[topics.Topic, Any]) -> None:
        if stamp_ns != self._stamp_ns:
            return
        commands = messages.signal(Commands, tick, self._tick * self.options.tick_s)
        if problem := commands.problem(self.rig):
            self.report_fault(problem, cut_power=True)
            still = np.zeros(len(self.rig.stepper_names))
            steppers = self._twin.plant.read().stepper_position_rad
            commands = Commands(
                0.0, still[:0], np.zeros(len(self.rig.servo_names)), steppers, still
            )
        self._twin.step(commands)
        self._tick += 1
        if self._real_time:
            now_s = time.monotonic()
            self._due_s = max(self._due_s + self.options.tick_s, now_s - _MOST_CATCHING_UP_S)
            time.sleep(max(self._due_s - now_s, 0))
        self._publish()

    def _publish(self) -> None:
        self._stamp_ns = messages.simulated_stamp_ns(self._tick, self.options.tick_s)
        self._readings.send(self._twin.plant.read(), self._stamp_ns)
        self._truth.send(self._twin.plant.truth(), self._stamp_ns)
        if self._stamp_ns - self._clock_ns >= _CLOCK_PERIOD_NS:
            self._clock_ns = self._stamp_ns
            message = runtime.message_class(topics.CLOCK)()
            message.clock.sec, message.clock.nanosec = divmod(self._stamp_ns, messages.NS_PER_S)
            self._clock_publisher.publish(message)

    def _publish_harness(self) -> None:
        assert self._harness is not None
        shape, message = self._harness.rod.shape(40), runtime.message_class(topics.TWIN_HARNESS)()
        messages.fill_centerline(message, shape, shape.points_m, runtime.doubles)
        messages.set_stamp(message, self._stamp_ns)
        message.header.frame_id = topics.TWIN_HARNESS.frame
        self._shapes.publish(message)

    def _repeat_if_unanswered(self) -> None:
        """A message sent before its subscriber has matched is lost, which would stall the loop."""
        if self._tick == self._watched_tick:
            self._readings.repeat()
            self._truth.repeat()
        self._watched_tick = self._tick


def main() -> None:
    runtime.run(TwinNode)


if __name__ == "__main__":
    main()
