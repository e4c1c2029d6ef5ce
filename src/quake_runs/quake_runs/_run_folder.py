"""The folder that a run leaves: `run.json`, `metrics.json`, `motion.csv` and `report.html`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np

from quake_control._outcome import Ending, Outcome
from quake_control.run_info import RunInfo
from quake_description.arrays import Array
from quake_description.errors import FaultError, InputError
from quake_description.loading import parse_rig
from quake_description.log import Log
from quake_runs._matlab import write_mat
from quake_runs._output import as_json
from quake_runs._report.run_page import run_page
from quake_runs._report.series_page import comparison_page
from quake_runs._run_file import write_info as write_info
from quake_runs._specimen import modes_of
from quake_runs.metrics import Metrics, _harness_of, measure_run

_ROWS_AT_ONCE = 20_000
_RECORDER_FAILED = "the recorder node failed"


def read_back(folder: Path, info: RunInfo) -> tuple[Log, RunInfo]:
    """What a run's recorder left. A run that was played whole, but not recorded whole, is a fault.

    If it left nothing, it raises `KeyboardInterrupt` for a stopped run, or else `FaultError`.
    """
    from quake_runs._bags.log import read_run

    try:
        log, recorded = read_run(folder)
    except (InputError, OSError) as error:
        if info.outcome == Ending.STOPPED:
            raise KeyboardInterrupt from None
        if info.outcome == Ending.DONE:
            info = Outcome(Ending.FAULT, f"{_RECORDER_FAILED}: {error}").written_into(info)
            with contextlib.suppress(OSError):
                write_info(folder, info)
        raise FaultError(info.message) from None
    if recorded.outcome == Ending.FAULT and recorded.message.startswith(info.message):
        info = Outcome.of(recorded).written_into(info)  # the rider may have felt too much
    elif info.outcome == Ending.DONE and recorded.outcome != Ending.DONE:
        info = Outcome(Ending.FAULT, f"{_RECORDER_FAILED}; {recorded.message}").written_into(info)
    elif recorded.message.startswith(info.message):
        info = info.model_copy(update={"message": recorded.message})
    return log, info.model_copy(update={"source": recorded.source})


def write_results(folder: Path, log: Log, info: RunInfo) -> Metrics:
    """Everything but the bag. If a run with a fault cannot be written, it raises `FaultError`."""
    found, harness = modes_of(log), _harness_of(log, info)
    metrics = measure_run(log, info, found, harness)
    try:
        write_info(folder, info)
        _write_motion(folder / "motion.csv", _columns(log, info))
        (folder / "metrics.json").write_text(as_json(metrics) + "\n", encoding="utf-8")
        text = run_page(log, info, metrics, found, harness)
        (folder / "report.html").write_text(text, encoding="utf-8")
    except OSError as error:
        if info.outcome != Ending.FAULT:
            raise
        raise FaultError(f"{info.message}; no report was written: {error.strerror}") from None
    return metrics


def write_comparison(
    folder: Path, runs: Sequence[tuple[Path, tuple[Log, RunInfo]]], *, mat: bool = False
) -> dict[str, Metrics]:
    """The metrics and the report of several runs, each with the path that it was read from.

    The page numbers them, and the files letter them, since a MATLAB name cannot be a number.
    """
    numbered, found, lettered = {}, {}, {}
    for index, (path, (log, info)) in enumerate(runs):
        name = f"{index + 1}: {path.absolute().name}"
        found[name] = modes_of(log)
        metrics = measure_run(log, info, found[name])
        numbered[name] = log, info, metrics
        lettered[f"{_letters(index)}: {path.absolute().name}"] = metrics
    (folder / "metrics.json").write_text(as_json(lettered) + "\n", encoding="utf-8")
    (folder / "report.html").write_text(comparison_page(numbered, found), encoding="utf-8")
    if mat:
        results = {_letters(index): _results(*run) for index, run in enumerate(numbered.values())}
        write_mat(folder / "results.mat", results)
    return {name: metrics for name, (_, _, metrics) in numbered.items()}


def _export(folder: Path, log: Log, info: RunInfo, metrics: Metrics) -> None:
    write_mat(folder / "results.mat", _results(log, info, metrics))


def _results(log: Log, info: RunInfo, metrics: Metrics) -> dict[str, Any]:
    """The columns of `motion.csv`, then the two JSON files."""
    return _columns(log, info) | {"metrics": metrics, "run": info.model_dump(mode="json")}


def _letters(index: int) -> str:
    """A to Z, then AA."""
    lap, place = divmod(index, len(ascii_uppercase))
    return (_letters(lap - 1) if lap else "") + ascii_uppercase[place]


def _columns(log: Log, info: RunInfo) -> dict[str, Array]:
    turns = parse_rig(info.rig, "the run's rig").has_rotations
    columns: dict[str, Array] = {"t_s": np.arange(len(log)) * log.tick_s}
    signals: dict[str, Any] = {"target": log.target, "measured": log.measured, "true": log.truth}
    present = {name: signal for name, signal in signals.items() if signal is not None}
    for index, axis in enumerate("xyz"):
        for name, signal in present.items():
            columns[f"{name}_{axis}_m"] = signal.pose[:, index]
            columns[f"{name}_a{axis}_m_s2"] = signal.acceleration[:, index]
    for index, tension_n in enumerate(log.readings.tensions_n.T):
        columns[f"tension_{index + 1}_n"] = tension_n
    for index, axis in enumerate(("roll", "pitch", "yaw"), 3):
        for name, signal in present.items():
            if turns or (name, axis) == ("true", "yaw"):
                columns[f"{name}_{axis}_rad"] = signal.pose[:, index]
    for name, acceleration in log.accelerometers.items():
        for index, axis in enumerate("xyz"):
            columns[f"{name}_a{axis}_m_s2"] = acceleration[:, index]
    return columns


def _write_motion(path: Path, columns: dict[str, Array]) -> None:
    with path.open("w", encoding="ascii") as file:
        file.write(",".join(columns) + "\n")
        for start in range(0, len(columns["t_s"]), _ROWS_AT_ONCE):
            rows = np.column_stack([c[start : start + _ROWS_AT_ONCE] for c in columns.values()])
            np.savetxt(file, rows + 0.0, fmt="%.9g", delimiter=",")
