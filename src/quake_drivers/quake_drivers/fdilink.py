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
from quake_description.errors import InputError
from quake_drivers.driver import Driver
from quake_drivers.port import DeviceError, Port, _NoAnswerError

_START, _END = 0xFC, 0xFD
_HEAD = struct.Struct(">xBBBBH")  # start, kind, length, sequence, their CRC-8, the payload's CRC-16
_IMU, _IMU_PAYLOAD = 0x40, struct.Struct("<12fq")
_AHRS, _AHRS_PAYLOAD = 0x41, struct.Struct("<10fq")
_CRC8_POLYNOMIAL = 0x8C  # reflected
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


def _crc8_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = (crc >> 1) ^ _CRC8_POLYNOMIAL if crc & 1 else crc >> 1
    return crc


_CRC8 = bytes(map(_crc8_of_byte, range(256)))


def crc8_maxim(data: bytes | bytearray) -> int:
    crc = 0
    for byte in data:
        crc = _CRC8[crc ^ byte]
    return crc


class Parser:
    """Finds packets in a stream, however it is split, and whatever else is in it."""

    def __init__(self) -> None:
        self.rejected = 0
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Inertial | Attitude]:
        packets: list[Inertial | Attitude] = []
        buffer = self._buffer
        buffer += data
        while True:
            start = buffer.find(_START)
            del buffer[: len(buffer) if start < 0 else start]
            if len(buffer) < _HEAD.size:
                return packets
            kind, length, sequence, head_crc, payload_crc = _HEAD.unpack_from(buffer)
            if crc8_maxim(buffer[:4]) != head_crc:  # so the start byte was only data
                del buffer[0]
                continue
            end = _HEAD.size + length
            if len(buffer) <= end:
                return packets
            payload = bytes(buffer[_HEAD.size : end])
            if buffer[end] == _END and binascii.crc_hqx(payload, 0) == payload_crc:
                packets += _decode(kind, sequence, payload)
                del buffer[: end + 1]
            else:
                self.rejected += 1
                del buffer[0]


def _decode(kind: int, sequence: int, payload: bytes) -> list[Inertial | Attitude]:
    if kind == _IMU and len(payload) == _IMU_PAYLOAD.size:
        p, q, r, x, y, z, *_, time_us = _IMU_PAYLOAD.unpack(payload)  # forward, right, down
        return [Inertial(sequence, time_us, np.array((p, -q, -r)), np.array((x, -y, -z)))]
    if kind == _AHRS and len(payload) == _AHRS_PAYLOAD.size:
        *_, w, x, y, z, time_us = _AHRS_PAYLOAD.unpack(payload)
        # (0, √½, √½, 0) ⊗ q ⊗ (0, 1, 0, 0)
        quaternion = np.array([-math.sqrt(0.5) * part for part in (w + z, x + y, x - y, w - z)])
        return [Attitude(sequence, time_us, quaternion)]
    return []


class Imu(Driver):
    """It streams from power-up. Its settings are never written, since that wears its flash."""

    title = "IMU"

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        super().__init__(rig, emulated)
        if self.wiring.imu is None:
            raise InputError(f"rig '{rig.name}' has no IMU")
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
        deadline_s = time.monotonic() + _SILENCE_S + self._grace_s
        heard = False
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
