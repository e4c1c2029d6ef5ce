"""Signs that an instrument reached the end of its range."""

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats.file import File

_FULL_24_BITS = 2**23
_NEARLY_FULL = (0.95, 1.001)  # a digitiser's filter rounds the flat top off
_FEWEST_LEVELS = 100  # with fewer, rounding makes flat tops too
_FEWEST_PEAKS = 2
_MOST_REPEATS = 0.1
_SHOULDER = 0.15  # of the swing
_REMEDY = "so the record is clipped, and the true motion was stronger"


def note_clipped_counts(file: File, name: str, counts: Array) -> None:
    if _NEARLY_FULL[0] < np.abs(counts).max() / _FULL_24_BITS < _NEARLY_FULL[1]:
        file._doubt(f"the counts of '{name}' reach the 24-bit limit, {_REMEDY}")
    else:
        note_flat_tops(file, name, counts)


def note_flat_tops(file: File, name: str, values: Array) -> None:
    """Several peaks end level at the very same value, which rounding would not explain."""
    if np.unique(values).size < _FEWEST_LEVELS:
        return
    middle = np.median(values)
    for swing in (values - middle, middle - values):
        is_top = swing == swing.max()
        tops = int(np.count_nonzero(is_top))
        peaks = int(np.count_nonzero(is_top[1:] & ~is_top[:-1]))
        shoulders = int(np.count_nonzero(swing > (1 - _SHOULDER) * swing.max())) - tops
        # A coarse digitiser levels the lesser peaks too.
        lesser = swing[(swing > swing.max() / 2) & ~is_top]
        is_coarse = np.count_nonzero(np.diff(lesser) == 0) > _MOST_REPEATS * lesser.size
        if swing.max() > 0 and _FEWEST_PEAKS <= peaks < tops >= shoulders and not is_coarse:
            file._doubt(f"{peaks} peaks of '{name}' are cut level, {_REMEDY}")
            return
