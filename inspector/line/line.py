"""One line's state: reports and commands in, batches for the store out. It has no sockets."""

import logging
import time
from math import inf

from acquisition.errors import InputError
from acquisition.patch import Box
from acquisition.stream.messages import Receipt, Report, Wanted
from inspector.config import FIRST_JOB, LineConfig
from inspector.line.account import HEARD_SECONDS, Account, Continuity
from inspector.line.alarms import Alarms, Condition
from inspector.line.defects import MERGE_BEHIND_PX, Defects
from inspector.line.health import Health
from inspector.line.jobs import Jobs
from inspector.line.ledger import Settled, Uninspected
from inspector.line.marks import Marks
from inspector.line.memory import Memory, read_memory
from inspector.line.motion import Motion
from inspector.line.plan import BEFORE_ALL, Job, Plan, Timeline
from inspector.line.rolls import RollBook
from inspector.line.stalls import Stalls
from inspector.outputs.events import DensityEvent, Fault, StatusEvent, UninspectedEvent, to_mm
from inspector.recipe.library import Library
from inspector.store.batch import AuditRow, Batch
from inspector.store.writer import Store

DENSITY_SECONDS = 5.0
RESTART_HEARTBEATS = 5  # a controller that is silent for so many may have restarted, with a new zero and no marks
RESTORED_BEHIND_PX = 4096  # of the cleared position: defects there can still grow after a restart

log = logging.getLogger(__name__)


class Line:
    """`now` is a steady clock that starts at 0. Nothing that it gives may be told before its batch is committed."""

    def __init__(self, config: LineConfig, store: Store) -> None:
        self.config, self.jobs, self.batch, self.now = config, Jobs(config), Batch(), 0.0
        self.mm_per_px, self.pitch_px = config.rig.um_per_px / 1000, config.rig.capture_pitch_px
        self.store, self._saved = store, store.state().get("line")
        first = self.jobs.read(FIRST_JOB)
        self.memory = memory = (
            read_memory(self._saved, config.store.path)
            if self._saved
            else Memory(Plan(Timeline([(BEFORE_ALL, first)])), config.rig.um_per_px)
        )
        self.plan = memory.plan
        self.account = Account(config, self.plan, memory.cameras, self._on_captured)
        self.ledger = self.account.ledger
        self.defects = Defects(config, self.plan, memory.last_defect)
        self.marks = Marks(config, memory.marks)
        self.alarms = Alarms(store.open_alarms(), memory.last_alarm)
        self._heartbeat_seconds = config.controller.heartbeat_seconds if config.controller else 2
        self.motion = Motion(config.rig, self._heartbeat_seconds)
        self.controller_heard_at = -inf
        self._rolls = RollBook(config.rig, self.plan, memory.rolls)
        self._health = Health(self.pitch_px)
        self._stalls = Stalls(self.motion, self.pitch_px, config.camera_silence_seconds)
        self._density_at = DENSITY_SECONDS
        self._go_on()
        self.committed()

    def audit(self, who: str, what: str, detail: str = "") -> None:
        self.batch.audit.append(AuditRow(time.time(), who, what, detail))

    def hear(self, report: Report) -> None:
        """What a report says of the camera itself. This needs no store."""
        self._stalls.hear(report.camera, report.acquiring, self.now)
        if report.trigger and not self.account.is_misplaced(report):
            self.motion.on_trigger(report.camera, report.trigger)

    def enter(self, report: Report) -> int:
        next_sequence = self.account.enter(report, self.now)
        self.hear(report)
        self.account.distrust = "encoder" if self.motion.slipping else None
        return next_sequence

    def receipt(self, start: int, next_sequence: int) -> Receipt:
        return Receipt(
            start=start,
            next_sequence=next_sequence,
            legs=self.plan.legs(),
            near_px=self.ledger.front_px,
            origins=self.memory.origins,
            last_alarm=self.alarms.last_id,
        )

    def wanted(self) -> Wanted:
        jobs = [*(job for _, job in self.plan.jobs.changes), *filter(None, [self.memory.next_job])]
        return Wanted(recipes=list(dict.fromkeys(job.recipe for job in jobs)))

    def watch(self) -> None:
        """Call a few times a second, to notice what does not arrive."""
        self.account.watch(self.now)
        self._watch_the_encoder()
        if self.now - max(self.controller_heard_at, 0) > RESTART_HEARTBEATS * self._heartbeat_seconds:
            self.marks.unlatch()
        self._digest()
        if self.now >= self._density_at:
            self._tell_density()
        self.alarms.hold(self._conditions(), self.now, self.batch)

    def close(self) -> None:
        self.account.close()
        self._digest()
        self._tell_density()
        self.audit("line", "stopped")

    def take_batch(self) -> Batch:
        """All that happened since the last call."""
        self._digest()
        memory, front_px = self.memory, self.ledger.front_px
        listening = self.now - self.controller_heard_at <= self._heartbeat_seconds
        if listening and front_px is not None and (position_px := self.motion.position_px(time.time())) is not None:
            self.batch.events += self.marks.catch_up(position_px, front_px, self.plan.rolls.at(front_px).id)
        memory.ledger, memory.last_alarm = self.ledger.saved(), self.alarms.last_id
        memory.last_defect = self.defects.merger.last_id
        if (saved := memory.saved()) != self._saved:
            self.batch.state["line"] = self._saved = saved
        self.batch.recipes, self.jobs.newly_read = self.jobs.newly_read, []
        batch, self.batch = self.batch, Batch()
        return batch

    def committed(self) -> None:
        self.committed_cleared_px, self.committed_result = self.ledger.cleared_px, self.marks.state.last_result
        self.committed_command = self.memory.command_number, self.memory.command_error

    def status(self, final: bool = False) -> StatusEvent:
        status = self.account.status(self.defects.count, final)
        return status.model_copy(update={"cleared_mm": self.to_mm(self.committed_cleared_px)})

    def to_mm(self, px: float | None) -> float | None:
        return None if px is None else round(px * self.mm_per_px, 3)

    @property
    def here_px(self) -> int:
        front_px = self.ledger.front_px
        return BEFORE_ALL if front_px is None else front_px

    def _go_on(self) -> None:
        """From where the store left off."""
        memory, lanes_px = self.memory, self.ledger.lanes_px
        self.audit("line", "started")
        self.plan.jobs.changes = [(y_px, self._as_it_is_now(job)) for y_px, job in self.plan.jobs.changes]
        try:
            memory.next_job = memory.next_job and self.jobs.read(memory.next_job.number)
        except InputError as error:
            log.warning("the prepared job is dropped: %s", error)
            memory.next_job = None
        self.ledger.start_over(
            {name: (lane.left, lane.right) for name, lane in memory.ledger.lanes.items()} or lanes_px
        )
        self.ledger.restore(memory.ledger)
        self.account.count_what_is_pending()
        if (self.ledger.lanes_px, memory.um_per_px) != (lanes_px, self.config.rig.um_per_px):
            self._start_over("the rig has changed", self.here_px)
            memory.um_per_px = self.config.rig.um_per_px
        if (cleared_px := self.ledger.cleared_px) is not None:
            from_px = cleared_px - round(1000 / self.mm_per_px)
            self.marks.recall(d.box_px for d in self.store.defects_reaching(self.plan.rolls.at(from_px).id, from_px))
            from_px = cleared_px - RESTORED_BEHIND_PX
            for defect in self.store.defects_reaching(self.plan.rolls.at(from_px).id, from_px):
                self.defects.merger.restore(defect, from_px)
                if action := self.store.latest_action(defect.id):
                    self.marks.restore(defect.id, defect.box_px, action)

    def _as_it_is_now(self, job: Job) -> Job:
        if job.number in Library(self.config).numbers:
            return self.jobs.read(job.number)
        log.warning("job %d is gone; job %d takes its place", job.number, FIRST_JOB)
        return self.jobs.read(FIRST_JOB)

    def _on_captured(self, top_px: int, continuity: Continuity) -> None:
        uncounted_px = self._stalls.uncounted_until_px(top_px)
        if continuity == "reset":
            self._start_over("the encoder was reset", top_px)
        elif uncounted_px is not None and self.ledger.front_px is not None:
            self.account.gaps += self.ledger.skip_to(uncounted_px, "encoder")
            self._start_over("the encoder lost counts", top_px)
        elif continuity == "unwatched":
            self.marks.unlatch()

    def _start_over(self, reason: str, new_px: int) -> None:
        """The roll's record ends, and another goes on under its name, with new positions."""
        self.account.close("encoder" if self._health.started else "stopped")
        self._digest()
        self._rolls.end(list(self.memory.rolls), self.batch)
        self.plan.start_over(self.here_px, new_px)
        self.memory.origins += 1
        for part in (self.account, self.defects, self.marks, self.motion, self._stalls, self._health):
            part.start_over()
        self.memory.print_faults.faults.clear()
        self.audit("line", "positions_restarted", reason)
        log.info("%s; roll %d goes on from there", reason, self.plan.rolls.at(BEFORE_ALL).id)

    def _watch_the_encoder(self) -> None:
        front_px = self.ledger.front_px
        if (overdue := self._stalls.watch(front_px, self.now)) and front_px is not None:
            self.account.gaps += self.ledger.skip_to(*overdue)
        if (true_px := self.motion.jumped_back_from_px(time.time())) is not None and self.motion.latest:
            self.motion.doubted.clear()
            self.account.gaps += self.ledger.skip_to(round(true_px + self.pitch_px), "encoder")
            self._start_over("the encoder jumped back", round(self.motion.latest.y_px))
        while self.motion.doubted:
            top_px, bottom_px = self.motion.doubted.pop()
            lanes = self.ledger.lanes_px.items()
            gaps = [Uninspected(c, Box(x, top_px, end - x, bottom_px - top_px), "encoder") for c, (x, end) in lanes]
            self._rolls.doubt([Settled(gap.camera, gap.box_px, "uninspected", gap.cause) for gap in gaps], self.batch)
            self.account.gaps += gaps
            self._digest()
            self.marks.unlatch()

    def _digest(self) -> None:
        """From the ledger's news to rolls, defects and results."""
        account, marks, batch, cleared_px = self.account, self.marks, self.batch, self.ledger.cleared_px
        if not (account.sightings or account.gaps or self.ledger.settled):
            return
        marks.marker_px = self._marker_px()
        for event in self.defects.add(account.sightings, cleared_px or 0, batch):
            ruling, results = marks.for_defect(event)
            batch.events += results
            self.memory.print_faults.note(event, ruling)
        for camera, whole, given in sorted(account.gaps, key=lambda gap: gap.box_px.y):
            for box, setup in self.plan.setups.over(whole):
                cause, box_mm = "setup" if setup else given, to_mm(box, self.mm_per_px)
                batch.events.append(UninspectedEvent(camera=camera, cause=cause, box_px=box, box_mm=box_mm))
                batch.events += marks.for_gap(camera, cause, box, self.plan.rolls.at(box.y).id)
                self._health.note_gap(camera, cause, box, self.now)
        if cleared_px is not None:
            self._rolls.enter(self.ledger.settled, cleared_px, batch)
            self.plan.forget(cleared_px - MERGE_BEHIND_PX, cleared_px - self.config.rig.frame_height_px)
        account.sightings, account.gaps, self.ledger.settled = [], [], []

    def _marker_px(self) -> float | None:
        if (controller := self.config.controller) is None:
            return None
        position_px = self.motion.position_px(time.time() + controller.reaction_seconds)
        return None if position_px is None else position_px - controller.marker_distance_mm / self.mm_per_px

    def _tell_density(self) -> None:
        self._density_at = self.now + DENSITY_SECONDS
        if strips := self.account.density.take():
            self.batch.events.append(DensityEvent(strips=strips))

    def _silent_cameras(self) -> list[str]:
        heard = self._stalls.acquiring(self.now) - set(self.ledger.lagging(3 * self.pitch_px, HEARD_SECONDS, self.now))
        return [camera for camera in self.config.camera_names if camera not in heard]

    def faults(self, *more: Fault) -> list[Fault]:
        controller, marks, latest = self.config.controller, self.marks, self.motion.latest
        cleared_px = self.committed_cleared_px
        behind_mm = (latest.y_px - cleared_px) * self.mm_per_px if latest and cleared_px is not None else 0
        checks: dict[Fault, object] = {
            "camera_silent": self._silent_cameras(),
            "no_worker": not self.jobs.holders(self.plan.jobs.at(self.here_px), self.now),
            "encoder": self.motion.slipping or self._stalls.encoder_is_dead,
            "late": marks.state.late or (controller and behind_mm > controller.marker_distance_mm),
            "overrun": marks.state.overrun,
            "controller_silent": controller and self.now - self.controller_heard_at > controller.heartbeat_seconds,
            "not_latched": not marks.latched,
        }
        return self._health.faults([*more, *(fault for fault, holds in checks.items() if holds)], self.now)

    def _conditions(self) -> list[Condition]:
        cleared_px, space = self.ledger.cleared_px, self.store.space
        conditions = self._health.conditions(self.faults(), self._silent_cameras(), cleared_px, self.now)
        conditions += self.memory.print_faults.conditions(self.to_mm(cleared_px))
        if self.plan.setups.at(self.here_px):
            conditions = []
        if (running := self.plan.jobs.at(self.here_px)).recipe in self.jobs.unchecked:
            text = (
                f"job {running.number} was taught with another calibration: run `inspector recheck`, or teach it again"
            )
            conditions.append(Condition("calibration", "medium", text))
        if space.low:
            conditions.append(Condition("disk", "medium", "the store's disk is full, so crops are dropped: free space"))
        if (job := self.memory.next_job) and (failure := self.jobs.failure(job, self.now)):
            conditions.append(Condition("recipe", "medium", f"a worker cannot load job {job.number}: {failure}"))
        return conditions
