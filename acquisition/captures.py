"""A camera's captures: ink planes at a place on the web, or the reason why there are none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil, floor

from acquisition.camera import CameraLostError
from acquisition.flashes import Cause, FlashGroup, FlashGroups, open_flash_groups
from acquisition.lanes import Lane
from acquisition.patch import Patch, Place, Planes
from acquisition.separation import Separator, lighting_fault
from acquisition.settings import RigSettings

__all__ = ["CameraLostError", "Capture", "Captures", "VoidCapture", "open_captures"]


@dataclass(frozen=True)
class Capture:
    planes: Planes
    x_px: int  # of the planes' first column on the web
    y_px: int  # of their first row
    taken_at: float  # time.time() when its last flash arrived
    places: list[Place]

    def patches(self) -> list[Patch]:
        """Each with its own contiguous copy of the pixels."""
        return [
            Patch(place, place.box_px.moved(-self.x_px, -self.y_px).cut(self.planes).copy()) for place in self.places
        ]


@dataclass(frozen=True)
class VoidCapture:
    """Web that passed the camera and cannot be inspected."""

    cause: Cause
    places: list[Place]  # of the patches that it would have given


class CaptureMaker:
    """Turns one camera's flash groups, in order, into captures that account for all of its lane."""

    def __init__(self, rig: RigSettings, camera_name: str) -> None:
        self._rig = rig
        self._camera_name = camera_name
        self._spare_rows = rig.frame_height_px - rig.capture_rows
        self._x_px = rig.window_px(camera_name)[0]
        self._lane = Lane(rig, camera_name)
        self._separator = Separator(rig, camera_name)

    def make(self, group: FlashGroup) -> Iterator[Capture | VoidCapture]:
        """A void for each capture that never came, then the group's own."""
        positions = [group.y_px] if group.fault else [frame.y_px for frame in group.frames for _ in frame.bands]
        fault = group.fault or lighting_fault(self._rig, self._camera_name, group.bands)
        first, last = ceil(max(positions)), floor(min(positions)) + self._spare_rows
        if not self._lane.follows(first):
            fault = fault or "encoder"  # stalled or running backwards
        top, missed, places = self._lane.advance(first, last)
        for missed_places in missed:
            yield VoidCapture("missing_frame", missed_places)
        if fault:
            yield VoidCapture(fault, places)
        else:
            planes = self._separator.separate(group.bands, [top - y_px for y_px in positions])
            yield Capture(planes, self._x_px, top, group.frames[-1].arrived_at, places)


class Captures:
    def __init__(self, groups: FlashGroups, maker: CaptureMaker) -> None:
        self._groups = groups
        self._maker = maker
        self._made: Iterator[Capture | VoidCapture] = iter(())

    @property
    def frames_lost(self) -> int:
        """How many frames the camera took that did not arrive whole."""
        return self._groups.camera.frames_lost

    def poll(self, timeout_seconds: float) -> Capture | VoidCapture | None:
        """The next capture along the web; None if none came in time. Raises `CameraLostError`."""
        if capture := next(self._made, None):
            return capture
        if group := self._groups.poll(timeout_seconds):
            self._made = self._maker.make(group)
        return next(self._made, None)


@contextmanager
def open_captures(rig: RigSettings, camera_name: str) -> Iterator[Captures]:
    maker = CaptureMaker(rig, camera_name)  # before the camera starts, so that no frame waits for it
    with open_flash_groups(rig, camera_name) as groups:
        yield Captures(groups, maker)
