"""From defects and uninspected web to results for the controller, by the rules."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from acquisition.patch import Box, Kind
from inspector.config import LineConfig
from inspector.line.merging import WHOLE_PATCH_KINDS
from inspector.outputs.events import DefectEvent, ResultEvent, Source, to_mm
from inspector.plant import Action, Rule

LASTING_MM = 500
DEFAULT_RULES = (Rule(action="stop", kinds=["nozzle", "wrong_design"], min_length_mm=LASTING_MM), Rule(action="mark"))
LASTING_KINDS = ("nozzle", *WHOLE_PATCH_KINDS)
LEAD_MM = 100  # what keeps growing is marked this far ahead, so that it makes few results
PAUSE_MM = 1000  # a lasting fault that returns within this is the same, as where the design lacks the ink
SAME_NOZZLE_MM = 1.5
TEST_MARK_MM = 10
MOST_REMEMBERED = 2000


@dataclass
class Counter:
    """The controller's encoder count, against our position."""

    offset: float = 0
    counts_per_mm: float | None = None  # that the offset is for; None until it is latched


@dataclass
class Marked:
    """The rows that results have covered."""

    spans_px: list[tuple[int, int]]  # in order, and apart
    action: Action
    has_grown: bool = False

    def add(self, top: int, bottom: int) -> list[tuple[int, int]]:
        """Gives the parts that are new."""
        touched = [(start, end) for start, end in self.spans_px if start <= bottom and top <= end]
        edges = [top, *chain(*touched), bottom]
        self.spans_px = sorted([*(span for span in self.spans_px if span not in touched), (min(edges), max(edges))])
        return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


@dataclass
class Run:
    """A lasting fault, which may come as many defects."""

    id: int  # of its first defect
    kind: Kind
    ink: str | None
    x_mm: float
    top_px: int
    bottom_px: int


@dataclass
class MarksState:
    counter: Counter = field(default_factory=Counter)
    last_result: int = 0
    acknowledged: int = 0
    late: bool = False
    overrun: bool = False
    stop_requested: bool = False
    watch_only: bool = False
    protecting: bool = False  # whether the controller has had every mark for the web that is short of the marker
    runs: list[Run] = field(default_factory=list)


class Ruling(NamedTuple):
    action: Action
    run: Run | None


class Marks:
    def __init__(self, config: LineConfig, state: MarksState) -> None:
        self.state = state
        self.marker_px: float | None = None  # the row that the marker could just reach in time; the caller keeps it
        self._config, self._mm_per_px = config, config.rig.um_per_px / 1000
        controller = config.controller
        self._distance_mm = controller.marker_distance_mm if controller else 0
        own = controller.counts_per_mm if controller else None
        self._counts_per_mm = own or config.rig.encoder_counts_per_mm
        self._period = 2**32 if own or (controller and controller.latch) else 2 ** min(config.rig.encoder_bits, 32)
        self._capacity = controller.queue_results if controller and controller.modbus else None
        self._marked: dict[int | tuple[str, str], Marked] = {}  # by defect, or by camera and cause
        self._lanes_px = {name: config.rig.lane_px(name) for name in config.camera_names}
        self._lead_px = round(LEAD_MM / self._mm_per_px)
        self._recent_px: deque[int] = deque(maxlen=1000)  # where the latest defects opened
        if self._capacity is None:
            state.acknowledged, state.overrun = state.last_result, False
        if state.counter.counts_per_mm != self._counts_per_mm or not (controller and controller.latch):
            state.counter = Counter()

    @property
    def watch_only(self) -> bool:
        return self.state.watch_only or self._config.watch_only

    @property
    def latched(self) -> bool:
        return bool(self.state.counter.counts_per_mm) or not (self._config.controller and self._config.controller.latch)

    def counts(self, y_px: float, at_the_marker: bool = False) -> int:
        """The controller's, when this row passes the cameras' first row or the marker."""
        y_mm = y_px * self._mm_per_px + at_the_marker * self._distance_mm
        return round(y_mm * self._counts_per_mm + self.state.counter.offset) % self._period

    def row_px(self, counts: int, near_px: float) -> int:
        """The nearest of the rows that have this count."""
        ahead = (counts - self.counts(near_px) + self._period // 2) % self._period - self._period // 2
        return round(near_px + ahead / self._counts_per_mm / self._mm_per_px)

    def latch(self, counts: int, y_px: float) -> None:
        self.state.protecting &= self.latched and abs(self.row_px(counts, y_px) - y_px) <= self._lead_px
        self.state.counter = Counter(counts - y_px * self._mm_per_px * self._counts_per_mm, self._counts_per_mm)

    def unlatch(self) -> None:
        self.state.counter, self.state.protecting = Counter(), False

    def catch_up(self, position_px: float, front_px: int, roll: int) -> list[ResultEvent]:
        """Web that passed the cameras while it could not be marked is marked whole, from the marker on."""
        state, was_protecting = self.state, self.state.protecting
        state.protecting = self.latched and not (self.watch_only or state.overrun)
        if was_protecting or not (state.protecting and self._distance_mm):
            return []
        top = round(position_px - self._distance_mm / self._mm_per_px)
        box, self.marker_px = Box(0, top, self._config.rig.web_width_px, front_px + self._lead_px - top), None
        return [self._result(box, "mark", "uninspected", roll, {"cause": "unprotected"})]

    def start_over(self) -> None:
        """Positions have lost their meaning."""
        self.unlatch()
        self.state.runs = []
        self._marked.clear()
        self._recent_px.clear()

    def reset(self) -> None:
        self.state.late = self.state.overrun = self.state.stop_requested = False

    def acknowledge(self, result: int) -> None:
        self.state.acknowledged = min(max(self.state.acknowledged, result), self.state.last_result)

    def restore(self, defect: int, box: Box, action: Action) -> None:
        self._marked[defect] = Marked([(box.y, box.bottom)], action)

    def recall(self, defects: Iterable[Box]) -> None:
        """Those of the last metre, after a restart."""
        self._recent_px += (box.y for box in defects)

    def for_defect(self, event: DefectEvent) -> tuple[Ruling, list[ResultEvent]]:
        box, run = event.box_px, self._run(event)
        if event.opened:
            self._recent_px.append(box.y)
        length_mm = (run.bottom_px - run.top_px if run else box.height) * self._mm_per_px
        rules = chain(self._config.rules, DEFAULT_RULES)
        action = next(rule for rule in rules if not rule.causes and self._holds(rule, event, length_mm)).action
        for absorbed in filter(None, (self._marked.pop(number, None) for number in event.absorbed_ids)):
            if (own := self._marked.get(event.id)) and own.action == absorbed.action:
                for span in absorbed.spans_px:
                    own.add(*span)
        about = {"defect": event.id, "kind": event.kind, "ink": event.ink, "severity": event.severity}
        return Ruling(action, run), self._mark(event.id, box, action, "defect", event.roll, about)

    def for_gap(self, camera: str, cause: str, box: Box, roll: int) -> list[ResultEvent]:
        """Gaps that lie near each other are one span."""
        key, near = (camera, cause), self._marked.get((camera, cause))
        top, bottom = near.spans_px[0] if near else (box.y, box.bottom)
        if not (top - self._lead_px <= box.bottom and box.y <= bottom + self._lead_px):
            del self._marked[key]
            top, bottom = box.y, box.bottom
        length_mm = (box.bottom - min(box.y, top)) * self._mm_per_px
        top, bottom = min(box.y, bottom), max(box.bottom, top)  # so that it joins the span
        rules = (rule for rule in self._config.rules if cause in (rule.causes or ()))
        action: Action = next((rule.action for rule in rules if length_mm >= rule.min_length_mm), "mark")
        left, right = self._lanes_px.get(camera, (box.x, box.right))
        return self._mark(
            key, Box(left, top, right - left, bottom - top), action, "uninspected", roll, {"cause": cause}
        )

    def test_mark(self, y_px: int, roll: int) -> ResultEvent:
        box = Box(0, y_px, self._config.rig.web_width_px, round(TEST_MARK_MM / self._mm_per_px))
        return self._result(box, "mark", "test", roll, {})

    def _holds(self, rule: Rule, event: DefectEvent, length_mm: float) -> bool:
        return (
            (rule.kinds is None or event.kind in rule.kinds)
            and (rule.inks is None or event.ink in rule.inks)
            and (rule.severities is None or event.severity in rule.severities)
            and max(event.box_mm[2], length_mm) >= rule.min_size_mm
            and length_mm >= rule.min_length_mm
            and (rule.min_per_metre == 0 or self._in_the_last_metre(event.box_px.y) >= rule.min_per_metre)
        )

    def _in_the_last_metre(self, y_px: int) -> int:
        return sum(abs(y_px - other) * self._mm_per_px <= 1000 for other in self._recent_px)

    def _run(self, event: DefectEvent) -> Run | None:
        if event.kind not in LASTING_KINDS:
            return None
        box, pause_px = event.box_px, PAUSE_MM / self._mm_per_px
        x_mm = event.box_mm[0] + event.box_mm[2] / 2 if event.kind == "nozzle" else 0
        for run in self.state.runs:
            alike = (run.kind, run.ink) == (event.kind, event.ink) and abs(run.x_mm - x_mm) <= SAME_NOZZLE_MM
            if alike and box.y - pause_px <= run.bottom_px and run.top_px <= box.bottom + pause_px:
                run.x_mm, run.top_px, run.bottom_px = x_mm, min(run.top_px, box.y), max(run.bottom_px, box.bottom)
                return run
        run = Run(event.id, event.kind, event.ink, x_mm, box.y, box.bottom)
        lasting = [each for each in self.state.runs if each.bottom_px > box.bottom - 2 * pause_px]
        self.state.runs = [*lasting[-MOST_REMEMBERED:], run]
        return run

    def _mark(
        self, key: int | tuple[str, str], box: Box, action: Action, source: Source, roll: int, about: dict[str, Any]
    ) -> list[ResultEvent]:
        """Results for the rows of the box that no earlier one has covered."""
        marked = self._marked.pop(key, None)
        if marked is None or (marked.action != action and marked.action in ("record", "warn")):
            marked, parts = Marked([(box.y, box.bottom)], action), [(box.y, box.bottom)]
        else:
            grown = box.bottom > marked.spans_px[-1][1]
            parts = marked.add(box.y, box.bottom + self._lead_px * (grown and marked.has_grown))
            if not parts and action == "stop" and not (self.state.stop_requested or self.watch_only):
                parts = [(box.bottom - 1, box.bottom)]
            marked.action, marked.has_grown = action, marked.has_grown or grown
        self._marked[key] = marked
        if len(self._marked) > MOST_REMEMBERED:
            del self._marked[next(iter(self._marked))]
        boxes = [] if action == "record" else [Box(box.x, top, box.width, bottom - top) for top, bottom in parts]
        return [self._result(part, action, source, roll, about) for part in boxes]

    def _result(self, box: Box, action: Action, source: Source, roll: int, about: dict[str, Any]) -> ResultEvent:
        state = self.state
        action = "warn" if self.watch_only else action
        state.stop_requested |= action == "stop"
        action = action if self.latched else "warn"  # its counts would put the mark anywhere
        late = self.marker_px is not None and box.y < self.marker_px
        state.last_result += 1
        state.late |= late and action != "warn"
        if self._capacity is None:
            state.acknowledged = state.last_result
        elif state.last_result - state.acknowledged > self._capacity:
            state.overrun, state.protecting, state.acknowledged = True, False, state.last_result - self._capacity
        return ResultEvent(
            id=state.last_result,
            source=source,
            action=action,
            from_counts=self.counts(box.y, at_the_marker=True),
            to_counts=self.counts(box.bottom, at_the_marker=True),
            box_mm=to_mm(box, self._mm_per_px),
            late=late,
            watch_only=self.watch_only,
            roll=roll,
            **about,
        )
