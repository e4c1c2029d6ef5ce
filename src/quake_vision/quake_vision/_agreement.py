"""Whether two views agree with their calibration, and what to allow for if they do not.

A knock or a skew moves one view. The part across the epipolar lines shows at the landmarks, and is
taken out. The part along them changes the depth and leaves no trace in one pair, so it is taken to
be as large as the part that shows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_vision._landmarks import Clues
from quake_vision._pair import Pair

SPEED_M_S = 1.0
SIGMA_PER_BOUND = 0.55  # so that a stated bound is just within two standard deviations
# Any knock is taken to be at least this, however little of it shows.
KNOCK_SIGMA_RAD = SIGMA_PER_BOUND * math.radians(0.11)
_UNSEEN_PER_SEEN = 1.25
_LARGEST_RAD = math.radians(2)  # beyond this, the views are not of one cable
_SIGMAS_TOGETHER, _LEAST_TOGETHER_PX = 3.0, 0.2
_SIGMAS_ALONE, _LEAST_ALONE_PX = 4.0, 0.4
_SIGMAS_ALIKE = 3.0
_BETWEEN_CLUES = 0.2  # of their range: how far a line between two may be off
# A landmark's error follows Student's t: mostly well within its deviation, now and then far out.
_CORE_PER_SIGMA, _FREEDOM = 0.55, 7
_KNOCK_ODDS, _LEAST_CHANCE = 0.1, 0.2  # before the pair is seen, and after
_OFFSETS = np.linspace(-1, 1, 201)


@dataclass(frozen=True)
class Allowance:
    """The most that a camera may have turned unseen, that the two exposures may be further apart
    than is known, and that the cable may be moving at."""

    knock_deg: float = 0.0
    skew_ms: float = 0.0
    speed_m_s: float = SPEED_M_S

    def __post_init__(self) -> None:
        for name, most in (("knock_deg", 2), ("skew_ms", 100), ("speed_m_s", 20)):
            if not 0 <= (value := getattr(self, name)) <= most:
                option = name.replace("_", "-")
                raise InputError(f"--{option} is {value:g}, but must be from 0 to {most}")


@dataclass(frozen=True)
class Doubt:
    """Standard deviations. `moved_px` has a row for each point of the right view, across the
    epipolar lines and along them. `turned_rad` is of either camera, about any axis."""

    moved_px: Array
    turned_rad: float = 0.0
    notes: tuple[str, ...] = ()

    @classmethod
    def allowed(cls, pair: Pair, knock_deg: float, travel_m: float) -> "Doubt":
        travel_px = travel_m * pair.stereo.left.focal_px / pair.range_m
        moved_px = np.full(pair.views[1].shape, SIGMA_PER_BOUND * travel_px)
        return cls(moved_px, SIGMA_PER_BOUND * math.radians(knock_deg))

    def with_knock(self, seen_px: float, chance: float = 1.0) -> "Doubt":
        """One that has not been corrected, and of which so much shows."""
        share = math.sqrt(chance)
        moved_px = np.hypot(self.moved_px, [share * seen_px, 0])
        return Doubt(moved_px, max(self.turned_rad, share * KNOCK_SIGMA_RAD), self.notes)


def reconciled(pair: Pair, clues: Clues, doubt: Doubt, known_px: float = 0.0) -> tuple[Pair, Doubt]:
    """The pair with its landmarks in their planes, and what is then in doubt.

    `known_px` is a disagreement that earlier pairs have shown.
    """
    focal_px, count = pair.stereo.left.focal_px, len(pair.views[1])
    clues = credible(clues, doubt, focal_px)
    widened = clues._replace(sigma_px=np.hypot(clues.sigma_px, doubt.moved_px[clues.indices, 0]))
    apart_px, unsure_px = np.full(count, known_px), 0.0
    if _disagree(clues):
        mean_px, unsure_px = _mean(clues)
        if np.all(np.abs(clues.apart_px - mean_px) < _SIGMAS_ALIKE * clues.sigma_px):
            apart_px[:] = mean_px
        else:
            apart_px = np.interp(np.arange(count), clues.indices, clues.apart_px)
            unsure_px += _BETWEEN_CLUES * np.ptp(apart_px)
    elif not known_px:
        return pair, _suspected(widened, doubt, focal_px)
    elif clues.indices.size:
        unsure_px = _mean(clues)[1]
    pair = pair.shifted(np.column_stack([-apart_px, 0 * apart_px]))
    doubt = replace(doubt, moved_px=np.hypot(doubt.moved_px, [unsure_px, 0]))
    if not (known_px or _disagree(widened)):  # the motion that is in doubt explains it
        return pair, doubt
    seen_px = float(np.abs(apart_px).max())
    turned_rad = math.hypot(KNOCK_SIGMA_RAD, _UNSEEN_PER_SEEN * seen_px / focal_px)
    note = (
        f"The views disagree with the calibration by {seen_px:.1f} px, and the uncertainty allows "
        "for it. If a camera was knocked, calibrate again. If the cable moved, trigger the cameras "
        "together."
    )
    return pair, Doubt(doubt.moved_px, max(doubt.turned_rad, turned_rad), (*doubt.notes, note))


def _suspected(clues: Clues, doubt: Doubt, focal_px: float) -> Doubt:
    """Too little to correct or to name may still be a knock, and counts by its chance."""
    if not clues.indices.size:
        return doubt
    reach_px = KNOCK_SIGMA_RAD / SIGMA_PER_BOUND * focal_px
    offsets_px = _OFFSETS * reach_px
    misses = (clues.apart_px - offsets_px[:, None]) / (_CORE_PER_SIGMA * clues.sigma_px)
    likelihoods = np.prod(1 + misses**2 / _FREEDOM, axis=1) ** (-(_FREEDOM + 1) / 2)
    odds = _KNOCK_ODDS * likelihoods.mean() / likelihoods[len(offsets_px) // 2]
    if (chance := odds / (1 + odds)) < _LEAST_CHANCE:
        return doubt
    return doubt.with_knock(math.sqrt(likelihoods @ offsets_px**2 / likelihoods.sum()), chance)


def credible(clues: Clues, doubt: Doubt, focal_px: float) -> Clues:
    """A blunt end may be where something hides the cable, so it needs another clue to agree."""
    sigmas_px = np.hypot(clues.sigma_px, doubt.moved_px[clues.indices, 0])
    gaps_px = np.abs(clues.apart_px - clues.apart_px[:, None])
    alike = gaps_px < _SIGMAS_ALIKE * np.hypot(sigmas_px, sigmas_px[:, None])
    kept = clues.sure | (alike.sum(axis=0) > 1)
    kept &= np.abs(clues.apart_px) < _LARGEST_RAD * focal_px
    return Clues(*(values[kept] for values in clues))


def _mean(clues: Clues) -> tuple[float, float]:
    weights = clues.sigma_px**-2.0
    return float(weights @ clues.apart_px / weights.sum()), float(weights.sum() ** -0.5)


def _disagree(clues: Clues) -> bool:
    if not clues.indices.size:
        return False
    mean_px, sigma_px = _mean(clues)
    alone = np.abs(clues.apart_px) > np.maximum(_SIGMAS_ALONE * clues.sigma_px, _LEAST_ALONE_PX)
    return bool(alone.any()) or abs(mean_px) > max(_SIGMAS_TOGETHER * sigma_px, _LEAST_TOGETHER_PX)
