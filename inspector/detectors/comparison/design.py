"""The design as the cameras would see it from some position."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from acquisition.patch import Lock, Phase, Planes
from inspector.detectors.comparison.arrays import Doubles, Floats
from inspector.detectors.comparison.warping import warp
from inspector.detectors.comparison.zones import Zone, Zones

# Beyond its edges a design "repeats", or it was "cut" for one print, or what lies there is "unknown".
Edge = Literal["repeats", "cut", "unknown"]


class Pose(NamedTuple):
    """Where a patch lies on the design."""

    matrix: Doubles  # 2 × 3, from the patch's pixels to the design's
    ink_shifts_px: Doubles  # inks × 2, added to the patch's x and y first

    @classmethod
    def of(cls, lock: Lock) -> "Pose":
        return cls(np.array(lock.matrix), np.array(lock.ink_shifts_px))

    def lock(self, sure: bool = True) -> Lock:
        return Lock(matrix=self.matrix.tolist(), ink_shifts_px=self.ink_shifts_px.tolist(), sure=sure)

    def adjusted(self, change: Doubles, ink_shifts_px: Doubles) -> "Pose":
        """`change` (2 × 3) gives how far each pixel of the patch moves."""
        return Pose(self.matrix + self.matrix[:, :2] @ change, self.ink_shifts_px + ink_shifts_px)


class Design:
    def __init__(
        self,
        planes: Planes,
        scale: tuple[float, float],
        um_per_px: tuple[float, float],
        edges: tuple[Edge, Edge] = ("repeats", "repeats"),
        zones: Sequence[Zone] = (),
        overview: Planes | None = None,
    ) -> None:
        """`scale` is the design's pixels in one of the camera's, and `um_per_px` the camera's, in x and y."""
        self.planes, self.overview = planes, overview
        self.scale = scale
        self.um_per_px = um_per_px[0]
        self.edges, self.golden = edges, "unknown" in edges
        self._repeats = [edge == "repeats" for edge in edges]
        px_per_mm, size_px = 1000 * np.divide(scale, um_per_px), np.array(planes.shape[:0:-1])
        self.size_mm: list[float] = (size_px / px_per_mm).tolist()
        self.zones = Zones(zones, px_per_mm, size_px, self._repeats, [edge == "unknown" for edge in edges])

    def pose_at(self, x: float, y: float) -> Pose:
        return Pose(np.array([[self.scale[0], 0, x], [0, self.scale[1], y]]), np.zeros((len(self.planes), 2)))

    def apart_px(self, one: Pose, other: Pose) -> float:
        period = np.array(self.planes.shape[:0:-1])
        return float(np.abs((one.matrix[:, 2] - other.matrix[:, 2] + period / 2) % period - period / 2).max())

    def place_mm(self, pose: Pose, x_px: float, y_px: float) -> tuple[float, float]:
        """On the design, of a pixel of the patch."""
        sides = self.planes.shape[:0:-1]
        x_mm, y_mm = (pose.matrix @ [x_px, y_px, 1] % sides / sides * self.size_mm).round(4).tolist()
        return x_mm, y_mm

    def phase(self, pose: Pose) -> Phase | None:
        rows, scale = self.planes.shape[1], self.scale[1]
        return Phase(row_px=pose.matrix[1, 2] % rows / scale, repeat_px=rows / scale) if self._repeats[1] else None

    def sample(self, pose: Pose, rows: int, columns: int, margin_px: int, tops: Sequence[int] = (0,)) -> Planes:
        """On the patch's pixel grid, with a margin around it: `rows` from each of `tops`, one below the other."""
        width, height = columns + 2 * margin_px, rows + 2 * margin_px
        (a, b, c), (d, e, f) = pose.matrix.tolist()
        if min(a, e) <= 0:
            raise ValueError("the pose mirrors the design")
        planes = np.empty((len(self.planes), len(tops), height, width), np.uint8)
        for ink, (shift_x, shift_y) in enumerate(pose.ink_shifts_px.tolist()):
            for band, first_row in enumerate(tops):
                x, y = shift_x - margin_px, shift_y + first_row - margin_px
                x, y = a * x + b * y + c, d * x + e * y + f
                left, right = math.floor(x + min(b * height, 0)), math.ceil(x + a * width + max(b * height, 0)) + 1
                top, bottom = math.floor(y + min(d * width, 0)), math.ceil(y + e * height + max(d * width, 0)) + 1
                warp(self.window(ink, top, bottom, left, right), (a, b, x - left, d, e, y - top), planes[ink, band])
        return planes.reshape(len(planes), -1, width)

    def beyond_px(self, pose: Pose, rows: int, columns: int) -> Floats:
        """How far each pixel lies beyond a design that does not repeat."""
        y, x = np.ogrid[:rows, :columns]
        matrix, sides = pose.matrix.astype(np.float32), self.planes.shape[:0:-1]
        places = (row[0] * x.astype(np.float32) + (row[1] * y + row[2]).astype(np.float32) for row in matrix)
        beyond = [np.abs(place - (side - 1) / 2) - (side - 3) / 2 for place, side in zip(places, sides, strict=True)]
        return np.asarray(np.maximum(*beyond), np.float32)

    def window(self, ink: int, top: int, bottom: int, left: int, right: int) -> Planes:
        _, rows, columns = self.planes.shape
        down, across = _runs(top, bottom, rows, self._repeats[1]), _runs(left, right, columns, self._repeats[0])
        window = np.empty((bottom - top, right - left), np.uint8)
        for (source_rows, own_rows), (source_columns, own_columns) in product(down, across):
            window[own_rows, own_columns] = self.planes[ink, source_rows, source_columns]
        return window


def _runs(start: int, end: int, side: int, repeats: bool) -> list[tuple[slice, slice]]:
    """Slices of the design, each with its place in a window. One that does not repeat has its edge drawn out."""
    runs, at = [], start
    while at < end:
        if repeats or 0 <= at < side:
            first = at % side
            count = min(side - first, end - at)
            source = slice(first, first + count)
        else:
            count, source = (min(0, end) - at, slice(0, 1)) if at < 0 else (end - at, slice(side - 1, side))
        runs.append((source, slice(at - start, at - start + count)))
        at += count
    return runs
