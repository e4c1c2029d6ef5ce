"""The report of a series of runs, in the order in which they were named."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from quake_control.run_info import RunInfo
from quake_description.log import Log
from quake_runs._report import modes_page, page, run_charts, run_tables
from quake_runs._report.charts import Chart, Panel
from quake_runs._report.page import Section, percent
from quake_runs._specimen import SpecimenModes, modes_of
from quake_runs.metrics import Metrics, achieved_motion
from quake_seismic.fidelity import low_passed

_RUNS_A_TABLE = 4  # as many as a printed page holds
_RUNS_A_CHART = 6
_LONGEST_LABEL = 16

Runs = Mapping[str, tuple[Log, RunInfo, Metrics]]


def comparison_page(runs: Runs, _found: Mapping[str, SpecimenModes | None] | None = None) -> str:
    metrics = {name: run[2] for name, run in runs.items()}
    verdicts = {name: one.verdict for name, one in metrics.items()}
    summaries = {name: one.achieved for name, one in metrics.items()}
    sheets = [run_tables.sheet(*run[1:]) for run in runs.values()]
    found = _found or {name: modes_of(run[0]) for name, run in runs.items()}
    moved, frequencies = modes_page.series(found)
    sections = [
        _verdict(runs, moved),
        Section("The test", table=_sheet_table(sheets)),
        Section("The runs", table=_runs_table(runs, sheets), items=_notes(runs)),
        *([frequencies] if frequencies else []),
    ]
    if any(verdicts.values()):
        text = "5 % damping. The band is the tolerance."
        sections.append(
            Section("Against the required spectrum", text, figure=run_charts.ratios(verdicts))
        )
    sections += _in_parts(runs, _RUNS_A_TABLE, _results)
    sections += _in_parts(runs, _RUNS_A_CHART, _accelerations)
    sections.append(
        Section("Response spectra", "5 % damping.", figure=run_charts.spectra(summaries))
    )
    sections += _in_parts(runs, _RUNS_A_TABLE, _measures)
    simulated = {one.simulated for one in metrics.values()}
    subtitle = " and ".join("simulated" if each else "measured" for each in sorted(simulated))
    title = "Two runs compared" if len(runs) == 2 else f"{len(runs)} runs compared"
    return page.render(title, f"{subtitle.capitalize()}, in the order named.", sections)


def _verdict(runs: Runs, moved: list[str]) -> Section:
    judged = {name: run[2] for name, run in runs.items() if run[2].verdict}
    passed = [name for name, one in judged.items() if one.verdict and one.verdict.passed]
    unfinished = {name: run for name, run in runs.items() if run[1].outcome != "done"}
    if not judged:
        text, tone = "No spectrum was required.", "plain"
    elif len(passed) == len(judged):
        text, tone = "PASS. Every run that had a required spectrum met it.", "pass"
    elif passed:
        text, tone = f"The required spectrum was met only by {', '.join(passed)}.", "plain"
    else:
        text, tone = "FAIL. No run met its required spectrum.", "fail"
    if unfinished:
        text, tone = f"{text} Not every run was played and recorded whole.", "fail"
    items = [f"{name}: {run_tables.subtitle(*run[1:])}" for name, run in unfinished.items()]
    items += [f"{name}: {run_tables.verdict_sentence(one)}" for name, one in judged.items()]
    return Section("Verdict", text, items=[*items, *moved], tone=tone)


def _sheet_table(sheets: Sequence[dict[str, str]]) -> list[list[str]]:
    """The first and the last date, and each different entry."""
    entries = {key: "; ".join(dict.fromkeys(one[key] for one in sheets)) for key in sheets[0]}
    dates = sorted(one["Date"] for one in sheets)
    entries["Date"] = " to ".join(dict.fromkeys([dates[0], dates[-1]]))
    return [["", ""], *map(list, entries.items())]


def _runs_table(runs: Runs, sheets: Sequence[dict[str, str]]) -> list[list[str]]:
    settings = [
        _settings(info, sheet) for (_, info, _), sheet in zip(runs.values(), sheets, strict=True)
    ]
    shared = set(settings[0]).intersection(*settings)
    rows = [["Run", "Motion", "Target (m/s²)", "Error", "Outcome", "Verdict", "Differs in"]]
    for (name, (_, info, metrics)), own in zip(runs.items(), settings, strict=True):
        peak_m_s2 = max((axis.pga_m_s2 for axis in metrics.target.axes.values()), default=0.0)
        scale = "" if info.source.scale == 1 else f" × {info.source.scale:.3g}"
        rows.append(
            [
                name,
                info.source.name + scale,
                f"{peak_m_s2:.2f}",
                percent(metrics.fidelity.error),
                info.outcome,
                run_tables.verdict_word(metrics),
                "; ".join(setting for setting in own if setting not in shared),
            ]
        )
    return rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows]


def _settings(info: RunInfo, sheet: dict[str, str]) -> list[str]:
    options = {key: info.options.get(key) for key in ("law", "drive_mode", "model", "seed")}
    stated = sheet | options | {"Date": sheet["Date"].partition(",")[0]}
    settings = [f"{key.lower()} {value}" for key, value in stated.items() if value is not None]
    return settings + [f"twin {pair}" for pair in info.options.get("twin", ())]


def _notes(runs: Runs) -> list[str]:
    """A shell lists names in the order of the alphabet, where "after" comes before "before"."""
    try:
        dates = [datetime.fromisoformat(info.date).timestamp() for _, info, _ in runs.values()]
    except ValueError:
        return []
    note = "These are not in the order in which they were played. Changes are from the first named."
    return [] if dates == sorted(dates) else [note]


def _in_parts(runs: Runs, size: int, section: Callable[[Runs, str], Section]) -> list[Section]:
    names = list(runs)
    size = math.ceil(len(names) / math.ceil(len(names) / size))  # as even as can be
    return [
        section({name: runs[name] for name in names[at : at + size]}, ", continued" if at else "")
        for at in range(0, len(names), size)
    ]


def _results(runs: Runs, continued: str) -> Section:
    table = run_tables.result_table({name: run[2] for name, run in runs.items()})
    return Section(f"Results{continued}", "" if continued else run_tables.METHOD, table)


def _measures(runs: Runs, continued: str) -> Section:
    table = run_tables.measures_table({name: run[2].achieved for name, run in runs.items()})
    return Section(f"Measures of the motions{continued}", table=table)


def _accelerations(runs: Runs, continued: str) -> Section:
    rows = []
    for name, (log, _, metrics) in runs.items():
        achieved = achieved_motion(log).acceleration[:, :3]
        missing = achieved - log.target.acceleration[:, :3]
        error = low_passed(missing, log.tick_s, metrics.fidelity_corner_hz)
        rows.append([Panel(y_label=name[:_LONGEST_LABEL]), Panel()])
        for axis in metrics.target.axes or "xyz":
            column = "xyz".index(axis)
            for panel, values in zip(rows[-1], (achieved, error), strict=True):
                colour = run_charts.COLOURS[column]
                run_charts.trace(panel, log.tick_s, values[:, column], colour, axis, opacity=0.7)
    run_charts.title_columns(rows, ("Achieved (m/s²)", "Error, after the low-pass (m/s²)"))
    return Section(f"Acceleration{continued}", figure=Chart(rows, row_height_pt=110, widths=(3, 2)))
