"""What every record is checked for, whatever its format. Each bound is beyond real earthquakes."""

from collections.abc import Iterator

import numpy as np

from quake_description.arrays import Array
from quake_seismic._channels import Channel
from quake_seismic.formats._clipping import note_flat_tops
from quake_seismic.record import Component, Record
from quake_seismic.units import Unit

_PEAKS_M_S2 = (0.005, 45.0)  # from too weak to be felt, to over Iwate-Miyagi 2008's 40
_STEPS_S = (1e-4, 0.1)
_DURATIONS_S = (1.0, 1200.0)
_VERTICAL_RATIOS = (0.02, 3.0)
_LARGEST_OFFSET_M_S2 = 0.8
_PEAKS_AGREE_WITHIN = 0.03
_FEWEST_JUDGED = 10
_MOST_CROSSINGS_OF_A_SPECTRUM = 10
_LOPSIDED = 3.0  # swings about an offset that keep their sign span at most twice that offset
_SI = ("m", "m/s", "m/s²")


def look_at_channel(channel: Channel, unit: Unit) -> None:
    """At its values as the file has them."""
    file, trace = channel.file, channel.trace
    note_flat_tops(file, trace.name, trace.values)
    if not trace._peak:
        return
    # Some networks take the mean out first.
    peaks = [np.abs(trace.values - zero).max() * unit.to_si for zero in (0, trace.values.mean())]
    stated, rounding = trace._peak
    if min(abs(peak - stated) for peak in peaks) > _PEAKS_AGREE_WITHIN * stated + rounding:
        file._doubt(
            f"the header states a peak of {stated:.4g} {_SI[unit.order]} for '{trace.name}', but "
            f"the data's is {peaks[0]:.4g}. Check the unit, and that the file is whole"
        )


def require_shaking(channel: Channel, part: Component) -> None:
    """Raises `InputError` for a table's acceleration that has the shape of something else."""
    values = part.acceleration
    if channel.is_of_a_network or values.size < _FEWEST_JUDGED:
        return
    if values.min() < 0 or np.ptp(values) <= values.max() / 2:
        return
    name = channel.trace.name
    if (np.diff(values) >= 0).all():
        raise channel.file.error(f"'{name}' only rises: a count or a running total, not a motion")
    if values.min() > 0 and _crossings(values) <= _MOST_CROSSINGS_OF_A_SPECTRUM:
        raise channel.file.error(
            f"'{name}' is always above zero, and hardly swings: a spectrum, not a time history"
        )


def _crossings(values: Array) -> int:
    return int(np.count_nonzero(np.diff(values > values.mean())))


def doubts(record: Record) -> Iterator[str]:
    """What no earthquake has."""
    parts = [part for part in record.components if part.axis in ("x", "y", "z")]
    yield from _of_time(record)
    if parts:
        yield from _of_size(parts)


def _of_time(record: Record) -> Iterator[str]:
    step_s = max(part.dt_s for part in record.components)
    duration_s = max(part.end_s for part in record.components)
    remedy = "Check the step, and the unit of any time column"
    if step_s > _STEPS_S[1]:
        yield f"A step of {step_s:.3g} s is too long to hold an earthquake's shaking. {remedy}"
    if record.dt_s < _STEPS_S[0]:
        yield f"A step of {record.dt_s:.3g} s is shorter than any earthquake record's. {remedy}"
    if not _DURATIONS_S[0] <= duration_s <= _DURATIONS_S[1]:
        than = "shorter" if duration_s < _DURATIONS_S[0] else "longer"
        yield f"A duration of {duration_s:.4g} s is {than} than any earthquake's. {remedy}"


def _of_size(parts: list[Component]) -> Iterator[str]:
    peak = max(np.abs(part.acceleration).max() for part in parts)
    if peak > _PEAKS_M_S2[1]:
        yield f"A peak of {peak:.3g} m/s² is beyond any recorded earthquake: check the unit"
    if peak < _PEAKS_M_S2[0]:
        yield f"A peak of {peak:.3g} m/s² is too small for anyone to feel: check the unit"
    for part in parts:
        offset = part.acceleration.mean()
        if part.acceleration.min() >= 0 and np.ptp(part.acceleration) > _LOPSIDED * offset:
            yield f"'{part.name}' is never negative, unlike shaking. Is it a spectrum, or a length?"
        elif abs(offset) > max(_LARGEST_OFFSET_M_S2, part.acceleration.std()):
            yield (
                f"'{part.name}' has an offset of {offset:.3g} m/s², which no ground has. "
                "If that is gravity, check the unit and which way was up"
            )
    upright = [np.ptp(part.acceleration) for part in parts if part.axis == "z"]
    level = [np.ptp(part.acceleration) for part in parts if part.axis != "z"]
    if any(upright) and any(level):
        ratio = upright[0] / max(level)
        if not _VERTICAL_RATIOS[0] <= ratio <= _VERTICAL_RATIOS[1]:
            yield (
                f"The vertical is {ratio:.3g} times the larger horizontal, as hardly any "
                "earthquake's is. Check which channel is the vertical, and each one's unit"
            )


def of_mixed_stations(channels: list[Channel]) -> Iterator[str]:
    stations = dict.fromkeys(filter(None, (channel.trace._station for channel in channels)))
    if len(stations) > 1:
        yield f"The channels are of different stations or sensors: {'; '.join(stations)}"
