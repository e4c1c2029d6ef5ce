"""One rig to a namespace: two graphs on the same topics would command each other's drives."""

import fcntl
import os
import tempfile
from pathlib import Path
from typing import IO

# Names the process that holds the claim for its nodes. They stop the rig if it goes.
PARENT_VARIABLE = "QUAKE_PARENT_PID"
# Names the file in which a node leaves the error that ended it, for that process.
_ERROR_FILE_VARIABLE = "QUAKE_ERROR_FILE"


def scratch_path(namespace: str) -> Path:
    """A name in the temporary folder that belongs to this user, ROS domain and namespace."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    name = f"quake-{os.getuid()}-{domain}-{namespace.strip('/').replace('/', '-')}"
    return Path(tempfile.gettempdir()) / name


def claim(namespace: str) -> IO[str] | None:
    """Hold the namespace on this computer until the result is closed. None if it is taken."""
    lock = scratch_path(namespace).with_suffix(".lock").open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock
