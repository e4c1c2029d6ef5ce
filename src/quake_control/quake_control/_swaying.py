"""What a specimen that is known to sit on springs adds to the force that a motion takes."""

import math

import numpy as np
from numpy import fft

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.rig import Rig
from quake_seismic._numerics import fast_fft_size
from quake_seismic.motion import Motion

_FADING = 8.0  # e-foldings over the transform, so that what still rings does not wrap round


def added_m_s2(rig: Rig, motion: Motion) -> Array | None:
    """That force over the moving mass, along x and y at each tick. None for a rigid load.

    A mass m on a spring adds m·(H − 1)·a, with H = (2ζω·s + ω²)/(s² + 2ζω·s + ω²).
    """
    if not (isinstance(rig, CableRig) and rig.payload._sways):
        return None
    ticks = len(motion.states)
    size = fast_fft_size(2 * ticks)
    fading = np.exp(-_FADING * np.arange(ticks) / size)[:, None]
    s = _FADING / (size * motion.dt_s) + 1j * math.tau * fft.rfftfreq(size, motion.dt_s)[:, None]
    added_kg = np.zeros_like(s)
    for mass_kg, frequency_hz, damping in rig.payload._sways:
        omega = math.tau * frequency_hz
        added_kg -= mass_kg * s**2 / (s**2 + 2 * damping * omega * s + omega**2)
    spectrum = fft.rfft(motion.acceleration[:, :2] * fading, size, axis=0) * added_kg
    return fft.irfft(spectrum, size, axis=0)[:ticks] / fading / rig.moving_mass_kg
