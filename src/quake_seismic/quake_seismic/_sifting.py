"""Which of a record's channels are its motion, and which to leave out."""

import re

import numpy as np

from quake_description.arrays import Array
from quake_seismic._channels import Channel, pointings_among
from quake_seismic._directions import Pointing, pointing_of, words_of
from quake_seismic.formats.file import Trace

_OTHER_SENSOR = re.compile(
    r"(?<![a-z])(gyr|gyro|gyroscope|euler|quat|quaternion|mag|magnetometer|temp|temperature"
    r"|pressure|battery|status|force|latitude|longitude|rotation ?rate|packet ?counter)(?![a-z])"
)
# These may have the units of a motion.
_DERIVED = re.compile(r"(?<![a-z])(arias|husid|cav|cumul\w*|energy|altitude)(?![a-z])|^gravity")
_LENGTH = re.compile(r"(?<![a-z])(abs|absolute|magnitude|resultant|total|norm|rms|tgf|at)\b")
_FEWEST_JUDGED = 20  # samples
_MOST_JUDGED = 500  # channels
_MOST_COMPARED = 6


def sifted(channels: list[Channel]) -> list[Channel]:
    """Each that is left out gets a note. Raises `InputError` if none is a motion."""
    return _best(_of_motion(channels))


def _best(channels: list[Channel]) -> list[Channel]:
    """Leave out a borehole's channels, integrals and uncorrected ones, beside better ones."""

    def line(trace: Trace, pointing: Pointing) -> object:
        if pointing.is_oblique:
            return round(pointing.bearing_deg or 0) % 180, pointing.dip_deg
        return pointing.axis or (trace.name if trace.order is None else None)

    def rank(trace: Trace) -> tuple[bool, int, bool]:
        return not trace.underground, _order(trace), not trace._second_best

    pointings = pointings_among(channels)
    lines = [line(c.trace, pointing) for c, pointing in zip(channels, pointings, strict=True)]
    ranks = [rank(channel.trace) for channel in channels]
    level = {index for index, one in enumerate(pointings) if one.bearing_deg is not None}
    top = max((ranks[index] for index in level), default=None)
    if sum(ranks[index] == top for index in level) == 2:
        # The best two horizontals stand for those at any other bearings too.
        lines = ["level" if index in level else one for index, one in enumerate(lines)]
    best: dict[object, tuple[bool, int, bool]] = {}
    for key, its_rank in zip(lines, ranks, strict=True):
        best[key] = max(best.get(key, its_rank), its_rank)
    kept = []
    for channel, key, its_rank in zip(channels, lines, ranks, strict=True):
        if its_rank == best[key]:
            kept.append(channel)
        else:
            channel.file.note(f"'{channel.trace.name}' was left out for a better channel")
    return kept


def _of_motion(channels: list[Channel]) -> list[Channel]:
    """Leave out what else a table holds, such as a gyroscope or the Arias intensity."""
    if len(channels) > _MOST_JUDGED:
        return channels
    with np.errstate(all="ignore"):
        reasons = [None if c.is_of_a_network else _why_no_motion(c, channels) for c in channels]
    if all(reasons):
        raise channels[0].file.error(
            f"holds no motion: '{channels[0].trace.name}' is {reasons[0]}. "
            "To play it all the same, choose it with --axes"
        )
    for channel, reason in zip(channels, reasons, strict=True):
        if reason:
            channel.file.note(f"'{channel.trace.name}' is {reason}, and was left out")
    return [channel for channel, reason in zip(channels, reasons, strict=True) if not reason]


def _why_no_motion(channel: Channel, channels: list[Channel]) -> str | None:
    trace = channel.trace
    name = re.sub(r"\bg[- ]force", "acc", words_of(trace.name))
    is_linear = trace.order is not None or (trace.unit and not trace.unit.angular)
    if _DERIVED.search(name) or (_OTHER_SENSOR.search(name) and not is_linear):
        return "not the motion"
    values = trace.values
    of_its_file = [other.trace for other in channels if other.file is channel.file]
    if values.size < _FEWEST_JUDGED or len(of_its_file) == 1 or not np.ptp(values):
        return None
    at = next(index for index, other in enumerate(of_its_file) if other is trace)
    before = of_its_file[:at][-_MOST_COMPARED:]
    if trace.order is None and any(_is_the_integral(trace, other) for other in before):
        return "the integral of another column"
    if _order(trace) == 0:
        return None
    if (np.diff(values) >= 0).all():
        return "a count or a running total"
    if values.min() < 0 or pointing_of(trace.name).axis:
        return None
    is_a_length = _LENGTH.search(name) or _is_a_length(values, [other.values for other in before])
    return "the vector's magnitude" if is_a_length else None


def _order(trace: Trace) -> int:
    """Acceleration's, unless it says otherwise."""
    if trace.unit:
        return trace.unit.order
    return 2 if trace.order is None else trace.order


def _is_a_length(values: Array, before: list[Array]) -> bool:
    return any(
        np.abs(np.linalg.norm(parts, axis=0) - values).max() < 0.05 * np.ptp(values)
        for parts in (before[-2:], before[-3:])
        if len(parts) > 1
    )


def _is_the_integral(trace: Trace, other: Trace) -> bool:
    """Two sines a quarter of a cycle apart are each other's, and may well be x and y."""

    def likeness(integral: Array, rate: Array) -> float:
        return float(np.corrcoef(np.diff(integral), rate[1:] + rate[:-1])[0, 1])

    if not likeness(trace.values, other.values) > 0.99:
        return False
    return _order(trace) < _order(other) or likeness(other.values, trace.values) > -0.95
