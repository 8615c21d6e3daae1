"""What became of each area of the web. Area is uninspected until a result says otherwise."""

from collections import Counter, OrderedDict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from acquisition.patch import Box, Unseen

# Cameras on one trigger start and end this far apart at most. Beyond it, the one behind has missed something.
LANE_SLACK_PX = 64

PatchId = tuple[int, int]  # the camera's start, and the patch's number
State = Literal["good", "defective", "uninspected"]


class Uninspected(NamedTuple):
    camera: str
    box_px: Box
    cause: str


class Settled(NamedTuple):
    """Each pixel of the web comes in one of these."""

    camera: str
    box_px: Box
    state: State
    cause: str = ""


class Pending(NamedTuple):
    core_px: Box
    fresh_px: list[Box]  # the parts of the core that nothing has answered for before
    taken_at: float
    front: int  # of its lane, before its capture
    frame_y_px: float | None = None

    @property
    def area_px(self) -> int:
        return _area(self.fresh_px)


@dataclass
class _Lane:
    left: int
    right: int
    captured_at: float
    captured_px: Box | None = None
    front: int | None = None  # every row before it is settled or pending
    pending: dict[PatchId, Pending] = field(default_factory=dict)
    open_captures: OrderedDict[int, int] = field(default_factory=OrderedDict)  # pending patches, by `front`

    def rows(self, top: int, bottom: int) -> Box:
        return Box(self.left, top, self.right - self.left, bottom - top)

    def open(self, patch_id: PatchId, pending: Pending) -> None:
        self.pending[patch_id] = pending
        self.open_captures[pending.front] = self.open_captures.get(pending.front, 0) + 1


@dataclass
class SavedLane:
    left: int
    right: int
    captured_px: Box | None
    front: int | None
    pending: list[tuple[PatchId, Pending]]


@dataclass
class SavedLedger:
    origin: int | None = None
    lanes: dict[str, SavedLane] = field(default_factory=dict)


def _area(boxes: Sequence[Box]) -> int:
    return sum(box.area for box in boxes)


class Ledger:
    """Holds totals and the pending patches; settled web takes no memory. Each area is counted once."""

    def __init__(self, lanes_px: Mapping[str, tuple[int, int]], silence_seconds: float) -> None:
        self.area_px: Counter[str] = Counter(good=0, defective=0, uninspected=0, pending=0)
        self.settled: list[Settled] = []  # for the caller to empty
        self._lanes = {camera: _Lane(left, right, captured_at=0.0) for camera, (left, right) in lanes_px.items()}
        self._silence_seconds = silence_seconds
        self._origin: int | None = None  # where the first capture of any camera began
        self._fronts: deque[tuple[float, int]] = deque()  # the furthest row, at recent times

    def saved(self) -> SavedLedger:
        lanes = {
            camera: SavedLane(lane.left, lane.right, lane.captured_px, lane.front, list(lane.pending.items()))
            for camera, lane in self._lanes.items()
        }
        return SavedLedger(self._origin, lanes)

    def restore(self, saved: SavedLedger) -> None:
        self._origin = saved.origin
        for camera, each in saved.lanes.items():
            lane = self._lanes[camera] = _Lane(each.left, each.right, 0.0, each.captured_px, each.front)
            for patch_id, pending in each.pending:
                lane.open(patch_id, pending)
                self.area_px["pending"] += pending.area_px

    def start_over(self, lanes_px: Mapping[str, tuple[int, int]]) -> None:
        """Forgets all positions. Nothing may be pending."""
        self._lanes = {camera: _Lane(left, right, captured_at=0.0) for camera, (left, right) in lanes_px.items()}
        self._origin = None
        self._fronts.clear()

    @property
    def lanes_px(self) -> dict[str, tuple[int, int]]:
        return {camera: (lane.left, lane.right) for camera, lane in self._lanes.items()}

    @property
    def front_px(self) -> int | None:
        """No lane has come further."""
        return None if self._origin is None else self._furthest()

    @property
    def patches_pending(self) -> int:
        return sum(len(lane.pending) for lane in self._lanes.values())

    @property
    def captured_px(self) -> dict[str, Box]:
        return {camera: lane.captured_px for camera, lane in self._lanes.items() if lane.captured_px}

    @property
    def cleared_px(self) -> int | None:
        """No lane has anything open before this row."""
        if self._origin is None:
            return None
        return min(next(iter(lane.open_captures), self._front(lane)) for lane in self._lanes.values())

    def reaches(self, box: Box) -> bool:
        return self._origin is not None and self._origin < box.bottom and box.y < self._furthest()

    def lagging(self, by_px: float, seconds: float, now: float) -> list[str]:
        """The cameras that have captured nothing for this long, while the others went on."""
        front_px = self.front_px or 0
        stale = {camera: lane for camera, lane in self._lanes.items() if now - lane.captured_at > seconds}
        return [camera for camera, lane in stale.items() if front_px - self._captured_until(lane) > by_px]

    def _captured_until(self, lane: _Lane) -> int:
        return lane.captured_px.bottom if lane.captured_px else self._origin or 0

    def pending(self, camera: str) -> list[PatchId]:
        return list(self._lanes[camera].pending)

    def peek(self, camera: str, patch_id: PatchId) -> Pending | None:
        return self._lanes[camera].pending.get(patch_id)

    def capture(
        self, camera: str, cores_px: Mapping[PatchId, Box], taken_at: float, now: float, frame_y_px: float | None = None
    ) -> list[Uninspected]:
        """Opens a capture's patches, by their ids. Gives what the camera skipped to get there."""
        lane = self._lanes[camera]
        top, bottom = min(core.y for core in cores_px.values()), max(core.bottom for core in cores_px.values())
        if self._origin is None:
            self._origin = top
        before: list[Uninspected] = []
        if lane.front is None and top < self._origin - LANE_SLACK_PX:  # this camera saw web before the others
            for other, each in self._lanes.items():
                before += self._write_off(
                    other, [] if each.front is None else [each.rows(top, self._origin)], "not_captured"
                )
            self._origin = top
        if lane.front is None:
            lane.front = top if top <= self._origin + LANE_SLACK_PX else self._origin
        front = lane.front
        uncovered = [lane.rows(front, bottom)] if bottom > front else []
        for patch_id, core in cores_px.items():
            if patch_id in lane.pending:
                continue
            fresh = [part for box in uncovered if (part := box.overlap(core))]
            uncovered = [side for box in uncovered for side in box.without(core)]
            lane.open(patch_id, Pending(core, fresh, taken_at, front, frame_y_px))
            self.area_px["pending"] += _area(fresh)
        lane.front, lane.captured_at = max(front, bottom), now
        lane.captured_px = lane.rows(top, bottom).union(lane.captured_px or lane.rows(top, bottom))
        return before + self._write_off(camera, uncovered, "not_captured")

    def settle(
        self, camera: str, patch_id: PatchId, state: State, cause: str = "", unseen: Sequence[Unseen] = ()
    ) -> Pending | None:
        """None if the patch is not pending. `unseen` are parts of its core that stay uninspected; none overlap."""
        lane = self._lanes[camera]
        if pending := lane.pending.pop(patch_id, None):
            self.area_px["pending"] -= pending.area_px
            rest = pending.fresh_px
            for part in unseen:
                for box in filter(None, map(part.box_px.overlap, rest)):
                    self._add(Settled(camera, box, "uninspected", part.cause))
                rest = [side for box in rest for side in box.without(part.box_px)]
            for box in rest:
                self._add(Settled(camera, box, state, cause))
            lane.open_captures[pending.front] -= 1
            if not lane.open_captures[pending.front]:
                del lane.open_captures[pending.front]
        return pending

    def watch(self, now: float) -> list[Uninspected]:
        """Gives the web that passed a silent camera, as far as the others were `silence_seconds` ago."""
        if self._origin is None:
            return []
        self._fronts.append((now, self._furthest()))
        horizon = None
        while now - self._fronts[0][0] > self._silence_seconds:
            _, horizon = self._fronts.popleft()
        if horizon is None:
            return []
        silent = [camera for camera, lane in self._lanes.items() if now - lane.captured_at > self._silence_seconds]
        return [gap for camera in silent for gap in self._catch_up(camera, horizon, "camera_silent")]

    def forgive_silence(self, now: float) -> None:
        for lane in self._lanes.values():
            lane.captured_at = now

    def close(self, cause: str = "stopped") -> list[Uninspected]:
        """Gives the web that some cameras saw before the stop, and others did not."""
        if self._origin is None:
            return []
        return self.skip_to(self._furthest(), cause)

    def skip_to(self, row: int, cause: str) -> list[Uninspected]:
        """Gives the web up to this row that no camera has captured."""
        return [gap for camera in self._lanes for gap in self._catch_up(camera, row, cause)]

    def _front(self, lane: _Lane) -> int:
        return (self._origin or 0) if lane.front is None else lane.front

    def _furthest(self) -> int:
        return max(map(self._front, self._lanes.values()))

    def _catch_up(self, camera: str, row: int, cause: str) -> list[Uninspected]:
        lane = self._lanes[camera]
        front = self._front(lane)
        if row - front <= LANE_SLACK_PX:
            return []
        lane.front = row
        return self._write_off(camera, [lane.rows(front, row)], cause)

    def _write_off(self, camera: str, boxes: list[Box], cause: str) -> list[Uninspected]:
        for box in boxes:
            self._add(Settled(camera, box, "uninspected", cause))
        return [Uninspected(camera, box, cause) for box in boxes]

    def _add(self, settled: Settled) -> None:
        self.area_px[settled.state] += settled.box_px.area
        self.settled.append(settled)
