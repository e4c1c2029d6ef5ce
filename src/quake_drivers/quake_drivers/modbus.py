"""Modbus RTU and TCP, with pymodbus's framing.

Its own clients take a late reply for the next one, pass a short reply or an echo as success, and
leave out the gap between frames. So the exchange is made here, and every reply is checked.
"""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

from pymodbus.exceptions import ModbusException
from pymodbus.framer import FramerRTU, FramerSocket
from pymodbus.pdu import DecodePDU, ModbusPDU, bit_message, register_message

from quake_description.devices import Link
from quake_drivers.port import DeviceAlarmError, DeviceError, Port, _NoAnswerError
from quake_drivers.registers import Register, Setting

RTU_GAP_S = 0.00175
_BITS_A_BYTE = 11
_EXCEPTIONS = {1: "no such function", 2: "no such address", 3: "a wrong value", 8: "a bad CRC"}
_RTU, _TCP = FramerRTU(DecodePDU(False)), FramerSocket(DecodePDU(False))

logging.getLogger("pymodbus.logging").setLevel(logging.CRITICAL)


class GarbledError(DeviceError):
    """A reply came but cannot be trusted. Every request here is safe to repeat."""


def read_words(address: int, count: int) -> ModbusPDU:
    return register_message.ReadHoldingRegistersRequest(address=address, count=count)


def write_words(address: int, words: list[int]) -> ModbusPDU:
    """Function 06 for one word and 16 for more, as the A6-RS demands."""
    if len(words) == 1:
        return register_message.WriteSingleRegisterRequest(address=address, registers=words)
    return register_message.WriteMultipleRegistersRequest(address=address, registers=words)


def read_inputs(address: int, count: int) -> ModbusPDU:
    return bit_message.ReadDiscreteInputsRequest(address=address, count=count)


def write_coils(address: int, bits: list[bool]) -> ModbusPDU:
    return bit_message.WriteMultipleCoilsRequest(address=address, bits=bits)


def encode(request: ModbusPDU, *, tcp: bool = False) -> bytes:
    return (_TCP if tcp else _RTU).buildFrame(request)


def decode(request: ModbusPDU, frame: bytes, *, tcp: bool = False) -> ModbusPDU:
    """The reply to `request`. Raises `GarbledError`, or `DeviceError` if the device refused."""
    try:
        _, reply = (_TCP if tcp else _RTU).handleFrame(
            frame, request.dev_id, request.transaction_id
        )
    except (ModbusException, ValueError, IndexError):
        reply = None
    if reply is None or reply.function_code & 0x7F != request.function_code:
        raise GarbledError("sent a garbled reply (a bad CRC, or another device's)")
    if reply.isError():
        code = reply.exception_code
        kind = GarbledError if code == 8 else DeviceError
        meaning = _EXCEPTIONS.get(code, "see its manual")
        raise kind(f"refused {request.address:#06x} with exception {code} ({meaning})")
    fits = {
        2: lambda: len(reply.bits) >= request.count,
        3: lambda: len(reply.registers) == request.count,
        6: lambda: (reply.address, list(reply.registers)) == (request.address, request.registers),
    }.get(request.function_code, lambda: reply.address == request.address)
    if not fits():
        raise GarbledError("sent a reply that does not answer the request")
    return reply


class Bus:
    """One port, on which one exchange at a time takes place."""

    def __init__(self, link: Link, emulated: Path | None, gap_s: float) -> None:
        self.port = Port(link.port, emulated, link.baud, link.framing)
        self.errors = 0
        self.exchange_s = 0.0
        self._link, self._gap_s = link, 0.0 if self.port.is_tcp else gap_s
        self._free_s = self._sent_s = 0.0
        self._sent = b""
        self._transaction = 0
        self._in_doubt = False  # a request went unanswered, so its reply may yet come
        self._grace_s = 0.0  # waited beyond the link's timeout
        self._overdue: dict[int, ModbusPDU] = {}  # by device, a request whose reply needed that

    def send(self, request: ModbusPDU) -> None:
        if (wait_s := self._free_s - time.monotonic()) > 0:
            time.sleep(wait_s)
        self.port.read(0)
        self._transaction = self._transaction % 0xFFFF + 1
        request.transaction_id = self._transaction if self.port.is_tcp else 0
        self._sent, self._sent_s = encode(request, tcp=self.port.is_tcp), time.monotonic()
        self.port.write(self._sent)

    def receive(self, request: ModbusPDU) -> ModbusPDU:
        try:
            return decode(request, self._frame(request), tcp=self.port.is_tcp)
        except DeviceError:
            self.errors += 1
            raise
        finally:
            self._free_s = time.monotonic() + self._gap_s
            self.exchange_s = self._free_s - self._sent_s

    def _frame(self, request: ModbusPDU) -> bytes:
        tcp, echo = self.port.is_tcp, len(self._sent) * self._link.echo
        code_at, wrapping = (7, 7) if tcp else (1, 3)
        sizes = {2: 2 + (request.count + 7) // 8, 3: 2 + 2 * request.count}
        size = echo + wrapping + sizes.get(request.function_code, 5)
        wire_s = (len(self._sent) + size) * _BITS_A_BYTE / self._link.baud
        deadline_s, data = self._sent_s + wire_s + self._link.timeout_s, b""
        while len(data) < size:
            if not (more := self.port.read(deadline_s)):
                if not (more := self.port.read(deadline_s + self._grace_s)):
                    break
                self._overdue[request.dev_id] = request
            data += more
            if len(data) > echo + code_at and data[echo + code_at] & 0x80:
                size = echo + wrapping + 2
        data = data[echo:]
        if request.function_code != 6 and data.startswith(self._sent[:-1]):
            raise DeviceError("is behind an adapter that echoes: set 'echo: true' on its link")
        if len(data) < size - echo:
            self._in_doubt = not tcp
            raise GarbledError("sent a short reply") if data else _NoAnswerError("does not answer")
        if self._in_doubt:
            # If that was the late reply, the right one is behind it.
            following = data[size - echo :] or self.port.read(time.monotonic() + wire_s + 0.005)
            self._in_doubt = bool(following)
            if following:
                raise GarbledError("sent a late reply")
        return data


class Device:
    """One Modbus device. `low_first` is the order of the two words of a 32-bit value."""

    def __init__(self, name: str, bus: Bus, device_id: int, *, low_first: bool = False) -> None:
        self.name, self.bus, self.device_id, self.low_first = name, bus, device_id, low_first
        self.asked_s = 0.0  # when the last request was sent, on the steady clock

    def reading(self, register: Register) -> ModbusPDU:
        return read_words(register.address, register.size)

    def writing(self, register: Register, value: float) -> ModbusPDU:
        return write_words(register.address, register.encode(value, low_first=self.low_first))

    def ask(self, request: ModbusPDU) -> ModbusPDU:
        return exchange([self], [request])[0]

    def read(self, register: Register) -> float:
        return read_all([self], register)[0]

    def write(self, register: Register, value: float) -> None:
        self.ask(self.writing(register, value))

    def require(self, setting: Setting) -> None:
        """Raises `DeviceAlarmError` unless the setting holds."""
        if not setting.holds(found := self.read(setting)):
            raise DeviceAlarmError(
                f"{self.name} has {found:g} at {setting.address:#06x}, not {setting.value}. "
                f"{setting.why}"
            )


def devices(
    names: Sequence[str],
    links: Sequence[Link],
    emulated: Path | None,
    *,
    gap_s: float = RTU_GAP_S,
    low_first: bool = False,
) -> list[Device]:
    """Devices with the same port share a bus."""
    buses = {link.port: Bus(link, emulated, gap_s) for link in links}
    return [
        Device(name, buses[link.port], link.device_id, low_first=low_first)
        for name, link in zip(names, links, strict=True)
    ]


def exchange(asked: Sequence[Device], requests: Sequence[ModbusPDU]) -> list[ModbusPDU]:
    """One request for each device, with all ports working at once. A garbled one is tried again.

    Every request is made even if one fails. Raises the first `DeviceError`.
    """
    replies: dict[int, ModbusPDU] = {}
    failures: list[DeviceError] = []
    waiting, repeated = list(range(len(asked))), set()
    while waiting:
        turn = list({asked[index].bus: index for index in reversed(waiting)}.values())
        waiting = [index for index in waiting if index not in turn]
        for sending in (True, False):
            for index in reversed(turn.copy()):
                device, request = asked[index], requests[index]
                request.dev_id = device.device_id
                try:
                    if sending:
                        device.bus.send(request)
                        device.asked_s = time.monotonic()
                    else:
                        replies[index] = device.bus.receive(request)
                except DeviceError as error:
                    turn.remove(index)
                    if isinstance(error, GarbledError) and index not in repeated:
                        repeated.add(index)
                        waiting.append(index)
                    else:
                        failures.append(error._naming(device.name))
    if failures:
        raise failures[0]
    return [replies[index] for index in range(len(asked))]


def read_all(asked: Sequence[Device], register: Register) -> list[float]:
    replies = exchange(asked, [device.reading(register) for device in asked])
    return [
        register.decode(list(reply.registers), low_first=device.low_first)
        for device, reply in zip(asked, replies, strict=True)
    ]


def write_all(asked: Sequence[Device], register: Register, values: Sequence[float]) -> None:
    exchange(asked, [d.writing(register, value) for d, value in zip(asked, values, strict=True)])


def shortest_exchange_s(
    asked: Sequence[Device], register: Register, wanted_s: float = math.inf
) -> float:
    """The time that reading a register of every device takes, at best of ten.

    A busy computer only ever adds to it, so a patient bus is watched longer for `wanted_s`.
    """
    read_all(asked, register)
    times_s, end_s = list[float](), time.monotonic() + asked[0].bus._grace_s
    while len(times_s) < 10 or (min(times_s) > wanted_s and time.monotonic() < end_s):
        began_s = time.monotonic()
        read_all(asked, register)
        times_s.append(time.monotonic() - began_s)
    return min(times_s)


def _require_prompt(device: Device) -> None:
    """After a late reply on a patient bus, tell a slow device from a busy computer."""
    bus, end_s = device.bus, time.monotonic() + device.bus._grace_s
    while request := bus._overdue.pop(device.device_id, None):
        if time.monotonic() > end_s:
            raise DeviceError(
                f"{device.name} takes {1000 * bus.exchange_s:.0f} ms to answer, but its link's "
                f"timeout_s is {bus._link.timeout_s:g}. Set the adapter's latency_timer to 1, "
                "or raise timeout_s"
            )
        device.ask(request)
