"""Cable tension, from a ZET 058 or from any Modbus weighing transmitter."""

from pathlib import Path
from typing import Literal

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.devices import LoadCells, Word
from quake_description.errors import InputError
from quake_description.schema import Section
from quake_drivers import modbus
from quake_drivers.driver import Driver
from quake_drivers.port import DeviceError
from quake_drivers.registers import Register, load_map
from quake_drivers.zet058 import Zet058


class Channel(Section):
    value: Register
    status: Word | None = None


class TransmitterMap(Section):
    """All channels are read in one request. The masks apply to each channel's status word."""

    format_version: Literal[1]
    name: str
    low_word_first: bool
    negative_mask: Word = 0
    fault_mask: Word = 0
    channels: list[Channel]

    @property
    def span(self) -> range:
        places = [c.value.address + word for c in self.channels for word in range(c.value.size)]
        places += [channel.status for channel in self.channels if channel.status is not None]
        return range(min(places), max(places) + 1)

    def decode(self, words: list[int]) -> Array:
        """Raises `DeviceError` if a channel is out of its range."""
        first, values = self.span.start, []
        for number, channel in enumerate(self.channels, 1):
            status = 0 if channel.status is None else words[channel.status - first]
            if status & self.fault_mask:
                raise DeviceError(f"load cell {number} is out of its range")
            value = channel.value.decode(
                words[channel.value.address - first :], low_first=self.low_word_first
            )
            values.append(-value if status & self.negative_mask else value)
        return np.array(values)


class Transmitter(Driver):
    title = "load cells"
    period_s = 0.02

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        super().__init__(rig, emulated)
        settings = self.wiring.load_cells.modbus
        assert settings is not None
        self._map = load_map(TransmitterMap, settings.map)
        if len(self._map.channels) != len(rig.cables) or len(self._map.span) > 125:
            raise InputError(
                f"{settings.map}: needs {len(rig.cables)} channels within 125 registers"
            )
        self.devices = modbus.devices(["the load cells' transmitter"], [settings.link], emulated)

    def probe(self) -> str:
        self.read()
        return f"{self._map.name} over Modbus, up to {1 / self.devices[0].bus.exchange_s:.0f} Hz"

    def read(self) -> Array:
        span = self._map.span
        return self._map.decode(
            list(self.devices[0].ask(modbus.read_words(span.start, len(span))).registers)
        )


def load_cell_driver(rig: CableRig, emulated: Path | None) -> Zet058 | Transmitter:
    assert rig.devices is not None
    return (Zet058 if rig.devices.load_cells.zet058 else Transmitter)(rig, emulated)


def tensions_n(cells: LoadCells, readings: Array) -> Array:
    return (readings - cells.zeros) * cells.newtons_per_unit
