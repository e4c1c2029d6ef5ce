"""The harness in a headless run and its report, and what `--cameras` refuses."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from quake_bringup.cli import main
from quake_bringup.graph import rig_nodes
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_graph import topics
from quake_runs._bags.log import read_run
from quake_runs._centerlines import bending, filming, prediction
from quake_runs._centerlines.in_a_run import watched
from quake_runs._report import page
from quake_runs._report.harness_sections import sections
from quake_sim.harness._twin_cameras import placed
from quake_sim.harness.rod import RodError
from quake_sim.harness.specimen import Specimen
from quake_vision.cameras import VisionError

MOTION = "el-centro-1940", "--fit", "--duration", "2"
HOSTILE = "<script>no cable</script>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its third pair cannot be measured, and its fourth meets a bug."""
    folder = tmp_path_factory.mktemp("cameras") / "run"
    failures, measure = {2: VisionError(HOSTILE), 3: IndexError("a bug")}, filming.Film._measure
    with pytest.MonkeyPatch.context() as patch:
        numbers = iter(range(1000))

        def failing(*arguments):
            if error := failures.get(next(numbers)):
                raise error
            measure(*arguments)

        patch.setattr(filming.Film, "_measure", failing)
        assert main(["play", *MOTION, "--cameras", "--headless", "--out", str(folder)]) == 0
    return folder


def figures(folder):
    return json.loads((folder / "metrics.json").read_text())["harness"]


def test_the_report_has_the_harness_and_the_cameras_troubles(run):
    found, text = figures(run), (run / "report.html").read_text()
    assert found["pairs_taken"] >= 10 and found["pairs_measured"] == found["pairs_taken"] - 2
    assert found["length_seen_m"] == pytest.approx(found["length_m"], rel=0.03)
    assert found["shape_rms_m"] < 0.002 and found["twist_rms_rad"] < 0.05
    assert found["peak_force_n"] > 1
    assert found["least_bend_radius_m"] == pytest.approx(
        found["modelled_radius_where_seen_m"], rel=0.1
    )
    assert any(HOSTILE in note for note in found["notes"]) and "a bug" in text
    assert HOSTILE not in text and "data:image/jpeg" in text and "same equations" in text
    assert topics.IMAGES[0].name.encode() not in (run / "bag" / "bag.mcap").read_bytes()


def test_a_bag_that_is_moved_alone_gives_the_same_figures(run, quake, tmp_path):
    shutil.copytree(run / "bag", tmp_path / "moved")
    assert (
        "Harness (simulated)" in quake("report", tmp_path / "moved", "--out", tmp_path / "out").out
    )
    again, first = figures(tmp_path / "out"), figures(run)
    assert again.pop("notes") == first.pop("notes") and again == pytest.approx(first)
    assert "There is no picture" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(("method", "calls"), [("advance", 50), ("settle", 0)])
def test_an_unsolved_rod_ends_the_prediction_and_keeps_the_measurements(
    run, monkeypatch, method, calls
):
    allowed = iter(range(calls))

    def failing(*arguments):
        if next(allowed, None) is None:
            raise RodError("it did not converge")
        getattr(Specimen, method)(*arguments)

    monkeypatch.setattr(prediction, "Specimen", type("Failing", (Specimen,), {method: failing}))
    harness = watched(*read_run(run))
    assert harness.figures.pairs_measured == figures(run)["pairs_measured"]
    assert harness.figures.least_bend_radius_m == figures(run)["least_bend_radius_m"]
    assert (harness.figures.shape_rms_m is None) == (not calls)
    assert "The prediction ends at" in page.render("", "", sections(harness)[:1])


def test_what_was_not_seen_is_said_and_left_empty(run):
    log, info = read_run(run)
    first = log._sightings.measurements[0]
    part = first._replace(
        points_m=first.points_m[:30], sigma_m=first.sigma_m[:30], twist_rad=np.full(30, np.nan)
    )
    for shapes, note in (([part], "Only part of the harness"), ([], "No shape was measured")):
        seen = replace(log._sightings, measurements=shapes)
        harness = watched(replace(log, _sightings=seen), info)
        assert harness.figures.peak_twist_rad is None and harness.figures.twist_rms_rad is None
        assert note in page.render("", "", sections(harness)[:1])


def test_noise_and_an_unsure_end_do_not_pass_for_a_bend():
    angles = np.linspace(0, 4, 150)
    helix_m = np.column_stack([0.08 * np.cos(angles), 0.08 * np.sin(angles), 0.04 * angles])
    sigma_m = np.append(np.full(146, 0.05e-3), np.full(4, 3e-3))
    noisy_m = helix_m + sigma_m[:, None] * np.random.default_rng(0).standard_normal((150, 3))
    # The noise gives each circle 2 % of doubt, and the least of 130 is up to 3 σ low.
    assert 0.094 < bending.least_radius_m(noisy_m, 0.006, sigma_m) < 0.1
    assert bending.least_radius_m(noisy_m, 0.006) < 0.08


@pytest.fixture
def wired(tmp_path, rig_file):
    """A rig file whose cameras are two pictures, with a calibration beside it."""
    stereo, pose = placed(load_rig("reference"))
    (tmp_path / "cal").mkdir()
    stereo.save(tmp_path / "cal")
    pose.save(tmp_path / "cal" / "pose.yaml")
    for name in ("l.png", "r.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((48, 64), np.uint8))
    return rig_file({"devices.stereo": {"left": "l.png", "right": "r.png", "calibration": "cal"}})


def test_what_the_cameras_lack_is_named_before_anything_starts(quake, rig_file, wired, tmp_path):
    def refusal(rig, hardware="real"):
        words = "--rig", rig, "--hardware", hardware, "--occupant", "specimen"
        result = quake("play", *MOTION, "--cameras", *words, "--out", tmp_path / "out")
        assert result.status == 2 and not (tmp_path / "out").exists()
        return result.err

    assert "a hexapod rig such as 'hexapod' has none" in refusal("hexapod", "twin")
    assert "needs a 'harness' section" in refusal(rig_file({"harness": None}), "twin")
    assert "needs 'cameras.left'" in refusal(rig_file({"cameras": {}}), "twin")
    assert "harness allows only" in refusal(rig_file({"harness.length_m": 1.8}), "twin")
    assert "needs 'devices.stereo'" in refusal("reference")
    assert "gives 64×48 pixels" in refusal(wired)
    (tmp_path / "l.png").unlink()
    assert "l.png': no such camera" in refusal(wired)
    (tmp_path / "cal" / "pose.yaml").unlink()
    assert "has no pose.yaml" in refusal(wired)


def test_a_rig_has_the_stereo_nodes_only_when_asked_and_does_not_depend_on_them(wired, tmp_path):
    without, nodes = (rig_nodes(RunOptions(wired, "real", cameras=on)) for on in (False, True))
    stereo, reconstruction = nodes[len(without) :]
    assert "stereo" not in [node.name for node in without]
    assert (stereo.name, stereo.parameters["left"]) == ("stereo", str(tmp_path / "l.png"))
    assert reconstruction.parameters["calibration"] == str(tmp_path / "cal")
    assert not (stereo.essential or reconstruction.essential)
