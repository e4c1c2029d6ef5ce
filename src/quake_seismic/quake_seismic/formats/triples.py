"""Three components side by side, as JMA and older AFAD files have them."""

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats.file import File


def read_triples(file: File, first: int) -> Array:
    """The rows of three values from line `first` to the end."""
    rows = []
    for index in range(first, len(file.lines)):
        file.lines[index] = file.lines[index].replace(",", " ")
        row = file.values(range(index, index + 1))
        if row.size == 3:
            rows.append(row)
        elif row.size:
            raise file.error(f"expected 3 values, but found {row.size}", index)
    return np.array(rows).reshape(-1, 3)
