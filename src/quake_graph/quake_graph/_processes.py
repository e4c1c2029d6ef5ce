"""Starting and ending the nodes' processes without `launch`."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Self

import yaml

from quake_description import _problems
from quake_description.errors import FaultError, QuakeError
from quake_graph._node_spec import NodeSpec, composed
from quake_graph.claim import _ERROR_FILE_VARIABLE, PARENT_VARIABLE, scratch_path

_GRACE_S = 6.0
_FROZEN_S = 3.0
_POLL_S = 0.02
_LOG_LINES_SHOWN = 8


class NodeProcesses:
    """Each node is in a process group of its own, so that Ctrl-C reaches only whoever started it.

    A node that outlives its starter notices, stops the rig and exits. The nodes' parameters, logs
    and errors are in files with no name, so none is left behind, whoever is killed. Nodes that
    share a process have the same entry in `processes`.
    """

    def __init__(self, nodes: list[NodeSpec], namespace: str = "") -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._nodes, self._namespace = composed(nodes), namespace
        self._files = contextlib.ExitStack()
        self._logs: dict[str, IO[bytes]] = {}
        self._errors: dict[str, IO[bytes]] = {}
        self._frozen_since_s: dict[str, float] = {}

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            for node in self._nodes:
                self.processes |= dict.fromkeys(node._node_names, self._start(node))
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._end(self.processes)
        if "emulators" in self.processes:  # if they were killed, their ports are still there
            shutil.rmtree(scratch_path(self._namespace), ignore_errors=True)
        self._files.close()

    def _end(self, names: Iterable[str]) -> None:
        processes = {self.processes[name] for name in names}
        for process in processes:
            process.send_signal(signal.SIGINT)
        deadline_s = time.monotonic() + _GRACE_S
        while running := [each for each in processes if each.poll() is None]:
            for process in running:
                # One that is frozen is not woken, as it would act on what it knew before.
                if _is_frozen(process) or time.monotonic() > deadline_s:
                    process.kill()
            time.sleep(_POLL_S)

    def _start(self, node: NodeSpec) -> subprocess.Popen[bytes]:
        parameters, log, error = (
            self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            for _ in range(3)
        )
        for name in node._node_names:
            self._logs[name], self._errors[name] = log, error
        text = yaml.safe_dump({"/**": {"ros__parameters": _quoted(node.parameters)}}, width=1e9)
        _path(parameters).write_text(text, encoding="utf-8")
        command = [sys.executable, "-m", node.module]
        command += ["--ros-args", "--params-file", str(_path(parameters))]
        command += ["-r", f"__ns:=/{self._namespace.strip('/')}", "--disable-external-lib-logs"]
        environment = {
            **os.environ,
            PARENT_VARIABLE: str(os.getpid()),
            _ERROR_FILE_VARIABLE: str(_path(error)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=(parameters.fileno(), error.fileno()),
            # In a session of its own, its niceness would count for nothing.
            process_group=0,
        )

    def first_ended(self) -> tuple[str, int] | None:
        """The name and exit status of a node that is no longer running."""
        ended = ((name, process.poll()) for name, process in self.processes.items())
        return next(((name, status) for name, status in ended if status is not None), None)

    def last_words(self, name: str) -> str:
        """The error that ended a node, or else the end of its log."""
        if error := self._error(name):
            return str(error)
        lines = _path(self._logs[name]).read_text(errors="replace").splitlines()
        return "\n".join(lines[-_LOG_LINES_SHOWN:])

    def _require_all(self) -> None:
        """As `_require`, of the essential nodes."""
        for name in (name for node in self._nodes if node.essential for name in node._node_names):
            self._require(name)

    def _require(self, name: str) -> None:
        """If the node has ended, raises the error that ended it, or else `FaultError`.

        It raises `FaultError` too if it stays frozen from one call to another seconds later.
        """
        if (status := self.processes[name].poll()) is None:
            self._require_unfrozen(name)
            return
        if error := self._error(name):
            raise error
        how = f"was killed by signal {-status}" if status < 0 else f"exited ({status})"
        said = "" if status == -signal.SIGKILL else self.last_words(name)
        raise FaultError(f"{self._title(name)} {how}" + (f":\n{said}" if said else ""))

    def _require_unfrozen(self, name: str) -> None:
        now_s = time.monotonic()
        if not _is_frozen(self.processes[name]):
            self._frozen_since_s.pop(name, None)
        elif now_s - self._frozen_since_s.setdefault(name, now_s) > _FROZEN_S:
            raise FaultError(f"{self._title(name)} is frozen")

    def _forget_who_was_frozen(self) -> None:
        self._frozen_since_s.clear()

    def _title(self, name: str) -> str:
        *others, last = (n for n, each in self.processes.items() if each is self.processes[name])
        if others:
            return f"the process of the {', '.join(others)} and {last} nodes"
        return f"the {name} node"

    def _error(self, name: str) -> QuakeError | None:
        text = _path(self._errors[name]).read_text("ascii")
        return _problems.from_json(text) if text else None


def _path(file: IO[bytes]) -> Path:
    """Of a file with no name, in this process and in a child that is passed it."""
    return Path(f"/proc/self/fd/{file.fileno()}")


def _is_frozen(process: subprocess.Popen[bytes]) -> bool:
    """Whether a signal has stopped it."""
    try:
        return bool(os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT))
    except ChildProcessError:  # it has just ended
        return False


class _Text(str):
    """Written in quotes, or ROS would read a rig named `1e3` as a number."""


yaml.SafeDumper.add_representer(
    _Text, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)


def _quoted(parameters: dict[str, object]) -> dict[str, object]:
    return {key: _Text(v) if isinstance(v, str) else v for key, v in parameters.items()}
