"""A log of a test: each axis in the quantity that was measured, on the clock that it was given."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quake_description._accelerometers import TABLE_SIGNALS
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic import _gathering, _last_look, reading
from quake_seismic._channels import Channel, opened
from quake_seismic._choosing import chosen
from quake_seismic.axes import _Placement
from quake_seismic.formats.file import File
from quake_seismic.record import Component, Record
from quake_seismic.sampling import _even_values, settle_unit
from quake_seismic.units import QUANTITIES, Unit

_MOVING_SHARE = 0.2  # of the strongest axis. A table's cross-axis motion is weaker
_STILL_SI = 1e-9
_RUN_TITLE = re.compile(r"(.+)_a[xyz]_m_s2")
_RUN_SIGNALS = {"target": ["target"], "achieved": ["true", "measured"], "base": ["measured"]}


class Series(NamedTuple):
    """Even samples in SI units. `order` is 0 for displacement and 2 for acceleration."""

    name: str
    values: Array
    order: int
    dt_s: float
    start_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + (self.values.size - 1) * self.dt_s


@dataclass(frozen=True)
class LogOptions:
    """`columns` keeps the channels whose names start with it."""

    units: str | None = None
    dt_s: float | None = None
    axes: str | None = None
    columns: str | None = None


@dataclass(frozen=True, eq=False)
class Logged:
    """`role` is its part in the test. The series' times count from `clock_s`, if it has a clock."""

    role: str
    name: str
    series: Mapping[str, Series]
    clock_s: float | None = None
    wraps_after_s: float | None = None
    notes: tuple[str, ...] = ()
    checksums: tuple[tuple[str, str], ...] = ()

    @property
    def duration_s(self) -> float:
        return max(series.end_s for series in self.series.values())

    def described(self) -> list[str]:
        return [
            f"The {self.role}'s {axis} is '{one.name}' of {self.name}: {QUANTITIES[one.order]} "
            f"at {1 / one.dt_s:.4g} Hz, for {one.end_s - one.start_s:.2f} s"
            for axis, one in self.series.items()
        ]


def moving_axes(accelerations: Mapping[str, Array]) -> list[str]:
    sizes = {axis: float(np.std(values)) for axis, values in accelerations.items()}
    least = max(_MOVING_SHARE * max(sizes.values()), _STILL_SI)
    return [axis for axis, size in sizes.items() if size >= least]


def read_log(path: Path, role: str, own: LogOptions, shared: LogOptions) -> Logged:
    """A file, a folder of one record's files, or a run's folder. Raises `InputError`.

    `own` options must agree with the file. A `shared` unit or step is for a file that states none.
    """
    if (path / "run.json").is_file():
        path = path / "motion.csv"
    dt_s = shared.dt_s if own.dt_s is None else own.dt_s
    named, unit = reading._checked(path, own.units or shared.units, dt_s)
    if not _gathering.exists(named[0]):
        raise InputError(f"{path}: no such file or folder, for the {role}")
    files, channels = opened(named, dt_s)
    channels = _of_the_role(channels, role, own.columns, by_axes=bool(own.axes or shared.axes))
    try:
        channels, placements = chosen(channels, own.axes or shared.axes)
        series, starts_s = {}, []
        for index, axis, sign, _, _ in placements:
            if axis in "xyz":
                file, trace = channels[index].file, channels[index].trace
                if own.dt_s is None and (trace.dt_s or trace.times_s is not None):
                    file.dt_s = None
                given = unit if own.units or not trace.unit else None
                settled = _linear(file, trace.name, settle_unit(file, trace, given))
                with np.errstate(all="ignore"):
                    values, step_s, start_s = _even_values(file, trace, settled)
                    _last_look.look_at_channel(channels[index], settled)
                _note_unused(file, unit, settled, dt_s, step_s)
                series[axis] = Series(trace.name, sign * values, settled.order, step_s, 0.0)
                starts_s.append(start_s)
    except InputError as error:
        raise InputError(_for_role(str(error), role, own)) from None
    if not series:
        raise InputError(f"{path}: has no motion along x, y or z")
    known_s = [start_s for start_s in starts_s if start_s is not None]
    clock_s = min(known_s) if len(known_s) == len(series) else None
    if clock_s is not None:
        for axis, start_s in zip(list(series), known_s, strict=True):
            series[axis] = series[axis]._replace(start_s=start_s - clock_s)
    notes = tuple(dict.fromkeys(note for file in files for note in file.notes))
    wraps_after_s = channels[placements[0].index].trace._wraps_after_s
    name = path.absolute().name
    by_axis = dict(sorted((series | _rotated(path, series, placements)).items()))
    return Logged(role, name, by_axis, clock_s, wraps_after_s, notes, reading._checksums(files))


def _rotated(
    path: Path, series: dict[str, Series], placements: list[_Placement]
) -> dict[str, Series]:
    """Those that were recorded between the axes, along them."""
    towards = {placement.axis: placement.toward for placement in placements if placement.toward}
    oblique = {axis: series[axis] for axis in towards}
    if len({one.order for one in oblique.values()}) > 1:
        raise InputError(f"{path}: cannot rotate channels of unlike quantities. Choose with --axes")
    parts = [Component("", a, s.dt_s, s.values, s.start_s, towards[a]) for a, s in oblique.items()]
    return {
        part.axis: oblique[part.axis]._replace(values=part.acceleration, dt_s=part.dt_s, start_s=0)
        for part in Record("", tuple(parts))._along_the_axes().components
    }


def _of_the_role(
    channels: list[Channel], role: str, start: str | None, *, by_axes: bool
) -> list[Channel]:
    """Those that `start` names. Of a run's `motion.csv`, by default, those that suit the role."""
    file = channels[0].file
    titles = [_RUN_TITLE.fullmatch(channel.trace.name) for channel in channels]
    signals = list(dict.fromkeys(title[1] for title in titles if title))
    is_a_run = {"target", "measured"} <= set(signals)
    if start is None:
        if by_axes or not is_a_run:
            return channels
        sensors = [signal for signal in signals if signal not in TABLE_SIGNALS]
        suited = [signal for signal in _RUN_SIGNALS.get(role, sensors) if signal in signals]
        if not suited or (role not in _RUN_SIGNALS and len(suited) > 1):
            raise file.error(f"give --{role}-columns, as one of: {', '.join(signals)}")
        start = suited[0]
        file.note(f"the {role} is the columns '{start}'. --{role}-columns takes others")
    if is_a_run and start in signals:
        # A sensor's name, such as `north`, must not be taken for its direction.
        return [
            replace(channel, trace=replace(channel.trace, name=title[0][len(start) + 1 :]))
            for channel, title in zip(channels, titles, strict=True)
            if title and title[1] == start
        ]
    titled = [c for c in channels if c.trace.name.casefold().startswith(start.casefold())]
    if not titled:
        known = signals if is_a_run else [channel.trace.name[:40] for channel in channels[:24]]
        raise file.error(f"--{role}-columns {start}: no title starts so. It has {', '.join(known)}")
    return titled


def _linear(file: File, name: str, unit: Unit) -> Unit:
    if unit.angular:
        raise file.error(f"'{name}' is a rotation, but only x, y and z are analysed")
    return unit


def _note_unused(
    file: File, given: Unit | None, unit: Unit, given_s: float | None, step_s: float
) -> None:
    if given and not np.allclose(given, unit, atol=0):
        file.note("states its own unit, so --units was not used for it")
    if given_s and abs(given_s - step_s) > 0.01 * given_s:
        file.note("states its own step, so --dt was not used for it")


def _for_role(message: str, role: str, own: LogOptions) -> str:
    """A reader's message, with the options that reach this file alone."""
    if "--axes" in message and not own.axes and "such as" not in message:
        return f"the {role}: {message}"
    return re.sub(r"--(units|dt|axes)\b", rf"--{role}-\1", message)
