"""What the studies of two logs share: the request, and the folder of results."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from quake_description.errors import InputError
from quake_runs import _output
from quake_runs._matlab import write_mat
from quake_seismic._logs import Logged, LogOptions, read_log

_BAND_TOPS_HZ = (0.1, 1000.0)


class Result(NamedTuple):
    """For a program, and for a person."""

    data: dict[str, Any]
    lines: list[str]


@dataclass(frozen=True)
class LogRequest:
    """`paths` and `own` are by role. Making one raises `InputError` if it cannot be met."""

    paths: Mapping[str, Path]
    own: Mapping[str, LogOptions]
    shared: LogOptions
    band_hz: tuple[float, float] | None = None
    window_s: tuple[float, float] | None = None
    separate_clocks: bool = False
    out: Path | None = None
    mat: bool = False

    def __post_init__(self) -> None:
        if self.out:
            _output.require_free(self.out)
        elif self.mat:
            raise InputError("--mat needs a folder to write in. Give --out")
        if self.band_hz:
            (low_hz, high_hz), (least_hz, most_hz) = self.band_hz, _BAND_TOPS_HZ
            if not (0 <= low_hz < high_hz and least_hz <= high_hz <= most_hz):
                raise InputError(
                    f"--band {low_hz:g} {high_hz:g}: LOW must be from 0 to below HIGH, and HIGH "
                    f"from {least_hz:g} to {most_hz:g} Hz"
                )

    def read(self) -> list[Logged]:
        return [
            read_log(path, role, self.own[role], self.shared) for role, path in self.paths.items()
        ]


def sources(logs: list[Logged]) -> list[str]:
    """How each log was read, and each file's SHA-256."""
    checksums = dict.fromkeys(checksum for log in logs for checksum in log.checksums)
    described = [line for log in logs for line in log.described()]
    return described + [f"{name}: SHA-256 {checksum}" for name, checksum in checksums]


def write_folder(folder: Path, texts: Mapping[str, str], mat: Mapping[str, Any] | None) -> str:
    """All the files or none. Returns the line that says where the report is."""
    existed = folder.exists()
    _output.new_folder(folder)
    try:
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        if mat is not None:
            write_mat(folder / "results.mat", mat)
    except BaseException:
        for name in (*texts, "results.mat"):
            (folder / name).unlink(missing_ok=True)
        if not existed:
            folder.rmdir()
        raise
    return f"Report: {folder / 'report.html'}"
