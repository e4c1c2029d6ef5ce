"""The resonances in one stretch of the spectra of a base motion and a response.

The spectra U and Y are those of the whole record, with no window, so nothing widens a peak. With
frequency mapped to x from -1 to 1, and one complex pole q for each resonance,

    Y = G·U + T,    G = Σ r / (x − q) + a quadratic,    T = Σ t / (x − q) + a line.

T is the transient: it stands for whatever rang before the record began, or after it ended. The
quadratic takes up distant modes, the sensors' filters and a small delay between them.
"""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from quake_description.arrays import Array

_POLYNOMIAL_TERMS = ((3, 2), (2, 2), (1, 1))  # of G and of T, from the fullest to the leanest
_TERMS_A_POLE = 3
_MOST_POLES = 4
_LINES_A_TERM = 2
_ITERATIONS = 6
_MOST_EVALUATIONS = 20
# A specimen that softens as it sways is fitted a little better by two poles than by one.
_CLOSEST_SHARE, _CLOSE_SHARE, _GAIN_FROM_CLOSE_POLES = 0.03, 0.06, 20.0
_CLEAR_DEVIATIONS, _BESIDE_SHARE, _GAIN_FROM_A_FAINT_POLE = 5.0, 0.25, 3.0
_FAINTEST_GAIN = 0.02  # of the stretch's usual gain
_NOISE_RATIOS = np.concatenate([[0.0], np.logspace(-2, 4, 13)])
_ROUNDING = 1e-8  # of the response's power: no fit counts as better than this


@dataclass(frozen=True)
class Pole:
    """One resonance. Errors are standard deviations.

    `gain` is |G| at its frequency, and `own_gain` that of its own term. Around it, `relief` is the
    most of |G| over the least, `coherence` is the share of the response's power that the base
    explains, and `clarity` is the power of its own term over that of the misfit. `significance` is
    its residue in standard deviations. `off_centre` is 1 at the edge of the stretch.
    """

    frequency_hz: float
    damping: float
    frequency_error_hz: float
    damping_error: float
    gain: float
    own_gain: float
    relief: float
    coherence: float
    clarity: float
    significance: float
    off_centre: float


class Stretch:
    """Evenly spaced lines of both spectra."""

    def __init__(self, frequencies_hz: Array, base: Array, response: Array) -> None:
        self._centre_hz = (frequencies_hz[0] + frequencies_hz[-1]) / 2
        self._reach_hz = frequencies_hz[-1] - self._centre_hz
        self._x = (frequencies_hz - self._centre_hz) / self._reach_hz
        base_size, response_size = (math.sqrt(_power(s).mean()) or 1.0 for s in (base, response))
        self._base, self._response = base / base_size, response / response_size
        self._scale = response_size / base_size
        self._gain_terms, self._transient_terms = _POLYNOMIAL_TERMS[0]

    def poles(self, within: float) -> list[Pole]:
        """Those that lie within this share of the way from the middle to an edge."""
        first = self._simplest_poles()
        residues = self._split(self._with_linear_terms(first))[1][: first.size]
        could_peak = np.abs(residues) > _FAINTEST_GAIN * np.abs(first.imag)
        if not (could_peak & (np.abs(first.real) < within) & (np.abs(first.imag) < 1)).any():
            return []
        terms, ratio = self._without_idle_poles(*self._likeliest(first))
        terms = self._without_idle_terms(terms, ratio)
        return [pole for pole in self._described(terms, ratio) if pole.off_centre < within]

    def _without_idle_poles(self, terms: Array, ratio: float) -> tuple[Array, float]:
        """The base's noise is loudest beside a resonance, where a further pole fits some of it."""
        while (count := self._split(terms)[0].size) > 1:
            needed = self._gain_for_more_poles(1)
            if self._has_a_faint_neighbour(terms, ratio):
                needed = max(needed, _GAIN_FROM_A_FAINT_POLE)
            simpler = self._likeliest(self._linearised_poles(count - 1))
            if self._deviance(*simpler) - self._deviance(terms, ratio) > math.log(needed):
                break
            terms, ratio = simpler
        return terms, ratio

    def _has_a_faint_neighbour(self, terms: Array, ratio: float) -> bool:
        poles, residues, _ = self._split(terms)
        errors = self._split(self._errors(terms, ratio))[1]
        faint = (np.abs(residues) < _CLEAR_DEVIATIONS * np.abs(errors))[: poles.size]
        at_hz = self._centre_hz + self._reach_hz * poles.real
        beside = np.abs(at_hz[:, None] - at_hz) < _BESIDE_SHARE * at_hz
        return bool((faint & (beside.sum(axis=0) > 1)).any())

    def _without_idle_terms(self, terms: Array, ratio: float) -> Array:
        """Shorter polynomials, while they fit as well. They settle a briefly excited mode."""
        poles, deviance = self._split(terms)[0], self._deviance(terms, ratio)
        for leaner in _POLYNOMIAL_TERMS[1:]:
            kept = self._gain_terms, self._transient_terms
            self._gain_terms, self._transient_terms = leaner
            simpler = self._refined(self._with_linear_terms(poles), ratio)
            dropped = sum(_POLYNOMIAL_TERMS[0]) - sum(leaner)
            if not self._x.size * (self._deviance(simpler, ratio) - deviance) < 2 * dropped:
                self._gain_terms, self._transient_terms = kept
                break
            terms = simpler
        return terms

    def _simplest_poles(self) -> Array:
        """As many as the Bayesian information criterion allows."""
        spare = self._x.size // _LINES_A_TERM - self._gain_terms - self._transient_terms
        best = np.zeros(0, dtype=complex)
        least = self._misfit(best)
        for count in range(1, min(spare // _TERMS_A_POLE, _MOST_POLES) + 1):
            poles = self._linearised_poles(count)
            needed = self._gain_for_more_poles(count - best.size)
            needed = max(needed, self._gain_to_tell_apart(poles))
            if (misfit := self._misfit(poles)) * needed < least:
                best, least = poles, misfit
            elif count > best.size + 1:
                break
        return best

    def _gain_for_more_poles(self, count: int) -> float:
        return (2 * self._x.size) ** (_TERMS_A_POLE * count / self._x.size)

    def _gain_to_tell_apart(self, poles: Array) -> float:
        """How many times better a fit must be, for poles this close to count as separate."""
        roots_hz = self._centre_hz + self._reach_hz * poles[np.abs(poles.real) < 1]
        needed = 1.0
        for a, b in itertools.combinations(roots_hz, 2):
            apart_hz, widths_hz = abs(a.real - b.real), abs(a.imag) + abs(b.imag)
            if abs(a - b) < _CLOSEST_SHARE * a.real:
                return math.inf
            if apart_hz < max(_CLOSE_SHARE * a.real, widths_hz):
                needed = _GAIN_FROM_CLOSE_POLES
        return needed

    def _linearised_poles(self, count: int) -> Array:
        """By Sanathanan and Koerner's iteration on D·Y = B·U + I, for polynomials D, B and I."""
        powers = np.vander(self._x, count + self._gain_terms, increasing=True)
        columns = np.hstack(
            [
                -powers[:, :count] * self._response[:, None],
                powers * self._base[:, None],
                powers[:, : count + self._transient_terms],
            ]
        )
        leading = powers[:, count] * self._response
        weights = np.ones(self._x.size)
        for _ in range(_ITERATIONS):
            solved = _solve(columns * weights[:, None], leading * weights)
            denominator = np.append(solved[:count], 1)
            weights = 1 / np.maximum(np.abs(powers[:, : count + 1] @ denominator), 1e-9)
        return np.roots(denominator[::-1]) + 1e-12j

    def _bases(self, poles: Array) -> tuple[Array, Array]:
        """What G and T are sums of."""
        fractions = 1 / (self._x[:, None] - poles)
        powers = np.vander(self._x, self._gain_terms, increasing=True)
        return np.hstack([fractions, powers]), np.hstack(
            [fractions, powers[:, : self._transient_terms]]
        )

    def _with_linear_terms(self, poles: Array) -> Array:
        """The poles, then the coefficients of G, then those of T."""
        gains, transients = self._bases(poles)
        columns = np.hstack([gains * self._base[:, None], transients])
        return np.concatenate([poles, _solve(columns, self._response)])

    def _split(self, terms: Array) -> list[Array]:
        count = (terms.size - self._gain_terms - self._transient_terms) // _TERMS_A_POLE
        return np.split(terms, [count, 2 * count + self._gain_terms])

    def _gain_and_miss(self, terms: Array) -> tuple[Array, Array]:
        poles, of_gain, of_transient = self._split(terms)
        gains, transients = self._bases(poles)
        gain = gains @ of_gain
        return gain, self._response - gain * self._base - transients @ of_transient

    def _misfit(self, poles: Array) -> float:
        _, miss = self._gain_and_miss(self._with_linear_terms(poles))
        return float(_power(miss).mean()) + _ROUNDING

    def _likeliest(self, poles: Array) -> tuple[Array, float]:
        """The terms, and the ratio of the base's noise power to the response's."""
        terms = self._with_linear_terms(poles)
        for _ in range(2):
            ratio = min(_NOISE_RATIOS, key=partial(self._deviance, terms))
            terms = self._refined(terms, ratio)
        return terms, ratio

    def _deviance(self, terms: Array, ratio: float) -> float:
        """Minus the log-likelihood of a line. The base's noise swells the miss with |G|."""
        gain, miss = self._gain_and_miss(terms)
        variances = 1 + ratio * _power(gain)
        return float(np.log(np.mean(_power(miss) / variances) + 1e-16) + np.log(variances).mean())

    def _residuals(self, parts: Array, ratio: float) -> Array:
        gain, miss = self._gain_and_miss(_joined(parts))
        return _parted(miss / np.sqrt(1 + ratio * _power(gain)))

    def _jacobian(self, parts: Array, ratio: float) -> Array:
        terms = _joined(parts)
        poles, of_gain, of_transient = self._split(terms)
        gains, transients = self._bases(poles)
        gain, miss = self._gain_and_miss(terms)
        squares = gains[:, : poles.size] ** 2
        gain_slopes = np.hstack([squares * of_gain[: poles.size], gains, 0 * transients])
        transient_slopes = np.hstack([squares * of_transient[: poles.size], 0 * gains, transients])
        miss_slopes = -gain_slopes * self._base[:, None] - transient_slopes
        gain_slopes, miss_slopes = (np.hstack([s, 1j * s]) for s in (gain_slopes, miss_slopes))
        variance = (1 + ratio * _power(gain))[:, None]
        swelling = ratio * (gain.conj()[:, None] * gain_slopes).real / variance
        return _parted((miss_slopes - miss[:, None] * swelling) / np.sqrt(variance))

    def _refined(self, terms: Array, ratio: float) -> Array:
        """By maximum likelihood with noise on both signals: on the base it would add damping."""
        from scipy.optimize import least_squares  # slow to import

        fit = least_squares(
            self._residuals,
            _parted(terms),
            self._jacobian,
            method="lm",
            x_scale="jac",
            ftol=1e-4,
            max_nfev=_MOST_EVALUATIONS,
            args=(ratio,),
        )
        return _joined(fit.x) if np.isfinite(fit.x).all() else terms

    def _errors(self, terms: Array, ratio: float) -> Array:
        """Of each real and imaginary part: the larger of the plain and the sandwich estimate."""
        residuals = self._residuals(_parted(terms), ratio)
        jacobian = self._jacobian(_parted(terms), ratio)
        sizes = np.linalg.norm(jacobian, axis=0) + 1e-300
        influence = np.linalg.pinv(jacobian / sizes, 1e-13) ** 2
        squares = residuals**2 * residuals.size / (residuals.size - 2 * terms.size)
        variances = np.maximum(influence @ squares, influence.sum(axis=1) * squares.mean())
        return _joined(np.sqrt(variances) / sizes)

    def _described(self, terms: Array, ratio: float) -> list[Pole]:
        poles, residues, _ = self._split(terms)
        pole_errors, residue_errors, _ = self._split(self._errors(terms, ratio))
        gain, miss = self._gain_and_miss(terms)
        swelling = 1 + ratio * _power(gain)
        usual = swelling * (_power(miss) / swelling).sum() / (self._x.size - terms.size)
        step = self._x[1] - self._x[0]
        described = []
        for index, pole in enumerate(poles):
            root_hz = self._centre_hz + self._reach_hz * pole
            if not abs(pole.real) < 1 or not pole.imag:
                continue
            distances = np.abs(self._x - pole.real)
            near = distances <= max(abs(pole.imag), 2.5 * step)
            around = np.abs(gain[distances <= max(2 * abs(pole.imag), 2.5 * step)])
            noise = max(_power(miss[near]).sum(), usual[near].sum()) + _ROUNDING
            driven = _power(gain * self._base)[near].sum()
            own = _power(residues[index] * self._base / (self._x - pole))[near].sum()
            at_peak = np.concatenate(
                [1 / (pole.real - poles), pole.real ** np.arange(self._gain_terms)]
            )
            error = pole_errors[index]
            described.append(
                Pole(
                    frequency_hz=float(abs(root_hz)),
                    damping=float(root_hz.imag / abs(root_hz)),
                    frequency_error_hz=float(self._reach_hz * error.real),
                    damping_error=float(self._reach_hz * error.imag / abs(root_hz)),
                    gain=float(self._scale * abs(at_peak @ residues)),
                    own_gain=float(self._scale * abs(residues[index] / pole.imag)),
                    relief=float(around.max() / around.min()),
                    coherence=float(driven / (driven + noise)),
                    clarity=float(own / noise),
                    significance=float(abs(residues[index]) / abs(residue_errors[index])),
                    off_centre=float(abs(pole.real)),
                )
            )
        return described


def _power(values: Array) -> Array:
    return values.real**2 + values.imag**2


def _parted(values: Array) -> Array:
    return np.concatenate([values.real, values.imag])


def _joined(parts: Array) -> Array:
    return parts[: parts.size // 2] + 1j * parts[parts.size // 2 :]


def _solve(columns: Array, wanted: Array) -> Array:
    """Least squares by the normal equations, which are several times as fast as an SVD."""
    adjoint = columns.conj().T
    normal = adjoint @ columns
    ridge = np.diag(1e-14 * normal.diagonal() + 1e-200)
    return np.linalg.solve(normal + ridge, adjoint @ wanted)
