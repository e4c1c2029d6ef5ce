"""What the console does for its operator. Every request goes to the rig's own nodes to decide."""

import asyncio
import contextlib
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quake_console import _analysis
from quake_console._library import Library
from quake_description.errors import FaultError, InputError, LimitError
from quake_description.options import RunOptions
from quake_runs import _sequence

if TYPE_CHECKING:  # the server can be imported with no ROS
    from quake_console.nodes._link import Link
    from quake_runs.nodes._remote import Connection

_ANSWER_S = 10.0


class Desk:
    """Methods raise `QuakeError`. It never arms a rig unless the operator asks for just that."""

    def __init__(self, link: "Link", library: Library) -> None:
        self.link, self.library = link, library
        self.activity, self.runs_made = "", 0
        self._stops = 0
        spawning = multiprocessing.get_context("spawn")
        self._worker = ProcessPoolExecutor(1, spawning, initializer=_analysis.begin)
        self._worker.submit(int)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    async def preview(self, asked: object) -> dict[str, Any]:
        request, choice = self.library.request(asked)
        options = self._options()._changed(occupant=choice.occupant)
        return await self._analyse(_analysis.preview, request, options)

    async def trigger(self, service: str) -> str:
        """Returns what the supervisor said after the rig's state: what it cannot see."""
        if service == "stop":
            self._stops += 1
        answer = await self._answer(self.link.trigger(service))
        if not answer.success:
            raise LimitError(answer.message)
        return answer.message.partition(". ")[2]

    async def set_occupant(self, occupant: str) -> None:
        answer = (await self._answer(self.link.set_occupant(occupant))).results[0]
        if not answer.successful:
            raise LimitError(answer.reason)

    async def play(self, asked: object) -> str:
        """Record a run into a folder of its own, and say how it ended."""
        from quake_runs.nodes._remote import RemoteTable

        if self.activity:
            raise LimitError("a run is under way")
        request, _ = self.library.request(asked)
        options, stops = self._options(), self._stops

        def stop_is_wanted(_: float) -> bool:
            return self._stops != stops

        self.activity = "preparing"
        try:
            planned = await self._analyse(_analysis.planned, request, options)
            table = RemoteTable(request, planned, partial(self._recording, options))
            with self.library._run_folder() as folder:
                info = await asyncio.to_thread(
                    _sequence.run, table, folder, stop_is_wanted, arm=False
                )
            info = await self._analyse(_analysis.report, folder, info)
            return info.message or f"played {info.source.name}"
        finally:
            self.activity = ""
            self.runs_made += 1

    @contextlib.contextmanager
    def _recording(self, options: RunOptions, bag: Path, _: object) -> Iterator["Connection"]:
        from quake_console.nodes import _recorder

        with _recorder.beside(self.link, options, bag) as connection:
            self.activity = "playing"
            try:
                yield connection
            finally:
                self.activity = "reporting"

    def _options(self) -> RunOptions:
        """Of the running rig, which already holds its model and today's load."""
        info, status = self.link._info, self.link.client.status
        if not info:
            raise InputError("no rig is running")
        theirs = info.options or RunOptions()
        return RunOptions._for_rig(
            info.rig,
            hardware=theirs.hardware,
            occupant=(status and status.occupant) or theirs.occupant,
            law=theirs.law,
            drive_mode=theirs.drive_mode,
            seed=theirs.seed,
            twin=theirs.twin,
        )

    async def _analyse(self, job: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.wrap_future(self._worker.submit(job, *arguments))

    async def _answer(self, future: Future[Any]) -> Any:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), _ANSWER_S)
        except TimeoutError:
            raise FaultError(f"the rig did not answer within {_ANSWER_S:g} s") from None
