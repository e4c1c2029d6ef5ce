"""The centerline of a cable in one image, in order from one end to the other."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d, median_filter

from quake_description.arrays import Array
from quake_vision import edges
from quake_vision.cameras import Image, VisionError
from quake_vision.strands import WIDENED, find_strands

_BACKGROUND_CELLS, _BACKGROUND_MEDIAN = 80, 21
_CONTRAST_SHARE, _NOISE_MULTIPLE = 0.12, 4.0
_CLOSING_WIDTHS = 0.4
_SEED_STRIDE_PX, _MARGIN_PX = 10, 40
_LONGEST_GAP_SHARE, _LONGEST_GAP_WIDTHS = 0.09, 5  # of the image's diagonal, and of the cable
_WORST_LINK = 2.8
_END_TRIM_WIDTHS = 0.35
_SAMPLES = 360
_SHORT_STRAND, _TIP_SECTIONS = 7, 16  # in sections


class Trace(NamedTuple):
    """Evenly spaced points. Where `seen` is false, the point only bridges a gap or a crossing."""

    pixels: Array
    widths_px: Array
    seen: np.ndarray
    normals: Array
    leans: Array  # how much less clean the normal's edge is than the other, over the noise

    def part(self, indices: np.ndarray) -> "Trace":
        return Trace(*(values[indices] for values in self))


def trace(image: Image) -> Trace:
    """Of the longest cable, lighter or darker than its background. Raises `VisionError`."""
    if min(image.shape) < 32:
        raise VisionError("no cable in view: the image is under 32 px")
    noise = _noise(image)
    mask = _foreground(image, noise)
    x, y, w, h = cv2.boundingRect(mask)
    corner = max(x - _MARGIN_PX, 0), max(y - _MARGIN_PX, 0), 0
    mask = mask[corner[1] : y + h + _MARGIN_PX, corner[0] : x + w + _MARGIN_PX].copy()
    strands = _strands(mask)
    if strands:
        # A stripe or a highlight as bright as the background splits the cable along its length.
        widths = np.concatenate([points[:, 2] for points in strands])
        size = int(_CLOSING_WIDTHS * np.quantile(widths, 0.8)) | 1  # odd
        if size > 3:
            strands = _strands(
                cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((size, size), np.uint8))
            )
    strands = [points + corner for points in strands]
    chain = _longest_chain(strands, math.hypot(*image.shape)) if strands else []
    length_px = sum(map(_length, chain))
    if not chain or length_px < max(3.5 * np.median(chain[0][:, 2]), 0.04 * min(image.shape)):
        raise VisionError("no cable in view. It must stand out from a plain or smooth background")
    return _refined(image, chain, noise)


def _noise(image: Image) -> float:
    steps = np.abs(np.diff(image[::83].astype(np.int16), axis=1))
    return max(0.9 * float(np.mean(np.minimum(steps, 3 * np.median(steps) + 2))), 0.7)


def _foreground(image: Image, noise: float) -> np.ndarray:
    """Whatever differs from the median of its wide surroundings."""
    cell = max(max(image.shape) // _BACKGROUND_CELLS, 2)
    sparse = np.ascontiguousarray(image[cell // 2 :: cell, cell // 2 :: cell])
    background = cv2.medianBlur(cv2.medianBlur(sparse, _BACKGROUND_MEDIAN), 3)
    # A range, so that the background's own edges and slopes are not taken for a cable.
    low, high = (bound(background, np.ones((3, 3))) for bound in (cv2.erode, cv2.dilate))
    if noise > 4:
        image, noise = cv2.blur(image, (3, 3)), noise / 2.5  # type: ignore[assignment]
    floor = _NOISE_MULTIPLE * noise
    sample = _contrast(np.ascontiguousarray(image[::3, ::3]), low, high)
    standing_out = sample[sample > floor + 3]
    typical = float(np.quantile(standing_out, 0.6)) if standing_out.size else 255.0
    contrast = _contrast(np.ascontiguousarray(image), low, high)
    cv2.threshold(contrast, max(floor, _CONTRAST_SHARE * typical), 1, cv2.THRESH_BINARY, contrast)
    return contrast


@njit(cache=True)
def _contrast(image: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far each pixel is outside the range of its cell."""
    height, width = image.shape
    contrast = np.empty_like(image)
    cells = np.arange(width) * low.shape[1] // width
    least, most, cached = low[0][cells], high[0][cells], 0
    for i in range(height):
        row = i * len(low) // height
        if row != cached:
            least, most, cached = low[row][cells], high[row][cells], row
        levels, out = image[i], contrast[i]
        for j in range(width):
            out[j] = max(levels[j], most[j]) - most[j] + least[j] - min(levels[j], least[j])
    return contrast


def _strands(mask: np.ndarray) -> list[Array]:
    strands = []
    for points, first, last in find_strands(mask, _SEED_STRIDE_PX):
        # A short piece that widens at both ends is the middle of a shallow crossing.
        least_widths = 2.5 if first == last == WIDENED else 1.0
        if _length(points) > least_widths * np.median(points[:, 2]) + 8:
            strands.append(points)
    return strands


def _length(points: Array) -> float:
    return float(np.hypot(*np.diff(points[:, :2], axis=0).T).sum())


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


def _longest_chain(strands: list[Array], diagonal_px: float) -> list[Array]:
    """Join ends two by two, the smoothest continuation first. End 2i is strand i's first point."""
    strands = sorted(strands, key=_length, reverse=True)[:60]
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

    partner: dict[int, int] = {}
    far_end = {end: end ^ 1 for end in range(len(tips))}
    for a, b in zip(*np.unravel_index(np.argsort(costs, axis=None), costs.shape), strict=True):
        if not costs[a, b] < _WORST_LINK:
            break
        if a != b and a not in partner and b not in partner and far_end[a] != b:
            partner |= {a: b, b: a}
            far_end[far_end[a]], far_end[far_end[b]] = far_end[b], far_end[a]
    chains = []
    for end in sorted(far_end.keys() - partner.keys()):
        chains.append([oriented[end ^ 1]])
        while (end := partner.get(end ^ 1, -1)) >= 0:
            chains[-1].append(oriented[end ^ 1])
    return max(chains, key=lambda chain: sum(map(_length, chain)))


def _bridge(before: Array, after: Array) -> Array:
    """A cubic across a gap, which leaves and arrives along the strands."""
    gap = math.dist(before[-1, :2], after[0, :2])
    u = np.linspace(0, 1, max(int(gap / 3), 1) + 2)[1:-1, None]
    bend = gap * u * (1 - u) * ((1 - u) * _tip(before)[1] + u * _tip(after[::-1])[1])
    bend = np.hstack([bend.real, bend.imag])
    return (
        before[-1] + (3 - 2 * u) * u**2 * (after[0] - before[-1]) + np.pad(bend, ((0, 0), (0, 1)))
    )


def _refined(image: Image, chain: list[Array], noise: float) -> Trace:
    pieces: list[Array] = []
    for index, points in enumerate(chain):
        cut = _bent_sections(points)
        first = cut if index > 0 else 0
        last = len(points) - cut if index < len(chain) - 1 else len(points)
        points = points[first:last]
        if pieces:
            pieces.append(np.pad(_bridge(pieces[-1][:, :3], points), ((0, 0), (0, 1))))
        pieces.append(np.pad(points, ((0, 0), (0, 1)), constant_values=1))
    rows = np.vstack(pieces)
    along = np.append(0, np.cumsum(np.hypot(*np.diff(rows[:, :2], axis=0).T)))
    width_px = float(np.median(rows[:, 2]))
    trim = _END_TRIM_WIDTHS * width_px
    places = np.linspace(
        trim, along[-1] - trim, int(np.clip(along[-1] / 3, 20, _SAMPLES + along[-1] / 20))
    )
    x, y, widths, seen = (np.interp(places, along, column) for column in rows.T)
    pixels = np.column_stack([x, y])
    spread = max(0.25 * width_px, 4) / (places[1] - places[0])
    tangents = gaussian_filter1d(np.gradient(pixels, axis=0), spread, axis=0, mode="nearest")
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    offsets, found, leans = edges.centres(
        image, pixels, normals, median_filter(widths, 15, mode="nearest"), noise
    )
    good = (seen == 1) & np.isfinite(offsets)
    if good.sum() < 10:
        raise VisionError("no cable in view: its edges are not clear")
    found = np.interp(places, places[good], found[good])
    usual = median_filter(found, 41, mode="mirror")
    good &= np.abs(found - usual) < (0.6 + 0.03 * usual if width_px > 7 else 0.3 * usual)
    pixels += normals * np.where(good, offsets, 0)[:, None]
    return Trace(pixels, found, good, normals, gaussian_filter1d(leans * good, 4) / noise)
