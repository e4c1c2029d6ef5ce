"""From the files, folders and archives that a user names to the files of a record."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from quake_description.errors import InputError
from quake_seismic._archives import Unpacker, is_archive, is_hidden
from quake_seismic.formats import _known, _matlab
from quake_seismic.formats.file import File

MAX_BYTES = 64 << 20
MAX_FILES = 100
_MAX_FOLDERS = 200
_FEWEST_ROWS = 5
_ROW = re.compile(r"""^[ \t"';,|]*[-+]?[.,]?\d[-+.,;:|TZE\d \t"']*$""", re.MULTILINE)


def gathered(named: list[Path], dt_s: float | None) -> list[File]:
    """Raises `InputError`."""
    gatherer = _Gatherer(named[0], dt_s)
    try:
        for path in named:
            gatherer.add(path)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    files = list(gatherer.files.values())
    for file in files:
        file.companions = files
    return files


def exists(path: Path) -> bool:
    """On the disk, or perhaps in an archive."""
    return path.exists() or any(parent.is_file() for parent in path.parents)


class _Gatherer:
    """What lies under a folder that has a record is not part of it, such as its runs."""

    def __init__(self, first: Path, dt_s: float | None) -> None:
        self.files: dict[Path, File] = {}
        self._first = first
        self._dt_s = dt_s
        self._unpacker = Unpacker()
        self._folders = 0

    def add(self, path: Path) -> None:
        if path.is_dir():
            self._add_folder(path)
        elif path.is_file():
            self._add_unpacked(self._loaded([path])[0])
        else:
            self._add_from_archive(path)

    def _add_folder(self, folder: Path) -> None:
        self._folders += 1
        if self._folders > _MAX_FOLDERS:
            raise InputError(f"{self._first}: has over {_MAX_FOLDERS} folders. Name one record's")
        entries = sorted(path for path in folder.iterdir() if not is_hidden(path.name))
        files = self._loaded([path for path in entries if path.is_file()])
        archives = [file for file in files if is_archive(file.content)]
        plain = [file for file in files if not is_archive(file.content)]
        folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
        self._keep(plain)
        if record := next(filter(_is_a_record, plain), None):
            _note_unopened(record, [*(file.path for file in archives), *folders])
            return
        for file in archives:
            self._add_unpacked(file)
        for path in folders:
            self._add_folder(path)

    def _add_from_archive(self, path: Path) -> None:
        """Such as `download.zip/RSN6_*`."""
        archive = next((parent for parent in path.parents if parent.is_file()), None)
        if archive is None or not is_archive((file := self._loaded([archive])[0]).content):
            raise InputError(f"{path}: no such file, folder or motion. See `quake list`")
        members = list(self._members(file))
        patterns = str(path), f"{path}/*"
        chosen = [
            member
            for member in members
            if member.path.is_relative_to(path)
            or any(fnmatch(str(member.path), p) for p in patterns)
        ]
        if not chosen:
            names = dict.fromkeys(member.path.parts[len(archive.parts) :][:1] for member in members)
            listed = ", ".join("".join(name) for name in names)[:400]
            raise InputError(f"{path}: not in the archive, which has {listed or 'nothing'}")
        self._keep_the_uppermost(chosen)

    def _add_unpacked(self, file: File) -> None:
        self._keep_the_uppermost(list(self._members(file)))

    def _members(self, file: File) -> Iterator[File]:
        for path, content in self._unpacker.members(file.path, file.content):
            yield File(path, content, self._dt_s)

    def _keep_the_uppermost(self, members: list[File]) -> None:
        records = {file.path.parent: file for file in members if _is_a_record(file)}
        kept = []
        for file in sorted(members, key=lambda member: member.path):
            above = next((path for path in file.path.parents[1:] if path in records), None)
            if above is None:
                kept.append(file)
            else:
                _note_unopened(records[above], [Path(file.path.relative_to(above).parts[0])])
        self._keep(kept)

    def _loaded(self, paths: list[Path]) -> list[File]:
        self._require_room(len(paths), sum(path.stat().st_size for path in paths))
        return [File(path, path.read_bytes(), self._dt_s) for path in paths]

    def _keep(self, files: list[File]) -> None:
        self.files |= {file.path: file for file in files}
        self._require_room(len(self.files), sum(len(file.content) for file in self.files.values()))

    def _require_room(self, count: int, size: int) -> None:
        if count > MAX_FILES or size > MAX_BYTES:
            raise InputError(
                f"{self._first}: {size / 2**20:.0f} MiB in {count} file(s) is over the limit of "
                f"{MAX_BYTES >> 20} MiB or {MAX_FILES} files. Name one record's files only; in an "
                "archive, as ARCHIVE/NAME*"
            )


def _is_a_record(file: File) -> bool:
    """At a glance."""
    if _known.is_of_a_network(file) or _matlab.detects(file) or file.content.startswith(b"PK"):
        return True
    return "SPECTR" not in file.head and len(_ROW.findall(file.head[:4000])) >= _FEWEST_ROWS


def _note_unopened(record: File, paths: list[Path]) -> None:
    record.notes += [f"{path.name}: not opened, as a record lies beside it" for path in paths[:5]]
