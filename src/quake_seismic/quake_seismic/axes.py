"""Which channel of a record drives which axis of the table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from quake_description import _problems
from quake_description.errors import InputError
from quake_seismic.record import AXES

_WORDS = {
    "x": r"x|[avd]x|e|ew|east|0?90|[bhes][hngl]e",
    "y": r"y|[avd]y|n|ns|north|0|000|360|[bhes][hngl]n",
    "z": r"z|[avd]z|u|ud|up|v|ver|vrt|vert|vertical|[bhes][hngl]z",
    "down": r"down|dwn|dn",
    "roll": r"roll|rx",
    "pitch": r"pitch|ry",
    "yaw": r"yaw|rz",
}
_NOT_A_DIRECTION = (
    r"^(sta )?chan[^:]*:|^column \d+$|\bacc(el(eration)?)?|\bvel(ocity)?|\bdisp(lacement)?"
)


class Assignment(NamedTuple):
    """Channel number `index`, times `sign`, drives `axis`."""

    index: int  # type: ignore[assignment]
    axis: str
    sign: int


def direction(name: str) -> str | None:
    """The axis that a channel's name states, or 'down'. East is x and north is y."""
    text = re.sub(r"\b([neu])[-/]([swd])\b", r"\1\2", name.lower().replace("_", " "))
    words = re.findall(r"[a-z]+\d+[a-z]*|[a-z]+|\d+", re.sub(_NOT_A_DIRECTION, " ", text))
    for axis in ("down", "roll", "pitch", "yaw", "x", "y", "z"):
        if any(re.fullmatch(_WORDS[axis], word) for word in words):
            return axis
    return None


def assign(names: Sequence[str]) -> list[Assignment]:
    """Map channels by their names, and otherwise in order. Raises `InputError` if unclear."""
    stated = [direction(name) for name in names]
    axes = ["z" if axis == "down" else axis for axis in stated]
    level = [index for index, axis in enumerate(axes) if axis in (None, "x", "y")]
    by_compass = not any(re.search(r"(?<![a-z])[avd]?y(?![a-z])", names[i].lower()) for i in level)
    if len(level) == 1 and by_compass:
        axes[level[0]] = "x"
    free = [axis for axis in "xyz" if axis not in axes]
    if "z" in free and any(axes[index] for index in level):
        free.remove("z")
    for index in level:
        if axes[index] is None and free:
            axes[index] = free.pop(0)
    if None in axes or len(set(axes)) < len(axes):
        raise _problems.error("axes_ambiguous", channels=_listed(names))
    signs = [-1 if axis == "down" else 1 for axis in stated]
    return [Assignment(index, str(axis), signs[index]) for index, axis in enumerate(axes)]


def parse_assignments(text: str, names: Sequence[str]) -> list[Assignment]:
    """Read a choice such as `x=254,y=164,z=-DWN`: names, or numbers from 1."""
    folded = [name.casefold() for name in names]
    chosen: list[Assignment] = []
    for part in text.split(","):
        axis, _, channel = (word.strip().casefold() for word in part.partition("="))
        sign = -1 if channel.startswith("-") else 1
        channel = channel.removeprefix("-")
        if axis not in AXES or axis in [assignment.axis for assignment in chosen]:
            raise InputError(f"--axes {part}: name each of {', '.join(AXES)} at most once")
        if folded.count(channel) == 1:
            chosen.append(Assignment(folded.index(channel), axis, sign))
        elif channel in map(str, range(1, len(names) + 1)):
            chosen.append(Assignment(int(channel) - 1, axis, sign))
        else:
            raise InputError(f"--axes {part}: no such channel. There are {_listed(names)}")
    return chosen


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{number} '{name[:40]}'" for number, name in enumerate(names[:24], 1))
