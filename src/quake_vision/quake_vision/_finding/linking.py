"""Joining stretches of cable across crossings and gaps. Their rows begin with x, y and width."""

import math

import numpy as np

from quake_description.arrays import Array

_LONGEST_GAP_SHARE, _LONGEST_GAP_WIDTHS = 0.09, 5  # of the image's diagonal, and of the cable
_WORST_LINK = 2.8
_SHORT_STRAND, _TIP_SECTIONS = 7, 16  # in sections


def length_px(points: Array) -> float:
    return float(np.hypot(*np.diff(points[:, :2], axis=0).T).sum())


def along_px(points: Array) -> Array:
    """Each point's distance from the first, along the path."""
    return np.append(0, np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T)))


def seen_px(rows: Array) -> float:
    """How much of a `joined` path is not bridged."""
    return float(np.diff(along_px(rows)) @ rows[1:, 3])


def _bent_sections(points: Array) -> int:
    """How many to leave out at a strand's end, where they are already bent by what ends it."""
    return 2 if len(points) > _SHORT_STRAND else 0


def _tip(points: Array) -> tuple[complex, complex, float]:
    """Where a strand ends, and its direction and curvature (1/px) there, from a parabola.

    Points are x + iy. For z = place + way s + bend s², the curvature is 2 Im(bend / way).
    """
    first = max(len(points) - _TIP_SECTIONS, 0)
    near = points[first : len(points) - _bent_sections(points), :2] @ [1, 1j]
    along = np.append(0, np.cumsum(np.abs(np.diff(near))))
    powers = np.vander(along - along[-1], 3 if len(near) > _SHORT_STRAND else 2, increasing=True)
    place, way, bend = [*np.linalg.lstsq(powers, near, rcond=None)[0], 0][:3]
    return place, way / (abs(way) + 1e-12), 2 * (bend / (way + 1e-12)).imag


def link_costs(strands: list[Array], diagonal_px: float) -> tuple[Array, Array]:
    """How badly each end continues each other, and how far apart they are (px).

    End 2i is strand i's first point.
    """
    oriented = [points[::way] for points in strands for way in (-1, 1)]
    tips, ways, bends = map(np.array, zip(*map(_tip, oriented), strict=True))
    widths = np.array([np.median(points[-15:, 2]) for points in oriented])
    chords = tips[None] - tips[:, None]
    reach = np.maximum(_LONGEST_GAP_SHARE * diagonal_px, _LONGEST_GAP_WIDTHS * widths)[:, None]
    # A circular arc leaves and arrives at equal angles to its chord. A short chord says little.
    leaving, arriving = np.angle(chords / ways[:, None]), np.angle(-ways[None] * chords.conj())
    trust = np.minimum(np.abs(chords) / (1.5 * widths[:, None] + 6), 1)
    expected = np.abs(chords) * (bends[:, None] - bends[None]) / 2
    turning = np.angle(-ways[None] / ways[:, None])
    # A short strand's own curvature is little more than noise.
    guesses = expected, np.abs(chords) * bends[:, None], -np.abs(chords) * bends[None]
    costs = 2 * np.abs(turning - guesses).min(axis=0)
    costs += 1.5 * trust * np.abs(leaving - arriving)
    costs += np.abs(chords) / reach + 3 * np.abs(np.log((widths[None] + 2) / (widths[:, None] + 2)))
    costs[(np.abs(chords) > 2 * reach) | (trust * np.abs(leaving) > 1.3)] = np.inf
    return costs, np.abs(chords)


def chains(strands: list[Array], costs: Array) -> list[list[Array]]:
    """Join ends two by two, the smoothest continuation first."""
    oriented = [points[::way] for points in strands for way in (-1, 1)]
    partner: dict[int, int] = {}
    far_end = {end: end ^ 1 for end in range(len(oriented))}
    for a, b in zip(*np.unravel_index(np.argsort(costs, axis=None), costs.shape), strict=True):
        if not costs[a, b] < _WORST_LINK:
            break
        if a != b and a not in partner and b not in partner and far_end[a] != b:
            partner |= {a: b, b: a}
            far_end[far_end[a]], far_end[far_end[b]] = far_end[b], far_end[a]
    found = []
    for end in sorted(end for end in far_end.keys() - partner.keys() if end < far_end[end]):
        found.append([oriented[end ^ 1]])
        while (end := partner.get(end ^ 1, -1)) >= 0:
            found[-1].append(oriented[end ^ 1])
    return found


def joined(chain: list[Array]) -> Array:
    """Rows of x, y, width, and 1 where seen or 0 where bridged."""
    pieces: list[Array] = []
    for index, points in enumerate(chain):
        cut = _bent_sections(points)
        first = cut if index > 0 else 0
        last = len(points) - cut if index < len(chain) - 1 else len(points)
        points = points[first:last, :3]
        if pieces:
            pieces.append(np.pad(_bridge(pieces[-1][:, :3], points), ((0, 0), (0, 1))))
        pieces.append(np.pad(points, ((0, 0), (0, 1)), constant_values=1))
    return np.vstack(pieces)


def _bridge(before: Array, after: Array) -> Array:
    """A cubic across a gap, which leaves and arrives along the strands."""
    gap = math.dist(before[-1, :2], after[0, :2])
    u = np.linspace(0, 1, max(int(gap / 3), 1) + 2)[1:-1, None]
    bend = gap * u * (1 - u) * ((1 - u) * _tip(before)[1] + u * _tip(after[::-1])[1])
    bend = np.hstack([bend.real, bend.imag])
    return (
        before[-1] + (3 - 2 * u) * u**2 * (after[0] - before[-1]) + np.pad(bend, ((0, 0), (0, 1)))
    )
