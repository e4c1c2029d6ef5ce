"""Iterative correction of a drive from the measured response."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft

from quake_control.identification import _along, in_band
from quake_control.limits import Limits
from quake_control.model import Model
from quake_description.arrays import Array
from quake_description.errors import LimitError
from quake_description.log import Log
from quake_seismic.conditioning import band_gain
from quake_seismic.fidelity import CORNER_HZ, score
from quake_seismic.motion import Motion, eased

_LEARNED_UP_TO_HZ = 6.0
_REGULARISATION = 0.05
_EASE_S = 0.5
_STEPS = (1.0, 0.5, 0.25)


def measured_error(log: Log) -> float:
    """The fidelity error of the measured position's second derivative.

    The IMU's own noise is 2 to 7 % of a fitted record, which would hide what is left to learn.
    """
    missing = in_band(log.measured.pose - log.target.pose, log.tick_s, (0, 2.4 * CORNER_HZ), 2)
    wanted = log.target.acceleration
    return score(wanted, wanted + missing, log.tick_s).error or 0.0


def corrected(drive: Motion, log: Log, model: Model, limits: Limits) -> Motion:
    """The next drive: u + Q·(1 + λ)·G*/(|G|² + λ)·e, for the run's error of position e (m).

    G is the measured response, and Q keeps the step within the band that was measured. The step is
    shortened if the drive would break a limit. Raises `LimitError` if even a quarter of it would.
    """
    count = len(drive.states)
    tick_s = drive.dt_s
    error = np.zeros((count, 6))
    missing = (log.target.pose - log.measured.pose)[:count, :3]
    error[: len(missing), :3] = missing - np.linspace(missing[0], missing[-1], len(missing))
    size = fft.next_fast_len(count + round(4 / tick_s), real=True)
    frequencies_hz = fft.rfftfreq(size, tick_s)
    response = _response(model, frequencies_hz)
    inverse = (1 + _REGULARISATION) * response.conj() / (np.abs(response) ** 2 + _REGULARISATION)
    trusted = band_gain(frequencies_hz, (1e-6, _LEARNED_UP_TO_HZ))[:, None]
    spectrum = fft.rfft(error, size, axis=0) * inverse * trusted
    i_omega = 1j * math.tau * frequencies_hz[:, None]
    rows = [fft.irfft(spectrum * i_omega**order, size, axis=0)[:count] for order in range(3)]
    correction = _along(eased(np.stack(rows, axis=1), tick_s, _EASE_S), limits._rig)
    for step in _STEPS:
        candidate = replace(drive, states=drive.states + step * correction)
        worst = limits.usage(candidate)[0]
        if worst.share <= 1:
            return candidate
    raise LimitError(f"the corrected drive is refused: {worst}. Learn at a smaller --scale")


def _response(model: Model, frequencies_hz: Array) -> np.ndarray:
    """Where coherence is poor, the response leans on what the law aims for, which is 1.

    G = 1 + γ²·(G_measured − 1), for the coherence γ².
    """
    response = np.ones((frequencies_hz.size, 6), complex)
    for axis, measured in model.responses.items():
        gain = np.interp(frequencies_hz, model.frequencies_hz, measured.gain)
        phase_rad = np.interp(frequencies_hz, model.frequencies_hz, measured.phase_rad)
        coherence = np.interp(frequencies_hz, model.frequencies_hz, measured.coherence)
        response[:, "xyz".index(axis)] += coherence * (gain * np.exp(1j * phase_rad) - 1)
    return response
