"""The Modbus devices: servo and stepper drives, draw wires, a transmitter and the safety module."""

import math
import struct
import time

from quake_description.devices import Devices
from quake_sim.emulators.machine import Machine, Screw, Winch
from quake_sim.emulators.modbus import Line, Slave, signed, words_of

_RAD_S_PER_RPM = math.tau / 60
_DELTA_INPUTS = range(0x0214, 0x0224, 2)  # P2-10 to P2-17 hold their functions
_SERVO_ON, _SPD0, _SPD1, _TCM0, _TCM1 = 0x01, 0x14, 0x15, 0x16, 0x17
_LEADSHINE_INPUTS = range(0x0145, 0x0152, 2)
_ENABLE_WHILE_OPEN = 0x88  # the factory's function for input 1


class _OneSupplyDrive(Slave):
    """It is silent without the contactor, and wakes with its saved settings and a new count."""

    def __init__(self, machine: Machine, volatile: dict[int, int]) -> None:
        super().__init__()
        self.settings = dict(volatile)
        self._machine, self._volatile = machine, volatile
        self._first_count = 0  # at each boot
        self._count_offset = 0.0
        machine._on_boot.append(self._boot)
        machine._on_power_loss.append(self._lose_power)

    def _is_awake(self) -> bool:
        self._machine.readings()
        return self._machine._booted

    def _boot(self) -> None:
        self._count_offset = self._first_count - self._shaft_counts()

    def _lose_power(self) -> None:
        self.settings |= self._volatile

    def _shaft_counts(self) -> float:
        raise NotImplementedError


class A6Servo(_OneSupplyDrive):
    """With C0A.05 already set to 0 on its panel. It runs `speed_gain` times as fast as asked."""

    _write_only = frozenset({0x3100})

    def __init__(self, winch: Winch, rated_n_m: float) -> None:
        volatile = dict.fromkeys((0x0000, 0x0321, 0x0341, 0x0411, 0x3100), 0)
        super().__init__(winch._machine, volatile | {0x0343: 3000, 0x0344: 3000})
        self.winch, self._rated_n_m = winch, rated_n_m
        self.speed_gain = 1.0
        self.settings |= {0x0002: 10000, 0x0A05: 0, 0x0A06: 0}

    def live(self) -> dict[int, int]:
        counts, speed_rad_s, torque = self.winch.sense()
        position = words_of(counts + self._count_offset, low_first=self.settings[0x0A06] == 0)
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
        winch.command = self.speed_gain * signed(settings[0x0321]) * _RAD_S_PER_RPM
        winch.limit_n_m = min(settings[0x0343], settings[0x0344]) * self._rated_n_m / 1000

    def _lose_power(self) -> None:
        super()._lose_power()
        self.winch.enabled = False

    def _shaft_counts(self) -> float:
        return self.winch.sense()[0]


class DeltaServo(Slave):
    """An ASDA-B2, set up for speed mode, with no input wired. It saves writes until P2-30 is 5.

    Its control supply keeps it awake, and it runs on if the power returns while it is enabled.
    It runs `speed_gain` times as fast as asked.
    """

    _gap_s = 0.01

    def __init__(self, winch: Winch, rated_n_m: float) -> None:
        super().__init__()
        self.winch, self._rated_n_m = winch, rated_n_m
        self.speed_gain = 1.0
        self._first_count = 0
        self.settings = dict.fromkeys((0x02, 0x22, 0x5A, 0x112, 0x113, 0x23C, 0x30C, 0x40E), 0)
        self.settings |= {0x102: 2, 0x104: 0x10, 0x118: 100}
        functions = (_SERVO_ON, _TCM0, _SPD0, _SPD1, _TCM1, 0, 0, 0)
        self.settings |= zip(_DELTA_INPUTS, (0x100 | code for code in functions), strict=True)

    def live(self) -> dict[int, int]:
        winch = self.winch
        counts, speed_rad_s, torque = winch.sense()
        monitors = {0: self._first_count + counts, 7: 10 * speed_rad_s / _RAD_S_PER_RPM}
        per_mille = 1000 * torque if self.settings[0x5A] == 54 else 0  # source 54 is the torque
        ready = winch._machine.has_power and not winch.alarm
        return {
            **dict(enumerate(words_of(monitors.get(self.settings[0x22], 0), low_first=True), 0x12)),
            **dict(enumerate(words_of(per_mille, low_first=True), 0x58)),
            0x02: 6 * winch.alarm,
            0x5C: ready | 2 * winch.running | 0x40 * winch.alarm,
        }

    def written(self, address: int) -> None:
        settings, winch = self.settings, self.winch
        self.saved_writes += settings[0x23C] != 5 and address != 0x40E  # P4-07 is never saved
        winch.alarm &= address != 0x02
        closed = settings[0x40E] & settings[0x30C]
        active = {  # the high byte tells a normally open input from a normally closed one
            settings[place] & 0xFF
            for bit, place in enumerate(_DELTA_INPUTS)
            if closed >> bit & 1 == settings[place] >> 8
        }
        winch.enabled, winch.speed_mode = _SERVO_ON in active, True
        rpm = signed(settings[0x113], settings[0x112]) / 10
        uses_p1_09 = _SPD0 in active and _SPD1 not in active
        winch.command = self.speed_gain * rpm * _RAD_S_PER_RPM * uses_p1_09
        uses_p1_12 = settings[0x104] & 0x10 and _TCM0 in active and _TCM1 not in active
        winch.limit_n_m = settings[0x118] * self._rated_n_m / 100 if uses_p1_12 else math.inf


class Stepper(_OneSupplyDrive):
    """A Leadshine RS drive, with input 1's factory function already taken away.

    Its home switch is where the emulation began. An input's function is read at boot.
    """

    answers_a_bad_crc = True
    _write_only = frozenset({0x1801})

    def __init__(self, screw: Screw, pulses_per_turn: int) -> None:
        volatile = dict.fromkeys((0x000F, 0x1801, 0x6002, *range(0x6200, 0x6208)), 0)
        super().__init__(screw._machine, volatile)
        self.screw = screw
        self._homed = self._enabled_by_input = False
        self.settings |= {0x0001: pulses_per_turn} | dict.fromkeys(_LEADSHINE_INPUTS, 0)

    def live(self) -> dict[int, int]:
        screw = self.screw
        high, low = words_of(self._shaft_counts() + self._count_offset)
        moving = abs(screw.speed_rad_s) > 1e-3
        status = screw.alarm | screw.running << 1 | (0x04 if moving else 0x30) | self._homed << 6
        return {0x602C: high, 0x602D: low, 0x1003: status, 0x2203: screw.alarm}

    def written(self, address: int) -> None:
        settings, screw = self.settings, self.screw
        screw.enabled = settings[0x000F] == 1 or self._enabled_by_input
        screw.alarm &= not (address == 0x1801 and settings[address] == 0x1111)
        trigger = {0x6002: settings[0x6002], 0x6200: settings[0x6207]}.get(address)
        mode, high, low, rpm, rise_ms, fall_ms = (settings[0x6200 + i] for i in range(6))
        if trigger == 0x10 and mode & 0x4F == 1 and (mode & 0x10 or not screw.speed_rad_s):
            pulses = math.remainder(signed(high, low) - self._count_offset, 2**32)
            screw.goal_rad = pulses * math.tau / settings[0x0001]
            screw.top_rad_s = rpm * _RAD_S_PER_RPM
            screw.rise_rad_s2, screw.fall_rad_s2 = (
                1e6 * _RAD_S_PER_RPM / max(ms, 1) for ms in (rise_ms, fall_ms)
            )
        elif trigger == 0x20:
            screw.goal_rad, screw.top_rad_s, self._homed, self._count_offset = 0.0, 10.0, True, 0.0
        elif trigger == 0x40:
            screw.top_rad_s, screw.fall_rad_s2 = 0.0, 2000.0

    def _boot(self) -> None:
        super()._boot()
        functions = [self.settings[place] & 0xFF for place in _LEADSHINE_INPUTS]
        self._enabled_by_input = _ENABLE_WHILE_OPEN in functions
        self.screw.enabled = self.settings[0x000F] == 1 or self._enabled_by_input

    def _lose_power(self) -> None:
        super()._lose_power()
        self.screw.enabled = self._homed = False

    def _shaft_counts(self) -> float:
        return self.screw.measured_rad() * self.settings[0x0001] / math.tau


class DrawWire(Slave):
    """A BRT38, whose count wraps below zero. With 1 at 0x0006, it reports every 0x0007 ms."""

    _write_only = frozenset({0x0006, 0x0007})

    def __init__(self, machine: Machine, devices: Devices, axis: int) -> None:
        super().__init__()
        assert devices.draw_wires is not None
        self._machine, self._wires, self._axis = machine, devices.draw_wires, axis
        self.settings = {0x0006: 0, 0x0007: 50}

    def live(self) -> dict[int, int]:
        wires, axis = self._wires, self._axis
        turns = (
            wires.directions[axis] * self._machine.wire_offsets_m()[axis] / wires.circumference_m
        )
        count = round(wires.home_counts[axis] + turns * wires.counts_per_turn)
        return dict(enumerate(words_of(count % (wires.counts_per_turn * wires.turns))))

    def _keep_reporting(self, line: Line, unit: int) -> None:
        if self.settings[0x0006] and not line.wire.is_tcp:
            line._report(unit)
        line.wire.loop.after(self.settings[0x0007] / 1000, lambda: self._keep_reporting(line, unit))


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
