"""What the line service tells the world."""

from typing import Annotated, Literal, Protocol

from pydantic import Field, TypeAdapter

from acquisition.models import Model
from acquisition.patch import Box, Ink, Kind
from inspector.plant import Action, Severity

BoxMm = tuple[float, float, float, float]
# Their order gives the bits that controllers read, so new ones go last.
Fault = Literal[
    "starting",
    "stopped",
    "silent",
    "store",
    "camera_silent",
    "no_worker",
    "coverage",
    "blind",
    "encoder",
    "late",
    "overrun",
    "controller_silent",
    "not_latched",
]
Source = Literal["defect", "uninspected", "test"]
Priority = Literal["low", "medium", "high"]


def to_mm(box: Box, mm_per_px: float) -> BoxMm:
    x, y, width, height = (round(px * mm_per_px, 3) for px in box)
    return x, y, width, height


class _Event(Model):
    """`start`, `sequence` and `time` are filled in when it is published."""

    version: Literal[1] = 1
    start: int = 0  # when the line service started, in microseconds; sequence numbers begin again with it
    sequence: int = 0
    time: float = 0


class DefectEvent(_Event):
    """A defect opened, or changed. It replaces earlier events with its id."""

    type: Literal["defect"] = "defect"
    id: int
    opened: bool
    absorbed_ids: list[int]  # defects that turned out to be part of this one
    box_px: Box
    box_mm: BoxMm
    ink: Ink | None
    kind: Kind
    score: float
    contrast: float | None = None
    severity: Severity
    design_x_mm: float | None = None
    head: int | None = None
    nozzle: int | None = None
    recurs_mm: float | None = None
    roll: int = 0


class UninspectedEvent(_Event):
    type: Literal["uninspected"] = "uninspected"
    camera: str
    cause: str
    box_px: Box
    box_mm: BoxMm


class Strip(Model):
    camera: str
    box_mm: BoxMm
    change: dict[Ink, float]  # against the good prints, as a share of solid
    delta_e: float | None  # of the strip's mean colour, if the config names a profile
    register_mm: dict[Ink, tuple[float, float]] = Field(default_factory=dict)  # of the inks that the design shows there


class DensityEvent(_Event):
    """Each ink's density across the web, since the last such event."""

    type: Literal["density"] = "density"
    strips: list[Strip]


class StatusEvent(_Event):
    """The account since the line service started."""

    type: Literal["status"] = "status"
    final: bool
    patches_captured: int
    patches_inspected: int
    patches_uninspected: int
    patches_uninspected_by_cause: dict[str, int]
    patches_pending: int
    defects: int
    area_m2: dict[str, float]  # good, defective, uninspected and pending
    captured_mm: dict[str, BoxMm]  # each camera's lane, from its first capture to its furthest
    cleared_mm: float | None  # all web from the first capture to here has its result
    first_capture_at: float | None
    megapixels_per_second: float
    latency_p99_seconds: float | None


class ResultEvent(_Event):
    """A length of web that the controller should act on."""

    type: Literal["result"] = "result"
    id: int
    source: Source
    action: Action
    from_counts: int  # the controller's encoder count when the length reaches the marker
    to_counts: int
    box_mm: BoxMm
    late: bool
    watch_only: bool
    roll: int
    defect: int | None = None
    kind: Kind | None = None
    ink: Ink | None = None
    severity: Severity | None = None
    cause: str | None = None


class AlarmEvent(_Event):
    """It replaces earlier events with its id."""

    type: Literal["alarm"] = "alarm"
    id: int
    key: str
    priority: Priority
    text: str
    raised_at: float
    active: bool = True
    acknowledged: bool = False
    shelved_until: float | None = None
    count: int = 1
    defect: int | None = None  # the latest

    @property
    def closed(self) -> bool:
        return self.acknowledged and not self.active and self.shelved_until is None


class RollEvent(_Event):
    """A roll's first web has its result, or its last."""

    type: Literal["roll"] = "roll"
    id: int
    name: str
    ended: bool
    from_mm: float
    to_mm: float
    area_m2: dict[str, float]


class StateEvent(_Event):
    """All that a controller needs besides the results."""

    type: Literal["state"] = "state"
    state: Literal["Preoperational", "Operational", "Error", "Halted"]
    automatic_state: Literal["Initialized", "Ready", "ContinuousExecution"]
    ready: bool
    faults: list[Fault]
    stop_requested: bool
    watch_only: bool
    setup: bool
    latched: bool
    cleared_mm: float | None
    cleared_counts: int | None  # when the cleared position reaches the marker
    position_mm: float | None
    position_counts: int | None
    speed_mm_per_second: float
    roll: int
    roll_name: str
    job: int
    recipe: str
    next_job: int | None
    next_recipe: str | None
    next_job_ready: bool
    last_result: int
    unacknowledged_alarms: int
    command_number: int  # of the latest numbered command, and how it ended
    command_error: int

    def differs_from(self, other: "StateEvent") -> bool:
        """In more than what changes all the time."""
        moving = {"position_mm", "position_counts", "speed_mm_per_second"}
        return any(value != getattr(other, name) for name, value in self if name not in moving)

    def silent(self) -> "StateEvent":
        """What an output shows once it no longer hears from the line service's main loop."""
        return self.model_copy(update={"state": "Error", "ready": False, "faults": [*self.faults, "silent"]})


Event = DefectEvent | UninspectedEvent | DensityEvent | ResultEvent | AlarmEvent | RollEvent | StateEvent | StatusEvent
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


class Output(Protocol):
    def publish(self, event: Event) -> None:
        """Called in sequence, from the line service's only thread, so it must not wait."""

    def close(self) -> None: ...
