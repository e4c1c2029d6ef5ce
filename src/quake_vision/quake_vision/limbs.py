"""Mending the centres where a stripe, as dark as the background, hides one of the cable's edges.

The cable is equally thick all along, so what is missing of its width was hidden. Which edge it was
shows in the edges' profiles, or else follows from the two views: a stripe at the limb is further
in front, and hides more, for the camera on its own side.
"""

import numpy as np

from quake_description.arrays import Array
from quake_vision import spline
from quake_vision.cameras import Stereo
from quake_vision.tracing import Trace

_CLEAR_LEAN, _SLIVER_LEAN = 1.0, 8.0
_SLIVER_PX = 0.45  # added to the radius by the blur of a sliver
_SHARED_PX = 0.7  # up to this much may be hidden at both edges at once
_DEEP_SHARE, _PLAINLY_MISSING_PX = 0.05, 1.2
_NUDGE_M = 1e-5
_SCALE_SAMPLES = 80  # the pixels in a metre change slowly along the cable


def radii_m(stereo: Stereo, fit: spline.Fit, traces: list[Trace]) -> list[Array]:
    """The radius that each point of each view suggests: half its width over the px per m there."""
    found = []
    for camera, places, trace in zip((stereo.left, stereo.right), fit.places, traces, strict=True):
        some = np.linspace(places.min(), places.max(), _SCALE_SAMPLES)
        points_m = fit.spline.at(some)
        across = np.cross(fit.spline.at(some, 1), points_m - camera.centre_m)
        across *= _NUDGE_M / np.linalg.norm(across, axis=1, keepdims=True)
        nudged, pixels = camera.pixels(np.array([points_m + across, points_m]))
        shift_px = np.interp(places, some, np.hypot(*(nudged - pixels).T))
        found.append(trace.widths_px / 2 * _NUDGE_M / shift_px)
    return found


def corrections(stereo: Stereo, fit: spline.Fit, traces: list[Trace]) -> tuple[float, list[Array]]:
    """The cable's radius, and for each view how many pixels to move each centre by."""
    return _corrections(stereo, fit, traces)[:2]


def _corrections(
    stereo: Stereo, fit: spline.Fit, traces: list[Trace]
) -> tuple[float, list[Array], list[Array]]:
    """And how far off each centre may be, where width is missing and no edge shows why."""
    radii = radii_m(stereo, fit, traces)
    # A stripe just inside the limb leaves a sliver, whose blur makes the cable look wider.
    slivers = [np.abs(trace.leans) > _SLIVER_LEAN for trace in traces]
    plain = np.concatenate(slivers) <= np.concatenate(slivers).min()
    radius_m = float(np.quantile(np.concatenate(radii)[plain], 0.8))
    pixel_m = 2 * np.median(radii[0] / traces[0].widths_px)
    radius_m = max(radius_m, float(np.quantile(np.concatenate(radii), 0.97) - _SLIVER_PX * pixel_m))
    hidden = [np.clip(radius_m / one - 1, -0.2, 0.2) for one in radii]
    cameras, shifts_px, guessed_px = (stereo.left, stereo.right), [], []
    for own, other in ((0, 1), (1, 0)):
        trace, order = traces[own], np.argsort(fit.places[other])
        theirs = np.maximum(hidden[other], slivers[other])[order]
        theirs = np.interp(fit.places[own], fit.places[other][order], theirs)
        outward = cameras[own].rotation[:2] @ (cameras[own].centre_m - cameras[other].centre_m)
        side = np.where(theirs > hidden[own] + _DEEP_SHARE, -1, 1) * (trace.normals @ outward)
        hidden_px = hidden[own] * trace.widths_px
        geometry = side / stereo.baseline_m * np.maximum(hidden_px - _SHARED_PX, 0)
        leans = np.tanh(trace.leans / _CLEAR_LEAN + geometry)
        shifts_px.append((leans * hidden_px / 2)[:, None] * trace.normals)
        unexplained = 1 - np.abs(np.tanh(trace.leans / _CLEAR_LEAN))
        # The side is then a guess, and a wrong one is off by all that is missing.
        guessed_px.append(unexplained * np.maximum(hidden_px - _PLAINLY_MISSING_PX, 0))
    return radius_m, shifts_px, guessed_px
