"""OpenCV on stacks of float planes."""

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.uint8]


def floats(array: object) -> Floats:
    return np.asarray(array, np.float32)


def shrunk(plane: Floats, tall: int, wide: int) -> Floats:
    """The mean of each block. Factors of 2 at a time take OpenCV's quick path."""
    rows, columns = plane.shape
    if tall == wide == 4:
        return shrunk(shrunk(plane, 2, 2), 2, 2)
    if wide == 1 and rows % tall == 0:
        return floats(np.full(tall, 1 / tall, np.float32) @ plane.reshape(-1, tall, columns)) if tall > 1 else plane
    if tall < wide and columns % wide == 0:
        return shrunk(floats(plane.reshape(rows, -1, wide) @ np.full(wide, 1 / wide, np.float32)), tall, 1)
    return floats(cv2.resize(plane, (max(1, columns // wide), max(1, rows // tall)), interpolation=cv2.INTER_AREA))


def detail(plane: Floats) -> Floats:
    """Without the broad tones, which say little about position."""
    return floats(plane - cv2.blur(plane, (9, 9)))


def mixed(matrix: NDArray[np.floating], planes: Floats) -> Floats:
    return floats(floats(matrix) @ planes.reshape(len(planes), -1)).reshape(len(matrix), *planes.shape[1:])


def quantile(values: Floats, share: float) -> Floats:
    """Along the last axis, without interpolation, which makes it ten times as quick as numpy's."""
    rank = int(share * values.shape[-1])
    return floats(np.partition(values, rank)[..., rank])


def typical_size(values: Floats) -> Floats:
    """Along the last axis: the standard deviation about 0, if the values were Gaussian. Outliers do not move it."""
    return floats(1.4826 * quantile(np.abs(values[..., :: values.shape[-1] // 2000 | 1]), 0.5))
