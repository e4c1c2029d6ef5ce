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
from quake_drivers import modbus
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
_PULSES_A_TURN, _PATH = 0x0001, 0x6200  # addresses
_ABSOLUTE, _INTERRUPT = 0x01, 0x10  # bits of a path's mode
_RUN, _HOME, _QUICK_STOP = 0x10, 0x20, 0x40  # values of the trigger
_CLEAR_ALARM = 0x1111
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
_ENABLING_S = 1.0


def move_words(mode: int, pulses: int, rpm: int, rise_ms: int, fall_ms: int) -> list[int]:
    """Path 0 and its trigger, as one write. The ramps are in ms for each 1000 rpm."""
    return [mode, *_POSITION.encode(pulses, low_first=False), rpm, rise_ms, fall_ms, 0, _RUN]


def status_flags(status: int) -> dict[str, bool]:
    return {name: bool(status >> bit & 1) for name, bit in _STATUS_BITS.items()}


def _ramp_ms(rates_rad_s2: Array) -> Array:
    """The time in which the speed changes by 1000 rpm."""
    return 1e6 / (rates_rad_s2 * _RPM)


class Steppers(Driver):
    """Positions are in radians from home, positive up, once `zero` has been called."""

    title = "stepper drives"
    period_s = 0.02

    def __init__(self, rig: CableRig, emulated: Path | None) -> None:
        super().__init__(rig, emulated)
        settings = self.wiring.steppers
        self.devices = modbus.devices(rig.stepper_names, settings.links, emulated)
        self._rad_per_pulse = np.array(settings.directions) * math.tau / settings.pulses_per_turn
        self.position_rad, self._zero_rad, self._speed_rad_s = np.zeros((3, 4))
        self._enabled_s: float | None = None
        self._cycles = 0
        self._sampled_s = 0.0

    def probe(self) -> str:
        resolution = Setting(
            address=_PULSES_A_TURN,
            value=self.wiring.steppers.pulses_per_turn,
            why="Match 'devices.steppers.pulses_per_turn'",
        )
        for device in self.devices:
            device.require(resolution)
        needed_hz = _RATE_TOLERANCE / self.period_s
        reading_s = modbus.shortest_exchange_s(self.devices, _POSITION, _READING_SHARE / needed_hz)
        rate_hz = _READING_SHARE / reading_s
        if rate_hz < needed_hz:
            raise DeviceAlarmError(
                f"the stepper drives can reach {rate_hz:.0f} Hz, but need {1 / self.period_s:g}. "
                "Give each its own port, at 115200 baud"
            )
        return f"Leadshine RS over Modbus, up to {rate_hz:.0f} Hz"

    def connect(self) -> None:
        self.probe()
        self._switch_off()
        self._read_positions()

    def zero(self, height_m: float) -> None:
        """Take the deck to be level, at this height above home."""
        wanted_rad = np.full(4, height_m / self.rig.screws.metres_per_rad)
        self._zero_rad = self._zero_rad + self.position_rad - wanted_rad
        self.position_rad = wanted_rad

    def cycle(self, lift: Array | None) -> None:
        """Follow the deck's present height, speed and acceleration. With None, switch off."""
        if lift is None and self._enabled_s is not None:
            self._switch_off()
        elif lift is not None and self._enabled_s is None:
            self._switch_on()
        elif lift is not None:
            self._move(lift)
        self._read_positions()
        self._cycles += 1
        if self._enabled_s is not None and self._cycles % _CYCLES_BETWEEN_STATUS == 0:
            self._require_running()

    def start_homing(self) -> None:
        """Each drive runs its own homing, as its settings have it. That leaves the deck level."""
        self._switch_on()
        self._write(_TRIGGER, _HOME)

    def is_homed(self) -> bool:
        flags = self._require_running()
        return all(one["homed"] and not one["running"] for one in flags)

    def close(self) -> None:
        if self._enabled_s is not None:
            with contextlib.suppress(DeviceError):
                self._switch_off()
        super().close()

    def _move(self, lift: Array) -> None:
        """Ask each screw for ω = ω_deck + α_deck Δt + k (θ_deck − θ), in rad/s.

        Its goal lies ω (n Δt + ω / 2α_fall) ahead, in rad: n cycles of travel, then a stop.
        """
        screws = self.rig.screws
        if np.ptp(self.position_rad) * screws.metres_per_rad > 2 * self.rig.trips.skew_m:
            self._write(_TRIGGER, _QUICK_STOP)
            return
        deck_rad, deck_rad_s, deck_rad_s2 = lift / screws.metres_per_rad
        now_rad = self.position_rad + self._speed_rad_s * (time.monotonic() - self._sampled_s)
        catch_up_rad_s = _CATCH_UP_1_S * (deck_rad - now_rad)
        speeds_rad_s = deck_rad_s + deck_rad_s2 * self.period_s + catch_up_rad_s
        speeds_rad_s = np.clip(speeds_rad_s, -screws.max_speed_rad_s, screws.max_speed_rad_s)
        fastest_rad_s = np.maximum(np.abs(speeds_rad_s), np.abs(self._speed_rad_s))
        rises_rad_s2, falls_rad_s2 = self._ramps_rad_s2(speeds_rad_s, fastest_rad_s)

        ahead_s = _CYCLES_OF_TRAVEL * self.period_s + fastest_rad_s / (2 * falls_rad_s2)
        goals_rad = now_rad + np.sign(speeds_rad_s) * fastest_rad_s * ahead_s
        reach_rad = self.rig.travel_m[2] / screws.metres_per_rad
        pulses = (np.clip(goals_rad, -reach_rad, reach_rad) + self._zero_rad) / self._rad_per_pulse
        rpm = np.abs(speeds_rad_s) * _RPM
        rows = np.column_stack([pulses, rpm, _ramp_ms(rises_rad_s2), _ramp_ms(falls_rad_s2)])
        moves = [
            move_words(_ABSOLUTE | _INTERRUPT, *row) for row in np.rint(rows).astype(int).tolist()
        ]
        self._speed_rad_s = speeds_rad_s
        modbus.exchange(self.devices, [modbus.write_words(_PATH, words) for words in moves])

    def _ramps_rad_s2(self, speeds_rad_s: Array, fastest_rad_s: Array) -> tuple[Array, Array]:
        """The rise and the fall. A ramp takes the whole cycle, so that the speed has no steps.

        A fall is at least ω² / 2θ, which stops the screw within the longest move θ.
        """
        metres_per_rad = self.rig.screws.metres_per_rad
        last_rad_s = self._speed_rad_s
        gentlest, hardest = _GENTLEST_M_S2 / metres_per_rad, _HARDEST_M_S2 / metres_per_rad
        rises = np.clip(np.abs(speeds_rad_s - last_rad_s) / self.period_s, gentlest, hardest)
        slowing = (np.abs(speeds_rad_s) < np.abs(last_rad_s)) | (speeds_rad_s * last_rad_s < 0)
        least_falls = fastest_rad_s**2 * metres_per_rad / (2 * _LONGEST_MOVE_M)
        return rises, np.where(slowing, np.maximum(rises, least_falls), hardest / 2)

    def _read_positions(self) -> None:
        pulses = modbus.read_all(self.devices, _POSITION)
        self.position_rad = pulses * self._rad_per_pulse - self._zero_rad
        self._sampled_s = self.devices[0].asked_s

    def _require_running(self) -> list[dict[str, bool]]:
        flags = [status_flags(int(status)) for status in modbus.read_all(self.devices, _STATUS)]
        for device, one in zip(self.devices, flags, strict=True):
            if one["fault"]:
                code = int(device.read(_ALARM))
                meaning = ", ".join(text for bit, text in _ALARMS.items() if code & bit)
                raise DeviceAlarmError(f"{device.name} has an alarm: {code:#x} ({meaning})")
            if not one["enabled"] and time.monotonic() - (self._enabled_s or 0) > _ENABLING_S:
                raise DeviceAlarmError(f"{device.name} has switched off: has it lost power?")
        return flags

    def _switch_on(self) -> None:
        self._write(_CONTROL, _CLEAR_ALARM)
        self._enabled_s = time.monotonic()
        self._speed_rad_s = np.zeros(4)
        self._write(_ENABLE, 1)

    def _switch_off(self) -> None:
        self._write(_TRIGGER, _QUICK_STOP)
        self._write(_ENABLE, 0)
        self._enabled_s = None

    def _write(self, register: Register, value: int) -> None:
        modbus.write_all(self.devices, register, [value] * 4)
