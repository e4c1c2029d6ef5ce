"""A recorder for one run, beside a rig that is already running."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from quake_console.nodes._link import Link
from quake_description.errors import FaultError
from quake_description.options import RunOptions
from quake_graph._node_spec import NodeSpec
from quake_graph._processes import NodeProcesses
from quake_runs.nodes._remote import Connection

_START_S = 60.0
_RECORDING_BYTES = 60_000  # more than a bag's headers
_PAUSE_S = 0.05


@contextlib.contextmanager
def beside(link: Link, options: RunOptions, bag: Path) -> Iterator[Connection]:
    """For any thread but the one that spins `link`. Raises `FaultError` if nothing is recorded."""
    with tempfile.TemporaryFile("w", encoding="utf-8") as rig_file:
        yaml.safe_dump(options.stated_rig.model_dump(mode="json"), rig_file)
        rig_file.flush()
        settings = {
            "rig": f"/proc/{os.getpid()}/fd/{rig_file.fileno()}",  # no file outlives the console
            "hardware": options.hardware,
            "bag": str(bag),
            "run_folder": str(bag.parent),
        }
        node = NodeSpec("quake_runs", "recorder", settings)
        try:
            with NodeProcesses([node], link.client.get_namespace()) as recorder:
                _wait_for_messages(recorder, bag / "bag.mcap")

                def require_nodes() -> None:
                    recorder._require_all()
                    link.client.while_waiting()  # the rig's own, if this console started them

                yield Connection(
                    link.client,
                    ask=link._ask,
                    pause=lambda: time.sleep(_PAUSE_S),
                    require_nodes=require_nodes,
                )
        finally:
            link.client.health.pop("recorder", None)


def _wait_for_messages(recorder: NodeProcesses, file: Path) -> None:
    deadline_s = time.monotonic() + _START_S
    while not (file.exists() and file.stat().st_size > _RECORDING_BYTES):
        if recorder.first_ended() or time.monotonic() > deadline_s:
            raise FaultError(f"the recording did not start. {recorder.last_words('recorder')}")
        recorder._require_none_frozen()
        time.sleep(_PAUSE_S)
