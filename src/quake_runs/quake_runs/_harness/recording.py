"""What a validation leaves in its folder, and reading the same from any bag."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.harness import GIMBAL_SETUP, Setup
from quake_description.loading import load_rig
from quake_description.log import _Measurement as Measurement
from quake_description.schema import load_yaml_model
from quake_graph import messages, topics
from quake_runs._bags.reading import Bag
from quake_runs._bags.sightings import MOST_SHAPES, Unusable, measurement_of, one_of_each_kind
from quake_runs._bags.types import blank
from quake_runs._bags.writing import BagWriter
from quake_sim.harness.rod import RodError
from quake_sim.harness.sweep import Moment, Sweep
from quake_vision._hints import load_hints
from quake_vision._video import Follower
from quake_vision.cameras import Stereo, VisionError, _required_pose, load_stereo
from quake_vision.centerline import Centerline, reconstruct
from quake_vision.frames import Pairing, _in_colour

_LEAST_MOMENTS = 8  # for two rows in the gauge's files
GAUGE_FILES = ("with_harness.csv", "without_harness.csv")


class Recording(NamedTuple):
    """The carrier's stamps and positions, and the harness's shapes."""

    stamps_ns: np.ndarray
    positions: Array
    measurements: list[Measurement]
    notes: list[str]


def load_setup(name: str, rig_name: str) -> Setup:
    """`gimbal`, a set-up file, or `platform` for the rig's own harness. Raises `InputError`."""
    if name != "platform":
        return load_yaml_model(Setup, GIMBAL_SETUP if name == "gimbal" else Path(name))
    rig = load_rig(rig_name)._as(CableRig, "a harness on the platform")
    if not rig.harness or len(rig.cameras) < 2:
        raise InputError(f"rig '{rig.name}' needs a 'harness' section and both 'cameras'")
    return Setup(format_version=1, harness=rig.harness, cameras=rig.cameras)


def _carrier_topic(setup: Setup) -> topics.Topic:
    return topics.GIMBAL_STATE if setup.gimbal else topics.PLATFORM_STATE


class SweepWriter:
    """A simulated sweep's bag and gauge files."""

    def __init__(self, folder: Path, setup: Setup) -> None:
        self.bag = BagWriter(folder / "bag")
        self.notes: list[str] = []
        self._folder, self._topic = folder, _carrier_topic(setup)
        self._message, self._gauge = blank(self._topic.type_name), list[tuple[float, ...]]()

    def until_unsolved(self, moments: Iterator[Moment]) -> Iterator[Moment]:
        """If the simulated specimen cannot be solved, the sweep ends there, with a note."""
        try:
            yield from moments
        except RodError as error:
            if len(self._gauge) < _LEAST_MOMENTS:
                raise
            self.notes.append(f"The simulated sweep ends at {self._gauge[-1][0]:.2f} s: {error}")

    def add(self, moment: Moment) -> int:
        """Returns the moment's stamp."""
        stamp_ns, message = messages.simulated_stamp_ns(1, moment.time_s), self._message
        if self._topic is topics.GIMBAL_STATE:
            message.name, message.position = ["outer", "inner"], moment.position[:2]
        else:
            message.pose[[0, 1, 5]] = moment.position
        messages.set_stamp(message, stamp_ns)
        self.bag.write_message(self._topic, stamp_ns, message)
        self._gauge.append((moment.time_s, *moment.gauge_n))
        return stamp_ns

    def close(self) -> None:
        self.bag.close()
        for column, name in enumerate(GAUGE_FILES, 1):
            table = np.reshape(self._gauge, (-1, 3))[::4, [0, column]]
            np.savetxt(self._folder / name, table, "%.6g", ",", header="t_s,force_n", comments="")


def record_sweep(folder: Path, setup: Setup, sweep: Sweep, frames: int) -> Iterator[str]:
    """Measure each pair in this process. Yields what was wrong with it, if anything."""
    with contextlib.closing(SweepWriter(folder, setup)) as writer:
        for moment in writer.until_unsolved(sweep.moments(frames)):
            stamp_ns = writer.add(moment)
            if not moment.images:
                continue
            try:
                line = reconstruct(sweep.stereo, *moment.images)
            except VisionError as error:
                yield f"At {moment.time_s:.2f} s, {error}"
                continue
            message = blank(topics.HARNESS.type_name)
            messages.fill_centerline(message, line, sweep.pose.apply(line.points_m))
            messages.set_stamp(message, stamp_ns)
            message.header.frame_id = "world"
            writer.bag.write_message(topics.HARNESS, stamp_ns, message)
            yield ""
        yield from writer.notes


def read_recording(path: Path, setup: Setup, calibration: Path | None) -> Recording:
    """With a `calibration`, the bag's images are measured, in place of its centerlines."""
    bag, carrier = Bag(path), _carrier_topic(setup)
    shapes = topics.IMAGES if calibration else (topics.HARNESS,)
    stereo = load_stereo(calibration) if calibration else None
    pose = _required_pose(calibration) if calibration else None
    follower = Follower(hints=load_hints(calibration, stereo) if calibration else None)
    positions: dict[int, Any] = {}
    found, pairing, failures = list[Measurement](), Pairing(), list[str]()
    doubts: list[str] = []
    for topic, _, message in bag.messages([carrier, *shapes]):
        if topic is carrier:
            positions[messages.stamp_ns(message)] = _carrier_position(setup, message)
        elif topic is topics.HARNESS:
            found.append(_announced(path, message))
        elif stereo and pose and (pair := pairing.add(shapes.index(topic), message)):
            try:
                line = _measured(follower, stereo, *pair)
            except VisionError as error:
                failures.append(str(error))
                continue
            stamp_ns, points_m = messages.stamp_ns(pair[0]), pose.apply(line.points_m)
            found.append(Measurement(stamp_ns, points_m, line.sigma_m, line.twist_rad))
            doubts += line.notes
        if len(found) > MOST_SHAPES:
            raise InputError(f"{path}: over the limit of {MOST_SHAPES} frames. Split the bag")
    if len(positions) < 2 or not np.isfinite([*positions.values()]).all():
        raise InputError(
            f"{path}: has no usable {carrier.name}, so the model has nothing to follow"
        )
    if not found:
        cause = failures[0] if failures else pairing.problem or f"it has no {shapes[0].name}"
        raise InputError(f"{path}: no shape was measured: {cause}")
    notes = [*bag.notes, *one_of_each_kind(doubts)]
    if failures:
        notes.append(f"{len(failures)} pairs were not measured: {failures[0]}")
    stamps_ns = sorted(positions)
    return Recording(np.array(stamps_ns), np.array([positions[s] for s in stamps_ns]), found, notes)


def _carrier_position(setup: Setup, message: Any) -> Array:
    """A gimbal's two angles, of which a missing one is NaN; or a platform's x, y and yaw."""
    if setup.gimbal:
        return np.append(message.position, [np.nan, np.nan])[:2]
    return message.pose[[0, 1, 5]]


def _measured(follower: Follower, stereo: Stereo, left: Any, right: Any) -> Centerline:
    stamps_ns = messages.stamp_ns(left), messages.stamp_ns(right)
    return follower.measure(stereo, (_in_colour(left), _in_colour(right)), stamps_ns)


def _announced(path: Path, message: Any) -> Measurement:
    try:
        return measurement_of(message)
    except Unusable as error:
        raise InputError(f"{path}: {error}") from None
