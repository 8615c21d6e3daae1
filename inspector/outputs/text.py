"""Events as lines for a person to read."""

from dataclasses import dataclass
from logging import Formatter

from inspector.outputs.events import (
    AlarmEvent,
    DefectEvent,
    Event,
    RollEvent,
    StateEvent,
    StatusEvent,
    UninspectedEvent,
)
from inspector.outputs.printer import Printer

# An uninspected span is printed once it has stopped growing, and at intervals while it has not.
_QUIET_SECONDS = 2.0
_LONGEST_SECONDS = 10.0
_BRIDGED_PX = 4096  # under overload, inspected and uninspected patches alternate


@dataclass
class _Span:
    first: UninspectedEvent
    top_px: int
    bottom_px: int
    grown_at: float


class TextOutput:
    def __init__(self, file_descriptor: int, mm_per_px: float, formatter: Formatter | None = None) -> None:
        self._printer = Printer(file_descriptor, formatter)
        self._mm_per_px = mm_per_px
        self._spans: dict[tuple[str, str], _Span] = {}
        self._alarms: set[int] = set()  # that are active
        self._watch_only = self._stop_requested = False

    def publish(self, event: Event) -> None:
        if isinstance(event, DefectEvent):
            self._defect(event)
        elif isinstance(event, UninspectedEvent):
            self._uninspected(event)
        elif isinstance(event, AlarmEvent):
            self._alarm(event)
        elif isinstance(event, StateEvent):
            self._state(event)
        elif isinstance(event, RollEvent) and (event.name or event.ended):
            ending = f"ended after {(event.to_mm - event.from_mm) / 1000:.2f} m" if event.ended else "started"
            self._printer.print(f"roll {event.id}{f' ({event.name})' if event.name else ''} {ending}")
        elif isinstance(event, StatusEvent):
            for key, span in list(self._spans.items()):
                quiet = event.time - span.grown_at > _QUIET_SECONDS
                if event.final or quiet or event.time - span.first.time > _LONGEST_SECONDS:
                    self._end_span(key)
            if event.final and event.patches_captured:  # a failed start ends with its own line alone
                self._account(event)

    def close(self) -> None:
        self._printer.close()

    def _alarm(self, event: AlarmEvent) -> None:
        if event.active and event.id not in self._alarms and event.shelved_until is None:
            self._alarms.add(event.id)
            self._printer.print(f"alarm {event.id} ({event.priority}): {event.text}")
        elif not event.active:
            self._alarms.discard(event.id)

    def _state(self, event: StateEvent) -> None:
        if event.watch_only != self._watch_only:
            self._printer.print("WATCH ONLY: nothing is marked or stopped" if event.watch_only else "watch only is off")
        if event.stop_requested and not self._stop_requested:
            self._printer.print("STOP REQUESTED")
        self._watch_only, self._stop_requested = event.watch_only, event.stop_requested

    def _defect(self, event: DefectEvent) -> None:
        x, y, width, height = event.box_mm
        if event.opened:
            self._printer.print(
                f"defect {event.id}: {event.kind}, ink {event.ink or '-'}, x {x:.2f} mm, y {y:.2f} mm, "
                f"{width:.2f} x {height:.2f} mm, score {event.score:.2f}, {event.severity}"
                + (f", head {event.head}, nozzle {event.nozzle}" if event.head else "")
                + (f", recurs every {event.recurs_mm:g} mm" if event.recurs_mm else "")
                + (" (WATCH ONLY)" if self._watch_only else "")
            )
        if event.absorbed_ids:
            self._printer.print(f"merged {', '.join(map(str, event.absorbed_ids))} into {event.id}")

    def _uninspected(self, event: UninspectedEvent) -> None:
        key, box = (event.camera, event.cause), event.box_px
        if (span := self._spans.get(key)) and max(box.y - span.bottom_px, span.top_px - box.bottom) > _BRIDGED_PX:
            self._end_span(key)
        span = self._spans.setdefault(key, _Span(event, box.y, box.bottom, event.time))
        span.top_px, span.bottom_px = min(span.top_px, box.y), max(span.bottom_px, box.bottom)
        span.grown_at = event.time

    def _end_span(self, key: tuple[str, str]) -> None:
        span, (camera, cause) = self._spans.pop(key), key
        top, bottom = span.top_px * self._mm_per_px, span.bottom_px * self._mm_per_px
        self._printer.print(f"uninspected: camera {camera}, y {top:.2f} to {bottom:.2f} mm, {cause}")

    def _account(self, status: StatusEvent) -> None:
        causes = ", ".join(f"{count} {cause}" for cause, count in sorted(status.patches_uninspected_by_cause.items()))
        self._printer.print(
            f"patches: {status.patches_captured} captured, {status.patches_inspected} inspected, "
            f"{status.patches_uninspected} uninspected{f' ({causes})' if causes else ''}; defects: {status.defects}"
        )
        areas = ", ".join(f"{status.area_m2[state]:.6f} {state}" for state in ("good", "defective", "uninspected"))
        self._printer.print(f"square metres: {areas}")
        if status.latency_p99_seconds is not None:
            self._printer.print(
                f"speed: {status.megapixels_per_second:.2f} Mpx/s, p99 latency {status.latency_p99_seconds:.3f} s"
            )
