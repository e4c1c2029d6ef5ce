"""The 3D centerline of a cable from a stereo pair."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from quake_description.arrays import Array
from quake_vision import _budget, _choosing, _landmarks, limbs, spline
from quake_vision._agreement import Allowance as Allowance
from quake_vision._agreement import Doubt, reconciled
from quake_vision._hints import Hints
from quake_vision._overlap import common_part, mismatch
from quake_vision._pair import Pair
from quake_vision._room import Room
from quake_vision._turns import Turns
from quake_vision.cameras import Camera, Image, Stereo, grey
from quake_vision.matching import _baseline_frame, match
from quake_vision.tracing import Trace, find_cables
from quake_vision.twist import measure_twist

POINTS = 150
_SPAN_PX = 55.0
_CONTROL_POINTS = (10, 70)  # the least and the most
_WORST_MISS_PX, _WORST_SHARE_OFF = 0.5, 0.15
_WIDTH_TOLERANCE, _BLUR_PX = 0.2, 0.4
_UNSURE_END = 4.0  # times the median uncertainty


@dataclass(frozen=True)
class Centerline:
    """Evenly spaced points in the left optical frame. Each end stops about a radius short.

    `sigma_m` is the RMS distance to the truth to expect. `twist_rad` is NaN without stripes.
    `notes` are warnings for the user.
    """

    arc_m: Array
    points_m: Array
    sigma_m: Array
    curvature_1_m: Array
    twist_rad: Array
    radius_m: float
    notes: tuple[str, ...] = ()

    @property
    def length_m(self) -> float:
        return float(self.arc_m[-1])


def reconstruct(
    stereo: Stereo,
    left: Image,
    right: Image,
    *,
    allowance: Allowance | None = None,
    hints: Hints | None = None,
) -> Centerline:
    """Images are grey or BGR. Raises `VisionError` rather than give a curve that they belie."""
    hints = hints or Hints()
    tried = _choosing.choices(stereo, (left, right), hints)
    measure = partial(
        _from_traces, stereo, (grey(left), grey(right)), allowance=allowance, hints=hints
    )
    choice, line = _choosing.first_borne_out(tried, measure)
    return replace(line, notes=(*_choosing.notes(choice, hints), *line.notes))


def _from_traces(
    stereo: Stereo,
    images: tuple[Image, Image],
    traces: list[Trace],
    allowance: Allowance | None = None,
    hints: Hints | None = None,
) -> Centerline:
    allowance, turns = allowance or Allowance(), Turns()
    pictured = hints.backgrounds if hints else (None,)
    if all(one is not None for one in pictured) and (
        turn := Room(pictured).watch(stereo, images, traces)
    ):
        turns.add(*turn, 0.0)
    pair = Pair.of(turns.applied(stereo), images, traces, _baseline_frame(stereo))
    doubt = Doubt.allowed(pair, allowance.knock_deg, allowance.speed_m_s * allowance.skew_ms / 1000)
    doubt = Doubt(doubt.moved_px, math.hypot(doubt.turned_rad, turns.doubt_rad), turns.notes)
    return _fitted(*reconciled(pair, _landmarks.clues(pair), doubt))


def _fitted(pair: Pair, doubt: Doubt) -> Centerline:
    stereo, images, traces = pair.stereo, pair.images, pair.traces
    cameras, rays = (stereo.left, stereo.right), [pair.rays(0), pair.rays(1)]
    matched = match(stereo, rays[0], rays[1], [one.seen for one in traces])
    matched, notes = common_part(pair, matched)

    progress = matched.left - matched.left[0] + np.abs(matched.right - matched.right[0])
    length_px = np.hypot(*np.diff(traces[0].pixels[matched.left], axis=0).T).sum()
    count = int(np.clip(length_px / _SPAN_PX + 3, *_CONTROL_POINTS))
    places = progress / progress[-1] * (count - 3)
    sightings, used = [], []
    for camera, one, own_rays, indices in zip(cameras, traces, rays, matched[:2], strict=True):
        indices, first = np.unique(indices, return_index=True)
        used.append(indices[one.seen[indices]])
        sightings.append(
            spline.Sighting(camera, own_rays[used[-1]], places[first][one.seen[indices]])
        )
    traces = [one.part(indices) for one, indices in zip(traces, used, strict=True)]
    try:
        fit = spline.refine(spline.through(matched.points_m, places, count), sightings, 3)
        radius_m, shifts_px, guessed_px = limbs._corrections(stereo, fit, traces)
        sightings = [
            spline.Sighting(camera, own_rays + shift_px / camera.focal_px, places)
            for (camera, own_rays, _), shift_px, places in zip(
                sightings, shifts_px, fit.places, strict=True
            )
        ]
        doubt_px = _budget.edge_doubts_px(pair, used, shifts_px) + np.concatenate(guessed_px)
        fit = spline.refine(fit.spline, sightings, 5, doubt_px)
    except (np.linalg.LinAlgError, ValueError):
        raise mismatch("the fit did not converge") from None
    _require_agreement(stereo, fit, traces)

    places, arc_m = _evenly_spaced(fit)
    points_m, heading, bending = (fit.spline.at(places, order) for order in range(3))
    speed = np.linalg.norm(heading, axis=1)
    gaps = [np.abs(places[:, None] - seen).min(axis=1) for seen in fit.places]
    clear = np.maximum(*gaps) < 0.15
    return Centerline(
        arc_m=arc_m,
        points_m=points_m,
        sigma_m=_budget.sigma_m(pair, doubt, fit, used[1], places),
        curvature_1_m=np.linalg.norm(np.cross(heading, bending), axis=1) / speed**3,
        twist_rad=measure_twist(
            pair.as_pictured(), images, points_m, heading / speed[:, None], radius_m, clear
        ),
        radius_m=radius_m,
        notes=(*stereo._notes, *doubt.notes, *notes),
    )


def warm_up() -> None:
    """Compile or load the inner loops, by measuring a striped bar."""
    size, matrix = (240, 240), np.array([[400, 0, 120], [0, 400, 120], [0, 0, 1.0]])
    image = np.zeros(size, np.uint8)
    image[30:210, 110:134], image[30:210, 120:124] = 200, 90
    left, right = (
        Camera(size, matrix, np.zeros(5), np.eye(3), np.array([x, 0, 0])) for x in (0.0, -0.1)
    )
    reconstruct(Stereo(left, right), image, np.roll(image, -40, axis=1))
    find_cables(image, background=0 * image, point_px=(115, 120))  # as in clutter


def _require_agreement(stereo: Stereo, fit: spline.Fit, traces: list[Trace]) -> None:
    """The curve must lie on both traces, and be about as thick everywhere."""
    misses_px = np.abs(np.concatenate(fit.misses_px))
    if (
        not np.median(misses_px) < _WORST_MISS_PX
        or np.mean(misses_px > 3 * _WORST_MISS_PX) > _WORST_SHARE_OFF
    ):
        raise mismatch(f"the best curve is {misses_px.mean():.1f} px off")
    # Any two curves that cross the same epipolar lines have a depth, but a false depth does not
    # explain how the width changes: it makes the thickness less even than the width, not more.
    radii = [np.log(np.maximum(r, 1e-9)) for r in limbs.radii_m(stereo, fit, traces)]
    blur = _BLUR_PX / np.median(traces[0].widths_px)
    thickness = np.mean([np.ptp(np.quantile(r, [0.1, 0.9])) for r in radii])
    width = np.mean([np.ptp(np.log(np.quantile(t.widths_px, [0.1, 0.9]))) for t in traces])
    if not thickness < min(1.15 * width + 0.015 + blur, 2 * _WIDTH_TOLERANCE + 4 * blur):
        raise mismatch("its thickness would change along it")
    if not abs(np.median(radii[0]) - np.median(radii[1])) < _WIDTH_TOLERANCE / 2 + 4 * blur:
        raise mismatch("it is thicker in one than in the other")


def _evenly_spaced(fit: spline.Fit) -> tuple[Array, Array]:
    """Over what both views saw, less any end whose depth is little more than a guess."""
    fine = np.linspace(
        max(p.min() for p in fit.places), min(p.max() for p in fit.places), 2 * POINTS
    )
    sigma_m = fit.sigma_m(fine)
    sure = np.flatnonzero(sigma_m <= _UNSURE_END * np.median(sigma_m))
    fine = fine[sure[0] : sure[-1] + 1]
    along_m = np.append(0, np.cumsum(np.linalg.norm(np.diff(fit.spline.at(fine), axis=0), axis=1)))
    arc_m = np.linspace(0, along_m[-1], POINTS)
    return np.interp(arc_m, along_m, fine), arc_m
