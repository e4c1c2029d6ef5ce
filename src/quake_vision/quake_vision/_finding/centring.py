"""From a rough path to the middle between the cable's two edges, to a fraction of a pixel."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from quake_description.arrays import Array
from quake_vision import edges
from quake_vision._finding import outline
from quake_vision._finding.evidence import View
from quake_vision._finding.paths import Trace, resampled
from quake_vision._finding.silhouette import silhouette
from quake_vision.cameras import Image, VisionError

_LEAST_POINTS = 10
_FAINT_SHARE, _FAINT_END_SHARE = 0.08, 0.2  # of the usual slope: for an edge, and for an end
_STEPS_A_WIDTH, _LEAST_STEP_PX = 70, 0.5
_SLACK_STEPS = 2.5  # from where the outline puts an edge


def on_plain(image: Image, rows: Array, noise: float) -> Trace:
    """Each edge is the first slope from outside. `rows` are as `linking.joined` gives them."""
    rough = resampled(rows)
    offsets, widths, leans = edges.centres(
        image, rough.pixels, rough.normals, rough.widths_px, noise
    )
    widths, good = _even(widths, rough.seen & np.isfinite(offsets))
    pixels = rough.pixels + rough.normals * np.where(good, offsets, 0)[:, None]
    return Trace(pixels, widths, good, rough.normals, gaussian_filter1d(leans * good, 4) / noise)


def in_clutter(view: View, rows: Array, width_px: float | None = None) -> Trace:
    """Each edge is the slope of colour nearest to the outline, which is of about `width_px`."""
    image, rough = np.atleast_3d(view.image), resampled(silhouette(view, rows, width_px))
    step_px = max(float(np.median(rough.widths_px)) / _STEPS_A_WIDTH, _LEAST_STEP_PX)
    across_px, slack_px = step_px * np.arange(-7, 8), _SLACK_STEPS * step_px
    sides_px = np.outer([-0.5, 0.5], rough.widths_px)
    misses_px, steepest = np.empty((2, *sides_px.shape))
    for side, side_px in enumerate(sides_px):
        expected = rough.pixels + side_px[:, None] * rough.normals
        colours, _ = outline.profiles(image, expected, rough.normals, across_px, 3 * step_px)
        slopes = outline.slopes(colours)
        misses_px[side], steepest[side] = outline.peaks(slopes, across_px, slack_px), slopes.max(1)
    found = rough.seen & (np.abs(misses_px) < 1.5 * slack_px)
    found &= steepest > _FAINT_SHARE * np.median(steepest.max(axis=0))
    sides_px += np.where(found, misses_px, 0)
    widths, good = _even(sides_px[1] - sides_px[0], found.all(axis=0))
    # Where one edge is lost against the background, the other and the width give the middle.
    usual_px = median_filter(widths, 41, mode="mirror")
    stronger = np.argmax(steepest * found, axis=0), np.arange(len(widths))
    by_one_px = sides_px[stronger] + (0.5 - stronger[0]) * usual_px
    offsets_px = np.where(good, sides_px.mean(axis=0), by_one_px * found.any(axis=0))
    whole = Trace(
        rough.pixels + rough.normals * offsets_px[:, None],
        np.where(good, widths, usual_px),
        found.any(axis=0),
        rough.normals,
        rough.leans,
    )
    # An end that has run on into a groove or a shadow is much fainter than the cable.
    strength = median_filter(steepest.min(axis=0), 15, mode="mirror")
    strong = np.flatnonzero(strength >= _FAINT_END_SHARE * np.median(strength))
    return whole.part(np.arange(strong[0], strong[-1] + 1))


def _even(widths: Array, measured: np.ndarray) -> tuple[Array, np.ndarray]:
    """The widths with their gaps filled, and which are like their neighbours'."""
    if measured.sum() < _LEAST_POINTS:
        raise VisionError("no cable in view: its edges are not clear")
    places = np.arange(len(widths))
    widths = np.interp(places, places[measured], widths[measured])
    usual = median_filter(widths, 41, mode="mirror")
    slack = 0.6 + 0.03 * usual if np.median(usual) > 7 else 0.3 * usual
    return widths, measured & (np.abs(widths - usual) < slack)
