"""Errors as a code and its data, which is how they cross a node or a process.

One whose remedy names a control has a row here, since a terminal has options and a page has
fields. Any other has the code of its class, and its words as its data.
"""

import json
from typing import Any, Literal, NamedTuple

from quake_description.errors import FaultError, InputError, LimitError, QuakeError

Reader = Literal["terminal", "page"]


class _Wording(NamedTuple):
    """Templates, filled from the data: what is wrong, then the remedy for each reader."""

    kind: type[QuakeError]
    cause: str
    terminal: str = ""
    page: str = ""


_PLAIN = {"bad_input": InputError, "refused": LimitError, "fault": FaultError, "error": QuakeError}
_WORDINGS = {
    **{code: _Wording(kind, "{text}") for code, kind in _PLAIN.items()},
    "over_limit": _Wording(
        LimitError,
        "{motion} is refused: {excess}.",
        "The largest --scale that fits is {largest_scale:g}; --fit leaves headroom too.",
        "The largest scale that fits is {largest_scale:g}; “Reduce to fit” leaves headroom too.",
    ),
    "not_armed": _Wording(
        LimitError,
        "the rig is {state}.",
        "Arm it first: ros2 service call arm std_srvs/srv/Trigger",
        "Arm it first",
    ),
    "unit_missing": _Wording(
        InputError,
        "the unit of '{channel}' is not stated.",
        "Give --units: {examples}",
        "Fill in “Units”: {examples}",
    ),
    "unit_conflict": _Wording(
        InputError,
        "'{channel}' states another unit than",
        "--units. Leave --units out",
        "the one given. Leave “Units” empty",
    ),
    "unit_unknown": _Wording(
        InputError,
        "'{unit}' is an unknown unit.",
        "--units takes: {examples}",
        "“Units” takes: {examples}",
    ),
    "step_missing": _Wording(
        InputError,
        "the time step is not stated.",
        "Give it in seconds with --dt",
        "Fill in “Step”, in seconds",
    ),
    "step_conflict": _Wording(
        InputError,
        "its step is {stated_s:g} s, but",
        "--dt is {given_s:g}. Leave --dt out",
        "{given_s:g} s was given. Leave “Step” empty",
    ),
    "step_out_of_range": _Wording(
        InputError,
        "a step of {given_s:g} s cannot be used.",
        "--dt must be from {least_s:g} to {most_s:g} s",
        "“Step” must be from {least_s:g} to {most_s:g} s",
    ),
    "axes_ambiguous": _Wording(
        InputError,
        "cannot tell which channel drives which axis, among {channels}.",
        "Name fewer files, or choose by number or name, such as --axes x=1,y=2,z=3",
        "Upload fewer files",
    ),
    "building_incomplete": _Wording(
        InputError, "give both", "--floor and --storeys", "the floor and the number of storeys"
    ),
}


def error(code: str, **data: Any) -> QuakeError:
    """The error to raise. Its text is the terminal's, and begins with any `place` in the data."""
    raised = _WORDINGS[code].kind(_words(code, data, "terminal"))
    raised._coded = code, data
    return raised


def at(place: object, raised: QuakeError) -> QuakeError:
    """The same error, in a file."""
    code, data = _code_and_data(raised)
    return error(code, **data | {"place": str(place)})


def words(raised: QuakeError, reader: Reader) -> str:
    return _words(*_code_and_data(raised), reader)


def to_json(raised: QuakeError) -> str:
    code, data = _code_and_data(raised)
    return json.dumps({"code": code, "data": data})


def from_json(text: str) -> QuakeError | None:
    """None unless `text` is an error that this release knows."""
    try:
        sent = json.loads(text)
        return error(sent["code"], **sent["data"])
    except (ValueError, KeyError, TypeError):
        return None


def _code_and_data(raised: QuakeError) -> tuple[str, dict[str, Any]]:
    if raised._coded:
        return raised._coded
    code = next(code for code, kind in _PLAIN.items() if isinstance(raised, kind))
    return code, {"text": str(raised)}


def _words(code: str, data: dict[str, Any], reader: Reader) -> str:
    wording = _WORDINGS[code]
    remedy = wording.terminal if reader == "terminal" else wording.page
    place = "{place}: " if "place" in data else ""
    return f"{place}{wording.cause} {remedy}".rstrip().format(**data)
