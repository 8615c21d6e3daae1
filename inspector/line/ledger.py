"""What became of each area of the web. Area is uninspected until a result says otherwise."""

from collections import Counter, OrderedDict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from acquisition.patch import Box

# Cameras on one trigger start and end this far apart at most. Beyond it, the one behind has missed something.
LANE_SLACK_PX = 64

PatchId = tuple[int, int]  # the camera's start, and the patch's number
State = Literal["good", "defective", "uninspected"]


class Uninspected(NamedTuple):
    camera: str
    box_px: Box
    cause: str


class Pending(NamedTuple):
    core_px: Box
    area_px: int  # the part of the core that nothing has answered for before
    taken_at: float
    front: int  # of its lane, before its capture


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


def _area(boxes: Sequence[Box]) -> int:
    return sum(box.area for box in boxes)


class Ledger:
    """Holds totals and the pending patches; settled web takes no memory. Each area is counted once."""

    def __init__(self, lanes_px: Mapping[str, tuple[int, int]], silence_seconds: float) -> None:
        self.area_px: Counter[str] = Counter(good=0, defective=0, uninspected=0, pending=0)
        self._lanes = {camera: _Lane(left, right, captured_at=0.0) for camera, (left, right) in lanes_px.items()}
        self._silence_seconds = silence_seconds
        self._origin: int | None = None  # where the first capture of any camera began
        self._fronts: deque[tuple[float, int]] = deque()  # the furthest row, at recent times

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

    def pending(self, camera: str) -> list[PatchId]:
        return list(self._lanes[camera].pending)

    def capture(self, camera: str, cores_px: Mapping[PatchId, Box], taken_at: float, now: float) -> list[Uninspected]:
        """Opens a capture's patches, by their ids. Gives what the camera skipped to get there."""
        lane = self._lanes[camera]
        top, bottom = min(core.y for core in cores_px.values()), max(core.bottom for core in cores_px.values())
        if self._origin is None:
            self._origin = top
        if lane.front is None:
            lane.front = top if top <= self._origin + LANE_SLACK_PX else self._origin
        front = lane.front
        uncovered = [lane.rows(front, bottom)] if bottom > front else []
        for patch_id, core in cores_px.items():
            if patch_id in lane.pending:
                continue
            before = _area(uncovered)
            uncovered = [side for box in uncovered for side in box.without(core)]
            lane.pending[patch_id] = pending = Pending(core, before - _area(uncovered), taken_at, front)
            lane.open_captures[front] = lane.open_captures.get(front, 0) + 1
            self.area_px["pending"] += pending.area_px
        lane.front, lane.captured_at = max(front, bottom), now
        lane.captured_px = lane.rows(top, bottom).union(lane.captured_px or lane.rows(top, bottom))
        return self._write_off(camera, uncovered, "not_captured")

    def settle(self, camera: str, patch_id: PatchId, state: State, unseen: Sequence[Box] = ()) -> Pending | None:
        """None if the patch is not pending. `unseen` are parts of its core that stay uninspected; none overlap."""
        lane = self._lanes[camera]
        if pending := lane.pending.pop(patch_id, None):
            self.area_px["pending"] -= pending.area_px
            own = lane.rows(pending.front, pending.core_px.bottom)
            unseen_px = min(_area([box for part in unseen if (box := part.overlap(own))]), pending.area_px)
            self.area_px["uninspected"] += unseen_px
            self.area_px[state] += pending.area_px - unseen_px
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

    def close(self) -> list[Uninspected]:
        """Gives the web that some cameras saw before the stop, and others did not."""
        if self._origin is None:
            return []
        return [gap for camera in self._lanes for gap in self._catch_up(camera, self._furthest(), "stopped")]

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
        self.area_px["uninspected"] += _area(boxes)
        return [Uninspected(camera, box, cause) for box in boxes]
