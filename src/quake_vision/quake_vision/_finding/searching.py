"""Searching a picture for ribbons: at every scale, or near where a cable was a moment ago."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from quake_description.arrays import Array
from quake_vision._finding import evidence, following, pieces, seeds
from quake_vision._finding.candidate import Candidate, linked, unlikeness
from quake_vision._finding.evidence import Level, View

_MOST_PIXELS, _LEAST_SIDE_PX = 3_200_000, 32  # of a level
_COARSEST_SCALE = 32
_FINEST_WIDTHS_PX, _WIDTHS_PX = np.arange(3.0, 11), np.arange(4.0, 11)
_BLURRED_WIDTH_PX = 4.1  # a thinner ribbon looks this wide, and belongs to a finer level
_PATHS, _PATHS_AT_POINT, _BEAM_SIZE = 80, 4, 24  # at each level
_POINT_REACH_PX = 16  # of a level
_MOST_PIECES = 120
_PATHS_AGAIN, _BEAM_SIZE_AGAIN, _SECTIONS = 6, 8, 16
_MOVE_SHARE = 0.06  # of the diagonal, that a cable is first looked for from where it was


def levels(view: View) -> list[Level]:
    found, scale = [], 1
    while min(view.image.shape[:2]) >= _LEAST_SIDE_PX and scale <= _COARSEST_SCALE:
        if view.image.shape[0] * view.image.shape[1] <= _MOST_PIXELS:
            found.append(evidence.level(view, scale))
        view, scale = view.halved(), 2 * scale
    return found


def everywhere(pyramid: list[Level], point_px: Array | None) -> list[Candidate]:
    found = [
        pieces.from_path(path, level.scale)
        for index, level in enumerate(pyramid)
        for path in _paths(level, _WIDTHS_PX if index else _FINEST_WIDTHS_PX, point_px)
        if not index or np.median(path[:, following.WIDTH]) > _BLURRED_WIDTH_PX
    ]
    found = pieces.distinct(found)
    at_point = [
        piece
        for piece in found[_MOST_PIECES:]
        if point_px is not None and np.hypot(*(piece[:, :2] - point_px).T).min() < _POINT_REACH_PX
    ]
    diagonal_px = pyramid[0].scale * math.hypot(*pyramid[0].edges.shape[:2])
    return linked(pieces.cut_at_junctions(found[:_MOST_PIECES] + at_point), diagonal_px)


def _paths(level: Level, widths_px: Array, point_px: Array | None) -> Iterator[Array]:
    anywhere = np.ones(level.edges.shape[:2], np.uint8)
    starts = seeds.find_seeds(level.colours, level.edges, widths_px, anywhere)
    yield from following.follow(level.colours, level.edges, starts, _PATHS, _BEAM_SIZE)
    if point_px is not None:
        near = np.hypot(*(starts[:, :2] - point_px / level.scale).T) < _POINT_REACH_PX
        yield from following.follow(
            level.colours, level.edges, starts[near], _PATHS_AT_POINT, _BEAM_SIZE
        )


def again(view: View, last: Candidate) -> list[Candidate]:
    """Only at the cable's own scale, around its last place, and from seeds of its colour."""
    diagonal_px = view.diagonal_px
    reach_px = _MOVE_SHARE * diagonal_px + last.width_px
    corner = np.maximum(last.rows[:, :2].min(axis=0) - reach_px, 0).astype(int)
    view, scale = view.cropped(corner, (last.rows[:, :2].max(axis=0) + reach_px).astype(int)), 1
    while last.width_px / scale > 2 * _BLURRED_WIDTH_PX:
        view, scale = view.halved(), 2 * scale
    level = evidence.level(view, scale)
    near = _cross_sections(last, corner, scale, reach_px, level.edges.shape[:2])
    widths_px = last.width_px / scale + np.array([-0.8, 0, 0.8])
    starts = seeds.find_seeds(level.colours, level.edges, widths_px, near)
    starts = starts[unlikeness(pieces.from_states(starts, scale), last.look) < 1]
    starts = starts[starts[:, following.GAIN] > 0.5 * last.gain]
    paths = following.follow(level.colours, level.edges, starts, _PATHS_AGAIN, _BEAM_SIZE_AGAIN)
    found = pieces.distinct([pieces.from_path(path, scale) for path in paths])
    for piece in found:
        piece[:, :2] += corner
    return linked(pieces.cut_at_junctions(found), diagonal_px)


def _cross_sections(
    last: Candidate, corner: Array, scale: int, reach_px: float, shape: tuple[int, ...]
) -> np.ndarray:
    """A mask of a few lines across the cable's last place. One seed on each stretch is enough."""
    places = (last.rows[:, :2] - corner) @ [1, 1j]
    picked = np.linspace(0, len(places) - 1, 2 * _SECTIONS + 1)[1::2].astype(int)
    across = 1j * reach_px * np.exp(1j * np.angle(np.gradient(places)[picked]))
    ends = (places[picked, None] + across[:, None] * [-1, 1]) / scale
    mask = np.zeros(shape, np.uint8)
    cv2.polylines(mask, list(np.dstack([ends.real, ends.imag]).astype(np.int32)), False, 1, 5)
    return mask
