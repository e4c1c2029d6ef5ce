"""A specimen's modes along one axis, and the reason if there are none to trust."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from quake_description.arrays import Array
from quake_seismic._poles import Pole, Stretch
from quake_seismic._transfer import Spectra, Transfer, transfer

LEAST_COHERENCE = 0.8
LEAST_SAMPLES = 128
_COVERAGE = 2.0  # standard deviations in a stated uncertainty
_MOST_DAMPING = 0.3
_MOST_FREQUENCY_DOUBT, _MOST_DAMPING_DOUBT = 0.03, 0.5  # uncertainties, as shares of the value
_LEAST_CLARITY, _LEAST_SIGNIFICANCE = 4.0, 4.0
_LEAST_OWN_SHARE, _MOST_OWN_SHARE = 0.3, 1.5
_LEAST_GAIN, _LEAST_RELIEF = 0.1, 1.25
_NOTABLE_GAIN, _NOTABLE_SIGNIFICANCE, _SHOWN_WIDTH = 2.0, 2.5, 0.03
_SHOULDER_WIDTH, _SHOULDER_SHARE = 0.3, 0.4
_HARMONIC_WIDTH, _HARMONIC_SHARE = 0.015, 0.06
_RELATED_COHERENCE, _FLANK_WIDTH = 0.4, 0.05
_RIGID_SPREAD = 1.2
_MOST_DOUBTS = 3
_REACH_SHARE, _LEAST_REACH_LINES, _TRUSTED_REACH = 0.4, 18, 0.6
_TONE_SHARE, _TONE_WIDTH, _WIDEST_TONE = 0.85, 1.5, 0.25
_REST_S, _REST_SHARE, _LEAD_SHARE = 0.08, 0.05, 0.25
_STILL_M_S2 = 1e-9


@dataclass(frozen=True)
class Mode:
    """`damping` is a share of critical, and `gain` the response over the base at the frequency.

    Uncertainties are two standard deviations of the fit.
    """

    frequency_hz: float
    damping: float
    frequency_uncertainty_hz: float
    damping_uncertainty: float
    coherence: float
    gain: float
    sensor: str
    axis: str


@dataclass(frozen=True)
class Channel:
    """One sensor along one axis. It is `conclusive` if it shows modes, or that there are none."""

    sensor: str
    axis: str
    modes: tuple[Mode, ...] = ()
    notes: tuple[str, ...] = ()
    curve: Transfer | None = None
    conclusive: bool = False


def identify(
    base: Array,
    response: Array,
    dt_s: float,
    *,
    sensor: str = "response",
    axis: str = "x",
    band_hz: tuple[float, float] | None = None,
    excitation: Array | None = None,
) -> Channel:
    """From two accelerations on one time base. `excitation` is the base's target, if known."""
    if reason := _unusable(base, response, dt_s, base if excitation is None else excitation):
        return Channel(sensor, axis, notes=(reason,))
    lead = _lead(base, response, dt_s)
    swelling = math.sqrt(1 + lead / base.size)  # padding adds lines, but no evidence
    base, response, excitation = (
        np.pad(values, (lead, 0), "mean", stat_length=_rest_samples(dt_s))
        for values in (base, response, base if excitation is None else excitation)
    )
    spectra = Spectra.of(base, response, dt_s, band_hz, excitation)
    if not spectra.excited.any():
        return Channel(sensor, axis, notes=("the base has no motion in the band. Widen --band",))
    curve = transfer(spectra)
    with np.errstate(all="ignore"):
        peaks = _distinct(
            [_checked(p, curve) for p in _poles(spectra, curve) if _is_a_peak(p, spectra)]
        )
    peaks = [pole for pole in peaks if not any(_is_a_harmonic(pole, other) for other in peaks)]
    modes = tuple(_mode(pole, sensor, axis, swelling) for pole in peaks if not _doubt(pole))
    if not modes and curve.mean_coherence < _RELATED_COHERENCE:
        reason = (
            f"the coherence is poor, {curve.mean_coherence:.2f} on average, so the response does "
            "not follow from this base motion. Check that both are of one test and one axis, or "
            "shake harder"
        )
        return Channel(sensor, axis, notes=(reason,), curve=curve)
    doubtful = [pole for pole in peaks if _doubt(pole) and _shows(pole, curve, modes)]
    notes = [
        f"a peak near {pole.frequency_hz:.2g} Hz is not given as a mode: {_doubt(pole)}"
        for pole in doubtful[:_MOST_DOUBTS]
    ]
    conclusive = bool(modes) or (not doubtful and curve.mean_coherence >= LEAST_COHERENCE)
    if not modes and not doubtful:
        notes.append(_why_no_peak(curve))
    return Channel(sensor, axis, modes, tuple(notes), curve, conclusive)


def _unusable(base: Array, response: Array, dt_s: float, excitation: Array) -> str | None:
    if base.size < LEAST_SAMPLES:
        return f"{base.size} samples are too few for modes, which need {LEAST_SAMPLES}"
    for name, values in (("base", base), ("response", response)):
        if not np.isfinite(values).all():
            return f"the {name} has samples that are not numbers. Check its sensor"
        if np.ptp(values) < _STILL_M_S2:
            return f"the {name} does not move. Check its sensor and its axis"
    if tone_hz := _lone_tone_hz(excitation - excitation.mean(), dt_s):
        return (
            f"the base moves at one frequency, {tone_hz:.3g} Hz, and a sine cannot show a mode. "
            "Play a sweep or noise"
        )
    return None


def _rest_samples(dt_s: float) -> int:
    return max(round(_REST_S / dt_s), 3)


def _lead(base: Array, response: Array, dt_s: float) -> int:
    """Samples of rest to put first. A pulse near the start would be mistaken for the transient."""
    for values in (base, response):
        level = np.abs(values - np.median(values))
        if level[: _rest_samples(dt_s)].max() > _REST_SHARE * level.max():
            return 0
    energy = np.cumsum((base - np.median(base)) ** 2)
    return max(round(_LEAD_SHARE * base.size) - int(np.searchsorted(energy, energy[-1] / 2)), 0)


def _lone_tone_hz(values: Array, dt_s: float) -> float | None:
    """Where nearly all the power is, if that is as narrow as a sine of this duration."""
    energy = np.cumsum(values**2)
    duration_s = dt_s * (np.ptp(np.searchsorted(energy, energy[-1] * np.array([0.05, 0.95]))) + 1)
    power = np.abs(np.fft.rfft(values)) ** 2
    frequencies_hz = np.fft.rfftfreq(values.size, dt_s)
    peak_hz = frequencies_hz[power.argmax()]
    width_hz = min(_TONE_WIDTH / duration_s, _WIDEST_TONE * peak_hz)
    near = np.abs(frequencies_hz - peak_hz) <= width_hz
    return float(peak_hz) if power[near].sum() > _TONE_SHARE * power.sum() else None


def _poles(spectra: Spectra, curve: Transfer) -> Iterator[Pole]:
    """From overlapping stretches, so that each resonance is near the middle of one."""
    excited = np.flatnonzero(spectra.excited)
    related_hz = curve.frequencies_hz[curve.coherence > _RELATED_COHERENCE]
    related = np.searchsorted(spectra.frequencies_hz, related_hz)
    middle, reach = int(excited[0]), 0
    while middle - reach // 2 <= excited[-1]:
        reach = max(round(_REACH_SHARE * middle), _LEAST_REACH_LINES)
        if (np.abs(related - middle) <= reach // 2).any():
            lines = slice(max(middle - reach, 0), max(middle, reach) + reach + 1)
            frequencies_hz = spectra.frequencies_hz[lines]
            if frequencies_hz.size > _LEAST_REACH_LINES:
                stretch = Stretch(frequencies_hz, spectra.base[lines], spectra.response[lines])
                yield from stretch.poles(_TRUSTED_REACH if middle > reach else 1.0)
        middle = max(middle, reach // 2) + round(0.6 * reach)


def _is_a_peak(pole: Pole, spectra: Spectra) -> bool:
    """Whether it shapes the transfer function where the base moved, or only helps the fit."""
    line = np.abs(spectra.frequencies_hz - pole.frequency_hz).argmin()
    return bool(
        spectra.excited[line]
        and abs(pole.damping) < _MOST_DAMPING
        and pole.own_gain > max(_LEAST_OWN_SHARE * pole.gain, _LEAST_GAIN)
        and pole.own_gain < _MOST_OWN_SHARE * pole.gain
        and pole.relief > _LEAST_RELIEF
    )


def _checked(pole: Pole, curve: Transfer) -> Pole:
    """A sharp peak is a few lines, which can fit by chance. Its flanks cannot."""
    near = np.abs(curve.frequencies_hz / pole.frequency_hz - 1)
    around = float(np.median(curve.coherence[near <= max(_FLANK_WIDTH, near.min())]))
    return replace(pole, coherence=min(pole.coherence, around))


def _is_a_harmonic(pole: Pole, of: Pole) -> bool:
    """A sensor that tilts as it sways also reads twice the frequency, faintly."""
    doubled = abs(pole.frequency_hz / (2 * of.frequency_hz) - 1) < _HARMONIC_WIDTH
    return doubled and pole.gain < _HARMONIC_SHARE * of.gain


def _shows(pole: Pole, curve: Transfer, modes: tuple[Mode, ...]) -> bool:
    """Whether a doubtful peak is plain enough for a reader to wonder about it."""
    for mode in modes:
        is_beside = abs(pole.frequency_hz / mode.frequency_hz - 1) < _SHOULDER_WIDTH
        if is_beside and pole.own_gain < _SHOULDER_SHARE * mode.gain:
            return False
    near = np.abs(curve.frequencies_hz / pole.frequency_hz - 1)
    gains = np.abs(curve.ratio)
    peak = gains[near <= max(_SHOWN_WIDTH, near.min())].max()
    usual = np.median(gains[near <= max(10 * _SHOWN_WIDTH, near.min())])
    stands_out = peak > max(_NOTABLE_GAIN, _LEAST_RELIEF * usual)
    is_fitted = pole.clarity > _LEAST_CLARITY and pole.significance > _NOTABLE_SIGNIFICANCE
    return bool(pole.gain > _NOTABLE_GAIN and (stands_out or is_fitted))


def _doubt(pole: Pole) -> str | None:
    if not pole.coherence >= LEAST_COHERENCE:
        shown = math.floor(100 * np.nan_to_num(pole.coherence)) / 100
        return f"its coherence is poor, {shown:.2f} where {LEAST_COHERENCE} is needed. Shake harder"
    if not (pole.clarity >= _LEAST_CLARITY and pole.significance >= _LEAST_SIGNIFICANCE):
        return "its coherence with the base could be chance. Shake harder or for longer"
    if not (
        _COVERAGE * pole.frequency_error_hz <= _MOST_FREQUENCY_DOUBT * pole.frequency_hz
        and _COVERAGE * pole.damping_error <= _MOST_DAMPING_DOUBT * pole.damping
    ):
        return "the record does not settle its frequency and damping. Shake harder or for longer"
    return None


def _distinct(poles: list[Pole]) -> list[Pole]:
    """The best view of each resonance, the strongest first."""
    kept: list[Pole] = []
    for pole in sorted(poles, key=lambda pole: (bool(_doubt(pole)), pole.off_centre)):
        width = 0.05 if _doubt(pole) else 0.01
        if all(
            abs(pole.frequency_hz / other.frequency_hz - 1)
            > max(width, (abs(pole.damping) + abs(other.damping)) / 2)
            for other in kept
        ):
            kept.append(pole)
    return sorted(kept, key=lambda pole: -pole.gain)


def _mode(pole: Pole, sensor: str, axis: str, swelling: float) -> Mode:
    coverage = _COVERAGE * swelling
    uncertainties = coverage * pole.frequency_error_hz, coverage * pole.damping_error
    return Mode(
        pole.frequency_hz, pole.damping, *uncertainties, pole.coherence, pole.gain, sensor, axis
    )


def _why_no_peak(curve: Transfer) -> str:
    if curve.mean_coherence < LEAST_COHERENCE:
        return (
            f"no resonance stands out, and the coherence is poor, {curve.mean_coherence:.2f} on "
            "average. Shake harder or for longer"
        )
    shares = np.cumsum(curve.weights)
    low_hz, high_hz = np.interp([0.005, 0.995], shares, curve.frequencies_hz)
    gains = np.abs(curve.ratio)
    lower, middle, upper = (
        float(np.median(np.interp(np.linspace(*span, 9), shares, gains)))
        for span in ((0.02, 0.15), (0.15, 0.85), (0.85, 0.98))
    )
    none = f"no resonance from {low_hz:.2g} to {high_hz:.2g} Hz, where the base moved"
    if max(lower, middle, upper) < _RIGID_SPREAD * min(lower, middle, upper):
        return f"{none}. The specimen is rigid there: it moves {middle:.2f} times as its base does"
    if upper > lower and lower > 1 / _RIGID_SPREAD and middle > lower:
        return f"{none}. The gain rises towards the top, so one may lie above. Widen the band"
    if lower > middle > upper:
        return f"{none}. The gain falls from the start, so one may lie below. Widen the band"
    return f"{none}. Check that the base comes first and the response second"
