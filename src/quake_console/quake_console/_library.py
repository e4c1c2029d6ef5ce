"""The console's files: uploaded records, and past runs. A page names them, never their paths."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from aiohttp import BodyPartReader

from quake_control.plan import Request
from quake_description.errors import InputError
from quake_description.schema import Section, validate
from quake_seismic.builtin import DESCRIPTIONS
from quake_seismic.reading import MAX_BYTES, MAX_FILES
from quake_seismic.sources import SourceOptions

_RUNS_SHOWN = 50
_UPLOADED = "upload:"


class Choice(Section):
    """What the page asks to see or play."""

    source: str
    scale: float = 1.0
    fit: bool = False
    floor: int | None = None
    storeys: int | None = None
    units: str | None = None
    dt_s: float | None = None
    occupant: Literal["standing", "seated", "specimen"] = "seated"


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._uploads = self.folder / "uploads"
        self._uploads.mkdir(parents=True, exist_ok=True)

    def sources(self) -> list[dict[str, str]]:
        listed = [{"id": name, "label": name, "about": text} for name, text in DESCRIPTIONS.items()]
        for key, files in self._uploaded().items():
            listed.append(
                {"id": key, "label": ", ".join(f.name for f in files), "about": "uploaded"}
            )
        return listed

    def request(self, asked: object) -> tuple[Request, Choice]:
        """Raises `InputError`."""
        choice = validate(Choice, asked if isinstance(asked, Mapping) else {}, "the request")
        known = self._uploaded() | {name: [name] for name in DESCRIPTIONS}
        if choice.source not in known:
            raise InputError("no such record: choose or upload one")
        options = SourceOptions(**choice.model_dump(include={"floor", "storeys", "units", "dt_s"}))
        sources = tuple(map(str, known[choice.source]))
        return Request(sources, choice.scale, "scale" if choice.fit else None, options), choice

    async def upload(self, parts: AsyncIterator[Any]) -> str:
        """Keep the files of one record together, and return its id. Raises `InputError`."""
        folder, size = self._new_folder(self._uploads), 0
        try:
            async for part in parts:
                if not isinstance(part, BodyPartReader) or not part.filename:
                    continue
                name = re.sub(r"^\.|[/\\\x00-\x1f]", "_", part.filename)
                path = folder / name.encode(errors="replace")[:200].decode(errors="ignore")
                if path.exists() or len(list(folder.iterdir())) >= MAX_FILES:
                    raise InputError(f"a record is at most {MAX_FILES} files, each of its own name")
                with path.open("xb") as file:
                    while chunk := await part.read_chunk(1 << 16):
                        if (size := size + file.write(chunk)) > MAX_BYTES:
                            raise InputError(f"the upload is over {MAX_BYTES >> 20} MiB")
            if not size:
                raise InputError("the upload is empty")
        except BaseException:
            shutil.rmtree(folder)
            raise
        return _UPLOADED + folder.name

    def new_run(self) -> Path:
        return self._new_folder(self.folder)

    @contextlib.contextmanager
    def _run_folder(self) -> Iterator[Path]:
        """A `new_run`, which is taken away again if nothing is left in it."""
        folder = self.new_run()
        try:
            yield folder
        finally:
            if not any(folder.iterdir()):
                folder.rmdir()

    def runs(self) -> list[dict[str, Any]]:
        """Newest first. A folder that is not a whole run is left out."""
        found = []
        reports = sorted(self.folder.glob("*/report.html"), key=lambda p: -p.stat().st_mtime)
        for report in reports[:_RUNS_SHOWN]:
            try:
                info, metrics = (
                    json.loads((report.parent / name).read_bytes())
                    for name in ("run.json", "metrics.json")
                )
                found.append(
                    {"id": report.parent.name, "name": info["source"]["name"]}
                    | {"at": f"{datetime.fromtimestamp(report.stat().st_mtime):%Y-%m-%d %H:%M}"}
                    | {key: metrics[key] for key in ("outcome", "fidelity_error", "simulated")}
                )
            except (OSError, ValueError, KeyError, TypeError):
                continue
        return found

    def report(self, run: str) -> Path | None:
        return next((p for p in self.folder.glob("*/report.html") if p.parent.name == run), None)

    def _uploaded(self) -> dict[str, list[Any]]:
        folders = sorted(path for path in self._uploads.iterdir() if path.is_dir())
        return {_UPLOADED + folder.name: sorted(folder.iterdir()) for folder in folders}

    @staticmethod
    def _new_folder(parent: Path) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d-%H%M%S}-", dir=parent))
        folder.chmod(0o755)
        return folder
