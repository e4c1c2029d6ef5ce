"""The console's slow work. It runs in a process of its own, so that Stop never waits for it."""

import base64
import io
from pathlib import Path
from typing import Any

from quake_console import _preview
from quake_console._library import playlist_among
from quake_console._preview import Examined
from quake_console._words import ENGLISH, words_in
from quake_control.plan import Request, _info, make_motion, make_plan
from quake_control.run_info import MotionInfo, RunInfo
from quake_description import _problems
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_runs._background import begin as begin
from quake_runs._studies.verdict import Verdict
from quake_seismic._feeling import kept
from quake_seismic.measures import Summary, summarise
from quake_seismic.motion import Motion
from quake_seismic.reading import read

_AXIS_COLOURS = {"x": "#1f77d0", "y": "#d98a00", "z": "#2a9d5c"}
_LOST_COLOUR = "#c9ced4"
_MENDED_ON_THE_PAGE = ("unit_missing", "step_missing")


def begin_early() -> None:
    """Loads this module in the worker before anyone waits for it."""


def examine(request: Request, options: RunOptions) -> Examined:
    motion = make_motion(request, options)
    summary = summarise(motion.acceleration[:, :3], motion.dt_s)
    info, verdict = _info(MotionInfo.of(motion), options), Verdict.on(motion, options)
    picture = _picture(motion, summary)
    is_doubted = motion.original is not None and motion.original._is_doubted
    return Examined(request, info, verdict, kept(motion), summary.intensities, picture, is_doubted)


def preview(request: Request, options: RunOptions) -> dict[str, Any]:
    return _preview.as_data(examine(request, options), words_in(ENGLISH))


def require_readable(files: list[Path]) -> None:
    """Raises `InputError` unless they are a playlist or a record. Its unit and step may wait."""
    try:
        if not playlist_among(files):
            read(files)
    except InputError as error:
        if _problems._code_and_data(error)[0] not in _MENDED_ON_THE_PAGE:
            raise


def planned(request: Request, options: RunOptions) -> RunInfo:
    return make_plan(request, options).info


def finish_run(folder: Path) -> None:
    from quake_runs import _run_folder
    from quake_runs._bags.log import read_run

    _run_folder.write_results(folder, *read_run(folder))


def _picture(motion: Motion, summary: Summary) -> str:
    """Its labels are symbols, so that it serves every language."""
    from quake_runs._report import page

    figure, grid = page.panels(3, row_in=1.3)
    figure.set_figwidth(6.4)
    fast, slow, spectrum = grid[:, 0]
    unsized = (
        motion.acceleration[:, :3] / motion.scale if motion.unsized is None else motion.unsized
    )
    for column in unsized.T:
        page.trace(fast, motion.dt_s, column, color=_LOST_COLOUR)
    for index, (axis, colour) in enumerate(_AXIS_COLOURS.items()):
        page.trace(fast, motion.dt_s, motion.acceleration[:, index], color=colour, label=axis)
        page.trace(slow, motion.dt_s, 1000 * motion.pose[:, index], color=colour)
        if axis in summary.psa_m_s2:
            spectrum.semilogx(summary.periods_s, summary.psa_m_s2[axis], color=colour)
    fast.set_ylabel("m/s²")
    slow.set(ylabel="mm", xlabel="t, s")
    spectrum.set(ylabel="PSA, m/s²", xlabel="T, s")
    spectrum.xaxis.set_major_formatter("{x:g}")
    page.legend(figure)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
