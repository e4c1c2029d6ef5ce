"""The quick way in video: each section of the last frame's cable is looked for beside its place."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from quake_description.arrays import Array
from quake_vision._finding import linking, outline
from quake_vision._finding.compiling import compiled
from quake_vision._finding.evidence import View
from quake_vision._finding.paths import Trace, resampled, smoothed

_HALF_STEPS, _INNER_STEPS = 5, 4  # from the middle to an edge, and to the last that is compared
_MOVE_SHARE = 0.035  # of the diagonal, that the cable may move
_LEAST_TOLERANCE, _TOLERANCE_SHARE = 7.0, 0.12  # of colour: in levels, and of the brightness
_WORST_GAIN, _SHIFT_COST, _MOST_SHIFT = -0.4, 0.03, 3
_END_SECTIONS, _MOST_STEPS = 10, 60
_LEAST_GAIN, _LEAST_KEPT = 0.2, 0.8  # for each section; of the length


class Sections(NamedTuple):
    """A cable's path, and its colours across each point of that."""

    path: Trace
    colours: Array

    @classmethod
    def of(cls, view: View, trace: Trace) -> "Sections":
        rows = np.column_stack([trace.pixels, trace.widths_px, trace.seen])
        path = resampled(rows, max(np.median(trace.widths_px) / 2, 4), trim_widths=0)
        path = path._replace(pixels=smoothed(path.pixels))
        colours = _profiles(view, path.pixels, path.normals, _step_px(path), _INNER_STEPS)
        # What hides a stretch must not be taken for the cable.
        seen = np.flatnonzero(path.seen) if path.seen.any() else np.arange(len(path.seen))
        nearest = np.interp(np.arange(len(path.seen)), seen, np.arange(len(seen))).round()
        return cls(path, colours[:, seen[nearest.astype(int)]])


def moved(view: View, last: Sections) -> Array | None:
    """Rows as `linking.joined` gives them, or None if too little of the cable is near."""
    path, step_px = last.path, _step_px(last.path)
    move_px = _MOVE_SHARE * view.diagonal_px + 2 * _HALF_STEPS * step_px
    more = int(move_px / np.hypot(*(path.pixels[1] - path.pixels[0]))) + 1
    pixels, sources = _lengthened(path, more)
    normals, reach = path.normals[sources], min(int(move_px / step_px), _MOST_STEPS)
    colours = _profiles(view, pixels, normals, step_px, reach + _HALF_STEPS)
    edges = maximum_filter1d(outline.sharpness(outline.slopes(colours)), 3, axis=1)
    edges = edges[:, : -2 * _HALF_STEPS] + edges[:, 2 * _HALF_STEPS :]
    # An end must look like the cable further in, or it would creep onto whatever is behind it.
    inner = min(_END_SECTIONS, len(path.pixels) // 3)
    wanted = last.colours[:, np.clip(sources, inner, len(path.pixels) - 1 - inner)]
    tolerances = _LEAST_TOLERANCE + view.noise + _TOLERANCE_SHARE * wanted.mean(axis=(0, 2))
    unlike = _differences(colours, np.ascontiguousarray(wanted)) / tolerances[:, None]
    gains = np.maximum(0.1 + 0.4 * edges - 0.5 * unlike, _WORST_GAIN)
    gains[((pixels < 0) | (pixels > view.image.shape[1::-1])).any(axis=1)] = _WORST_GAIN
    first, columns = _best_stretch(gains)
    kept = first + np.arange(len(columns))
    earned = gains[kept, columns]
    if len(kept) < _LEAST_KEPT * len(path.pixels) or earned.mean() < _LEAST_GAIN:
        return None
    places = pixels[kept] + normals[kept] * (step_px * (columns - reach))[:, None]
    seen = gaussian_filter1d(earned, 1) > 0
    rows = np.column_stack([smoothed(places), path.widths_px[sources[kept]], seen])
    return rows if linking.length_px(rows) > _LEAST_KEPT * linking.length_px(path.pixels) else None


def _step_px(path: Trace) -> float:
    return float(np.median(path.widths_px)) / (2 * _HALF_STEPS)


def _profiles(view: View, pixels: Array, normals: Array, step_px: float, reach: int) -> Array:
    across_px = step_px * np.arange(-reach, reach + 1)
    return outline.profiles(np.atleast_3d(view.image), pixels, normals, across_px, 1.5 * step_px)[0]


def _lengthened(path: Trace, more: int) -> tuple[Array, np.ndarray]:
    """Straight on past each end, and for each point the one whose direction it has."""
    places = np.arange(-more, len(path.pixels) + more)
    ends = np.clip(places, 0, len(path.pixels) - 1)
    sources = np.clip(places, 2, len(path.pixels) - 3)
    onward = path.normals[sources][:, ::-1] * [1, -1] * np.hypot(*(path.pixels[1] - path.pixels[0]))
    return path.pixels[ends] + (places - ends)[:, None] * onward, sources


@compiled
def _differences(colours: Array, wanted: Array) -> Array:
    """The mean difference from each row's wanted section, at each place across."""
    channels, count, size = wanted.shape
    found = np.zeros((count, colours.shape[2] - 2 * _HALF_STEPS))
    for c in range(channels):
        for i in range(count):
            for m in range(size):
                for k in range(found.shape[1]):
                    found[i, k] += abs(
                        colours[c, i, k + m + _HALF_STEPS - size // 2] - wanted[c, i, m]
                    )
    return found / (channels * size)


@compiled
def _best_stretch(gains: Array) -> tuple[int, np.ndarray]:
    """The first row, and each row's column, of the smooth path that earns most."""
    count, size = gains.shape
    totals, came = gains.copy(), np.full((count, size), -1)
    for i in range(1, count):
        for k in range(size):
            for before in range(max(k - _MOST_SHIFT, 0), min(k + _MOST_SHIFT + 1, size)):
                total = totals[i - 1, before] + gains[i, k] - _SHIFT_COST * (k - before) ** 2
                if total > totals[i, k]:
                    totals[i, k], came[i, k] = total, before
    last, k = divmod(totals.argmax(), size)
    columns, i = np.empty(count, np.int64), last
    while k >= 0:
        columns[i], k, i = k, came[i, k], i - 1
    return i + 1, columns[i + 1 : last + 1]
