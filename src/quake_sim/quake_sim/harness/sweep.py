"""The validation experiment, simulated: the carrier sweeps, and cameras and a gauge watch."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.harness import Setup
from quake_sim.harness._twin_cameras import aimed
from quake_sim.harness.render import Look, Renderer
from quake_sim.harness.specimen import Specimen
from quake_vision.cameras import Image

_DURATION_S = 4.0
_STEP_S, _NODES = 0.0025, 25  # finer than the model that it is compared with
_GIMBAL_RAD, _REACH_SHARE = (0.5, 0.3), 0.45
_MOST_SWING_M = 0.1  # which the sweep takes to about a seated rider's limit of 2.5 m/s²
_FRICTION_N, _GAUGE_STEP_N = 0.3, 0.02
_SHAPE_POINTS = 400


class Moment(NamedTuple):
    """The gauge is read with and without the harness. Few moments have pictures."""

    time_s: float
    position: Array
    gauge_n: tuple[float, float]
    images: list[Image]


class Sweep:
    """`rigidity_ratio` makes the specimen stiffer or softer than the set-up says."""

    def __init__(self, setup: Setup, rigidity_ratio: float = 1.0, seed: int = 0) -> None:
        harness = setup.harness
        rigidities = {key: rigidity_ratio * getattr(harness, key) for key in ("ei_n_m2", "gj_n_m2")}
        self._specimen = Specimen(harness.model_copy(update=rigidities), setup.gimbal, _NODES)
        self.stereo, self.pose, self._turn = aimed(setup.cameras)
        self._renderer, self._random = Renderer(self.stereo, seed), np.random.default_rng(seed)
        self._radius_m = harness.diameter_m / 2
        swing_m = min(_REACH_SHARE * harness.reach_m, _MOST_SWING_M)
        self._sizes = np.array([*(_GIMBAL_RAD if setup.gimbal else (swing_m, swing_m)), 0])

    def moments(self, frames: int) -> Iterator[Moment]:
        """Raises `RodError` at one that cannot be solved, which the sweep's writer notes."""
        steps = round(_DURATION_S / _STEP_S)
        pictured = set(np.linspace(0, steps, frames).round().tolist())
        before = np.zeros(3)
        for step in range(steps + 1):
            phase = math.tau * step / steps
            position = self._sizes * np.sin(phase * np.array([2, 3, 0])) * math.sin(phase / 2)
            self._specimen.advance(_STEP_S, position)
            friction_n = _FRICTION_N * math.tanh(500 * (position - before)[0] / self._sizes[0])
            pushes_n = self._random.normal([self._specimen.gauge_n(), 0], _GAUGE_STEP_N / 2)
            read_n = _GAUGE_STEP_N * np.rint((pushes_n + friction_n) / _GAUGE_STEP_N)
            images = self._pictures() if step in pictured else []
            yield Moment(step * _STEP_S, position, (read_n[0], read_n[1]), images)
            before = position

    def _pictures(self) -> list[Image]:
        shape = self._specimen.rod.shape(_SHAPE_POINTS)
        points_m = (shape.points_m - self.pose.position_m) @ self._turn
        # The stripes are printed half-way between the section's axes, to face the cameras.
        along = np.gradient(shape.points_m, axis=0)
        sideways = np.cross(along / np.linalg.norm(along, axis=1, keepdims=True), shape.marks)
        facing = [np.abs(m @ self._turn[:, 2]).mean() for m in (shape.marks, sideways)]
        marks = shape.marks if facing[0] > facing[1] else sideways
        return self._renderer.render(points_m, marks @ self._turn, self._radius_m, Look())
