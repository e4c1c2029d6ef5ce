"""From what a specimen's accelerometers sent to their columns of a run's log."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quake_control.run_info import RunInfo
from quake_description._accelerometers import Accelerometer
from quake_description.arrays import Array
from quake_description.log import Log
from quake_runs._run_file import with_notes
from quake_seismic.fidelity import low_passed

_FASTER = 1.25  # than the control loop, from where a sensor's samples would alias
_CORNER_SHARE = 0.35  # of the loop's rate
_LONGEST_GAP_S = 0.1
_MOST_MISSING_SHARE = 0.1
_IMPOSSIBLE_M_S2 = 1e6


class Samples(NamedTuple):
    """Times from the run's first tick, and the specific force along the sensor's own axes."""

    times_s: Array
    forces_m_s2: Array


def added(log: Log, info: RunInfo, sent: Mapping[Accelerometer, Samples]) -> tuple[Log, RunInfo]:
    """With each accelerometer at the log's ticks, and a note on any that cannot be trusted."""
    columns, notes = {}, []
    ticks_s = np.asarray(log.target.time_s)
    duration_s = (len(log) - 1) * log.tick_s
    for sensor, samples in sent.items():
        samples = _sound(samples)
        missing_s = _missing_s(samples.times_s, duration_s)
        about = f"The accelerometer '{sensor.name}' ({sensor.topic_name})"
        if samples.times_s.size < 2 or missing_s > _MOST_MISSING_SHARE * duration_s:
            notes.append(f"{about} was silent for {missing_s:.1f} s of the run, so it is left out")
            continue
        if missing_s:
            notes.append(f"{about} was silent for {missing_s:.2f} s, which are interpolated")
        forces_m_s2 = _at(ticks_s - ticks_s[0], samples, log.tick_s)
        # Gravity and bias. The window keeps out of them a specimen that still rings at the end.
        steady_m_s2 = np.average(forces_m_s2, axis=0, weights=np.hanning(len(log) + 2)[1:-1])
        columns[sensor.name] = (forces_m_s2 - steady_m_s2) @ sensor.to_rig.T
    return replace(log, accelerometers=columns), with_notes(info, notes)


def _sound(samples: Samples) -> Samples:
    """In order of time, without repeats and without values that no sensor gives."""
    possible = np.flatnonzero((np.abs(samples.forces_m_s2) < _IMPOSSIBLE_M_S2).all(axis=1))
    times_s, first = np.unique(samples.times_s[possible], return_index=True)
    return Samples(times_s, samples.forces_m_s2[possible[first]])


def _missing_s(times_s: Array, duration_s: float) -> float:
    steps_s = np.diff(times_s.clip(0, duration_s), prepend=0, append=duration_s)
    return float(steps_s[steps_s > _LONGEST_GAP_S].sum())


def _at(ticks_s: Array, samples: Samples, tick_s: float) -> Array:
    times_s, forces_m_s2 = samples
    step_s = float(np.median(np.diff(times_s)))
    if step_s * _FASTER < tick_s:
        forces_m_s2 = low_passed(forces_m_s2, step_s, _CORNER_SHARE / tick_s)
    return np.column_stack([np.interp(ticks_s, times_s, column) for column in forces_m_s2.T])
