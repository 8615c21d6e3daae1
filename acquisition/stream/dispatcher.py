"""A camera's custody of its patches: who has which, and the one result that each ends with."""

from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median

from acquisition.patch import Box, Lock, Patch, Place, Planes, nearest_lock
from acquisition.stream.messages import (
    MAX_CREDIT,
    Captured,
    Credit,
    Entry,
    Judgement,
    LateFindings,
    Leg,
    Offer,
    Result,
    Verdict,
)
from acquisition.stream.settings import StreamLimits

MAX_WORKERS_LOST = 3  # then the patch itself is taken to be what kills them
REST_SECONDS = 2.0  # a worker that fails answers at once, and would draw all patches away from the others
BACKLOG_SHARE = 0.6  # of the deadline. More work than that is an overload, which would outlast its cause
_WORKER_FAULTS = ("recipe_mismatch", "detector_error")
_REMEMBERED_FOR_LATE_FINDINGS = 4096


@dataclass(eq=False)
class _Job:
    number: int
    patch: Patch
    recipe: str
    due_at: float
    holders: set[bytes] = field(default_factory=set)
    workers_lost: int = 0


@dataclass
class _Worker:
    credit: int
    heard_at: float
    rests_until: float = 0.0
    sent_at: dict[_Job, float] = field(default_factory=dict)  # what it has not answered


def recipes_over(legs: Sequence[Leg], box: Box) -> set[str | None]:
    before = [leg for index, leg in enumerate(legs) if index == 0 or leg.from_px <= box.y]
    return {leg.recipe for leg in before[-1:] + [leg for leg in legs if box.y < leg.from_px < box.bottom]}


class Dispatcher:
    """Has no sockets and no clock: `send` reaches a worker, and `report` the line service."""

    def __init__(
        self,
        start: int,
        limits: StreamLimits,
        send: Callable[[Offer, Planes, bytes], bool],
        report: Callable[[Entry], None],
    ) -> None:
        self.legs: Sequence[Leg] = ()
        self.captured = 0
        self.resent = 0
        self.duplicates = 0
        self._start = start
        self._limits = limits
        self._send = send
        self._report = report
        self._jobs: OrderedDict[int, _Job] = OrderedDict()  # all that have no result, oldest first
        self._waiting: OrderedDict[int, _Job] = OrderedDict()  # never sent
        self._orphans: OrderedDict[int, _Job] = OrderedDict()  # their worker is gone
        self._given_up: OrderedDict[int, Place] = OrderedDict()  # a worker may still answer for these
        self._workers: dict[bytes, _Worker] = {}
        self._turnarounds_seconds: deque[float] = deque([0.0], maxlen=8 * MAX_CREDIT)
        self._locks: dict[int, tuple[Box, Lock]] = {}  # the latest in each column of patches
        self._locked_recipe = ""

    @property
    def pending(self) -> int:
        return len(self._jobs)

    @property
    def workers(self) -> int:
        return len(self._workers)

    def admit(self, patches: Sequence[Patch], taken_at: float, frame_y_px: float | None, now: float) -> None:
        self._shed_backlog(len(patches))
        numbers = self._announce([patch.place for patch in patches], taken_at, frame_y_px)
        for number, patch in zip(numbers, patches, strict=True):
            recipe, *others = recipes_over(self.legs, patch.place.box_px) or {None}
            if recipe is None or others:
                cause = "setup" if None in (recipe, *others) else "job_change"
                self._report(Result(number=number, place=patch.place, uninspected=cause, findings=[]))
            else:
                due_at = now + self._limits.deadline_seconds
                self._jobs[number] = self._waiting[number] = _Job(number, patch, recipe, due_at)

    def admit_void(self, places: Sequence[Place], cause: str, taken_at: float) -> None:
        for number, place in zip(self._announce(places, taken_at, None), places, strict=True):
            self._report(Result(number=number, place=place, uninspected=cause, findings=[]))

    def on_credit(self, peer: bytes, credit: Credit, now: float) -> None:
        worker = self._workers.setdefault(peer, _Worker(0, now))
        worker.credit, worker.heard_at = credit.patches, now

    def on_verdict(self, peer: bytes, verdict: Verdict, now: float) -> None:
        """The first answer counts, whoever gives it."""
        ours = verdict.start == self._start
        if ours and (job := self._jobs.get(verdict.number)):
            if peer in job.holders:
                if verdict.uninspected in _WORKER_FAULTS and self._pass_on(job, peer, now):
                    return
                self._turnarounds_seconds.append(now - self._workers[peer].sent_at[job])
            if verdict.lock:
                if job.recipe != self._locked_recipe:
                    self._locks, self._locked_recipe = {}, job.recipe
                self._locks[job.patch.place.box_px.x] = job.patch.place.box_px, verdict.lock
            self._settle(job, verdict)
        elif ours and verdict.findings and (place := self._given_up.pop(verdict.number, None)):
            self._report(LateFindings(place=place, findings=verdict.findings, crops=verdict.crops))
        else:
            self.duplicates += 1

    def step(self, now: float) -> None:
        for peer, worker in list(self._workers.items()):
            if now - worker.heard_at > self._limits.worker_silence_seconds:
                self._drop(peer)
        while self._jobs and (oldest := next(iter(self._jobs.values()))).due_at <= now:
            self._give_up(oldest, "deadline" if self._workers else "no_worker")
        while any([self._offer_one(peer, now) for peer in self._least_busy_first()]):  # noqa: C419  # a full round
            pass
        while len(self._waiting) + len(self._orphans) > self._limits.queue_patches:
            self._give_up(next(iter((self._waiting or self._orphans).values())), "queue_full")

    def abandon(self) -> None:
        for job in list(self._jobs.values()):
            self._give_up(job, "stopped")

    def _announce(self, places: Sequence[Place], taken_at: float, frame_y_px: float | None) -> range:
        numbers = range(self.captured, self.captured + len(places))
        if places:
            cores_px = [place.core_px for place in places]
            self._report(
                Captured(first_number=numbers.start, taken_at=taken_at, frame_y_px=frame_y_px, cores_px=cores_px)
            )
        self.captured = numbers.stop
        return numbers

    def _turnaround_seconds(self, latest: int) -> float:
        return median(islice(reversed(self._turnarounds_seconds), latest))

    def _shed_backlog(self, coming: int) -> None:
        """By Little's law. Three rounds of credit, so that one pause of a worker does not count as its pace."""
        credit = sum(worker.credit for worker in self._workers.values())
        if len(self._waiting) > coming and 0 < 3 * credit < len(self._turnarounds_seconds):
            seconds_a_patch = max(self._turnaround_seconds(3 * credit) / credit, 1e-6)
            room = BACKLOG_SHARE * self._limits.deadline_seconds / seconds_a_patch - coming - credit
            while len(self._waiting) > max(room, coming):
                self._give_up(next(iter(self._waiting.values())), "queue_full")

    def _least_busy_first(self) -> list[bytes]:
        return sorted(self._workers, key=lambda peer: len(self._workers[peer].sent_at))

    def _offer_one(self, peer: bytes, now: float) -> bool:
        worker = self._workers[peer]
        if now < worker.rests_until or len(worker.sent_at) >= worker.credit or not (job := self._choose(worker, now)):
            return False
        place, seconds_left = job.patch.place, job.due_at - now
        hint = nearest_lock(self._locks.values(), place.box_px) if job.recipe == self._locked_recipe else None
        offer = Offer(
            start=self._start,
            number=job.number,
            recipe=job.recipe,
            place=place,
            seconds_left=seconds_left,
            hint=hint,
        )
        if not self._send(offer, job.patch.planes, peer):
            self._drop(peer)
            return True  # its patches are free for the others
        if not self._waiting.pop(job.number, None):
            self._orphans.pop(job.number, None)
            self.resent += 1
        job.holders.add(peer)
        worker.sent_at[job] = now
        return True

    def _choose(self, worker: _Worker, now: float) -> _Job | None:
        # One orphan at a time, so that a patch that kills workers does not take the same neighbours with it again.
        if self._orphans and not any(job.workers_lost for job in worker.sent_at):
            return next(iter(self._orphans.values()))
        if self._waiting:
            # Under overload the oldest patch would always be finished just too late, and nothing be inspected.
            oldest = next(iter(self._waiting.values()))
            in_time = oldest.due_at - now > 1.5 * self._turnaround_seconds(15)
            return oldest if in_time else next(reversed(self._waiting.values()))
        if worker.sent_at:
            return None
        # An idle worker helps out one that has heartbeats but is slow, or stuck in a call.
        for other in self._workers.values():
            for job, sent_at in other.sent_at.items():
                if len(job.holders) == 1 and now - sent_at > job.due_at - now:
                    return job
        return None

    def _pass_on(self, job: _Job, peer: bytes, now: float) -> bool:
        """To another worker, if one is fit."""
        worker = self._workers[peer]
        if not any(other is not worker and other.rests_until <= now for other in self._workers.values()):
            return False
        worker.rests_until = now + REST_SECONDS
        del worker.sent_at[job]
        job.holders.remove(peer)
        if not job.holders:
            self._orphans[job.number] = job
        return True

    def _drop(self, peer: bytes) -> None:
        for job in self._workers.pop(peer).sent_at:
            job.holders.remove(peer)
            job.workers_lost += 1
            if job.holders:
                continue
            if job.workers_lost >= MAX_WORKERS_LOST:
                self._give_up(job, "worker_lost")
            else:
                self._orphans[job.number] = job

    def _give_up(self, job: _Job, cause: str) -> None:
        self._settle(job, Judgement(uninspected=cause, findings=[]))

    def _settle(self, job: _Job, judgement: Judgement) -> None:
        del self._jobs[job.number]
        self._orphans.pop(job.number, None)
        for peer in job.holders:
            del self._workers[peer].sent_at[job]
        was_sent = not self._waiting.pop(job.number, None)
        if judgement.uninspected and was_sent:
            self._given_up[job.number] = job.patch.place
            if len(self._given_up) > _REMEMBERED_FOR_LATE_FINDINGS:
                self._given_up.popitem(last=False)
        judged = {name: getattr(judgement, name) for name in Judgement.model_fields}
        self._report(Result(number=job.number, place=job.patch.place, recipe=job.recipe, **judged))
