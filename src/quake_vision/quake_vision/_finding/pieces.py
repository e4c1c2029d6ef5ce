"""Stretches of ribbon from every scale of a picture, with each place kept by the best of them."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from quake_description.arrays import Array
from quake_vision._finding import following
from quake_vision._finding.compiling import compiled

# Columns of a piece, whose rows are `_SPACING_WIDTHS` apart. The colour's channels follow them.
X, Y, WIDTH, GAIN, CONTRAST, COLOUR = range(6)
_SPACING_WIDTHS = 0.35
_SHORTEST_WIDTHS, _SHARED_WIDTHS = 3.0, 8.0
_JUNCTION_WIDTHS, _STUB_WIDTHS = 2.0, 1.5
_KINK_RAD, _KINK_WIDTHS = 0.7, (2.1, 1.0)
_ALIKE = 0.7  # the least ratio of widths, gains and contrasts
_LESSER_MERIT = 0.75  # a piece with less, close beside a better one, is its shadow or its outline
_PARALLEL = 0.85  # the cosine of the angle between two pieces


def from_states(states: Array, scale: int) -> Array:
    columns = [following.X, following.Y, following.WIDTH, following.GAIN, following.CONTRAST]
    rows = np.column_stack([states[:, columns], states[:, following.COLOUR :]])
    rows[:, :GAIN] *= scale
    return rows


def from_path(path: Array, scale: int) -> Array:
    rows = from_states(path, scale)
    between = np.arange(2 * len(rows) - 1) / 2
    return (rows[np.floor(between).astype(int)] + rows[np.ceil(between).astype(int)]) / 2


def _merit(piece: Array) -> float:
    """A stripe, a highlight or a shadow is a ribbon too, but a narrower or a fainter one."""
    gain, width, contrast = (
        piece[:, GAIN].sum() / (len(piece) + 20),
        *piece[:, [WIDTH, CONTRAST]].mean(axis=0),
    )
    return float(gain * width**0.3 * (contrast + 5) ** 0.25)


def distinct(pieces: list[Array]) -> list[Array]:
    """What is left of each piece, where no better one runs along it."""
    kept: list[Array] = []
    held = np.empty((0, 6))
    pieces = [piece for piece in pieces if len(piece) * _SPACING_WIDTHS >= _SHORTEST_WIDTHS]
    for piece in sorted(pieces, key=_merit, reverse=True):
        ways = np.gradient(piece[:, :2], axis=0)
        ways /= np.hypot(*ways.T)[:, None] + 1e-9
        rows = np.column_stack([piece[:, :GAIN], ways, np.full(len(piece), _merit(piece))])
        for run in _free_runs(_is_covered(rows, held)):
            if piece[run, GAIN].sum() * _SPACING_WIDTHS > 1.5:
                kept.append(piece[run].copy())
                held = np.vstack([held, rows[run]])
    return kept


def cut_at_junctions(pieces: list[Array]) -> list[Array]:
    """A path may have turned off at a crossing: where it kinks, or a like piece ends against it."""
    if not pieces:
        return []
    tips = np.array([piece[end, :2] for piece in pieces for end in (0, -1)])
    looks = np.repeat([np.median(piece[:, WIDTH:COLOUR], axis=0) for piece in pieces], 2, axis=0)
    cut = []
    for index, piece in enumerate(pieces):
        ratios = looks / np.maximum(looks[2 * index], 1e-3)
        alike = ((ratios > _ALIKE) & (ratios < 1 / _ALIKE)).all(axis=1)
        alike[2 * index : 2 * index + 2] = False
        width, free = looks[2 * index, 0], ~_is_kinked(piece)
        for tip in tips[alike]:
            apart = np.hypot(*(piece[:, :2] - tip).T) / width
            if apart.min() < _JUNCTION_WIDTHS:
                free &= np.hypot(*(piece[:, :2] - piece[apart.argmin(), :2]).T) > width
        cut += [piece[run] for run in _runs(free, _STUB_WIDTHS)]
    return cut


def _is_kinked(piece: Array) -> np.ndarray:
    """Near a sharp turn at which the ribbon was lost."""
    places, rows = piece[:, :2] @ [1, 1j], np.arange(len(piece))
    far, near = (round(widths / _SPACING_WIDTHS) for widths in _KINK_WIDTHS)
    at = [places[np.clip(rows + ahead, 0, len(rows) - 1)] for ahead in (-far, -near, near, far)]
    turns_rad = np.abs(np.angle((at[3] - at[2]) * (at[1] - at[0]).conj()))
    lost = piece[:, GAIN] < 0.4 * np.median(piece[:, GAIN])
    return ndimage.maximum_filter1d(lost & (turns_rad > _KINK_RAD), 2 * near + 1)


def _runs(chosen: np.ndarray, least_widths: float) -> list[slice]:
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(chosen)[0])]
    return [run for run in runs if (run.stop - run.start) * _SPACING_WIDTHS >= least_widths]


def _free_runs(covered: np.ndarray) -> Iterator[slice]:
    """A short stretch may be shared, as at a shallow crossing."""
    runs = _runs(~covered, _SHORTEST_WIDTHS)
    while runs:
        run = runs.pop(0)
        while runs and (runs[0].start - run.stop) * _SPACING_WIDTHS < _SHARED_WIDTHS:
            run = slice(run.start, runs.pop(0).stop)
        yield run


@compiled
def _is_covered(rows: Array, held: Array) -> np.ndarray:
    """Rows are x, y, width, direction and merit. Like cables that only touch do not cover."""
    covered = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        for k in range(len(held)):
            reach = 0.7 * max(rows[i, 2], held[k, 2])
            if rows[i, 5] < _LESSER_MERIT * held[k, 5]:
                reach = 0.75 * (rows[i, 2] + held[k, 2]) + 1
            x, y = rows[i, 0] - held[k, 0], rows[i, 1] - held[k, 1]
            if (
                x * x + y * y < reach**2
                and abs(x * held[k, 3] + y * held[k, 4]) < 0.5 * held[k, 2] + 1
                and abs(rows[i, 3] * held[k, 3] + rows[i, 4] * held[k, 4]) > _PARALLEL
            ):
                covered[i] = True
                break
    return covered
