"""What a terminal shows of a run, and how its Ctrl-C stops one."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from quake_control._outcome import Outcome
from quake_control.run_info import RunInfo
from quake_description.log import Log
from quake_runs._interrupts import interrupts_calling
from quake_runs._output import printable
from quake_runs._report.page import percent
from quake_runs._report.run_tables import verdict_sentence
from quake_runs._run_folder import _export, write_results
from quake_runs._sequence import Progress
from quake_runs.metrics import Metrics
from quake_seismic._feeling import in_both_scales
from quake_seismic.fidelity import CORNER_HZ
from quake_seismic.motion import Motion

_BAR = "{desc} {percentage:3.0f}% |{bar}| {n:.1f} of {total:.1f} s"
_LAST_REPORT_S = 1.5  # before the end: a motion that got this far is shown as whole


@contextlib.contextmanager
def progress_bar(motion: Motion) -> Iterator[Progress]:
    """A function that moves the bar, and says whether a signal has asked for a stop."""
    signalled: list[bool] = []
    total_s = motion.duration_s
    name = printable(motion.name)[:40]
    interval_s = 0.1 if sys.stderr.isatty() else 5.0
    with (
        interrupts_calling(lambda: signalled.append(True)),
        tqdm(total=total_s, desc=name, bar_format=_BAR, mininterval=interval_s) as bar,
    ):

        def advance(elapsed_s: float) -> bool:
            bar.update(max(min(elapsed_s, total_s) - bar.n, 0))
            return bool(signalled)

        yield advance
        if bar.n > total_s - _LAST_REPORT_S and not signalled:
            advance(total_s)


def conclude(folder: Path, log: Log, info: RunInfo, *, mat: bool = False) -> int:
    """Write the results, say how the run went, and return the exit status."""
    metrics = write_results(folder, log, info)
    if mat:
        _export(folder, log, info, metrics)
    print(printable(summary(info, metrics)))
    print(f"Report: {folder / 'report.html'}")
    return Outcome.of(info).exit_status


def summary(info: RunInfo, metrics: Metrics) -> str:
    cause = f": {info.message}" if info.message else ""
    label = "Fidelity error (simulated)" if metrics.simulated else "Fidelity error"
    corner_hz = metrics.fidelity_corner_hz
    below = "" if corner_hz == CORNER_HZ else f" below {corner_hz:g} Hz"
    verdict = f"\nVerdict: {verdict_sentence(metrics)}" if metrics.verdict else ""
    weighed = (
        "" if (kg := info.weighed_payload_kg) is None else f"\nPayload, as weighed: {kg:.0f} kg"
    )
    harness = "".join(f"\n{line}" for line in metrics.harness.lines()) if metrics.harness else ""
    felt = metrics.achieved.intensities
    msk64 = felt.estimated_msk64_below_10_hz or felt.estimated_msk64
    return (
        f"Outcome: {info.outcome}{cause}\n"
        f"{label}: {percent(metrics.fidelity.error)}{below}, "
        f"unfiltered {percent(metrics.fidelity.unfiltered_error)}; "
        f"peak position error {1000 * metrics.peak_position_error_m:.1f} mm\n"
        f"Intensity achieved: {in_both_scales(felt.jma_intensity, msk64)}"
        f"{weighed}{harness}{verdict}"
    )
