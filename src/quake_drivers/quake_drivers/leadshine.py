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
_ENABLE, _STATUS, _CONTROL, _ALARM, _TRIGGER = (
    Register(address=address) for address in (0x000F, 0x1003, 0x1801, 0x2203, 0x6002)
)
_POSITION = Register(address=0x602C, type="i32")
_PATH = 0x6200
_ABSOLUTE, _INTERRUPT, _RUN, _HOME, _QUICK_STOP, _CLEAR_ALARM = 1, 0x10, 0x10, 0x20, 0x40, 0x1111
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
_CYCLES_BETWEEN_STATUS = 8
_ENABLING_S = 1.0


def move_words(mode: int, pulses: int, rpm: int, rise_ms: int, fall_ms: int) -> list[int]:
    """Path 0 and its trigger, as one write. The ramps are in ms for each 1000 rpm."""
    return [mode, *_POSITION.encode(pulses, low_first=False), rpm, rise_ms, fall_ms, 0, _RUN]


def status_flags(status: int) -> dict[str, bool]:
    return {name: bool(status >> bit & 1) for name, bit in _STATUS_BITS.items()}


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
        self._cycles, self._sampled_s = 0, 0.0

    def probe(self) -> str:
        pulses, why = (
            self.wiring.steppers.pulses_per_turn,
            "Match 'devices.steppers.pulses_per_turn'",
        )
        for device in self.devices:
            device.require(Setting(address=0x0001, value=pulses, why=why))
        needed_hz = 0.8 / self.period_s
        rate_hz = 0.45 / modbus.shortest_exchange_s(self.devices, _POSITION, 0.45 / needed_hz)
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
        self._zero_rad, self.position_rad = (
            self._zero_rad + self.position_rad - wanted_rad,
            wanted_rad,
        )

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
        screws, period_s = self.rig.screws, self.period_s
        height_rad, speed_rad_s, rate_rad_s2 = lift / screws.metres_per_rad
        if np.ptp(self.position_rad) * screws.metres_per_rad > 2 * self.rig.trips.skew_m:
            self._write(_TRIGGER, _QUICK_STOP)
            return
        found_rad = self.position_rad + self._speed_rad_s * (time.monotonic() - self._sampled_s)
        speeds = speed_rad_s + rate_rad_s2 * period_s + _CATCH_UP_1_S * (height_rad - found_rad)
        speeds = np.clip(speeds, -screws.max_speed_rad_s, screws.max_speed_rad_s)
        # The ramp takes the whole cycle, so the speed has no steps.
        fastest = np.maximum(np.abs(speeds), np.abs(self._speed_rad_s))
        gentlest, hardest = np.array([_GENTLEST_M_S2, _HARDEST_M_S2]) / screws.metres_per_rad
        ramps = np.clip(np.abs(speeds - self._speed_rad_s) / period_s, gentlest, hardest)
        slowing = (np.abs(speeds) < np.abs(self._speed_rad_s)) | (speeds * self._speed_rad_s < 0)
        shortest = fastest**2 * screws.metres_per_rad / (2 * _LONGEST_MOVE_M)
        falls = np.where(slowing, np.maximum(ramps, shortest), hardest / 2)
        goals = found_rad + np.sign(speeds) * fastest * (2.5 * period_s + fastest / (2 * falls))
        reach_rad = self.rig.travel_m[2] / screws.metres_per_rad
        pulses = (np.clip(goals, -reach_rad, reach_rad) + self._zero_rad) / self._rad_per_pulse
        rows = np.column_stack(
            [pulses, np.abs(speeds) * _RPM, 1e6 / (ramps * _RPM), 1e6 / (falls * _RPM)]
        )
        moves = [
            move_words(_ABSOLUTE | _INTERRUPT, *row) for row in np.rint(rows).astype(int).tolist()
        ]
        self._speed_rad_s = speeds
        modbus.exchange(self.devices, [modbus.write_words(_PATH, words) for words in moves])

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
        self._enabled_s, self._speed_rad_s = time.monotonic(), np.zeros(4)
        self._write(_ENABLE, 1)

    def _switch_off(self) -> None:
        self._write(_TRIGGER, _QUICK_STOP)
        self._write(_ENABLE, 0)
        self._enabled_s = None

    def _write(self, register: Register, value: int) -> None:
        modbus.write_all(self.devices, register, [value] * 4)
