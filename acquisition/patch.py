"""A patch, where it lies on the web, and what a detector saw in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, TypeVar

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
PixelT = TypeVar("PixelT", bound=np.generic)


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

    @property
    def area(self) -> int:
        return self.width * self.height

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.x + x, self.y + y, self.width, self.height)

    def union(self, other: "Box") -> "Box":
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def overlap(self, other: "Box") -> "Box | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        width, height = min(self.right, other.right) - x, min(self.bottom, other.bottom) - y
        return Box(x, y, width, height) if width > 0 and height > 0 else None

    def without(self, hole: "Box") -> "list[Box]":
        if not self.near(hole):
            return [self]
        top, bottom = max(self.y, hole.y), min(self.bottom, hole.bottom)
        sides = (
            Box(self.x, self.y, self.width, top - self.y),
            Box(self.x, top, hole.x - self.x, bottom - top),
            Box(hole.right, top, self.right - hole.right, bottom - top),
            Box(self.x, bottom, self.width, self.bottom - bottom),
        )
        return [side for side in sides if side.width > 0 and side.height > 0]

    def near(self, other: "Box", gap_px: int = 0) -> bool:
        """Whether the boxes overlap, or fewer than `gap_px` pixels lie between them."""
        return (
            self.x - gap_px < other.right
            and other.x - gap_px < self.right
            and self.y - gap_px < other.bottom
            and other.y - gap_px < self.bottom
        )

    def cut(self, planes: NDArray[PixelT]) -> NDArray[PixelT]:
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

    def moved(self, x: int, y: int) -> "Finding":
        return self.model_copy(update={"box_px": self.box_px.moved(x, y)})


Cause = Annotated[str, Field(pattern=r"^[a-z_]{1,32}$")]


class Unseen(Model):
    """A part of a patch that was not inspected, though the rest was."""

    box_px: Box  # in the patch
    cause: Cause


def unseen_in_core(parts: Iterable[Unseen], patch_box: Box, core: Box) -> list[Unseen]:
    """On the web, cut to the patch's core, and with each pixel under the first cause that has it."""
    placed: list[Unseen] = []
    for part in parts:
        boxes = list(filter(None, [part.box_px.moved(patch_box.x, patch_box.y).overlap(core)]))
        for earlier in placed:
            boxes = [side for box in boxes for side in box.without(earlier.box_px)]
        placed += [Unseen(box_px=box, cause=part.cause) for box in boxes]
    return placed


Share = Annotated[float, Field(ge=0, le=1)]


class InkReading(Model):
    """One ink's means over a patch, each as a share of solid."""

    design: Share
    expected: Share  # from the design, as the good prints had it
    seen: Share
    most_gain: float | None = None  # how much more contrast than expected the print can have, at most
    register_px: tuple[float, float] | None = None  # against the middle of all inks, if the design shows it there


class Phase(Model):
    """Where a patch's first row lies along a design that repeats, in the cameras' pixels."""

    row_px: float
    repeat_px: float = Field(gt=0)


Row = tuple[float, float, float]


class Lock(Model):
    """Where a patch lies on the design. It is the hint for the next patch."""

    matrix: tuple[Row, Row]  # from the patch's pixels to the design's
    ink_shifts_px: list[tuple[float, float]] = Field(max_length=len(INKS))
    sure: bool = True  # else other places of the design would have done as well

    def moved(self, x: int, y: int) -> "Lock":
        """For the patch that lies this far on."""
        (a, b, c), (d, e, f) = self.matrix
        return self.model_copy(update={"matrix": ((a, b, c + a * x + b * y), (d, e, f + d * x + e * y))})


def nearest_lock(locks: Iterable[tuple[Box, Lock]], box: Box) -> Lock:
    """The hint for a box, from the nearest of the patches that had a sure lock, or else any."""
    known, lock = min(locks, key=lambda pair: (not pair[1].sure, abs(pair[0].x - box.x) + abs(pair[0].y - box.y)))
    return lock.moved(box.x - known.x, box.y - known.y)
