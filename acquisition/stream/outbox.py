"""Holds a camera's entries, in order, until the line service has committed them."""

from collections import deque
from collections.abc import Callable
from itertools import islice

from acquisition.stream.messages import MAX_ENTRIES, Captured, Entry, Receipt, Report, Result

RESEND_SECONDS = 1.0
MAX_HELD = 100_000  # entries, cores and findings together; about 150 MB
_MAX_UNCONFIRMED_ENTRIES = 16 * MAX_ENTRIES


def _weight(entry: Entry) -> int:
    if isinstance(entry, Captured):
        return 1 + len(entry.cores_px)
    return 1 + len(entry.findings) + (len(entry.unseen) + len(entry.inks) // 4 if isinstance(entry, Result) else 0)


class Outbox:
    def __init__(self, camera: str, start: int, send: Callable[[Report], bool], max_held: int = MAX_HELD) -> None:
        self.dropped = 0
        self._camera = camera
        self._start = start
        self._send = send
        self._max_held = max_held
        self._entries: deque[Entry] = deque()
        self._held = 0
        self._oldest_sequence = 0
        self._sent = 0  # how many of the entries are on their way
        self._progress_at = 0.0

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, entry: Entry) -> None:
        """When full it drops the oldest entry. The line service sees the hole, and calls that web uninspected."""
        self._entries.append(entry)
        self._held += _weight(entry)
        while self._held > self._max_held:
            self._release_oldest()
            self.dropped += 1

    def on_receipt(self, receipt: Receipt, now: float) -> None:
        while receipt.start == self._start and self._entries and self._oldest_sequence < receipt.next_sequence:
            self._release_oldest()
            self._progress_at = now

    def heartbeat(self) -> None:
        self._send(self._report([]))

    def step(self, now: float) -> None:
        if not self._sent or now - self._progress_at > RESEND_SECONDS:
            self._sent, self._progress_at = 0, now
        while self._sent < min(len(self._entries), _MAX_UNCONFIRMED_ENTRIES):
            entries = list(islice(self._entries, self._sent, self._sent + MAX_ENTRIES))
            if not self._send(self._report(entries)):
                return
            self._sent += len(entries)

    def _report(self, entries: list[Entry]) -> Report:
        return Report(
            camera=self._camera,
            start=self._start,
            oldest_held=self._oldest_sequence,
            first_sequence=self._oldest_sequence + self._sent,
            entries=entries,
        )

    def _release_oldest(self) -> None:
        self._held -= _weight(self._entries.popleft())
        self._oldest_sequence += 1
        self._sent = max(self._sent - 1, 0)
