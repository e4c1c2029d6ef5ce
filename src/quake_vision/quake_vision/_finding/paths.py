"""A path as evenly spaced points, with the way across it at each."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from quake_description.arrays import Array
from quake_vision._finding import linking

_END_TRIM_WIDTHS = 0.35
_SAMPLES = 360


class Trace(NamedTuple):
    """Evenly spaced points. Where `seen` is false, the point only bridges a gap or a crossing."""

    pixels: Array
    widths_px: Array
    seen: np.ndarray
    normals: Array
    leans: Array  # how much less clean the normal's edge is than the other, over the noise

    @property
    def _is_in_clutter(self) -> bool:
        """Leans are measured only against a plain background."""
        return not self.leans.any()

    def part(self, indices: np.ndarray) -> "Trace":
        return Trace(*(values[indices] for values in self))


def resampled(rows: Array, spacing_px: float = 0.0, trim_widths: float = _END_TRIM_WIDTHS) -> Trace:
    """`rows` are as `linking.joined` gives them."""
    along = linking.along_px(rows)
    width_px = float(np.median(rows[:, 2]))
    count = along[-1] / spacing_px if spacing_px else min(along[-1] / 3, _SAMPLES + along[-1] / 20)
    trim_px = trim_widths * width_px
    places = np.linspace(trim_px, along[-1] - trim_px, max(int(count), 20))
    x, y, widths, seen = (np.interp(places, along, column) for column in rows.T)
    pixels = np.column_stack([x, y])
    spread = max(0.25 * width_px, 4) / (places[1] - places[0])
    tangents = gaussian_filter1d(np.gradient(pixels, axis=0), spread, axis=0, mode="nearest")
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    widths = median_filter(widths, 15, mode="nearest")
    return Trace(pixels, widths, seen == 1, normals, np.zeros(len(pixels)))


def smoothed(points: Array) -> Array:
    """Smoothing what smoothing took away, and adding it back, keeps bends from shrinking."""
    ends = np.pad(points, ((8, 8), (0, 0)), mode="reflect", reflect_type="odd")
    smooth = gaussian_filter1d(ends, 1.5, axis=0)
    return (smooth + gaussian_filter1d(ends - smooth, 1.5, axis=0))[8:-8]
