"""Cutting an image into overlapping patches. Files and live captures share this."""

from itertools import pairwise
from math import ceil
from typing import NamedTuple

from acquisition.patch import PATCH_PX, Box

# Anything up to this size (0.69 mm at 43 µm) lies whole in some patch.
OVERLAP_PX = 16


class Tile(NamedTuple):
    box: Box
    core: Box  # the cores of an image's tiles cover it exactly once


def _spans(length: int) -> list[tuple[int, int, int, int]]:
    """Start, size, core start and core size of the fewest evenly spread patches along one axis."""
    if length <= PATCH_PX:
        return [(0, length, 0, length)]
    steps = ceil((length - PATCH_PX) / (PATCH_PX - OVERLAP_PX))
    starts = [step * (length - PATCH_PX) // steps for step in range(steps + 1)]
    seams = [0, *((start + PATCH_PX + following) // 2 for start, following in pairwise(starts)), length]
    return [(start, PATCH_PX, seam, end - seam) for start, (seam, end) in zip(starts, pairwise(seams), strict=True)]


def tile(rows: int, columns: int) -> list[Tile]:
    """Row by row. Patches are smaller than `PATCH_PX` only where the image is."""
    return [
        Tile(Box(x, y, width, height), Box(core_x, core_y, core_width, core_height))
        for y, height, core_y, core_height in _spans(rows)
        for x, width, core_x, core_width in _spans(columns)
    ]
