"""Three components side by side, as JMA and older AFAD files have them."""

from quake_description.arrays import Array
from quake_seismic.formats.file import File


def read_triples(file: File, first: int) -> Array:
    """The rows of three values from line `first` to the end."""
    return file._columns(first, 3)
