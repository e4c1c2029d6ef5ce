"""From a recording to its report."""

from collections.abc import Sequence
from pathlib import Path

from quake_description.errors import InputError
from quake_description.harness import Setup
from quake_runs._harness.comparison import compare_with_model, read_gauge
from quake_runs._harness.harness_page import write_report
from quake_runs._harness.recording import GAUGE_FILES, read_recording
from quake_runs._output import new_folder

_FRAMES, _RATIOS = (2, 400), (0.1, 10.0)  # the least and the most, of a sweep
_SIMULATED = "Simulated: the specimen is a finer rod, and the pictures and the gauge are synthetic."


def require_sweep_options(frames: int, rigidity_ratio: float) -> None:
    if not (_FRAMES[0] <= frames <= _FRAMES[1] and _RATIOS[0] <= rigidity_ratio <= _RATIOS[1]):
        raise InputError(
            f"a sweep has {_FRAMES[0]} to {_FRAMES[1]} frames, "
            f"and a ratio of {_RATIOS[0]:g} to {_RATIOS[1]:g}"
        )


def report_sweep(folder: Path, setup: Setup, notes: Sequence[str]) -> list[str]:
    """Of the simulated sweep that was recorded in `folder`."""
    gauge = read_gauge(folder / GAUGE_FILES[0], folder / GAUGE_FILES[1])
    comparison = compare_with_model(setup, read_recording(folder, setup, None), gauge)
    return write_report(folder, comparison, _SIMULATED, notes)


def report_bag(
    bag: Path, out: Path, setup: Setup, calibration: Path | None, gauges: Sequence[Path | None]
) -> list[str]:
    """`gauges` are the files with and without the harness, either of which may be None."""
    with_harness, without_harness = gauges
    if without_harness and not with_harness:
        raise InputError("--without-harness needs --with-harness too")
    gauge = read_gauge(with_harness, without_harness) if with_harness else None
    recording = read_recording(bag, setup, calibration)
    comparison = compare_with_model(setup, recording, gauge)
    notes = list(recording.notes)
    if with_harness and not without_harness:
        notes.append("The gauge's force includes friction")
    return write_report(new_folder(out), comparison, f"From {bag.absolute().name}.", notes)
