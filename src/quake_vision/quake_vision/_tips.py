"""Where a cable ends in one image, to a fraction of a pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from quake_description.arrays import Array
from quake_vision.cameras import Image
from quake_vision.tracing import Trace

_ANGLES = np.radians(np.linspace(-100, 100, 31))
_SPOKES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_AHEAD = np.maximum(_SPOKES[:, 0], 0)
_STEP_PX = 0.5
_ACROSS_EDGE_PX = np.arange(-5, 5.1, _STEP_PX)
_LEAST_SLOPE = 2.0  # grey levels a pixel
_ROUND_PX, _ROUND_SHARE, _LEAST_ROUND_RADIUS_PX = 0.3, 0.5, 3.0
_BEST_PX = 0.04
_WHOLE_SHARE, _PATCHY_POWER = 0.87, 1.7
_SCALES_PX = (0.3, 0.2, 0.15, 0.1, 0.1, 0.1)  # of the outliers, at each round of the fit
_STEADYING = 1e-6 * np.eye(3)


class Tip(NamedTuple):
    """The centre of an end's cap. An end that is not `round` may be the edge of what hides it."""

    pixel: Array
    sigma_px: float
    round: bool


Tips = tuple[Tip | None, Tip | None]


def tips(image: Image, trace: Trace) -> Tips:
    """At the trace's first point and at its last, if the cable is seen to end there."""
    return _tip(image, Trace(*(values[::-1] for values in trace))), _tip(image, trace)


def _tip(image: Image, trace: Trace) -> Tip | None:
    """A half circle is slid along the cable to the strongest edge, and then fitted to it."""
    last = np.flatnonzero(trace.seen)[-8:]
    radius_px, normal = float(trace.widths_px[last].mean()) / 2, trace.normals[-1]
    way = np.array([normal[1], -normal[0]])
    way *= np.sign(way @ (trace.pixels[-1] - trace.pixels[-4]))
    start = trace.pixels[last[-1]] + way * (way @ (trace.pixels[-1] - trace.pixels[last[-1]]))
    spokes, reach_px = _SPOKES @ [way, normal], radius_px + 6
    rim = start + reach_px * way + radius_px * spokes
    if rim.min() < 0 or (rim >= image.shape[1::-1]).any():
        return None

    centres = start + np.arange(-reach_px, reach_px)[:, None] * way
    inner, outer = (
        _levels(image, centres[:, None] + (radius_px + side) * spokes) for side in (-1.5, 1.5)
    )
    steps = (outer - inner) @ _AHEAD
    best = np.abs(steps).argmax()
    profiles = _levels(
        image, centres[best] + (radius_px + _ACROSS_EDGE_PX[:, None]) * spokes[:, None]
    )
    slopes = np.sign(steps[best]) * (profiles[:, 4:] - profiles[:, :-4]) / (4 * _STEP_PX)
    steepest = slopes.max(axis=1)
    clear = steepest > max(0.4 * np.sort(steepest)[-8], _LEAST_SLOPE)
    if _AHEAD @ clear < 0.5 * _AHEAD.sum():
        return None
    weights = np.maximum(slopes[clear] - 0.5 * steepest[clear, None], 0)
    edges_px = weights @ _ACROSS_EDGE_PX[2:-2] / weights.sum(axis=1)
    circle, sigma_px, on_circle = _circle(np.column_stack([spokes, _ANGLES**0])[clear], edges_px)
    if (
        radius_px > _LEAST_ROUND_RADIUS_PX
        and on_circle > _ROUND_SHARE * _ANGLES.size
        and abs(circle[2]) < 0.7 + 0.08 * radius_px
    ):
        # The less of its outline fits, the likelier that a stripe's edge was taken for it.
        patchy = max(_WHOLE_SHARE * _ANGLES.size / on_circle, 1) ** _PATCHY_POWER
        return Tip(centres[best] + circle[:2], patchy * (_BEST_PX + sigma_px), True)
    # How far a blunt end reaches depends a little on the side that it is seen from.
    beyond_px = np.average(edges_px, weights=_AHEAD[clear] ** 4)
    return Tip(centres[best] + beyond_px * way, 0.25 + 0.08 * radius_px, False)


def _circle(design: Array, edges_px: Array) -> tuple[Array, float, int]:
    """The changes of centre and radius, the centre's standard deviation, and the edges on it.

    A stripe can hide the outline and never widens it, so edges inside count for less.
    """
    trust = np.ones(len(design))
    for scale_px in _SCALES_PX:
        weighted = design.T * trust
        inverse = np.linalg.inv(weighted @ design + _STEADYING)
        circle = inverse @ (weighted @ edges_px)
        misses_px = edges_px - design @ circle
        trust = 1 / (1 + (np.minimum(misses_px, misses_px / 4) / scale_px) ** 2)
    scatter_px = np.sqrt(trust @ misses_px**2 / trust.sum())
    sigma_px = 2.7 * scatter_px * np.sqrt(inverse[0, 0] + inverse[1, 1])
    return circle, float(sigma_px), int(np.sum(np.abs(misses_px) < _ROUND_PX))


def _levels(image: Image, pixels: Array) -> Array:
    levels = cv2.remap(
        image, pixels.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return np.asarray(levels, float)
