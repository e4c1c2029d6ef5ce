"""Checks and slow single motions, for setting a rig up with nobody aboard. None of it needs ROS."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import FaultError, InputError, LimitError
from quake_drivers import modbus
from quake_drivers._contactor import Contactor, NoPowerError
from quake_drivers.brt38 import DrawWires
from quake_drivers.driver import Driver
from quake_drivers.fdilink import Imu
from quake_drivers.leadshine import Steppers
from quake_drivers.load_cells import load_cell_driver
from quake_drivers.modbus_servos import ModbusServos
from quake_drivers.port import DeviceError, _PortError
from quake_drivers.safety_io import SafetyIo
from quake_drivers.servos import servo_driver

_MOST_SPEED_M_S, _MOST_FORCE_N, _LONGEST_S = 0.03, 150.0, 30.0
_RUNAWAY_M_S = 0.1
_SPOOLING_PERIOD_S = 0.05
_LEVELLING_S = 60.0
_ENABLING_S = 0.4
_AVERAGED_READINGS = 50

_AnyDriver = TypeVar("_AnyDriver", bound=Driver)


class Finding(NamedTuple):
    device: str
    sound: bool
    detail: str


def examine(rig: CableRig, emulated: Path | None) -> Iterator[Finding]:
    """Probe every configured device. The drives get power for that, but none is enabled."""
    assert rig.devices is not None
    loop, servos = rig.loop, rig.devices.servos
    drives: list[Driver] = []
    if servos.modbus and loop.speed_rate_hz:
        drives.append(servo_driver(rig, emulated, "speed", 1 / loop.speed_rate_hz))
    if servos.canopen:
        drives.append(servo_driver(rig, emulated, "torque", 1 / loop.torque_rate_hz))
    if rig.has_lift:
        drives.append(Steppers(rig, emulated))
    others: list[Driver] = [load_cell_driver(rig, emulated)]
    if rig.imu:
        others.append(Imu(rig, emulated))
    if rig._wire_axes:
        others.append(DrawWires(rig, emulated))
    others.append(SafetyIo(rig, emulated))
    with _contactor(SafetyIo(rig, emulated)._patient()) as contactor:
        findings = [_examine_drives(driver, contactor) for driver in drives]
    yield from findings
    for driver in others:
        try:
            yield Finding(driver.title, True, _probe_patiently(driver))
        except DeviceError as error:
            yield _failed(driver, error)


def _examine_drives(driver: Driver, contactor: Contactor) -> Finding:
    try:
        return Finding(driver.title, True, contactor.once_booted(lambda: _probe_patiently(driver)))
    except DeviceError as error:
        return _failed(driver, error)
    except NoPowerError as no_power:
        return _port_failure(driver) or Finding(driver.title, False, f"not checked: {no_power}")


def _port_failure(driver: Driver) -> Finding | None:
    """The one thing that can be learned of drives with no power."""
    with contextlib.closing(driver), contextlib.suppress(DeviceError):
        try:
            driver.probe()
        except _PortError as error:
            return _failed(driver, error)
    return None


def _probe_patiently(driver: Driver) -> str:
    with contextlib.closing(driver._patient()):
        detail = driver.probe()
        for device in driver.devices:
            modbus._require_prompt(device)
        return detail


def _failed(driver: Driver, error: DeviceError) -> Finding:
    stop = "" if str(error).endswith("?") else "."
    detail = f"{error}{stop} {error._remedy}" if error._remedy else str(error)
    return Finding(driver.title, False, detail)


def spool(
    rig: CableRig,
    emulated: Path | None,
    winch: int,
    speed_m_s: float,
    force_n: float,
    duration_s: float,
) -> float:
    """Turn one winch slowly, with its torque limited. Returns how far it says that it wound in."""
    if not (
        abs(speed_m_s) <= _MOST_SPEED_M_S
        and 0 < force_n <= _MOST_FORCE_N
        and 0 < duration_s <= _LONGEST_S
    ):
        raise LimitError(
            f"spooling is limited to {_MOST_SPEED_M_S} m/s, {_MOST_FORCE_N:g} N "
            f"and {_LONGEST_S:g} s"
        )
    if not 1 <= winch <= len(rig.cables):
        raise InputError(f"there is no winch {winch}: they are 1 to {len(rig.cables)}")
    ratio_m = rig.winch.metres_per_rad
    speeds = np.eye(len(rig.cables))[winch - 1] * speed_m_s / ratio_m
    drives = _for_motion(servo_driver(rig, emulated, "speed", _SPOOLING_PERIOD_S))
    drives.torque_limit_n_m = force_n * ratio_m

    def switch_on_at_rest() -> None:
        drives.connect()
        drives.cycle(time.monotonic(), None, 0 * speeds)

    with _contactor(_for_motion(SafetyIo(rig, emulated))) as contactor, contextlib.closing(drives):
        contactor.once_booted(switch_on_at_rest)
        turned: list[tuple[float, Array]] = []
        end_s = time.monotonic() + duration_s
        while (now_s := time.monotonic()) < end_s:
            contactor.beat()
            wound_m = drives.cycle(now_s, None, speeds).servo_position * ratio_m
            for last_s, last_m in turned[-1:]:
                _require_no_runaway(rig, (wound_m - last_m) / (time.monotonic() - last_s))
            turned.append((now_s, wound_m))
            drives.use_spare_time(now_s)
            time.sleep(max(now_s + _SPOOLING_PERIOD_S - time.monotonic(), 0))
    return float((turned[-1][1] - turned[0][1])[winch - 1])


def _require_no_runaway(rig: CableRig, speeds_m_s: Array) -> None:
    """Nothing has yet proved the drives' units, so these speeds are by their encoders."""
    for name, speed_m_s in zip(rig.servo_names, np.abs(speeds_m_s), strict=True):
        if speed_m_s > _RUNAWAY_M_S:
            raise FaultError(f"{name} ran at {speed_m_s:.2f} m/s: check the unit of its speed")


def level(rig: CableRig, emulated: Path | None) -> None:
    """Run each screw to its home switch."""
    steppers = _for_motion(Steppers(rig, emulated))
    module = _for_motion(SafetyIo(rig, emulated))
    with _contactor(module) as contactor, contextlib.closing(steppers):
        contactor.once_booted(steppers.connect)
        steppers.cycle(np.zeros(3))
        began_s, started = time.monotonic(), False
        while not (started and steppers.is_homed()):
            contactor.beat(release_brake=time.monotonic() > began_s + _ENABLING_S / 2)
            if not started and time.monotonic() > began_s + _ENABLING_S:
                steppers.start_homing()
                started = True
            if time.monotonic() > began_s + _LEVELLING_S:
                raise FaultError(f"the screws did not find their switches in {_LEVELLING_S:g} s")
        end_s = time.monotonic() + _ENABLING_S / 2
        while time.monotonic() < end_s:  # the screws hold until the brake does
            contactor.beat()


def load_cell_readings(rig: CableRig, emulated: Path | None) -> Array:
    """Averaged, in the device's own unit."""
    with contextlib.closing(load_cell_driver(rig, emulated)._patient()) as cells:
        cells.connect()
        return np.mean([cells.read() for _ in range(_AVERAGED_READINGS)], axis=0)


def draw_wire_counts(rig: CableRig, emulated: Path | None) -> list[int]:
    with contextlib.closing(DrawWires(rig, emulated)._patient()) as wires:
        wires._require_polled()
        return wires.counts().astype(int).tolist()


def _for_motion(driver: _AnyDriver) -> _AnyDriver:
    """A real device answers on time whatever the computer does. An emulated one shares its load."""
    return driver._patient() if driver.emulated else driver


def _contactor(module: SafetyIo) -> Contactor:
    """Still open, and with no drive left enabled to start when it closes."""
    module._take_charge()
    if module.wiring.servos.modbus:
        servos = ModbusServos(module.rig, module.emulated, _SPOOLING_PERIOD_S)
        with contextlib.closing(servos):
            servos._switch_off_if_awake()
    return Contactor(module)
