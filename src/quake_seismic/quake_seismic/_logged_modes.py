"""A specimen's modes from a log of its base and a log of its response."""

from pathlib import PurePath

import numpy as np

from quake_description.errors import InputError
from quake_seismic._lag import onset_lag_s
from quake_seismic._logs import Logged, moving_axes
from quake_seismic._modes import LEAST_SAMPLES, Channel, identify
from quake_seismic._pairing import Pair, pair
from quake_seismic._transfer import Spectra, transfer

_DERIVATIVE_TOP_HZ = 15.0  # differentiating swells a sensor's noise with the frequency squared
_LEAST_SHIFT_S = 0.05  # the fit itself takes up a shorter delay
_GAIN_FROM_A_SHIFT = 2.0  # in the share of the response that the base does not explain
_LEAST_ALIGNED_COHERENCE = 0.6


def logged_modes(
    base: Logged,
    response: Logged,
    band_hz: tuple[float, float] | None = None,
    *,
    window_s: tuple[float, float] | None = None,
    separate_clocks: bool = False,
) -> tuple[tuple[Channel, ...], tuple[str, ...]]:
    """A channel for each axis along which the base moved, and notes. Raises `InputError`."""
    low_hz, high_hz = band_hz or (0.0, np.inf)
    top_hz = high_hz if band_hz else _DERIVATIVE_TOP_HZ
    logs = pair(base, response, top_hz, window_s=window_s, separate_clocks=separate_clocks)
    notes = list(logs.notes)
    columns = logs.first.at(logs.times_s(*logs.first.span_s), list(base.series)).T
    moving = moving_axes(dict(zip(base.series, columns, strict=True)))
    axes = [axis for axis in moving if axis in logs.axes]
    if not moving:
        raise InputError(f"{base.name} does not move, so the logs share no motion")
    if not axes:
        raise InputError(
            f"the base moves along {', '.join(moving)}, which {response.name} does not have. "
            "Map its channels with --response-axes"
        )
    band_hz = low_hz, min(high_hz, logs.faithful_to_hz)
    lag_s = _lag_s(logs, logs.axes.index(axes[0]), band_hz)
    if lag_s:
        cause = "do not seem to start together" if logs.shared_clock else "are on separate clocks"
        notes.append(
            f"The logs {cause}, so they were aligned by their motion, by {lag_s:.2f} s. That "
            "leaves the phase uncertain, but not the modes"
        )
    _, bases, responses = logs.aligned(lag_s)
    sensor = PurePath(response.name).stem
    channels = tuple(
        identify(one, other, logs.step_s, sensor=sensor, axis=axis, band_hz=band_hz)
        for axis, one, other in zip(logs.axes, bases.T, responses.T, strict=True)
        if axis in axes
    )
    return channels, tuple(notes)


def _lag_s(logs: Pair, column: int, band_hz: tuple[float, float]) -> float:
    """Zero, unless a shift makes the logs far more coherent."""

    def coherence(lag_s: float) -> float:
        times_s, base, response = logs.aligned(lag_s)
        if times_s.size < LEAST_SAMPLES:
            return 0.0
        spectra = Spectra.of(base[:, column], response[:, column], logs.step_s, band_hz)
        return transfer(spectra).mean_coherence if spectra.excited.any() else 0.0

    lag_s = logs.step_s * round(onset_lag_s(logs) / logs.step_s)
    if abs(lag_s) < _LEAST_SHIFT_S or (shifted := coherence(lag_s)) < _LEAST_ALIGNED_COHERENCE:
        return 0.0
    needed = _GAIN_FROM_A_SHIFT if logs.shared_clock else 1.0
    return lag_s if needed * (1 - shifted) < 1 - coherence(0.0) else 0.0
