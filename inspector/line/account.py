"""The cameras' reports to the ledger: each entry once."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil, inf, log
from typing import Literal

from acquisition.patch import Box, Unseen, unseen_in_core
from acquisition.stream.messages import Captured, LateFindings, Report, Result
from inspector.config import LineConfig
from inspector.line.density import DensityTrend
from inspector.line.dirt import Dirt, Spot
from inspector.line.ledger import Ledger, PatchId, State, Uninspected
from inspector.line.lighting import under_a_weak_flash
from inspector.line.plan import Plan
from inspector.line.seams import Seams
from inspector.outputs.events import StatusEvent, to_mm

MAX_CAUSES = 32  # keeps the status and the metrics' labels bounded, whatever arrives
HEARD_SECONDS = 1.5
_STARTS_REMEMBERED = 8  # for each camera
_BEHIND_PX = 512  # a capture further back comes from a camera whose encoder was reset


# Of a capture's position with the earlier ones. "unwatched": no camera followed the encoder in between.
Continuity = Literal["kept", "unwatched", "reset"]


@dataclass
class Sender:
    """One start of one camera's process."""

    next_sequence: int
    misplaced: tuple[int, int] = (0, 0)  # the range of patches that it put on web which the camera had long passed
    in_place: bool = False  # whether its latest capture was none of those


@dataclass
class Camera:
    senders: dict[int, Sender] = field(default_factory=dict)  # the latest last
    dirt: list[Spot] = field(default_factory=list)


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
    """Has no sockets. `now` is a steady clock that starts at 0.

    `on_captured` hears of each capture's first row before it is entered.
    """

    def __init__(
        self, config: LineConfig, plan: Plan, cameras: dict[str, Camera], on_captured: Callable[[int, Continuity], None]
    ) -> None:
        self.mm_per_px = config.rig.um_per_px / 1000
        self.captured = Counter(dict.fromkeys(config.camera_names, 0))
        self.inspected = Counter(dict.fromkeys(config.camera_names, 0))
        self.uninspected: Counter[tuple[str, str]] = Counter()  # by camera and cause
        self.duplicates = 0
        self.distrust: str | None = None  # while set, no result counts, and this is the cause
        # For the caller to empty:
        self.recent_latencies_seconds: list[float] = []
        self.gaps: list[Uninspected] = []
        self.sightings: list[Result | LateFindings] = []
        self.density = DensityTrend(config)
        self._config, self._plan, self._cameras, self._on_captured = config, plan, cameras, on_captured
        self._lanes_px = {name: config.rig.lane_px(name) for name in config.camera_names}
        self.ledger = Ledger(self._lanes_px, config.camera_silence_seconds)
        for name in config.camera_names:
            cameras.setdefault(name, Camera())
        self._seams: dict[str, Seams] = {}
        self._heard_at: dict[str, float] = {}
        self._causes: set[str] = set()
        self._latencies = Latencies()
        self._first_capture_at: float | None = None
        self._last_inspected_at = 0.0

    def count_what_is_pending(self) -> None:
        """After the ledger was restored."""
        for camera in self.ledger.lanes_px:
            self.captured[camera] += len(self.ledger.pending(camera))

    def is_misplaced(self, report: Report) -> bool:
        sender = self._cameras[report.camera].senders.get(report.start)
        return sender is None or not sender.in_place

    def enter(self, report: Report, now: float) -> int:
        """Gives the sequence number that is due next. The camera may be told once all this is committed."""
        camera, senders = report.camera, self._cameras[report.camera].senders
        if report.start not in senders:
            self._give_up(camera, "camera_restarted")
        sender = senders[report.start] = senders.pop(report.start, Sender(report.oldest_held))
        if len(senders) > _STARTS_REMEMBERED:
            del senders[next(iter(senders))]
        self._heard_at[camera] = now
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
                elif isinstance(entry, Result):
                    self._settle(camera, report.start, entry)
                else:
                    self._sight(entry)
        return sender.next_sequence

    def watch(self, now: float) -> None:
        """Call a few times a second, to notice what does not arrive."""
        for camera in self._lanes_px:
            if now - self._heard_at.get(camera, 0) > self._config.camera_silence_seconds:
                self._give_up(camera, "camera_silent")
        self.gaps += self.ledger.watch(now)

    def forgive_silence(self, now: float) -> None:
        """After a time in which no entries were taken."""
        self._heard_at = dict.fromkeys(self._heard_at, now)
        self.ledger.forgive_silence(now)

    def close(self, cause: str = "stopped") -> None:
        for camera in self.ledger.lanes_px:
            self._give_up(camera, cause)
        self.gaps += self.ledger.close(cause)

    def start_over(self) -> None:
        """After `close`, for positions that have nothing to do with the earlier ones."""
        self.ledger.start_over(self._lanes_px)
        self.density.take()
        self._seams.clear()
        for camera in self._cameras.values():
            camera.dirt.clear()

    def status(self, defects: int, final: bool = False) -> StatusEvent:
        by_cause: Counter[str] = Counter()
        for (_, cause), patches in self.uninspected.items():
            by_cause[cause] += patches
        area_px, cleared_px = self.ledger.area_px, self.ledger.cleared_px
        seconds = self._last_inspected_at - (self._first_capture_at or inf)
        return StatusEvent(
            final=final,
            patches_captured=self.captured.total(),
            patches_inspected=self.inspected.total(),
            patches_uninspected=by_cause.total(),
            patches_uninspected_by_cause=by_cause,
            patches_pending=self.ledger.patches_pending,
            defects=defects,
            area_m2={state: px * (self.mm_per_px / 1000) ** 2 for state, px in area_px.items()},
            captured_mm={camera: to_mm(box, self.mm_per_px) for camera, box in self.ledger.captured_px.items()},
            cleared_mm=None if cleared_px is None else round(cleared_px * self.mm_per_px, 3),
            first_capture_at=self._first_capture_at,
            megapixels_per_second=(area_px["good"] + area_px["defective"]) / 1e6 / seconds if seconds > 0 else 0.0,
            latency_p99_seconds=self._latencies.quantile(0.99),
        )

    def _open(self, camera: str, start: int, captured: Captured, now: float) -> None:
        sender = self._cameras[camera].senders[start]
        passed, bottom = self.ledger.captured_px.get(camera), max(core.bottom for core in captured.cores_px)
        behind = passed is not None and bottom < passed.bottom - _BEHIND_PX
        watched = sender.in_place and not behind
        sender.in_place = False
        watched = watched or any(self._is_in_place(other, now) for other in self._lanes_px)
        # One camera alone has lost its position. Once all have, the encoder was reset.
        continuity: Continuity = "kept" if watched else "reset" if behind else "unwatched"
        self._on_captured(min(core.y for core in captured.cores_px), continuity)
        sender.in_place = not (behind and watched)
        if not sender.in_place:
            first, end = sender.misplaced
            sender.misplaced = first if end else captured.first_number, captured.first_number + len(captured.cores_px)
        self._first_capture_at = min(self._first_capture_at or captured.taken_at, captured.taken_at)
        self.captured[camera] += len(captured.cores_px)
        cores_px = {(start, number): core for number, core in enumerate(captured.cores_px, captured.first_number)}
        self.gaps += self.ledger.capture(camera, cores_px, captured.taken_at, now, captured.frame_y_px)

    def _is_in_place(self, camera: str, now: float) -> bool:
        senders = self._cameras[camera].senders
        return now - self._heard_at.get(camera, -inf) < HEARD_SECONDS and next(reversed(senders.values())).in_place

    def _believed(self, camera: str, patch_id: PatchId, entry: Result) -> Result:
        """The result, less what the camera or the worker could not know."""
        pending = self.ledger.peek(camera, patch_id)
        if entry.number in range(*self._cameras[camera].senders[patch_id[0]].misplaced):
            return entry.model_copy(update={"uninspected": "position_behind"})  # nobody knows where that web is
        if entry.recipe and (other := self._plan.other_than(entry.recipe, entry.place.box_px)):
            return entry.model_copy(update={"uninspected": other, "findings": []})
        if entry.uninspected:
            return entry
        if under_a_weak_flash(entry):
            return entry.model_copy(update={"uninspected": "weak_flash", "findings": []})
        if pending and pending.frame_y_px is not None:
            dirt = Dirt(self._cameras[camera].dirt, self._config.rig.capture_pitch_px)
            entry = dirt.cleaned(entry, pending.frame_y_px)
            seams = self._seams.setdefault(camera, Seams(self._config.rig.capture_pitch_px))
            if seams.jumps(entry, pending.frame_y_px):
                return entry.model_copy(update={"uninspected": "design_jump"})
        return entry.model_copy(update={"uninspected": self.distrust}) if self.distrust else entry

    def _settle(self, camera: str, start: int, entry: Result) -> None:
        entry = self._believed(camera, (start, entry.number), entry)
        self._sight(entry)
        state: State = "uninspected" if entry.uninspected else "defective" if entry.findings else "good"
        parts = [] if entry.uninspected else unseen_in_core(entry.unseen, entry.place.box_px, entry.place.core_px)
        unseen = [Unseen(box_px=part.box_px, cause=self._label(part.cause)) for part in parts]
        cause = self._label(entry.uninspected) if entry.uninspected else ""
        if (pending := self.ledger.settle(camera, (start, entry.number), state, cause, unseen)) is None:
            self.duplicates += 1  # it was given up, or its web was written off, and counted then
        elif cause:
            self._count_uninspected(camera, entry.place.core_px, cause)
        else:
            self._last_inspected_at = time.time()
            self._latencies.add(self._last_inspected_at - pending.taken_at)
            self.recent_latencies_seconds.append(self._last_inspected_at - pending.taken_at)
            self.inspected[camera] += 1
            self.gaps += [Uninspected(camera, part.box_px, part.cause) for part in unseen]
            self.density.add(camera, entry.place.core_px, entry.inks)

    def _sight(self, entry: Result | LateFindings) -> None:
        """However late, unless positions have started over. Its patch was given up then."""
        if entry.findings and self.ledger.reaches(entry.place.core_px):
            self.sightings.append(entry)

    def _give_up(self, camera: str, cause: str) -> None:
        for patch_id in self.ledger.pending(camera):
            if pending := self.ledger.settle(camera, patch_id, "uninspected", cause):
                self._count_uninspected(camera, pending.core_px, cause)

    def _count_uninspected(self, camera: str, core_px: Box, cause: str) -> None:
        self.uninspected[camera, cause] += 1
        self.gaps.append(Uninspected(camera, core_px, cause))

    def _label(self, cause: str) -> str:
        if len(self._causes) < MAX_CAUSES:
            self._causes.add(cause)
        return cause if cause in self._causes else "other"
