"""One exposure, as a camera delivers it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Band = NDArray[np.uint8]  # (rows, columns) of grey levels


@dataclass(frozen=True)
class Frame:
    flash: int
    y_px: float  # of its first row on the web
    bands: list[Band]  # one, or red, green and blue
    arrived_at: float  # time.time()


class Unwrapper:
    """Follows a counter that wraps, forwards and backwards, by taking the shorter way round."""

    def __init__(self, period: int, near: int | None = None) -> None:
        self._period = period
        self._value = near

    def __call__(self, reading: int) -> int:
        if self._value is None:
            self._value = reading
        half = self._period // 2
        self._value += (reading - self._value + half) % self._period - half
        return self._value
