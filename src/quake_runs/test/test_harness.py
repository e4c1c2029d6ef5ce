import contextlib
import json

import numpy as np
import pytest

from quake_control.plan import Request, make_plan
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_graph import messages, topics
from quake_runs._bags.types import blank
from quake_runs._harness.recording import SweepWriter, load_setup
from quake_runs.headless import Simulation
from quake_sim.harness.rod import RodError
from quake_sim.harness.specimen import Specimen
from quake_sim.harness.sweep import Sweep
from quake_vision.sources import recorded

# A light arch beside the platform, seen from a metre away.
CLOSE = {"looks_at_m": [0.0, -0.56, 0.13], "field_m": 0.55}
SHORT_HARNESS = {
    "harness": {
        "length_m": 0.5,
        "diameter_m": 0.006,
        "mass_kg_m": 0.06,
        "ei_n_m2": 0.01584,
        "gj_n_m2": 0.012,
        "damping_s": 0.005,
        "fixed_end": {"position_m": [0.0, -0.72, 0.0], "heading": [0.0, 0.0, 1.0]},
        "moving_end": {"position_m": [0.0, -0.4, 0.12], "heading": [0.0, 0.6, -0.8]},
    },
    "cameras.left": CLOSE | {"position_m": [1.0, -0.71, 0.3]},
    "cameras.right": CLOSE | {"position_m": [1.0, -0.41, 0.3]},
}


def figures(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize(
    ("setup", "changes", "rms_m"),
    [("gimbal", {}, 0.05e-3), ("platform", SHORT_HARNESS, 0.4e-3)],
)
def test_the_validation(quake, rig_file, tmp_path, setup, changes, rms_m):
    words = "--setup", setup, "--rig", rig_file(changes), "--frames", 5, "--out", tmp_path / "out"
    result = quake("harness", "validate", *words)
    assert result.status == 0
    found = figures(tmp_path / "out")
    share = found["length_seen_m"] / found["length_m"]
    assert 0.1 < share < 1 and f"of {found['length_m']:g} m ({100 * share:.0f} %)" in result.out
    assert found["frames"] == 5 and found["shape_rms_m"] < rms_m
    assert found["twist_rms_rad"] < 0.06 and found["force_ratio"] == pytest.approx(1, abs=0.05)


def test_a_bag_of_images_and_gauge_files_shows_a_softer_specimen(quake, tmp_path, monkeypatch):
    setup = load_setup("gimbal", "")
    sweep = Sweep(setup, rigidity_ratio=0.85)
    sweep.stereo.save(tmp_path)
    sweep.pose.save(tmp_path / "pose.yaml")
    with contextlib.closing(SweepWriter(tmp_path, setup)) as writer:
        for moment in sweep.moments(3):
            stamp_ns = writer.add(moment)
            for topic, image in zip(topics.IMAGES, moment.images, strict=False):
                message = blank(topic.type_name)
                message.height, message.width = image.shape
                message.step, message.encoding, message.data = message.width, "mono8", image.ravel()
                messages.set_stamp(message, stamp_ns)
                writer.bag.write_message(topic, stamp_ns, message)
    assert [frame.side for frame in recorded(tmp_path / "bag")] == [0, 1] * 3

    words = "harness", "validate", "--bag", tmp_path / "bag", "--out", tmp_path / "out"
    assert "it has no harness/centerline" in quake(*words).err
    assert "no usable platform/state" in quake(*words, "--setup", "platform").err
    gauges = [f"--{name}-harness={tmp_path}/{name}_harness.csv" for name in ("with", "without")]
    assert quake(*words, "--calibration", tmp_path, *gauges).status == 0
    assert figures(tmp_path / "out")["force_ratio"] == pytest.approx(0.85, abs=0.01)
    assert figures(tmp_path / "out")["shape_rms_m"] < 0.05e-3

    def unsolved(*_):
        raise RodError("it did not converge")

    monkeypatch.setattr(Specimen, "advance", unsolved)
    result = quake(*words[:-1], tmp_path / "cut", "--calibration", tmp_path, *gauges)
    assert result.status == 0 and "The prediction ends at 0.01 s" in result.out
    assert [figures(tmp_path / "cut")[key] for key in ("frames", "frames_compared")] == [3, 1]


def test_an_attached_harness_pulls_on_the_twin_and_bounds_the_travel(rig_file):
    with pytest.raises(InputError, match=r"harness allows only 0\.111"):
        rig_file(SHORT_HARNESS | {"harness.attached": True})
    changes = {"travel_m": [0.07, 0.07, 0.1], "platform.floor_friction": 0, "harness.ei_n_m2": 0.5}
    pulls_n = {}
    for attached in (False, True):
        options = RunOptions(rig_file(SHORT_HARNESS | changes | {"harness.attached": attached}))
        simulation = Simulation(options)
        log, _ = simulation.play(make_plan(Request(("sine-beat-z",)), options))
        pulls_n[attached] = log.truth.tensions_n[-400:].mean(axis=0) @ [1, 1, -1, -1] / np.sqrt(2)
    push_n = simulation.twin.plant.harness.wrench()[1]
    assert push_n > 10 and pulls_n[False] - pulls_n[True] == pytest.approx(push_n, rel=0.03)


def test_fit_ei_reads_a_table_as_people_save_it(quake, tmp_path):
    path = tmp_path / "test.csv"
    path.write_text(
        "Bench test\r\nLoad (N);Deflection (m)\r\n0,176;0,09052\r\n0,352;0,14804\r\n", "utf-16"
    )
    result = quake("harness", "fit-ei", path, "--length", 0.3, "--json")
    assert json.loads(result.out)["ei_n_m2"] == pytest.approx(0.01584, rel=1e-3)
    assert quake("harness", "fit-ei", path, "--length", "nan").status == 2
