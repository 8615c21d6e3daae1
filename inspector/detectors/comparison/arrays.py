"""Arrays, and the compiled loops that several steps share."""

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.kernels import F, kernel

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.uint8]
Indices = NDArray[np.uint32]  # unsigned, which spares the compiled loops a test for negative ones

MEDIAN_SIZE_TO_SPREAD = 1.4826  # for a Gaussian


def floats(array: object) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def blurred(plane: Floats, sigma_px: float, border: int = cv2.BORDER_DEFAULT) -> Floats:
    return floats(cv2.GaussianBlur(plane, (0, 0), sigma_px, borderType=border))


def detail(plane: Floats) -> Floats:
    """Without the broad tones, which say little about position."""
    return floats(plane - cv2.blur(plane, (9, 9)))


def mixed(matrix: NDArray[np.floating], planes: Floats) -> Floats:
    return floats(floats(matrix) @ planes.reshape(len(planes), -1)).reshape(len(matrix), *planes.shape[1:])


@kernel
def shrunk(planes: Floats, tall: int, wide: int, limit: float) -> Floats:
    """The mean of each block, of values held within ±`limit`. Blocks share out what does not divide."""
    count, rows, columns = planes.shape
    down, across, most = max(1, rows // tall), max(1, columns // wide), F(limit)
    means = np.empty((count, down, across), F)
    sums = np.empty(columns, F)
    for plane in range(count):
        for row in range(down):
            top, bottom = row * rows // down, (row + 1) * rows // down
            for x in range(columns):
                sums[x] = 0
            for y in range(top, bottom):
                for x in range(columns):
                    sums[x] += min(max(planes[plane, y, x], -most), most)
            share = F(1 / (bottom - top))
            if across == columns:
                for x in range(across):
                    means[plane, row, x] = share * sums[x]
            elif 2 * across == columns:
                for x in range(across):
                    means[plane, row, x] = F(0.5) * share * (sums[2 * x] + sums[2 * x + 1])
            else:
                for column in range(across):
                    left, right = column * columns // across, (column + 1) * columns // across
                    total = F(0)
                    for x in range(left, right):
                        total += sums[np.uint32(x)]
                    means[plane, row, column] = share * total / F(right - left)
    return means


def halved(planes: Floats, times: int = 1) -> Floats:
    for _ in range(times):
        planes = shrunk(planes, 2, 2, np.inf)
    return planes


@kernel
def quantile(values: Floats, share: float) -> float:
    """By bisection, whose counting runs on vectors, as sorting would not."""
    low, high = F(-1024), F(1024)  # levels, and differences of them
    for _ in range(24):
        middle, below = F(0.5) * (low + high), F(0)
        for index in range(len(values)):
            below += F(1) if values[index] <= middle else F(0)
        if below > share * len(values):
            high = middle
        else:
            low = middle
    return high  # type: ignore[return-value]


@kernel
def typical_size(values: Floats) -> float:
    """The standard deviation about 0, if the values were Gaussian. Outliers do not move it."""
    step = len(values) // 2000 | 1
    sizes = np.empty(-(-len(values) // step), F)
    for index in range(len(sizes)):
        sizes[index] = abs(values[index * step])
    return MEDIAN_SIZE_TO_SPREAD * quantile(sizes, 0.5)


@kernel
def invert(matrix: Doubles) -> None:
    """In place, of a positive definite matrix. Numba's own needs SciPy."""
    count = len(matrix)
    for pivot in range(count):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(count):
            matrix[pivot, column] *= scale
        for row in range(count):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(count):
                    matrix[row, column] -= factor * matrix[pivot, column]
