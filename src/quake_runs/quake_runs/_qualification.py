"""A test's sheet, and whether a motion meets the response spectrum that the sheet requires."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from quake_control.plan import Plan
from quake_control.run_info import RunInfo, _Sheet
from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.schema import validate
from quake_runs._run_file import with_notes
from quake_seismic._required import checked_tolerance, read_spectrum
from quake_seismic.spectra import response_spectrum


@dataclass(frozen=True)
class SpectrumVerdict:
    """`ratios` are achieved over required, for each axis that moves and each frequency.

    A run that did not end as done has not passed, whatever its spectrum.
    """

    passed: bool
    spectrum: str
    tolerance: tuple[float, float]
    frequencies_hz: list[float]
    required_m_s2: list[float]
    achieved_m_s2: dict[str, list[float]]
    ratios: dict[str, list[float]]

    @property
    def outside(self) -> int:
        ratios = np.array(list(self.ratios.values()))
        return int(np.sum((ratios < self.tolerance[0]) | (ratios > self.tolerance[1])))

    @property
    def finding(self) -> str:
        """The rest of a sentence whose subject is the motion."""
        if not self.ratios:
            return f"does not move, so it cannot meet {self.spectrum}"
        points = [
            (ratio, f"{ratio:.3f} ({axis}, {frequency_hz:.3g} Hz)")
            for axis, ratios in self.ratios.items()
            for ratio, frequency_hz in zip(ratios, self.frequencies_hz, strict=True)
        ]
        where = f"is outside {{}} at {self.outside} of {len(points)} points"
        where = where if self.outside else f"is within {{}} at all {len(points)} points"
        allowed = f"{self.tolerance[0]:g} to {self.tolerance[1]:g} times {self.spectrum}"
        return (
            f"{where.format(allowed)} from {self.frequencies_hz[0]:.3g} to "
            f"{self.frequencies_hz[-1]:.3g} Hz. "
            f"Its ratio is from {min(points)[1]} to {max(points)[1]}"
        )


def with_sheet(
    info: RunInfo,
    operator: str | None,
    specimen: str | None,
    spectrum: Path | None,
    tolerance: Sequence[float] | None,
) -> RunInfo:
    """`info`, with each of these that is given in place of its own. Raises `InputError`."""
    given = {
        "operator": operator,
        "specimen": specimen,
        "spectrum": None if spectrum is None else read_spectrum(spectrum),
        "tolerance": None if tolerance is None else checked_tolerance(tolerance),
    }
    stated = dict(info.sheet) | {key: value for key, value in given.items() if value is not None}
    sheet = validate(_Sheet, stated, "options")
    if sheet.spectrum:
        sheet.spectrum.frequencies_hz(_band_hz(info))
    elif tolerance is not None:
        raise InputError("--tolerance is of a required spectrum. Give --spectrum too")
    return info.model_copy(update={"sheet": sheet})


def planned_with(plan: Plan, *sheet: Any) -> Plan:
    """With the arguments of `with_sheet`, and a note if even a perfect table would not pass."""
    target, info = plan.target, with_sheet(plan.info, *sheet)
    verdict = judge(info, target.acceleration, target.acceleration, target.dt_s)
    if verdict and verdict.outside:
        remedy = "`quake match` adjusts a record to a spectrum: give it and `play` the same --band"
        note = f"The target itself {verdict.finding}. {remedy}"
        info = with_notes(info, [note])
    return replace(plan, info=info)


def judge(info: RunInfo, target: Array, achieved: Array, dt_s: float) -> SpectrumVerdict | None:
    """From columns of acceleration. None if no spectrum is required."""
    if (spectrum := info.sheet.spectrum) is None:
        return None
    frequencies_hz = spectrum.frequencies_hz(_band_hz(info))
    required_m_s2 = spectrum.m_s2(frequencies_hz)
    achieved_m_s2 = {
        axis: response_spectrum(achieved[:, column], dt_s, 1 / frequencies_hz)
        for column, axis in enumerate("xyz")
        if target[:, column].any()
    }
    verdict = SpectrumVerdict(
        passed=False,
        spectrum=spectrum.name,
        tolerance=info.sheet.tolerance,
        frequencies_hz=frequencies_hz.tolist(),
        required_m_s2=required_m_s2.tolist(),
        achieved_m_s2={axis: psa.tolist() for axis, psa in achieved_m_s2.items()},
        ratios={axis: (psa / required_m_s2).tolist() for axis, psa in achieved_m_s2.items()},
    )
    is_whole = info.outcome == "done" and bool(achieved_m_s2)
    return replace(verdict, passed=is_whole and not verdict.outside)


def _band_hz(info: RunInfo) -> tuple[float, float]:
    return info.source.band_hz or tuple(info.rig["band_hz"])
