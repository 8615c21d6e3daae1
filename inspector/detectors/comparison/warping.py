"""Bilinear sampling of a plane that is only scaled and slightly turned."""

import math

import numpy as np

from acquisition.kernels import F, kernel
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats

VECTOR_PX = 32  # a run is rounded up to this, and the next one writes over the excess
NEAR_ONE = 0.06  # at such a scale, source and target advance together in long runs


@kernel
def _between_rows(source: Planes, first_y: float, slope: float, ramp: Floats, line: Floats) -> None:
    """Each column of the source, at the height where a target row crosses it."""
    rows, columns = source.shape
    x = 0
    while x < columns:
        top = min(max(math.floor(first_y + slope * x), 0), rows - 2)
        fraction, count = first_y + slope * x - top, columns - x
        if slope > 0 and top < rows - 2:
            count = int(min(count, (1 - fraction) / slope + 1))
        elif slope < 0 and top > 0:
            count = int(min(count, fraction / -slope + 1))
        above, below, part = source[top, x : x + count], source[top + 1, x : x + count], line[x : x + count]
        for n in range(count):
            part[n] = F(above[n]) + (F(fraction) + F(slope) * ramp[n]) * (F(below[n]) - F(above[n]))
        x += count


@kernel
def _between_columns(line: Floats, first_x: float, step: float, ramp: Floats, columns: int, row: Floats) -> None:
    one, gain = np.uint32(1), step - 1
    if abs(gain) > NEAR_ONE:
        for x in range(columns):
            at = F(first_x) + F(step) * ramp[x]
            left = np.uint32(at)
            row[x] = line[left] + (at - F(left)) * (line[left + one] - line[left])
        return
    x = 0
    while x < columns:
        left, target = np.uint32(first_x + step * x), np.uint32(x)
        fraction = first_x + step * x - left
        count = int(min(columns - x, (1 - fraction if gain > 0 else fraction) / max(abs(gain), 1e-9) + 1))
        for n in range(np.uint32(-(-count // VECTOR_PX) * VECTOR_PX)):
            row[target + n] = line[left + n] + (F(fraction) + F(gain) * ramp[n]) * (
                line[left + n + one] - line[left + n]
            )
        x += count


@kernel
def warp(source: Planes, matrix: tuple[float, float, float, float, float, float], target: Planes) -> None:
    """`matrix` leads from the target's pixels to the source's, and must stay within the source."""
    (a, b, c, d, e, f), (rows, columns) = matrix, target.shape
    room = max(source.shape[1], columns) + 2 * VECTOR_PX
    line, row, ramp = np.zeros(room, F), np.empty(room, F), np.arange(room).astype(F)
    for y in range(rows):
        first_x = max(b * y + c, 0.0)
        _between_rows(source, e * y + f - d / a * first_x, d / a, ramp, line)
        _between_columns(line, first_x, a, ramp, columns, row)
        for x in range(columns):
            target[y, x] = np.int32(row[x] + F(0.5))
