"""What the line service tells the world."""

from typing import Annotated, Literal, Protocol

from pydantic import Field, TypeAdapter

from acquisition.models import Model
from acquisition.patch import Box, Ink, Kind
from inspector.line.grading import Severity

BoxMm = tuple[float, float, float, float]


def to_mm(box: Box, mm_per_px: float) -> BoxMm:
    x, y, width, height = (round(px * mm_per_px, 3) for px in box)
    return x, y, width, height


class _Event(Model):
    version: Literal[1] = 1
    start: int  # when the line service started, in microseconds; sequence numbers and ids begin again with it
    sequence: int
    time: float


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


Event = DefectEvent | UninspectedEvent | DensityEvent | StatusEvent
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


class Output(Protocol):
    def publish(self, event: Event) -> None:
        """Called in sequence, from the line service's only thread, so it must not wait."""

    def close(self) -> None: ...
