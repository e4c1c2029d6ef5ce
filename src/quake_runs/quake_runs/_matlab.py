"""Results as a MATLAB file."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_LONGEST_NAME = 63


def write_mat(path: Path, results: Mapping[str, Any]) -> None:
    """Each key becomes a variable. Mappings and dataclasses become structs, and None NaN."""
    from scipy.io import savemat  # slow to import

    savemat(path, _plain(results), long_field_names=True, do_compression=True, oned_as="column")


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {_identifier(key): _plain(each) for key, each in value.items()}
    if not isinstance(value, list | tuple):
        return np.nan if value is None else value
    items = [_plain(each) for each in value]
    if all(isinstance(item, int | float) for item in items):
        return np.array(items, dtype=float)
    cells = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        cells[index] = item
    return cells


def _identifier(key: str) -> str:
    """As MATLAB's `makeValidName` has it: "0.2" becomes x0_2."""
    name = re.sub(r"\W", "_", key, flags=re.ASCII)
    return (name if name[:1].isalpha() else f"x{name}")[:_LONGEST_NAME]
