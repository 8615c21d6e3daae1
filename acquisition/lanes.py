"""Laying one camera's captures along its lane, so that the cores of their patches leave no gap."""

from collections.abc import Iterator
from math import ceil

from acquisition.patch import Box, Place
from acquisition.settings import RigSettings
from acquisition.tiling import OVERLAP_PX, tile

MARGIN_PX = OVERLAP_PX // 2


class Lane:
    def __init__(self, rig: RigSettings, camera_name: str) -> None:
        self._camera_name = camera_name
        self._left, self._right = rig.lane_px(camera_name)
        self._x_px, window_right = rig.window_px(camera_name)
        self._rows = rig.capture_rows
        self._pitch_px = rig.capture_pitch_px
        self._tiles = tile(self._rows, window_right - self._x_px)
        self._first: int | None = None  # of the furthest capture
        self._covered = 0  # the row at which its cores end

    def behind_px(self, first: int) -> int:
        """How far a capture lies behind the furthest one; negative if the web has moved on."""
        return -1 if self._first is None else self._first - first

    def places_again(self, first: int) -> list[Place]:
        """Of a capture that does not count as laid down."""
        return self._places(first, first + MARGIN_PX, first + self._rows - MARGIN_PX)

    def advance(self, first: int, last: int) -> tuple[int, Iterator[list[Place]], list[Place]]:
        """Lay down a capture that could start at any row from `first` to `last`; that freedom absorbs jitter.

        Gives the row chosen, the places of each capture that never came before it, and its own places.
        """
        covered = self._covered if self._first is not None and first > self._first else first
        top = max(min(covered - MARGIN_PX, last), first)
        core_top = covered if covered >= top else top + MARGIN_PX
        core_bottom = top + self._rows - MARGIN_PX
        self._first, self._covered = first, max(covered, core_bottom)
        return top, self._missed(covered, core_top), self._places(top, core_top, core_bottom)

    def _missed(self, start: int, end: int) -> Iterator[list[Place]]:
        """Lazy, since an encoder can jump by kilometres."""
        count = max(round((end - start) / self._pitch_px), ceil((end - start) / (self._rows - MARGIN_PX)))
        for index in range(count):
            core_top, core_bottom = (start + (end - start) * step // count for step in (index, index + 1))
            yield self._places(core_top - MARGIN_PX, core_top, core_bottom)

    def _places(self, top: int, core_top: int, core_bottom: int) -> list[Place]:
        places = []
        for box, core in self._tiles:
            core = core.moved(self._x_px, top)
            x, y = max(core.x, self._left), max(core.y, core_top)
            width, height = min(core.right, self._right) - x, min(core.bottom, core_bottom) - y
            if width > 0 and height > 0:
                box_px, core_px = box.moved(self._x_px, top), Box(x, y, width, height)
                places.append(Place(camera=self._camera_name, box_px=box_px, core_px=core_px))
        return places
