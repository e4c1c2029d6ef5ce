"""A run's measured harness, beside the rod that follows its platform."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quake_control.run_info import RunInfo
from quake_description.arrays import Array
from quake_description.harness import Harness
from quake_description.loading import parse_rig
from quake_description.log import Log
from quake_graph.messages import NS_PER_S
from quake_runs._centerlines import bending
from quake_runs._centerlines.figures import UNFINISHED, HarnessFigures
from quake_runs._centerlines.frames import Frame, beside, rms, statistic
from quake_runs._centerlines.prediction import Prediction, predict

_STEP_S = 0.01
_USUAL_DIAMETER_M = 0.006  # for a bag whose rig has no harness
_LONG_GAP_S, _MOST_GAPS = 1.0, 3
_MOST_OF_IT = 0.8


class Series(NamedTuple):
    """A value for each measured pair, which is NaN where it has none."""

    times_s: Array
    length_m: Array
    distance_rms_m: Array
    distance_worst_m: Array
    sigma_m: Array
    radius_m: Array
    modelled_radius_where_seen_m: Array
    modelled_radius_m: Array
    twist_rad: Array
    modelled_twist_rad: Array


class Watched(NamedTuple):
    log: Log
    figures: HarnessFigures
    frames: list[Frame]
    series: Series
    prediction: Prediction | None


def watched(log: Log, info: RunInfo) -> Watched:
    """Of a log that has sightings."""
    seen = log._sightings
    assert seen is not None
    harness: Harness | None = getattr(parse_rig(info.rig, "the run's rig"), "harness", None)
    times_s = np.array([(each.stamp_ns - seen.origin_ns) / NS_PER_S for each in seen.measurements])
    prediction, notes = _predicted(log, harness, times_s)
    shapes = prediction.shapes if prediction else {}
    frames = [
        beside(time_s, measured, shapes.get(time_s))
        for time_s, measured in zip(times_s.tolist(), seen.measurements, strict=True)
    ]
    diameter_m = harness.diameter_m if harness else _USUAL_DIAMETER_M
    rows = [_row(frame, diameter_m) for frame in frames]
    series = Series(*np.reshape(rows, (-1, len(Series._fields))).T)
    duration_s = (len(log) - 1) * log.tick_s
    notes += [note for note in info.source.notes if note.startswith(UNFINISHED)]
    notes += _gaps(times_s, duration_s) + [f"The cameras warned: {w}" for w in seen.warnings]
    length_m, seen_m = harness.length_m if harness else None, statistic(np.median, series.length_m)
    if length_m and seen_m and seen_m < _MOST_OF_IT * length_m:
        notes.append("Only part of the harness was seen. It may bend more tightly elsewhere")
    wrenches = prediction.wrenches if prediction else np.zeros((0, 6))
    radius_m = statistic(np.min, series.radius_m)
    figures = HarnessFigures(
        simulated=info.options.get("hardware") == "twin",
        pairs_taken=seen.taken,
        pairs_measured=len(frames),
        pairs_a_second=len(frames) / duration_s if duration_s else 0.0,
        length_m=length_m,
        length_seen_m=seen_m,
        least_length_seen_m=statistic(np.min, series.length_m),
        shape_rms_m=statistic(rms, *(frame.distances_m for frame in frames)),
        shape_worst_m=statistic(np.max, series.distance_worst_m),
        median_sigma_m=statistic(np.median, series.sigma_m),
        least_bend_radius_m=radius_m,
        least_bend_radius_at_s=float(times_s[np.nanargmin(series.radius_m)]) if radius_m else None,
        modelled_radius_where_seen_m=statistic(np.min, series.modelled_radius_where_seen_m),
        modelled_radius_m=statistic(np.min, series.modelled_radius_m),
        share_with_twist=statistic(np.mean, *(np.isfinite(m.twist_rad) for m in seen.measurements)),
        peak_twist_rad=statistic(np.max, series.twist_rad),
        modelled_peak_twist_rad=statistic(np.max, series.modelled_twist_rad),
        twist_rms_rad=statistic(rms, *(frame.twist_errors_rad for frame in frames)),
        peak_force_n=statistic(np.max, np.linalg.norm(wrenches[:, :3], axis=1)),
        peak_torque_n_m=statistic(np.max, np.linalg.norm(wrenches[:, 3:], axis=1)),
        notes=tuple(notes),
    )
    return Watched(log, figures, frames, series, prediction)


def _predicted(
    log: Log, harness: Harness | None, due_s: Array
) -> tuple[Prediction | None, list[str]]:
    """It follows the measured platform even on a twin, as it must on a rig."""
    positions = log.measured.pose[:, [0, 1, 5]]
    known = np.isfinite(positions).all(axis=1)
    if not (harness and known.any()):
        lacking = "the platform was not measured" if harness else "the rig has no 'harness'"
        return None, [f"There is no prediction, as {lacking}"]
    # A stamp is rounded to a nanosecond, so the last may be just past the last tick.
    known_s = np.arange(len(log))[known] * log.tick_s + 1 / NS_PER_S
    prediction = predict(harness, None, (known_s, positions[known]), due_s, _STEP_S)
    return prediction, [prediction.note] if prediction.note else []


def _row(frame: Frame, diameter_m: float) -> Sequence[float]:
    """The fields of `Series`."""
    seen, model = frame.measured, frame.modelled
    striped = np.isfinite(seen.twist_rad)
    twist_rad = np.ptp(seen.twist_rad[striped]) if striped.sum() > 1 else np.nan
    radius_m = bending.least_radius_m(seen.points_m, diameter_m, seen.sigma_m)
    distances_m, radii_m, modelled_rad = [np.nan] * 2, [np.nan] * 2, np.nan
    if model:
        nearest = frame.nearest()
        distances_m = [rms(frame.distances_m), frame.distances_m.max()]
        radii_m = [
            bending.least_radius_m(model.points_m[nearest], diameter_m, seen.sigma_m),
            bending.least_radius_m(model.points_m, 0.0),
        ]
        modelled_rad = np.ptp(model.twist_rad[nearest[striped] if striped.sum() > 1 else nearest])
    return [
        *(frame.time_s, frame.length_m, *distances_m, np.median(seen.sigma_m)),
        *(radius_m, *radii_m, twist_rad, modelled_rad),
    ]


def _gaps(times_s: Array, duration_s: float) -> list[str]:
    if not times_s.size:
        return ["No shape was measured"]
    edges_s = np.concatenate([[0], times_s, [duration_s]])
    long = np.flatnonzero(np.diff(edges_s) > _LONG_GAP_S)
    spans = ", ".join(f"{edges_s[i]:.1f} to {edges_s[i + 1]:.1f} s" for i in long[:_MOST_GAPS])
    more = f", and in {long.size - _MOST_GAPS} more gaps" if long.size > _MOST_GAPS else ""
    return [f"No shape was measured from {spans}{more}"] if spans else []
