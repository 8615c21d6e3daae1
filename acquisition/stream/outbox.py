"""Holds a camera's entries, in order, until the line service has committed them."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

from acquisition.stream.messages import MAX_ENTRIES, MAX_HEADER_BYTES, Captured, Entry, Receipt, Report, Result, Trigger

RESEND_SECONDS = 1.0
MAX_HELD = 100_000  # entries, cores, findings and so on together; about 150 MB
_BYTES_A_WEIGHT = 1500
_MAX_UNCONFIRMED_ENTRIES = 16 * MAX_ENTRIES


def _weight(entry: Entry) -> int:
    if isinstance(entry, Captured):
        return 1 + len(entry.cores_px)
    weight = 1 + len(entry.findings) + sum(2 + len(crop.png) // _BYTES_A_WEIGHT for crop in entry.crops)
    return weight + (len(entry.unseen) + len(entry.inks) // 4 if isinstance(entry, Result) else 0)


def _for_one_report(entries: Iterable[Entry]) -> list[Entry]:
    taken, room = list[Entry](), MAX_HEADER_BYTES // 2 // _BYTES_A_WEIGHT
    for entry in islice(entries, MAX_ENTRIES):
        room -= _weight(entry)
        if taken and room < 0:
            break
        taken.append(entry)
    return taken


class Outbox:
    def __init__(self, camera: str, start: int, send: Callable[[Report], bool], max_held: int = MAX_HELD) -> None:
        self.dropped = 0
        self.acquiring = False
        self.trigger: Trigger | None = None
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
        if self._held > self._max_held // 2 and not isinstance(entry, Captured):  # pictures give way to records
            entry = entry.model_copy(update={"crops": []})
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
            entries = _for_one_report(islice(self._entries, self._sent, None))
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
            acquiring=self.acquiring,
            trigger=self.trigger,
        )

    def _release_oldest(self) -> None:
        self._held -= _weight(self._entries.popleft())
        self._oldest_sequence += 1
        self._sent = max(self._sent - 1, 0)
