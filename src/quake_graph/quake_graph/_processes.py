"""Starting and ending the nodes' processes without `launch`."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

import yaml

from quake_description import _problems
from quake_description.errors import FaultError, QuakeError
from quake_graph._node_spec import NodeSpec
from quake_graph.claim import _ERROR_FILE_VARIABLE, PARENT_VARIABLE

_GRACE_S = 6.0
_LOG_LINES_SHOWN = 8


class NodeProcesses:
    """Each node is in a process group of its own, so that Ctrl-C reaches only whoever started it.

    A node that outlives its starter notices, stops the rig and exits.
    """

    def __init__(self, nodes: list[NodeSpec], namespace: str = "") -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._nodes, self._namespace = nodes, namespace
        self._scratch = tempfile.TemporaryDirectory(prefix="quake-nodes-")

    def __enter__(self) -> Self:
        folder = Path(self._scratch.name)
        environment = {
            **os.environ,
            PARENT_VARIABLE: str(os.getpid()),
            "OPENBLAS_NUM_THREADS": "1",
        }
        for node in self._nodes:
            parameters = folder / f"{node.name}.yaml"
            text = yaml.safe_dump({"/**": {"ros__parameters": _quoted(node.parameters)}}, width=1e9)
            parameters.write_text(text, encoding="utf-8")
            command = [sys.executable, "-m", node.module, "--ros-args", "--params-file", parameters]
            command += ["-r", f"__ns:=/{self._namespace.strip('/')}", "--disable-external-lib-logs"]
            with (folder / f"{node.name}.log").open("w") as log:
                self.processes[node.name] = subprocess.Popen(
                    list(map(str, command)),
                    env=environment | {_ERROR_FILE_VARIABLE: str(self._error_file(node.name))},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    # In a session of its own, its niceness would count for nothing.
                    process_group=0,
                )
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        deadline_s = time.monotonic() + _GRACE_S
        for process in self.processes.values():
            try:
                process.wait(max(deadline_s - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._scratch.cleanup()

    def first_ended(self) -> tuple[str, int] | None:
        """The name and exit status of a node that is no longer running."""
        ended = ((name, process.poll()) for name, process in self.processes.items())
        return next(((name, status) for name, status in ended if status is not None), None)

    def last_words(self, name: str) -> str:
        """The error that ended a node, or else the end of its log."""
        if error := self._error(name):
            return str(error)
        lines = (Path(self._scratch.name) / f"{name}.log").read_text(errors="replace").splitlines()
        return "\n".join(lines[-_LOG_LINES_SHOWN:])

    def _require_all(self) -> None:
        """If a node has ended, raises the error that ended it, or else `FaultError`."""
        if not (ended := self.first_ended()):
            return
        name, status = ended
        if error := self._error(name):
            raise error
        how = f"was killed by signal {-status}" if status < 0 else f"exited ({status})"
        said = "" if status == -signal.SIGKILL else self.last_words(name)
        raise FaultError(f"the {name} node {how}" + (f":\n{said}" if said else ""))

    def _error(self, name: str) -> QuakeError | None:
        path = self._error_file(name)
        return _problems.from_json(path.read_text("ascii")) if path.exists() else None

    def _error_file(self, name: str) -> Path:
        return Path(self._scratch.name) / f"{name}.json"


class _Text(str):
    """Written in quotes, or ROS would read a rig named `1e3` as a number."""


yaml.SafeDumper.add_representer(
    _Text, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)


def _quoted(parameters: dict[str, object]) -> dict[str, object]:
    return {key: _Text(v) if isinstance(v, str) else v for key, v in parameters.items()}
