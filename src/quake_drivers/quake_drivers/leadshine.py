"""The four vertical steppers, on Leadshine RS drives.

These have no cyclic mode, so each cycle interrupts one short absolute move with the next. Should
the host die, the last move ends by itself.
"""

import contextlib
import math
import time
from pathlib import Path

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_drivers import modbus
from quake_drivers._counts import Unwrapped
from quake_drivers._enabling import Enabling
from quake_drivers.driver import Driver
from quake_drivers.port import DeviceAlarmError, DeviceError
from quake_drivers.registers import Register, Setting

_STATUS_BITS = {
    "fault": 0,
    "enabled": 1,
    "running": 2,
    "command_done": 4,
    "path_done": 5,
    "homed": 6,
}
_ENABLE = Register(address=0x000F)
_STATUS = Register(address=0x1003)
_CONTROL = Register(address=0x1801)
_ALARM = Register(address=0x2203)
_TRIGGER = Register(address=0x6002)
_POSITION = Register(address=0x602C, type="i32")
_INPUTS = [Register(address=address) for address in range(0x0145, 0x0152, 2)]
_FUNCTION_MASK, _ENABLE_FUNCTION = 0x7F, 0x08  # of an input; the next bit inverts it
_PULSES_A_TURN, _PATH = 0x0001, 0x6200  # addresses
_ABSOLUTE, _INTERRUPT = 0x01, 0x10  # bits of a path's mode
_RUN, _HOME, _QUICK_STOP = 0x10, 0x20, 0x40  # values of the trigger
_CLEAR_ALARM = 0x1111
_SAVING = "save that by writing 0x2211 to 0x1801, and cycle its power"
_ALARMS = {
    0x01: "over-current",
    0x02: "over-voltage",
    0x40: "current sensing",
    0x80: "shaft locked",
    0x100: "auto-tuning",
    0x200: "EEPROM",
}
_RPM = 60 / math.tau
_GENTLEST_M_S2, _HARDEST_M_S2 = 0.01, 5.0
_LONGEST_MOVE_M = 0.03
_CATCH_UP_1_S = 6.0
_CYCLES_OF_TRAVEL = 2.5  # before a move starts to brake, so that one late cycle does not show
_READING_SHARE = 0.45  # of a cycle, for reading the positions
_RATE_TOLERANCE = 0.8
_CYCLES_BETWEEN_STATUS = 8


def move_words(mode: int, pulses: int, rpm: int, rise_ms: int, fall_ms: int) -> list[int]:
    """Path 0 and its trigger, as one write. The ramps are in ms for each 1000 rpm."""
    high, low = divmod(pulses % 2**32, 2**16)  # a goal wraps as the drive's count does
    return [mode, high, low, rpm, rise_ms, fall_ms, 0, _RUN]


def status_flags(status: int) -> dict[str, bool]:
    return {name: bool(status >> bit & 1) for name, bit in _STATUS_BITS.items()}


def _ramp_ms(rate_rad_s2: float) -> int:
    """The time in which the speed changes by 1000 rpm."""
    return round(1e6 / (rate_rad_s2 * _RPM))


def _clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


class Steppers(Driver):
    """Positions are in radians from home, positive up, once `zero` has been called."""

    title = "stepper drives"
    period_s = 0.02

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        super().__init__(rig, emulated)
        if self.wiring.steppers is None:
            raise InputError(f"rig '{rig.name}' has no lift")
        settings = self._settings = self.wiring.steppers
        self.devices = modbus.devices(rig.stepper_names, settings.links, emulated)
        self._rad_per_pulse = np.array(settings.directions) * math.tau / settings.pulses_per_turn
        self.position_rad, self._zero_rad = np.zeros((2, 4))
        self._speeds_rad_s = [0.0] * 4
        self._enabling, self._counts = Enabling(), Unwrapped()
        self._pulses = [0.0] * 4  # as the drives count
        self._cycles = 0
        self._sampled_s = 0.0

    def probe(self) -> str:
        self._check_settings()
        for device, flags in self._read_flags().items():
            if flags["enabled"]:
                raise DeviceAlarmError(
                    f"{device.name} comes on by itself. "
                    f"Write 0 to {_ENABLE.address:#06x}, {_SAVING}"
                )
        return f"Leadshine RS over Modbus, up to {self._checked_rate_hz():.0f} Hz"

    def _check_settings(self) -> None:
        resolution = Setting(
            address=_PULSES_A_TURN,
            value=self._settings.pulses_per_turn,
            why="Match 'devices.steppers.pulses_per_turn'",
        )
        modbus._require_all(self.devices, resolution)
        for number, register in enumerate(_INPUTS, 1):
            functions = modbus.read_all(self.devices, register)
            for device, function in zip(self.devices, functions, strict=True):
                if int(function) & _FUNCTION_MASK == _ENABLE_FUNCTION:
                    raise DeviceAlarmError(
                        f"{device.name} is enabled by its input {number}, whatever is sent. "
                        f"Write 0 to {register.address:#06x}, {_SAVING}"
                    )

    def _checked_rate_hz(self) -> float:
        needed_hz = _RATE_TOLERANCE / self.period_s
        reading_s = modbus.shortest_exchange_s(self.devices, _POSITION, _READING_SHARE / needed_hz)
        rate_hz = _READING_SHARE / reading_s
        if rate_hz < needed_hz:
            raise DeviceAlarmError(
                f"the stepper drives can reach {rate_hz:.0f} Hz, but need {1 / self.period_s:g}. "
                "Give each its own port, at 115200 baud"
            )
        return rate_hz

    def connect(self) -> None:
        self._counts.restart()
        self._check_settings()
        self._switch_off()
        self._checked_rate_hz()
        self._read_positions()

    def zero(self, height_m: float) -> None:
        """Take the deck to be level, at this height above home."""
        wanted_rad = np.full(4, height_m / self.rig._lift_m_per_rad)
        self._zero_rad = self._zero_rad + self.position_rad - wanted_rad
        self.position_rad = wanted_rad

    def cycle(self, lift: Array | None) -> None:
        """Follow the deck's present height, speed and acceleration. With None, switch off."""
        enabling = self._enabling
        in_doubt = enabling.begin_cycle()
        if in_doubt and enabling.is_on and lift is not None:
            self._require_running()
            in_doubt = not enabling.running
        if in_doubt:
            self._counts.restart()
        if lift is None and enabling.is_on:
            self._switch_off()
        elif lift is not None and not enabling.is_on:
            self._switch_on()
        elif lift is not None and not in_doubt:
            self._move(lift)
        self._read_positions()
        enabling.end_cycle()
        self._cycles += 1
        if enabling.is_on and self._cycles % _CYCLES_BETWEEN_STATUS == 0:
            self._require_running()

    def start_homing(self) -> None:
        """Each drive runs its own homing, as its settings have it. That leaves the deck level."""
        self._switch_on()
        self._write(_TRIGGER, _HOME)

    def is_homed(self) -> bool:
        flags = self._require_running()
        return all(one["homed"] and not one["running"] for one in flags)

    def close(self) -> None:
        if self._enabling.is_on:
            with contextlib.suppress(DeviceError):
                self._switch_off()
        super().close()

    def _move(self, lift: Array) -> None:
        """Ask each screw for ω = ω_deck + α_deck Δt + k (θ_deck − θ), in rad/s.

        Its goal lies ω (n Δt + ω / 2α_fall) ahead, in rad: n cycles of travel, then a stop.
        """
        screws, positions_rad = self.rig._lift, self.position_rad.tolist()
        metres_per_rad, most_rad_s = screws.metres_per_rad, screws.max_speed_rad_s
        if (max(positions_rad) - min(positions_rad)) * metres_per_rad > 2 * self.rig.trips.skew_m:
            self._write(_TRIGGER, _QUICK_STOP)
            return
        deck_rad, deck_rad_s, deck_rad_s2 = (lift / metres_per_rad).tolist()
        reach_rad = float(self.rig.travel_m[2]) / metres_per_rad
        age_s = time.monotonic() - self._sampled_s
        moves = []
        for screw, rad_per_pulse in enumerate(self._rad_per_pulse.tolist()):
            last_rad_s = self._speeds_rad_s[screw]
            now_rad = positions_rad[screw] + last_rad_s * age_s
            rad_s = deck_rad_s + deck_rad_s2 * self.period_s + _CATCH_UP_1_S * (deck_rad - now_rad)
            rad_s = self._speeds_rad_s[screw] = _clip(rad_s, -most_rad_s, most_rad_s)
            fastest_rad_s = max(abs(rad_s), abs(last_rad_s))
            rise_rad_s2, fall_rad_s2 = self._ramps_rad_s2(rad_s, last_rad_s, metres_per_rad)

            ahead_s = _CYCLES_OF_TRAVEL * self.period_s + fastest_rad_s / (2 * fall_rad_s2)
            way = (rad_s > 0) - (rad_s < 0)
            goal_rad = _clip(now_rad + way * fastest_rad_s * ahead_s, -reach_rad, reach_rad)
            goal = round(self._pulses[screw] + (goal_rad - positions_rad[screw]) / rad_per_pulse)
            ramps_ms = _ramp_ms(rise_rad_s2), _ramp_ms(fall_rad_s2)
            words = move_words(_ABSOLUTE | _INTERRUPT, goal, round(abs(rad_s) * _RPM), *ramps_ms)
            moves.append(modbus.write_words(_PATH, words))
        modbus.exchange(self.devices, moves)

    def _ramps_rad_s2(
        self, rad_s: float, last_rad_s: float, metres_per_rad: float
    ) -> tuple[float, float]:
        """The rise and the fall. A ramp takes the whole cycle, so that the speed has no steps.

        A fall is at least ω² / 2θ, which stops the screw within the longest move θ.
        """
        gentlest, hardest = _GENTLEST_M_S2 / metres_per_rad, _HARDEST_M_S2 / metres_per_rad
        rise = _clip(abs(rad_s - last_rad_s) / self.period_s, gentlest, hardest)
        if abs(rad_s) >= abs(last_rad_s) and rad_s * last_rad_s >= 0:
            return rise, hardest / 2
        return rise, max(
            rise, max(rad_s**2, last_rad_s**2) * metres_per_rad / (2 * _LONGEST_MOVE_M)
        )

    def _read_positions(self) -> None:
        self._pulses = modbus.read_all(self.devices, _POSITION)
        self.position_rad = self._counts.follow(self._pulses) * self._rad_per_pulse - self._zero_rad
        self._sampled_s = self.devices[0].asked_s

    def _read_flags(self) -> dict[modbus.Device, dict[str, bool]]:
        states = modbus.read_all(self.devices, _STATUS)
        return {d: status_flags(int(state)) for d, state in zip(self.devices, states, strict=True)}

    def _require_running(self) -> list[dict[str, bool]]:
        flags = self._read_flags()
        for device, one in flags.items():
            if one["fault"]:
                code = int(device.read(_ALARM))
                meaning = ", ".join(text for bit, text in _ALARMS.items() if code & bit)
                raise DeviceAlarmError(f"{device.name} has an alarm: {code:#x} ({meaning})")
        self._enabling.note({device: one["enabled"] for device, one in flags.items()})
        return list(flags.values())

    def _switch_on(self) -> None:
        self._write(_CONTROL, _CLEAR_ALARM)
        self._enabling.switch(on=True)
        self._speeds_rad_s = [0.0] * 4
        self._write(_ENABLE, 1)

    def _switch_off(self) -> None:
        self._write(_TRIGGER, _QUICK_STOP)
        self._write(_ENABLE, 0)
        self._enabling.switch(on=False)

    def _write(self, register: Register, value: int) -> None:
        modbus.write_all(self.devices, register, [value] * 4)
