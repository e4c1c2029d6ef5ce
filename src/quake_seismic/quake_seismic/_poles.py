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

import numpy as np

from quake_description.arrays import Array

_GAIN_TERMS, _TRANSIENT_TERMS = 3, 2
_TERMS_A_POLE = 3
_MOST_POLES = 4
_LINES_A_TERM = 2
_ITERATIONS = 8
_MOST_EVALUATIONS = 40
# A specimen that softens as it sways is fitted a little better by two poles than by one.
_CLOSEST_SHARE, _CLOSE_SHARE, _GAIN_FROM_CLOSE_POLES = 0.03, 0.06, 20.0
_NOISE_RATIOS = np.concatenate([[0.0], np.logspace(-2, 4, 13)])
_ROUNDING = 1e-12  # of the response's power: no fit counts as better than this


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

    def poles(self, within: float) -> list[Pole]:
        """Those that lie within this share of the way from the middle to an edge."""
        first = self._simplest_poles()
        if not (np.abs(first.real) < within).any():
            return []
        terms = self._with_linear_terms(first)
        for _ in range(2):
            ratio = self._noise_ratio(terms)
            terms = self._refined(terms, ratio)
        found = self._described(terms, ratio, first)
        return [pole for pole in found if pole.off_centre < within]

    def _simplest_poles(self) -> Array:
        """As many as the Bayesian information criterion allows."""
        lines = self._x.size
        spare = lines // _LINES_A_TERM - _GAIN_TERMS - _TRANSIENT_TERMS
        best = np.zeros(0, dtype=complex)
        least = self._misfit(best)
        for count in range(1, min(spare // _TERMS_A_POLE, _MOST_POLES) + 1):
            poles = self._linearised_poles(count)
            needed = (2 * lines) ** (_TERMS_A_POLE * (count - best.size) / lines)
            needed = max(needed, self._gain_to_tell_apart(poles))
            if (misfit := self._misfit(poles)) * needed < least:
                best, least = poles, misfit
        return best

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
        powers = np.vander(self._x, count + _GAIN_TERMS, increasing=True)
        columns = np.hstack(
            [
                -powers[:, :count] * self._response[:, None],
                powers * self._base[:, None],
                powers[:, : count + _TRANSIENT_TERMS],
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
        powers = np.vander(self._x, _GAIN_TERMS, increasing=True)
        return np.hstack([fractions, powers]), np.hstack([fractions, powers[:, :_TRANSIENT_TERMS]])

    def _with_linear_terms(self, poles: Array) -> Array:
        """The poles, then the coefficients of G, then those of T."""
        gains, transients = self._bases(poles)
        columns = np.hstack([gains * self._base[:, None], transients])
        return np.concatenate([poles, _solve(columns, self._response)])

    def _split(self, terms: Array) -> list[Array]:
        count = (terms.size - _GAIN_TERMS - _TRANSIENT_TERMS) // _TERMS_A_POLE
        return np.split(terms, [count, 2 * count + _GAIN_TERMS])

    def _gain_and_miss(self, terms: Array) -> tuple[Array, Array]:
        poles, of_gain, of_transient = self._split(terms)
        gains, transients = self._bases(poles)
        gain = gains @ of_gain
        return gain, self._response - gain * self._base - transients @ of_transient

    def _misfit(self, poles: Array) -> float:
        _, miss = self._gain_and_miss(self._with_linear_terms(poles))
        return float(_power(miss).mean()) + _ROUNDING

    def _noise_ratio(self, terms: Array) -> float:
        """The base's noise power over the response's. The former swells the miss with |G|."""
        gain, miss = self._gain_and_miss(terms)
        variances = 1 + _NOISE_RATIOS[:, None] * _power(gain)
        levels = (_power(miss) / variances).mean(axis=1) + _ROUNDING**2
        return float(_NOISE_RATIOS[np.argmin(np.log(levels) + np.log(variances).mean(axis=1))])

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
            ftol=1e-5,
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

    def _described(self, terms: Array, ratio: float, first: Array) -> list[Pole]:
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
            at_peak = np.concatenate([1 / (pole.real - poles), pole.real ** np.arange(_GAIN_TERMS)])
            # Which sensor the noise is on is itself uncertain, so half of its effect is counted.
            moved = (pole - first[index]) / 2
            error = pole_errors[index]
            described.append(
                Pole(
                    frequency_hz=float(abs(root_hz)),
                    damping=float(root_hz.imag / abs(root_hz)),
                    frequency_error_hz=float(self._reach_hz * math.hypot(error.real, moved.real)),
                    damping_error=float(
                        self._reach_hz * math.hypot(error.imag, moved.imag) / abs(root_hz)
                    ),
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
    sizes = np.linalg.norm(columns, axis=0) + 1e-300
    return np.linalg.lstsq(columns / sizes, wanted, rcond=1e-12)[0] / sizes
