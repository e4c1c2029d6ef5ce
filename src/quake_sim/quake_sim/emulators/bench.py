"""Every device of a rig file, emulated around one twin, with faults that can be injected."""

import queue
import shutil
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

from quake_description.cable import CableRig
from quake_description.devices import Devices, Link
from quake_description.errors import InputError
from quake_description.reality import Reality
from quake_sim.emulators import canopen, modbus_devices, streams
from quake_sim.emulators.machine import Machine
from quake_sim.emulators.modbus import Line, Slave
from quake_sim.emulators.wires import Loop, Wire

_SERVOS = {"a6-rs": modbus_devices.A6Servo, "asda-b2": modbus_devices.DeltaServo}
_DEVICE_FAULTS = ("silent", "frozen", "crc", "late", "short")
_KEEP_UP_S = 0.01
_RUNAWAY_GAIN = 167.0  # counts a second taken for rpm, at 10,000 counts a turn


def _do_all(steps: list[Callable[[], None]]) -> None:
    for step in steps:
        step()


class Bench:
    """A context manager that serves the devices from a thread, with their ports in `folder`."""

    def __init__(
        self, rig: CableRig, folder: Path, seed: int = 0, *, reality: Reality | None = None
    ) -> None:
        assert rig.devices is not None
        self.machine, self.loop, self.folder = Machine(rig, seed, reality=reality), Loop(), folder
        self.devices: dict[str, list[Any]] = {}
        self._wires: dict[str, Wire] = {}
        self._wires_of: dict[str, list[Wire]] = {}
        self._lines: dict[Wire, Line] = {}
        self._injected: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._running = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        self._add_servos(rig, rig.devices)
        self._add_the_rest(rig, rig.devices)
        self.loop.every(_KEEP_UP_S, self._keep_up)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._running = False
        self._thread.join()
        for wire in self._wires.values():
            wire.unplug()
        shutil.rmtree(self.folder, ignore_errors=True)

    def inject(self, words: str) -> None:
        """A fault and what it strikes, such as `silent winch_2`; docs/safety.md lists them.

        `mend` undoes all but a broken cable. Raises `InputError`.
        """
        fault, _, name = words.strip().partition(" ")
        machine, rig = self.machine, self.machine.rig
        winch = rig.servo_names.index(name) if name in rig.servo_names else None
        screw = machine.screws[rig.stepper_names.index(name)] if name in rig.stepper_names else None
        actions: dict[str, Callable[[], Any]] = {
            "emergency_stop": lambda: setattr(machine, "emergency_stop_s", time.monotonic()),
            "gate": lambda: setattr(machine, "gate_open", True),
            "power": lambda: setattr(machine, "supplied", False),
            "mend": self._mend,
        }
        if name in self.devices:
            devices, wires = self.devices[name], self._wires_of[name]
            lines = [self._lines[wire] for wire in wires if wire in self._lines]
            strikes: dict[str, list[Callable[[], None]]] = {
                **{name: [partial(d.faults.add, name) for d in devices] for name in _DEVICE_FAULTS},
                "unplug": [wire.unplug for wire in wires],
                "replug": [wire.plug_in for wire in wires],
                "echo": [partial(setattr, line, "echo", True) for line in lines],
            }
            actions = {name: partial(_do_all, steps) for name, steps in strikes.items()}
        if winch is not None:
            actions["alarm"] = lambda: setattr(machine.winches[winch], "alarm", True)
            actions["break"] = lambda: machine.twin.break_cable(winch)
            actions["runaway"] = partial(self._set_speed_gain, name, _RUNAWAY_GAIN)
        if screw:
            actions["alarm"] = lambda: setattr(screw, "alarm", True)
            actions["weak"] = lambda: setattr(screw, "strength", 0.01)
        if fault not in actions or (name and name not in self.devices):
            raise InputError(f"cannot inject '{words}'. Devices: {', '.join(self.devices)}")
        self._injected.put(actions[fault])

    def _mend(self) -> None:
        machine = self.machine
        machine.emergency_stop_s, machine.gate_open, machine.supplied = None, False, True
        for screw in machine.screws:
            screw.strength = 1.0
        for name in machine.rig.servo_names:
            self._set_speed_gain(name, 1.0)
        for line in self._lines.values():
            line.echo = line.link.echo
        for devices in self.devices.values():
            for device in devices:
                device.faults.clear()

    def _set_speed_gain(self, winch_name: str, gain: float) -> None:
        for drive in self.devices.get(winch_name, ()):
            drive.speed_gain = gain

    def _serve(self) -> None:
        while self._running:
            self.loop.turn()

    def _keep_up(self) -> None:
        self.machine.readings()
        while not self._injected.empty():
            self._injected.get()()

    def _wire(self, name: str, port: str) -> Wire:
        if port not in self._wires:
            self._wires[port] = Wire(self.loop, self.folder, port)
        self._wires_of.setdefault(name, []).append(self._wires[port])
        return self._wires[port]

    def _add(self, name: str, link: Link, slave: Slave) -> None:
        wire = self._wire(name, link.port)
        if wire not in self._lines:
            self._lines[wire] = Line(wire, link)
        self._lines[wire].slaves[link.device_id] = slave
        self.devices.setdefault(name, []).append(slave)

    def _add_servos(self, rig: CableRig, devices: Devices) -> None:
        named = list(zip(rig.servo_names, self.machine.winches, strict=True))
        if modbus := devices.servos.modbus:
            if modbus.map not in _SERVOS:
                raise InputError(f"'{modbus.map}' has no emulator. These do: {', '.join(_SERVOS)}")
            for (name, winch), link in zip(named, modbus.links, strict=True):
                self._add(name, link, _SERVOS[modbus.map](winch, rig.winch.rated_torque_n_m))
        if bus := devices.servos.canopen:
            drives = []
            for (name, winch), node_id in zip(named, bus.node_ids, strict=True):
                drives.append(canopen.Drive(node_id, winch, rig))
                self.devices.setdefault(name, []).append(drives[-1])
                self._wires_of.setdefault(name, [])
            self.devices["can"] = list(drives)
            canopen.SlcanAdapter(self._wire("can", bus.channel), drives, bus.bitrate)

    def _add_the_rest(self, rig: CableRig, devices: Devices) -> None:
        machine, cells = self.machine, devices.load_cells
        if steppers := devices.steppers:
            for name, screw, link in zip(
                rig.stepper_names, machine.screws, steppers.links, strict=True
            ):
                self._add(name, link, modbus_devices.Stepper(screw, steppers.pulses_per_turn))
        for place, link in enumerate(devices.draw_wires.links if devices.draw_wires else ()):
            sensor = modbus_devices.DrawWire(machine, devices, place)
            self._add(f"wire_{'xyz'[rig._wire_axes[place]]}", link, sensor)
            sensor._keep_reporting(self._lines[self._wires[link.port]], link.device_id)
        self._add(
            "safety_io", devices.safety_io.link, modbus_devices.SafetyModule(machine, devices)
        )
        if imu := devices.imu:
            self.devices["imu"] = [streams.FdilinkImu(self._wire("imu", imu.port), machine)]
        if cells.zet058:
            wires = [
                self._wire("load_cells", f"tcp://{cells.zet058.host}:{n}")
                for n in cells.zet058.ports
            ]
            self.devices["load_cells"] = [streams.Zet058(wires, machine, cells)]
        elif cells.modbus:
            self._add("load_cells", cells.modbus.link, modbus_devices.Dgt4x(machine, devices))
