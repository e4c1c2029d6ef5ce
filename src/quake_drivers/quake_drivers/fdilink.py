"""The WHEELTEC N100 and N200 IMUs, which speak FDILink."""

import binascii
import math
import struct
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_drivers.driver import Driver
from quake_drivers.port import DeviceError, Port, _NoAnswerError

_START, _END, _HEAD = 0xFC, 0xFD, 7
_IMU, _AHRS = (0x40, struct.Struct("<12fq")), (0x41, struct.Struct("<10fq"))
_TO_REP_103 = np.array([1.0, -1, -1])  # from forward, right, down
_SILENCE_S = 0.08
_PROBE_S = 0.4


class Inertial(NamedTuple):
    """Forward, left, up, with +g on z at rest (REP-103 and REP-145)."""

    sequence: int
    device_time_us: int
    angular_velocity_rad_s: Array
    specific_force_m_s2: Array


class Attitude(NamedTuple):
    """The quaternion turns forward-left-up into east-north-up."""

    sequence: int
    device_time_us: int
    quaternion_wxyz: Array


def crc8_maxim(data: bytes | bytearray) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x8C * (crc & 1)
    return crc


class Parser:
    """Finds packets in a stream, however it is split, and whatever else is in it."""

    def __init__(self) -> None:
        self.rejected = 0
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Inertial | Attitude]:
        buffer, packets = self._buffer, list[Inertial | Attitude]()
        buffer += data
        while True:
            start = buffer.find(_START)
            del buffer[: len(buffer) if start < 0 else start]
            if len(buffer) < _HEAD:
                return packets
            end = _HEAD + buffer[2]
            headed = crc8_maxim(buffer[:4]) == buffer[4]
            if headed and len(buffer) <= end:
                return packets
            payload = bytes(buffer[_HEAD:end])
            if (
                headed
                and buffer[end] == _END
                and binascii.crc_hqx(payload, 0) == buffer[5] << 8 | buffer[6]
            ):
                packets += _decode(buffer[1], buffer[3], payload)
                del buffer[: end + 1]
            else:
                self.rejected += headed
                del buffer[0]


def _decode(kind: int, sequence: int, payload: bytes) -> list[Inertial | Attitude]:
    if (kind, len(payload)) == (_IMU[0], _IMU[1].size):
        values = _IMU[1].unpack(payload)
        return [Inertial(sequence, values[-1], *(_TO_REP_103 * np.reshape(values[:6], (2, 3))))]
    if (kind, len(payload)) == (_AHRS[0], _AHRS[1].size):
        *_, w, x, y, z, time_us = _AHRS[1].unpack(payload)
        # (0, √½, √½, 0) ⊗ q ⊗ (0, 1, 0, 0)
        return [
            Attitude(sequence, time_us, -math.sqrt(0.5) * np.array([w + z, x + y, x - y, w - z]))
        ]
    return []


class Imu(Driver):
    """It streams from power-up. Its settings are never written, since that wears its flash."""

    title = "IMU"

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        super().__init__(rig, emulated)
        self._port = Port(self.wiring.imu.port, emulated, self.wiring.imu.baud)
        self._parser = Parser()

    @property
    def errors(self) -> int:
        return self._parser.rejected

    def probe(self) -> str:
        samples: list[Inertial] = []
        end_s = time.monotonic() + _PROBE_S
        while time.monotonic() < end_s or (len(samples) < 2 and time.monotonic() < end_s + 1):
            samples += [packet for packet in self.read() if isinstance(packet, Inertial)]
        up_m_s2 = np.mean([sample.specific_force_m_s2[2] for sample in samples] or [math.nan])
        if len(samples) < 2 or not 9 < up_m_s2 < 10.6:
            raise DeviceError(
                f"the IMU reads {up_m_s2:.2f} m/s² upward. Mount it level, with MSG_IMU on"
            )
        period_us = np.median(np.diff([sample.device_time_us for sample in samples]))
        return f"FDILink at {1e6 / max(period_us, 1):.0f} Hz, {up_m_s2:.2f} m/s² upward"

    def read(self) -> list[Inertial | Attitude]:
        """Wait for the next packets."""
        deadline_s, heard = time.monotonic() + _SILENCE_S + self._grace_s, False
        while data := self._port.read(deadline_s):
            if packets := self._parser.feed(data):
                return packets
            heard = True
            if time.monotonic() > deadline_s:
                break
        if heard:
            raise DeviceError("the IMU sends no valid packet: check its baud")
        raise _NoAnswerError("the IMU does not answer")

    def close(self) -> None:
        self._port.close()
