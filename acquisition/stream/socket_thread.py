"""Keeps sockets served while the main thread waits for a camera or runs a detector."""

import socket
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Full, Queue
from typing import Generic, Self, TypeVar

from acquisition.stream.channel import Network
from acquisition.stream.settings import HEARTBEAT_SECONDS

Item = TypeVar("Item")

_IDLE_SECONDS = 0.05
_HANDOVER_ITEMS = 8


class SocketThread(ABC, Generic[Item]):
    """Inside its `with` block, only this thread may touch the network's channels."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._items: Queue[Item] = Queue(_HANDOVER_ITEMS)
        self._closing = False

    def __enter__(self) -> Self:
        self._bell, self._bell_pull = socket.socketpair()
        self._executor = ThreadPoolExecutor(1, type(self).__name__)
        self._serving = self._executor.submit(self._serve)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._executor.shutdown()
        self._bell.close()
        self._bell_pull.close()
        self._serving.result()

    def check(self) -> None:
        """Raises the error that ended the thread, if one did."""
        if self._serving.done():
            self._serving.result()

    def _hand_over(self, item: Item) -> None:
        while True:
            self.check()
            with suppress(Full):
                self._items.put(item, timeout=HEARTBEAT_SECONDS)
                self._bell_pull.send(b"!")
                return

    def _serve(self) -> None:
        self._bell.setblocking(False)
        heartbeat_at = 0.0
        while True:
            self._network.wait(_IDLE_SECONDS, [self._bell.fileno()])
            with suppress(BlockingIOError):
                self._bell.recv(4096)
            closing, now = self._closing, time.monotonic()  # read first, so that no item is left behind
            items = [self._items.get() for _ in range(self._items.qsize())]
            if now >= heartbeat_at:
                self._heartbeat()
                heartbeat_at = now + HEARTBEAT_SECONDS
            self._step(items, now)
            if closing and self._finished(now):
                return

    @abstractmethod
    def _step(self, items: list[Item], now: float) -> None:
        """Take what the main thread handed over, and read and write the channels."""

    @abstractmethod
    def _heartbeat(self) -> None: ...

    def _finished(self, now: float) -> bool:
        """Asked after each step, once the `with` block has ended."""
        return True
