"""The emulators' node. It publishes the twin's truth and its specimen; the rest goes by wire."""

import sys
import time
from typing import Any

from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_graph import messages, topics
from quake_graph.claim import scratch_path
from quake_graph.nodes import runtime
from quake_sim.emulators.bench import Bench
from quake_sim.nodes._accelerometers import AccelerometerOutlet

_TRUTH_S = 0.01


class EmulatorsNode(runtime.RigNode):
    linger_s = 0.8
    niceness = runtime.IN_THE_LOOP
    watched = True
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("emulators")
        rig = self.options.twin_rig._as(CableRig, "emulation")
        sys.setswitchinterval(0.0002)
        folder, reality = scratch_path(self.get_namespace()), self.options.twin_reality
        self._bench = Bench(rig, folder, self.options.seed, reality=reality)
        self._truth = runtime.Outlet(self, [topics.TWIN_TRUTH])
        self._accelerometers = AccelerometerOutlet(self)
        self._wall_offset_ns = time.time_ns() - time.monotonic_ns()
        self._bench.loop.every(_TRUTH_S, self._publish_truth)
        self.listen(topics.EMULATOR_FAULT, self._on_fault, 10)
        self._timekeeper = self._bench._thread
        self._bench.__enter__()

    def close(self) -> None:
        self._bench.__exit__()

    def _publish_truth(self) -> None:
        machine = self._bench.machine
        machine.readings()
        stamp_ns = round(machine.time_s * messages.NS_PER_S) + self._wall_offset_ns
        self._truth.send(truth := machine.twin.truth(), stamp_ns)
        self._accelerometers.send(machine.twin, truth, stamp_ns)

    def _on_fault(self, message: Any) -> None:
        try:
            self._bench.inject(message.data)
        except InputError as error:
            self.get_logger().warning(str(error))


def main() -> None:
    runtime.run(EmulatorsNode)


if __name__ == "__main__":
    main()
