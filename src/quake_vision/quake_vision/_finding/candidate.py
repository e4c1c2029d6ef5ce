"""What may be a cable, and how like one it is."""

import itertools
import math
from functools import cached_property

import numpy as np
from scipy.spatial import distance

from quake_description.arrays import Array
from quake_vision._finding import linking
from quake_vision._finding.pieces import COLOUR, CONTRAST, GAIN, WIDTH

_SIDES = 16  # of the polygon by which bending is judged
_STRAIGHT_RAD, _CURVED_RAD = 0.15, 0.6
_ALIKE_WIDTHS = 1.35
_SPLICED, _CLOSED_WIDTHS, _TANGENT = 4, 6.0, 0.75  # how many; the gap in a ring; a cosine


class Candidate:
    """`rows` are from `linking.joined`, `found` are its pieces' rows, and `look` their median."""

    def __init__(self, rows: Array, found: Array) -> None:
        self.rows, self.found, self.look = rows, found, np.median(found, axis=0)
        self.gain = float(found[:, GAIN].mean())
        self.width_px, self.contrast = float(self.look[WIDTH]), float(self.look[CONTRAST])
        self._along_px = linking.along_px(rows)
        self.length_px, self.seen_px = float(self._along_px[-1]), linking.seen_px(rows)

    @cached_property
    def curvedness(self) -> float:
        """From 0 for straight runs, with or without corners between them, to 1 for a curve."""
        places = np.linspace(0, self.length_px, _SIDES + 1)
        corners = np.interp(places, self._along_px, self.rows[:, :2] @ [1, 1j])
        # Sides are compared two apart, so that a path's own wobble counts for less.
        sides = corners[2:] - corners[:-2]
        bend_rad = _SIDES / 2 * np.quantile(np.abs(np.angle(sides[2:] * sides[:-2].conj())), 0.5)
        return float(np.interp(bend_rad, [_STRAIGHT_RAD, _CURVED_RAD], [0, 1]))

    @cached_property
    def clear_px(self) -> float:
        """Its length, less for what is unclear, faint or a hairline, as creases and joints are."""
        strong = min(1.3 * self.contrast / (self.contrast + 10), 1)
        return self.seen_px * min(max(self.gain, 0), 1) ** 2 * strong * min(self.width_px / 4, 1)

    @property
    def merit_px(self) -> float:
        """A room is full of straight lines."""
        return self.clear_px * (0.3 + 0.7 * self.curvedness)

    def distance_px(self, point_px: Array) -> float:
        return float(np.hypot(*(self.rows[:, :2] - point_px).T).min())

    def looks_like(self, other: "Candidate") -> bool:
        ratio = self.width_px / other.width_px
        return bool(
            1 / _ALIKE_WIDTHS < ratio < _ALIKE_WIDTHS
            and unlikeness(self.look, other.look) < 1
            and min(self.gain, other.gain) > 0.6 * max(self.gain, other.gain)
        )


def unlikeness(rows: Array, others: Array) -> Array:
    """Of the colours in pieces' rows: under 1 for one cable in another light."""
    apart = (rows - others)[..., COLOUR:]
    apart[..., 0] /= 2
    tolerance = 8 + 0.35 * np.minimum(rows[..., CONTRAST], others[..., CONTRAST])
    return np.sum(apart**2, axis=-1) / tolerance**2


def linked(found: list[Array], diagonal_px: float) -> list[Candidate]:
    """Pieces are joined if they line up and look alike. The likeliest cable is first."""
    if not found:
        return []
    costs, gaps_px = linking.link_costs(found, diagonal_px)
    looks = np.array([np.median(piece[::way][-40:], axis=0) for piece in found for way in (-1, 1)])
    costs += 1.2 * unlikeness(looks[:, None], looks[None])
    gains = np.maximum([piece[:, GAIN].mean() for piece in found], 0.1).repeat(2)
    costs += np.abs(np.log(gains[:, None] / gains))
    lengths_px = np.repeat([linking.length_px(piece) for piece in found], 2)
    costs += 0.8 * gaps_px / np.minimum.outer(lengths_px, lengths_px)
    candidates = [
        Candidate(linking.joined(chain), np.vstack(chain)) for chain in linking.chains(found, costs)
    ]
    return _ranked(_with_rings_spliced(_ranked(candidates)))


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: one.merit_px, reverse=True)


def _with_rings_spliced(candidates: list[Candidate]) -> list[Candidate]:
    """A loop that leaves and rejoins its cable at a shallow angle can be taken for a ring."""
    for ring, other in itertools.permutations(candidates[:_SPLICED], 2):
        is_closed = math.dist(*ring.rows[[0, -1], :2]) < _CLOSED_WIDTHS * ring.width_px
        if not (is_closed and ring.looks_like(other)):
            continue
        apart_px = distance.cdist(ring.rows[:, :2], other.rows[:, :2])
        ways = [np.gradient(one.rows[:, :2] @ [1, 1j]) for one in (ring, other)]
        cosines = np.cos(np.subtract.outer(*map(np.angle, ways)))
        apart_px[np.abs(cosines) < _TANGENT] = np.inf
        i, j = np.unravel_index(apart_px.argmin(), apart_px.shape)
        if apart_px[i, j] < ring.width_px:
            loop = np.roll(ring.rows, -i, axis=0)[1:][:: 1 if cosines[i, j] > 0 else -1]
            rows = np.vstack([other.rows[:j], loop, other.rows[j + 1 :]])
            rest = [one for one in candidates if one not in (ring, other)]
            return [Candidate(rows, np.vstack([ring.found, other.found])), *rest]
    return candidates
