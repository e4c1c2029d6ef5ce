"""The load cells' node."""

import time
from types import SimpleNamespace

from quake_drivers.load_cells import load_cell_driver, tensions_n
from quake_drivers.nodes.device import DeviceNode
from quake_graph import topics
from quake_graph.nodes import runtime


class LoadCellsNode(DeviceNode):
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("load_cells")
        self.driver = self._cells = load_cell_driver(self.rig, self.ports)
        self._outlet = runtime.Outlet(self, [topics.CABLE_TENSIONS])
        self.start()

    def poll(self, due_s: float) -> None:
        found_n = tensions_n(self.driver.wiring.load_cells, self._cells.read())
        self._outlet.send(SimpleNamespace(tensions_n=found_n), self.stamp_ns(time.monotonic()))


def main() -> None:
    runtime.run(LoadCellsNode)


if __name__ == "__main__":
    main()
