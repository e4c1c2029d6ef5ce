"""The axis of each channel of a record, and what the user is told of it."""

import os
from pathlib import Path

import numpy as np

from quake_description import _problems
from quake_description.errors import InputError, QuakeError
from quake_seismic._channels import Channel, pointings_among
from quake_seismic._directions import Pointing, pointings_of
from quake_seismic._sifting import sifted
from quake_seismic.axes import _first_of, _placed, _Placement, parse_assignments

_RIGHT_ANGLE_WITHIN = 0.05  # rad


def chosen(channels: list[Channel], axes: str | None) -> tuple[list[Channel], list[_Placement]]:
    """The channels that the placements count in, and the placements. Raises `InputError`."""
    if axes is not None:
        assignments = parse_assignments(axes, [channel.trace.name for channel in channels])
        return channels, [_Placement(*assignment) for assignment in assignments]
    kept = sifted(channels)
    names = [channel.trace.name for channel in kept]
    named, stated = pointings_of(names), pointings_among(kept)
    conflicts = [i for i in range(len(kept)) if _is_at_odds(named[i], stated[i])]
    for pointings, trusted in ((stated, "header"), (named, "name")):
        try:
            placements = _placed(pointings, names)
        except InputError:
            continue
        if trusted == "header" or not any(placement.by_order for placement in placements):
            for index in conflicts:
                kept[index].file._doubt(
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
        channels[0].file._doubt("the horizontals are not at right angles: check their bearings")
    unsure = [placement for placement in placements if placement.by_order]
    # A table's only column has no other axis to be mistaken for.
    if unsure and (len(placements) > 1 or channels[0].is_of_a_network):
        # Two horizontals in the wrong order are harmless, unlike a vertical that is played level.
        channels[0].file._is_doubted |= not any(
            one.axis == "z" and not one.by_order for one in placements
        )
        notes.append(
            f"No direction is known for {listed(unsure)}, so the axes go by order alone: "
            f"{', '.join(placement.axis for placement in unsure)}. --axes changes them"
        )
