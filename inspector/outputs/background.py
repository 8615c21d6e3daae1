"""An asyncio server in a thread of its own, so that no client can hold up the line service."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager

from acquisition.stream.messages import Refusal
from inspector.outputs.events import StateEvent

SILENCE_SECONDS = 1.0  # the line service tells its state ten times as often

Refuse = Callable[[Refusal, str], None]


class Background:
    def __init__(self, serving: Callable[[], AbstractAsyncContextManager[object]]) -> None:
        """Returns once it serves, or raises what kept it from starting."""
        started: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(serving, started)), daemon=True)
        self._thread.start()
        started.result()

    def call(self, function: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(function)

    def close(self) -> None:
        self.call(self._closing.set)
        self._thread.join(5)

    async def _serve(self, serving: Callable[[], AbstractAsyncContextManager[object]], started: Future[None]) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with serving():
                started.set_result(None)
                await self._closing.wait()
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)


class LatestState:
    """If the line service hangs, its servers must not go on saying that all is well."""

    def __init__(self) -> None:
        self.beats = 0
        self._state: StateEvent | None = None
        self._told_at = 0.0

    def tell(self, state: StateEvent) -> None:
        self._state, self._told_at, self.beats = state, time.monotonic(), self.beats + 1

    def get(self) -> StateEvent | None:
        silent = time.monotonic() - self._told_at > SILENCE_SECONDS
        return self._state.silent() if self._state and silent else self._state


class _Complaints(logging.Handler):
    def __init__(self, refuse: Refuse) -> None:
        super().__init__(logging.ERROR)
        self._refuse = refuse

    def emit(self, record: logging.LogRecord) -> None:
        self._refuse("malformed", f"{record.name.partition('.')[0]}: {record.getMessage()}")


def count_complaints(library: str, refuse: Refuse) -> None:
    """The libraries tell of messages that they drop only in their logs, which a client could flood."""
    logger = logging.getLogger(library)
    logger.handlers, logger.propagate = [_Complaints(refuse)], False
