"""The rod model, driven by a recording's carrier, beside what was measured."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.harness import Setup
from quake_graph.messages import NS_PER_S
from quake_runs._centerlines.frames import Frame, beside, rms, statistic
from quake_runs._centerlines.prediction import MAX_DURATION_S, STEP_S, predict
from quake_runs._harness.recording import Recording
from quake_seismic.columns import read_columns


class Comparison(NamedTuple):
    """`gauge` holds times and forces, with the friction taken out.

    `length_m` is the harness's. If the prediction ended early, `note` says why.
    """

    frames: list[Frame]
    times_s: Array
    wrenches: Array
    modelled_n: Array
    gauge: Array | None
    length_m: float | None = None
    note: str = ""

    @property
    def compared(self) -> list[Frame]:
        return [frame for frame in self.frames if frame.modelled]

    def metrics(self) -> dict[str, Any]:
        """A figure is None if the prediction ended before it had anything to compare."""
        compared, times_s, wrenches = self.compared, self.times_s, self.wrenches
        distances_m = np.concatenate([[], *(frame.distances_m for frame in compared)])
        sigmas_m = np.concatenate([[], *(frame.measured.sigma_m for frame in compared)])
        twists_rad = np.concatenate([[], *(frame.twist_errors_rad for frame in compared)])
        figures = {
            "format_version": 1,
            "frames": len(self.frames),
            "frames_compared": len(compared),
            "length_m": self.length_m,
            "length_seen_m": statistic(np.median, np.array([f.length_m for f in self.frames])),
            "shape_rms_m": statistic(rms, distances_m),
            "shape_worst_m": statistic(np.max, distances_m),
            "share_within_3_sigma": statistic(np.mean, distances_m <= 3 * sigmas_m),
            "twist_rms_rad": statistic(rms, twists_rad),
            "peak_force_n": statistic(np.max, np.linalg.norm(wrenches[:, :3], axis=1)),
            "peak_torque_n_m": statistic(np.max, np.linalg.norm(wrenches[:, 3:], axis=1)),
        }
        if self.gauge is not None and times_s.size and times_s[-1] >= self.gauge[0, 1]:
            read_s, read_n = self.gauge[:, self.gauge[0] <= times_s[-1] + STEP_S]
            modelled_n = np.interp(read_s, times_s, self.modelled_n)
            figures["force_rms_n"] = rms(read_n - modelled_n)
            # The factor on the model that fits the gauge best.
            figures["force_ratio"] = read_n @ modelled_n / max(modelled_n @ modelled_n, 1e-30)
        return figures


def read_gauge(with_harness: Path, without_harness: Path | None) -> Array:
    """Two runs of one motion, timed from its start. Their difference is the harness's force."""
    times_s, forces_n = _read_forces(with_harness)
    if without_harness:
        friction_s, friction_n = _read_forces(without_harness)
        forces_n = forces_n - np.interp(times_s, friction_s, friction_n, left=np.nan, right=np.nan)
    return np.array([times_s, forces_n])[:, np.isfinite(forces_n)]


def _read_forces(path: Path) -> tuple[Array, Array]:
    columns = read_columns(path, ("t_s", "force_n"))
    if not (np.diff(columns["t_s"]) > 0).all():
        raise InputError(f"{path}: t_s must rise from row to row")
    return columns["t_s"], columns["force_n"]


def compare_with_model(setup: Setup, recording: Recording, gauge: Array | None) -> Comparison:
    """The harness is taken to be at rest when the recording begins. Raises `InputError`."""
    origin_ns = recording.stamps_ns[0]
    known_s = (recording.stamps_ns - origin_ns) / NS_PER_S
    if known_s[-1] > MAX_DURATION_S:
        raise InputError(f"the recording lasts {known_s[-1]:.0f} s, over {MAX_DURATION_S:g} s")
    pictured = {(m.stamp_ns - origin_ns) / NS_PER_S: m for m in recording.measurements}
    due_s = np.array(sorted(t for t in pictured if 0 <= t <= known_s[-1]))
    if not due_s.size:
        raise InputError("the cameras' stamps and the carrier's do not overlap: use one clock")
    if gauge is not None:
        gauge = gauge[:, (gauge[0] >= 0) & (gauge[0] <= known_s[-1])]
        if gauge.shape[1] < 2:
            raise InputError("the gauge's t_s must count from the start of the recording")
    prediction = predict(setup.harness, setup.gimbal, (known_s, recording.positions), due_s)
    frames = [beside(t, pictured[t], prediction.shapes.get(t)) for t in due_s.tolist()]
    return Comparison(frames, *prediction[:3], gauge, setup.harness.length_m, prediction.note)
