"""Where a rig file's ports are when its devices are emulated.

The emulators leave, in one folder, a link to a pseudo-terminal for each serial port and a file
with a loopback port's number for each address. Drivers look there and nowhere else, so an
emulated run can never reach a real device.
"""

import re
from pathlib import Path


def place(folder: Path, port: str) -> Path:
    return folder / re.sub(r"\W", "_", port)


def resolve(folder: Path | None, port: str) -> str:
    """The port to open: itself if there is no folder. Raises `OSError` if it is not there yet."""
    if folder is None:
        return port
    if port.startswith("tcp://"):
        return f"tcp://127.0.0.1:{place(folder, port).read_text()}"
    return str(place(folder, port))
