"""Which of a record's channels are its motion, and on which axes."""

import os
import re
from pathlib import Path

import numpy as np

from quake_description import _problems
from quake_description.arrays import Array
from quake_description.errors import InputError, QuakeError
from quake_seismic._channels import Channel
from quake_seismic._directions import Pointing, pointing_of, pointings_of, words_of
from quake_seismic.axes import _first_of, _placed, _Placement, parse_assignments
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
_RIGHT_ANGLE_WITHIN = 0.05  # rad


def chosen(channels: list[Channel], axes: str | None) -> tuple[list[Channel], list[_Placement]]:
    """The channels that the placements count in, and the placements. Raises `InputError`."""
    if axes is not None:
        assignments = parse_assignments(axes, [channel.trace.name for channel in channels])
        return channels, [_Placement(*assignment) for assignment in assignments]
    kept = _best(_of_motion(channels))
    names = [channel.trace.name for channel in kept]
    named, stated = pointings_of(names), _pointings(kept)
    conflicts = [i for i in range(len(kept)) if _is_at_odds(named[i], stated[i])]
    for pointings, trusted in ((stated, "header"), (named, "name")):
        try:
            placements = _placed(pointings, names)
        except InputError:
            continue
        if trusted == "header" or not any(placement.by_order for placement in placements):
            for index in conflicts:
                kept[index].file.note(
                    f"the header points '{names[index]}' another way than its name does, and the "
                    f"{trusted} was followed. --axes changes it"
                )
            _note_directions(kept, placements, pointings)
            return kept, placements
    raise _ambiguous(channels, kept)


def _ambiguous(channels: list[Channel], kept: list[Channel]) -> QuakeError:
    """Its channels are numbered as --axes counts them, and have their files if those differ."""
    paths = [channel.file.path.absolute() for channel in kept]
    root = Path(os.path.commonpath(paths))
    stations = dict.fromkeys(channel.trace._station for channel in kept)
    if len(stations) > 1 and len(set(paths)) > 1:
        first = {str(c.file.path) for c in kept if c.trace._station == next(iter(stations))}
        example = os.path.commonprefix(list(first)) + "*" * (len(first) > 1)  # noqa: RUF071
        return InputError(
            f"{root}: holds the records of {len(stations)} stations or sensors, in "
            f"{len(set(paths))} files. Name only one's files, such as {example}"
        )
    numbers = {channel: number for number, channel in enumerate(channels, 1)}
    listed = [
        f"{numbers[channel]} '{channel.trace.name[:40]}'"
        + ("" if path == root else f" of {path.relative_to(root)}")
        for channel, path in zip(kept, paths, strict=True)
    ]
    place = kept[0].file.path if root == paths[0] else root
    return _problems.error("axes_ambiguous", channels=_first_of(listed), place=str(place))


def _pointings(channels: list[Channel]) -> list[Pointing]:
    named = pointings_of([channel.trace.name for channel in channels])
    return [c.trace._pointing or pointing for c, pointing in zip(channels, named, strict=True)]


def _is_at_odds(named: Pointing, stated: Pointing) -> bool:
    """A sensor that is set askew or reversed keeps its name, so that is no conflict."""
    is_crosswise = "z" in (named.axis, stated.axis) or not stated.is_oblique
    return bool(named.axis and named.axis != stated.axis and is_crosswise)


def _note_directions(
    channels: list[Channel], placements: list[_Placement], pointings: list[Pointing]
) -> None:
    def listed(some: list[_Placement]) -> str:
        return ", ".join(f"'{channels[placement.index].trace.name}'" for placement in some)

    notes = channels[0].file.notes
    turned = [
        placement
        for placement in placements
        if pointings[placement.index].bearing_deg is not None
        and (placement.toward or placement.sign < 0)
    ]
    if turned:
        bearings = ", ".join(f"{pointings[one.index].bearing_deg:.5g}°" for one in turned)
        notes.append(
            f"Rotated {listed(turned)} by the stated bearing{'s' * (len(turned) > 1)} "
            f"({bearings}), so that x is east and y is north"
        )
    for one in placements:
        is_lone = one.axis == "x" and not (one.toward or one.by_order)
        if is_lone and pointings[one.index].bearing_deg not in (None, 90, 270):
            notes.append(f"{listed([one])} is the only horizontal, so it is played along x")
    level = [one.toward for one in placements if one.toward and not one.toward[2]]
    if len(level) == 2 and abs(np.dot(level[0], level[1])) > _RIGHT_ANGLE_WITHIN:
        notes.append("The horizontals are not stated to be at right angles: check their bearings")
    unsure = [placement for placement in placements if placement.by_order]
    # A table's only column has no other axis to be mistaken for.
    if unsure and (len(placements) > 1 or channels[0].is_of_a_network):
        notes.append(
            f"No direction is known for {listed(unsure)}, so the axes go by order alone: "
            f"{', '.join(placement.axis for placement in unsure)}. --axes changes them"
        )


def _best(channels: list[Channel]) -> list[Channel]:
    """Leave out a borehole's channels, integrals and uncorrected ones, beside better ones."""

    def line(trace: Trace, pointing: Pointing) -> object:
        if pointing.is_oblique:
            return round(pointing.bearing_deg or 0) % 180, pointing.dip_deg
        return pointing.axis or (trace.name if trace.order is None else None)

    def rank(trace: Trace) -> tuple[bool, int, bool]:
        order = trace.unit.order if trace.unit else 2 if trace.order is None else trace.order
        return not trace.underground, order, not trace._second_best

    pointings = _pointings(channels)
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
    if trace.values.size < _FEWEST_JUDGED or pointing_of(trace.name).axis:
        return None
    values = trace.values
    of_its_file = [other.trace.values for other in channels if other.file is channel.file]
    at = next(index for index, other in enumerate(of_its_file) if other is values)
    before = of_its_file[:at][-_MOST_COMPARED:]
    if len(of_its_file) == 1 or not np.ptp(values) or (trace.unit and trace.unit.order == 0):
        return None
    if (np.diff(values) >= 0).all():
        return "a count or a running total"
    if values.min() >= 0 and (_LENGTH.search(name) or _is_a_length(values, before)):
        return "the vector's magnitude"
    if trace.order is None and any(_is_the_integral(values, other) for other in before):
        return "the integral of another column"
    return None


def _is_a_length(values: Array, before: list[Array]) -> bool:
    return any(
        np.abs(np.linalg.norm(parts, axis=0) - values).max() < 0.05 * np.ptp(values)
        for parts in (before[-2:], before[-3:])
        if len(parts) > 1
    )


def _is_the_integral(values: Array, rates: Array) -> bool:
    """Two sines a quarter of a cycle apart are each other's, and may well be x and y."""

    def likeness(integral: Array, rate: Array) -> float:
        return float(np.corrcoef(np.diff(integral), rate[1:] + rate[:-1])[0, 1])

    return likeness(values, rates) > 0.99 and likeness(rates, values) > -0.95
