"""The cameras' reports to the line's events: each entry once, coverage and findings together."""

import time
from collections import Counter, OrderedDict
from dataclasses import dataclass
from itertools import count
from math import ceil, log
from typing import Any

from acquisition.patch import Box, Finding, unseen_in_core
from acquisition.stream.messages import Captured, LateFindings, Receipt, Report, Result
from inspector.config import LineConfig
from inspector.line.density import DensityTrend
from inspector.line.grading import Recurrence, severity
from inspector.line.ledger import Ledger, State, Uninspected
from inspector.line.merging import Merger
from inspector.outputs.events import DefectEvent, DensityEvent, Event, StatusEvent, UninspectedEvent, to_mm

DENSITY_SECONDS = 5.0
MAX_CAUSES = 32  # keeps the status and the metrics' labels bounded, whatever arrives
_STARTS_REMEMBERED = 8  # for each camera
# Defects stay open this far behind the cleared position, for late findings to join.
_MERGE_BEHIND_PX = 32_768
_BEHIND_PX = 512  # a capture further back comes from a camera that restarted after its encoder wrapped or was reset
_MAX_MERGE_CELLS = 200_000  # about 200 MB


@dataclass
class _Sender:
    """One start of one camera's process."""

    next_sequence: int
    heard_at: float
    first_number: int | None = None  # the first patch that it announced to this line service
    misplaced: range = range(0)  # patches that it put on web which the camera had long passed


class Latencies:
    """A whole run's quantiles in bounded memory, rounded up by at most 1 %."""

    _STEP = 1.01

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        self._counts[ceil(log(max(seconds, 1e-4), self._STEP))] += 1

    def quantile(self, share: float) -> float | None:
        left = share * self._counts.total()
        for bucket in sorted(self._counts):
            left -= self._counts[bucket]
            if left <= 0:
                return self._STEP**bucket
        return None


class Account:
    """Has no sockets. `now` is any steady clock, in seconds."""

    def __init__(self, config: LineConfig) -> None:
        self.mm_per_px = config.rig.um_per_px / 1000
        self.captured = Counter(dict.fromkeys(config.camera_names, 0))
        self.inspected = Counter(dict.fromkeys(config.camera_names, 0))
        self.uninspected: Counter[tuple[str, str]] = Counter()  # by camera and cause
        self.duplicates = 0
        self.recent_latencies_seconds: list[float] = []  # for the caller to empty
        self._silence_seconds = config.camera_silence_seconds
        self._ledger = Ledger({name: config.rig.lane_px(name) for name in config.camera_names}, self._silence_seconds)
        self._merger = Merger()
        self._heads, self._recurrence = config.heads, Recurrence(self.mm_per_px)
        self._density, self._density_at, self._density_due = DensityTrend(config), DENSITY_SECONDS, False
        self._senders = {name: OrderedDict[int, _Sender]() for name in config.camera_names}
        self._start = time.time_ns() // 1000
        self._sequence = count()
        self._causes: set[str] = set()
        self._defects = 0
        self._latencies = Latencies()
        self._first_capture_at: float | None = None
        self._last_inspected_at = 0.0
        self._gaps: list[Uninspected] = []
        self._findings: list[tuple[Box, Finding]] = []

    def enter(self, report: Report, now: float) -> Receipt:
        """The receipt may be sent once `take_events` has been committed."""
        camera, senders = report.camera, self._senders[report.camera]
        if report.start not in senders:
            self._give_up(camera, "camera_restarted")
            senders[report.start] = _Sender(report.oldest_held, now)
            if len(senders) > _STARTS_REMEMBERED:
                senders.popitem(last=False)
        senders.move_to_end(report.start)
        sender = senders[report.start]
        sender.heard_at = now
        if report.oldest_held > sender.next_sequence:  # its outbox overflowed
            self._give_up(camera, "report_lost")
            sender.next_sequence = report.oldest_held
        seen = sender.next_sequence - report.first_sequence
        if seen >= 0:  # else an earlier report is missing, and the camera will send both again
            self.duplicates += min(seen, len(report.entries))
            for entry in report.entries[seen:]:
                sender.next_sequence += 1
                if isinstance(entry, Captured):
                    self._open(camera, report.start, entry, now)
                else:
                    self._settle(camera, report.start, entry)
        return Receipt(start=report.start, next_sequence=sender.next_sequence)

    def watch(self, now: float) -> None:
        """Call a few times a second, to notice what does not arrive."""
        for camera, senders in self._senders.items():
            if all(now - sender.heard_at > self._silence_seconds for sender in senders.values()):
                self._give_up(camera, "camera_silent")
        self._gaps += self._ledger.watch(now)
        if now >= self._density_at:
            self._density_at, self._density_due = now + DENSITY_SECONDS, True

    def close(self) -> None:
        for camera in self._senders:
            self._give_up(camera, "stopped")
        self._gaps += self._ledger.close()
        self._density_due = True

    def take_events(self) -> list[Event]:
        """What happened since the last call. Call it before `status`, which tells what is cleared."""
        events: list[Event] = []
        for defect, opened, absorbed_ids in self._merger.add(self._findings):
            self._defects += opened - len(absorbed_ids)
            nozzle = self._heads.nozzle(defect.design_x_mm) if self._heads and defect.design_x_mm is not None else None
            events.append(
                DefectEvent(
                    **self._stamp(),
                    **vars(defect),
                    box_mm=to_mm(defect.box_px, self.mm_per_px),
                    opened=opened,
                    absorbed_ids=absorbed_ids,
                    severity=severity(defect, self.mm_per_px),
                    head=nozzle.head if nozzle else None,
                    nozzle=nozzle.number if nozzle else None,
                    recurs_mm=self._recurrence.distance_mm(defect, opened),
                )
            )
        for camera, box, cause in self._gaps:
            box_mm = to_mm(box, self.mm_per_px)
            events.append(UninspectedEvent(**self._stamp(), camera=camera, cause=cause, box_px=box, box_mm=box_mm))
        if self._density_due and (strips := self._density.take()):
            events.append(DensityEvent(**self._stamp(), strips=strips))
        if self._findings:
            self._merger.forget((self._ledger.cleared_px or 0) - _MERGE_BEHIND_PX, _MAX_MERGE_CELLS)
        self._findings, self._gaps, self._density_due = [], [], False
        return events

    def status(self, final: bool = False) -> StatusEvent:
        by_cause: Counter[str] = Counter()
        for (_, cause), patches in self.uninspected.items():
            by_cause[cause] += patches
        area_px, cleared_px = self._ledger.area_px, self._ledger.cleared_px
        seconds = self._last_inspected_at - (self._first_capture_at or 0)
        return StatusEvent(
            **self._stamp(),
            final=final,
            patches_captured=self.captured.total(),
            patches_inspected=self.inspected.total(),
            patches_uninspected=by_cause.total(),
            patches_uninspected_by_cause=by_cause,
            patches_pending=self._ledger.patches_pending,
            defects=self._defects,
            area_m2={state: px * (self.mm_per_px / 1000) ** 2 for state, px in area_px.items()},
            captured_mm={camera: to_mm(box, self.mm_per_px) for camera, box in self._ledger.captured_px.items()},
            cleared_mm=None if cleared_px is None else round(cleared_px * self.mm_per_px, 3),
            first_capture_at=self._first_capture_at,
            megapixels_per_second=(area_px["good"] + area_px["defective"]) / 1e6 / seconds if seconds > 0 else 0.0,
            latency_p99_seconds=self._latencies.quantile(0.99),
        )

    def _open(self, camera: str, start: int, captured: Captured, now: float) -> None:
        sender = self._senders[camera][start]
        if sender.first_number is None:
            sender.first_number = captured.first_number
        passed = self._ledger.captured_px.get(camera)
        if passed and max(core.bottom for core in captured.cores_px) < passed.bottom - _BEHIND_PX:
            first = sender.misplaced.start if sender.misplaced else captured.first_number
            sender.misplaced = range(first, captured.first_number + len(captured.cores_px))
        self._first_capture_at = min(self._first_capture_at or captured.taken_at, captured.taken_at)
        self.captured[camera] += len(captured.cores_px)
        cores_px = {(start, number): core for number, core in enumerate(captured.cores_px, captured.first_number)}
        self._gaps += self._ledger.capture(camera, cores_px, captured.taken_at, now)

    def _settle(self, camera: str, start: int, entry: Result | LateFindings) -> None:
        self._findings += [(entry.place.box_px, finding) for finding in entry.findings]  # however late they are
        if isinstance(entry, LateFindings):
            return
        if entry.number in self._senders[camera][start].misplaced:  # nobody knows where that web really is
            entry = entry.model_copy(update={"uninspected": "position_behind"})
        state: State = "uninspected" if entry.uninspected else "defective" if entry.findings else "good"
        first_number = self._senders[camera][start].first_number
        unseen = unseen_in_core(entry.unseen, entry.place.box_px, entry.place.core_px)
        if pending := self._ledger.settle(camera, (start, entry.number), state, [part.box_px for part in unseen]):
            if not entry.uninspected:
                self._last_inspected_at = time.time()
                self._latencies.add(self._last_inspected_at - pending.taken_at)
                self.recent_latencies_seconds.append(self._last_inspected_at - pending.taken_at)
        elif first_number is None or entry.number < first_number:
            self.captured[camera] += 1  # it was announced to the line service that ran before this one
        else:
            self.duplicates += 1  # it was given up, and counted then
            return
        if entry.uninspected:
            self._count_uninspected(camera, entry.place.core_px, entry.uninspected)
        else:
            self.inspected[camera] += 1
            self._gaps += [Uninspected(camera, part.box_px, self._label(part.cause)) for part in unseen]
            self._density.add(camera, entry.place.core_px, entry.inks)

    def _give_up(self, camera: str, cause: str) -> None:
        for patch_id in self._ledger.pending(camera):
            if pending := self._ledger.settle(camera, patch_id, "uninspected"):
                self._count_uninspected(camera, pending.core_px, cause)

    def _count_uninspected(self, camera: str, core_px: Box, cause: str) -> None:
        self.uninspected[camera, self._label(cause)] += 1
        self._gaps.append(Uninspected(camera, core_px, self._label(cause)))

    def _label(self, cause: str) -> str:
        if len(self._causes) < MAX_CAUSES:
            self._causes.add(cause)
        return cause if cause in self._causes else "other"

    def _stamp(self) -> dict[str, Any]:
        return {"start": self._start, "sequence": next(self._sequence), "time": time.time()}
