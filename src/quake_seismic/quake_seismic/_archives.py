"""Zip, tar and compressed files, unpacked in memory."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from quake_description.errors import InputError
from quake_seismic.formats.grid import _WORKBOOK_PART

_MAX_UNPACKED_BYTES = 256 << 20  # in all, counting an archive in an archive again
_MAX_ENTRIES = 5000
_MAX_NESTING = 5
_TAR_MARK_AT = 257
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)

Member = tuple[Path, bytes]
_Entry = tuple[str, int, Callable[[], Any] | None]  # its name, its stated size, and how to open it


def is_archive(content: bytes) -> bool:
    if content.startswith((b"PK\3\4", b"PK\5\6")):
        return not _is_workbook(content)
    return _is_tar(content) or any(re.match(start, content) for start in _COMPRESSIONS)


def _is_tar(content: bytes) -> bool:
    return content.startswith(b"ustar", _TAR_MARK_AT) and b"\0" in content[:100]


def _is_workbook(content: bytes) -> bool:
    try:
        return _WORKBOOK_PART in zipfile.ZipFile(io.BytesIO(content)).namelist()
    except (*_DAMAGE, ValueError, NotImplementedError):
        return False


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


class Unpacker:
    """Its limits hold for all that it unpacks."""

    def __init__(self) -> None:
        self._bytes_left = _MAX_UNPACKED_BYTES
        self._entries_left = _MAX_ENTRIES

    def members(self, path: Path, content: bytes, nesting: int = 0) -> Iterator[Member]:
        """The files within, as if the archive were a folder. Raises `InputError`."""
        if not is_archive(content):
            yield path, content
            return
        if nesting >= _MAX_NESTING:
            raise InputError(f"{path}: archives are nested over {_MAX_NESTING} deep. Unpack it")
        try:
            for name, size, opened in _entries(content):
                self._spend(path, size, entries=1)
                parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
                if opened and not any(map(is_hidden, parts)):
                    unpacked = opened().read(size or self._bytes_left + 1)
                    self._spend(path, len(unpacked) - size)
                    printable = (re.sub(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]", "?", p) for p in parts)
                    yield from self.members(path.joinpath(*printable), unpacked, nesting + 1)
        except InputError:
            raise
        except RuntimeError:
            raise InputError(
                f"{path}: the archive has a password, or an unusual compression. Unpack it first"
            ) from None
        except (*_DAMAGE, ValueError) as error:
            cause = " ".join(str(error).split())[:100]
            raise InputError(f"{path}: a damaged archive ({cause}). Download it again") from None

    def _spend(self, path: Path, size: int, entries: int = 0) -> None:
        self._bytes_left -= size
        self._entries_left -= entries
        if self._bytes_left < 0 or self._entries_left < 0:
            raise InputError(
                f"{path}: unpacks to over the limit of {_MAX_UNPACKED_BYTES >> 20} MiB or "
                f"{_MAX_ENTRIES} files. Unpack it, and name one record's files"
            )


def _entries(content: bytes) -> Iterator[_Entry]:
    """A file that is only compressed keeps its path, and states no size."""
    packed = io.BytesIO(content)
    if content.startswith(b"PK"):
        zipped = zipfile.ZipFile(packed)
        for info in zipped.infolist():
            opened = partial(zipped.open, info)
            yield info.filename, info.file_size, None if info.is_dir() else opened
    elif _is_tar(content):
        with tarfile.open(fileobj=packed, mode="r:") as tar:
            for member in tar:
                extracted = partial(tar.extractfile, member)
                yield member.name, member.size, extracted if member.isfile() else None
    else:
        start = next(start for start in _COMPRESSIONS if re.match(start, content))
        yield "", 0, partial(_COMPRESSIONS[start], packed)
