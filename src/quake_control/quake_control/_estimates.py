"""Measured values with their uncertainties."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array

_BLOCKS = 10
_LARGEST = 1e12  # stands for infinity, which JSON lacks


class Estimate(NamedTuple):
    """`sigma` is its standard uncertainty, and `most_sigma` the most with which it is of use."""

    value: float
    sigma: float
    most_sigma: float = math.inf

    @property
    def is_determined(self) -> bool:
        return math.isfinite(self.value) and self.sigma <= self.most_sigma

    def judged(self, floor: float, most_sigma: float, low: float, high: float) -> "Estimate":
        """With `floor` added for what no repetition averages out, and kept between two bounds.

        A value outside them is as uncertain as it is far out.
        """
        value = min(max(self.value, low), high)
        sigma = math.hypot(self.sigma, floor, value - self.value)
        return Estimate(value, sigma if sigma < _LARGEST else _LARGEST, most_sigma)


def determined(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    return {key: each.value for key, each in estimates.items() if each.is_determined}


def jackknifed(estimate: Callable[[np.ndarray], Sequence[float]], ticks: int) -> list[Estimate]:
    """`estimate` is given a mask of the ticks to use. Each tenth of them is left out in turn.

    Errors that last for a while then count as what they are, which a fit's own residual hides.
    """
    block = np.arange(ticks) * _BLOCKS // ticks
    partial = np.array([estimate(block != left_out) for left_out in range(_BLOCKS)])
    sigmas = np.sqrt((_BLOCKS - 1) * partial.var(axis=0))
    whole = estimate(np.ones(ticks, bool))
    return [Estimate(float(v), float(s)) for v, s in zip(whole, sigmas, strict=True)]


def linear_fit(
    observed: Array, terms: Sequence[Array], instruments: Sequence[Array] | None = None
) -> list[Estimate]:
    """Each term's coefficient, common to all columns. Rows are ticks.

    Noise in a term pulls its coefficient towards zero. `instruments`, which go with the terms but
    not with that noise, prevent it.
    """
    given = np.stack(terms, axis=-1)
    weights = given if instruments is None else np.stack(instruments, axis=-1)
    products = np.einsum("tci,tcj->tij", weights, np.dstack([given, observed]))

    def solve(used: np.ndarray) -> list[float]:
        summed = products[used].sum(axis=0)
        try:
            return np.linalg.solve(summed[:, :-1], summed[:, -1]).tolist()
        except np.linalg.LinAlgError:
            return [math.nan] * len(terms)

    return jackknifed(solve, len(observed))
