"""Pseudo-terminals and loopback sockets in one event loop, with replies that take wire time."""

import contextlib
import heapq
import itertools
import os
import select
import socket
import time
import tty
from collections.abc import Callable
from pathlib import Path

from quake_graph import wiring


class Loop:
    def __init__(self) -> None:
        self.readers: dict[int, Callable[[], None]] = {}
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def after(self, delay_s: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (time.monotonic() + delay_s, next(self._order), action))

    def every(self, period_s: float, action: Callable[[], None]) -> None:
        def again() -> None:
            self.after(period_s - time.monotonic() % period_s, again)
            action()

        self.after(0, again)

    def turn(self) -> None:
        wait_s = max(self._timers[0][0] - time.monotonic(), 0) if self._timers else 0.05
        for descriptor in select.select(list(self.readers), [], [], wait_s)[0]:
            if descriptor in self.readers:
                self.readers[descriptor]()
        now_s = time.monotonic()
        while self._timers and self._timers[0][0] <= now_s:
            heapq.heappop(self._timers)[2]()


class Wire:
    """One port of a rig file. A TCP port takes one client at a time."""

    def __init__(self, loop: Loop, folder: Path, port: str) -> None:
        self.loop, self.is_tcp = loop, port.startswith("tcp://")
        self.on_data: Callable[[bytes], None] = lambda _: None
        self.on_connect: Callable[[], None] = lambda: None
        self._place = wiring.place(folder, port)
        self._descriptors: list[int] = []
        self._line: int | None = None
        self.plug_in()

    def plug_in(self) -> None:
        self.unplug()
        if self.is_tcp:
            listener = socket.create_server(("127.0.0.1", 0))
            self._place.write_text(str(listener.getsockname()[1]))
            self._descriptors = [listener.detach()]
            self.loop.readers[self._descriptors[0]] = self._accept
        else:
            ours, theirs = os.openpty()
            tty.setraw(theirs)
            self._place.symlink_to(os.ttyname(theirs))
            self._descriptors = [theirs]
            self._attach(ours)

    def unplug(self) -> None:
        self._place.unlink(missing_ok=True)
        self._hang_up()
        for descriptor in self._descriptors:
            self.loop.readers.pop(descriptor, None)
            os.close(descriptor)
        self._descriptors = []

    def send(self, data: bytes) -> None:
        """As on a real line, what nobody reads is lost."""
        if self._line is not None:
            with contextlib.suppress(OSError):
                os.write(self._line, data)

    def _accept(self) -> None:
        with socket.socket(fileno=os.dup(self._descriptors[0])) as listener:
            client, _ = listener.accept()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._hang_up()
        self._attach(client.detach())
        self.on_connect()

    def _attach(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._line, self.loop.readers[descriptor] = descriptor, self._receive

    def _receive(self) -> None:
        assert self._line is not None
        try:
            data = os.read(self._line, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self.on_data(data)
        else:
            self._hang_up()

    def _hang_up(self) -> None:
        if self._line is not None:
            del self.loop.readers[self._line]
            os.close(self._line)
            self._line = None
