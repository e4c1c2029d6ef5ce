"""What a motion feels like: intensity scales and vibration dose.

Accelerations are in m/s², with a column for each of x, y and z.
"""

import bisect
import math
from collections.abc import Callable

import numpy as np
from numpy import fft

from quake_description.arrays import Array
from quake_seismic._numerics import fast_fft_size
from quake_seismic.conditioning import band_gain
from quake_seismic.spectra import _level_velocity_spectrum

_CM = 100.0
_JMA_HIGH_CUT = (1, 0.694, 0.241, 0.0557, 0.009664, 0.00134, 0.000155)
_JMA_STARTS = (0.5, 1.5, 2.5, 3.5, 4.5, 5.0, 5.5, 6.0, 6.5)
_JMA_CLASSES = ("0", "1", "2", "3", "4", "5 lower", "5 upper", "6 lower", "6 upper", "7")
_LONG_PERIODS_S = np.linspace(1.6, 7.8, 32)
_LONG_PERIOD_STARTS_M_S = (0.05, 0.15, 0.5, 1.0)
_PAD_S = 40.0


def filtered(values: Array, dt_s: float, response: Callable[[Array], Array]) -> Array:
    """Columns through a filter given by its frequency response, padded against wrap-around."""
    pad = min(math.ceil(_PAD_S / dt_s), 20 * len(values) + 10_000)
    size = fast_fft_size(len(values) + pad)
    frequencies_hz = np.maximum(fft.rfftfreq(size, dt_s), 1e-9)
    spectrum = fft.rfft(values - values.mean(axis=0), size, axis=0)
    return fft.irfft(spectrum * response(frequencies_hz)[:, None], size, axis=0)[: len(values)]


def jma_intensity(acceleration: Array, dt_s: float) -> float | None:
    """JMA instrumental intensity (Notice 4 of 1996), unrounded. None for under 0.3 s of motion.

    I = 2·log₁₀(a₀) + 0.94, where the filtered acceleration's size is at least a₀, in gal, for 0.3 s
    in all. The filter's gain at f Hz is √((1 − exp(−(f / 0.5)³)) / (f·P)), where the high cut P is
    a polynomial in (f / 10)².
    """
    levels_gal = _CM * np.linalg.norm(filtered(acceleration, dt_s, _jma_gain), axis=1)
    held = max(round(0.3 / dt_s), 1)
    level_gal = np.sort(levels_gal)[-held] if held <= levels_gal.size else 0.0
    return 2 * math.log10(level_gal) + 0.94 if level_gal > 1e-9 else None


def _jma_gain(f: Array) -> Array:
    high_cut = np.polynomial.polynomial.polyval((f / 10) ** 2, _JMA_HIGH_CUT)
    return np.sqrt(-np.expm1(-((f / 0.5) ** 3)) / f / high_cut)


def jma_reported(intensity: float) -> float:
    """As JMA publishes it: rounded to two decimals, then cut to one."""
    return math.floor(round(intensity * 100) / 10) / 10


def jma_class(intensity: float) -> str:
    return _JMA_CLASSES[bisect.bisect(_JMA_STARTS, jma_reported(intensity))]


def long_period_velocity_m_s(acceleration: Array, dt_s: float) -> float:
    """JMA's Sva: the largest absolute velocity response from 1.6 to 7.8 s, in any direction.

    That is max|u̇ + ∫ a dt| of oscillators with 5 % damping, for the motion above 0.05 Hz, where
    the two horizontal responses are one vector.
    """

    def high_pass(f: Array) -> Array:
        return band_gain(f, (0.05, math.inf))

    level = filtered(acceleration[:, :2], dt_s, high_pass)
    level = np.pad(level, ((0, 0), (0, 2 - level.shape[1])))
    velocity = np.cumsum(level, axis=0) * dt_s - level * dt_s / 2
    return float(_level_velocity_spectrum(level, velocity, dt_s, _LONG_PERIODS_S).max())


def long_period_class(velocity_m_s: float) -> int:
    return bisect.bisect(_LONG_PERIOD_STARTS_M_S, velocity_m_s)


def estimated_mmi(pgv_m_s: float) -> float:
    """Modified Mercalli intensity from peak horizontal velocity (Worden et al. 2012).

    MMI = c₁ + c₂·log₁₀(PGV in cm/s), in three straight pieces, held within 1 to 10.
    """
    level = math.log10(max(pgv_m_s * _CM, 1e-9))
    if level < -1.21:
        return max(4.62 + 2.17 * level, 1.0)
    if level < 0.53:
        return 3.78 + 1.47 * level
    return min(2.89 + 3.16 * level, 10.0)


def estimated_msk64(pga_m_s2: float) -> float:
    """7 + log₂(PGA in m/s²), held within 1 to 12.

    That line passes through the design accelerations of 1, 2 and 4 m/s² for VII, VIII and IX.
    """
    return min(max(7 + math.log2(max(pga_m_s2, 1e-9)), 1.0), 12.0)


def iso2631_weighting(frequencies_hz: Array, *, vertical: bool) -> Array:
    """ISO 2631-1's Wk for a vertical axis, or Wd for a horizontal one: a complex gain.

    It is the product of a band limit from 0.4 to 100 Hz, the transition from weighting acceleration
    to weighting velocity and, in Wk only, an upward step. Each is made of terms 1 + s / Q + s²,
    with s = i·f / corner.
    """

    def pair(corner_hz: float, quality: float) -> Array:
        s = 1j * frequencies_hz / corner_hz
        return 1 + s / quality + s**2

    band = (1j * frequencies_hz / 0.4) ** 2 / pair(0.4, 0.5**0.5) / pair(100, 0.5**0.5)
    corner_hz = 12.5 if vertical else 2.0
    weighting = band * (1 + 1j * frequencies_hz / corner_hz) / pair(corner_hz, 0.63)
    step = pair(2.37, 0.91) / pair(3.35, 0.91) * (2.37 / 3.35) ** 2
    return weighting * step if vertical else weighting


def vibration_dose(acceleration: Array, dt_s: float) -> float:
    """The vibration dose value (∫ w⁴ dt)^¼, in m/s^1.75, of the weighted acceleration w in m/s².

    It is that of the worst axis, where x and y count 1.4 times.
    """
    level = filtered(acceleration[:, :2], dt_s, lambda f: iso2631_weighting(f, vertical=False))
    upright = filtered(acceleration[:, 2:3], dt_s, lambda f: iso2631_weighting(f, vertical=True))
    weighted = np.hstack([1.4 * level, upright])
    return float((np.sum(weighted**4, axis=0) * dt_s).max() ** 0.25)
