"""Measuring a rig: a gentle excitation, and what its response says of any kind of rig."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import fft, signal
from scipy.interpolate import make_interp_spline
from scipy.ndimage import minimum_filter1d

from quake_control._estimates import Estimate, linear_fit
from quake_control.model import AxisResponse
from quake_description.arrays import Array
from quake_description.log import Log
from quake_description.rig import DriveMode, Rig
from quake_seismic.conditioning import band_gain
from quake_seismic.motion import Motion, eased
from quake_seismic.record import AXES

_EXCITED_HZ = (0.3, 8.0)
_DURATION_S = 32.0
_EASE_S = 2.0
_RMS_M_S2 = 0.17
_CIRCLE_M = 0.07
_CIRCLE_HZ = 0.2
_SEGMENT_S = 4.0
_WIDE_HZ, _FRICTION_HZ = (0, 12.0), (0.05, 6.0)
_STICTION_M_S = 0.01
_SETTLING_S = 0.1  # around a reversal


def excitation(tick_s: float) -> Motion:
    """Independent noise on each axis, over a slow circle that keeps friction sliding.

    It peaks near 0.8 m/s², and is the same every time.
    """
    count = round(_DURATION_S / tick_s) + 1
    frequencies_hz = fft.rfftfreq(count, tick_s)
    excited = (frequencies_hz >= _EXCITED_HZ[0]) & (frequencies_hz <= _highest_hz(tick_s))
    spectrum = np.zeros((frequencies_hz.size, 6), complex)
    phases = np.random.default_rng(1).uniform(0, math.tau, (excited.sum(), 3))
    spectrum[excited, :3] = np.exp(1j * phases) * _RMS_M_S2 * count / math.sqrt(2 * excited.sum())
    i_omega = 1j * math.tau * np.maximum(frequencies_hz, 1e-9)[:, None]
    # The spectrum is the acceleration's, so position and velocity are its integrals.
    rows = [fft.irfft(spectrum / i_omega**integrals, count, axis=0) for integrals in (2, 1, 0)]
    states = np.stack(rows, axis=1)
    turning = 1j * math.tau * _CIRCLE_HZ
    heading = np.exp(turning * np.arange(count) * tick_s)
    circle = _CIRCLE_M * np.outer(heading, turning ** np.arange(3))
    states[:, :, 0] += circle.real
    states[:, :, 1] += circle.imag
    history = (f"Made noise from {_EXCITED_HZ[0]:g} to {_EXCITED_HZ[1]:g} Hz over a slow circle",)
    return Motion("identification", tick_s, eased(states, tick_s, _EASE_S), history)


def _along(states: Array, rig: Rig) -> Array:
    """Still along each axis that the rig lacks."""
    return states * np.isin(AXES, rig._axes)


def _fitted(motion: Motion, largest_scale: Callable[[Motion], float]) -> Motion:
    """A rig with little travel along one axis is still shaken fully along the others."""
    states = motion.states.copy()
    for axis in range(3):
        alone = replace(motion, states=motion.states * np.eye(6)[axis])
        states[:, :, axis] *= min(largest_scale(alone), 1.0)
    motion = replace(motion, states=states)
    return motion.scaled(min(largest_scale(motion), 1.0))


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
    keeps_the_mean = derivative == 0 and band_hz[0] == 0
    return passed[: len(values)] + (drift if keeps_the_mean else 0)


def fit_in_band(
    observed: Array, terms: Sequence[Array], tick_s: float, band_hz: tuple[float, float]
) -> list[float]:
    """The least-squares coefficient of each term, common to all columns, within a band."""
    ends = round(_EASE_S / tick_s)

    def filtered(values: Array) -> Array:
        return in_band(values, tick_s, band_hz)[ends:-ends].ravel()

    given = np.column_stack([filtered(term) for term in terms])
    coefficients, *_ = np.linalg.lstsq(given, filtered(observed), rcond=None)
    return coefficients.tolist()


def _friction(
    lost_n: Array, motor_n: Array, load_n: Array, position_m: Array, tick_s: float
) -> tuple[Estimate, Estimate]:
    """The servos' dry friction and gear loss, from lost = (F_dry + g·load)·sign(q̇) + other terms.

    Those take up stiction, viscous friction, inertia, a load cell's gain, and that the motor's
    force is not sampled at the instant that it acts.
    """
    speed_m_s = np.gradient(position_m, tick_s, axis=0)
    way, usual_n = np.tanh(speed_m_s / 2e-4), float(np.mean(load_n))
    slow = way * np.maximum(1 - np.abs(speed_m_s) / _STICTION_M_S, 0)
    rates = [in_band(position_m, tick_s, _WIDE_HZ, 2), in_band(motor_n, tick_s, _WIDE_HZ, 1)]
    terms = [way, way * load_n, speed_m_s, load_n, slow, *rates]
    sliding = (
        minimum_filter1d(np.abs(speed_m_s), round(_SETTLING_S / tick_s), axis=0) > _STICTION_M_S
    )
    lost_n, *terms = (sliding * in_band(each, tick_s, _FRICTION_HZ) for each in (lost_n, *terms))
    dry_n, gear, *_ = linear_fit(lost_n, terms)
    running_n = max(dry_n.value + gear.value * usual_n, 0.0)
    return (
        dry_n.judged(0.02 * running_n, 0.15 * running_n + 1, 0, np.inf),
        gear.judged(0.02 * running_n / max(usual_n, 1.0), 0.015, 0, 0.3),
    )


def _imu_delay_s(log: Log) -> Estimate:
    """Behind the encoders, at frequencies at which those give the acceleration well."""
    by_encoders = in_band(log.measured.pose[:, :3], log.tick_s, _WIDE_HZ, 2)
    delay_s = _delay_s(by_encoders, log.measured.acceleration[:, :3], log)
    return delay_s.judged(log.tick_s / 20, math.inf, 0.0, math.inf)


def _prompt_m_s2(log: Log) -> Array:
    """The IMU's acceleration along x, y and z, with its delay taken out."""
    felt_m_s2, times_s = log.measured.acceleration[:, :3], np.arange(len(log)) * log.tick_s
    later_s = np.minimum(times_s + _imu_delay_s(log).value, times_s[-1])
    return make_interp_spline(times_s, np.nan_to_num(felt_m_s2), k=5)(later_s)


def _delay_s(sent: Array, answer: Array, log: Log) -> Estimate:
    """The slope of the answer's phase φ (rad): −Σ ω·φ / Σ ω²."""
    frequencies_hz, cross = signal.csd(sent, answer, 1 / log.tick_s, nperseg=_segment(log), axis=0)
    used = (frequencies_hz > 0.4) & (frequencies_hz < 2.5)
    omegas = math.tau * frequencies_hz[used]
    phases = np.angle(cross.sum(axis=1)[used])
    delay_s = float(-(omegas @ phases) / (omegas @ omegas))
    return Estimate(delay_s, float(np.std(phases + omegas * delay_s) / np.linalg.norm(omegas)))


def command_delay_s(rig: Rig, log: Log, drive_mode: DriveMode) -> float:
    """From sending a command to its arrival."""
    return _command_delay_s(rig, log, drive_mode).value


def _command_delay_s(rig: Rig, log: Log, drive_mode: DriveMode) -> Estimate:
    """That of the drives' answer, less the time that the answer itself takes."""
    if drive_mode == "torque":
        # What acted during a tick is read at its end.
        sent = log.commands.servo_effort
        answer = log.readings.servo_effort
        own_s = log.tick_s
    else:
        sent = log.commands.servo_velocity[:-1]
        answer = np.diff(log.readings.servo_position, axis=0)
        own_s = rig.model_dump()["winch"]["speed_filter_s"]
    delay_s, sigma_s, _ = _delay_s(sent, answer, log)
    return Estimate(max(delay_s - own_s, 0.0), sigma_s, log.tick_s / 4)


def frequency_response(log: Log) -> tuple[list[float], dict[str, AxisResponse]]:
    """The H1 estimate of the IMU's acceleration over the target's, with its coherence.

    G = P_uy/P_uu and γ² = |P_uy|²/(P_uu·P_yy), from the spectra of the target u and the IMU y.
    """
    axes = np.flatnonzero(log.target.acceleration[:, :3].any(axis=0))
    driven = log.target.acceleration[:, axes]
    felt = _prompt_m_s2(log)[:, axes]
    welch = {"fs": 1 / log.tick_s, "nperseg": _segment(log), "axis": 0}
    frequencies_hz, cross = signal.csd(driven, felt, **welch)
    used = (frequencies_hz > 0) & (frequencies_hz <= _highest_hz(log.tick_s))
    driven_power = signal.welch(driven, **welch)[1][used]
    felt_power = signal.welch(felt, **welch)[1][used]
    response = cross[used] / driven_power
    coherence = np.minimum(np.abs(response) ** 2 * driven_power / np.maximum(felt_power, 1e-30), 1)
    responses = {}
    for column, axis in enumerate(axes):
        responses[AXES[axis]] = AxisResponse(
            gain=np.abs(response[:, column]).tolist(),
            phase_rad=np.unwrap(np.angle(response[:, column])).tolist(),
            coherence=coherence[:, column].tolist(),
        )
    return frequencies_hz[used].tolist(), responses


def _highest_hz(tick_s: float) -> float:
    """The top of the excited band, which leaves at least five ticks to a cycle."""
    return min(_EXCITED_HZ[1], 0.2 / tick_s)


def _segment(log: Log) -> int:
    return round(_SEGMENT_S / log.tick_s)
