"""The Modbus devices: servo and stepper drives, draw wires, a transmitter and the safety module."""

import math
import struct
import time

from quake_description.devices import Devices
from quake_sim.emulators.machine import Machine, Screw, Winch
from quake_sim.emulators.modbus import Slave, signed, words_of

_RAD_S_PER_RPM = math.tau / 60


class A6Servo(Slave):
    """With C0A.05 already set to 0 on its panel."""

    def __init__(self, winch: Winch, rated_n_m: float) -> None:
        super().__init__()
        self.winch, self._rated_n_m = winch, rated_n_m
        self.settings = dict.fromkeys((0x0000, 0x0321, 0x0341, 0x0411, 0x0A05, 0x0A06, 0x3100), 0)
        self.settings |= {0x0002: 10000, 0x0343: 3000, 0x0344: 3000}

    def live(self) -> dict[int, int]:
        counts, speed_rad_s, torque = self.winch.sense()
        position = words_of(counts, low_first=self.settings[0x0A06] == 0)
        return dict(enumerate(position, 0x4016)) | {
            0x4001: round(speed_rad_s / _RAD_S_PER_RPM),
            0x4003: round(1000 * torque),
            0x410A: 3 if self.winch.alarm else 2 if self.winch.running else 1,
        }

    def written(self, address: int) -> None:
        settings, winch = self.settings, self.winch
        self.saved_writes += settings[0x0A05]
        winch.alarm &= address != 0x3100
        winch.enabled, winch.speed_mode = settings[0x0411] == 1 and settings[0x0000] == 1, True
        winch.command = signed(settings[0x0321]) * _RAD_S_PER_RPM
        winch.limit_n_m = min(settings[0x0343], settings[0x0344]) * self._rated_n_m / 1000


class DeltaServo(Slave):
    """An ASDA-B2, set up for speed mode. It saves every write until P2-30 is 5."""

    def __init__(self, winch: Winch, rated_n_m: float) -> None:
        super().__init__()
        self.winch, self._rated_n_m = winch, rated_n_m
        self.settings = dict.fromkeys((0x02, 0x22, 0x5A, 0x112, 0x113, 0x23C, 0x30C, 0x40E), 0)
        self.settings |= {0x102: 2, 0x104: 0x10, 0x118: 100, 0x214: 0x101, 0x218: 0x114}

    def live(self) -> dict[int, int]:
        counts, speed_rad_s, torque = self.winch.sense()
        monitored = {0: counts, 7: 10 * speed_rad_s / _RAD_S_PER_RPM}.get(self.settings[0x22], 0)
        per_mille = 1000 * torque if self.settings[0x5A] == 54 else 0  # source 54 is the torque
        return {
            **dict(enumerate(words_of(monitored, low_first=True), 0x12)),
            **dict(enumerate(words_of(per_mille, low_first=True), 0x58)),
            0x02: 6 * self.winch.alarm,
            0x5C: 1 | 2 * self.winch.running | 0x40 * self.winch.alarm,
        }

    def written(self, address: int) -> None:
        settings, winch = self.settings, self.winch
        self.saved_writes += settings[0x23C] != 5
        winch.alarm &= address != 0x02
        inputs = settings[0x40E] & settings[0x30C]
        winch.enabled, winch.speed_mode = bool(inputs & 1), True
        winch.command = (
            signed(settings[0x113], settings[0x112]) / 10 * _RAD_S_PER_RPM * (inputs >> 2 & 1)
        )
        winch.limit_n_m = settings[0x118] * self._rated_n_m / 100


class Stepper(Slave):
    """A Leadshine RS drive. Its home switch is where it was switched on."""

    answers_a_bad_crc = True

    def __init__(self, screw: Screw, pulses_per_turn: int) -> None:
        super().__init__()
        self.screw, self._homed = screw, False
        self.settings = dict.fromkeys((0x000F, 0x1801, 0x6002, *range(0x6200, 0x6208)), 0)
        self.settings[0x0001] = pulses_per_turn

    def live(self) -> dict[int, int]:
        screw = self.screw
        pulses = screw.measured_rad() * self.settings[0x0001] / math.tau
        moving = abs(screw.speed_rad_s) > 1e-3
        status = screw.alarm | screw.running << 1 | (0x04 if moving else 0x30) | self._homed << 6
        return dict(enumerate(words_of(pulses), 0x602C)) | {0x1003: status, 0x2203: screw.alarm}

    def written(self, address: int) -> None:
        settings, screw = self.settings, self.screw
        screw.enabled = settings[0x000F] == 1
        screw.alarm &= not (address == 0x1801 and settings[address] == 0x1111)
        trigger = {0x6002: settings[0x6002], 0x6200: settings[0x6207]}.get(address)
        mode, high, low, rpm, rise_ms, fall_ms = (settings[0x6200 + i] for i in range(6))
        if trigger == 0x10 and mode & 0x4F == 1 and (mode & 0x10 or not screw.speed_rad_s):
            screw.goal_rad = signed(high, low) * math.tau / settings[0x0001]
            screw.top_rad_s = rpm * _RAD_S_PER_RPM
            screw.rise_rad_s2, screw.fall_rad_s2 = (
                1e6 * _RAD_S_PER_RPM / max(ms, 1) for ms in (rise_ms, fall_ms)
            )
        elif trigger == 0x20:
            screw.goal_rad, screw.top_rad_s, self._homed = 0.0, 10.0, True
        elif trigger == 0x40:
            screw.top_rad_s, screw.fall_rad_s2 = 0.0, 2000.0


class DrawWire(Slave):
    """A BRT38, whose count wraps below zero."""

    def __init__(self, machine: Machine, devices: Devices, axis: int) -> None:
        super().__init__()
        self._machine, self._wires, self._axis = machine, devices.draw_wires, axis
        self.settings = {0x0006: 0}

    def live(self) -> dict[int, int]:
        wires, axis = self._wires, self._axis
        turns = (
            wires.directions[axis] * self._machine.wire_offsets_m()[axis] / wires.circumference_m
        )
        count = round(wires.home_counts[axis] + turns * wires.counts_per_turn)
        return dict(enumerate(words_of(count % (wires.counts_per_turn * wires.turns))))


class Dgt4x(Slave):
    def __init__(self, machine: Machine, devices: Devices) -> None:
        super().__init__()
        self._machine, self._cells = machine, devices.load_cells

    def live(self) -> dict[int, int]:
        readings = (
            self._machine.readings().tensions_n / self._cells.newtons_per_unit + self._cells.zeros
        )
        words = [word for value in readings for word in (2 | int(value < 0), *words_of(abs(value)))]
        return dict(enumerate(words, 201))


class SafetyModule(Slave):
    """Its coils feed the watchdog relay, release the deck's brake, and close the contactor."""

    def __init__(self, machine: Machine, devices: Devices) -> None:
        super().__init__()
        self._machine, self._wiring, self._beat = machine, devices.safety_io, 0

    def answer_bits(self, request: bytes) -> bytes:
        asked, machine = struct.unpack_from(">BHH", request), self._machine
        if asked == (2, self._wiring.first_input, 2):
            return bytes([2, 1, (machine.emergency_stop_s is None) | (not machine.gate_open) << 1])
        if asked != (15, self._wiring.first_coil, 3):
            raise KeyError(asked)
        machine.readings()
        if request[6] & 1 != self._beat:
            self._beat, machine.heartbeat_s = request[6] & 1, time.monotonic()
        machine.brake_released, machine.contactor = bool(request[6] & 2), bool(request[6] & 4)
        return request[:5]
