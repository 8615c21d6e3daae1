"""A camera's captures: ink planes at a place on the web, or the reason why there are none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray

from acquisition.camera import CameraLostError
from acquisition.flashes import Cause, FlashGroup, FlashGroups, open_flash_groups
from acquisition.frames import Band
from acquisition.lanes import Lane
from acquisition.lens import Straightener
from acquisition.lighting import FlashWatch, lighting_of, sharpness
from acquisition.patch import Patch, Place, Planes
from acquisition.recording import Replay
from acquisition.separation import Separator
from acquisition.settings import RigSettings
from acquisition.stream.messages import Trigger

__all__ = ["CameraLostError", "Capture", "Captures", "VoidCapture", "open_captures"]

SAME_PLACE_PX = 2
SAME_PICTURE = 0.8  # correlation


@dataclass(frozen=True)
class Capture:
    planes: Planes
    x_px: int  # of the planes' first column on the web
    y_px: int  # of their first row
    taken_at: float  # time.time() when its last flash arrived
    places: list[Place]
    frame_y_px: float  # of the first flash's first row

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


def _glimpse(band: Band) -> NDArray[np.float32]:
    """Changes along the web, without the lamps' and the lens's pattern, which every capture shares."""
    rows = band[: len(band) // 32 * 32, ::16].reshape(-1, 16, len(band[0, ::16])).mean(axis=1, dtype=np.float32)
    changes = np.diff(rows, 2, axis=0).ravel()
    return np.asarray(changes / max(float(np.linalg.norm(changes)), 1e-6), np.float32)


class CaptureMaker:
    """Turns one camera's flash groups, in order, into captures that account for all of its lane."""

    def __init__(self, rig: RigSettings, camera_name: str) -> None:
        self.trigger: Trigger | None = None  # of the latest capture whose position can be believed
        self.starts_over = False  # set to take the next capture as new web, wherever it lies
        self.brightness: list[float] = []  # of each band, in the latest whole capture
        self.sharpness = 0.0
        self._flashes = FlashWatch(rig, camera_name)
        self._latest: FlashGroup | None = None
        self._rig = rig
        self._camera_name = camera_name
        camera, self._spare_rows = rig.camera(camera_name), rig.spare_rows(camera_name)
        self._y_px, self._inset_px = rig.to_px(camera.y_mm), rig.inset_px(camera_name)[1]
        self._straighten = camera.lens and Straightener(camera.lens, rig.frame_width_px, rig.frame_height_px)
        self._x_px = rig.window_px(camera_name)[0]
        self._lane = Lane(rig, camera_name)
        self._separator = Separator(rig, camera_name)

    def make(self, group: FlashGroup) -> Iterator[Capture | VoidCapture]:
        """A void for each capture that never came, then the group's own. Nothing for web that passes a second time."""
        positions = [group.y_px] if group.fault else [frame.y_px for frame in group.frames for _ in frame.bands]
        positions = [y_px + self._y_px for y_px in positions]
        fault = group.fault or self._lighting_fault(group)
        first, last = ceil(max(positions)) + self._inset_px, floor(min(positions)) + self._inset_px + self._spare_rows
        stalled, self._latest = self._stalled(group), group
        if stalled:
            yield VoidCapture("encoder", self._lane.places_again(first))
            return
        if not group.fault:
            self.trigger = Trigger(y_px=group.frames[0].y_px, at=group.frames[0].arrived_at)
        behind_px = -1 if self.starts_over else self._lane.behind_px(first)
        self.starts_over = False
        if behind_px > self._rig.to_px(self._rig.max_reversal_mm):
            fault = "encoder"
        elif behind_px >= 0:
            return
        top, missed, places = self._lane.advance(first, last)
        for missed_places in missed:
            yield VoidCapture("missing_frame", missed_places)
        if fault:
            yield VoidCapture(fault, places)
        else:
            bands = list(map(self._straighten, group.bands)) if self._straighten else group.bands
            planes = self._separator.separate(bands, [top - y_px for y_px in positions])
            yield Capture(planes, self._x_px, top, group.frames[-1].arrived_at, places, positions[0])

    def _lighting_fault(self, group: FlashGroup) -> Cause | None:
        bands = group.bands
        fault, self.brightness = lighting_of(self._rig, self._camera_name, bands)
        self.sharpness = sharpness(bands[min(1, len(bands) - 1)])
        weak = self._flashes.is_weak(bands, group.y_px, self.brightness) if fault != "saturated" else False
        return fault or ("weak_flash" if weak else None)

    def _stalled(self, group: FlashGroup) -> bool:
        """A web that turns back shows the same picture at the same position. A dead encoder shows another."""
        if self._latest is None or abs(group.y_px - self._latest.y_px) > SAME_PLACE_PX:
            return False
        return float(_glimpse(group.bands[0]) @ _glimpse(self._latest.bands[0])) < SAME_PICTURE


class Captures:
    def __init__(self, groups: FlashGroups | Replay, maker: CaptureMaker) -> None:
        self.on_group: Callable[[FlashGroup], object] = lambda _: None
        self._groups, self.replay = groups, groups if isinstance(groups, Replay) else None
        self.maker = maker
        self._made: Iterator[Capture | VoidCapture] = iter(())

    @property
    def frames_lost(self) -> int:
        """How many frames the camera took that did not arrive whole."""
        return self._groups.frames_lost

    def poll(self, timeout_seconds: float) -> Capture | VoidCapture | None:
        """The next capture along the web; None if none came in time. Raises `CameraLostError`."""
        if capture := next(self._made, None):
            return capture
        if group := self._groups.poll(timeout_seconds):
            self.on_group(group)
            self._made = self.maker.make(group)
        return next(self._made, None)


@contextmanager
def open_captures(rig: RigSettings, camera_name: str, near_px: int | None = None) -> Iterator[Captures]:
    maker = CaptureMaker(rig, camera_name)  # before the camera starts, so that no frame waits for it
    replay = nullcontext(Replay(rig, camera_name, rig.producer)) if rig.producer.is_dir() else None
    with replay or open_flash_groups(rig, camera_name, near_px) as groups:
        yield Captures(groups, maker)
