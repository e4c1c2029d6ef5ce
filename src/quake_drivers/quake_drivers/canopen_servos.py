"""Servo winches over CANopen (CiA 402), in cyclic torque or cyclic velocity mode."""

import contextlib
import logging
import math
import struct
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import can
import canopen
import numpy as np
from can.interfaces.slcan import slcanBus

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_drivers.driver import Driver, ServoSample
from quake_drivers.port import DeviceAlarmError, DeviceError, _NoAnswerError, _PortError
from quake_graph import wiring

_SYNC, _COMMAND, _MODE, _MOTION, _STATUS = 0x80, 0x200, 0x300, 0x180, 0x280
_VELOCITY_MODE, _TORQUE_MODE = 9, 10
# Objects of CiA 301 and CiA 402.
_DEVICE_TYPE = 0x1000
_ERROR_CODE = 0x603F
_CONTROL_WORD, _STATUS_WORD = 0x6040, 0x6041
_MODE_OF_OPERATION = 0x6060
_ACTUAL_POSITION, _ACTUAL_VELOCITY, _ACTUAL_TORQUE = 0x6064, 0x606C, 0x6077
_TARGET_TORQUE, _TARGET_VELOCITY = 0x6071, 0x60FF
_MAX_TORQUE = 0x6072
_INTERPOLATION_PERIOD = 0x60C2
# For each PDO: its parameters' index, its base identifier, and its objects with their bits.
_PDOS = (
    (0x1400, _COMMAND, ((_CONTROL_WORD, 16), (_TARGET_TORQUE, 16), (_TARGET_VELOCITY, 32))),
    (0x1401, _MODE, ((_MODE_OF_OPERATION, 8),)),
    (0x1800, _MOTION, ((_ACTUAL_POSITION, 32), (_ACTUAL_VELOCITY, 32))),
    (0x1801, _STATUS, ((_STATUS_WORD, 16), (_ACTUAL_TORQUE, 16))),
)
_ANSWER = struct.Struct("<iiHh")  # a drive's motion PDO, then its status PDO
_MAPPING_OFFSET = 0x200  # from a PDO's parameters to its mapping
_PDO_OFF = 0x80000000  # in a PDO's identifier
_AT_EVERY_SYNC = 1
_SHUT_DOWN, _SWITCH_ON, _ENABLE, _RESET = 0x06, 0x07, 0x0F, 0x80
_READY, _SWITCHED_ON, _ENABLED = 0x21, 0x23, 0x27
_STATE_BITS, _FAULT_BIT = 0x6F, 0x08
_ERRORS = {0x23: "over-current", 0x32: "bus voltage", 0x43: "temperature", 0x86: "following error"}
_BITS_A_FRAME = 130
_MOST_BUS_LOAD = 0.6
_ANSWER_S = 0.03
_ENABLING_S = 1.0

for library in ("can", "canopen"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


class _BufferedSlcan(slcanBus):
    """python-can reads a byte at a time, which takes most of a tick."""

    def _read(self, timeout: float | None) -> str | None:
        deadline_s = time.monotonic() + (timeout or 0)
        while (end := self._buffer.find(b"\r")) < 0:
            self._buffer += self.serialPortOrig.read(max(self.serialPortOrig.in_waiting, 1))
            if b"\r" not in self._buffer and time.monotonic() > deadline_s:
                return None
        line = self._buffer[: end + 1].lstrip(b"\a").decode("ascii", "replace")
        del self._buffer[: end + 1]
        return line


class CanopenServos(Driver):
    """Each cycle sends the commands, then a SYNC at which every drive acts and reports."""

    title = "servo drives"

    def __init__(self, rig: CableRig, emulated: Path | None, period_s: float) -> None:
        super().__init__(rig, emulated)
        assert self.wiring.servos.canopen is not None
        self._settings = self.wiring.servos.canopen
        self.period_s = period_s
        self.torque_limit_n_m = rig.winch.peak_torque_n_m
        self._ids = self._settings.node_ids
        self._directions = np.array(self.wiring.servos.directions, float)
        self._rad_per_count = self._directions * math.tau / rig.winch.counts_per_turn
        self._network: Any = None
        self._frames: dict[int, bytes] = {}
        self._answered = threading.Event()
        self._statuses = [0] * len(self._ids)
        self._mode = self._missed = 0
        self._enabled_s: float | None = None

    @property
    def errors(self) -> int:
        return self._missed

    def probe(self) -> str:
        with self._failing():
            self._open()
        for name, node_id in zip(self.rig.servo_names, self._ids, strict=True):
            with self._failing(name):
                profile = self._network[node_id].sdo.upload(_DEVICE_TYPE, 0)[:2]
            if int.from_bytes(profile, "little") != 402:
                raise DeviceAlarmError(f"{name} (node {node_id}) is not a CiA 402 drive")
        frames = 3 * len(self._ids) + 1  # each drive's command and two answers, and the SYNC
        rate_hz = _MOST_BUS_LOAD * self._settings.bitrate / (_BITS_A_FRAME * frames)
        if rate_hz < 1 / self.period_s:
            raise DeviceAlarmError(f"the CAN bus can carry {rate_hz:.0f} Hz. Raise its bitrate")
        return f"CiA 402 over CANopen, up to {rate_hz:.0f} Hz by its bitrate"

    def connect(self) -> None:
        self.close()
        self.probe()
        for name, node_id in zip(self.rig.servo_names, self._ids, strict=True):
            with self._failing(name):
                self._configure(self._network[node_id])
        self._mode, self._enabled_s = 0, None

    def cycle(self, due_s: float, effort: Array | None, velocity: Array | None) -> ServoSample:
        """Send torques or speeds, and read the drives. With no command, the drives are off."""
        if effort is None and velocity is None:
            self._enabled_s = None
        elif self._enabled_s is None:
            self._enabled_s = time.monotonic()
        winch = self.rig.winch
        torques_n_m = self._bounded(effort, winch.peak_torque_n_m) * self._directions
        torques_per_mille = np.rint(torques_n_m * 1000 / winch.rated_torque_n_m).astype(int)
        speeds_rad_s = self._bounded(velocity, winch.max_speed_rad_s)
        speeds_counts_s = np.rint(speeds_rad_s / self._rad_per_count).astype(int)
        mode = _VELOCITY_MODE if effort is None else _TORQUE_MODE
        with self._failing():
            for index, node_id in enumerate(self._ids):
                if mode != self._mode:
                    self._network.send_message(_MODE + node_id, bytes([mode]))
                word = self._control_word(self._statuses[index])
                command = struct.pack(
                    "<Hhi", word, torques_per_mille[index], speeds_counts_s[index]
                )
                self._network.send_message(_COMMAND + node_id, command)
            self._mode = mode
            self._frames = {}
            self._answered.clear()
            self._network.send_message(_SYNC, b"")
        sampled_s = time.monotonic()
        self._answered.wait(_ANSWER_S + self._grace_s)
        counts, rates, self._statuses, per_mille = map(list, zip(*self._answers(), strict=True))
        self._require_running()
        velocity = np.array(rates) * self._rad_per_count
        position = np.array(counts) * self._rad_per_count - velocity * (sampled_s - due_s)
        return ServoSample(
            position,
            velocity,
            np.array(per_mille) * self._directions * winch.rated_torque_n_m / 1000,
        )

    def close(self) -> None:
        if self._network is None:
            return
        if self._enabled_s is not None:
            with contextlib.suppress(DeviceError):
                self.cycle(time.monotonic(), None, None)
        with contextlib.suppress(DeviceError), self._failing():
            self._network.disconnect()
        self._network = None

    def _bounded(self, command: Array | None, bound: float) -> Array:
        return np.zeros(len(self._ids)) if command is None else np.clip(command, -bound, bound)

    def _open(self) -> None:
        if self._network is not None:
            return
        settings = self._settings
        channel = wiring.resolve(self.emulated, settings.channel)
        if self.emulated or settings.interface == "slcan":
            bus: Any = _BufferedSlcan(
                channel, bitrate=settings.bitrate, sleep_after_open=0, timeout=0.05
            )
        else:
            bus = can.Bus(channel, settings.interface, bitrate=settings.bitrate)
        network = canopen.Network(bus)
        network.NOTIFIER_CYCLE = 0.1
        for node_id in self._ids:
            node = network.add_node(node_id, canopen.ObjectDictionary())
            node.sdo.RESPONSE_TIMEOUT += self._grace_s
            network.subscribe(_MOTION + node_id, self._on_frame)
            network.subscribe(_STATUS + node_id, self._on_frame)
        self._network = network.connect()

    def _configure(self, node: Any) -> None:
        def put(index: int, sub: int, code: str, value: int) -> None:
            node.sdo.download(index, sub, struct.pack(f"<{code}", value))

        node.nmt.state = "PRE-OPERATIONAL"
        put(_CONTROL_WORD, 0, "H", 0)
        limit_per_mille = round(1000 * self.torque_limit_n_m / self.rig.winch.rated_torque_n_m)
        put(_MAX_TORQUE, 0, "H", limit_per_mille)
        put(_INTERPOLATION_PERIOD, 1, "B", min(round(1000 * self.period_s), 255))
        put(_INTERPOLATION_PERIOD, 2, "b", -3)  # in units of 10⁻³ s
        for parameters, base, objects in _PDOS:
            # A mapping can change only while its PDO is off and its count of objects is zero.
            identifier = base + node.id
            mapping = parameters + _MAPPING_OFFSET
            put(parameters, 1, "I", _PDO_OFF | identifier)
            put(parameters, 2, "B", _AT_EVERY_SYNC)
            put(mapping, 0, "B", 0)
            for place, (entry, bits) in enumerate(objects, 1):
                put(mapping, place, "I", entry << 16 | bits)
            put(mapping, 0, "B", len(objects))
            put(parameters, 1, "I", identifier)
        node.nmt.state = "OPERATIONAL"

    def _on_frame(self, identifier: int, data: bytearray, _: float) -> None:
        self._frames[identifier] = bytes(data)
        if len(self._frames) == 2 * len(self._ids):
            self._answered.set()

    def _answers(self) -> Iterator[tuple[int, ...]]:
        for name, node_id in zip(self.rig.servo_names, self._ids, strict=True):
            motion = self._frames.get(_MOTION + node_id, b"")
            status = self._frames.get(_STATUS + node_id, b"")
            if len(motion + status) != _ANSWER.size:
                self._missed += 1
                raise _NoAnswerError(f"{name} does not answer on the CAN bus")
            yield _ANSWER.unpack(motion + status)

    def _control_word(self, status: int) -> int:
        """One step along the CiA 402 state machine. A fault is reset only as the rig is enabled."""
        if self._enabled_s is None:
            return 0
        if status & _FAULT_BIT:
            return _RESET if time.monotonic() - self._enabled_s < _ENABLING_S / 2 else 0
        steps = {_READY: _SWITCH_ON, _SWITCHED_ON: _ENABLE, _ENABLED: _ENABLE}
        return steps.get(status & _STATE_BITS, _SHUT_DOWN)

    def _require_running(self) -> None:
        if self._enabled_s is None or time.monotonic() - self._enabled_s < _ENABLING_S:
            return
        for name, node_id, status in zip(
            self.rig.servo_names, self._ids, self._statuses, strict=True
        ):
            if status & _FAULT_BIT:
                with self._failing(name):
                    reply = self._network[node_id].sdo.upload(_ERROR_CODE, 0)
                code = int.from_bytes(reply, "little")
                meaning = _ERRORS.get(code >> 8, "see its manual")
                raise DeviceAlarmError(f"{name} has an alarm: {code:#06x} ({meaning})")
            if status & _STATE_BITS != _ENABLED:
                raise DeviceAlarmError(f"{name} has switched off: has it lost power?")

    @contextlib.contextmanager
    def _failing(self, name: str = "") -> Iterator[None]:
        try:
            yield
        except canopen.SdoAbortedError as error:
            raise DeviceError(f"{name} refused a setting: {error}") from None
        except canopen.SdoCommunicationError:
            raise _NoAnswerError(f"{name} does not answer on the CAN bus") from None
        except (can.CanError, OSError, ValueError, RuntimeError) as error:
            message = f"the CAN adapter {self._settings.channel} failed: {error}"
            raise _PortError._caused_by(error, message) from None
