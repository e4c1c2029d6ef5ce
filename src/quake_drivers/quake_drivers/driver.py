"""What every driver offers to its node, and to `quake doctor`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.devices import Devices
from quake_drivers.modbus import Device


class ServoSample(NamedTuple):
    """At the motor shafts, positive winding in, as of the time that the cycle was due."""

    servo_position: Array
    servo_velocity: Array
    servo_effort: Array


class Driver:
    """Making one touches no device. `emulated` is the emulators' folder, or None on a real rig."""

    title = ""
    period_s = 0.0

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        assert rig.devices is not None
        self.rig, self.emulated = rig, emulated
        self.wiring: Devices = rig.devices
        self.devices: Sequence[Device] = ()

    def probe(self) -> str:
        """Check the link and the settings, changing nothing. Raises `DeviceError`."""
        raise NotImplementedError

    def connect(self) -> None:
        """Make the device ready, with any motor off. Raises `DeviceError`."""
        self.probe()

    def use_spare_time(self, due_s: float) -> None:
        """Do what can wait until the results of the cycle due at this time have gone out."""

    def close(self) -> None:
        for device in self.devices:
            device.bus.port.close()

    @property
    def errors(self) -> int:
        """Failed exchanges so far, including those that a second try put right."""
        return sum(bus.errors for bus in {device.bus for device in self.devices})
