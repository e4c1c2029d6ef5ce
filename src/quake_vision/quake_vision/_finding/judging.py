"""Which candidates are cables, and what the user must be told of each."""

import numpy as np
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_vision._finding import linking
from quake_vision._finding.candidate import Candidate

SEVERAL = "Several cables, or things like one, are in view. Give a point on the one that you want."
_MOST_CABLES = 12
# Merits, as shares of the picture's diagonal.
_POINTED_MERIT, _LEAST_MERIT, _SURE_MERIT, _RIVALLED_MERIT = 0.02, 0.12, 0.25, 0.3
_RIVAL_SHARE, _LOOK_ALIKE_SHARE = 0.25, 0.08  # of the best merit, and of a cable's length
_LEAST_WIDTHS = 5.0
_STRAIGHT = 0.1  # curvedness
_SURE_GAIN, _SURE_CONTRAST, _SURE_SEEN = 0.85, 12.0, 0.8
_POINT_SHARE = 0.015  # of the diagonal, that a point may be off the cable


def choose(found: list[Candidate], point_px: Array | None, diagonal_px: float) -> list[Candidate]:
    if point_px is None:
        return _likely(found, diagonal_px)
    return _pointed_at(found, point_px, diagonal_px)


def _likely(found: list[Candidate], diagonal_px: float) -> list[Candidate]:
    """A short or straight line counts only in a bare scene, since every room has some."""
    found = [one for one in found if one.length_px > _LEAST_WIDTHS * one.width_px]
    if not found:
        return []
    rivals = [one for one in found if one.merit_px >= _RIVAL_SHARE * found[0].merit_px]
    cables = [one for one in rivals if one.merit_px > _LEAST_MERIT * diagonal_px]
    others_px = sum(one.clear_px for one in found if one not in cables or is_faint(one))
    is_bare = len(rivals) == 1 or others_px < _RIVAL_SHARE * found[0].clear_px
    is_sure = any(
        one.curvedness > _STRAIGHT and one.clear_px > _RIVALLED_MERIT * diagonal_px
        for one in cables
    )
    return cables[:_MOST_CABLES] if is_sure or is_bare else []


def _pointed_at(found: list[Candidate], point_px: Array, diagonal_px: float) -> list[Candidate]:
    """The one that best combines being a cable with being at the point, if there is any."""

    def fitness(one: Candidate) -> float:
        off_px = max(one.distance_px(point_px) - one.width_px / 2, 0)
        return one.clear_px / (1 + off_px / 2) ** 2

    near = [
        one
        for one in found
        if is_at(one.rows, point_px, diagonal_px) and one.clear_px > _POINTED_MERIT * diagonal_px
    ]
    return [max(near, key=fitness)] if near else []


def is_at(rows: Array, point_px: Array | None, diagonal_px: float) -> bool:
    """True if there is no point."""
    if point_px is None:
        return True
    off_px = np.hypot(*(rows[:, :2] - point_px).T) - rows[:, 2] / 2
    return bool(off_px.min() < _POINT_SHARE * diagonal_px)


def successors(found: list[Candidate], last: Candidate, least_share: float) -> list[Candidate]:
    """The nearest that looks like the last frame's cable and has that share of its length."""
    alike = [
        one
        for one in found
        if one.length_px > least_share * last.length_px and one.looks_like(last)
    ]
    if len(alike) > 1:
        alike.sort(key=lambda one: cKDTree(one.rows[:, :2]).query(last.rows[::8, :2])[0].mean())
    return alike[:1]


def is_faint(cable: Candidate) -> bool:
    return cable.gain < _SURE_GAIN or cable.contrast < _SURE_CONTRAST


def hidden(rows: Array) -> list[str]:
    is_hidden = linking.seen_px(rows) < _SURE_SEEN * linking.length_px(rows)
    return ["Over a fifth of the cable is hidden, and was bridged by guess."] if is_hidden else []


def doubts(cable: Candidate, found: list[Candidate], diagonal_px: float, chosen: bool) -> list[str]:
    """`chosen` says that a point, or the last frame, has shown that it is the cable."""
    notes = []
    if is_faint(cable):
        notes.append("The cable stands out poorly, so its trace may stray or stop short.")
    elif not chosen and cable.clear_px < _SURE_MERIT * diagonal_px:
        notes.append("What was traced is short, and may not be the cable or not all of it.")
    if not chosen and cable.curvedness < _STRAIGHT:
        notes.append("What was traced is straight, and may be an edge or a rail.")
    notes += hidden(cable.rows)
    if any(
        other is not cable
        and other.clear_px > _LOOK_ALIKE_SHARE * cable.length_px
        and other.looks_like(cable)
        for other in found
    ):
        notes.append("Another stretch looks like this cable, and may be a part of it.")
    return notes
