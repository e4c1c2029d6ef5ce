"""Which bands in a sheath's unwrapped surface are paint, and how well each tells its angle.

Paint is at one angle to both cameras, while a highlight moves by half the angle between them.
Shading stays put too, but is wide and soft.
"""

import math
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_vision import _bands

_STEP_RAD = math.radians(2)
ANGLES_RAD = np.arange(-48, 49) * _STEP_RAD
_LEAST_CONTRAST, _OVER_NOISE = 0.1, 5.0  # of the logarithm of brightness
_LEAST_LINE, _MOST_LINES = 4, 48
_LEAST_PAIRS, _LEAST_PROOF = 6, 24  # sightings, of a line and in all
_PAINT, _HIGHLIGHT = 0.4, 0.6  # a line's parallax, over that of a highlight
_PAIRING_RAD = math.radians(12)
_IN_PLAIN_VIEW_RAD = math.radians(42)
_WIDEST_SOFT_RAD, _SOFT = math.radians(32), 0.2
_LIMB_PX = 3.0
_WORST_SIGMA_RAD, _WORST_MEDIAN_SIGMA_RAD = math.radians(5.5), math.radians(2.7)


class View(NamedTuple):
    """A row for each section of the cable, and a column for each of `ANGLES_RAD`."""

    levels: np.ndarray
    limits: np.ndarray  # the first and last column that the camera sees well
    camera_rad: Array  # the angle that faces it


class Sightings(NamedTuple):
    """Of stripes. Those that follow one another in one view share a number in `lines`."""

    rows: np.ndarray
    angles_rad: Array
    sigmas_rad: Array
    lines: np.ndarray
    proven: np.ndarray  # whether its line is known to be no highlight


def sightings(views: tuple[View, View], radius_px: float) -> Sightings | None:
    """Of dark stripes or of light ones, whichever are sharper. None if neither is proven paint."""
    middle = np.log(views[0].levels[:, 36:60:2])
    noise = float(np.median(np.abs(np.diff(middle, 2, axis=0)))) / 1.65
    least = _LEAST_CONTRAST + _OVER_NOISE * noise
    found = [_paint(views, sign, least, radius_px) for sign in (1.0, -1.0)]
    return max(found, key=lambda one: one[0])[1]


def _paint(
    views: tuple[View, View], sign: float, least: float, radius_px: float
) -> tuple[float, Sightings | None]:
    """The stripes of one sign, after a measure of how much they show."""
    left, right = (_bands.find(view.levels, view.limits, sign, least) for view in views)
    if min(len(left), len(right)) < _LEAST_PAIRS:
        return 0, None
    bands, side = np.vstack([left, right]), np.repeat([0, 1], [len(left), len(right)])
    rows, angles_rad = bands[:, 0].astype(int), ANGLES_RAD[0] + _STEP_RAD * bands[:, 1]
    lines = np.concatenate([_bands.link(left), len(left) + _bands.link(right)])
    cameras_rad = np.array([view.camera_rad for view in views])
    slants_rad = angles_rad - cameras_rad[[side, 1 - side], rows]  # to its camera, and to the other
    shifts_rad = _STEP_RAD * np.concatenate([_shifts(left, right), _shifts(right, left)])
    shifts_rad[np.abs(shifts_rad) > np.ptp(slants_rad, axis=0) / 2 + _PAIRING_RAD] = np.nan
    proven, plausible, model = _by_parallax(lines, slants_rad, shifts_rad, radius_px)
    if model.sum() < _LEAST_PROOF:
        return 0, None
    usual = np.median(bands[model], axis=0)
    width, contrast, softness = usual[[2, 3, 5]]
    if _STEP_RAD * width > _WIDEST_SOFT_RAD and softness > _SOFT:
        return 0, None

    sigmas_rad = _sigmas_rad(bands, usual, slants_rad[0], shifts_rad, radius_px)
    kept = (proven | plausible) & (sigmas_rad < _WORST_SIGMA_RAD)
    counts = np.bincount(lines, kept)
    kept &= (counts[lines] >= _LEAST_LINE) & np.isin(lines, np.argsort(-counts)[:_MOST_LINES])
    proof = np.sum(kept & model)
    # A short highlight can lack parallax by chance, and it is never dark.
    wanted = _LEAST_PROOF * (1 if sign > 0 else 2)
    if proof < wanted or np.median(sigmas_rad[model]) > _WORST_MEDIAN_SIGMA_RAD:
        return 0, None
    lines = np.unique(lines[kept], return_inverse=True)[1]
    found = Sightings(rows[kept], angles_rad[kept], sigmas_rad[kept], lines, proven[kept])
    return float(proof * contrast / width), found


def _shifts(bands: Array, others: Array) -> Array:
    """Each band's distance from the nearest of the others, which is far if its row has none."""
    places, targets = (1000 * one[:, 0] + one[:, 1] for one in (bands, others))
    return places - targets[np.searchsorted((targets[1:] + targets[:-1]) / 2, places)]


def _by_parallax(
    lines: np.ndarray, slants_rad: Array, shifts_rad: Array, radius_px: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which bands are on a line of paint, which may be, and which both cameras show to be."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(lines, values)[lines]

    paired, glint_rad = np.isfinite(shifts_rad), (slants_rad[1] - slants_rad[0]) / 2
    pairs, spread = total(paired), total(paired * glint_rad**2) + 1e-12
    most = 2 * glint_rad**2
    parallax = total(np.clip(np.nan_to_num(shifts_rad) * glint_rad, -most, most)) / spread
    # Along the baseline a highlight has no parallax either.
    tells = (pairs >= _LEAST_PAIRS) & (spread > pairs * max(0.025, 0.4 / radius_px) ** 2)
    agree = np.abs(shifts_rad) < max(0.05, 0.5 / radius_px)
    expected = np.abs(slants_rad[1]) < _IN_PLAIN_VIEW_RAD
    proven = tells & (np.abs(parallax) < _PAINT) & (total(agree) > total(expected | paired) / 2)
    plausible = ~(tells & (parallax > _HIGHLIGHT)) & (agree | ~expected)
    return proven, plausible, proven & agree


def _sigmas_rad(
    bands: Array, usual: Array, slants_rad: Array, shifts_rad: Array, radius_px: float
) -> Array:
    """Glare or the limb on one edge of a stripe makes it unlike the `usual` one.

    The factors were chosen on rendered cables.
    """
    widths_rad, lopsided = _STEP_RAD * bands[:, 2], bands[:, 4]
    at_limb = radius_px * (1 - np.sin(np.abs(slants_rad) + widths_rad / 2)) < _LIMB_PX
    # A side that stands out more toward the limb is the background, and no edge of the stripe.
    against_background = at_limb & (lopsided * slants_rad > 0)
    # A stripe fades at the limb and stays in its place, but its inner edge remains strong.
    strongest = bands[:, 3] * (1 + np.abs(lopsided)) / (1.001 - np.abs(lopsided))
    fading = np.where(at_limb & (strongest > usual[3] / 2), 0.3, 1)
    parts_rad = [
        0.12 / radius_px / np.cos(slants_rad) ** 2,
        0.7 * (widths_rad - _STEP_RAD * usual[2]),
        0.05 * fading * np.log(bands[:, 3] / usual[3]),
        np.where(against_background, 0.6, 0.07 * fading) * lopsided,
        np.nan_to_num(shifts_rad),
    ]
    return np.hypot(0.012, np.linalg.norm(parts_rad, axis=0))
