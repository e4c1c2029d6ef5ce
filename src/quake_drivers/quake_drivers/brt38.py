"""BriterEncoder BRT38 draw-wire sensors."""

import time
from pathlib import Path

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_drivers import modbus
from quake_drivers.driver import Driver
from quake_drivers.port import DeviceAlarmError, DeviceError
from quake_drivers.registers import Register

COUNT = Register(address=0x0000, type="u32")
_LISTENINGS, _LISTENING_S = 16, 0.01  # in all, three of the factory's periods of 50 ms


def paid_out_m(
    counts: Array, reference: Array, circumference_m: float, counts_per_turn: int, turns: int
) -> Array:
    """Since the reference. The count is unsigned, so the nearer way round is taken."""
    span = counts_per_turn * turns
    return ((counts - reference + span / 2) % span - span / 2) * circumference_m / counts_per_turn


class DrawWires(Driver):
    title = "draw-wire sensors"
    period_s = 0.04

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        super().__init__(rig, emulated)
        if self.wiring.draw_wires is None:
            raise InputError(f"rig '{rig.name}' has no draw wires")
        self._settings = self.wiring.draw_wires
        names = [f"the {'xyz'[axis]} draw wire" for axis in rig._wire_axes]
        self.devices = modbus.devices(names, self._settings.links, emulated)

    def probe(self) -> str:
        self._require_polled()
        rate_hz = 1 / modbus.shortest_exchange_s(self.devices, COUNT)
        offsets_m = self.lengths_m() - self.rig.sensors.home_lengths_m
        return f"BRT38, up to {rate_hz:.0f} Hz; {np.round(1000 * offsets_m, 1)} mm from home"

    def _require_polled(self) -> None:
        """The mode cannot be read, so listen. One frame could be a late reply, but two are not."""
        heard: dict[modbus.Bus, bytes] = {}
        for device in self.devices:
            if device.bus not in heard:
                heard[device.bus] = self._listen(device)
            if heard[device.bus].count(bytes([device.device_id, 3, 2 * COUNT.size])) > 1:
                raise DeviceAlarmError(
                    f"{device.name} reports by itself. Write 0 to its 0x0006 to have it polled"
                )

    @staticmethod
    def _listen(device: modbus.Device) -> bytes:
        port = device.bus.port
        try:  # in short spells, so that a stall of this computer costs only one
            return b"".join(port.read(time.monotonic() + _LISTENING_S) for _ in range(_LISTENINGS))
        except DeviceError as error:
            raise error._naming(device.name) from None

    def counts(self) -> Array:
        return np.array(modbus.read_all(self.devices, COUNT))

    def lengths_m(self) -> Array:
        wires = self._settings
        wheel = wires.circumference_m, wires.counts_per_turn, wires.turns
        moved_m = paid_out_m(self.counts(), np.array(wires.home_counts), *wheel)
        return self.rig.sensors.home_lengths_m + moved_m * wires.directions
