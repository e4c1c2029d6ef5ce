"""How closely any table followed its target, from a log of each."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic._lag import Match, match
from quake_seismic._logs import Logged, moving_axes
from quake_seismic._pairing import LEAST_OVERLAP_S, Pair, pair, smoothed
from quake_seismic.fidelity import CORNER_HZ, Fidelity, score
from quake_seismic.measures import SPECTRUM_PERIODS_S, _is_within, _judged_periods_s
from quake_seismic.spectra import response_spectrum
from quake_seismic.units import STANDARD_GRAVITY_M_S2

_SAMPLES_A_CORNER_CYCLE, _FEWEST_A_CORNER_CYCLE = 10, 2.5
_STILL_M_S2 = 1e-9
_WHOLE_COVERAGE = 0.95
_NOTABLE_OFFSET = 0.02  # of the target's root mean square
_USUAL_GAINS = (0.6, 1.6)
_LONG_LAG_S = 0.25
_NOTABLE_ERROR, _POOR_ERROR = 0.2, 0.5
_TAIL_SHARE = 5e-4  # of the target's energy, before and after its motion


@dataclass(frozen=True, eq=False)
class Comparison:
    """`target` and `achieved` have a column for each of `axes`, with lag and offsets removed.

    A positive lag means that the achieved motion is late. `gain` is its least-squares size over
    the target's, and `coverage` the share of the target's energy that both logs span.
    """

    before_lag: Fidelity
    after_lag: Fidelity
    lag_s: float
    correlation: float
    gain: float
    coverage: float
    corner_hz: float
    shared_clock: bool
    axes: list[str]
    reversed_axes: list[str]
    offsets_m_s2: dict[str, float]
    step_s: float
    times_s: Array
    target: Array
    achieved: Array
    notes: list[str]

    def smooth(self, values: Array) -> Array:
        return smoothed(values, self.step_s, self.corner_hz)

    def peaks_m_s2(self, values: Array) -> dict[str, float]:
        """By axis, below the corner."""
        return dict(zip(self.axes, np.abs(self.smooth(values)).max(axis=0).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class ResponseSpectra:
    """At 5 % damping, for each axis that moves. The ratio is achieved over target: least, most."""

    spectrum_ratio: tuple[float, float]
    periods_s: Array
    target_psa_m_s2: dict[str, Array]
    achieved_psa_m_s2: dict[str, Array]


def compare(
    target: Logged,
    achieved: Logged,
    corner_hz: float = CORNER_HZ,
    *,
    window_s: tuple[float, float] | None = None,
    separate_clocks: bool = False,
) -> Comparison:
    """Raises `InputError` for logs that do not overlap, or that share no motion."""
    logs = pair(
        target,
        achieved,
        corner_hz,
        longest_step_s=1 / (_SAMPLES_A_CORNER_CYCLE * corner_hz),
        window_s=window_s,
        separate_clocks=separate_clocks,
    )
    for side in (logs.first, logs.second):
        if np.ptp(side.at(logs.times_s(*side.span_s), list(side.curves)), 0).max() < _STILL_M_S2:
            raise InputError(f"{side.log.name} does not move, so the logs share no motion")
    found = match(logs, corner_hz)
    if not found.is_shared:
        raise InputError(_why_unshared(logs, found, corner_hz))

    times_s, wanted, got = logs.aligned(found.lag_s)
    offsets = wanted.mean(axis=0), got.mean(axis=0)
    wanted, got = wanted - offsets[0], (got - offsets[1]) * found.signs
    after_lag = _scored(logs, wanted, got, corner_hz)
    _, wanted_then, got_then = logs.aligned()
    before_lag = _scored(
        logs, wanted_then - offsets[0], (got_then - offsets[1]) * found.signs, corner_hz
    )
    if logs.shared_clock and before_lag.error is None:
        raise InputError(
            "the logs do not overlap while the target moves. If they are of one motion on two "
            "clocks, give --separate-clocks"
        )
    whole = logs.first.at(logs.times_s(*logs.first.span_s), logs.axes) - offsets[0]
    smooth, smooth_got = (smoothed(values, logs.step_s, corner_hz) for values in (wanted, got))
    result = Comparison(
        before_lag=before_lag,
        after_lag=after_lag,
        lag_s=round(found.lag_s, 7) + 0.0,
        correlation=found.correlation,
        gain=float(np.vdot(smooth, smooth_got) / np.vdot(smooth, smooth)),
        coverage=min(float(np.vdot(wanted, wanted) / np.vdot(whole, whole)), 1.0),
        corner_hz=corner_hz,
        shared_clock=logs.shared_clock,
        axes=logs.axes,
        reversed_axes=[axis for axis, sign in zip(logs.axes, found.signs, strict=True) if sign < 0],
        offsets_m_s2=dict(zip(logs.axes, offsets[1].tolist(), strict=True)),
        step_s=logs.step_s,
        times_s=times_s,
        target=wanted,
        achieved=got,
        notes=[],
    )
    size_m_s2 = float(np.linalg.norm(smooth) / np.sqrt(len(smooth)))
    result.notes.extend(
        [
            *logs.notes,
            *_timing_notes(logs, found, result),
            *_offset_notes(logs, offsets, size_m_s2),
            *_axis_notes(logs, result, size_m_s2),
            *_stray_motion_notes(result, smooth, smooth_got - smooth),
        ]
    )
    return result


def spectra(found: Comparison, low_hz: float = 0.0) -> ResponseSpectra:
    """From just under the corner down to `low_hz`, at the periods of a run's report."""
    bounds_s = _judged_periods_s(low_hz, found.corner_hz)
    periods_s = SPECTRUM_PERIODS_S[_is_within(bounds_s)]
    if not periods_s.size:
        periods_s = np.array(bounds_s[:1])
    moving = moving_axes(dict(zip(found.axes, found.smooth(found.target).T, strict=True)))
    target, achieved = (
        {
            axis: response_spectrum(values[:, found.axes.index(axis)], found.step_s, periods_s)
            for axis in moving
        }
        for values in (found.target, found.achieved)
    )
    ratios = np.array([achieved[axis] / target[axis] for axis in moving])
    return ResponseSpectra((ratios.min(), ratios.max()), periods_s, target, achieved)


def _scored(logs: Pair, wanted: Array, got: Array, corner_hz: float) -> Fidelity:
    columns = np.zeros((2, max(len(wanted), 1), 3))
    columns[:, : len(wanted), ["xyz".index(axis) for axis in logs.axes]] = wanted, got
    below = [smoothed(values, logs.step_s, corner_hz) for values in columns]
    fidelity, unfiltered = (score(a, b, logs.step_s, math.inf) for a, b in (below, columns))
    orders = {s.log.series[axis].order for s in (logs.first, logs.second) for axis in logs.axes}
    # A derivative was filtered to be taken at all.
    return replace(fidelity, unfiltered_error=unfiltered.error if orders == {2} else None)


def _why_unshared(logs: Pair, found: Match, corner_hz: float) -> str:
    names = f"{logs.first.log.name} and {logs.second.log.name}"
    if crossed := _crossed_axes(logs, corner_hz):
        return f"{names} share no motion on the same axes. {crossed}"
    return (
        f"{names} share no motion: below {corner_hz:g} Hz their best correlation, at any lag, is "
        f"{max(found.correlation, 0):.2f}, which is too low or could be chance. Check that they "
        "are of one test, and that each has the right time step and quantity"
    )


def _crossed_axes(logs: Pair, corner_hz: float) -> str | None:
    """The remedy, if an axis of the target is on another axis of the achieved log."""
    first, second = logs.first, logs.second
    columns = first.at(logs.times_s(*first.span_s), list(first.curves)).T
    moving = moving_axes(dict(zip(first.curves, columns, strict=True)))
    best: dict[str, tuple[float, str]] = {}
    for axis, other in itertools.product(moving, second.curves):
        turned = replace(second, curves={axis: second.curves[other]})
        found = match(replace(logs, second=turned, axes=[axis]), corner_hz)
        if found.is_shared:
            size = found.correlation * turned.at(logs.times_s(*turned.span_s), [axis]).std()
            best[axis] = max(best.get(axis, (0.0, "")), (size, other))
    if all(axis == other for axis, (_, other) in best.items()):
        return None
    pairs = ", ".join(f"its {other} follows the target's {a}" for a, (_, other) in best.items())
    mapping = ",".join(f"{a}={second.log.series[other].name}" for a, (_, other) in best.items())
    return f"In the achieved log, {pairs}: give --achieved-axes '{mapping}'"


def _timing_notes(logs: Pair, found: Match, result: Comparison) -> list[str]:
    notes = []
    if not logs.shared_clock:
        notes.append(
            "The logs are on separate clocks, so they were aligned by their motion. The lag only "
            "says how much later in its own log the achieved motion comes, and only the error "
            "after it describes the table"
        )
    elif abs(found.lag_s) > _LONG_LAG_S:
        notes.append(
            f"A lag of {found.lag_s:.2f} s is more likely the loggers' than the table's. If they "
            "did not start together, only the error after it describes the table"
        )
    if found.rival_s is not None:
        notes.append(
            f"The motion repeats, so a lag of {found.rival_s:.3f} s fits as well. The shortest "
            "was taken"
        )
    if result.coverage < _WHOLE_COVERAGE:
        notes.append(
            f"The logs overlap only from {result.times_s[0]:.1f} to {result.times_s[-1]:.1f} s, "
            f"which holds {100 * result.coverage:.0f} % of the target's energy. The errors are of "
            "that part"
        )
    for log in (logs.first.log, logs.second.log):
        rate_hz = 1 / max(log.series[axis].dt_s for axis in logs.axes)
        if rate_hz < _FEWEST_A_CORNER_CYCLE * result.corner_hz:
            notes.append(
                f"At {rate_hz:.3g} Hz, the {log.role} log cannot hold motion up to "
                f"{result.corner_hz:g} Hz. Lower the top of --band"
            )
    return notes


def _offset_notes(logs: Pair, offsets: tuple[Array, Array], size_m_s2: float) -> list[str]:
    notes = []
    for side, means in zip((logs.first, logs.second), offsets, strict=True):
        parts = [
            f"{offset:.3g} m/s² in {axis}"
            + (" (gravity)" if abs(abs(offset) / STANDARD_GRAVITY_M_S2 - 1) < 0.1 else "")
            for axis, offset in zip(logs.axes, means, strict=True)
            if abs(offset) > _NOTABLE_OFFSET * size_m_s2
        ]
        if parts:
            notes.append(f"An offset was removed from the {side.log.role} log: {', '.join(parts)}")
    return notes


def _axis_notes(logs: Pair, result: Comparison, size_m_s2: float) -> list[str]:
    notes = [
        f"The achieved {axis} has the opposite sign to the target's, and was reversed. If its "
        "sensor does not face backwards, the table does"
        for axis in result.reversed_axes
    ]
    for side, other in itertools.permutations((logs.first, logs.second)):
        for axis in (axis for axis in side.curves if axis not in logs.axes):
            values = side.at(logs.times_s(*side.span_s), [axis])
            rms_m_s2 = float(smoothed(values, logs.step_s, result.corner_hz).std())
            if rms_m_s2 > _STILL_M_S2:
                notes.append(
                    f"The {other.log.role} log has no {axis}, so the errors leave out the "
                    f"{side.log.role} log's, which is {100 * rms_m_s2 / size_m_s2:.0f} % of the "
                    "motion compared"
                )
    is_odd = not _USUAL_GAINS[0] < result.gain < _USUAL_GAINS[1]
    is_poor = is_odd or (result.after_lag.error or 0) > _POOR_ERROR
    if is_poor and (crossed := _crossed_axes(logs, result.corner_hz)):
        notes.append(f"The axes may be crossed. {crossed}")
    elif is_odd:
        notes.append(f"The achieved motion is {result.gain:.3g} times the target. Check the units")
    return notes


def _stray_motion_notes(result: Comparison, smooth: Array, miss: Array) -> list[str]:
    """A table that homes, or starts again, moves while its target is at rest."""
    energy = np.cumsum((smooth**2).sum(axis=1))
    first, last = np.searchsorted(energy, energy[-1] * np.array([_TAIL_SHARE, 1 - _TAIL_SHARE]))
    share = 1 - np.sum(miss[first:last] ** 2) / max(np.sum(miss**2), 1e-300)
    start_s, end_s = result.times_s[[first, last]]
    is_notable = (result.after_lag.error or 0) > _NOTABLE_ERROR and share > 0.5
    if not is_notable or end_s - start_s < LEAST_OVERLAP_S:
        return []
    error = np.linalg.norm(miss[first:last]) / np.linalg.norm(smooth[first:last])
    return [
        f"Most of the error comes while the target is at rest. While it moves, the error after "
        f"the lag is {100 * error:.1f} %: to judge that alone, give --window {start_s:.2f} "
        f"{end_s:.2f}"
    ]
