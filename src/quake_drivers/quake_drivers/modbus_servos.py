"""Servo winches over Modbus, in speed mode. A data file gives each make's registers."""

import contextlib
import math
import time
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.schema import Positive, Section
from quake_drivers import modbus
from quake_drivers.driver import Driver, ServoSample
from quake_drivers.port import DeviceAlarmError, DeviceError
from quake_drivers.registers import Register, Setting, load_map

_RPM = 60 / math.tau
_LONGEST_WITHOUT_STATUS_S = 0.1
_ENABLING_S = 1.0
_RATE_TOLERANCE = 0.9
_EXCHANGES_A_CYCLE = 2  # the speeds go out, and the positions come in
# A further exchange must end within this share of the cycle, even if it is this much slower.
_USABLE_SHARE, _EXCHANGE_MARGIN = 0.95, 1.4


class ServoMap(Section):
    """docs/hardware.md explains each key."""

    format_version: Literal[1]
    name: str
    gap_s: Positive = modbus.RTU_GAP_S
    low_word_first: bool | Setting
    ram_only: Setting
    ram_only_is_writable: bool
    required: list[Setting] = Field(default_factory=list)
    set_up: list[Setting]
    enable: Setting
    disable: Setting
    reset: Setting
    running: Setting
    faulted: Setting
    speed_command_rpm: Register
    position_counts: Register
    torque_percent: Register
    torque_limits_percent: list[Register]
    alarm: Register | None = None
    alarms: dict[int, str] = Field(default_factory=dict)


class ModbusServos(Driver):
    """Speed is found from position, which saves an exchange in every cycle."""

    title = "servo drives"

    def __init__(self, rig: CableRig, emulated: Path | None, period_s: float) -> None:
        super().__init__(rig, emulated)
        assert self.wiring.servos.modbus is not None
        self._settings = self.wiring.servos.modbus
        self.period_s = period_s
        self._map = load_map(ServoMap, self._settings.map)
        self.devices = modbus.devices(
            rig.servo_names, self._settings.links, emulated, gap_s=self._map.gap_s
        )
        self.torque_limit_n_m = rig.winch.peak_torque_n_m
        self._directions = np.array(self.wiring.servos.directions, float)
        self._effort = self._speed = np.zeros(len(self.devices))
        self._last: tuple[Array, Array] | None = None
        self._enabled_s: float | None = None
        self._status_s = 0.0
        self._status_reads = 0

    def probe(self) -> str:
        chart = self._map
        for device in self.devices:
            order = chart.low_word_first
            device.read(chart.running)  # before any write, whose echo would pass for an answer
            device.low_first = order if isinstance(order, bool) else order.holds(device.read(order))
            for setting in chart.required:
                device.require(setting)
            if not chart.ram_only_is_writable:
                device.require(chart.ram_only)
        needed_hz = _RATE_TOLERANCE * max(self._settings.least_rate_hz, 1 / self.period_s)
        exchange_s = modbus.shortest_exchange_s(
            self.devices, chart.position_counts, 1 / (_EXCHANGES_A_CYCLE * needed_hz)
        )
        rate_hz = 1 / (_EXCHANGES_A_CYCLE * exchange_s)
        if 1 / self.period_s < self._settings.least_rate_hz or rate_hz < needed_hz:
            raise DeviceAlarmError(
                f"the servo drives can reach {rate_hz:.0f} Hz and the loop is set to "
                f"{1 / self.period_s:g} Hz, but it must be within reach and at least "
                f"{self._settings.least_rate_hz:g} Hz. Change 'loop.speed_rate_hz', "
                "give each drive its own port, or set the adapters' latency_timer to 1"
            )
        return f"{chart.name} over Modbus, up to {rate_hz:.0f} Hz"

    def connect(self) -> None:
        self.probe()
        self._keep_writes_in_ram()
        self._switch_off()
        for setting in self._map.set_up:
            self._write(setting, setting.value)
        self._last = None

    def cycle(self, due_s: float, effort: Array | None, velocity: Array | None) -> ServoSample:
        """Send speeds and read the drives. With no command, the drives are off."""
        if effort is not None:
            raise DeviceAlarmError("Modbus is too slow for torque mode")
        if velocity is None and self._enabled_s is not None:
            self._switch_off()
        elif velocity is not None and self._enabled_s is None:
            self._switch_on()
        elif velocity is not None:
            most_rpm = self.rig.winch.max_speed_rpm
            speeds_rpm = np.clip(velocity * self._directions * _RPM, -most_rpm, most_rpm)
            modbus.write_all(self.devices, self._map.speed_command_rpm, speeds_rpm.tolist())
        counts = np.array(modbus.read_all(self.devices, self._map.position_counts))
        sampled_s = np.array([device.asked_s for device in self.devices])
        position = counts * self._directions * math.tau / self.rig.winch.counts_per_turn
        if self._last:
            last_sampled_s, last_position = self._last
            self._speed = (position - last_position) / (sampled_s - last_sampled_s)
        self._last = sampled_s, position
        return ServoSample(position - self._speed * (sampled_s - due_s), self._speed, self._effort)

    def close(self) -> None:
        if self._enabled_s is not None:
            with contextlib.suppress(DeviceError):
                self._switch_off()
        super().close()

    def use_spare_time(self, due_s: float) -> None:
        """Read the torques or the states, in turn, once the cycle's sample is on its way."""
        now_s = time.monotonic()
        done_s = now_s + _EXCHANGE_MARGIN * self.devices[0].bus.exchange_s
        has_time = done_s < due_s + _USABLE_SHARE * self.period_s
        if not has_time and now_s - self._status_s < _LONGEST_WITHOUT_STATUS_S:
            return
        self._status_s = now_s
        self._status_reads += 1
        if self._status_reads % 2:
            percent = np.array(modbus.read_all(self.devices, self._map.torque_percent))
            self._effort = percent * self._directions * self.rig.winch.rated_torque_n_m / 100
        elif self._enabled_s is not None:
            self._require_running(now_s - self._enabled_s)

    def _require_running(self, enabled_for_s: float) -> None:
        states = modbus.read_all(self.devices, self._map.running)
        for device, state in zip(self.devices, states, strict=True):
            if self._map.faulted.holds(state):
                raise DeviceAlarmError(f"{device.name} has an alarm: {self._read_alarm(device)}")
            if not self._map.running.holds(state) and enabled_for_s > _ENABLING_S:
                raise DeviceAlarmError(f"{device.name} has switched off: has it lost power?")

    def _read_alarm(self, device: modbus.Device) -> str:
        if self._map.alarm is None:
            return "see its panel"
        code = int(device.read(self._map.alarm))
        return self._map.alarms.get(code, f"{code:#x}")

    def _keep_writes_in_ram(self) -> None:
        """A drive forgets this when its power fails, so it is checked at every enabling."""
        if self._map.ram_only_is_writable:
            self._write(self._map.ram_only, self._map.ram_only.value)
        for device in self.devices:
            device.require(self._map.ram_only)

    def _switch_on(self) -> None:
        chart = self._map
        self._keep_writes_in_ram()
        self._write(chart.reset, chart.reset.value)
        for limit in chart.torque_limits_percent:
            self._write(limit, 100 * self.torque_limit_n_m / self.rig.winch.rated_torque_n_m)
        self._write(chart.speed_command_rpm, 0)
        self._enabled_s = time.monotonic()
        self._write(chart.enable, chart.enable.value)

    def _switch_off(self) -> None:
        self._write(self._map.disable, self._map.disable.value)
        self._enabled_s = None

    def _write(self, register: Register, value: float) -> None:
        modbus.write_all(self.devices, register, [value] * len(self.devices))
