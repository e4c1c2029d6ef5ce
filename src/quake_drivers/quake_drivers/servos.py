"""Choosing the servo driver for a drive mode."""

from pathlib import Path
from typing import TYPE_CHECKING

from quake_description.cable import CableRig
from quake_description.errors import LimitError
from quake_description.rig import DriveMode

if TYPE_CHECKING:
    from quake_drivers.canopen_servos import CanopenServos
    from quake_drivers.modbus_servos import ModbusServos


def servo_driver(
    rig: CableRig, emulated: Path | None, drive_mode: DriveMode, period_s: float
) -> "ModbusServos | CanopenServos":
    """Modbus for speed mode if the rig has it, and otherwise CANopen. Raises `LimitError`."""
    assert rig.devices is not None
    if drive_mode == "speed" and rig.devices.servos.modbus:
        from quake_drivers.modbus_servos import ModbusServos

        return ModbusServos(rig, emulated, period_s)
    if rig.devices.servos.canopen is None:
        raise LimitError(
            "torque mode needs 'devices.servos.canopen', since Modbus reaches only 20 to 80 Hz. "
            "With 'devices.servos.modbus', use --drive-mode speed"
        )
    from quake_drivers.canopen_servos import CanopenServos

    return CanopenServos(rig, emulated, period_s)
