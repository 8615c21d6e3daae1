"""Grouping frames into captures, by their chunks and never by counting them."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median_low
from typing import Literal

from acquisition.camera import Camera, open_camera
from acquisition.frames import Band, Frame
from acquisition.settings import RigSettings

WATCH_SECONDS = 0.1  # how often a silent camera and an unfinished group are checked

Cause = Literal["missing_frame", "incomplete_frame", "flash_order", "encoder", "dead_flash", "weak_flash", "saturated"]


@dataclass(frozen=True)
class FlashGroup:
    frames: list[Frame]
    fault: Cause | None

    @property
    def bands(self) -> list[Band]:
        return [band for frame in self.frames for band in frame.bands]

    @property
    def y_px(self) -> float:
        """Where it lies, even if one encoder value is wild."""
        return median_low(frame.y_px for frame in self.frames)


class FlashGrouper:
    """A fault in one group never spoils the next."""

    def __init__(self, rig: RigSettings) -> None:
        self._flashes = list(range(rig.flashes))
        self._reach_px = rig.capture_pitch_px / 2
        self._max_travel_px = min(min(rig.spare_rows(camera.name) for camera in rig.cameras) - 1, self._reach_px)
        self._timeout_seconds = rig.flash_timeout_seconds
        self._frames: list[Frame] = []
        self._closed_y_px: float | None = None
        self._saw_incomplete = False

    def add(self, frame: Frame) -> list[FlashGroup]:
        """The groups that this frame ends."""
        groups = []
        if self._frames and frame.flash <= self._frames[-1].flash and not self._near(frame, self._frames[0].y_px):
            groups.append(self._close())
        if not self._frames and frame.flash != 0 and self._near(frame, self._closed_y_px):
            return groups  # a straggler of the group that was just judged
        self._frames.append(frame)
        seen = {frame.flash for frame in self._frames}
        if seen.issuperset(self._flashes) or len(self._frames) >= 2 * len(self._flashes):
            groups.append(self._close())
        return groups

    def note_incomplete(self) -> None:
        """An incomplete frame has no chunks. Its group will lack a flash, and this names the cause."""
        self._saw_incomplete = True

    def expire(self, now: float) -> list[FlashGroup]:
        """The open group, if it has waited too long for its other flashes."""
        overdue = self._frames and now - self._frames[-1].arrived_at > self._timeout_seconds
        return [self._close()] if overdue else []

    def _close(self) -> FlashGroup:
        group = FlashGroup(self._frames, self._fault())
        self._frames, self._closed_y_px, self._saw_incomplete = [], group.y_px, False
        return group

    def _near(self, frame: Frame, y_px: float | None) -> bool:
        return y_px is not None and abs(frame.y_px - y_px) < self._reach_px

    def _fault(self) -> Cause | None:
        flashes = [frame.flash for frame in self._frames]
        if set(flashes) < set(self._flashes):
            return "incomplete_frame" if self._saw_incomplete else "missing_frame"
        if flashes != self._flashes:
            return "flash_order"
        positions = [frame.y_px for frame in self._frames]
        return "encoder" if max(positions) - min(positions) > self._max_travel_px else None


class FlashGroups:
    """The groups of a running camera."""

    def __init__(self, camera: Camera, grouper: FlashGrouper) -> None:
        self.camera = camera
        self._grouper = grouper
        self._ended: deque[FlashGroup] = deque()

    @property
    def frames_lost(self) -> int:
        return self.camera.frames_lost

    def poll(self, timeout_seconds: float) -> FlashGroup | None:
        deadline = time.monotonic() + timeout_seconds
        while not self._ended:
            frame = self.camera.fetch(min(deadline - time.monotonic(), WATCH_SECONDS))
            self._ended += self._grouper.add(frame) if frame else self._grouper.expire(time.time())
            if time.monotonic() >= deadline:
                break
        return self._ended.popleft() if self._ended else None


@contextmanager
def open_flash_groups(rig: RigSettings, camera_name: str, near_px: int | None = None) -> Iterator[FlashGroups]:
    grouper = FlashGrouper(rig)
    with open_camera(rig, camera_name, grouper.note_incomplete, near_px) as camera:
        yield FlashGroups(camera, grouper)
