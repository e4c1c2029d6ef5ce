"""Two logs of one test, as accelerations on one time base."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import signal
from scipy.interpolate import BSpline, make_interp_spline

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic._logs import Logged, Series
from quake_seismic.fidelity import low_passed
from quake_seismic.units import QUANTITIES

LEAST_OVERLAP_S = 1.0
MOST_SAMPLES = 2_000_000
_CALENDAR_S = 1e8  # a clock beyond it counts from 1970
_STOPPED_DB = 80.0
_ALIAS_PASS, _ALIAS_STOP = 0.35, 0.55  # shares of the common rate
_DERIVATIVE_PASS, _DERIVATIVE_STOP = 1.5, 3.0  # times the highest frequency of interest
_SAMPLES_A_STOPPED_CYCLE = 4
_DEGREE = 7  # a cubic's second derivative is 3 % high at ten samples a cycle, and this 0.0003 %
_SLACK_STEPS = 1e-3
_MIRRORED_CYCLES = 5  # of the corner


def smoothed(columns: Array, step_s: float, corner_hz: float) -> Array:
    """Through the fidelity's low-pass. With mirrored ends, a noisy last sample is filtered too."""
    reach = min(round(_MIRRORED_CYCLES / corner_hz / step_s), len(columns) - 1)
    mirrored = np.pad(columns, ((reach, reach), (0, 0)), mode="reflect")
    return low_passed(mirrored, step_s, corner_hz)[reach : reach + len(columns)]


@dataclass(frozen=True, eq=False)
class Curve:
    """Acceleration at any time from `start_s` to `end_s`. No filter acts below `faithful_to_hz`."""

    spline: BSpline
    derivative: int
    start_s: float
    end_s: float
    faithful_to_hz: float

    @classmethod
    def of(cls, log: Logged, axis: str, step_s: float, top_hz: float) -> Self:
        """With nothing in it that would alias at `step_s`. Raises `InputError`."""
        series, faithful_to_hz = _band_limited(log.series[axis], step_s, top_hz)
        if series.values.size <= 2 * _DEGREE or series.end_s - series.start_s < LEAST_OVERLAP_S:
            raise InputError(
                f"{log.name}: {log.duration_s:.3g} s of {QUANTITIES[series.order]} in "
                f"{log.series[axis].values.size} samples is too short to analyse"
            )
        times_s = series.start_s + series.dt_s * np.arange(series.values.size)
        spline = make_interp_spline(times_s, series.values, k=_DEGREE)
        # A spline's derivative is poor at its ends.
        margin_s = series.dt_s * (_DEGREE // 2) * (series.order < 2)
        span_s = times_s[0] + margin_s, times_s[-1] - margin_s
        return cls(spline, 2 - series.order, *span_s, faithful_to_hz)


def _band_limited(series: Series, step_s: float, top_hz: float) -> tuple[Series, float]:
    """The series, and the frequency up to which it is unchanged."""
    passed_hz, stopped_hz = _ALIAS_PASS / step_s, _ALIAS_STOP / step_s
    if series.order < 2:
        passed_hz = min(passed_hz, _DERIVATIVE_PASS * top_hz)
        stopped_hz = min(stopped_hz, _DERIVATIVE_STOP * top_hz)
    nyquist_hz = 0.5 / series.dt_s
    if stopped_hz >= nyquist_hz:
        return series, passed_hz if series.order < 2 else nyquist_hz
    count, beta = signal.kaiserord(_STOPPED_DB, (stopped_hz - passed_hz) / nyquist_hz)
    reach, values, start_s = count // 2, series.values, series.start_s
    if 2 * reach >= values.size:
        return series._replace(values=values[:0]), passed_hz
    cut = (passed_hz + stopped_hz) / 2 / nyquist_hz
    taps = signal.firwin(2 * reach + 1, cut, window=("kaiser", beta))
    if series.order < 2:  # any guess at what lies beyond an end would be differentiated too
        start_s += reach * series.dt_s
    else:
        values = np.pad(values, reach, mode="reflect")
    stride = max(int(2 * nyquist_hz / (_SAMPLES_A_STOPPED_CYCLE * stopped_hz)), 1)
    values = signal.oaconvolve(values, taps, "valid")[::stride]
    return series._replace(values=values, dt_s=stride * series.dt_s, start_s=start_s), passed_hz


@dataclass(frozen=True, eq=False)
class Side:
    """One log's axes. Its own time zero is at `offset_s` on the common time base."""

    log: Logged
    curves: Mapping[str, Curve]
    offset_s: float = 0.0
    bounds_s: tuple[float, float] = (-math.inf, math.inf)

    @property
    def span_s(self) -> tuple[float, float]:
        start_s = max(curve.start_s for curve in self.curves.values()) + self.offset_s
        end_s = min(curve.end_s for curve in self.curves.values()) + self.offset_s
        return max(start_s, self.bounds_s[0]), min(end_s, self.bounds_s[1])

    def at(self, times_s: Array, axes: list[str]) -> Array:
        own_s = times_s - self.offset_s
        curves = [self.curves[axis] for axis in axes]
        return np.column_stack([curve.spline(own_s, curve.derivative) for curve in curves])


@dataclass(frozen=True, eq=False)
class Pair:
    """Time counts from the first log's first sample. `axes` are those that both logs have.

    Without a `shared_clock`, the second log's first sample is at zero too.
    """

    first: Side
    second: Side
    axes: list[str]
    step_s: float
    shared_clock: bool
    notes: tuple[str, ...]

    @property
    def faithful_to_hz(self) -> float:
        sides = self.first, self.second
        return min(side.curves[axis].faithful_to_hz for side in sides for axis in self.axes)

    def times_s(self, start_s: float, end_s: float) -> Array:
        first = math.ceil(start_s / self.step_s - _SLACK_STEPS)
        return self.step_s * np.arange(first, math.floor(end_s / self.step_s + _SLACK_STEPS) + 1)

    def overlap_s(self, lag_s: float = 0.0) -> Array:
        """The times at which there are samples of the first log, and of the second a lag later."""
        (start_s, end_s), (other_start_s, other_end_s) = self.first.span_s, self.second.span_s
        return self.times_s(max(start_s, other_start_s - lag_s), min(end_s, other_end_s - lag_s))

    def aligned(self, lag_s: float = 0.0) -> tuple[Array, Array, Array]:
        """The times, and a column for each of `axes` from each log."""
        times_s = self.overlap_s(lag_s)
        second = self.second.at(times_s + lag_s, self.axes)
        return times_s, self.first.at(times_s, self.axes), second


def pair(
    first: Logged,
    second: Logged,
    top_hz: float,
    *,
    longest_step_s: float = math.inf,
    window_s: tuple[float, float] | None = None,
    separate_clocks: bool = False,
) -> Pair:
    """At the slower log's rate, or a multiple of it. Raises `InputError`."""
    notes = [*first.notes, *second.notes]
    if len(first.series) == len(second.series) == 1 and set(first.series) != set(second.series):
        (axis,), ((other, series),) = first.series, second.series.items()
        second = replace(second, series={axis: series})
        notes.append(f"The {second.role}'s only axis, {other}, is taken for {axis}")
    axes = [axis for axis in first.series if axis in second.series]
    if not axes:
        raise InputError(
            f"the logs share no axis: {first.name} has {', '.join(first.series)}, and "
            f"{second.name} has {', '.join(second.series)}. Map them with --{second.role}-axes"
        )
    step_s = max(log.series[axis].dt_s for log in (first, second) for axis in axes)
    step_s /= max(math.ceil(step_s / longest_step_s - _SLACK_STEPS), 1)
    for log in (first, second):
        if log.duration_s / step_s > MOST_SAMPLES:
            raise InputError(
                f"{log.name}: {log.duration_s:g} s at {1 / step_s:g} Hz is over the limit of "
                f"{MOST_SAMPLES} samples. Cut out the test"
            )
    offset_s = None if separate_clocks else _clock_offset_s(first, second)
    sides = [
        Side(log, {axis: Curve.of(log, axis, step_s, top_hz) for axis in log.series}, at_s)
        for log, at_s in ((first, 0.0), (second, offset_s or 0.0))
    ]
    if window_s:
        sides[0] = replace(sides[0], bounds_s=window_s)
        if not (np.diff(sides[0].span_s) >= LEAST_OVERLAP_S and np.isfinite(window_s).all()):
            raise InputError(
                f"--window {window_s[0]:g} {window_s[1]:g} must hold at least "
                f"{LEAST_OVERLAP_S:g} s of the {first.role}, which runs from 0 to "
                f"{first.duration_s:.2f} s"
            )
    return Pair(sides[0], sides[1], axes, step_s, offset_s is not None, tuple(notes))


def _clock_offset_s(first: Logged, second: Logged) -> float | None:
    """How long after the first the second log starts. None if their clocks are unrelated."""
    starts_s = first.clock_s or 0.0, second.clock_s or 0.0
    dated = [start_s > _CALENDAR_S for start_s in starts_s]
    if dated[0] != dated[1] or first.wraps_after_s != second.wraps_after_s:
        return None
    offset_s = starts_s[1] - starts_s[0]
    if first.wraps_after_s:
        offset_s = math.remainder(offset_s, first.wraps_after_s)
    overlap_s = min(first.duration_s, offset_s + second.duration_s) - max(offset_s, 0)
    if overlap_s >= min(LEAST_OVERLAP_S, first.duration_s, second.duration_s):
        return offset_s
    # A device's counter starts when it is switched on, so it says nothing of the test.
    if first.wraps_after_s or first.clock_s is None or second.clock_s is None:
        return None
    spans = [
        f"{log.name} runs from {start_s:.2f} to {start_s + log.duration_s:.2f} s"
        for log, start_s in zip((first, second), starts_s, strict=True)
    ]
    raise InputError(
        f"the logs do not overlap in time by {LEAST_OVERLAP_S:g} s: {spans[0]}, and {spans[1]}. "
        "If they are of one motion on two clocks, give --separate-clocks"
    )
