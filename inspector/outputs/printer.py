"""Printing that never waits, so that a paused terminal or a closed pipe cannot hold up the line."""

import logging
import os
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

MAX_WAITING_LINES = 10_000
_CLOSE_SECONDS = 2.0


class Printer:
    def __init__(self, file_descriptor: int, formatter: logging.Formatter | None = None) -> None:
        self._file_descriptor, self._formatter = file_descriptor, formatter or logging.Formatter()
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._left_out = 0
        self._thread = Thread(target=self._write, daemon=True)
        self._thread.start()

    def print(self, line: str) -> None:
        if self._lines.qsize() >= MAX_WAITING_LINES:
            self._left_out += 1
        else:
            self._own_up()
            self._lines.put(line)

    def close(self) -> None:
        self._own_up()
        self._lines.put(None)
        self._thread.join(_CLOSE_SECONDS)

    def _own_up(self) -> None:
        if self._left_out:
            self._lines.put(f"{self._left_out} lines were left out, because this output was not read")
            self._left_out = 0

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            record = logging.LogRecord("inspector.line", logging.INFO, "", 0, line, None, None)
            with suppress(OSError):  # the events and the metrics still tell
                os.write(self._file_descriptor, f"{self._formatter.format(record)}\n".encode())
