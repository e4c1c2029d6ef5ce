"""Measuring a rig: a gentle excitation, and what its response says of any kind of rig."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft, signal

from quake_control.model import AxisResponse
from quake_description.arrays import Array
from quake_description.log import Log
from quake_description.rig import DriveMode, Rig
from quake_seismic.conditioning import band_gain
from quake_seismic.motion import Motion, eased

_EXCITED_HZ = (0.3, 8.0)
_DURATION_S, _EASE_S = 32.0, 2.0
_RMS_M_S2 = 0.17
_CIRCLE_M, _CIRCLE_HZ = 0.07, 0.2
_SEGMENT_S = 4.0


def excitation(tick_s: float) -> Motion:
    """Independent noise on each axis, over a slow circle that keeps friction sliding.

    It peaks near 0.8 m/s², and is the same every time.
    """
    count = round(_DURATION_S / tick_s) + 1
    frequencies_hz = fft.rfftfreq(count, tick_s)
    excited = (frequencies_hz >= _EXCITED_HZ[0]) & (
        frequencies_hz <= min(_EXCITED_HZ[1], 0.2 / tick_s)
    )
    spectrum = np.zeros((frequencies_hz.size, 6), complex)
    phases = np.random.default_rng(1).uniform(0, math.tau, (excited.sum(), 3))
    spectrum[excited, :3] = np.exp(1j * phases) * _RMS_M_S2 * count / math.sqrt(2 * excited.sum())
    i_omega = 1j * math.tau * np.maximum(frequencies_hz, 1e-9)[:, None]
    states = np.stack([fft.irfft(spectrum / i_omega**n, count, axis=0) for n in (2, 1, 0)], axis=1)
    turning = 1j * math.tau * _CIRCLE_HZ
    circle = _CIRCLE_M * np.outer(
        np.exp(turning * np.arange(count) * tick_s), turning ** np.arange(3)
    )
    states[:, :, 0] += circle.real
    states[:, :, 1] += circle.imag
    history = (f"Made noise from {_EXCITED_HZ[0]:g} to {_EXCITED_HZ[1]:g} Hz over a slow circle",)
    return Motion("identification", tick_s, eased(states, tick_s, _EASE_S), history)


def in_band(
    values: Array, tick_s: float, band_hz: tuple[float, float], derivative: int = 0
) -> Array:
    """Columns, or their derivatives, through a zero-phase filter. From 0 Hz, it keeps the mean."""
    # Holding the first and last values keeps the ends from wrapping round as a step.
    pad = round(4 / tick_s)
    drift = np.linspace(values[0], values[-1], len(values))
    size = fft.next_fast_len(len(values) + pad, real=True)
    frequencies_hz = fft.rfftfreq(size, tick_s)
    gain = band_gain(np.maximum(frequencies_hz, 1e-6), (max(band_hz[0], 1e-12), band_hz[1]))
    response = gain * (1j * math.tau * frequencies_hz) ** derivative
    passed = fft.irfft(fft.rfft(values - drift, size, axis=0) * response[:, None], size, axis=0)
    return passed[: len(values)] + (drift if derivative == band_hz[0] == 0 else 0)


def fit_in_band(
    observed: Array, terms: Sequence[Array], tick_s: float, band_hz: tuple[float, float]
) -> list[float]:
    """The least-squares coefficient of each term, common to all columns, within a band."""
    ends = round(_EASE_S / tick_s)
    wanted, *given = (in_band(x, tick_s, band_hz)[ends:-ends].ravel() for x in (observed, *terms))
    return np.linalg.lstsq(np.column_stack(given), wanted, rcond=None)[0].tolist()


def command_delay_s(rig: Rig, log: Log, drive_mode: DriveMode) -> float:
    """From sending a command to its arrival: the slope of the phase of the drives' answer."""
    if drive_mode == "torque":
        # What acted during a tick is read at its end.
        sent, answer, own_s = log.commands.servo_effort, log.readings.servo_effort, log.tick_s
    else:
        sent = log.commands.servo_velocity[:-1]
        answer = np.diff(log.readings.servo_position, axis=0)
        own_s = rig.model_dump()["winch"]["speed_filter_s"]
    frequencies_hz, cross = signal.csd(sent, answer, 1 / log.tick_s, nperseg=_segment(log), axis=0)
    used = (frequencies_hz > 0.4) & (frequencies_hz < 2.5)
    omegas, phases = math.tau * frequencies_hz[used], np.angle(cross.sum(axis=1)[used])
    return max(float(-(omegas @ phases) / (omegas @ omegas)) - own_s, 0.0)


def frequency_response(log: Log) -> tuple[list[float], dict[str, AxisResponse]]:
    """The H1 estimate of the IMU's acceleration over the target's, with its coherence."""
    driven, felt = log.target.acceleration[:, :3], log.measured.acceleration[:, :3]
    welch = {"fs": 1 / log.tick_s, "nperseg": _segment(log), "axis": 0}
    frequencies_hz, cross = signal.csd(driven, felt, **welch)
    used = (frequencies_hz > 0) & (frequencies_hz <= min(_EXCITED_HZ[1], 0.2 / log.tick_s))
    driven_power, felt_power = (signal.welch(x, **welch)[1][used] for x in (driven, felt))
    response = cross[used] / driven_power
    coherence = np.minimum(np.abs(response) ** 2 * driven_power / np.maximum(felt_power, 1e-30), 1)
    return frequencies_hz[used].tolist(), {
        axis: AxisResponse(
            gain=np.abs(response[:, i]).tolist(),
            phase_rad=np.unwrap(np.angle(response[:, i])).tolist(),
            coherence=coherence[:, i].tolist(),
        )
        for i, axis in enumerate("xyz")
    }


def _segment(log: Log) -> int:
    return round(_SEGMENT_S / log.tick_s)
