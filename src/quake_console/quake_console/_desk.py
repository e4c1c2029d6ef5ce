"""What the console does for its operator. Every request goes to the rig's own nodes to decide."""

import asyncio
import dataclasses
import multiprocessing
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from quake_console import _analysis
from quake_console._library import Library
from quake_control.plan import Request
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.options import RunOptions
from quake_graph._node_spec import NodeSpec
from quake_graph._processes import NodeProcesses

if TYPE_CHECKING:
    from quake_console.nodes._link import Link

_ANSWER_S, _RECORDER_S = 10.0, 60.0
_RECORDING_BYTES = 60_000  # more than a bag's headers
_POLL_S = 0.05


class Desk:
    """Methods raise `QuakeError`, whose text is for the operator."""

    def __init__(self, link: "Link", library: Library) -> None:
        self.link, self.library = link, library
        self.activity, self.runs_made = "", 0
        self._stops = 0
        self._scratch = tempfile.TemporaryDirectory(prefix="quake-console-")
        spawning = multiprocessing.get_context("spawn")
        self._worker = ProcessPoolExecutor(1, spawning, initializer=_analysis.begin)
        self._worker.submit(int)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._scratch.cleanup()

    async def preview(self, asked: object) -> dict[str, Any]:
        request, choice = self.library.request(asked)
        options = dataclasses.replace(self._options(), occupant=choice.occupant)
        return await self._analyse(_analysis.preview, request, options)

    async def trigger(self, service: str) -> None:
        self._stops += service == "stop"
        answer = await self._answer(self.link.trigger(service))
        if not answer.success:
            raise LimitError(answer.message)

    async def set_occupant(self, occupant: str) -> None:
        answer = (await self._answer(self.link.set_occupant(occupant))).results[0]
        if not answer.successful:
            raise LimitError(answer.reason)

    async def play(self, asked: object) -> str:
        """Record a run into a folder of its own, and say how it ended."""
        if self.activity:
            raise LimitError("a run is under way")
        request, _ = self.library.request(asked)
        options, folder, stops = self._options(), self.library.new_run(), self._stops
        settings = {"rig": options.rig, "hardware": options.hardware, "bag": str(folder / "bag")}
        recorder = NodeProcesses(
            [NodeSpec("quake_runs", "recorder", settings)], self.link.client.get_namespace()
        )
        self.activity, sent = "preparing", False
        try:
            recorder.__enter__()
            try:
                await self._wait_for_recording(recorder, folder)
                if stops != self._stops:
                    raise LimitError("stopped before it began")
                self.activity, sent = "playing", True
                said = await self._played(request)
            except (InputError, LimitError):
                sent = False
                raise
            finally:
                self.activity = "reporting"
                await asyncio.to_thread(recorder.__exit__)
                self.link.client.health.pop("recorder", None)
            await self._analyse(_analysis.finish_run, folder)
            return said
        finally:
            self.activity, self.runs_made = "", self.runs_made + 1
            if not sent:
                shutil.rmtree(folder)

    async def _played(self, request: Request) -> str:
        goal = await self._answer(self.link.send_goal(request))
        if not goal.accepted:
            raise LimitError("the player is busy with another motion")
        ending = asyncio.wrap_future(self.link.result(goal))
        while not ending.done():
            if not self.link.is_live:
                return "the rig has gone silent"
            await asyncio.sleep(_POLL_S)
        result = ending.result().result
        if result.code in (result.BAD_INPUT, result.REFUSED):
            raise LimitError(result.message.partition(": ros2 ")[0])
        return str(result.message)

    async def _wait_for_recording(self, recorder: NodeProcesses, folder: Path) -> None:
        bag = folder / "bag" / "bag.mcap"
        for _ in range(round(_RECORDER_S / _POLL_S)):
            if bag.exists() and bag.stat().st_size > _RECORDING_BYTES:
                return
            if recorder.first_ended():
                break
            await asyncio.sleep(_POLL_S)
        raise FaultError(f"the recording did not start. {recorder.last_words('recorder')}")

    def _options(self) -> RunOptions:
        """Of the running rig, as its supervisor describes it."""
        if not self.link.rig:
            raise InputError("no rig is running")
        text = yaml.safe_dump(self.link.rig.model_dump(mode="json"))
        path = Path(self._scratch.name) / f"{hash(text)}.yaml"
        if not path.exists():
            path.write_text(text, encoding="utf-8")
        theirs = self.link.about["options"]
        shared = {
            name: theirs[name] for name in ("hardware", "law", "drive_mode") if name in theirs
        }
        return RunOptions(rig=str(path), **shared)

    async def _analyse(self, job: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.wrap_future(self._worker.submit(job, *arguments))

    async def _answer(self, future: Future[Any]) -> Any:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), _ANSWER_S)
        except TimeoutError:
            raise FaultError(f"the rig did not answer within {_ANSWER_S:g} s") from None
