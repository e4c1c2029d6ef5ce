"""MATLAB files up to version 7. The longest arrays are a table's columns, under their names."""

import io
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from quake_description.arrays import Array
from quake_seismic.formats import table
from quake_seismic.formats.file import File, NotARecordError, Trace
from quake_seismic.formats.grid import Grid

NAME = "MATLAB"
_MAX_UNPACKED_BYTES = 64 << 20
_MAX_VALUES = _MAX_UNPACKED_BYTES // 8
_HEADER_BYTES = 128
_COMPRESSED = 15
_STEP = r"dt|delta_?t?|time_?step"
_RATE = r"fs|sampl\w*_?(rate|freq\w*)"


def detects(file: File) -> bool:
    return file.content.startswith(b"MATLAB 5")


def read(file: File) -> list[Trace]:
    arrays: dict[str, Array] = {}
    stated = []
    for name, value in _flattened(_variables(file)):
        word = name.rpartition(".")[2].lower()
        if isinstance(value, str) and word in ("unit", "units"):
            stated.append([f"units: {value}"])
        elif _is_real(value) and np.size(value) == 1:
            label = "dt" if re.fullmatch(_STEP, word) else "fs" if re.fullmatch(_RATE, word) else ""
            stated += [[f"{label} = {float(value)!r}"]] if label else []
        elif _is_real(value) and 0 < np.ndim(value) <= 2 and np.size(value):
            rows = np.atleast_2d(value)
            arrays[name] = rows if len(rows) > rows.shape[1] else rows.T
    if not arrays:
        raise NotARecordError(f"{file.path}: this MATLAB file has no array of numbers")
    if sum(array.size for array in arrays.values()) > _MAX_VALUES:
        raise file.error(f"is over the limit of {_MAX_VALUES} values. Save the record alone")
    titles, columns = _longest(file, arrays)
    return table._of_grid(file, Grid([*stated, titles], columns.tolist(), [0] * len(columns)))


def _is_real(value: object) -> bool:
    return isinstance(value, int | float | np.ndarray) and np.asarray(value).dtype.kind in "iuf"


def _variables(file: File) -> Mapping[str, Any]:
    from scipy.io import loadmat  # slow to import

    _require_small(file)
    try:
        with warnings.catch_warnings(action="ignore"):
            variables: Mapping[str, Any] = loadmat(io.BytesIO(file.content), simplify_cells=True)
    except Exception as error:  # scipy raises many kinds for a damaged file
        raise file.error(f"a damaged MATLAB file: {str(error)[:200]}") from None
    return variables


def _require_small(file: File) -> None:
    """Each variable is compressed on its own, and loadmat would unpack any size."""
    content, at, left = file.content, _HEADER_BYTES, _MAX_UNPACKED_BYTES
    endian: Literal["little", "big"] = "little" if content[at - 2 : at] == b"IM" else "big"
    while at < len(content):
        kind, size = (int.from_bytes(content[i : i + 4], endian) for i in (at, at + 4))
        if not size:
            break
        if kind == _COMPRESSED:
            try:
                left -= len(zlib.decompressobj().decompress(content[at + 8 : at + 8 + size], left))
            except zlib.error as error:
                raise file.error(f"a damaged MATLAB file: {error}") from None
        if left <= 0:
            raise file.error(f"unpacks to over the limit of {_MAX_UNPACKED_BYTES >> 20} MiB")
        at += 8 + size


def _flattened(variables: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{within}{name}.")
        elif not name.startswith("__"):
            yield within + name, value


def _longest(file: File, arrays: dict[str, Array]) -> tuple[list[str], Array]:
    """Their titles and their columns."""
    length = max(map(len, arrays.values()))
    kept = {name: array for name, array in arrays.items() if len(array) == length}
    if shorter := [name for name in arrays if name not in kept]:
        file.note(f"shorter arrays were left out: {', '.join(shorter)[:200]}")
    fields = [name.rpartition(".")[2] for name in kept]
    titles = []
    for name, field, array in zip(kept, fields, kept.values(), strict=True):
        title, width = field if fields.count(field) == 1 else name, array.shape[1]
        stem = title if len(kept) > 1 else "column"
        titles += [title] if width == 1 else [f"{stem} {n + 1}" for n in range(width)]
        if not np.isfinite(array).all():
            raise file.error(f"'{name}' has a value that is not a finite number")
    return titles, np.hstack(list(kept.values())).astype(float)
