"""`./quake` sets a checkout up and plays with no ROS. With Jazzy sourced, test_graph.py plays."""

import json
import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
WHOLE_RUN = {"run.json", "metrics.json", "report.html", "motion.csv", "bag"}


def run_quake(*words, env):
    return subprocess.run([ROOT / "quake", *words], env=env, capture_output=True, text=True)


@pytest.mark.timeout(700)
def test_a_record_plays_with_no_ros(plain_shell, ros_domain, short_record, tmp_path):
    variables = plain_shell | {"ROS_DOMAIN_ID": str(ros_domain)}
    folder = tmp_path / "run"
    played = run_quake("play", *short_record, "--out", folder, env=variables)
    assert played.returncode == 0, played.stderr
    assert {path.name for path in folder.iterdir()} == WHOLE_RUN
    assert json.loads((folder / "run.json").read_text())["outcome"] == "done"
    assert json.loads((folder / "metrics.json").read_text())["fidelity_error"] < 0.1
    assert "/diagnostics" in (folder / "bag" / "metadata.yaml").read_text()  # only nodes send it


@pytest.mark.skipif("ROS_DISTRO" not in os.environ, reason="run it with scripts/test")
def test_no_pinned_library_can_hide_a_module_of_python_or_of_ros():
    import rclpy

    own = Path(sys.prefix)
    assert not Path(rclpy.__file__).is_relative_to(own)
    assert not [
        p for p in os.environ["PYTHONPATH"].split(os.pathsep) if Path(p).is_relative_to(own)
    ]
    pinned = distributions(path=[p for p in sys.path if Path(p).is_relative_to(own)])
    names = {file.parts[0].removesuffix(".py") for each in pinned for file in each.files}
    assert "numba" in names and not names & sys.stdlib_module_names


@pytest.mark.parametrize(
    ("distribution", "packages", "message"),
    [
        ("humble", {"rclpy": "3.3.16"}, "ROS 2 humble is sourced, but this project needs Jazzy"),
        ("jazzy", {"rclpy": "7.1.2"}, "rclpy 7.1.2, but 7.1.4 or later is needed"),
        ("jazzy", {"rclpy": "7.1.10"}, "sudo apt install ros-jazzy-ament-cmake "),
    ],
)
def test_a_ros_that_will_not_do_is_named(plain_shell, tmp_path, distribution, packages, message):
    for name, version in packages.items():
        (tmp_path / "share" / name).mkdir(parents=True)
        manifest = f"<package><version>{version}</version></package>"
        (tmp_path / "share" / name / "package.xml").write_text(manifest)
    variables = plain_shell | {"ROS_DISTRO": distribution, "AMENT_PREFIX_PATH": str(tmp_path)}
    refused = run_quake("demo", "--out", tmp_path / "run", env=variables)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert message in refused.stderr and not (tmp_path / "run").exists()
