"""Named columns of numbers from a table, read as forgivingly as a record."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic.formats.file import File
from quake_seismic.formats.grid import read_grid

MAX_BYTES = 64 << 20


def read_columns(path: Path, required: Sequence[str]) -> dict[str, Array]:
    """Every titled column. `Load (N)` counts as `load_n`. Raises `InputError`."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: no such file, or over the limit of {MAX_BYTES >> 20} MiB")
    file = File(path, path.read_bytes())
    grid = read_grid(file)
    rows = [list(map(_as_name, row)) for row in grid.header]
    titles = next((row for row in reversed(rows) if set(required) <= set(row)), None)
    if titles is None or len(set(titles)) < len(titles):
        raise file.error(f"needs one column with each of these titles: {', '.join(required)}")
    for line, row in zip(grid.lines, grid.rows, strict=True):
        if len(row) != len(titles) or not np.abs(row).max() < 1e12:
            raise file.error(f"expected {len(titles)} values, each under 1e12", line)
    return dict(zip(titles, np.array(grid.rows).T, strict=True))


def _as_name(title: str) -> str:
    return re.sub(r"[\W_]+", "_", title.lower()).strip("_")
