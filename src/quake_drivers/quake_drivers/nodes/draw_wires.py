"""The draw-wire sensors' node."""

import time
from types import SimpleNamespace

from quake_drivers.brt38 import DrawWires
from quake_drivers.nodes.device import DeviceNode
from quake_graph import topics
from quake_graph.nodes import runtime


class DrawWiresNode(DeviceNode):
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("draw_wires")
        self.driver = self._wires = DrawWires(self.rig, self.ports)
        self._outlet = runtime.Outlet(self, [topics.ROPE_LENGTHS])
        self.start()

    def poll(self, due_s: float) -> None:
        signal = SimpleNamespace(rope_lengths_m=self._wires.lengths_m())
        self._outlet.send(signal, self.stamp_ns((due_s + time.monotonic()) / 2))


def main() -> None:
    runtime.run(DrawWiresNode)


if __name__ == "__main__":
    main()
