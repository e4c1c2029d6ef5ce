"""A motion's preview, in words: whether it fits, what it feels like, and what was kept and lost."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from quake_console import _refusals
from quake_console._choice import Form
from quake_console._words import N_, Words
from quake_control.plan import Request
from quake_control.run_info import RunInfo
from quake_runs import _output
from quake_runs._studies.verdict import Verdict
from quake_seismic._feeling import Felt, Kept
from quake_seismic.measures import Intensities

_CLASSES = (N_("5 lower"), N_("5 upper"), N_("6 lower"), N_("6 upper"))


class Examined(NamedTuple):
    """What the table would play, and whether it can. The player checks it again."""

    request: Request
    info: RunInfo
    verdict: Verdict
    kept: Kept
    intensities: Intensities
    picture: str
    is_doubted: bool


def record_of(request: Request) -> str:
    return ", ".join(Path(source).name for source in request.sources)


def as_data(found: Examined, _: Words) -> dict[str, Any]:
    verdict, kept, source = found.verdict, found.kept, found.info.source
    return {
        "name": source.name,
        "refusal": _refusals.said(verdict.refusal, _) if verdict.refusal else "",
        "scale": source.scale,
        "largest_scale": verdict.largest_scale,
        "duration_s": kept.played.duration_s,
        "peak_m_s2": kept.played.peak_m_s2,
        "intensities": dataclasses.asdict(found.intensities),
        "limits": _output.usage_table(verdict.usages[:4]),
        "notes": list(filter(None, map(_refusals.plain, verdict.notes))),
        "is_doubted": found.is_doubted,
        "picture": found.picture,
        "kept": dataclasses.asdict(kept),
        "feels": _.known(kept.played.sentence),
        "comparison": _comparison(kept, _),
    }


def name(form: Form, record: str, _: Words) -> str:
    if not form["floor"].strip():
        return record
    floor = _("floor {floor} of {storeys}", floor=int(form["floor"]), storeys=int(form["storeys"]))
    return ", ".join([record, floor, *([_("isolated")] if form["isolated"] else [])])


def intensity(jma: float | None, jma_class: str | None, msk64: float, _: Words) -> str:
    return f"JMA {_jma(jma, jma_class, _)}, MSK-64 {_.number(msk64, 1)}"


def _jma(jma: float | None, jma_class: str | None, _: Words) -> str:
    figure = _.number(max(jma or 0, 0), 2)
    return f"{figure} ({_.known(jma_class)})" if jma_class in _CLASSES else figure


def _comparison(kept: Kept, _: Words) -> list[list[str]]:
    def column(felt: Felt) -> list[str]:
        return [
            _jma(felt.jma, felt.jma_class, _),
            _.number(felt.msk64, 1),
            _.number(felt.peak_m_s2, 2),
            _.number(1000 * felt.sway_m, 0),
            _.number(felt.duration_s, 0),
        ]

    names = [
        _("JMA intensity"),
        _("MSK-64, estimated"),
        _("Peak, m/s²"),
        _("Sway, mm"),
        _("Duration, s"),
    ]
    rows = zip(names, column(kept.record), column(kept.played), strict=True)
    likeness = [_("Likeness to the record"), "", f"{100 * kept.correlation:.0f} %"]
    return [["", _("Record"), _("Played")], *map(list, rows), likeness]
