"""`quake compare`: the fidelity of any table, from two logs."""

from typing import Any

from quake_description._version import software_version
from quake_runs import _output
from quake_runs._report import compare_page
from quake_runs._run_file import concluded_info
from quake_runs._studies.logs import LogRequest, Result, sources, write_folder
from quake_seismic._comparison import Comparison, compare, spectra
from quake_seismic.fidelity import CORNER_HZ


def study(request: LogRequest) -> Result:
    """Raises `InputError`, and then writes nothing."""
    target, achieved = logs = request.read()
    low_hz, corner_hz = request.band_hz or _band_of_a_run_hz(request) or (0.0, CORNER_HZ)
    found = compare(
        target,
        achieved,
        corner_hz,
        window_s=request.window_s,
        separate_clocks=request.separate_clocks,
    )
    responses = spectra(found, low_hz)
    data = _figures(found) | vars(responses) | {"notes": found.notes, "sources": sources(logs)}
    lines = [*found.notes, compare_page.headline(found)]
    if request.out:
        title = f"{achieved.name} against {target.name}"
        texts = {
            "metrics.json": _output.as_json(data) + "\n",
            "report.html": compare_page.render(title, found, responses, data["sources"]),
        }
        motion = {
            "t_s": found.times_s,
            "target_m_s2": found.target,
            "achieved_m_s2": found.achieved,
        }
        mat = {"metrics": data, "motion": motion} if request.mat else None
        lines.append(write_folder(request.out, texts, mat))
    return Result(data, lines)


def _band_of_a_run_hz(request: LogRequest) -> tuple[float, float] | None:
    """So that a run's folder is judged as its own report judges it."""
    folder = request.paths["target"]
    info = concluded_info(folder) if (folder / "run.json").is_file() else None
    return info.source.band_hz if info else None


def _figures(found: Comparison) -> dict[str, Any]:
    return {
        "format_version": 1,
        "software": software_version(),
        "error": found.before_lag.error,
        "lag_s": found.lag_s,
        "error_after_lag": found.after_lag.error,
        "shared_clock": found.shared_clock,
        "corner_hz": found.corner_hz,
        "correlation": found.correlation,
        "gain": found.gain,
        "overlap_s": found.times_s[[0, -1]].tolist(),
        "coverage": found.coverage,
        "step_s": found.step_s,
        "axes": found.axes,
        "reversed_axes": found.reversed_axes,
        "offsets_m_s2": found.offsets_m_s2,
        "fidelity": found.before_lag,
        "fidelity_after_lag": found.after_lag,
        "target_peaks_m_s2": found.peaks_m_s2(found.target),
        "achieved_peaks_m_s2": found.peaks_m_s2(found.achieved),
    }
