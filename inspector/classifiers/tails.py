"""The Gumbel law, which the highest score in a stretch of good print follows."""

import math

import numpy as np
from numpy.typing import NDArray

LOWER, UPPER = 0.5, 0.97


def gumbel(probability: float) -> float:
    return -math.log(-math.log(probability))


def fit_gumbel(peaks: NDArray[np.float64]) -> tuple[float, float]:
    """Location and scale, from the upper half of the peaks."""
    lower, upper = np.quantile(peaks, [LOWER, UPPER]).tolist()
    scale = (upper - lower) / (gumbel(UPPER) - gumbel(LOWER))
    return upper - scale * gumbel(UPPER), scale
