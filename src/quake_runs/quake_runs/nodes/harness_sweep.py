"""The node of the simulated validation. It commands nothing: its carrier exists only in here.

It publishes each synthetic pair, records the centerline that comes back, and ends with the report.
"""

import time
from pathlib import Path
from typing import Any

from rclpy.serialization import serialize_message

from quake_description.errors import InputError
from quake_graph import messages, topics
from quake_graph.claim import claim
from quake_graph.nodes import runtime
from quake_graph.nodes._parameters import Parameter
from quake_runs._harness import validation
from quake_runs._harness.recording import SweepWriter, load_setup
from quake_runs._output import print_lines
from quake_sim.harness.sweep import Sweep
from quake_vision.nodes.outlet import StereoOutlet

_POLL_S, _ANSWER_S, _SETTLE_S = 0.01, 5.0, 1.0


class HarnessSweepNode(runtime.RigNode):
    _sends_images = True
    _own_parameters = (
        Parameter("out", ".", "the folder for the bag and the report"),
        Parameter("setup", "gimbal", "gimbal, platform, or a set-up file"),
        Parameter("frames", 40, "how many pairs", validation._FRAMES),
        Parameter("rigidity_ratio", 1.0, "the specimen's over the model's", validation._RATIOS),
    )

    def __init__(self) -> None:
        super().__init__("harness_sweep")
        self._claim = claim(self.get_namespace())
        if not self._claim:
            raise InputError(f"a rig is running in the namespace {self.get_namespace()}")
        self._folder = Path(self._value("out"))
        self._setup = load_setup(self._value("setup"), self.options.rig)
        sweep = Sweep(self._setup, self._value("rigidity_ratio"), self.options.seed)
        self._writer = SweepWriter(self._folder, self._setup)
        self._moments = self._writer.until_unsolved(sweep.moments(self._value("frames")))
        self._cameras = StereoOutlet(self, sweep.stereo)
        self._awaited_ns = 0  # the stamp of the pair whose centerline has not come
        self._due_s = 0.0
        self._lost = 0
        self.listen(topics.HARNESS, self._on_centerline, 10)

    def _on_centerline(self, message: Any) -> None:
        if not self.finished and messages.stamp_ns(message) == self._awaited_ns:
            self._writer.bag.write(topics.HARNESS, self._awaited_ns, serialize_message(message))
            self._awaited_ns, self._due_s = 0, 0.0

    def work(self) -> float:
        if not self._cameras.is_heard:
            self._due_s = time.monotonic() + _SETTLE_S
        if time.monotonic() < self._due_s:
            return _POLL_S
        if self._awaited_ns:
            self._lost += 1
        for moment in self._moments:
            self._awaited_ns = self._writer.add(moment)
            for side, image in enumerate(moment.images):
                self._cameras.send(side, image, self._awaited_ns)
            if moment.images:
                self._due_s = time.monotonic() + _ANSWER_S
                return _POLL_S
        self.finished = True
        self._writer.close()
        notes = [f"{self._lost} pairs were not measured"] if self._lost else []
        print_lines(validation.report_sweep(self._folder, self._setup, notes + self._writer.notes))
        return _POLL_S

    def close(self) -> None:
        if not self.finished:
            self._writer.close()


def main() -> None:
    runtime.run(HarnessSweepNode)


if __name__ == "__main__":
    main()
