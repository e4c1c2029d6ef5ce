"""Modules that a release had in this package. Each old name imports the module that it became."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

_NEW_NAMES = {
    "bags.from_log": "quake_runs._bags.from_log",
    "bags.log": "quake_runs._bags.log",
    "bags.reading": "quake_runs._bags.reading",
    "bags.types": "quake_runs._bags.types",
    "bags.writing": "quake_runs._bags.writing",
    "console.access": "quake_console._access",
    "console.analysis": "quake_console._analysis",
    "console.desk": "quake_console._desk",
    "console.drawing": "quake_console._drawing",
    "console.library": "quake_console._library",
    "console.server": "quake_console._server",
    "console.serving": "quake_console._serving",
    "harness.comparison": "quake_runs._harness.comparison",
    "harness.recording": "quake_runs._harness.recording",
    "harness.validation": "quake_runs._harness.validation",
    "headless": "quake_runs.headless",
    "nodes.client": "quake_runs.nodes._client",
    "nodes.harness_sweep": "quake_runs.nodes.harness_sweep",
    "nodes.link": "quake_console.nodes._link",
    "nodes.markers": "quake_runs.nodes.markers",
    "nodes.recorder": "quake_runs.nodes.recorder",
    "nodes.replayer": "quake_runs.nodes.replayer",
    "output": "quake_runs._output",
    "processes": "quake_graph._processes",
    "report.harness_page": "quake_runs._harness.harness_page",
    "report.metrics": "quake_runs.metrics",
    "report.page": "quake_runs._report.page",
    "report.record_figure": "quake_runs._report.record_figure",
    "report.run_page": "quake_runs._report.run_page",
    "report.stewart_page": "quake_runs._studies.stewart_page",
    "report.tuning_pages": "quake_runs._report.tuning_pages",
    "report.workspace_page": "quake_runs._report.workspace_page",
    "run_folder": "quake_runs._run_folder",
    "stewart_paper": "quake_runs._studies.stewart_paper",
    "tuning": "quake_runs._tuning",
}
_MODULES = {f"quake_bringup.{old}": new for old, new in _NEW_NAMES.items()}
_EMPTIED_PACKAGES = {f"quake_bringup.{old}" for old in ("bags", "console", "harness", "report")}


class _OldNames:
    """A finder and a loader for Python's import system."""

    def find_spec(self: Any, name: str, *_: object) -> ModuleSpec | None:
        if name in _EMPTIED_PACKAGES:
            return ModuleSpec(name, None, is_package=True)
        if name not in _MODULES:
            return None
        return ModuleSpec(name, self, origin=_new_spec(name).origin)

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MODULES[module.__name__])

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        return _new_spec(name).loader.get_code(_MODULES[name])


def _new_spec(old_name: str) -> Any:
    return importlib.util.find_spec(_MODULES[old_name])


def install() -> None:
    sys.meta_path.insert(0, _OldNames())  # first, or a stale copy of a module would be found
