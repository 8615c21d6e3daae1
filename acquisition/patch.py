"""A patch, where it lies on the web, and what a detector saw in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from acquisition.models import Model

PATCH_PX = 512

Ink = Literal["C", "M", "Y", "K"]
INKS: tuple[Ink, ...] = ("C", "M", "Y", "K")

Kind = Literal[
    "spot", "void", "line", "smear", "nozzle", "banding", "drift", "misregistration", "wrong_design", "anomaly"
]

# Shape (inks, rows, columns); 0 is bare paper and 255 solid ink.
Planes = NDArray[np.uint8]


def to_planes(levels: ArrayLike) -> Planes:
    """Rounded and clipped to 8 bits."""
    return np.asarray(np.rint(levels).clip(0, 255), np.uint8)


class Box(NamedTuple):
    """Whole pixels; x runs across the web and y along it."""

    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.x + x, self.y + y, self.width, self.height)

    def union(self, other: "Box") -> "Box":
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def near(self, other: "Box", gap_px: int = 0) -> bool:
        """Whether the boxes overlap, or fewer than `gap_px` pixels lie between them."""
        return (
            self.x - gap_px < other.right
            and other.x - gap_px < self.right
            and self.y - gap_px < other.bottom
            and other.y - gap_px < self.bottom
        )

    def cut(self, planes: Planes) -> Planes:
        return planes[:, self.y : self.bottom, self.x : self.right]


class Place(Model):
    """Where a patch lies, in pixels of the web."""

    camera: str
    box_px: Box
    core_px: Box  # the part that this patch answers for; neighbours answer for its margins


@dataclass(frozen=True)
class Patch:
    place: Place
    planes: Planes


class Finding(Model):
    """What a detector saw in one patch."""

    box_px: Box  # in the patch
    ink: Ink | None
    kind: Kind
    score: float  # 1 is the threshold
    contrast: float | None = None  # the change of the ink at fault, as a share of solid; negative where it lacks
    design_x_mm: float | None = None  # of a nozzle's streak: where across the design, and so across the heads, it lies


Row = tuple[float, float, float]


class Lock(Model):
    """Where a patch lies on the design. It is the hint for the next patch."""

    matrix: tuple[Row, Row]  # from the patch's pixels to the design's
    ink_shifts_px: list[tuple[float, float]] = Field(max_length=len(INKS))

    def moved(self, x: int, y: int) -> "Lock":
        """For the patch that lies this far on."""
        (a, b, c), (d, e, f) = self.matrix
        return self.model_copy(update={"matrix": ((a, b, c + a * x + b * y), (d, e, f + d * x + e * y))})


def nearest_lock(locks: Iterable[tuple[Box, Lock]], box: Box) -> Lock:
    """The hint for a box, from the nearest of the patches that had a lock."""
    known, lock = min(locks, key=lambda pair: abs(pair[0].x - box.x) + abs(pair[0].y - box.y))
    return lock.moved(box.x - known.x, box.y - known.y)
