"""A recorder for one run, beside a rig that is already running."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from quake_description.errors import FaultError
from quake_description.options import RunOptions
from quake_graph._node_spec import NodeSpec
from quake_graph._processes import NodeProcesses
from quake_runs.nodes._remote import Connection

_START_S = 60.0
_RECORDING_BYTES = 60_000  # more than a bag's headers


@contextlib.contextmanager
def recorder(rig: Connection, options: RunOptions, bag: Path) -> Iterator[Connection]:
    """The same connection, which watches the recorder too. Raises `FaultError` if none starts."""
    with tempfile.TemporaryFile("w", encoding="utf-8") as rig_file:
        yaml.safe_dump(options.stated_rig.model_dump(mode="json"), rig_file)
        rig_file.flush()
        settings = {
            "rig": f"/proc/{os.getpid()}/fd/{rig_file.fileno()}",  # no file outlives this process
            "hardware": options.hardware,
            "bag": str(bag),
            "run_folder": str(bag.parent),
        }
        node = NodeSpec("quake_runs", "recorder", settings)
        try:
            with NodeProcesses([node], rig.client.get_namespace()) as process:
                _wait_for_messages(rig, process, bag / "bag.mcap")

                def require_nodes() -> None:
                    process._require_all()
                    rig.require_nodes()

                yield rig._replace(require_nodes=require_nodes)
        finally:
            rig.client.health.pop("recorder", None)


def _wait_for_messages(rig: Connection, process: NodeProcesses, file: Path) -> None:
    deadline_s = time.monotonic() + _START_S
    while not (file.exists() and file.stat().st_size > _RECORDING_BYTES):
        if process.first_ended() or time.monotonic() > deadline_s:
            raise FaultError(f"the recording did not start. {process.last_words('recorder')}")
        process._require_unfrozen("recorder")
        rig.pause()
