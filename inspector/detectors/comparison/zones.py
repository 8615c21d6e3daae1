"""Zones of the design that are treated apart, and where they fall on a patch."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from acquisition.kernels import F
from acquisition.models import Model
from acquisition.patch import Box, Unseen
from inspector.detectors.comparison.arrays import Doubles, Floats

# What is not compared is uninspected, with this as its cause, until something else has inspected it.
Treatment = Literal["compared", "masked", "texture", "not_taught"]
FAR_PX = 1e9
MOST_UNSEEN = 16  # boxes of one cause in a patch; one box stands for any more


class Zone(Model):
    box_mm: tuple[NonNegativeFloat, NonNegativeFloat, PositiveFloat, PositiveFloat]  # from the design's first pixel
    treatment: Treatment = "compared"
    tolerance: float = Field(default=1, ge=0.5, le=20)  # a difference must be this many times the threshold

    @model_validator(mode="after")
    def _tolerance_has_a_meaning(self) -> Self:
        if self.tolerance != 1 and self.treatment != "compared":
            raise ValueError(f"a {self.treatment} zone takes no tolerance")
        return self


class Zoning(NamedTuple):
    """Of one patch."""

    strictness: Floats | None = None  # for each pixel, 1 / tolerance; 0 where it is not compared
    unseen: Sequence[Unseen] = ()

    @property
    def compared_share(self) -> float:
        return 1.0 if self.strictness is None or not self.unseen else float(np.mean(self.strictness[::4, ::4] > 0))


class Zones:
    def __init__(
        self, zones: Sequence[Zone], px_per_mm: Doubles, size_px: Doubles, repeats: list[bool], unknown: list[bool]
    ) -> None:
        """All of the design, in x and y. `unknown` says whether what lies beyond its edges was never taught."""
        self.all = sorted(zones, key=lambda zone: zone.treatment != "compared")  # so that a mask lies on top
        boxes = (np.array([zone.box_mm for zone in self.all]).reshape(-1, 2, 2) * px_per_mm).tolist()
        for axis in np.flatnonzero(unknown):
            for start in (-FAR_PX, size_px[axis] - 1):
                box = np.array([[0, 0], size_px] if any(repeats) else [[-FAR_PX] * 2, [2 * FAR_PX] * 2], float)
                box[:, axis] = start, FAR_PX + 1
                boxes.append(box)
                self.all.append(Zone(box_mm=(0, 0, 1, 1), treatment="not_taught"))
        self.starts_px, self.sizes_px = np.array(boxes, float).reshape(-1, 2, 2).swapaxes(0, 1)
        self._size_px, self._repeats = size_px, np.array(repeats)

    def on_patch(self, matrix: Doubles, rows: int, columns: int) -> Zoning:
        """`matrix` leads from the patch's pixels to the design's."""
        placed = self._boxes(matrix, rows, columns) if self.all else []
        if not placed:
            return Zoning()
        strictness = np.ones((rows, columns), F)
        hidden: dict[str, list[Box]] = {}
        for zone, box in placed:
            compared = zone.treatment == "compared"
            strictness[box.y : box.bottom, box.x : box.right] = 1 / zone.tolerance if compared else 0
            if not compared:
                hidden.setdefault(zone.treatment, []).append(box)
        for boxes in hidden.values():
            while len(boxes) > MOST_UNSEEN:
                boxes.append(boxes.pop().union(boxes.pop()))
        return Zoning(strictness, [Unseen(box_px=box, cause=cause) for cause in hidden for box in hidden[cause]])

    def _boxes(self, matrix: Doubles, rows: int, columns: int) -> list[tuple[Zone, Box]]:
        size, scale = np.array([columns, rows]), matrix.diagonal()
        # Skew is a fraction of a pixel over a patch, so a zone stays a box, placed from the patch's middle.
        starts = self.starts_px - (matrix @ [columns / 2, rows / 2, 1] - scale * size / 2)
        # The first time that each ends in the patch or after it, and then as often as it may recur there.
        starts = np.where(self._repeats, (starts + self.sizes_px) % self._size_px - self.sizes_px, starts)
        laps = np.where(self._repeats, np.ceil(scale * size / self._size_px) + 1, 1).astype(int)
        placed = []
        for shift in (self._size_px * lap for lap in np.ndindex(*laps)):
            first = np.floor((starts + shift) / scale + 0.01).clip(0, size).astype(int)
            last = np.ceil((starts + shift + self.sizes_px) / scale - 0.01).clip(0, size).astype(int)
            for index in np.flatnonzero((last > first).all(axis=1)):
                placed.append((index, Box(*first[index].tolist(), *(last - first)[index].tolist())))
        return [(self.all[index], box) for index, box in sorted(placed)]
