"""`pip install` gives a working `quake`, outside the checkout and with no ROS."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, plain_shell):
    """A folder with an empty environment, and a repository of the working tree."""
    folder = tmp_path_factory.mktemp("fresh")

    def run(*command, status=0):
        done = subprocess.run(command, cwd=folder, env=plain_shell, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    shutil.copytree(
        ROOT / "src", folder / "repository" / "src", ignore=shutil.ignore_patterns("__py*")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "repository")
    author = "-c", "user.name=test", "-c", "user.email=test@quake.example"
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", "-C", "repository", *words)
    run(Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}"), "-m", "venv", "venv")
    (installed,) = folder.glob("venv/lib/*/site-packages")
    return SimpleNamespace(folder=folder, installed=installed, run=run)


def own_files(installed):
    paths = (path for path in installed.glob("quake_*/**/*") if path.is_file())
    return {path: path.read_bytes() for path in paths if "__pycache__" not in path.parts}


@pytest.mark.timeout(700)
def test_a_wheel_and_a_git_address_install_the_same_working_command(fresh):
    folder, run = fresh.folder, fresh.run
    pip, quake = folder / "venv/bin/pip", folder / "venv/bin/quake"
    run(pip, "wheel", "--no-deps", "./repository")
    run(pip, "install", "--no-deps", "--no-compile", *folder.glob("quake-*.whl"))
    from_the_wheel = own_files(fresh.installed)
    run(pip, "uninstall", "--yes", "quake")
    assert from_the_wheel and not own_files(fresh.installed)
    run(pip, "install", "--no-compile", f"git+{(folder / 'repository').as_uri()}")
    assert own_files(fresh.installed) == from_the_wheel

    # numba uses the checkout's compiled code only for source that is the same, byte for byte.
    for compiled in ROOT.glob("src/*/quake_*/**/*.nb[ic]"):
        copy = fresh.installed.joinpath(*compiled.relative_to(ROOT).parts[2:])
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(compiled, copy)

    words = "play", "el-centro-1940", "--fit", "--trim", "--out", "run"
    assert "Add --headless" in run(quake, *words, status=2).stderr
    run(quake, *words, "--headless")
    made = {path.name for path in (folder / "run").iterdir()}
    assert made == {"run.json", "metrics.json", "report.html", "motion.csv", "bag"}
    assert json.loads((folder / "run" / "metrics.json").read_text())["fidelity_error"] < 0.1
    assert "[vision]" in run(quake, "harness", "validate", "--out", "none", status=2).stderr
