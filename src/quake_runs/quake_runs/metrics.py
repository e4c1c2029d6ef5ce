"""The figures of a run: the contents of `metrics.json`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from quake_control.run_info import RunInfo
from quake_description.log import Log
from quake_description.signals import PlatformState, Truth
from quake_runs._centerlines.figures import HarnessFigures
from quake_runs._exposure import exposure
from quake_runs._qualification import SpectrumVerdict, judge
from quake_runs._specimen import SpecimenModes, modes_of
from quake_seismic._modes import Mode
from quake_seismic._required import TOLERANCE
from quake_seismic.fidelity import CORNER_HZ, Fidelity, score
from quake_seismic.measures import Summary, _is_within, _judged_periods_s, summarise

if TYPE_CHECKING:
    from quake_runs._centerlines.in_a_run import Watched

SPECTRUM_BAND = TOLERANCE
_USUAL_PERIODS_S = _judged_periods_s(0.0, CORNER_HZ)
SPECTRUM_FROM_S = _USUAL_PERIODS_S[0]


@dataclass(frozen=True)
class Metrics:
    """The achieved motion is a twin's true one where there is a twin, and else the measured one.

    Fidelity is below `fidelity_corner_hz`. `spectrum_ratio` is the least and the most of achieved
    over target, within `spectrum_periods_s`. What the rider felt is below 5 Hz, and None with
    nobody aboard. So is a load that was not weighed, and the verdict with no required spectrum.
    `modes` are the specimen's, the strongest first. `harness` is None with no cameras.
    """

    format_version: int
    outcome: str
    simulated: bool
    duration_s: float
    fidelity_error: float | None
    fidelity: Fidelity
    measured_fidelity: Fidelity
    peak_position_error_m: float
    peak_yaw_rad: float
    tension_range_n: tuple[float, float] | None
    spectrum_ratio: tuple[float, float] | None
    spectrum_share_outside_band: float | None
    target: Summary
    achieved: Summary
    message: str = ""
    felt_peak_m_s2: float | None = None
    occupant_limit_m_s2: float | None = None
    occupant_excess_m_s2: float | None = None
    weighed_payload_kg: float | None = None
    fidelity_corner_hz: float = CORNER_HZ
    spectrum_periods_s: tuple[float, float] = _USUAL_PERIODS_S
    verdict: SpectrumVerdict | None = None
    modes: tuple[Mode, ...] = ()
    harness: HarnessFigures | None = None


def achieved_motion(log: Log) -> PlatformState | Truth:
    return log.truth or log.measured


def _harness_of(log: Log, info: RunInfo) -> "Watched | None":
    if log._sightings is None:
        return None
    from quake_runs._centerlines.in_a_run import watched  # the rod is slow to import

    return watched(log, info)


def measure_run(
    log: Log, info: RunInfo, _found: SpecimenModes | None = None, _harness: "Watched | None" = None
) -> Metrics:
    found, harness = _found or modes_of(log), _harness or _harness_of(log, info)
    motion, wanted = achieved_motion(log), log.target
    acceleration = np.nan_to_num(motion.acceleration[:, :3])
    low_hz, corner_hz = info.source.band_hz or (0.0, CORNER_HZ)
    fidelity = score(wanted.acceleration, acceleration, log.tick_s, corner_hz)
    target, achieved = (
        summarise(a, log.tick_s) for a in (wanted.acceleration[:, :3], acceleration)
    )
    periods_s = _judged_periods_s(low_hz, corner_hz)
    judged = _is_within(periods_s)
    ratios = np.array(
        [
            np.divide(achieved.psa_m_s2.get(axis, 0.0), psa)[judged]
            for axis, psa in target.psa_m_s2.items()
            if fidelity.axis_errors[axis] is not None
        ]
    )
    outside = (ratios < SPECTRUM_BAND[0]) | (ratios > SPECTRUM_BAND[1])
    tensions_n = np.nan_to_num(log.readings.tensions_n)
    error_m = np.nan_to_num(motion.pose[:, :3] - wanted.pose[:, :3])
    felt = exposure(log, info)
    return Metrics(
        format_version=1,
        outcome=info.outcome,
        simulated=info.simulated or log.truth is not None,
        duration_s=(len(log) - 1) * log.tick_s,
        fidelity_error=fidelity.error,
        fidelity=fidelity,
        measured_fidelity=score(
            wanted.acceleration, np.nan_to_num(log.measured.acceleration), log.tick_s, corner_hz
        ),
        peak_position_error_m=float(np.linalg.norm(error_m, axis=1).max()),
        peak_yaw_rad=float(np.abs(np.nan_to_num(motion.pose[:, 5])).max()),
        tension_range_n=(tensions_n.min(), tensions_n.max()) if tensions_n.size else None,
        spectrum_ratio=(ratios.min(), ratios.max()) if ratios.size else None,
        spectrum_share_outside_band=float(outside.mean()) if ratios.size else None,
        target=target,
        achieved=achieved,
        message=info.message,
        felt_peak_m_s2=felt.peak_m_s2 if felt else None,
        occupant_limit_m_s2=felt.limit_m_s2 if felt else None,
        occupant_excess_m_s2=felt.excess_m_s2 if felt else None,
        weighed_payload_kg=info.weighed_payload_kg,
        fidelity_corner_hz=corner_hz,
        spectrum_periods_s=periods_s,
        verdict=judge(info, wanted.acceleration, acceleration, log.tick_s),
        modes=tuple(found.modes) if found else (),
        harness=harness.figures if harness else None,
    )
