"""Each roll's share of the settled web."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from acquisition.settings import RigSettings
from inspector.line.ledger import Settled
from inspector.line.plan import Job, Plan
from inspector.outputs.events import RollEvent
from inspector.store.batch import Batch, GapRow, JobRow, RollRow

STATES = ("good", "defective", "uninspected")


@dataclass
class OpenRoll:
    name: str
    started_at: float
    top_px: int
    bottom_px: int
    mm_per_px: float
    width_px: int
    area_px: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATES, 0))
    jobs: list[tuple[int, Job]] = field(default_factory=list)

    def row(self, number: int, cleared_px: int, ended_at: float | None) -> RollRow:
        good, defective, uninspected = (self.area_px[state] * (self.mm_per_px / 1000) ** 2 for state in STATES)
        cleared_px = min(max(cleared_px, self.top_px), self.bottom_px)
        place = self.mm_per_px, self.width_px, self.top_px, cleared_px
        return RollRow(number, self.name, self.started_at, ended_at, *place, good, defective, uninspected)


def _event(row: RollRow) -> RollEvent:
    from_mm, to_mm = (round(px * row.mm_per_px, 3) for px in (row.top_px, row.cleared_px))
    area_m2 = {state: getattr(row, f"{state}_m2") for state in STATES}
    return RollEvent(id=row.id, name=row.name, ended=bool(row.ended_at), from_mm=from_mm, to_mm=to_mm, area_m2=area_m2)


class RollBook:
    def __init__(self, rig: RigSettings, plan: Plan, rolls: dict[int, OpenRoll]) -> None:
        self._rig, self._plan, self._rolls = rig, plan, rolls

    def enter(self, settled: Iterable[Settled], cleared_px: int, batch: Batch) -> None:
        """Also ends the rolls that lie behind the cleared position."""
        known, touched = set(self._rolls), set()
        for camera, whole, state, cause in settled:
            for box, (number, name) in self._plan.rolls.over(whole):
                if number not in self._rolls:
                    rig = self._rig
                    self._rolls[number] = OpenRoll(
                        name, time.time(), box.y, box.y, rig.um_per_px / 1000, rig.web_width_px
                    )
                roll = self._rolls[number]
                roll.top_px, roll.bottom_px = min(roll.top_px, box.y), max(roll.bottom_px, box.bottom)
                roll.area_px[state] += box.area
                touched.add(number)
                if state == "uninspected":
                    parts = self._plan.setups.over(box)
                    batch.gaps += [GapRow(number, camera, "setup" if setup else cause, part) for part, setup in parts]
        for number in sorted(touched):
            batch.rolls[number] = self._rolls[number].row(number, cleared_px, None)
            self._note_jobs(number, batch.rolls[number].cleared_px, batch)
            if number not in known:
                batch.events.append(_event(batch.rolls[number]))
        self.end([number for number in self._rolls if number < self._plan.rolls.at(cleared_px).id], batch)

    def doubt(self, settled: Iterable[Settled], batch: Batch) -> None:
        """Web that had passed as good turns out to be uninspected. A roll that has ended keeps its totals."""
        for camera, whole, _, cause in settled:
            for box, (number, _) in self._plan.rolls.over(whole):
                batch.gaps.append(GapRow(number, camera, cause, box))
                if roll := self._rolls.get(number):
                    moved_px = min(box.area, roll.area_px["good"])
                    roll.area_px["good"] -= moved_px
                    roll.area_px["uninspected"] += moved_px

    def end(self, numbers: Iterable[int], batch: Batch) -> None:
        for number in sorted(numbers):
            self._note_jobs(number, self._rolls[number].bottom_px, batch)
            roll = self._rolls.pop(number)
            batch.rolls[number] = roll.row(number, roll.bottom_px, time.time())
            batch.events.append(_event(batch.rolls[number]))

    def _note_jobs(self, number: int, until_px: int, batch: Batch) -> None:
        roll, jobs = self._rolls[number], self._plan.jobs
        noted_px = roll.jobs[-1][0] if roll.jobs else roll.top_px
        for y_px in [y for y, _ in jobs.changes if noted_px < y < until_px] if roll.jobs else [roll.top_px]:
            self._note(number, y_px, jobs.at(y_px), batch)
        if until_px > roll.jobs[-1][0]:  # a recipe that was taught anew has another hash after a restart
            self._note(number, until_px - 1, jobs.at(until_px - 1), batch)

    def _note(self, number: int, y_px: int, job: Job, batch: Batch) -> None:
        roll = self._rolls[number]
        if not roll.jobs or roll.jobs[-1][1] != job:
            roll.jobs = [(y_px, job)]
            batch.jobs.append(JobRow(number, y_px, *job))
