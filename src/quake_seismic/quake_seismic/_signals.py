"""Test signals: a logarithmic sweep, band-limited noise and a sine.

Each is a formula for the displacement, so no filter takes anything from the ends of its band.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import fft

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic.motion import Motion, eased
from quake_seismic.record import AXES, Component, Record

LEVEL_M_S2 = 0.5
BAND_HZ = (0.5, 5.0)
DURATION_S = 60.0
DESCRIPTIONS = {
    "sweep": "test signal: a logarithmic sweep up --band, at a constant --level",
    "noise": "test signal: even noise over --band, from --seed",
    "sine": "test signal: a sine of --frequency",
}
_LEVELS_M_S2 = (1e-3, 100.0)
_FREQUENCIES_HZ = (0.01, 250.0)
_LONGEST_S = 3600.0
_FEWEST_CYCLES = 2  # of the lowest frequency
_EASE_CYCLES = 3  # with fewer, fading adds over 1 % to the acceleration
_EASE_SHARE = 0.25
_RECORD_STEP_S = 0.005
_SAMPLES_A_CYCLE = 4


@dataclass(frozen=True)
class Signal:
    """`level_m_s2` is the peak. A sine's band is its frequency, twice. Raises `InputError`."""

    name: str
    level_m_s2: float
    band_hz: tuple[float, float]
    duration_s: float
    axis: str
    seed: int

    def __post_init__(self) -> None:
        low_hz, high_hz = self.band_hz
        _require_within("--level", self.level_m_s2, _LEVELS_M_S2, "m/s²")
        for frequency_hz in self.band_hz:
            _require_within(f"the {self.name}'s frequency", frequency_hz, _FREQUENCIES_HZ, "Hz")
        if self.name != "sine" and low_hz >= high_hz:
            raise InputError(f"the band is {low_hz:g} to {high_hz:g} Hz, but must rise")
        _require_within("--duration", self.duration_s, (_FEWEST_CYCLES / low_hz, _LONGEST_S), "s")
        if self.name == "noise" and (high_hz - low_hz) * self.duration_s < _FEWEST_CYCLES:
            raise InputError("the band is too narrow for noise. Widen it, or lengthen --duration")

    def compressed(self, factor: float) -> Self:
        """With times multiplied by `factor`, at equal acceleration."""
        band_hz = self.band_hz[0] / factor, self.band_hz[1] / factor
        return replace(self, band_hz=band_hz, duration_s=self.duration_s * factor)

    def motion(self, dt_s: float) -> Motion:
        low_hz, high_hz = self.band_hz
        if high_hz * dt_s * _SAMPLES_A_CYCLE > 1:
            raise InputError(
                f"the {self.name} reaches {high_hz:g} Hz, but the control loop can follow only "
                f"{1 / (_SAMPLES_A_CYCLE * dt_s):g} Hz"
            )
        times_s = np.arange(round(self.duration_s / dt_s) + 1) * dt_s
        shape = self._noise(times_s) if self.name == "noise" else self._sweep(times_s)
        fade_in_s = self._ease_s(low_hz)
        fade_out_s = self._ease_s(high_hz if self.name == "sweep" else low_hz)
        shape = eased(shape[:, :, None], dt_s, fade_in_s, fade_out_s)[:, :, 0]
        states = np.zeros((times_s.size, 3, len(AXES)))
        states[:, :, AXES.index(self.axis)] = shape * (self.level_m_s2 / np.abs(shape[:, 2]).max())
        faded = f"Faded in over {fade_in_s:.3g} s, and out over {fade_out_s:.3g} s"
        if self.name == "sweep":
            growth = (high_hz / low_hz) ** (1 / self.duration_s)
            faded += (
                f", so it has its full level from {low_hz * growth**fade_in_s:.3g} "
                f"to {high_hz / growth**fade_out_s:.3g} Hz"
            )
        return Motion(self.name, dt_s, states, (self._described(), faded))

    def record(self) -> Record:
        dt_s = min(_RECORD_STEP_S, 1 / (2 * _SAMPLES_A_CYCLE * self.band_hz[1]))
        motion = self.motion(dt_s)
        values = motion.acceleration[:, AXES.index(self.axis)]
        return Record(self.name, (Component(self.axis, self.axis, dt_s, values),), motion.history)

    def _ease_s(self, frequency_hz: float) -> float:
        return min(_EASE_CYCLES / frequency_hz, _EASE_SHARE * self.duration_s)

    def _described(self) -> str:
        band = "{:.4g} to {:.4g} Hz".format(*self.band_hz)
        made = {
            "sweep": f"a logarithmic sweep from {band}",
            "noise": f"noise of {band} from seed {self.seed}",
            "sine": f"a sine of {self.band_hz[0]:.4g} Hz",
        }
        return (
            f"Made {made[self.name]} along {self.axis}: {self.duration_s:.4g} s, "
            f"with a peak of {self.level_m_s2:g} m/s²"
        )

    def _sweep(self, times_s: Array) -> Array:
        """−sin φ / ω² and its two derivatives, where ω = φ̇ grows as exp(k·t). A sine has k = 0."""
        low_hz, high_hz = self.band_hz
        rate_1_s = math.log(high_hz / low_hz) / self.duration_s
        omega = math.tau * low_hz * np.exp(rate_1_s * times_s)
        phase = (omega - omega[0]) / rate_1_s if rate_1_s else omega * times_s
        pose = -np.exp(1j * phase) / omega**2
        growth = 1j * omega - 2 * rate_1_s  # of the pose, as a share of itself
        bend = growth**2 + 1j * omega * rate_1_s
        return np.column_stack([pose, pose * growth, pose * bend]).imag

    def _noise(self, times_s: Array) -> Array:
        """Equal lines of acceleration at random phases, which are the same at any step."""
        frequencies_hz = fft.rfftfreq(times_s.size - 1, times_s[1])
        first, last = np.multiply(self.band_hz, self.duration_s)
        lines = np.arange(math.ceil(first), math.floor(last) + 1)
        phases = np.random.default_rng(self.seed).uniform(0, math.tau, lines.size)
        spectra = np.zeros((frequencies_hz.size, 3), dtype=complex)
        i_omega = 1j * math.tau * frequencies_hz[lines, None]
        spectra[lines] = np.exp(1j * phases[:, None]) / i_omega ** [2, 1, 0]
        period = fft.irfft(spectra, times_s.size - 1, axis=0)
        return np.vstack([period, period[:1]])


def _require_within(name: str, value: float, bounds: tuple[float, float], unit: str) -> None:
    least, most = bounds
    if not least * (1 - 1e-9) <= value <= most:
        raise InputError(f"{name} is {value:g} {unit}, but must be from {least:.3g} to {most:g}")
