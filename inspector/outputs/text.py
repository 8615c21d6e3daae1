"""Events as lines for a person to read."""

from dataclasses import dataclass
from typing import TextIO

from inspector.outputs.events import DefectEvent, Event, StatusEvent, UninspectedEvent

# An uninspected span is printed once it has stopped growing, and at intervals while it has not.
_QUIET_SECONDS = 2.0
_LONGEST_SECONDS = 10.0


@dataclass
class _Span:
    first: UninspectedEvent
    top_px: int
    bottom_px: int
    grown_at: float


class TextOutput:
    def __init__(self, stream: TextIO, mm_per_px: float) -> None:
        self._stream = stream
        self._mm_per_px = mm_per_px
        self._spans: dict[tuple[str, str], _Span] = {}

    def publish(self, event: Event) -> None:
        if isinstance(event, DefectEvent):
            self._defect(event)
        elif isinstance(event, UninspectedEvent):
            self._uninspected(event)
        else:
            for key, span in list(self._spans.items()):
                quiet = event.time - span.grown_at > _QUIET_SECONDS
                if event.final or quiet or event.time - span.first.time > _LONGEST_SECONDS:
                    self._end_span(key)
            if event.final:
                self._account(event)

    def close(self) -> None:
        self._stream.flush()

    def _defect(self, event: DefectEvent) -> None:
        x, y, width, height = event.box_mm
        if event.opened:
            self._print(
                f"defect {event.id}: {event.kind}, ink {event.ink or '-'}, x {x:.2f} mm, y {y:.2f} mm, "
                f"{width:.2f} x {height:.2f} mm, score {event.score:.2f}"
            )
        if event.absorbed_ids:
            self._print(f"merged {', '.join(map(str, event.absorbed_ids))} into {event.id}")

    def _uninspected(self, event: UninspectedEvent) -> None:
        key, box = (event.camera, event.cause), event.box_px
        if (span := self._spans.get(key)) and (box.y > span.bottom_px or box.bottom < span.top_px):
            self._end_span(key)
        span = self._spans.setdefault(key, _Span(event, box.y, box.bottom, event.time))
        span.top_px, span.bottom_px = min(span.top_px, box.y), max(span.bottom_px, box.bottom)
        span.grown_at = event.time

    def _end_span(self, key: tuple[str, str]) -> None:
        span, (camera, cause) = self._spans.pop(key), key
        top, bottom = span.top_px * self._mm_per_px, span.bottom_px * self._mm_per_px
        self._print(f"uninspected: camera {camera}, y {top:.2f} to {bottom:.2f} mm, {cause}")

    def _account(self, status: StatusEvent) -> None:
        causes = ", ".join(f"{count} {cause}" for cause, count in sorted(status.patches_uninspected_by_cause.items()))
        self._print(
            f"patches: {status.patches_captured} captured, {status.patches_inspected} inspected, "
            f"{status.patches_uninspected} uninspected{f' ({causes})' if causes else ''}; defects: {status.defects}"
        )
        areas = ", ".join(f"{status.area_m2[state]:.6f} {state}" for state in ("good", "defective", "uninspected"))
        self._print(f"square metres: {areas}")
        if status.latency_p99_seconds is not None:
            self._print(
                f"speed: {status.megapixels_per_second:.2f} Mpx/s, p99 latency {status.latency_p99_seconds:.3f} s"
            )

    def _print(self, line: str) -> None:
        print(line, file=self._stream, flush=True)
