"""`pip install` gives a working `quake`, outside the checkout and with no ROS."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OWN_VARIABLES = ("PYTHON", "AMENT", "LD_LIBRARY", "_ROS", "ROS_", "CMAKE", "VIRTUAL_ENV")


def run(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(OWN_VARIABLES)}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def succeed(*command, cwd):
    result = run(*command, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """A folder with an empty environment, and a repository of the working tree."""
    folder = tmp_path_factory.mktemp("fresh")
    shutil.copytree(
        ROOT / "src", folder / "repository" / "src", ignore=shutil.ignore_patterns("__py*")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "repository")
    author = "-c", "user.name=test", "-c", "user.email=test@quake.example"
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        succeed("git", *words, cwd=folder / "repository")
    python = Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")
    succeed(python, "-m", "venv", "venv", cwd=folder)
    return folder


@pytest.mark.timeout(700)
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_install(fresh, way):
    pip, quake = fresh / "venv/bin/pip", fresh / "venv/bin/quake"
    succeed(pip, "uninstall", "--yes", "quake", cwd=fresh)
    source = f"git+{(fresh / 'repository').as_uri()}"
    if way == "wheel":
        succeed(pip, "wheel", "--no-deps", "./repository", cwd=fresh)
        (source,) = fresh.glob("quake-*.whl")
    succeed(pip, "install", "--no-compile", source, cwd=fresh)
    # numba uses the checkout's compiled code only for source that is the same, byte for byte.
    (installed,) = fresh.glob("venv/lib/*/site-packages")
    for compiled in ROOT.glob("src/*/quake_*/**/*.nb[ic]"):
        copy = installed.joinpath(*compiled.relative_to(ROOT).parts[2:])
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(compiled, copy)

    words = "play", "el-centro-1940", "--fit", "--trim", "--out", way
    assert "Add --headless" in run(quake, *words, cwd=fresh).stderr
    succeed(quake, *words, "--headless", cwd=fresh)
    made = {path.name for path in (fresh / way).iterdir()}
    assert made == {"run.json", "metrics.json", "report.html", "motion.csv", "bag"}
    assert json.loads((fresh / way / "metrics.json").read_text())["fidelity_error"] < 0.1
    assert "[vision]" in run(quake, "harness", "validate", "--out", "none", cwd=fresh).stderr
