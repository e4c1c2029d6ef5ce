"""A cable too faint to follow, such as a clear tube, found by the coloured tape along it."""

import cmath
import math

import cv2
import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial import cKDTree

from quake_description.arrays import Array
from quake_vision._finding import linking
from quake_vision._finding.compiling import compiled
from quake_vision._finding.evidence import Level
from quake_vision._finding.following import both_edges

NOTE = "The cable is too faint to follow, and was traced by the marks on it."
_LEAST_CHROMA = 18.0  # levels from the picture's usual hue
_LEAST_MARKS, _MOST_MARKS = 5, 60
_LENGTH_WIDTHS = 1.5, 7.0  # of a mark
_ALIKE = 0.5  # in the logarithm of width, and the angle of hue
_LEAST_GAP_MARKS = 4.0  # closer than this, they are a dashed line
_STRAY_SHARE, _OFFSET_PX = 0.1, 0.25  # how far a path may stray, of the gap; and in what steps
_SLOPES, _STIFFNESS = 6, 0.1
_LEAST_EDGE = 0.25
_SHORTEST_RIBBON = 20  # rows


def marked_cable(pyramid: list[Level], ribbons: list[Array]) -> Array | None:
    """Rows as `linking.joined` gives them, like those of `ribbons`, which may continue it."""
    marks = _marks(pyramid[0])
    if not _LEAST_MARKS <= len(marks) <= _MOST_MARKS:
        return None
    chain = np.array(max(linking.chains(marks, _link_costs(marks)), key=len))
    if len(chain) < _LEAST_MARKS:
        return None
    width_px = float(np.median(chain[:, :, 2]))
    level = next((one for one in pyramid if width_px / one.scale < 8), pyramid[-1])
    ends = chain[:, :, :2] @ [1, 1j] / level.scale
    places, edges = _between(
        level, ends.mean(axis=1), ends[:, 1] - ends[:, 0], width_px / level.scale
    )
    if edges.mean() < _LEAST_EDGE:
        return None
    places *= level.scale
    rows = np.column_stack([places.real, places.imag, np.full(len(places), width_px), edges > 0])
    return _continued(rows, ribbons, level.scale * math.hypot(*level.edges.shape[:2]))


def _continued(rows: Array, ribbons: list[Array], diagonal_px: float) -> Array:
    """Past the first and last marks, by one ribbon each."""
    marked, strands = cKDTree(rows[:, :2]), [rows]
    for ribbon in ribbons:
        beyond = ribbon[marked.query(ribbon[:, :2])[0] > 2 * rows[0, 2]]
        if len(beyond) > _SHORTEST_RIBBON:
            # Of a clear tube, only one rim may have shown.
            beyond[:, 2] = np.maximum(beyond[:, 2], rows[0, 2])
            strands.append(beyond)
    costs = linking.link_costs(strands, diagonal_px)[0]
    costs[2:, 2:] = np.inf
    chains = linking.chains(strands, costs)
    return linking.joined(next(c for c in chains if any(one.base is rows for one in c)))


def _marks(level: Level) -> list[Array]:
    """The two ends of each oblong of the commonest colour and size, as x, y and width."""
    hues = level.colours[:, :, 1:]
    if not hues.size:
        return []
    hues = hues - np.median(hues[::8, ::8], axis=(0, 1))
    coloured = cv2.magnitude(*cv2.split(hues)) > _LEAST_CHROMA
    marks, looks = [], []
    for outline in cv2.findContours(coloured.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[
        0
    ]:
        moments = cv2.moments(outline)
        if moments["m00"] < 24:
            continue
        spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
        variances, ways = np.linalg.eigh(spread / moments["m00"])
        width, length = np.sqrt(12 * np.abs(variances))
        if _LENGTH_WIDTHS[0] * width < length < _LENGTH_WIDTHS[1] * width:
            middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
            ends = middle + np.outer([-0.5, 0.5], length * ways[:, 1])
            marks.append(level.scale * np.column_stack([ends, [width, width]]))
            hue_rad = math.atan2(*hues[round(middle[1]), round(middle[0])])
            looks.append(cmath.rect(width, hue_rad))
    if not marks:
        return []
    alike = np.abs(np.log(np.divide.outer(looks, looks))) < _ALIKE
    return [marks[k] for k in np.flatnonzero(alike[alike.sum(axis=1).argmax()])]


def _link_costs(marks: list[Array]) -> Array:
    """Marks are about evenly spaced, and an arc leaves and arrives at equal angles to its chord."""
    tips = np.array(marks)[:, :, :2] @ [1, 1j]
    ways = (tips - tips[:, ::-1]).ravel()
    chords = tips.ravel()[None] - tips.ravel()[:, None] + 1e-9
    leaving, arriving = np.angle(chords / ways[:, None]), np.angle(-ways[None] / chords)
    apart = np.abs(tips.mean(axis=1)[:, None] - tips.mean(axis=1))
    spacing = np.median(np.sort(apart, axis=1)[:, 2])
    costs = np.abs(chords) / spacing + np.abs(leaving) + np.abs(arriving)
    costs = 0.7 * costs + 0.4 * np.abs(leaving - arriving) - 0.5
    return np.where(np.abs(chords) < _LEAST_GAP_MARKS * np.abs(ways), np.inf, costs)


def _between(level: Level, middles: Array, ways: Array, width: float) -> tuple[Array, Array]:
    """The path through the marks (x + iy) with the best edges, and how good those are."""
    gaps = np.abs(np.diff(middles))
    knots = np.append(0, np.cumsum(gaps))
    guess = CubicHermiteSpline(knots, middles, ways / np.abs(ways))
    along = np.arange(0, knots[-1], width)
    to_mark = np.abs(along[:, None] - knots).min(axis=1)
    reaches = np.minimum(0.4 * to_mark + 1, _STRAY_SHARE * np.median(gaps))
    headings = guess(along, 1) / np.abs(guess(along, 1))
    return _best_path(level.edges, guess(along), headings, reaches, width)


@compiled
def _best_path(
    edges: np.ndarray, guess: Array, headings: Array, reaches: Array, width: float
) -> tuple[Array, Array]:
    """Viterbi's, over the offset from `guess` and its slope, which it costs to change."""
    most = int(reaches.max() / _OFFSET_PX)
    shape = len(guess), 2 * most + 1, 2 * _SLOPES + 1
    totals, earned, came = np.full(shape, -1e9), np.zeros(shape), np.zeros(shape, np.int8)
    for i in range(len(guess)):
        reach = int(reaches[i] / _OFFSET_PX)
        for k in range(most - reach, most + reach + 1):
            place = guess[i] + 1j * headings[i] * (k - most) * _OFFSET_PX
            for slope in range(shape[2]):
                way = headings[i] * complex(width, (slope - _SLOPES) * _OFFSET_PX)
                way /= abs(way)
                edge = both_edges(edges, place.real, place.imag, way.real, way.imag, width, width)
                best, before = 0.0 if i == 0 else -1e9, k - (slope - _SLOPES)
                for other in range(shape[2] if i and 0 <= before < shape[1] else 0):
                    total = totals[i - 1, before, other] - _STIFFNESS * (other - slope) ** 2
                    if total > best:
                        best, came[i, k, slope] = total, other
                earned[i, k, slope], totals[i, k, slope] = edge, best + max(edge, 0.0)
    k, slope = divmod(totals[-1].argmax(), shape[2])
    places, found = guess.copy(), np.empty(len(guess))
    for i in range(len(guess) - 1, -1, -1):
        places[i] += 1j * headings[i] * (k - most) * _OFFSET_PX
        found[i] = earned[i, k, slope]
        k, slope = k - (slope - _SLOPES), int(came[i, k, slope])
    return places, found
