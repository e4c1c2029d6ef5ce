"""`quake modes`: a specimen's modes, from a run or from two logs."""

import csv
import io
from typing import Any

import numpy as np

from quake_description._version import software_version
from quake_description.errors import InputError
from quake_runs import _output
from quake_runs._report import modes_page, page
from quake_runs._specimen import SpecimenModes, modes_of
from quake_runs._studies.logs import LogRequest, Result, sources, write_folder
from quake_seismic._logs import LogOptions
from quake_seismic._modes import Channel

_CURVES = ("frequency_hz", "gain", "phase_deg", "coherence")


def study(request: LogRequest) -> Result:
    """Raises `InputError`, and then writes nothing, unless the logs show modes or their absence."""
    found, origins = _of_logs(request) if "response" in request.paths else _of_run(request)
    if not found.conclusive:
        raise InputError("\n".join(["no mode can be given.", *found.notes]))
    data = {
        "format_version": 1,
        "software": software_version(),
        "modes": found.modes,
        "notes": found.notes,
        "sources": origins,
    }
    table = _output.table_lines(modes_page.table(found)) if found.modes else ["No mode was found"]
    lines = [*found.notes, *table]
    if request.out:
        drawn = [channel for channel in found.channels if channel.curve]
        title = " and ".join(path.absolute().name for path in request.paths.values())
        sections = [*modes_page.sections(found), page.Section("Sources", items=origins)]
        texts = {
            "metrics.json": _output.as_json(data) + "\n",
            "transfer.csv": _as_csv(drawn),
            "report.html": page.render(title, modes_page.headline(found), sections),
        }
        curves = [{"sensor": c.sensor, "axis": c.axis} | _columns(c) for c in drawn]
        mat = {"metrics": data, "transfer": curves} if request.mat else None
        lines.append(write_folder(request.out, texts, mat))
    return Result(data, lines)


def _of_run(request: LogRequest) -> tuple[SpecimenModes, list[str]]:
    from quake_runs._bags.log import read_run

    path = request.paths["base"]
    if path.is_file() and path.suffix not in (".mcap", ".db3"):
        raise InputError(f"{path}: one log is not enough. Name the base's and the response's")
    log, info = read_run(path)
    found = modes_of(log, request.band_hz, request.window_s)
    if found is None:
        raise InputError(
            f"{path}: the run has no accelerometer on its specimen. Add one to the rig file's "
            "`accelerometers` section and play again, or name two logs: BASE RESPONSE"
        )
    remarks = [*found.remarks]
    if info.outcome != "done":
        remarks.append(f"The run's outcome is '{info.outcome}', so it may be cut short")
    if request.separate_clocks or {request.shared, *request.own.values()} != {LogOptions()}:
        remarks.append("A run states its units, step, axes and clock, so those options are unused")
    where = "Simulated on the twin" if info.simulated or log.truth else "Measured"
    origins = [f"{where}: {info.source.name}, in {path.absolute().name}"]
    return SpecimenModes(found.channels, tuple(remarks)), origins


def _of_logs(request: LogRequest) -> tuple[SpecimenModes, list[str]]:
    from quake_seismic._logged_modes import logged_modes  # SciPy is slow to import

    base, response = logs = request.read()
    channels, notes = logged_modes(
        base,
        response,
        request.band_hz,
        window_s=request.window_s,
        separate_clocks=request.separate_clocks,
    )
    return SpecimenModes(channels, notes), sources(logs)


def _columns(channel: Channel) -> dict[str, Any]:
    curve = channel.curve
    assert curve
    values = curve.frequencies_hz, abs(curve.ratio), np.angle(curve.ratio, True), curve.coherence
    return dict(zip(_CURVES, values, strict=True))


def _as_csv(channels: list[Channel]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["sensor", "axis", *_CURVES])
    for channel in channels:
        # A spreadsheet would run a name that starts like a formula.
        sensor = "'" * (not channel.sensor[:1].isalnum()) + _output.printable(channel.sensor)
        for row in zip(*_columns(channel).values(), strict=True):
            writer.writerow([sensor, channel.axis, *(f"{value:.6g}" for value in row)])
    return text.getvalue()
