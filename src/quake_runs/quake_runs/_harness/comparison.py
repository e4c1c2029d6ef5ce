"""The rod model, driven by a recording's carrier, beside what was measured."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_description.harness import Setup
from quake_graph.messages import NS_PER_S
from quake_runs._harness.recording import Measurement, Recording
from quake_seismic.columns import read_columns
from quake_sim.harness.random_scenes import compare
from quake_sim.harness.rod import Shape
from quake_sim.harness.specimen import Specimen

MAX_DURATION_S = 1800.0
_STEP_S = 0.005
_SHAPE_POINTS = 200


class Frame(NamedTuple):
    time_s: float
    measured: Measurement
    modelled: Shape
    distances_m: Array
    twist_errors_rad: Array


class Comparison(NamedTuple):
    """`gauge` holds times and forces, with the friction taken out."""

    frames: list[Frame]
    times_s: Array
    wrenches: Array
    modelled_n: Array
    gauge: Array | None

    def metrics(self) -> dict[str, Any]:
        distances_m = np.concatenate([frame.distances_m for frame in self.frames])
        sigmas_m = np.concatenate([frame.measured.sigma_m for frame in self.frames])
        twists_rad = np.concatenate([frame.twist_errors_rad for frame in self.frames])
        figures = {
            "format_version": 1,
            "frames": len(self.frames),
            "shape_rms_m": rms(distances_m),
            "shape_worst_m": float(distances_m.max()),
            "share_within_3_sigma": float(np.mean(distances_m <= 3 * sigmas_m)),
            "twist_rms_rad": rms(twists_rad) if twists_rad.size else None,
            "peak_force_n": float(np.linalg.norm(self.wrenches[:, :3], axis=1).max()),
            "peak_torque_n_m": float(np.linalg.norm(self.wrenches[:, 3:], axis=1).max()),
        }
        if self.gauge is not None:
            gauge_s, gauge_n = self.gauge
            modelled_n = np.interp(gauge_s, self.times_s, self.modelled_n)
            figures["force_rms_n"] = rms(gauge_n - modelled_n)
            # The factor on the model that fits the gauge best.
            figures["force_ratio"] = gauge_n @ modelled_n / max(modelled_n @ modelled_n, 1e-30)
        return figures


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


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


def _step_times_s(duration_s: float, pictures_s: Array) -> Array:
    """Even steps and each picture's moment, which replaces a step within half a step of it."""
    steps_s = np.arange(0, duration_s, _STEP_S)
    following = np.searchsorted(pictures_s, steps_s - _STEP_S / 2)
    nearest_s = pictures_s[np.minimum(following, pictures_s.size - 1)]
    return np.union1d(steps_s[np.abs(nearest_s - steps_s) > _STEP_S / 2], pictures_s)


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
    times_s = _step_times_s(known_s[-1], due_s)
    positions = np.column_stack([np.interp(times_s, known_s, c) for c in recording.positions.T])
    specimen = Specimen(setup.harness, setup.gimbal)
    specimen.settle(positions[0])
    frames, wrenches, modelled_n = [], [], []
    for step, (time_s, position) in enumerate(zip(times_s, positions, strict=True)):
        if step > 0:
            specimen.advance(time_s - times_s[step - 1], position)
        wrenches.append(specimen.wrench())
        modelled_n.append(specimen.gauge_n())
        if measured := pictured.get(time_s):
            shape = specimen.rod.shape(_SHAPE_POINTS)
            errors = compare(measured.points_m, measured.twist_rad, shape.points_m, shape.twist_rad)
            frames.append(Frame(time_s, measured, shape, *errors))
    return Comparison(frames, times_s, np.array(wrenches), np.array(modelled_n), gauge)
