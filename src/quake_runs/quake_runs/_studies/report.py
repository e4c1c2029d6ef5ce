"""The report of runs that are over."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from quake_description.options import RunOptions
from quake_runs import _output
from quake_runs._bags.log import read_run
from quake_runs._qualification import with_sheet
from quake_runs._report.page import percent
from quake_runs._report.run_tables import verdict_word
from quake_runs._run_folder import write_comparison
from quake_runs._terminal import conclude


def write_report(
    paths: Sequence[Path], out: Path, fallback: RunOptions, sheet: Sequence[Any], *, mat: bool
) -> None:
    """`sheet` holds the arguments of `with_sheet`. Raises `InputError`, with nothing written."""
    read = (read_run(path, fallback) for path in paths)
    runs = [(log, with_sheet(info, *sheet)) for log, info in read]
    folder = _output.new_folder(out)
    if len(runs) == 1:
        _output.print_lines(runs[0][1].source.notes)
        conclude(folder, *runs[0], mat=mat)
        return
    rows = [["Run", "Outcome", "Error", "Verdict", "Strongest mode"]]
    for name, one in write_comparison(folder, list(zip(paths, runs, strict=True)), mat=mat).items():
        mode = f"{one.modes[0].frequency_hz:.3f} Hz" if one.modes else "–"
        rows.append([name, one.outcome, percent(one.fidelity_error), verdict_word(one), mode])
    _output.print_lines([*_output.table_lines(rows), f"Report: {folder / 'report.html'}"])
