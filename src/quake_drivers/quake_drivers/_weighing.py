"""Calibrating a load cell with a known pull."""

from pathlib import Path

from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_drivers.commissioning import load_cell_readings

_LEAST_SHARE = 0.2  # of what the present factor expects the pull to read
_MOST_PULL_N = 1e6


def newtons_per_unit(rig: CableRig, ports: Path | None, number: int, pull_n: float) -> list[float]:
    """The rig file's factors, with this cell's measured anew. Raises `InputError`."""
    assert rig.devices is not None
    cells, index = rig.devices.load_cells, number - 1
    if not (0 <= index < len(rig.cables) and 0 < pull_n < _MOST_PULL_N):
        raise InputError(f"give a cell from 1 to {len(rig.cables)}, and a positive pull")
    change = load_cell_readings(rig, ports)[index] - cells.zeros[index]
    factors = list(cells.newtons_per_unit)
    if abs(change * factors[index]) < _LEAST_SHARE * pull_n:
        raise InputError(f"load cell {number} reads no pull. Tare it, then hang the weight")
    factors[index] = float(f"{pull_n / change:.6g}")
    return factors
