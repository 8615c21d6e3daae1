"""What holds where along the web: the roll, the job, and whether it is set-up."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from acquisition.patch import Box
from acquisition.stream.messages import MAX_LEGS, MAX_POSITION_PX, Leg
from inspector.outputs.commands import CommandRefusedError

BEFORE_ALL = -MAX_POSITION_PX
MOST_CHANGES = MAX_LEGS // 2

Value = TypeVar("Value")


@dataclass
class Timeline(Generic[Value]):
    changes: list[tuple[int, Value]]  # from each row on. The first is from `BEFORE_ALL`

    def at(self, y_px: int) -> Value:
        return self.changes[bisect_right(self.changes, y_px, key=lambda change: change[0]) - 1][1]

    def over(self, box: Box) -> list[tuple[Box, Value]]:
        """The box, cut where the value changes."""
        if len(self.changes) == 1:
            return [(box, self.changes[0][1])]
        tops = [box.y, *(y for y, _ in self.changes if box.y < y < box.bottom)]
        cuts = zip(tops, [*tops[1:], box.bottom], strict=True)
        return [(Box(box.x, top, box.width, bottom - top), self.at(top)) for top, bottom in cuts]

    def change(self, y_px: int, value: Value) -> None:
        """It replaces what was planned from there on."""
        earlier = [change for change in self.changes if change[0] < y_px]
        if len(earlier) >= MOST_CHANGES:
            raise CommandRefusedError("busy", f"{MOST_CHANGES} such changes are planned already")
        self.changes = [*earlier, (y_px, value)]

    def forget(self, before_px: int) -> None:
        self.changes = [(BEFORE_ALL, self.at(before_px)), *(each for each in self.changes if each[0] > before_px)]

    def start_over(self, y_px: int, new_px: int) -> None:
        """The row that was `y_px` is now `new_px`."""
        planned = [(y - y_px + new_px, value) for y, value in self.changes if y > y_px]
        self.changes = [(BEFORE_ALL, self.at(y_px)), *planned]


class Job(NamedTuple):
    number: int
    recipe: str  # its hash


class RollLabel(NamedTuple):
    id: int
    name: str


@dataclass
class Plan:
    jobs: Timeline[Job]
    rolls: Timeline[RollLabel] = field(default_factory=lambda: Timeline([(BEFORE_ALL, RollLabel(1, ""))]))
    setups: Timeline[bool] = field(default_factory=lambda: Timeline([(BEFORE_ALL, False)]))
    last_roll: int = 1

    def legs(self) -> list[Leg]:
        rows = sorted({y for y, _ in self.jobs.changes} | {y for y, _ in self.setups.changes})
        return [Leg(from_px=y, recipe=None if self.setups.at(y) else self.jobs.at(y).recipe) for y in rows]

    def other_than(self, recipe: str, box: Box) -> str | None:
        """Why a verdict with this recipe does not count there, as when its camera heard of a change too late."""
        if any(setup for _, setup in self.setups.over(box)):
            return "setup"
        recipes = {job.recipe for _, job in self.jobs.over(box)}
        return "job_change" if len(recipes) > 1 else None if recipes == {recipe} else "recipe_mismatch"

    def start_roll(self, y_px: int, name: str) -> None:
        self.rolls.change(y_px, RollLabel(self.last_roll + 1, name))
        self.last_roll += 1

    def forget(self, rolls_before_px: int, before_px: int) -> None:
        """Late findings still need their roll, while workers should soon let go of a recipe."""
        self.rolls.forget(rolls_before_px)
        self.jobs.forget(before_px)
        self.setups.forget(before_px)

    def start_over(self, y_px: int, new_px: int) -> None:
        """Positions have a new origin. The roll goes on in a new record, and what was planned keeps its distance."""
        for timeline in (self.jobs, self.rolls, self.setups):
            timeline.start_over(y_px, new_px)
        numbered = enumerate(self.rolls.changes, self.last_roll + 1)
        self.rolls.changes = [(y, RollLabel(number, roll.name)) for number, (y, roll) in numbered]
        self.last_roll += len(self.rolls.changes)
