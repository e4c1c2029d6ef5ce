"""Whole commands, warm, in this checkout beside the release. The two take turns."""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from measuring import Times, head, row, timed

RELEASE = "f06fc54"
CHECKOUT = Path(__file__).resolve().parent.parent
COMMANDS = (
    "--help",
    "info el-centro-1940",
    "info loma-prieta-1989",
    "play san-fernando-1971 --fit --headless",
    "play el-centro-1940 --fit --headless --rig crossed",
    "play sine-beat-x --headless",
    "play san-fernando-1971 --fit --headless --rig hexapod",
)
_RUN_AND_SAY_WHENCE = """
import sys
from quake_bringup.cli import main

try:
    sys.exit(main(sys.argv[2:]))
finally:
    with open(sys.argv[1], "w") as listing:
        for name, module in list(sys.modules.items()):
            if name.startswith("quake_") and getattr(module, "__file__", None):
                print(module.__file__, file=listing)
"""


def unpack_release(folder):
    command = ["git", "-C", CHECKOUT, "archive", RELEASE, "src"]
    try:
        done = subprocess.run(command, capture_output=True, check=False)
    except FileNotFoundError:
        sys.exit(f"This needs git, to take release {RELEASE} from the checkout's history.")
    if done.returncode != 0:
        sys.exit(
            f"Release {RELEASE} is not in the history of {CHECKOUT}: {done.stderr.decode().strip()}"
            "\nUse a full clone, or `git fetch --unshallow` in a shallow one."
        )
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")


def run(tree, program, command):
    """Time a command with the packages of `tree` first on the path, in an empty folder."""
    packages = sorted(str(setup.parent) for setup in tree.glob("src/*/setup.py"))
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, packages + inherited))}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or the release would never be warm
    words = command.split()
    if words[0] == "play":
        words += ["--out", "run"]
    with tempfile.TemporaryDirectory() as folder:
        return timed([sys.executable, *program, *words], env=variables, cwd=folder)


def warm(tree, command):
    """Fill the caches, and make sure that the command runs no code of another tree."""
    with tempfile.NamedTemporaryFile("r") as listing:
        run(tree, ["-c", _RUN_AND_SAY_WHENCE, listing.name], command)
        for source in listing.read().splitlines():
            if not Path(source).resolve().is_relative_to(tree):
                sys.exit(f"`quake {command}` of {tree} imported {source}, which is not its own.")


def median(samples):
    return Times(*map(statistics.median, zip(*samples, strict=True)))


def compare(release, command, repeats):
    samples = {release: [], CHECKOUT: []}
    for tree in samples:
        warm(tree, command)
    for _ in range(repeats):
        for tree, times in samples.items():
            times.append(run(tree, ["-m", "quake_bringup"], command))
    then, now = median(samples[release]), median(samples[CHECKOUT])
    row(
        f"`quake {command}`",
        f"{then.wall_s:.2f}",
        f"{now.wall_s:.2f}",
        f"{now.wall_s / then.wall_s:.2f}",
        f"{now.cpu_s / then.cpu_s:.2f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="of each command; default 5")
    repeats = parser.parse_args().repeats
    if repeats < 1:
        parser.error("--repeats must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        unpack_release(scratch)
        head(f"Median of {repeats}", f"{RELEASE} (s)", "This checkout (s)", "Ratio", "In CPU time")
        for command in COMMANDS:
            compare(Path(scratch).resolve(), command, repeats)
