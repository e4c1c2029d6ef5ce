"""From a trace as its file has it to evenly sampled acceleration in SI units."""

import numpy as np

from quake_description import _problems
from quake_description.arrays import Array
from quake_seismic.formats.file import File, Trace
from quake_seismic.units import EXAMPLES, QUANTITIES, Unit

_MAX_SAMPLES = 4_000_000
MAX_DURATION_S = 3600.0
STEP_RANGE_S = (1e-5, 2.0)
_LARGEST_VALUE_SI = 1e6
_FAINTEST_BY_CONVENTION_SI = 1e-6
_ROUNDING_STEPS = 0.2  # how far a time may stray from an even grid and still count as on it


def settle_unit(file: File, trace: Trace, given: Unit | None) -> Unit:
    """The file's unit or the user's. Raises `InputError` if there is none, or they disagree."""
    unit = trace.unit or given or _usual_unit(file, trace)
    if unit is None:
        raise _problems.error(
            "unit_missing", place=str(file.path), channel=trace.name, examples=EXAMPLES
        )
    if given and given.angular == unit.angular and not np.allclose(given, unit, atol=0):
        raise _problems.error("unit_conflict", place=str(file.path), channel=trace.name)
    if trace._usual_unit and trace._usual_unit.order != unit.order:
        file._doubt(f"'{trace.name}' is marked as {trace._usual_unit.quantity}, unlike its unit")
    if trace.order not in (None, unit.order):
        raise file.error(
            f"'{trace.name}' is {QUANTITIES[trace.order or 0]}, "
            f"but its unit is one of {unit.quantity}"
        )
    return unit


def _usual_unit(file: File, trace: Trace) -> Unit | None:
    """The format's convention, unless that leaves no motion to speak of."""
    unit = trace._usual_unit
    if (
        unit is None
        or np.abs(trace.values).max(initial=0) * unit.to_si < _FAINTEST_BY_CONVENTION_SI
    ):
        return None
    name = {1e-9: "nm", 1.0: "m"}[unit.to_si] + ("", "/s", "/s²")[unit.order]
    file.note(f"no unit is stated, so {name} was assumed, as is usual. --units changes it")
    return unit


def even_acceleration(file: File, trace: Trace, unit: Unit) -> tuple[Array, float]:
    """The acceleration and its step. Raises `InputError`."""
    values, dt_s, _ = _even_values(file, trace, unit)
    if unit.order < 2:
        from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

        spline = CubicSpline(np.arange(values.size) * dt_s, values)
        values = spline(spline.x, 2 - unit.order)
        file.note(f"'{trace.name}' is {unit.quantity}, differentiated to acceleration")
    return values, dt_s


def _even_values(file: File, trace: Trace, unit: Unit) -> tuple[Array, float, float | None]:
    """The trace's own quantity, its step, and the first value's time if the file has a clock."""
    if not 2 <= trace.values.size <= _MAX_SAMPLES:
        raise file.error(f"has {trace.values.size} samples, but must have 2 to {_MAX_SAMPLES}")
    if not np.abs(trace.values).max() < _LARGEST_VALUE_SI / abs(unit.to_si):
        raise file.error(f"a value is not finite, or is over {_LARGEST_VALUE_SI:g} in SI units")
    values = trace.values * unit.to_si
    dt_s = trace.dt_s if trace.dt_s is not None else file.dt_s
    start_s = trace.start_s
    if trace.times_s is not None:
        values, dt_s, first_s = _resample(file, trace.times_s, values, unit.order)
        start_s = float(trace.times_s.min()) + first_s
        if not np.isfinite(values).all():
            raise file.error("two of its times are too close together. Remove one of those rows")
    if dt_s is None:
        raise _problems.error("step_missing", place=str(file.path))
    if file.dt_s is not None and abs(file.dt_s - dt_s) > 0.01 * file.dt_s:
        raise _problems.error(
            "step_conflict", place=str(file.path), stated_s=float(dt_s), given_s=file.dt_s
        )
    _check_span(file, dt_s, (values.size - 1) * dt_s)
    return values, float(dt_s), start_s


def _check_span(file: File, dt_s: float, duration_s: float) -> None:
    if not STEP_RANGE_S[0] <= dt_s <= STEP_RANGE_S[1]:
        low, high = STEP_RANGE_S
        remedy = ". If its times are in ms, title their column 'time [ms]'" if dt_s > high else ""
        raise file.error(
            f"the time step is {dt_s:g} s, but must be from {low:g} to {high:g} s{remedy}"
        )
    if not duration_s <= MAX_DURATION_S or duration_s / dt_s > _MAX_SAMPLES:
        raise file.error(
            f"lasts {duration_s:g} s at steps of {dt_s:g} s, "
            f"over the limit of {MAX_DURATION_S:g} s or {_MAX_SAMPLES} samples. "
            "Cut out the earthquake"
        )


def _resample(file: File, times_s: Array, values: Array, order: int) -> tuple[Array, float, float]:
    """Even values, their step, and how long after the earliest time they start."""
    if np.abs(times_s).max() > 1e12:
        raise file.error("a time is too large to be one in seconds")
    if (np.diff(times_s) < 0).any():
        by_time = np.argsort(times_s, kind="stable")
        times_s, values = times_s[by_time], values[by_time]
        file.note("the times were out of order, and were sorted")
    times_s = times_s - times_s[0]
    duration_s = float(times_s[-1])
    dt_s = duration_s / (times_s.size - 1)
    stray_s = np.abs(times_s - np.arange(times_s.size) * dt_s).max()
    if stray_s <= max(_ROUNDING_STEPS * dt_s, _rounding_s(times_s, dt_s)) and dt_s > 0:
        return values, _simplest(dt_s, stray_s / (times_s.size - 1)), 0.0

    times_s, group, repeats = np.unique(times_s, return_inverse=True, return_counts=True)
    if times_s.size < max(2, 0.6 * group.size):
        raise file.error("most times are repeated. Save the time column with more decimals")
    values = np.bincount(group, values) / repeats
    steps_s = np.diff(times_s)
    dt_s = min(float(np.quantile(steps_s, 0.25, method="lower")), float(steps_s.mean()))
    _check_span(file, dt_s, duration_s)
    file.note(
        f"uneven time steps ({steps_s.min():.3g} to {steps_s.max():.3g} s) "
        f"were resampled to {dt_s:.4g} s"
    )
    # The grid passes through the peak, so that the peak is kept.
    first_s = (times_s[np.abs(values).argmax()] + 1e-6 * dt_s) % dt_s - 1e-6 * dt_s
    grid_s = np.arange(first_s, duration_s + dt_s / 2, dt_s)
    from scipy.interpolate import CubicSpline, PchipInterpolator  # slow to import

    # A spline has the smoother derivatives, but it overshoots, wildly so between close points.
    smooth = order < 2 and steps_s.max() < 20 * steps_s.min()
    interpolator = CubicSpline if smooth else PchipInterpolator
    return interpolator(times_s, values)(grid_s), dt_s, float(first_s)


def _rounding_s(times_s: Array, dt_s: float) -> float:
    """How far rounding may have moved times that are written to few decimals."""
    for decimals in range(1, 7):
        unit_s = 10.0**-decimals
        if np.abs(times_s / unit_s - np.rint(times_s / unit_s)).max() < 1e-3:
            # Among a few times, a gap of one step cannot be told from rounding.
            return unit_s if times_s.size > 20 and dt_s > 1.5 * unit_s else 0.0
    return 0.0


def _simplest(dt_s: float, tolerance_s: float) -> float:
    """The step of a whole sampling rate, if rounding is all that sets them apart."""
    whole_s = 1 / max(round(1 / dt_s), 1)
    return whole_s if abs(whole_s - dt_s) <= tolerance_s + 1e-12 else dt_s
