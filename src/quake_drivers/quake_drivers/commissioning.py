"""Checks and slow single motions, for setting a rig up with nobody aboard. None of it needs ROS."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import FaultError, InputError, LimitError
from quake_drivers import modbus
from quake_drivers.brt38 import DrawWires
from quake_drivers.driver import Driver
from quake_drivers.fdilink import Imu
from quake_drivers.leadshine import Steppers
from quake_drivers.load_cells import load_cell_driver
from quake_drivers.port import DeviceError
from quake_drivers.safety_io import SafetyIo
from quake_drivers.servos import servo_driver

_MOST_SPEED_M_S, _MOST_FORCE_N, _LONGEST_S = 0.03, 150.0, 30.0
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
    """Probe every configured device. Nothing is written to any of them."""
    assert rig.devices is not None
    loop, servos = rig.loop, rig.devices.servos
    drivers: list[Driver] = []
    if servos.modbus and loop.speed_rate_hz:
        drivers.append(servo_driver(rig, emulated, "speed", 1 / loop.speed_rate_hz))
    if servos.canopen:
        drivers.append(servo_driver(rig, emulated, "torque", 1 / loop.torque_rate_hz))
    drivers += [
        make(rig, emulated) for make in (Steppers, load_cell_driver, Imu, DrawWires, SafetyIo)
    ]
    for driver in drivers:
        with contextlib.closing(driver._patient()):
            try:
                detail = driver.probe()
                for device in driver.devices:
                    modbus._require_prompt(device)
                yield Finding(driver.title, True, detail)
            except DeviceError as error:
                detail = f"{error}. {error._remedy}" if error._remedy else str(error)
                yield Finding(driver.title, False, detail)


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
    with _guarded(rig, emulated) as beat, contextlib.closing(drives):
        drives.connect()
        positions, end_s = [], time.monotonic() + duration_s
        while (now_s := time.monotonic()) < end_s:
            beat(False)
            positions.append(drives.cycle(now_s, None, speeds).servo_position[winch - 1])
            drives.use_spare_time(now_s)
            time.sleep(max(now_s + _SPOOLING_PERIOD_S - time.monotonic(), 0))
    return float(positions[-1] - positions[0]) * ratio_m


def level(rig: CableRig, emulated: Path | None) -> None:
    """Run each screw to its home switch."""
    steppers = _for_motion(Steppers(rig, emulated))
    with _guarded(rig, emulated) as beat, contextlib.closing(steppers):
        steppers.connect()
        beat(False)
        steppers.cycle(np.zeros(3))
        began_s, started = time.monotonic(), False
        while not (started and steppers.is_homed()):
            beat(time.monotonic() > began_s + _ENABLING_S / 2)
            if not started and time.monotonic() > began_s + _ENABLING_S:
                steppers.start_homing()
                started = True
            if time.monotonic() > began_s + _LEVELLING_S:
                raise FaultError(f"the screws did not find their switches in {_LEVELLING_S:g} s")
        beat(False)
        time.sleep(_ENABLING_S / 2)


def load_cell_readings(rig: CableRig, emulated: Path | None) -> Array:
    """Averaged, in the device's own unit."""
    with contextlib.closing(load_cell_driver(rig, emulated)._patient()) as cells:
        cells.connect()
        return np.mean([cells.read() for _ in range(_AVERAGED_READINGS)], axis=0)


def draw_wire_counts(rig: CableRig, emulated: Path | None) -> list[int]:
    with contextlib.closing(DrawWires(rig, emulated)._patient()) as wires:
        return wires.counts().astype(int).tolist()


def _for_motion(driver: _AnyDriver) -> _AnyDriver:
    """A real device answers on time whatever the computer does. An emulated one shares its load."""
    return driver._patient() if driver.emulated else driver


@contextlib.contextmanager
def _guarded(rig: CableRig, emulated: Path | None) -> Iterator[Callable[[bool], None]]:
    """A function to call at every cycle: it feeds the watchdog, and obeys the emergency stop."""
    with contextlib.closing(_for_motion(SafetyIo(rig, emulated))) as module:

        def beat(release_brake: bool) -> None:
            if module.read().emergency_stop:
                raise FaultError("the emergency stop is pressed")
            module.write(alive=True, release_brake=release_brake)

        yield beat
