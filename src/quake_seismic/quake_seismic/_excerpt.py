"""The strongest seconds of a record, and the same seconds of its motion."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy import fft

from quake_description import _problems
from quake_description.arrays import Array
from quake_seismic._fading import from_rest_to_rest, window
from quake_seismic._numerics import fast_fft_size
from quake_seismic.conditioning import correct_baseline
from quake_seismic.intensity import _jma_gain, filtered
from quake_seismic.motion import Motion
from quake_seismic.record import AXES, Record

RANGE_S = (2.0, 3600.0)
_FADE_S = 2.0
_FEWEST_CYCLES = 0.7
_AS_STRONG = 0.998  # of the energy


def require_duration(duration_s: float) -> None:
    least_s, most_s = RANGE_S
    if not least_s <= duration_s <= most_s:
        raise _problems.error(
            "duration_out_of_range", given_s=duration_s, least_s=least_s, most_s=most_s
        )


class Excerpt(NamedTuple):
    """A stretch of a record's time. Its fades may lie beyond the record's ends."""

    start_s: float
    duration_s: float

    @classmethod
    def strongest(cls, record: Record, duration_s: float) -> Self | None:
        """With the most energy through JMA's filter, once faded. None if that is all of it.

        Of those that are as strong it is the last, which has the least quiet before the shaking.
        So it is shorter than was asked if the record then runs out.
        """
        table, dt_s = correct_baseline(record).table(), record.dt_s
        samples = max(round(duration_s / dt_s), 2) + 1
        if samples >= len(table):
            return None
        moving = table[:, :3] if table[:, :3].any() else table[:, 3:]
        power = np.sum(filtered(moving, dt_s, _jma_gain) ** 2, axis=1)
        spare = math.floor(_FADE_S / dt_s)
        power = np.pad(power, spare)
        size = fast_fft_size(len(power) + samples)
        weight = window(samples, dt_s, _FADE_S)[0] ** 2
        energy = fft.irfft(fft.rfft(power, size) * fft.rfft(weight, size).conj(), size)
        energy = energy[: len(table)]
        first = int(np.flatnonzero(energy >= _AS_STRONG * energy.max())[-1])
        return cls((first - spare) * dt_s, min(duration_s, (len(power) - first) * dt_s))

    @property
    def step(self) -> str:
        return (
            f"Kept the strongest {self.duration_s:.4g} s, from {max(self.start_s, 0):.1f} s, "
            "and faded them in and out"
        )

    def band_hz(self, band_hz: tuple[float, float]) -> tuple[float, float]:
        """Without a sway so slow that the platform would have to rush home from it."""
        low_hz, high_hz = band_hz
        return max(low_hz, min(round(_FEWEST_CYCLES / self.duration_s, 3), high_hz / 2)), high_hz

    def of_record(self, record: Record) -> Record:
        dt_s = record.dt_s
        rows = max(round(self.duration_s / dt_s), 2) + 1
        table = _cut(correct_baseline(record).table(), round(self.start_s / dt_s), rows)
        table = table * window(len(table), dt_s, _FADE_S)[0][:, None]
        parts = [
            replace(part, dt_s=dt_s, start_s=0.0, acceleration=table[:, AXES.index(part.axis)])
            for part in record._along_the_axes().components
        ]
        return record.after(self.step, parts)

    def of_motion(self, motion: Motion, lead_s: float, time_factor: float) -> Motion:
        """From the whole record's motion, in which the record starts at `lead_s`."""
        first = round((lead_s + self.start_s * time_factor) / motion.dt_s)
        ticks = round(self.duration_s * time_factor / motion.dt_s) + 1
        states = from_rest_to_rest(_cut(motion.states, first, ticks), motion.dt_s, _FADE_S)
        return replace(motion, states=states, history=(*motion.history, self.step))


def _cut(values: Array, first: int, rows: int) -> Array:
    """Zero beyond their ends."""
    wanted = np.arange(first, first + rows)
    inside = (wanted >= 0) & (wanted < len(values))
    cut = np.zeros((rows, *values.shape[1:]))
    cut[inside] = values[wanted[inside]]
    return cut
