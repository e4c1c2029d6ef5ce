"""Which software made a result."""

import subprocess
from functools import cache
from pathlib import Path

RELEASE = "0.1.0"


@cache
def software_version() -> str:
    """The release and, in a checkout, its commit: with `-dirty` if files have changed since."""
    root = Path(__file__).resolve().parents[3]
    if not (root / ".git").exists():
        return RELEASE
    words = ["git", "--no-optional-locks", "describe", "--always", "--dirty"]
    try:
        described = subprocess.run(words, cwd=root, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return RELEASE
    return f"{RELEASE}+{described.stdout.strip()}"
