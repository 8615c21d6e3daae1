"""What one transaction writes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from acquisition.patch import Box
from acquisition.stream.messages import Evidence
from inspector.outputs.events import Event


class RollRow(NamedTuple):
    id: int
    name: str
    started_at: float
    ended_at: float | None
    mm_per_px: float
    width_px: int
    top_px: int
    cleared_px: int
    good_m2: float
    defective_m2: float
    uninspected_m2: float


class JobRow(NamedTuple):
    roll: int
    top_px: int
    job: int
    recipe: str


class GapRow(NamedTuple):
    roll: int
    camera: str
    cause: str
    box_px: Box


class CropRow(NamedTuple):
    defect: int
    box_px: Box  # on the web
    png: bytes
    recipe: str | None
    evidence: Evidence | None


class LabelRow(NamedTuple):
    defect: int
    label: str | None  # None takes it back
    note: str
    who: str
    time: float


class RecipeRow(NamedTuple):
    hash: str
    summary: str
    false_alarms: float | None
    min_size_mm: float | None
    visibility: str  # JSON


class AuditRow(NamedTuple):
    time: float
    who: str
    what: str
    detail: str = ""


@dataclass
class Batch:
    events: list[Event] = field(default_factory=list)
    rolls: dict[int, RollRow] = field(default_factory=dict)
    jobs: list[JobRow] = field(default_factory=list)
    roll_defects: list[tuple[int, int]] = field(default_factory=list)
    gaps: list[GapRow] = field(default_factory=list)
    crops: list[CropRow] = field(default_factory=list)
    labels: list[LabelRow] = field(default_factory=list)
    recipes: list[RecipeRow] = field(default_factory=list)
    audit: list[AuditRow] = field(default_factory=list)
    state: dict[str, bytes] = field(default_factory=dict)  # from which the line service goes on after a restart

    def __bool__(self) -> bool:
        return any(vars(self).values())
