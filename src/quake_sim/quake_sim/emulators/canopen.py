"""CiA 402 servo drives behind an SLCAN adapter."""

import math
import struct

from quake_description.cable import CableRig
from quake_sim.emulators.machine import Winch
from quake_sim.emulators.wires import Wire

_BITS_A_FRAME = 120
_DISABLED, _READY, _SWITCHED_ON, _ENABLED, _FAULT = 0x40, 0x21, 0x23, 0x27, 0x08
_OVER_CURRENT = 0x2310

Frame = tuple[int, bytes]


class Drive:
    """It has expedited SDO, NMT, and PDOs that follow the mapping that it is given."""

    def __init__(self, node_id: int, winch: Winch, rig: CableRig) -> None:
        self.node_id, self.winch, self._rig = node_id, winch, rig
        self.faults: set[str] = set()
        self._state, self._operational = _DISABLED, False
        writable = (0x603F, 0x6040, 0x6060, 0x6071, 0x60FF)
        self._objects = {(index, 0): 0 for index in writable} | {
            (0x1000, 0): 0x20192,
            (0x6072, 0): 3000,
        }
        self._objects |= {(0x60C2, 1): 1, (0x60C2, 2): 0xFD}
        for index in (0x1400, 0x1401, 0x1800, 0x1801):
            self._objects |= {(index, 1): 0x80000000, (index, 2): 255}
            self._objects |= {(index + 0x200, sub): 0 for sub in range(9)}
        self._layouts: dict[int, list[tuple[int, int]]] = {}
        self._received: dict[int, int] = {}

    def take(self, identifier: int, data: bytes) -> list[Frame]:
        if "silent" in self.faults:
            return []
        if identifier == 0 and data[1] in (0, self.node_id):
            self._operational = data[0] == 1
            self._layouts = {
                self._objects[index, 1]: self._layout(index + 0x200)
                for index in (0x1400, 0x1401, 0x1800, 0x1801)
            }
        elif identifier == 0x600 + self.node_id:
            return [(0x580 + self.node_id, self._sdo(data))]
        elif identifier == 0x80 and self._operational:
            return self._sync()
        elif identifier in self._layouts and self._operational:
            for index, size in self._layouts[identifier]:
                self._received[index] = int.from_bytes(data[:size], "little", signed=True)
                data = data[size:]
        return []

    def _layout(self, index: int) -> list[tuple[int, int]]:
        entries = [self._objects[index, sub + 1] for sub in range(self._objects[index, 0])]
        return [(entry >> 16, (entry & 0xFF) // 8) for entry in entries]

    def _sdo(self, data: bytes) -> bytes:
        command, index, sub = struct.unpack_from("<BHB", data)
        if (index, sub) not in self._objects:
            return struct.pack("<BHBI", 0x80, index, sub, 0x06020000)
        if command >> 5 == 2:
            self._objects[0x603F, 0] = _OVER_CURRENT * self.winch.alarm
            return struct.pack("<BHBI", 0x43, index, sub, self._objects[index, sub] & 0xFFFFFFFF)
        self._objects[index, sub] = int.from_bytes(data[4 : 8 - (command >> 2 & 3)], "little")
        if index == 0x6040:
            self._act()
        return struct.pack("<BHBI", 0x60, index, sub, 0)

    def _sync(self) -> list[Frame]:
        counts, speed_rad_s, torque = self.winch.sense()
        self._objects |= {(index, 0): value for index, value in self._received.items()}
        self._received = {}
        self._act()
        values = {
            0x6041: self._state,
            0x6064: round(counts),
            0x606C: round(speed_rad_s * self._rig.winch.counts_per_turn / math.tau),
            0x6077: round(1000 * torque),
        }
        identifiers = [self._objects[index, 1] for index in (0x1800, 0x1801)]
        return [
            (
                cob,
                b"".join(
                    values[i].to_bytes(n, "little", signed=True) for i, n in self._layouts[cob]
                ),
            )
            for cob in identifiers
            if cob < 0x800
        ]

    def _act(self) -> None:
        winch, word, motor = self.winch, self._objects[0x6040, 0], self._rig.winch
        winch.alarm &= not word & 0x80
        steps = {
            0x06: _READY,
            0x07: _SWITCHED_ON if self._state in (_READY, _SWITCHED_ON, _ENABLED) else _DISABLED,
            0x0F: _ENABLED if self._state in (_SWITCHED_ON, _ENABLED) else _DISABLED,
        }
        self._state = _FAULT if winch.alarm else steps.get(word & 0x0F, _DISABLED)
        mode = self._objects[0x6060, 0]
        winch.enabled, winch.speed_mode = self._state == _ENABLED and mode in (9, 10), mode == 9
        if winch.enabled and not winch.running:
            self._state = _DISABLED
        speed_rad_s = self._objects[0x60FF, 0] * math.tau / motor.counts_per_turn
        winch.command = (
            speed_rad_s if mode == 9 else self._objects[0x6071, 0] * motor.rated_torque_n_m / 1000
        )
        winch.limit_n_m = self._objects[0x6072, 0] * motor.rated_torque_n_m / 1000


class SlcanAdapter:
    def __init__(self, wire: Wire, drives: list[Drive], bitrate: int) -> None:
        self._wire, self._drives, self._frame_s = wire, drives, _BITS_A_FRAME / bitrate
        self._buffer = b""
        wire.on_data = self._receive

    def _receive(self, data: bytes) -> None:
        *lines, self._buffer = (self._buffer + data).split(b"\r")
        answers: list[Frame] = []
        for line in lines:
            if not line.startswith(b"t"):
                self._wire.send(b"\r")
                continue
            identifier, payload = int(line[1:4], 16), bytes.fromhex(line[5:].decode())
            for drive in self._drives:
                answers += drive.take(identifier, payload)
        if answers:
            text = "".join(f"t{cob:03X}{len(body)}{body.hex().upper()}\r" for cob, body in answers)
            self._wire.loop.after(
                len(answers) * self._frame_s, lambda: self._wire.send(text.encode())
            )
