"""A rig file written again with tuned gains, and the margins before and after."""

import io
import math
import os
from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from quake_control import _margins
from quake_control._loop import Margins
from quake_description.errors import InputError, LimitError
from quake_description.loading import load_rig, rig_names, rig_path
from quake_description.options import RunOptions
from quake_runs import _output

_NOTE = (
    "Each margin is the least over the population, in a linear model of the rig file. "
    "Try new gains with nobody aboard first"
)


def write_tuned(name_or_file: str, out: Path) -> tuple[str, list[str]]:
    """Returns the result as JSON, and as lines. Raises `LimitError` if no gains will do."""
    rig, found = load_rig(name_or_file), {}
    gains: dict[str, float] = {}
    _output.require_new(out)
    for mode in ("torque", "speed") if rig.loop.speed_rate_hz else ("torque",):
        options = RunOptions._for_rig(rig, drive_mode=mode)
        own = _margins.tuned_gains(rig, options)
        after = _margins.margins(rig.changed({f"gains.{k}": v for k, v in own.items()}), options)
        found[mode] = (
            _margins.margins(rig, options),
            after,
            _margins.shortfall(after, options.tick_s),
        )
        gains |= {} if found[mode][2] else own
    failures = [
        f"in {mode} mode the best gains leave {short}"
        for mode, (*_, short) in found.items()
        if short
    ]
    remedy = "Raise the loop's rate, or lower its delay"
    if not gains:
        raise LimitError(f"'{rig.name}' cannot be tuned: {'; '.join(failures)}. {remedy}")
    text = _with_gains(rig_path(name_or_file), gains, out)
    _output.new_file(out).write_text(text, encoding="utf-8")

    stated = rig.model_dump()["gains"]
    notes = [f"Not tuned: {failure}. {remedy}" for failure in failures]
    margins = {mode: before if short else after for mode, (before, after, short) in found.items()}
    changes = [[key, f"{stated[key]:g}", f"{value:g}"] for key, value in gains.items()]
    rows = [
        [f"{mode} mode, {when}", *_cells(each)]
        for mode in found
        for when, each in (("before", found[mode][0]), ("now", margins[mode]))
    ]
    lines = [
        *_output.table_lines([["Gain", "Before", "Now"], *changes]),
        "",
        *_output.table_lines([["Margins", "Gain", "Phase", "Delay"], *rows]),
        "",
        *notes,
        _NOTE,
        f"Rig file: {out}",
    ]
    finite = {
        mode: {
            key: value if math.isfinite(value) else None for key, value in each._asdict().items()
        }
        for mode, each in margins.items()
    }
    return _output.as_json({"gains": gains, "margins": finite, "notes": notes}), lines


def _cells(margins: Margins) -> list[str]:
    if not any(margins):
        return ["unstable", "", ""]
    gain_db, phase_deg, delay_s = margins
    return [f"{gain_db:.1f} dB", f"{phase_deg:.0f}°", f"{1000 * delay_s:.1f} ms"]


def _with_gains(source: Path, gains: Mapping[str, float], out: Path) -> str:
    """The file's own text, comments and all. What it `extends` is named from the new place."""
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.indent(sequence=4, offset=2)
    try:
        data = yaml.load(source.read_bytes())
    except YAMLError as error:
        raise InputError(f"{source}: cannot be written again: {error}") from None
    data.setdefault("gains", {}).update(gains)
    if "extends" in data and data["extends"].lower() not in rig_names():
        base = (source.parent / data["extends"]).resolve()
        data["extends"] = os.path.relpath(base, out.resolve().parent)
    yaml.dump(data, text)
    return text.getvalue()
