"""What long-running processes share: stopping on a signal, and logs that cannot flood."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Event

WARN_EVERY_SECONDS = 10.0


@contextmanager
def stop_on_signals() -> Iterator[Event]:
    """An event that SIGINT and SIGTERM set. Poll it with `is_set`: waiting takes a lock that the handler needs."""
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class RareWarnings:
    """Logs at most one line in `WARN_EVERY_SECONDS`, which says how many were left out."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._logged_at = -inf
        self._left_out = 0

    def warn(self, text: str) -> None:
        if time.monotonic() - self._logged_at < WARN_EVERY_SECONDS:
            self._left_out += 1
            return
        line = "".join(character if character.isprintable() else " " for character in text[:300])
        self._log.warning("%s%s", line, f" (and {self._left_out} more)" if self._left_out else "")
        self._logged_at, self._left_out = time.monotonic(), 0


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
